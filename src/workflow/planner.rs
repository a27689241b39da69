//! What a workflow plans a run with, and the plan that it makes.

use std::cell::RefCell;
use std::io::Read;
use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;
use serde::Serialize;
use serde_json::Value;

use super::code::ship::Source;
use super::files::stdin_twice;
use super::input;
use super::options::{RosterOptions, RunOptions};
use crate::agent::demo;
use crate::config::{Agent, Config, Lineup};
use crate::model::{Context, NewFile, QuotaUse, Result, RunSpec, RunState};
use crate::store::{SharedStore, Team};

/// What planning needs from the application above it.
pub trait Services {
    /// `None` where `-` is only text.
    fn stdin(&self) -> Option<Box<dyn Read>>;
    fn store(&self) -> LocalBoxFuture<'_, Result<SharedStore>>;
    fn find_team<'a>(&'a self, name: &'a str) -> LocalBoxFuture<'a, Result<Team>>;
    /// A finished run's result, or in a race one agent's.
    fn find_work<'a>(&'a self, run: Option<&'a str>, agent: Option<&'a str>) -> LocalBoxFuture<'a, Result<Source>>;
    /// `id` may be the start or the end of one.
    fn find_run<'a>(&'a self, id: &'a str) -> LocalBoxFuture<'a, Result<(RunSpec, RunState)>>;
    fn quota_use<'a>(&'a self, agents: &'a [Agent]) -> LocalBoxFuture<'a, Result<Vec<QuotaUse>>>;
    fn require_trust<'a>(
        &'a self,
        config: &'a Config,
        with_dotenv: bool,
        attended: bool,
    ) -> LocalBoxFuture<'a, Result<()>>;
    /// What is wrong with each agent, as `magui doctor` would say.
    fn problems<'a>(&'a self, agents: &'a [Agent], config: &'a Config) -> LocalBoxFuture<'a, Vec<Option<String>>>;
    /// A path that starts this build of magui.
    fn executable(&self) -> Result<PathBuf>;
}

pub struct Planner<'a> {
    pub services: &'a dyn Services,
    pub config: &'a Config,
    pub options: RunOptions,
    /// What is attached. The run keeps those that planning leaves here.
    pub files: &'a RefCell<Vec<NewFile>>,
    /// Someone is there to answer gates.
    pub attended: bool,
    pub has_dashboard: bool,
}

pub enum Planned {
    Run(Box<Plan>),
    /// The parameters ask only what would happen.
    Preview(Preview),
}

/// A run that is ready to start.
pub struct Plan {
    pub workflow: &'static str,
    pub title: String,
    /// What the run stores, and the workflow reads back in the host.
    pub params: Value,
    pub lineup: Lineup,
    /// The working folder, if it is not the caller's.
    pub dir: Option<PathBuf>,
    /// The budget, unless an option or a setting gives one.
    pub default_max_calls: Option<u32>,
}

pub struct Preview {
    pub workflow: &'static str,
    pub result: Value,
    pub text: String,
    pub warnings: Vec<String>,
}

impl Plan {
    pub fn new(workflow: &'static str, title: String, params: &impl Serialize, lineup: Lineup) -> Result<Self> {
        let params = serde_json::to_value(params).cannot("store the run")?;
        Ok(Self { workflow, title, params, lineup, dir: None, default_max_calls: None })
    }
}

impl From<Plan> for Planned {
    fn from(plan: Plan) -> Self {
        Self::Run(Box::new(plan))
    }
}

impl Planner<'_> {
    /// The text of a parameter, which is stdin's if it is `-`.
    pub fn text(&self, name: &str, argument: String) -> Result<String> {
        if argument == "-" && self.options.files.reads_stdin() {
            return Err(stdin_twice());
        }
        input::text(name, argument, self.services)
    }

    /// The agents that the options ask for.
    pub async fn lineup(&self) -> Result<Lineup> {
        self.lineup_of(&self.options.roster).await
    }

    pub async fn lineup_of(&self, options: &RosterOptions) -> Result<Lineup> {
        let mut wanted = options.wanted();
        if let Some(name) = &options.team {
            let team = self.services.find_team(name).await?;
            let is_skipped = |name: &String| {
                let agent = self.config.agent(name);
                options.skip.iter().any(|skip| skip == name || agent.as_ref().is_ok_and(|agent| agent.goes_by(skip)))
            };
            wanted.agents = team.members;
            // Like the one in a file, a team's moderator gives way to --skip.
            wanted.moderator = wanted.moderator.or(team.moderator.filter(|name| !is_skipped(name)));
        }
        self.trusted(|| self.config.lineup(&wanted)).await
    }

    /// A .env file is mostly not about magui, so it needs trust only once an agent is taken from it.
    pub async fn trusted(&self, choose: impl FnOnce() -> Result<Lineup>) -> Result<Lineup> {
        self.services.require_trust(self.config, false, self.attended).await?;
        let lineup = choose()?;
        let uses_dotenv = lineup.agents().any(|agent| agent.from_dotenv);
        self.services.require_trust(self.config, uses_dotenv, self.attended).await?;
        Ok(lineup)
    }

    /// The scripted agents of a demo.
    pub fn demo_lineup(&self, play: &str) -> Result<Lineup> {
        let magui = self.services.executable()?;
        let (roster, moderator) = demo::cast(&magui.to_string_lossy(), play, self.has_dashboard);
        Ok(Lineup::of(roster.into_iter().map(Agent::new).collect(), Agent::new(moderator)))
    }
}
