//! Putting a run's work into the user's files: on the right branch, and on top of what they have of it already.

use super::{Start, refs_of};
use crate::git::Presence;
use crate::model::{Error, Resource, Result};

impl Start {
    /// Fails if the user has left the branch that the work was made for.
    pub async fn check_branch(&self, run: &str) -> Result<()> {
        let now = self.repo.current_branch().await;
        let began_on = match &self.branch {
            Some(branch) => Some(branch.clone()),
            None => self.branch_left_behind().await,
        };
        let Some(began_on) = began_on.filter(|branch| Some(branch) != now.as_ref()) else { return Ok(()) };
        let now = now.map_or("on no branch".to_owned(), |branch| format!("on `{branch}`"));
        let message = format!("nothing was applied, since the run began on the branch `{began_on}` and you are {now}");
        Err(Error::failed(message)
            .hint(format!("switch back and run `magui apply {run}`, or apply it where you are with `--here`")))
    }

    /// For a run that stored no branch: one of the user's that has the run's first commit, if they no longer do.
    async fn branch_left_behind(&self) -> Option<String> {
        let head = self.head.as_ref()?;
        if self.repo.is_ancestor(head, "HEAD").await {
            return None;
        }
        self.repo.branches_with(head).await.into_iter().find(|branch| !branch.starts_with("magui"))
    }

    /// Returns whether any file changed. `resources` are the run's, which name its earlier results.
    pub async fn apply(&self, run: &str, commit: &str, resources: &[Resource]) -> Result<bool> {
        let applied = format!("{}/applied", refs_of(run));
        let from = self.earlier_result_in_files(&applied, commit, resources).await?;
        let has_changed = self.repo.apply(from.as_ref().unwrap_or(&self.base), commit).await?;
        // The files have the work now, so this must not be told as a failure to apply it.
        let _ = self.repo.name(&applied, commit).await;
        Ok(has_changed)
    }

    /// The result that a follow-up built on, if the user's files have it. Merging from the base instead would find
    /// a conflict in each line that the follow-up changed again, and keep what it took out.
    async fn earlier_result_in_files(
        &self,
        applied: &str,
        commit: &str,
        resources: &[Resource],
    ) -> Result<Option<String>> {
        let applied = self.repo.resolve(applied).await;
        let on_branches = resources.iter().rev().filter_map(|resource| match resource {
            Resource::Branch { holds, .. } => holds.as_ref(),
            _ => None,
        });
        for earlier in applied.iter().chain(on_branches) {
            if earlier == commit || !self.repo.is_ancestor(earlier, commit).await {
                continue;
            }
            match self.repo.presence_of(&self.base, earlier).await? {
                Presence::Whole => return Ok(Some(earlier.clone())),
                // The user has edited it since magui applied it.
                Presence::Conflicting if Some(earlier) == applied.as_ref() => return Ok(Some(earlier.clone())),
                Presence::Conflicting | Presence::Lacking => {}
            }
        }
        Ok(None)
    }
}
