//! The parameters of `fix-pr` and `fix`, and how a run is planned.

use std::ops::RangeInclusive;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::DEFAULT_ITERATIONS;
use crate::engine::Run;
use crate::model::{Outcome, Result};
use crate::workflow::code::planning::{self, CodeWorkflow};
use crate::workflow::code::ship::PullFlags;
use crate::workflow::code::worktrees::TestChangesFlag;
use crate::workflow::{
    Definition, Demo, Effect, FollowUps, Planned, Planner, Remote, RemoteField, Subject, Workflow, check_range,
    conflict,
};

const ITERATIONS: RangeInclusive<i64> = 1..=100;
const CHECKS_TIMEOUTS: RangeInclusive<i64> = 1..=7 * 24 * 3600;
const DEFAULT_CHECKS_TIMEOUT: u32 = 3600;

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct PullParams {
    /// The pull request's number or URL
    #[arg(value_name = "NUMBER|URL", value_parser = crate::github::Pull::reference, required_unless_present = "demo")]
    pub pull: Option<String>,
    /// Keep the commits on a local branch: push nothing and answer nobody
    #[arg(long)]
    pub no_push: bool,
    /// Where there is no sandbox, run the set-up and the tests on a fork's code without asking
    #[arg(long)]
    pub run_fork_tests: bool,
    /// Skip your git hooks
    #[arg(long)]
    pub no_verify: bool,
    /// Keep following new comments, pushes and checks, until the pull request is merged or closed or the budget ends
    #[arg(long, conflicts_with_all = ["no_push", "demo"])]
    pub watch: bool,
    /// Wait this long at most for the checks of one commit [default: 3600]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(CHECKS_TIMEOUTS))]
    pub checks_timeout: Option<u32>,
    /// Neither read the pull request's checks nor wait for them
    #[arg(long, conflicts_with = "checks_timeout")]
    pub no_checks: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct LocalParams {
    /// Review what has changed since this branch or commit [default: your branch's upstream, or the main branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Put the fixes into your files without asking, if the tests pass
    #[arg(long)]
    pub apply: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub pull_flags: PullFlags,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Options {
    /// The shell command that runs the tests [default: the configured or the usual one]
    #[arg(long, value_name = "CMD", value_parser = planning::test_command)]
    pub test: Option<String>,
    /// Fix at most this many times [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(ITERATIONS))]
    pub max_iterations: Option<u32>,
    /// Where there is no sandbox, run the checks that verifiers write without asking
    #[arg(long)]
    pub run_checks: bool,
    /// Have the fixer add each check that proved a finding to your tests
    #[arg(long)]
    pub keep_checks: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub test_changes: TestChangesFlag,
}

impl Options {
    fn check(&self) -> Result<()> {
        check_range("max_iterations", self.max_iterations, ITERATIONS)?;
        planning::check_test(self.test.as_deref())
    }

    pub(super) fn limit(&self) -> u32 {
        self.max_iterations.unwrap_or(DEFAULT_ITERATIONS)
    }

    /// The calls that a roster of this size plainly needs.
    pub fn calls_needed(&self, agents: u32) -> u32 {
        (self.limit() + 1) * (2 * agents + 3)
    }
}

impl PullParams {
    fn check(&self) -> Result<()> {
        if self.watch && self.no_push {
            return Err(conflict("watch", "no_push"));
        }
        if self.no_checks && self.checks_timeout.is_some() {
            return Err(conflict("no_checks", "checks_timeout"));
        }
        check_range("checks_timeout", self.checks_timeout, CHECKS_TIMEOUTS)?;
        self.options.check()
    }

    /// `None` if the checks are not read.
    pub(super) fn time_for_checks(&self) -> Option<Duration> {
        (!self.no_checks).then(|| Duration::from_secs(self.checks_timeout.unwrap_or(DEFAULT_CHECKS_TIMEOUT).into()))
    }
}

impl CodeWorkflow for PullParams {
    fn title(&self) -> String {
        planning::pull_title(self.pull.as_deref().unwrap_or_default())
    }

    fn calls_needed(&self, agents: u32) -> Option<u32> {
        Some(self.options.calls_needed(agents))
    }
}

impl Workflow for PullParams {
    const DEFINITION: Definition = Definition {
        name: "fix-pr",
        about: "Review a pull request, fix it, test it and push, until it is clean",
        subject: Some(Subject::Reference("pull")),
        takes_roster: true,
        demo: Some(Demo::ScratchRepository),
        effect: Effect::Changes,
        remote: Some(Remote {
            fields: &[
                RemoteField::Value("no_push"),
                RemoteField::Value("max_iterations"),
                RemoteField::AGENTS,
                RemoteField::MODERATOR,
            ],
            attended: true,
        }),
        prompts: &[("code-fix", include_str!("../prompts/fix.md"))],
    };
    const GIVES_VERDICT: bool = true;

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        if planner.options.demo {
            // A demo has no pull request.
            return LocalParams { options: self.options, ..LocalParams::default() }.plan(planner).await;
        }
        self.check()?;
        self.pull = Some(planning::pull_reference(self.pull.as_deref().unwrap_or_default())?);
        planning::plan(self, &planner).await
    }

    async fn run(run: &Run) -> Result<Outcome> {
        let (params, project_commands) = planning::stored(run)?;
        super::of_pull(run, params, project_commands).await
    }
}

impl CodeWorkflow for LocalParams {
    fn title(&self) -> String {
        "Fix what the review found".to_owned()
    }

    fn calls_needed(&self, agents: u32) -> Option<u32> {
        Some(self.options.calls_needed(agents))
    }
}

impl Workflow for LocalParams {
    const DEFINITION: Definition = Definition {
        name: "fix",
        about: "Review and fix your own branch and uncommitted changes",
        subject: None,
        takes_roster: true,
        demo: Some(Demo::ScratchRepository),
        effect: Effect::LeavesWork,
        remote: Some(Remote {
            fields: &[RemoteField::Value("max_iterations"), RemoteField::AGENTS, RemoteField::MODERATOR],
            attended: true,
        }),
        prompts: &[("code-fix", include_str!("../prompts/fix.md"))],
    };
    const FOLLOW_UPS: FollowUps = FollowUps::Change(super::builders::read);
    const GIVES_VERDICT: bool = true;

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        self.options.check()?;
        self.pull_flags.check(&planner).await?;
        if planner.options.demo {
            self.base = None;
            self.options.run_checks = !planner.attended;
            return planning::plan_demo(self, &planner).await;
        }
        planning::plan(self, &planner).await
    }

    async fn run(run: &Run) -> Result<Outcome> {
        let (params, project_commands) = planning::stored(run)?;
        super::of_local(run, params, project_commands).await
    }
}
