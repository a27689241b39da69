//! The parameters of `supervise`, and how a run of it is planned.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Run;
use crate::model::{Error, Outcome, Result};
use crate::workflow::{
    Definition, Effect, Plan, Planned, Planner, Remote, RemoteField, Subject, Workflow, check_range, stored_params,
};

pub const NAME: &str = "supervise";
const RETRIES: RangeInclusive<i64> = 0..=10;
const DEFAULT_RETRIES: u8 = 2;

#[derive(Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Params {
    /// What to do, or - to read it from stdin
    pub task: String,
    /// How often a subtask that did not pass is tried again
    #[arg(long, value_name = "N", default_value_t = DEFAULT_RETRIES, value_parser = clap::value_parser!(u8).range(RETRIES))]
    pub max_retries: u8,
    /// Take the subtasks from this file, one on each line, as AGENT: TASK or as TASK
    #[arg(long, value_name = "FILE")]
    #[serde(skip_serializing)]
    pub subtasks_file: Option<PathBuf>,
    /// The lines of that file.
    #[arg(skip)]
    #[schemars(skip)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subtasks: Vec<String>,
    /// Take each result as it is, with no score
    #[arg(long)]
    pub no_review: bool,
    /// Give the results one after another, and skip the call that merges them
    #[arg(long, alias = "no-synth")]
    pub no_synthesis: bool,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            task: String::new(),
            max_retries: DEFAULT_RETRIES,
            subtasks_file: None,
            subtasks: vec![],
            no_review: false,
            no_synthesis: false,
        }
    }
}

impl Workflow for Params {
    const DEFINITION: Definition = Definition {
        name: NAME,
        about: "Split a task among the agents, have each part scored, and merge them",
        subject: Some(Subject::Text("task")),
        takes_roster: true,
        demo: None,
        effect: Effect::ReadOnly,
        remote: Some(Remote {
            fields: &[RemoteField::Value("max_retries"), RemoteField::AGENTS, RemoteField::MODERATOR],
            attended: true,
        }),
        prompts: &[
            ("supervise-merge", include_str!("prompts/supervise-merge.md")),
            ("supervise-plan", include_str!("prompts/supervise-plan.md")),
            ("supervise-review", include_str!("prompts/supervise-review.md")),
            ("supervise-work", include_str!("prompts/supervise-work.md")),
        ],
    };
    const GIVES_VERDICT: bool = true;

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        check_range("max_retries", Some(self.max_retries), RETRIES)?;
        let (title, task) = planner.text_with_files("task", self.task)?;
        self.task = task;
        if let Some(path) = &self.subtasks_file {
            self.subtasks = super::plan::lines_of(&planner.file_text("--subtasks-file", path)?)?;
        }
        let lineup = planner.lineup().await?;
        if !self.no_review && lineup.agents().all(|agent| agent.spec.id == lineup.moderator.spec.id) {
            return Err(Error::usage("supervise needs two agents, since none may score its own work")
                .hint("two models of one CLI will do, as in --agents claude:opus,claude:sonnet"));
        }
        Ok(Plan::new(NAME, title, &self, lineup)?.into())
    }

    async fn run(run: &Run) -> Result<Outcome> {
        super::run(run, stored_params(run)?).await
    }
}
