//! Telling a flaky test from a broken one, before an agent is paid to repair it.

use super::Worktrees;
use super::testing::{TestRun, lacks_a_program};
use crate::model::{Ending, Execution, Result, text};

/// A failure that took longer is not worth the wait for a second run.
const MAX_REPEATED_SECONDS: f64 = 300.0;

impl Worktrees<'_> {
    /// Runs the tests, and once more if they fail. A pass on files on which they have failed is marked as flaky.
    pub(super) async fn run_tests(&self, commit: &str, key: &str, title: &str, command: &str) -> Result<TestRun> {
        let has_run = |key: &str| self.run.state().executions.contains_key(key);
        let again = format!("{key}/again");
        // A replay must not add a run that the first time went on without.
        let may_repeat = !has_run(key) || has_run(&again);
        let tree = self.repo().tree_of(commit).await?;
        let tested = self.remember(&tree, self.run_tests_once(commit, key, title, command).await?);
        match &tested {
            TestRun::Ran(failed) if may_repeat && may_be_flaky(failed) => {
                let title = format!("{title}, a second time");
                Ok(self.remember(&tree, self.run_tests_once(commit, &again, &title, command).await?))
            }
            _ => Ok(tested),
        }
    }

    /// The latest run of a command on a commit's files. It is run now if there has been none.
    pub(super) async fn tests_on(&self, commit: &str, command: &str) -> Result<Execution> {
        let files = (self.repo().tree_of(commit).await?, command.to_owned());
        let known = || self.test_runs.borrow().get(&files).cloned();
        if known().is_none() && commit == self.start.base {
            self.test_base().await?;
        }
        match known() {
            Some(known) => Ok(known),
            None => {
                let key = format!("test/before/{commit}/{command}");
                Ok(self.run_tests(commit, &key, "Tests, before the change", command).await?.into_execution())
            }
        }
    }

    fn remember(&self, tree: &str, tested: TestRun) -> TestRun {
        let TestRun::Ran(mut latest) = tested else { return tested };
        let files = (tree.to_owned(), latest.command.clone());
        let mut runs = self.test_runs.borrow_mut();
        if latest.passed() {
            latest.flaky = runs.get(&files).and_then(Execution::flakiness);
        }
        if latest.flaky.is_some() {
            self.run.warn(format!("`{}` {}.", text::one_line(&latest.command, 60), latest.verdict()));
        }
        runs.insert(files, latest.clone());
        TestRun::Ran(latest)
    }
}

fn may_be_flaky(run: &Execution) -> bool {
    matches!(run.ending, Ending::Exit(code) if code != 0)
        && run.seconds <= MAX_REPEATED_SECONDS
        && run.denials.is_empty()
        && !lacks_a_program(run)
}
