//! Taking the user's own edits into the work.

use super::{AgentWorktree, Delivery, TestChanges, Worktrees};
use crate::model::Result;
use crate::workflow::code::changes::{Changes, Merge};
use crate::workflow::code::ship::About;

const UNTESTED: &str = "The work has edits of yours that were not tested.";

impl Worktrees<'_> {
    /// Adds the user's edits to work that is on its branch. In a race, `rival` says whose result it is.
    pub async fn deliver_user_edits(&self, key: &str, delivery: &mut Delivery, rival: Option<&str>) -> Result<()> {
        let Some(delivered) = delivery.commit.clone() else { return Ok(()) };
        let Merge { commit, onto, .. } =
            self.record_merge(&format!("{key}/edits"), self.merge(&delivered, rival)).await?;
        if commit != onto {
            let mut earlier = self.earlier_result(&format!("{key}/tip"), &onto, delivery.branch.as_ref()).await?;
            earlier.commit.clone_from(&onto);
            let added = self.add_to_branch(&earlier, &commit, "Edit during the review").await?;
            if added.branch != delivery.branch {
                *delivery = added;
            }
            let about = About::of(self.run.spec(), &self.run.state(), &onto, false).with_untested_edits();
            self.record_standing(&commit, &about.standing).await?;
            let test_changes = TestChanges::recorded(&self.run.state(), &delivered);
            if let Some(changes) = test_changes {
                self.record_test_changes(&commit, &changes).await?;
            }
            if rival.is_none() {
                let diff = self.repo().diff(&self.start.base, &commit).await?;
                self.run.note(format!("{key}/edited"), diff.note("Changes", &self.start.base, &commit));
            }
            self.run.warn(UNTESTED.to_owned());
        }
        delivery.commit = Some(commit);
        Ok(())
    }

    /// A commit with the edits that the run has merged into it.
    pub fn as_edited(&self, commit: &str) -> String {
        Merge::latest_after(&self.run.state(), commit)
    }

    /// Puts the user's edits into a worktree whose work has been tested, and is about to be committed.
    pub async fn add_untested_edits(&self, key: &str, agent_worktree: &mut AgentWorktree) -> Result<()> {
        let merge = self.record_merge(key, self.merge(&agent_worktree.commit, None)).await?;
        if merge.commit != merge.onto {
            self.run.warn(UNTESTED.to_owned());
        }
        self.check_out_merge(key, agent_worktree, &merge).await
    }

    /// Puts the user's edits into an agent's worktree, between its turns. Nothing is recorded if there are none, so a
    /// replay says with `is_past` that the run has been here before.
    pub(super) async fn add_user_edits(
        &self,
        key: &str,
        is_past: bool,
        agent_worktree: &mut AgentWorktree,
        seat: &str,
    ) -> Result<()> {
        let merging = self.merge(&agent_worktree.commit, Some(seat));
        let merge = if self.run.state().effects.contains_key(key) {
            self.record_merge(key, merging).await?
        } else if is_past {
            return Ok(());
        } else {
            let merge = merging.await?;
            if merge.is_empty() {
                return Ok(());
            }
            self.record_merge(key, async { Ok(merge) }).await?
        };
        self.check_out_merge(key, agent_worktree, &merge).await
    }

    async fn check_out_merge(&self, key: &str, agent_worktree: &mut AgentWorktree, merge: &Merge) -> Result<()> {
        if merge.commit != merge.onto {
            self.move_to(&format!("{key}/checkout"), agent_worktree, &merge.commit).await?;
        }
        Ok(())
    }

    pub(super) async fn merge(&self, commit: &str, seat: Option<&str>) -> Result<Merge> {
        let changes = Changes::new(self.run.spec(), &self.run.state(), self.run.folder());
        let merge = changes.merge_edits(commit, seat).await?;
        if merge.commit != commit {
            self.protect(&merge.commit).await?;
        }
        Ok(merge)
    }

    async fn record_merge(&self, key: &str, merging: impl Future<Output = Result<Merge>>) -> Result<Merge> {
        let merge = self.run.effect_with_resource(key, merging, Merge::resource).await?;
        for branch in &merge.conflicting {
            let place = self.branch_in_words(branch);
            self.run.warn(format!("An edit of yours conflicts with an agent's, and is left out. It is on {place}."));
        }
        Ok(merge)
    }
}
