//! Bare `magui`, and `magui watch`: the two ways in that are not about one run.

use std::time::Duration;

use super::client_requests;
use super::flags::Output;
use super::front::{Front, local_link, signals};
use super::output::{SUCCESS, emit, tell};
use super::runs::{attach, resume};
use super::start::start;
use crate::app::{App, ResumeOptions, is_under_way};
use crate::config::Wanted;
use crate::model::{Context, Result, Status};
use crate::store::RunSummary;
use crate::tui::home::{Candidate, Home, Selection};
use crate::tui::terminal;

const RECENT_RUNS: usize = 200;
const POLL_INTERVAL: Duration = Duration::from_millis(300);

/// With no terminal, it prints the help.
pub async fn home(app: &App, help: impl FnOnce() -> String) -> Result<u8> {
    let config = app.config()?;
    let Front::Dashboard(settings) = Front::choose(Output::default(), &config)? else {
        return emit(&help()).map(|()| SUCCESS);
    };
    let lineup = config.lineup(&Wanted::default());
    let mut agents: Vec<Candidate> = vec![];
    let seated = lineup.iter().flat_map(|lineup| &lineup.roster).map(|agent| (agent.clone(), true));
    for (agent, ticked) in seated.chain(config.installed_agents().into_iter().map(|agent| (agent, false))) {
        if ticked || agents.iter().all(|listed| listed.entry != agent.spec.entry) {
            agents.push(Candidate { entry: agent.spec.entry, name: agent.spec.name, ticked });
        }
    }
    let mut runs = app.runs().await?;
    runs.truncate(RECENT_RUNS);
    let notice = if agents.is_empty() { None } else { lineup.err().map(|error| error.message) };

    let (client, host) = local_link()?;
    let home = tokio::task::spawn_local(
        Home::new(*settings, app.environment.dir.display().to_string(), agents, runs, notice).serve(host),
    );
    terminal::show(client, signals()?, &|request| client_requests::handle(request, &app.environment)).await?;
    match home.await.cannot("show the home screen")? {
        None => Ok(SUCCESS),
        Some(Selection::Open(id)) => attach(app, Some(&id)).await,
        Some(Selection::Resume(id)) => resume(app, Some(&id), Output::default(), ResumeOptions::default()).await,
        Some(Selection::Start(request)) => start(app, *request, Output::default()).await,
    }
}

/// Shows each run while it is live, and the last one until there is another.
pub async fn watch(app: &App) -> Result<u8> {
    let config = app.config()?;
    let front = Front::choose(Output::default(), &config)?;
    let all = app.run_folders();
    let live_runs = async || -> Result<Vec<RunSummary>> {
        let mut runs = app.runs().await?;
        runs.retain(|run| is_under_way(run) && all.folder(&run.run).has_host());
        runs.sort_by_key(|run| run.status == Status::Waiting);
        Ok(runs)
    };
    if live_runs().await?.is_empty() {
        tell("Nothing is running. Waiting for a run to start; Ctrl-C leaves.\n");
    }
    let signalled = signals()?;
    tokio::pin!(signalled);
    loop {
        let Some(id) = live_runs().await?.into_iter().next().map(|run| run.run) else {
            tokio::select! { _ = &mut signalled => return Ok(SUCCESS), () = tokio::time::sleep(POLL_INTERVAL) => continue }
        };
        let folder = all.folder(&id);
        let keys = terminal::keys_pressed();
        // A run that waits gives way to one that works, unless the user has begun to deal with it.
        let gives_way = |live: Vec<RunSummary>| match (live.iter().find(|run| run.run == id), live.first()) {
            (_, None) => false,
            (None, _) => true,
            (Some(shown), Some(first)) => shown.status != first.status && terminal::keys_pressed() == keys,
        };
        let successor = async {
            while !live_runs().await.is_ok_and(gives_way) {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        let spec = folder.spec()?;
        tokio::select! {
            // How a watched run ended is its owner's business.
            shown = front.look_on(app, &folder, &spec) => match (shown, folder.inspect()?.1.outcome) {
                (Err(error), outcome) if outcome.as_ref().and_then(|outcome| outcome.error.as_ref()) != Some(&error) => return Err(error),
                _ if front.is_dashboard() => return Ok(SUCCESS),
                _ => {}
            },
            () = successor, if front.is_dashboard() => {}
            _ = &mut signalled => return Ok(SUCCESS),
        }
    }
}
