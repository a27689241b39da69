//! The parameters of `team work`, and how a run of it is planned.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Positive;
use crate::engine::Run;
use crate::model::{Error, Outcome, ProjectCommands, Result};
use crate::workflow::code::ship::PullFlags;
use crate::workflow::code::worktrees::TestChangesFlag;
use crate::workflow::{Definition, Effect, Plan, Planned, Planner, RosterOptions, Subject, Workflow, stored_params};

pub const NAME: &str = "team-work";
/// Members can add to the list while they work, so a run has a budget: this many calls for each item that it began with.
const CALLS_PER_ITEM: u32 = 3;
const MIN_DEFAULT_CALLS: u32 = 50;

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Params {
    pub name: String,
    /// Let the members change files, one after another, in a worktree
    #[arg(long)]
    pub edit: bool,
    /// Put the changes into your files without asking
    #[arg(long, requires = "edit")]
    pub apply: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub pull_flags: PullFlags,
    #[command(flatten)]
    #[serde(flatten)]
    pub test_changes: TestChangesFlag,
    /// Leave out a member; may be repeated
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing)]
    pub skip: Vec<String>,
    /// A hard limit on one turn [default: none, while the agent keeps working]
    #[arg(long, value_name = "SECONDS")]
    #[serde(skip_serializing)]
    #[schemars(with = "Option<f64>")]
    pub timeout: Option<Positive>,
}

#[derive(Serialize, Deserialize)]
pub struct StoredParams {
    pub params: Params,
    #[serde(rename = "chores")]
    pub project_commands: ProjectCommands,
}

impl Workflow for Params {
    const DEFINITION: Definition = Definition {
        name: NAME,
        about: "Have the members answer their messages and do the tasks",
        subject: Some(Subject::Reference("name")),
        takes_roster: false,
        demo: None,
        effect: Effect::LeavesWork,
        remote: None,
        prompts: &[
            ("team-message", include_str!("prompts/team-message.md")),
            ("team-task", include_str!("prompts/team-task.md")),
        ],
    };
    const GIVES_VERDICT: bool = true;

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        if self.apply && !self.edit {
            return Err(Error::usage("`apply` needs `edit`"));
        }
        if self.pull_flags.pr && !self.edit {
            return Err(Error::usage("`pr` needs `edit`"));
        }
        self.pull_flags.check(&planner).await?;
        let members = RosterOptions {
            team: Some(self.name.clone()),
            skip: self.skip.clone(),
            timeout: self.timeout,
            ..RosterOptions::default()
        };
        let mut lineup = planner.lineup_of(&members).await?;
        // An agent that is listed twice has one mailbox.
        let mut seen = HashSet::new();
        lineup.roster.retain(|agent| seen.insert(agent.spec.id.clone()));
        if self.edit {
            lineup = lineup.without_remotes()?;
        }
        self.name = planner.services.find_team(&self.name).await?.name;
        let name = self.name.clone();
        let items = planner.services.store().await?.call(move |store| store.unfinished(&name)).await?.len() as u32;
        let copies = lineup.roster.iter().filter_map(|agent| agent.spec.team).max().map_or(0, u32::from);
        let default_max_calls = Some((items * CALLS_PER_ITEM * (1 + copies)).max(MIN_DEFAULT_CALLS));
        let title = format!("The list of {}", self.name);
        let stored = StoredParams { params: self, project_commands: planner.config.project_commands() };
        Ok(Plan { default_max_calls, ..Plan::new(NAME, title, &stored, lineup)? }.into())
    }

    async fn run(run: &Run) -> Result<Outcome> {
        super::run(run, stored_params(run)?).await
    }
}
