//! Making a worktree ready to run: the user's dependencies, and then the installs, the builds or the `setup`.

use std::path::{Path, PathBuf};

use super::Worktrees;
use crate::dependencies::{Command, Dependencies, Purpose};
use crate::engine::ProjectCommand;
use crate::git::Entry;
use crate::model::{Execution, Result};

/// Whether the commands that magui chooses itself are run.
#[derive(Clone, Copy)]
pub(super) enum Installs<'a> {
    /// They are, to get ready for this command.
    For(&'a str),
    Skip,
}

impl Worktrees<'_> {
    /// A fork's code gets none of the user's files.
    pub(super) async fn dependencies(&self) -> Result<&Dependencies> {
        let find = async || match self.is_fork {
            true => Ok(Dependencies::none(self.repo())),
            false => Dependencies::find(self.repo(), self.run.user_variables()).await,
        };
        self.dependencies.get_or_try_init(find).await
    }

    /// The files of a commit that differ from those for which the user's dependencies were installed.
    async fn changed_files(&self, commit: &str) -> Result<Vec<PathBuf>> {
        let is_pull_of_users = self.start.trusted.is_some() && self.repo().top.is_some() && !self.is_fork;
        let users = if is_pull_of_users { self.repo().resolve("HEAD").await } else { None };
        let users = users.as_ref().unwrap_or(&self.start.base);
        if users == commit {
            return Ok(vec![]);
        }
        Ok(self.repo().entries(users, commit).await?.iter().map(Entry::to_path).collect())
    }

    /// Prepares a worktree that has a commit's files. Returns the command that failed, if one did.
    pub(super) async fn prepare(&self, root: &Path, commit: &str, installs: Installs<'_>) -> Result<Option<Execution>> {
        let (dependencies, changed) = tokio::try_join!(self.dependencies(), self.changed_files(commit))?;
        dependencies.copy_to(root, &changed).await?;
        if let Some(setup) = &self.project_commands.setup {
            return self.failure_of(root, "Set-up", setup, &self.within(root)).await;
        }
        let Installs::For(command) = installs else { return Ok(None) };
        for Command { purpose, dir, script } in dependencies.commands(root, &changed, command).await {
            if purpose == Purpose::Update && self.start.trusted.is_none() {
                let warning = "The work changes the project's dependencies. Install them after you apply it, which also \
                    brings a lock file up to date.";
                self.run.warn(warning.to_owned());
            }
            let title = if purpose == Purpose::Build { "Build" } else { "Install" };
            if let Some(failed) = self.failure_of(root, title, &script, &root.join(dir)).await? {
                return Ok(Some(failed));
            }
        }
        Ok(None)
    }

    /// What such a command makes is on disk and not in the journal, so it is never replayed.
    async fn failure_of(&self, root: &Path, title: &str, script: &str, dir: &Path) -> Result<Option<Execution>> {
        let name = root.file_name().unwrap_or_default().display();
        let mut keys = (1..).map(|number| format!("prepare/{name}/{number}"));
        let key = keys.find(|key| !self.run.state().executions.contains_key(key)).unwrap_or_default();
        let is_approved = self.project_commands.setup.is_some();
        let command =
            ProjectCommand { title, command: script, dir, timeout: self.project_commands.timeout, is_approved };
        let execution = self.run.execute(&key, command).await?;
        Ok((!execution.passed()).then_some(execution))
    }
}
