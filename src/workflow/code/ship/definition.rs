//! `magui pr`: a run of its own, which takes another run's result to a pull request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Asked, PullRequest, draft};
use crate::engine::Run;
use crate::github::Pull;
use crate::model::{Deliverable, Error, Outcome, ProjectCommands, Result, RunSpec, RunState, Seat, Status};
use crate::workflow::code::worktrees::{
    Start, Steers, TestChanges, TestChangesFlag, Worktrees, branch_of, own_branch_of,
};
use crate::workflow::{Definition, Effect, Plan, Planned, Planner, Workflow, input, stored_params};

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Params {
    /// A run's id, or its start or end [default: the newest that left work]
    #[arg(value_name = "RUN")]
    run: Option<String>,
    /// Of a race or of panes, this agent's result [default: the winner's]
    #[arg(long, value_name = "AGENT")]
    agent: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    options: Options,
    /// Skip your git hooks
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    #[serde(flatten)]
    test_changes: TestChangesFlag,
}

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub(super) struct Options {
    /// The branch to merge into [default: the one that you were on if GitHub has it, or else the default one]
    #[arg(long, value_name = "BRANCH")]
    pub base: Option<String>,
    /// The pull request's title [default: the moderator writes it]
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,
    /// Its description, or - to read it from stdin
    #[arg(long, value_name = "TEXT")]
    pub body: Option<String>,
    /// The commit message, or - to read it from stdin
    #[arg(long, value_name = "TEXT")]
    pub message: Option<String>,
    /// Open it as a draft
    #[arg(long)]
    pub draft: bool,
    /// Also push the changes that you had not committed when the run began
    #[arg(long)]
    pub with_uncommitted: bool,
}

/// A finished run, and the result that is wanted of it.
pub struct Source {
    pub spec: RunSpec,
    pub state: RunState,
    pub start: Start,
    pub work: Deliverable,
    /// The work with the edits that the user has made to it since, if they have made any.
    pub edited: Option<String>,
    pub test_changes: TestChanges,
}

#[derive(Serialize, Deserialize)]
struct StoredParams {
    params: Params,
    source_run: String,
    branch: String,
    work: String,
    about: About,
    start: Start,
    project_commands: ProjectCommands,
    #[serde(default)]
    test_changes: TestChanges,
}

#[derive(Serialize)]
struct PrResult<'a> {
    source: &'a str,
    branch: &'a str,
    pull: Option<&'a str>,
    pushed: bool,
}

impl Workflow for Params {
    const DEFINITION: Definition = Definition {
        name: "pr",
        about: "Push the work of a finished run, and open a pull request for it",
        subject: None,
        takes_roster: false,
        demo: None,
        effect: Effect::Changes,
        remote: None,
        prompts: &[(draft::PROMPT, include_str!("prompts/describe.md"))],
    };

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        let Options { title, body, message, .. } = &mut self.options;
        for (name, given) in [("title", title), ("description", body), ("commit message", message)] {
            *given = given.take().map(|text| planner.text(name, text)).transpose()?;
        }
        if self.options.body.as_ref().is_some_and(|body| body.len() > Pull::MAX_BODY_BYTES) {
            return Err(Error::usage("the description is longer than GitHub allows").hint("keep it under 64 KiB"));
        }
        let Source { spec, state, start, work, edited, test_changes } =
            planner.services.find_work(self.run.as_deref(), self.agent.as_deref()).await?;
        // No other agent is shown the code than one that the user chose for that run.
        let lineup = planner.trusted(|| planner.config.soloist(&spec.moderator.entry, None)).await?;
        let dir = start.repo.top.as_ref().map(|top| top.join(&start.repo.prefix).components().collect());
        let about = About::of(&spec, &state, &work.commit, work.unresolved);
        if self.test_changes.allow_test_changes {
            test_changes.accept();
        }
        // A race's results are rivals for one pull request. Each pane has a task of its own.
        let branch = match state.outcome.as_ref().and_then(|outcome| outcome.seat_of(&work)) {
            Some(seat) if state.free_panes => own_branch_of(&spec, seat),
            _ => branch_of(&spec),
        };
        let stored = StoredParams {
            params: self,
            branch,
            about: if edited.is_some() { about.with_untested_edits() } else { about },
            source_run: spec.id,
            work: edited.unwrap_or(work.commit),
            start,
            project_commands: planner.config.project_commands(),
            test_changes,
        };
        Ok(Plan { dir, ..Plan::new(Self::DEFINITION.name, input::title(&spec.title), &stored, lineup)? }.into())
    }

    async fn run(run: &Run) -> Result<Outcome> {
        let StoredParams { params, source_run, branch, work, about, start, project_commands, test_changes } =
            stored_params(run)?;
        run.reserve(Seat::MODERATOR, &run.spec().moderator);
        let mut worktrees = Worktrees::at(run, project_commands, async { Ok(start) }).await?;
        worktrees.skips_hooks = params.no_verify;
        if !worktrees.ask_about_test_changes("pr", &test_changes, Steers::NotTaken).await? {
            let headline = "Nothing was pushed, since the work changes the tests. --allow-test-changes accepts that.";
            run.say_result(headline);
            let result = PrResult { source: &source_run, branch: &branch, pull: None, pushed: false };
            let report = format!("{headline}{}", test_changes.markdown());
            return Ok(Outcome::of(Ok(Status::Done), report, result).with_work(None, true));
        }
        let request = PullRequest {
            worktrees: &worktrees,
            key: "1",
            source_run: &source_run,
            branch: &branch,
            work: &work,
            about: &about,
            options: &params.options,
            asked: Asked::ByCommand,
        };
        let opened = request.open().await?;
        let report = opened.as_ref().map_or("Nothing was pushed.", |opened| &opened.report);
        run.say_result(report);
        let result = PrResult {
            source: &source_run,
            branch: &branch,
            pull: opened.as_ref().map(|opened| opened.url.as_str()),
            pushed: opened.as_ref().is_some_and(|opened| opened.has_pushed),
        };
        let status = if opened.is_some() { Status::Done } else { Status::Stopped };
        Ok(Outcome::of(Ok(status), report.to_owned(), result))
    }
}
