//! Running the tests, and a verifier's checks, on a commit.

use std::path::{Path, PathBuf};

use super::detect_tests::detect_test_command;
use super::{Worktrees, files};
use crate::git::{Diff, FileDiff};
use crate::model::{Ending, Execution, Result};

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
        self.test_with(command, key, title, commit).await
    }

    /// Tests one of several results, none of which builds on another.
    pub async fn test_apart(&self, key: &str, title: &str, commit: &str) -> Result<Option<Execution>> {
        self.test_with(self.test_command(commit).await, key, title, commit).await
    }

    async fn test_command(&self, commit: &str) -> Option<String> {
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
        self.run_on_commit(commit, key, title, &command, |root| self.within(root)).await.map(Some)
    }

    /// Whether an agent could mend a failure of the tests. It cannot if a program was missing before it began.
    pub async fn can_be_repaired(&self, failed: &Execution) -> Result<bool> {
        if !lacks_a_program(failed) {
            return Ok(true);
        }
        let key = format!("test/before/{}", failed.command);
        let command = Some(failed.command.clone());
        let before = self.test_with(command, &key, "Tests, before the work", &self.start.base).await?;
        let was_missing = before.as_ref().is_some_and(lacks_a_program);
        if was_missing {
            let command = &failed.command;
            self.run.warn(format!(
                "`{command}` needs a program that is missing, so no repair is tried. Install it, or set `setup` or --test."
            ));
        }
        Ok(!was_missing)
    }

    pub async fn check(&self, key: &str, title: &str, script: &str, commit: &str) -> Result<Execution> {
        self.run_on_commit(commit, key, title, script, Path::to_owned).await
    }

    /// In a worktree that no agent has been in, so that only what is committed can make it pass. If the set-up
    /// fails there, that is what is returned.
    async fn run_on_commit(
        &self,
        commit: &str,
        key: &str,
        title: &str,
        command: &str,
        dir: impl Fn(&Path) -> PathBuf,
    ) -> Result<Execution> {
        let root = self.folder("test")?;
        let _turn = self.testing.lock().await;
        let has_run = self.run.state().executions.contains_key(key);
        if !has_run {
            self.check_out(&root, commit).await?;
            // One that passed before a crash has just lost what it made.
            let mut attempts = (1..).map(|attempt| format!("{key}/{attempt}"));
            let is_spent =
                |key: &String| self.run.state().executions.get(&format!("setup/{key}")).is_some_and(Execution::passed);
            if let Some(failed) =
                self.set_up_again(&attempts.find(|key| !is_spent(key)).unwrap_or_default(), &root).await?
            {
                return Ok(failed);
            }
        }
        self.run.execute(key, title, command, &dir(&root), self.project_commands.timeout).await
    }

    /// The files that were there, say how the tests go, and have been changed: that is one way to make them pass.
    pub fn edited_tests<'d>(&self, diff: &'d Diff) -> impl Iterator<Item = &'d FileDiff> {
        diff.0.iter().filter(|file| files::is_old_test(file, self.project_commands.test.as_deref().unwrap_or_default()))
    }

    pub fn test_flags(&self, diff: &Diff) -> Vec<String> {
        let flag =
            |file: &FileDiff| format!("tests {}: {}", file.change, file.renamed_from.as_ref().unwrap_or(&file.path));
        self.edited_tests(diff).map(flag).collect()
    }
}

fn lacks_a_program(execution: &Execution) -> bool {
    execution.ending == Ending::Exit(127) || !execution.passed() && execution.output.contains("No module named pytest")
}
