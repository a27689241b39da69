//! `fix-pr` and `fix`: review, fix, test and push, until a review is clean and the checks pass.

mod builders;
mod checks;
mod choosing;
mod conflicts;
mod definition;
mod failures;
mod fixing;
mod iteration;
mod kept_checks;
mod permission;
mod polling;
mod publishing;
mod report;
mod requests;
mod unfixable;
mod waiting;
mod watching;

use std::time::Duration;

use serde::Serialize;

pub use self::definition::*;

use self::checks::Checks;
use self::conflicts::Base;
use self::iteration::{Item, Iteration};
use self::permission::{ask_for_fork, check_push};
use self::report::Destination;
use self::requests::Request;
use super::review::{Panel, Review, seat_reviewers};
use super::subject::Subject;
use super::worktrees::{AgentWorktree, FinishedWork};
use crate::engine::Run;
use crate::model::{Execution, Finding, Outcome, ProjectCommands, Resource, Result};

const FIXER: &str = "@fixer";
const DEFAULT_ITERATIONS: u32 = 3;

/// Why the loop ended.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum End {
    Clean,
    IterationLimit,
    NoProgress,
    RequestsRemain,
    FindingReturned,
    TestsFailed,
    /// The fix changes the tests, and nobody has accepted that.
    TestsChanged,
    /// The review is clean, the tests fail, and no fix was made.
    #[serde(rename = "tests_failed")]
    AlreadyFailing,
    /// A check has failed, was cancelled, needs approval or never started.
    ChecksFailed,
    ChecksPending,
    Conflict,
    Merged,
    Closed,
    HeadMoved,
    NotPushed,
    /// The fix seems to add a secret, and nobody was there to say that it may be pushed.
    SecretFound,
    Stopped,
    Error,
}

struct FixLoop<'a> {
    subject: &'a Subject<'a>,
    panel: Panel<'a>,
    pushes: bool,
    /// The last commit that passed. The next review is of this.
    head: String,
    base: Base,
    has_conflict: bool,
    /// The number of the latest iteration, whether or not it made a fix.
    number: u32,
    agent_worktree: Option<AgentWorktree>,
    /// People's requests that the fixer has not had yet.
    requests: Vec<Request>,
    /// Requests that it had and did not meet.
    unmet: Vec<Request>,
    /// Requests that were not acted on, since nobody was there to allow them.
    left_alone: Vec<Request>,
    /// The last review's findings that no fixer could mend. Each one's note says why.
    unfixable: Vec<Item>,
    /// The fixer adds each proven finding's check to the project's tests.
    keeps_checks: bool,
    dismissed: Vec<Finding>,
    iterations: Vec<Iteration>,
    review: Review,
    /// The run of the tests on `head`, unless a fix made that commit.
    tests: Option<Execution>,
    /// Those tests could run, so a failure is the code's.
    can_fix_tests: bool,
    is_test_given: bool,
    /// `None` if no checks are read.
    checks_timeout: Option<Duration>,
    /// Those of the last commit that was on GitHub.
    checks: Checks,
}

pub async fn of_pull(run: &Run, params: PullParams, project_commands: ProjectCommands) -> Result<Outcome> {
    let seats = seat_everyone(run);
    let is_test_given = params.options.test.is_some() || project_commands.test.is_some();
    let mut subject = open(run, project_commands, &params.options, params.pull.as_deref(), None).await?;
    if !params.no_push {
        run.effect("may-push", check_push(&subject)).await?;
    }
    if subject.hosted.as_ref().is_some_and(|hosted| hosted.pull.is_fork) && !params.run_fork_tests {
        subject.worktrees.runs_new_tests = run.has_sandbox().await;
        let is_agreed = ask_for_fork(run, &mut subject.worktrees.project_commands, &params).await?;
        subject.worktrees.are_tests_approved |= is_agreed;
    }
    subject.worktrees.are_tests_approved |= params.run_fork_tests;
    subject.worktrees.skips_hooks = params.no_verify;
    let mut fix_loop = FixLoop {
        pushes: !params.no_push,
        checks_timeout: params.time_for_checks(),
        ..FixLoop::new(&subject, seats, &params.options, is_test_given)
    };
    let ended = match &subject.hosted {
        Some(hosted) if params.watch => fix_loop.watch(hosted, params.options.limit()).await,
        _ => fix_loop.mend(params.options.limit()).await,
    };
    let branch = fix_loop.keep_branch().await;
    let whereabouts = branch.as_ref().ok().and_then(Option::as_deref).map(|branch| {
        format!("{}The work is on {}.", fix_loop.pushes_in_words(), subject.worktrees.branch_in_words(branch))
    });
    let ended = ended.and_then(|end| branch.clone().map(|_| end));
    let destination = Destination::Pull { branch: branch.ok().flatten(), commit: fix_loop.review.commit.clone() };
    Ok(fix_loop.outcome(ended, &whereabouts.unwrap_or_default(), destination).await)
}

