//! `fix-pr` and `fix`: review, fix, test and push, until a review is clean.

mod choosing;
mod definition;
mod fixing;
mod iteration;
mod permission;
mod publishing;
mod report;
mod requests;

use serde::Serialize;

pub use self::definition::*;

use self::iteration::Iteration;
use self::permission::{ask_for_fork, check_push};
use self::report::Destination;
use self::requests::Request;
use super::review::{Panel, Review, seat_reviewers};
use super::subject::Subject;
use super::worktrees::{AgentWorktree, FinishedWork};
use crate::engine::Run;
use crate::model::{Ending, Execution, Finding, Miss, Outcome, ProjectCommands, Resource, Result};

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
    /// There was nothing to fix, and the tests fail as they are.
    #[serde(rename = "tests_failed")]
    AlreadyFailing,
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
    agent_worktree: Option<AgentWorktree>,
    /// People's requests that the fixer has not had yet.
    requests: Vec<Request>,
    /// Requests that it had and did not meet.
    unmet: Vec<Finding>,
    /// Requests that were not acted on, since nobody was there to allow them.
    left_alone: Vec<Request>,
    dismissed: Vec<Finding>,
    iterations: Vec<Iteration>,
    review: Review,
    /// The run of the tests on a change that needed no fix.
    tests: Option<Execution>,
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
    let mut fix_loop = FixLoop::new(&subject, seats, &params.options, !params.no_push);
    let ended = fix_loop.mend(&params.options, is_test_given).await;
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
    let mut fix_loop = FixLoop::new(&subject, seats, &params.options, false);
    let ended = fix_loop.mend(&params.options, is_test_given).await;
    let work = fix_loop.work().to_owned();
    let worktrees = &subject.worktrees;
    let mut delivery = match ended {
        Ok(End::Stopped) | Err(_) => worktrees.save_to_branch(&work).await?,
        Ok(end) => {
            run.phase("deliver", &[]);
            let caveat = fix_loop.standing(end);
            worktrees
                .deliver(FinishedWork {
                    commit: &work,
                    caveat: &caveat,
                    apply: params.apply && end != End::TestsFailed,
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
    subject.worktrees = subject.worktrees.with_detected_tests().await?;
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
    fn new(subject: &'a Subject<'a>, seats: Vec<String>, options: &Options, pushes: bool) -> Self {
        let requests = subject.hosted.iter().flat_map(|hosted| requests::open_requests(&hosted.feedback)).collect();
        Self {
            subject,
            panel: Panel { worktrees: &subject.worktrees, seats, run_checks: options.run_checks },
            pushes,
            head: subject.brief.head.clone(),
            agent_worktree: None,
            requests,
            unmet: vec![],
            left_alone: vec![],
            dismissed: vec![],
            iterations: vec![],
            review: Review::default(),
            tests: None,
        }
    }

    /// The last fix is reviewed too, since nothing else could call it clean.
    async fn mend(&mut self, options: &Options, is_test_given: bool) -> Result<End> {
        let limit = options.max_iterations.unwrap_or(DEFAULT_ITERATIONS);
        for number in 1.. {
            match self.iterate(number, number > limit).await? {
                Some(End::Clean) if is_test_given && self.iterations.is_empty() => return self.test_as_it_is().await,
                Some(end) => return Ok(end),
                None => {}
            }
        }
        unreachable!("the limit ends it")
    }

    /// Whoever names a test command takes a clean end to mean that it passes.
    async fn test_as_it_is(&mut self) -> Result<End> {
        let worktrees = &self.subject.worktrees;
        worktrees.run.phase("test", &[]);
        self.tests = worktrees.test("test/0", "Tests", &self.head).await?;
        Ok(match self.tests.as_ref().map(|tests| tests.ending) {
            None | Some(Ending::Exit(0)) => End::Clean,
            Some(Ending::Stopped) => End::Stopped,
            Some(_) => {
                worktrees.run.miss("test", Miss::Failed);
                End::AlreadyFailing
            }
        })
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
