//! The worktree of a free pane. Its agent has no turns, so the work is committed only when it is wanted.

use std::path::PathBuf;

use super::agent_worktree::ready_marker;
use super::{AgentWorktree, Worktrees};
use crate::git::Worktree;
use crate::model::{Checkpoint, Event, Resource, Result};
use crate::view_model::OpenTurn;

const MESSAGE: &str = "Work in a pane";

impl Worktrees<'_> {
    pub fn has_pane_worktree(&self, seat: &str) -> bool {
        self.last_checkpoint(seat).is_some()
    }

    /// Makes it ready, and leaves any work in it as it is. Returns the working folder, and where changes can be read.
    pub async fn open_pane_worktree(&self, seat: &str) -> Result<(PathBuf, OpenTurn)> {
        let agent_worktree = self.pane_worktree(seat).await?;
        self.make_ready(&agent_worktree).await?;
        let before = match self.last_checkpoint(seat) {
            Some(last) => last.tree,
            // What the set-up has left behind is not the agent's work.
            None => {
                let tree = self.worktree(&agent_worktree).await?.capture().await?;
                self.record_checkpoint(seat, &agent_worktree.commit, &tree);
                // After a power cut, work without this record would be taken for the set-up's.
                self.run.sync().await;
                tree
            }
        };
        Ok((self.within(&agent_worktree.root), agent_worktree.in_turn(&before)))
    }

    /// The work so far, with the user's edits to it. The agent's files and its git are not disturbed.
    pub async fn snapshot_pane_work(&self, seat: &str) -> Result<Option<String>> {
        let Some(last) = self.last_checkpoint(seat) else { return Ok(None) };
        let agent_worktree = self.pane_worktree(seat).await?;
        let now = self.worktree(&agent_worktree).await?.peek().await?;
        let mut entries = self.repo().entries(&last.tree, &now).await?;
        entries.retain(|entry| !agent_worktree.is_copied(entry));
        let mut commit = last.commit;
        if !entries.is_empty() {
            commit = self.repo().amend(&commit, &entries, MESSAGE).await?;
            self.protect(&commit).await?;
            self.record_checkpoint(seat, &commit, &now);
        }
        Ok(Some(self.merge(&commit, Some(seat)).await?.commit))
    }

    /// Commits all the work of a pane whose program has ended. `None` if it never had a worktree.
    pub async fn commit_pane_work(&self, seat: &str) -> Result<Option<String>> {
        let Some(last) = self.last_checkpoint(seat) else { return Ok(None) };
        let agent_worktree = self.pane_worktree(seat).await?;
        let Some(worktree) = Worktree::find(self.repo(), &agent_worktree.root) else { return Ok(Some(last.commit)) };
        let commit = self.commit_since(&last.tree, &agent_worktree, MESSAGE).await?;
        if let Ok(since) = ready_marker(&agent_worktree.root).metadata().and_then(|marker| marker.modified()) {
            self.keep_unseen(&agent_worktree, since).await?;
        }
        if commit != last.commit {
            self.record_checkpoint(seat, &commit, &worktree.last_capture().await?);
        }
        Ok(Some(commit))
    }

    async fn pane_worktree(&self, seat: &str) -> Result<AgentWorktree> {
        let name = format!("pane{}", Self::branch_suffix(seat));
        let mut agent_worktree = self.add_worktree(&name, &self.start.base).await?;
        if let Some(last) = self.last_checkpoint(seat) {
            agent_worktree.commit = last.commit;
        }
        Ok(agent_worktree)
    }

    fn last_checkpoint(&self, seat: &str) -> Option<Checkpoint> {
        self.run.state().checkpoints().rfind(|checkpoint| checkpoint.seat == seat).cloned()
    }

    fn record_checkpoint(&self, seat: &str, commit: &str, tree: &str) {
        let key = format!("checkpoint/{}", self.run.state().checkpoints().count());
        let checkpoint = Checkpoint { seat: seat.to_owned(), commit: commit.to_owned(), tree: tree.to_owned() };
        let resource = Some(Resource::Checkpoint(checkpoint));
        self.run.record(Event::Effect { key, value: serde_json::Value::Null, resource });
    }
}
