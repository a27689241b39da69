//! The parameters of `race`, and how a run of it is planned.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Run;
use crate::model::{Outcome, Result};
use crate::workflow::code::planning::{self, CodeWorkflow};
use crate::workflow::code::ship::{IssueFlag, PullFlags};
use crate::workflow::code::worktrees::TestChangesFlag;
use crate::workflow::conclusions::FromFlag;
use crate::workflow::{Definition, Effect, FollowUps, Planned, Planner, Remote, RemoteField, Subject, Workflow};

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Params {
    /// What to do, or - to read it from stdin
    #[arg(required_unless_present_any = ["issue", "from"], default_value = "", hide_default_value = true)]
    pub task: String,
    /// The shell command that runs the tests [default: the configured or the usual one]
    #[arg(long, value_name = "CMD", value_parser = planning::test_command)]
    pub test: Option<String>,
    /// Put the winner's result into your files without asking, unless it fails the tests
    #[arg(long)]
    pub apply: bool,
    /// Do not run each result's new tests on the other results
    #[arg(long)]
    pub no_grid: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub issue: IssueFlag,
    #[command(flatten)]
    #[serde(flatten)]
    pub from: FromFlag,
    #[command(flatten)]
    #[serde(flatten)]
    pub pull_flags: PullFlags,
    #[command(flatten)]
    #[serde(flatten)]
    pub test_changes: TestChangesFlag,
}

impl CodeWorkflow for Params {
    fn title(&self) -> String {
        self.issue.title(self.from.headline(&self.task))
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
    const FOLLOW_UPS: FollowUps = FollowUps::Change(super::builders::read);
    const GIVES_VERDICT: bool = true;

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        planning::check_test(self.test.as_deref())?;
        self.task = self.from.task(self.task, &planner).await?;
        self.task = self.issue.task(self.task, &planner).await?;
        self.pull_flags.check(&planner).await?;
        planning::plan(self, &planner).await
    }

    async fn run(run: &Run) -> Result<Outcome> {
        let (params, project_commands) = planning::stored(run)?;
        super::run(run, params, project_commands).await
    }
}