pub async fn of_local(run: &Run, params: LocalParams, project_commands: ProjectCommands) -> Result<Outcome> {
    let seats = seat_everyone(run);
    let is_test_given = params.options.test.is_some() || project_commands.test.is_some();
    let mut subject = open(run, project_commands, &params.options, None, params.base.as_deref()).await?;
    subject.worktrees = subject.worktrees.with_pull_flags(&params.pull_flags);
    let mut fix_loop = FixLoop::new(&subject, seats, &params.options, is_test_given);
    let ended = fix_loop.mend(params.options.limit()).await;
    let work = fix_loop.work().to_owned();
    let worktrees = &subject.worktrees;
    let mut delivery = match ended {
        Ok(End::Stopped) | Err(_) => worktrees.save_to_branch(&work).await?,
        Ok(end) => {
            run.phase("deliver", &[]);
            // Each fix before the last has been accepted, or the loop would have ended there.
            if let Some(last) = fix_loop.iterations.last() {
                worktrees.record_test_changes(&work, &last.test_changes).await?;
            }
            let caveat = fix_loop.standing(end);
            worktrees
                .deliver(FinishedWork {
                    commit: &work,
                    caveat: &caveat,
                    apply: params.apply && !matches!(end, End::TestsFailed | End::TestsChanged),
                    is_sound: end == End::Clean,
                })
                .await?
        }
    };
    let ended = ended.and_then(|end| delivery.error.take().map_or(Ok(end), Err));
    Ok(fix_loop.outcome(ended, &delivery.report, Destination::Local(&delivery)).await)
}

async fn open<'a>(
    run: &'a Run,
    project_commands: ProjectCommands,
    options: &Options,
    pull: Option<&str>,
    base: Option<&str>,
) -> Result<Subject<'a>> {
    let mut subject = Subject::open(run, project_commands.with_test(options.test.as_deref()), pull, base).await?;
    subject.worktrees = subject.worktrees.with_detected_tests().await?.with_test_changes(options.test_changes);
    subject.worktrees.reserve_tests();
    Ok(subject)
}

/// The moderator's agent does the fixing, in a pane of its own.
fn seat_everyone(run: &Run) -> Vec<String> {
    let seats = seat_reviewers(run);
    run.reserve(FIXER, &run.spec().moderator);
    let roles = seats.iter().map(|seat| (seat.as_str(), "Reviewer")).chain([(FIXER, "Fixer")]);
    run.note(
        "roles",
        crate::model::Note::Roles(roles.map(|(seat, role)| (seat.to_owned(), role.to_owned())).collect()),
    );
    seats
}

impl<'a> FixLoop<'a> {
    fn new(subject: &'a Subject<'a>, seats: Vec<String>, options: &Options, is_test_given: bool) -> Self {
        let requests = subject.hosted.iter().flat_map(|hosted| requests::open_requests(&hosted.feedback)).collect();
        Self {
            subject,
            panel: Panel { worktrees: &subject.worktrees, seats, run_checks: options.run_checks },
            pushes: false,
            head: subject.brief.head.clone(),
            base: Base { tip: None, fork_point: subject.brief.base.clone() },
            has_conflict: false,
            number: 0,
            agent_worktree: None,
            requests,
            unmet: vec![],
            left_alone: vec![],
            unfixable: vec![],
            keeps_checks: options.keep_checks,
            dismissed: vec![],
            iterations: vec![],
            review: Review::default(),
            tests: None,
            can_fix_tests: false,
            is_test_given,
            checks_timeout: None,
            checks: Checks::default(),
        }
    }

    /// Fixes at most `limit` times. The last fix is reviewed too, since nothing else could call it clean.
    async fn mend(&mut self, limit: u32) -> Result<End> {
        let last = self.number + limit;
        loop {
            self.number += 1;
            if let Some(end) = self.iterate(self.number, self.number > last).await? {
                return Ok(end);
            }
        }
    }

    /// All that has been done, also what did not pass.
    fn work(&self) -> &str {
        self.agent_worktree.as_ref().map_or(&self.head, |agent_worktree| &agent_worktree.commit)
    }

    async fn keep_branch(&self) -> Result<Option<String>> {
        let worktrees = &self.subject.worktrees;
        let work = self.work();
        if work == worktrees.start.base {
            return Ok(None);
        }
        let wanted = worktrees.branch_name();
        let keeping = worktrees.repo().keep(&wanted, work);
        let branch = |name: &String| Some(Resource::Branch { name: name.clone(), holds: Some(work.to_owned()) });
        worktrees.run.effect_with_resource(&format!("branch/{work}"), keeping, branch).await.map(Some)
    }
}
