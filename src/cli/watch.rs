//! `magui watch`: each run while it is live, and the last one until there is another.

use super::flags::Output;
use super::front::{Front, signals};
use super::navigator::{Navigator, Place};
use super::output::{SUCCESS, tell};
use crate::app::App;
use crate::app::inbox::{Changes, Entries, Entry, Group};
use crate::journal::RunFolder;
use crate::model::{Error, Result};
use crate::tui::terminal::{self, ExitReason};

pub async fn watch(app: &App) -> Result<u8> {
    let front = Front::choose(Output::default(), &app.config()?)?;
    let signalled = signals()?;
    let navigator = Navigator::new(app, signals()?);
    let mut changes = navigator.inbox.changes();
    if live_runs(app, &changes.next().await?).is_empty() {
        tell("Nothing is running. Waiting for a run to start; Ctrl-C leaves.\n");
    }
    let watching = async {
        if front.is_dashboard() {
            show_each(app, &front, navigator).await
        } else {
            print_each(app, &front, navigator).await
        }
    };
    tokio::select! {
        biased;
        watched = watching => watched.map(|()| SUCCESS),
        _ = signalled => Ok(SUCCESS),
    }
}

/// Those that need the user come first.
fn live_runs<'a>(app: &App, entries: &'a Entries) -> Vec<&'a Entry> {
    let under_way = entries.iter().map(|entry| &**entry).take_while(|entry| entry.group <= Group::Working);
    under_way.filter(|entry| app.run_folders().folder(&entry.summary.run).has_host()).collect()
}

/// Waits until `pick` finds a run among those that are live.
async fn until_picked(app: &App, mut changes: Changes, pick: impl Fn(&[&Entry]) -> Option<String>) -> Result<String> {
    loop {
        if let Some(run) = pick(&live_runs(app, &changes.next().await?)) {
            return Ok(run);
        }
    }
}

/// Text takes no answers, so a run that works comes before one that waits.
async fn print_each(app: &App, front: &Front, navigator: Navigator) -> Result<()> {
    let pick = |live: &[&Entry]| {
        let working = live.iter().find(|entry| entry.group == Group::Working);
        Some(working.or(live.first())?.summary.run.clone())
    };
    loop {
        let folder = app.run_folders().folder(&until_picked(app, navigator.inbox.changes(), pick).await?);
        ignore_own_failure(front.look_on(app, &folder, &folder.spec()?).await, &folder)?;
    }
}

async fn show_each(app: &App, front: &Front, mut navigator: Navigator) -> Result<()> {
    let first = |live: &[&Entry]| Some(live.first()?.summary.run.clone());
    let mut run = until_picked(app, navigator.inbox.changes(), first).await?;
    loop {
        let folder = app.run_folders().folder(&run);
        let keys = terminal::keys_pressed();
        // A run that works gives way to one that needs the user, unless they have begun to deal with it.
        let successor = |live: &[&Entry]| match live.iter().find(|entry| entry.summary.run == run) {
            Some(shown) if shown.group == live[0].group || terminal::keys_pressed() != keys => None,
            _ => first(live),
        };
        let successor = until_picked(app, navigator.inbox.changes(), successor);
        let Some(link) = front.join(&folder).await? else { return Ok(()) };
        let next = tokio::select! {
            next = successor => next?,
            parting = navigator.show(link, &run, true) => return match parting? {
                ExitReason::Left | ExitReason::Closed => {
                    drop(navigator);
                    let (stored, state) = folder.inspect()?;
                    ignore_own_failure(front.conclude(&stored.spec, &state), &folder)
                }
                parting => navigator.browse(Place::After(run.clone(), parting)).await,
            },
        };
        run = next;
    }
}

/// How a watched run ended is its owner's business.
fn ignore_own_failure(shown: Result<u8>, folder: &RunFolder) -> Result<()> {
    let Err(error) = shown else { return Ok(()) };
    let own: Option<Error> = folder.inspect()?.1.outcome.and_then(|outcome| outcome.error);
    if own.as_ref() == Some(&error) { Ok(()) } else { Err(error) }
}
