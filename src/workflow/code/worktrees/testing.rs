//! Running the tests, and a verifier's checks, on a commit.

use std::cell::Cell;
use std::path::PathBuf;

use serde::Deserialize;
use tokio::sync::{Mutex, Semaphore};

use super::agent_worktree::Keep;
use super::baseline::Baseline;
use super::detect_tests::detect_test_command;
use super::preparation::Installs;
use super::{TEST_WORKTREE, Worktrees};
use crate::engine::ProjectCommand;
use crate::file_tree::cores;
use crate::git::Worktree;
use crate::model::{Ending, Execution, Fact, Result, Verdict};

/// Earlier lines are about single tests, and not about the command as a whole.
const LAST_LINES: usize = 8;
/// What programs say when a port is taken, in lower case.
const PORT_IN_USE: [&str; 2] = ["address already in use", "eaddrinuse"];

/// The worktrees in which tests run. There is one for each core, and each is made when it is first needed.
pub(super) struct TestWorktrees {
    free: Semaphore,
    /// Each is held by whoever has that worktree.
    locks: Vec<Mutex<()>>,
    /// How many times tests have begun while others were running.
    overlaps: Cell<u32>,
}

impl TestWorktrees {
    pub(super) fn new() -> Self {
        let locks: Vec<_> = (0..cores()).map(|_| Mutex::default()).collect();
        Self { free: Semaphore::new(locks.len()), locks, overlaps: Cell::new(0) }
    }
}

pub(super) enum TestRun {
    Ran(Execution),
    /// This install, build or set-up failed, and so the tests were not run.
    Unprepared(Execution),
}

impl TestRun {
    pub(super) fn into_execution(self) -> Execution {
        let (Self::Ran(execution) | Self::Unprepared(execution)) = self;
        execution
    }
}

/// A command to run on a commit.
struct Trial<'a> {
    commit: &'a str,
    title: &'a str,
    command: &'a str,
    /// A check's paths start at the top, and the tests run in the user's working folder.
    is_from_top: bool,
    /// The user gave the command, or has agreed to it.
    is_approved: bool,
}

