//! Who built a result, and on what terms. Each workflow reads this from its own run.

use crate::engine::Run;
use crate::model::{Error, Outcome, ProjectCommands, Result, RunSpec, RunState, Steer};
use crate::workflow::code::ship::{IssueFlag, PullFlags};
use crate::workflow::code::worktrees::TestChangesFlag;

/// It gets the run's first outcome.
pub type ReadBuilders = fn(&RunSpec, &RunState, &Outcome) -> Result<Builders>;

#[derive(Default)]
pub struct Builders {
    pub task: String,
    pub contract: String,
    pub project_commands: ProjectCommands,
    pub apply: bool,
    pub run_checks: bool,
    pub issue: IssueFlag,
    pub pull_flags: PullFlags,
    pub test_changes: TestChangesFlag,
    /// The first gets what is for nobody in particular.
    pub authors: Vec<Author>,
    /// Seats, or else the ids of agents that get a seat for this.
    pub reviewers: Vec<String>,
    /// What a review compares with, if it is not what the run began from.
    pub review_base: Option<String>,
}

#[derive(Default)]
pub struct Author {
    pub seat: String,
    /// The name of its worktree. A CLI finds a conversation only in the folder where it was held.
    pub worktree: String,
    /// It works at the worktree's top, and not in the copy of the user's working folder.
    pub works_at_top: bool,
    /// The files that it wrote, or `None` if it wrote them all.
    pub files: Option<Vec<String>>,
}

impl Builders {
    /// `latest` is the outcome that is to be followed up.
    pub fn of(read: ReadBuilders, spec: &RunSpec, state: &RunState, latest: &Outcome) -> Result<Self> {
        let builders = read(spec, state, state.follow_ups.first().map_or(latest, |first| &first.after))?;
        if builders.authors.is_empty() {
            return Err(Error::usage(format!("run {} has no result that could be changed", spec.id))
                .hint("`magui show` says what it left; start a new run"));
        }
        Ok(builders)
    }

    /// The task, with all that the follow-ups have asked for.
    pub(super) fn task_so_far(&self, run: &Run) -> String {
        format!("{}\n\nThe user then asked for this:\n\n{}", self.task, Steer::joined(&run.follow_ups().concat()))
    }
}

impl Author {
    pub fn new(seat: &str, worktree: String) -> Self {
        Self { seat: seat.to_owned(), worktree, ..Self::default() }
    }

    pub(super) fn wrote(&self, path: &str) -> bool {
        self.files.as_ref().is_none_or(|files| files.iter().any(|file| file == path))
    }

    /// 2 if a text has the path of one of its files, and 1 if it has only a file's name.
    pub(super) fn is_named_in(&self, text: &str) -> u8 {
        let named = |path: &String| {
            u8::from(text.contains(path)) + u8::from(text.contains(path.rsplit('/').next().unwrap_or(path)))
        };
        self.files.iter().flatten().map(named).max().unwrap_or(0)
    }
}
