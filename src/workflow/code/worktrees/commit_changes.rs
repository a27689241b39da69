//! Gathering what a turn left in a worktree: the work into a commit, and all else where it can still be had.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use super::{AgentWorktree, Worktrees};
use crate::blocking::unblock;
use crate::git::Entry;
use crate::model::{Context, Resource, Result, format};

/// The folder, within a run's, with the files that agents wrote and that are in no commit.
pub const LEFT_OUT: &str = "left-out";
const MAX_NAMED: usize = 5;

impl Worktrees<'_> {
    /// Commits what has changed since the capture `before`.
    pub(super) async fn commit_since(
        &self,
        before: &str,
        agent_worktree: &AgentWorktree,
        message: &str,
    ) -> Result<String> {
        let repo = self.repo();
        let worktree = self.worktree(agent_worktree).await?;
        let start = worktree.head()?;
        let mut now = worktree.capture().await?;
        for tree in worktree.abandoned(&start, &now).await? {
            self.keep_aside(agent_worktree, &start, &tree, "An agent committed or stashed work, and then left it")
                .await?;
        }
        // How another commit differs is no part of the work, and would undo the user's own changes.
        if let Some(other) = worktree.checked_out().await?.filter(|other| *other != start) {
            let merged = repo.replay(&other, &now, before).await?;
            if !merged.conflicts.is_empty() {
                self.keep_aside(
                    agent_worktree,
                    &start,
                    &now,
                    "An agent checked out another commit, and its changes conflict with the work",
                )
                .await?;
            }
            now = if merged.conflicts.is_empty() { merged.tree } else { before.to_owned() };
            worktree.rewind(&start, &now).await?;
        }

        let (copied, entries): (Vec<_>, Vec<_>) =
            repo.entries(before, &now).await?.into_iter().partition(|entry| agent_worktree.is_copied(entry));
        self.keep_files(agent_worktree, &copied.iter().map(Entry::name).collect::<Vec<_>>(), "are only copies").await?;
        if entries.is_empty() {
            return worktree.point_at(&start).await.map(|()| agent_worktree.commit.clone());
        }
        let commit = repo.amend(&agent_worktree.commit, &entries, message).await?;
        tokio::try_join!(worktree.point_at(&commit), self.protect(&commit))?;
        Ok(commit)
    }

    /// Keeps the files that were written after a time and that no capture sees.
    pub(super) async fn keep_unseen(&self, agent_worktree: &AgentWorktree, since: SystemTime) -> Result<()> {
        let paths = self.worktree(agent_worktree).await?.unseen_since(since).await?;
        self.keep_files(agent_worktree, &paths, "are ignored by git, in a submodule or likely to hold secrets").await
    }

    async fn keep_aside(&self, agent_worktree: &AgentWorktree, start: &str, tree: &str, what: &str) -> Result<()> {
        let repo = self.repo();
        let name = format!("{}-aside-{tree:.7}", self.branch_name());
        let keeping = async {
            let mut entries = repo.entries(start, tree).await?;
            entries.retain(|entry| !agent_worktree.is_copied(entry));
            repo.keep(&name, &repo.amend(&agent_worktree.commit, &entries, what).await?).await
        };
        let kept = |name: &String| Some(Resource::Branch { name: name.clone(), holds: None });
        let branch = self.run.effect_with_resource(&format!("branch/{name}"), keeping, kept).await?;
        self.run.warn(format!("{what}. That is not part of the result, and is on {}.", self.branch_in_words(&branch)));
        Ok(())
    }

    async fn keep_files(&self, agent_worktree: &AgentWorktree, paths: &[String], why: &str) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let folder = self.run.folder().join(LEFT_OUT).join(agent_worktree.root.file_name().unwrap_or_default());
        unblock({
            let root = agent_worktree.root.clone();
            let paths = paths.to_vec();
            let folder = folder.clone();
            move || link_into(&folder, &root, &paths)
        })
        .await?;
        let paths = some_of(paths);
        self.run
            .warn(format!("Not part of the work, since they {why}: {paths}. They are kept in {}.", folder.display()));
        Ok(())
    }
}

/// The first few paths, and how many more there are.
pub fn some_of(paths: &[String]) -> String {
    let (named, rest) = paths.split_at(paths.len().min(MAX_NAMED));
    let more =
        if rest.is_empty() { String::new() } else { format!(" and {}", format::plural(rest.len(), "more file")) };
    named.join(", ") + &more
}

/// Links cost no room, and outlive a reset of the worktree.
fn link_into(folder: &Path, root: &Path, paths: &[String]) -> Result<()> {
    for path in paths.iter().filter(|path| root.join(path).is_file()) {
        let file = root.join(path);
        let kept = folder.join(path);
        // An earlier turn's file or folder may be in the way.
        kept.ancestors().take_while(|place| *place != folder).for_each(|place| _ = fs::remove_file(place));
        let _ = fs::remove_dir_all(&kept);
        fs::create_dir_all(kept.parent().unwrap_or(folder))
            .and_then(|()| fs::hard_link(&file, &kept).or_else(|_| fs::copy(&file, &kept).map(drop)))
            .cannot(format_args!("keep {}", file.display()))?;
    }
    Ok(())
}
