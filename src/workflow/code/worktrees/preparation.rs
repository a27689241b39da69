//! Making a worktree ready to run: the user's dependencies, and then the installs, the builds or the `setup`.

use std::path::{Path, PathBuf};

use super::Worktrees;
use crate::dependencies::{Command, Dependencies};
use crate::git::Entry;
use crate::model::{Execution, Result};

/// Whether the commands that magui chooses itself are run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Installs {
    Run,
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
    pub(super) async fn prepare(&self, root: &Path, commit: &str, installs: Installs) -> Result<Option<Execution>> {
        let (dependencies, changed) = tokio::try_join!(self.dependencies(), self.changed_files(commit))?;
        dependencies.copy_to(root, &changed).await?;
        if let Some(setup) = &self.project_commands.setup {
            return self.failure_of(root, "Set-up", setup, &self.within(root)).await;
        }
        if installs == Installs::Skip {
            return Ok(None);
        }
        for Command { title, dir, script } in dependencies.commands(root, &changed).await {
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
        let execution = self.run.execute(&key, title, script, dir, self.project_commands.timeout).await?;
        Ok((!execution.passed()).then_some(execution))
    }
}
