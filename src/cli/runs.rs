//! The commands for runs that exist already.

use std::path::Path;

use jiff::Timestamp;

use super::flags::Output;
use super::front::{Front, launch};
use super::{Invocation, SUCCESS, emit, emit_json, tell};
use crate::config::{Agent, Config, Surroundings};
use crate::engine::AgentEnv;
use crate::host::Launch;
use crate::journal::{RunFolder, Runs, StoredRun};
use crate::model::{Budget, Error, Pause, Result, RunSpec, RunState, Status, format, text};
use crate::print;
use crate::store::{RunSummary, Store};

pub struct Found {
    pub folder: RunFolder,
    pub stored: StoredRun,
    pub state: RunState,
}

impl Invocation {
    pub fn store(&self) -> Result<Store> {
        Store::open(&self.around.state_dir)
    }

    pub fn list_runs(&self, json: bool) -> Result<u8> {
        let runs = self.store()?.runs()?;
        if json {
            emit_json(&runs)?;
        } else if runs.is_empty() {
            tell("No runs yet. Try `magui round-table --demo`.\n");
        } else {
            emit(&runs_table(&runs))?;
        }
        Ok(SUCCESS)
    }

    pub fn show(&self, id: Option<&str>, json: bool) -> Result<u8> {
        let Found { stored, state, .. } = self.find(id, "show", &[&|_| true])?;
        emit(&if json {
            print::to_terminal_safe(&print::run_object(&stored.spec, &state))
        } else {
            print::whole_run(&stored.spec, &state)
        })?;
        Ok(SUCCESS)
    }

    pub async fn attach(&self, id: Option<&str>) -> Result<u8> {
        let found = self.find(id, "attach to", &[&is_under_way, &|_| true])?;
        let front = Front::choose(Output::default(), &self.config()?)?;
        if found.state.paused == Some(Pause::Idle) && front.is_dashboard() {
            return self.carry_on(found, Output::default(), |_, _| {}).await;
        }
        front.look_on(&found.folder, &found.stored.spec, &self.around).await
    }

    pub async fn resume(&self, id: Option<&str>, output: Output, budget: Budget, timeout: Option<f64>) -> Result<u8> {
        let found = self.find(id, "resume", &[&|run| run.resumable && run.status != Status::Running])?;
        self.carry_on(found, output, |launch, spec| {
            launch.budget = budget;
            spec.roster
                .iter_mut()
                .chain([&mut spec.moderator])
                .for_each(|agent| agent.timeout = timeout.or(agent.timeout));
        })
        .await
    }

    pub async fn stop(&self, id: Option<&str>) -> Result<u8> {
        // A stop is final, so one too many must not reach an older run, or another folder's.
        let is_here = self.nearness();
        let found = self.find(id, "stop", &[&|run| is_here(run) && is_under_way(run), &is_here, &is_under_way])?;
        if !found.state.is_resumable() {
            tell(&format!("Run {} has ended already: {}.\n", found.stored.spec.id, found.state.status()));
            return Ok(SUCCESS);
        }
        self.carry_on(found, Output { plain: true, ..Output::default() }, |launch, _| launch.stop = true).await
    }

    /// `adjust` may change the terms, and for a run with no host also its spec.
    pub async fn carry_on(
        &self,
        Found { folder, stored, state }: Found,
        output: Output,
        adjust: impl FnOnce(&mut Launch, &mut RunSpec),
    ) -> Result<u8> {
        let mut spec = stored.spec.clone();
        let around = Surroundings { dir: spec.dir.clone(), ..self.around.clone() };
        let config =
            Config::load(around, self.config_file.as_deref().or(spec.config.as_deref().filter(|file| file.exists())))?;
        let front = Front::choose(output, &config)?;
        if !state.is_resumable() {
            return front.look_on(&folder, &spec, &self.around).await;
        }
        self.depth()?;
        let mut launch = launch(&config, &front, Budget::default());
        adjust(&mut launch, &mut spec);
        if !state.is_live() {
            if !spec.dir.is_dir() {
                return Err(Error::usage(format!("the run's folder {} is gone", spec.dir.display()))
                    .hint("put it back, or read the run with `magui show`"));
            }
            let agents: Vec<Agent> = spec.agents().filter_map(|agent| config.agent(&agent.entry).ok()).collect();
            if spec.agents().any(|agent| !agent.env_names.is_empty()) {
                self.require_trust(&config, agents.iter().any(|agent| agent.from_dotenv), launch.attended)?;
            }
            (launch.env, launch.quotas) = (agent_env(&spec, &config)?, self.quota_use(&agents)?);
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
        front.drive(&folder, &spec, stored.records.len(), launch, &self.around).await
    }

    /// Tells whether a run began in this folder, or elsewhere in its repository.
    fn nearness(&self) -> impl Fn(&RunSummary) -> bool {
        let top = self.around.repository();
        move |run| top.map_or(self.around.dir == run.dir, |top| Path::new(&run.dir).starts_with(top))
    }

    /// The run with that id, or else the newest that passes the first test that any passes. This folder's come first.
    pub fn find(&self, id: Option<&str>, verb: &str, tests: &[&dyn Fn(&RunSummary) -> bool]) -> Result<Found> {
        let folder = Runs::in_state_dir(&self.around.state_dir).folder(&self.find_id(id, verb, tests)?);
        let (stored, state) = folder.inspect()?;
        Ok(Found { folder, stored, state })
    }

    pub fn find_id(&self, id: Option<&str>, verb: &str, tests: &[&dyn Fn(&RunSummary) -> bool]) -> Result<String> {
        let all = Runs::in_state_dir(&self.around.state_dir);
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
                let (mut runs, is_here) = (self.store()?.runs()?, self.nearness());
                runs.sort_by_cached_key(|run| !is_here(run));
                let newest = tests.iter().find_map(|fits| runs.iter().find(|run| fits(run)));
                let newest = newest.ok_or_else(|| not_found(format!("there is no run to {verb}")))?;
                if !is_here(newest) {
                    tell(&text::printable(&format!("Run {} is in {}.\n", newest.run, newest.dir)));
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

pub fn runs_table(runs: &[RunSummary]) -> String {
    let row = |run: &RunSummary| {
        let age = format::duration(Timestamp::now().duration_since(run.created).as_secs_f64());
        let phase = run.phase.as_deref().filter(|_| run.resumable).or(run.unresolved.then_some("unresolved"));
        let phase = phase.map(|phase| format!(" ({phase})")).unwrap_or_default();
        [
            run.run.clone(),
            run.workflow.clone(),
            format!("{}{phase}", run.status),
            format!("{age} ago"),
            text::one_line(&run.title, 50),
        ]
    };
    print::table::aligned(["RUN", "WORKFLOW", "STATUS", "STARTED", "TITLE"], runs.iter().map(row))
}
