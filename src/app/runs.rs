//! Runs that exist already: finding one, and carrying it on.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::App;
use super::start::{PendingRun, base_launch};
use crate::blocking::unblock;
use crate::config::{Agent, Config, Environment, Positive};
use crate::engine::AgentEnv;
use crate::host::Handle;
use crate::journal::{RunFolder, StoredRun};
use crate::model::{Budget, Error, Pause, Result, RunSpec, RunState, Status, Steer, text};
use crate::store::RunSummary;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct WhichRun {
    /// A run's id, or its start or end [default: the newest that fits]
    #[arg(value_name = "RUN")]
    #[serde(rename = "run")]
    pub id: Option<String>,
}

#[derive(clap::Args, Deserialize, JsonSchema)]
#[group(skip)]
pub struct Resume {
    #[command(flatten)]
    #[serde(flatten)]
    pub run: WhichRun,
    /// A new hard limit on one turn
    #[arg(long, value_name = "SECONDS")]
    #[schemars(with = "Option<f64>")]
    pub timeout: Option<Positive>,
}

#[derive(Default)]
pub struct ResumeOptions {
    pub attended: bool,
    pub budget: Budget,
    /// In seconds. It applies only to a run that has no host.
    pub timeout: Option<f64>,
    /// Carry on only to end it, with a summary of what there is.
    pub stop: bool,
    /// What the user asks of the result. `App::check_follow_up` has accepted it.
    pub follow_up: Vec<Steer>,
}

pub struct Found {
    pub folder: RunFolder,
    pub stored: StoredRun,
    pub state: RunState,
}

impl Found {
    pub(super) fn read(folder: RunFolder) -> Result<Self> {
        let (stored, state) = folder.inspect()?;
        Ok(Self { folder, stored, state })
    }
}

impl App {
    /// Looks on at a run without changing it.
    pub async fn open(&self, id: &str) -> Result<Handle> {
        Handle::open(&self.run_folders().folder(&self.find_id(Some(id), "open", &[]).await?)).await
    }

    /// Carries the run on if there is more to do, and else only opens it.
    pub async fn resume(&self, id: &str, attended: bool) -> Result<Handle> {
        self.carry_on(self.find_resumable(Some(id)).await?, ResumeOptions { attended, ..ResumeOptions::default() })
            .await
    }

    /// Gives a host to a run that has none. One that let its host go at a gate is then back at that gate.
    pub async fn wake(&self, run: &Handle) -> Result<Handle> {
        let mut woken = self.resume(&run.spec.id, true).await?;
        if run.state.paused == Some(Pause::Idle) {
            woken.until(|state| !state.gates.is_empty()).await;
        }
        Ok(woken)
    }

    /// Asks the run to end with a summary of what there is, whether or not it has a host.
    pub async fn stop(&self, id: &str) -> Result<Handle> {
        self.carry_on(self.find_stoppable(Some(id)).await?, ResumeOptions { stop: true, ..ResumeOptions::default() })
            .await
    }

    pub async fn carry_on(&self, found: Found, options: ResumeOptions) -> Result<Handle> {
        if !found.state.is_resumable() && options.follow_up.is_empty() {
            return Handle::open(&found.folder).await;
        }
        let config = self.config_of(&found.stored.spec)?;
        self.launch(self.prepare_resume(found, &config, options).await?).await
    }

    /// The settings in the run's own folder.
    pub fn config_of(&self, spec: &RunSpec) -> Result<Config> {
        let environment = Environment { dir: spec.dir.clone(), ..self.environment.clone() };
        let own_file = spec.config.as_deref().filter(|file| file.exists());
        Config::load(environment, self.config_file.as_deref().or(own_file))
    }

