//! The parameters of `collab`, and how a run of it is planned.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::DEFAULT_ROUNDS;
use crate::agent::demo::Play;
use crate::engine::Run;
use crate::model::{Outcome, Result};
use crate::workflow::code::planning::{self, CodeWorkflow};
use crate::workflow::code::ship::{IssueFlag, PullFlags};
use crate::workflow::code::worktrees::TestChangesFlag;
use crate::workflow::conclusions::FromFlag;
use crate::workflow::{
    Definition, Demo, Effect, FollowUps, Planned, Planner, Remote, RemoteField, Subject, Workflow, check_range,
};

const ROUNDS: RangeInclusive<i64> = 1..=20;

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Params {
    /// What to build, or - to read it from stdin
    #[arg(required_unless_present_any = ["demo", "issue", "from"], default_value = "", hide_default_value = true)]
    pub task: String,
    /// The shell command that runs the tests [default: the configured or the usual one]
    #[arg(long, value_name = "CMD", value_parser = planning::test_command)]
    pub test: Option<String>,
    /// Discuss for at most this many rounds [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(ROUNDS))]
    pub rounds: Option<u32>,
    /// Put the result into your files without asking, if it passes the tests and the review
    #[arg(long)]
    pub apply: bool,
    /// Where there is no sandbox, run the checks that verifiers write without asking
    #[arg(long)]
    pub run_checks: bool,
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

impl Params {
    /// The calls that a roster of this size plainly needs.
    pub fn max_calls(&self, agents: u32) -> u32 {
        agents * (self.rounds.unwrap_or(DEFAULT_ROUNDS) + 4) + 12
    }
}

impl CodeWorkflow for Params {
    fn title(&self) -> String {
        self.issue.title(self.from.headline(&self.task))
    }

    fn calls_needed(&self, agents: u32) -> Option<u32> {
        Some(self.max_calls(agents))
    }
}

impl Workflow for Params {
    const DEFINITION: Definition = Definition {
        name: "collab",
        about: "Have the agents build something together: plan, agree, implement, test and review",
        subject: Some(Subject::Text("task")),
        takes_roster: true,
        demo: Some(Demo::ScratchRepository),
        effect: Effect::LeavesWork,
        remote: Some(Remote {
            fields: &[RemoteField::Value("rounds"), RemoteField::AGENTS, RemoteField::MODERATOR],
            attended: true,
        }),
        prompts: &[
            ("collab-contract", include_str!("prompts/contract.md")),
            ("collab-discuss", include_str!("prompts/discuss.md")),
            ("collab-plan", include_str!("prompts/plan.md")),
            ("collab-work", include_str!("prompts/work.md")),
        ],
    };
    const FOLLOW_UPS: FollowUps = FollowUps::Change(super::builders::read);
    const GIVES_VERDICT: bool = true;

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        check_range("rounds", self.rounds, ROUNDS)?;
        planning::check_test(self.test.as_deref())?;
        self.pull_flags.check(&planner).await?;
        if planner.options.demo {
            self.task = Play::named(Self::DEFINITION.name).scene.task;
            return planning::plan_demo(self, &planner).await;
        }
        self.task = self.from.task(self.task, &planner).await?;
        self.task = self.issue.task(self.task, &planner).await?;
        planning::plan(self, &planner).await
    }

    async fn run(run: &Run) -> Result<Outcome> {
        let (params, project_commands) = planning::stored(run)?;
        super::run(run, params, project_commands).await
    }
}
