//! The parameters of `race`, and how a run of it is planned.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Run;
use crate::model::{Outcome, Result};
use crate::workflow::code::planning::{self, CodeWorkflow};
use crate::workflow::{Definition, Effect, Planned, Planner, Remote, RemoteField, Subject, Workflow, input};

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Params {
    /// What to do, or - to read it from stdin
    pub task: String,
    /// The shell command that runs the tests [default: the configured or the usual one]
    #[arg(long, value_name = "CMD", value_parser = planning::test_command)]
    pub test: Option<String>,
    /// Put the winner's result into your files without asking, unless it fails the tests
    #[arg(long)]
    pub apply: bool,
}

impl CodeWorkflow for Params {
    fn title(&self) -> String {
        input::title(&self.task)
    }
}

impl Workflow for Params {
    const DEFINITION: Definition = Definition {
        name: "race",
        about: "Give every agent the same task, test and rank the results, and apply one",
        subject: Some(Subject::Text("task")),
        takes_roster: true,
        demo: None,
        effect: Effect::LeavesWork,
        remote: Some(Remote { fields: &[RemoteField::AGENTS, RemoteField::MODERATOR], attended: true }),
        prompts: &[("race", include_str!("prompts/race.md"))],
    };

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        planning::check_test(self.test.as_deref())?;
        self.task = planner.text("task", self.task)?;
        planning::plan(self, &planner).await
    }

    async fn run(run: &Run) -> Result<Outcome> {
        let (params, project_commands) = planning::stored(run)?;
        super::run(run, params, project_commands).await
    }
}