impl Worktrees<'_> {
    /// Where no test command was given, takes the one that the project's files suggest.
    pub async fn with_detected_tests(mut self) -> Result<Self> {
        if self.project_commands.test.is_none() {
            let detecting = async { Ok(detect_test_command(self.repo(), &self.start.base).await) };
            self.project_commands.test = self.run.effect("test-command", detecting).await?;
        }
        Ok(self)
    }

    /// Makes the tests' pane now, if there will be any, so that the panes do not move later.
    pub fn reserve_tests(&self) {
        if self.project_commands.test.is_some() {
            self.run.reserve_tests();
        }
    }

    /// Tests the latest state of the run's work. `None` if there are no tests.
    pub async fn test(&self, key: &str, title: &str, commit: &str) -> Result<Option<Execution>> {
        let command = self.test_command(commit).await.or(self.new_tests.take());
        self.new_tests.replace(command.clone());
        if command.is_none() {
            return Ok(None);
        }
        self.run.fact(&format!("{key}/started"), Fact::Tests(Some(Verdict::Pending)));
        let tested = self.test_with(command, key, title, commit).await?;
        self.run.fact(key, Fact::Tests(tested.as_ref().and_then(Verdict::of)));
        Ok(tested)
    }

    /// Tests one of several results, none of which builds on another.
    pub async fn test_apart(&self, key: &str, title: &str, commit: &str) -> Result<Option<Execution>> {
        self.test_with(self.test_command(commit).await, key, title, commit).await
    }

    /// Runs a test command on a commit that is nobody's result, only to learn from it.
    pub async fn test_once(&self, key: &str, title: &str, command: &str, commit: &str) -> Result<Execution> {
        Ok(self.run_tests_once(commit, key, title, command).await?.into_execution())
    }

    pub(super) async fn test_command(&self, commit: &str) -> Option<String> {
        match &self.project_commands.test {
            None if self.runs_new_tests => detect_test_command(self.repo(), commit).await,
            given => given.clone(),
        }
    }

    async fn test_with(
        &self,
        command: Option<String>,
        key: &str,
        title: &str,
        commit: &str,
    ) -> Result<Option<Execution>> {
        let Some(command) = command else { return Ok(None) };
        Ok(Some(self.run_tests(commit, key, title, &command).await?.into_execution()))
    }

    pub(super) async fn run_tests_once(&self, commit: &str, key: &str, title: &str, command: &str) -> Result<TestRun> {
        let trial = Trial { commit, title, command, is_from_top: false, is_approved: self.are_tests_approved };
        let overlaps = self.test_worktrees.overlaps.get();
        let tested = self.run_on_commit(key, &trial, 1).await?;
        let TestRun::Ran(execution) = &tested else { return Ok(tested) };
        let output = execution.output.to_lowercase();
        if execution.passed() || !PORT_IN_USE.iter().any(|words| output.contains(words)) {
            return Ok(tested);
        }
        // Another result's tests may have had the port.
        let had_company = async { Ok(self.test_worktrees.overlaps.get() != overlaps) };
        if !self.run.effect(&format!("{key}/overlapped"), had_company).await? {
            return Ok(tested);
        }
        self.run_on_commit(&format!("{key}/alone"), &trial, self.test_worktrees.locks.len()).await
    }

    /// Whether an agent could mend a failure of the tests. It cannot if a program was missing before it began.
    pub async fn can_be_repaired(&self, failed: &Execution) -> Result<bool> {
        if failed.ending == Ending::NotAllowed {
            return Ok(false);
        }
        if !lacks_a_program(failed) {
            return Ok(true);
        }
        let was_missing = if self.project_commands.test.is_some() {
            matches!(self.test_base().await?, Baseline::CannotRun(..))
        } else {
            let key = format!("test/before/{}", failed.command);
            let before = self.run_tests(&self.start.base, &key, "Tests, before the work", &failed.command).await?;
            lacks_a_program(&before.into_execution())
        };
        if was_missing {
            let command = &failed.command;
            self.run.warn(format!(
                "`{command}` needs a program that is missing, so no repair is tried. Install it, or set `setup` or --test."
            ));
        }
        Ok(!was_missing)
    }

    pub async fn check(&self, key: &str, title: &str, script: &str, commit: &str) -> Result<Execution> {
        let trial = Trial { commit, title, command: script, is_from_top: true, is_approved: true };
        Ok(self.run_on_commit(key, &trial, 1).await?.into_execution())
    }

    /// In a worktree that has nothing but the commit and the dependencies, so that only what is committed can make it
    /// pass. It takes up `width` of the tests' worktrees, and uses one.
    async fn run_on_commit(&self, key: &str, trial: &Trial<'_>, width: usize) -> Result<TestRun> {
        let run = self.run;
        let unprepared = format!("{key}/unprepared");
        if let Some(done) = run.state().executions.get(key) {
            return Ok(TestRun::Ran(done.clone()));
        }
        if let Some(failed) = run.state().effects.get(&unprepared).and_then(|it| Execution::deserialize(it).ok()) {
            return Ok(TestRun::Unprepared(failed));
        }
        let TestWorktrees { free, locks, overlaps } = &self.test_worktrees;
        let _permit = free.acquire_many(width as u32).await.expect("it is never closed");
        if free.available_permits() + width < locks.len() {
            overlaps.update(|count| count + 1);
        }
        let taken = locks.iter().enumerate().find_map(|(index, lock)| Some((index, lock.try_lock().ok()?)));
        let (index, _held) = taken.expect("there is a worktree for each permit");

        let root = self.test_folder(index)?;
        let preparing = async {
            self.check_out(&root, trial.commit, Keep::Dependencies).await?;
            self.prepare(&root, trial.commit, Installs::For(trial.command)).await
        };
        // Closing the probe's overlays syncs the disk, which would be slow once the dependencies have been copied.
        let (prepared, _) = tokio::join!(preparing, run.has_sandbox());
        if let Some(failed) = prepared? {
            return Ok(TestRun::Unprepared(run.effect(&unprepared, async { Ok(failed) }).await?));
        }
        let dir = if trial.is_from_top { root } else { self.within(&root) };
        let Trial { title, command, is_approved, .. } = *trial;
        let timeout = self.project_commands.timeout;
        Ok(TestRun::Ran(run.execute(key, ProjectCommand { title, command, dir: &dir, timeout, is_approved }).await?))
    }

    fn test_folder(&self, index: usize) -> Result<PathBuf> {
        self.folder(&if index == 0 { TEST_WORKTREE.to_owned() } else { format!("{TEST_WORKTREE}-{}", index + 1) })
    }

    /// In a large project, moves the files of an idle test worktree into a new one, which is quicker than a checkout.
    pub(super) async fn take_test_files(&self, new: &Worktree) -> Result<()> {
        let Ok(_permit) = self.test_worktrees.free.try_acquire() else { return Ok(()) };
        let Ok(_held) = self.test_worktrees.locks[0].try_lock() else { return Ok(()) };
        match Worktree::find(self.repo(), &self.test_folder(0)?) {
            Some(idle) if idle.is_large() => new.take_files_of(idle).await,
            _ => Ok(()),
        }
    }
}

pub(super) fn lacks_a_program(execution: &Execution) -> bool {
    // make and pnpm have exit codes of their own, and pass on the shell's words.
    let is_complaint =
        |line: &str| line.contains("sh: ") && line.ends_with("not found") || line.ends_with("] Error 127");
    let is_said = execution.output.lines().rev().take(LAST_LINES).any(is_complaint)
        || execution.output.contains("No module named pytest");
    execution.ending == Ending::Exit(127) || !execution.passed() && is_said
}
