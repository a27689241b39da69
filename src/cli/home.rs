//! Bare `magui`, and `magui watch`: the two ways in that are not about one run.

use std::time::Duration;

use clap::{CommandFactory, Parser};

use super::args::Args;
use super::flags::Output;
use super::front::{Front, local_link, signals};
use super::runs::is_under_way;
use super::{Invocation, SUCCESS, emit, tell, usage_error};
use crate::config::Wanted;
use crate::journal::Runs;
use crate::model::{Budget, Context, Result, Status};
use crate::store::RunSummary;
use crate::tui::home::{Candidate, Home, Wish, Workflow};
use crate::tui::terminal;
use crate::workflow::{round_table, send};

const RECENT_RUNS: usize = 200;
const LOOK_AGAIN: Duration = Duration::from_millis(300);

impl Invocation {
    pub async fn home(&self) -> Result<u8> {
        let config = self.config()?;
        let Front::Dashboard(settings) = Front::choose(Output::default(), &config)? else {
            return emit(&Args::command().render_help().to_string()).map(|()| SUCCESS);
        };
        let lineup = config.lineup(&Wanted::default());
        let mut agents: Vec<Candidate> = vec![];
        let seated = lineup.iter().flat_map(|lineup| &lineup.roster).map(|agent| (agent.clone(), true));
        for (agent, ticked) in seated.chain(config.installed_agents().into_iter().map(|agent| (agent, false))) {
            if ticked || agents.iter().all(|listed| listed.entry != agent.spec.entry) {
                agents.push(Candidate { entry: agent.spec.entry, name: agent.spec.name, ticked });
            }
        }
        let mut runs = self.store()?.runs()?;
        runs.truncate(RECENT_RUNS);
        let notice = lineup.err().filter(|_| !agents.is_empty()).map(|error| error.message);

        let (client, host) = local_link()?;
        let home = tokio::task::spawn_local(
            Home::new(*settings, self.around.dir.display().to_string(), agents, runs, notice).serve(host),
        );
        terminal::show(client, signals()?, &|_| Err(String::new())).await?;
        match home.await.cannot("show the home screen")? {
            None => Ok(SUCCESS),
            Some(Wish::Open(id)) => self.attach(Some(&id)).await,
            Some(Wish::Resume(id)) => self.resume(Some(&id), Output::default(), Budget::default(), None).await,
            Some(Wish::Start { workflow: Workflow::Panes, agents, text }) => {
                self.panes(agents, Vec::from_iter(Some(text).filter(|text| !text.is_empty()))).await
            }
            Some(Wish::Start { workflow: Workflow::Send, agents, text }) => {
                self.send(
                    &agents[0],
                    send::Params { text, ..Default::default() },
                    &Default::default(),
                    None,
                    Default::default(),
                )
                .await
            }
            Some(Wish::Start { workflow, agents, text }) => {
                let agents = format!("--agents={}", agents.join(","));
                let words = match workflow {
                    Workflow::Command(name) => vec![name.to_owned(), agents, "--".to_owned(), text],
                    Workflow::Code(name) if text.is_empty() => vec![name.to_owned(), agents],
                    Workflow::Code(name) => vec![format!("{name}-pr"), agents, "--".to_owned(), text],
                    _ => vec![round_table::NAME.to_owned(), "--demo".to_owned(), "--".to_owned(), text],
                };
                let args = Args::try_parse_from(["magui".to_owned()].into_iter().chain(words))
                    .map_err(|error| usage_error(&error))?;
                Box::pin(self.dispatch(args.command)).await
            }
        }
    }

    /// Shows each run while it is live, and the last one until there is another.
    pub async fn watch(&self) -> Result<u8> {
        let config = self.config()?;
        let (front, all, mut store) =
            (Front::choose(Output::default(), &config)?, Runs::in_state_dir(&self.around.state_dir), self.store()?);
        let mut live_runs = || -> Result<Vec<RunSummary>> {
            let mut runs = store.runs()?;
            runs.retain(|run| is_under_way(run) && all.folder(&run.run).has_host());
            runs.sort_by_key(|run| run.status == Status::Waiting);
            Ok(runs)
        };
        if live_runs()?.is_empty() {
            tell("Nothing is running. Waiting for a run to start; Ctrl-C leaves.\n");
        }
        let signalled = signals()?;
        tokio::pin!(signalled);
        loop {
            let Some(id) = live_runs()?.into_iter().next().map(|run| run.run) else {
                tokio::select! { _ = &mut signalled => return Ok(SUCCESS), () = tokio::time::sleep(LOOK_AGAIN) => continue }
            };
            let (folder, keys) = (all.folder(&id), terminal::keys_pressed());
            // A run that waits gives way to one that works, unless the user has begun to deal with it.
            let gives_way = |live: Vec<RunSummary>| match (live.iter().find(|run| run.run == id), live.first()) {
                (_, None) => false,
                (None, _) => true,
                (Some(shown), Some(first)) => shown.status != first.status && terminal::keys_pressed() == keys,
            };
            let successor = async {
                while !live_runs().is_ok_and(gives_way) {
                    tokio::time::sleep(LOOK_AGAIN).await;
                }
            };
            let spec = folder.spec()?;
            tokio::select! {
                // How a watched run ended is its owner's business.
                shown = front.look_on(&folder, &spec, &self.around) => match (shown, folder.inspect()?.1.outcome) {
                    (Err(error), outcome) if outcome.as_ref().and_then(|outcome| outcome.error.as_ref()) != Some(&error) => return Err(error),
                    _ if front.is_dashboard() => return Ok(SUCCESS),
                    _ => {}
                },
                () = successor, if front.is_dashboard() => {}
                _ = &mut signalled => return Ok(SUCCESS),
            }
        }
    }
}