    pub async fn prepare_resume(&self, found: Found, config: &Config, options: ResumeOptions) -> Result<PendingRun> {
        let Found { folder, stored, state } = found;
        self.depth()?;
        let mut launch = base_launch(config, options.attended, options.budget);
        launch.stop = options.stop;
        launch.follow_up = options.follow_up;
        let mut spec = stored.spec.clone();
        for agent in spec.roster.iter_mut().chain([&mut spec.moderator]) {
            agent.timeout = options.timeout.or(agent.timeout);
        }
        if !state.is_live() {
            if !spec.dir.is_dir() {
                return Err(Error::usage(format!("the run's folder {} is gone", spec.dir.display()))
                    .hint("put it back, or read the run with `magui show`"));
            }
            let agents: Vec<Agent> = spec.agents().filter_map(|agent| config.agent(&agent.entry).ok()).collect();
            if spec.agents().any(|agent| !agent.env_names.is_empty()) {
                self.require_trust(config, agents.iter().any(|agent| agent.from_dotenv), launch.attended).await?;
            }
            launch.sandbox = self.trusted_sandbox(config).await?;
            launch.notify = self.trusted_notify(config, &spec).await?;
            launch.env = agent_env(&spec, config)?;
            launch.quotas = self.quota_use(&agents).await?;
            let is_changed = |now: &&Agent| {
                spec.agents().any(|then| then.entry == now.spec.entry && then.command != now.spec.command)
            };
            let changed = agents.iter().filter(is_changed).map(|agent| {
                format!("The command of {} has changed, but this run keeps the one that it began with.", agent.spec.id)
            });
            launch.warnings = changed.collect();
            if spec.agents().ne(stored.spec.agents()) {
                folder.save(&spec)?;
            }
        }
        Ok(PendingRun { folder, spec, known: stored.records.len(), launch })
    }

    pub async fn find_any(&self, id: Option<&str>, verb: &str) -> Result<Found> {
        self.find(id, verb, &[&|_| true]).await
    }

    pub async fn find_resumable(&self, id: Option<&str>) -> Result<Found> {
        self.find(id, "resume", &[&|run| run.resumable && run.status != Status::Running]).await
    }

    /// A stop is final, so one too many must not reach an older run, or another folder's.
    pub async fn find_stoppable(&self, id: Option<&str>) -> Result<Found> {
        let is_here = self.nearness();
        self.find(id, "stop", &[&|run| is_here(run) && is_under_way(run), &is_here, &is_under_way]).await
    }

    /// Tells whether a run began in this folder, or elsewhere in its repository.
    pub(super) fn nearness(&self) -> impl Fn(&RunSummary) -> bool {
        let top = self.environment.repository();
        move |run| top.map_or(self.environment.dir == run.dir, |top| Path::new(&run.dir).starts_with(top))
    }

    /// The run with that id, or else the newest that passes the first test that any passes. This folder's come first.
    pub async fn find(&self, id: Option<&str>, verb: &str, tests: &[&dyn Fn(&RunSummary) -> bool]) -> Result<Found> {
        let folder = self.run_folders().folder(&self.find_id(id, verb, tests).await?);
        unblock(move || Found::read(folder)).await
    }

    pub async fn find_id(
        &self,
        id: Option<&str>,
        verb: &str,
        tests: &[&dyn Fn(&RunSummary) -> bool],
    ) -> Result<String> {
        let all = self.run_folders();
        let not_found = |message: String| Error::usage(message).hint("`magui runs` lists them");
        let id = match id {
            Some(wanted) => {
                let mut ids = all.ids()?;
                ids.retain(|id| !wanted.is_empty() && (id.starts_with(wanted) || id.ends_with(wanted)));
                match &ids[..] {
                    [id] => id.clone(),
                    [] => return Err(not_found(format!("there is no run `{wanted}`"))),
                    _ => return Err(not_found(format!("`{wanted}` fits {} runs", ids.len()))),
                }
            }
            None => {
                let mut runs = self.runs().await?;
                let is_here = self.nearness();
                runs.sort_by_cached_key(|run| !is_here(run));
                let newest = tests.iter().find_map(|fits| runs.iter().find(|run| fits(run)));
                let newest = newest.ok_or_else(|| not_found(format!("there is no run to {verb}")))?;
                if !is_here(newest) {
                    self.user.notify(&text::printable(&format!("Run {} is in {}.\n", newest.run, newest.dir)));
                }
                newest.run.clone()
            }
        };
        Ok(id)
    }
}

pub fn is_under_way(run: &RunSummary) -> bool {
    matches!(run.status, Status::Running | Status::Waiting)
}

/// The agents' own variables, which a run does not store. Without them a prompt could reach the wrong provider.
fn agent_env(spec: &RunSpec, config: &Config) -> Result<AgentEnv> {
    let with_env = spec.agents().filter(|agent| !agent.env_names.is_empty()).map(|agent| {
        let env = config.agent(&agent.entry).map(|found| found.env).unwrap_or_default();
        match agent.env_names.iter().find(|name| env.iter().all(|(set, _)| set != *name)) {
            Some(name) => Err(Error::usage(format!(
                "`{}` ran with {name} set, and the configuration no longer sets it",
                agent.id
            ))
            .hint("put it back, or pass --config")),
            None => Ok((agent.id.clone(), env)),
        }
    });
    with_env.collect()
}
