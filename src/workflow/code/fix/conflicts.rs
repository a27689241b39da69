//! A conflict with the base branch. The base is merged in, so that the push needs no force.

use serde::{Deserialize, Serialize};

use super::FixLoop;
use super::failures::failure;
use super::iteration::{Item, Iteration};
use crate::git::Remote;
use crate::model::{Finding, Result};
use crate::workflow::code::subject::Hosted;

/// Where the base branch stands.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Base {
    /// `None` for the user's own changes, and until it is fetched.
    pub tip: Option<String>,
    /// What the change is compared with. A merge moves it.
    pub fork_point: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Merge {
    pub branch: String,
    /// The base branch's commit.
    pub theirs: String,
    pub conflicts: Vec<String>,
    /// The merge as git left it, with its markers. It is never pushed.
    pub unresolved_commit: String,
}

impl FixLoop<'_> {
    /// Fetches the base, and returns the merge with it if that has conflicts. git is asked and not GitHub, whose
    /// answer comes late.
    pub(super) async fn find_conflict(&mut self, number: u32) -> Result<Option<Merge>> {
        let Some(Hosted { pull, base: remote, .. }) = &self.subject.hosted else { return Ok(None) };
        let run = self.subject.worktrees.run;
        let key = format!("base/{number}");
        // A run that an earlier release began goes on as its journal has it.
        let is_past =
            run.state().noted.contains(&format!("review/{number}")) && !run.state().effects.contains_key(&key);
        if !pull.is_open || is_past {
            return Ok(None);
        }
        let (base, merge) = run.effect(&key, self.try_merge(remote, &pull.base_branch)).await?;
        self.base = base;
        self.has_conflict = merge.is_some();
        Ok(merge)
    }

    async fn try_merge(&self, remote: &Remote, branch: &str) -> Result<(Base, Option<Merge>)> {
        let worktrees = &self.subject.worktrees;
        let repo = worktrees.repo();
        let [tip] = repo.fetch(remote, [&format!("refs/heads/{branch}")], &worktrees.run.spec().id).await?;
        let fork_point = repo.fork_point(&tip, &self.head).await?;
        // Once the pull request is merged, there would be nothing left to compare.
        let fork_point = if fork_point == self.head { self.base.fork_point.clone() } else { fork_point };
        let base = Base { tip: Some(tip.clone()), fork_point };
        if tip == base.fork_point {
            return Ok((base, None));
        }
        let merged = repo.merge(&self.head, &tip).await?;
        if merged.conflicts.is_empty() {
            return Ok((base, None));
        }
        let unresolved_commit = repo.commit(&merged.tree, &[&self.head, &tip], "Merge, with its conflicts").await?;
        Ok((
            base,
            Some(Merge { branch: branch.to_owned(), theirs: tip, conflicts: merged.conflicts, unresolved_commit }),
        ))
    }

    /// The files whose conflicts remain. One that git could not mark, as when a side deleted it, needs the fixer's word.
    pub(super) async fn unresolved_conflicts(&mut self) -> Result<Vec<String>> {
        let repo = self.subject.worktrees.repo();
        let work = self.work().to_owned();
        let iteration = self.iterations.last_mut().expect("the iteration has begun");
        let Some(merge) = &iteration.merge else { return Ok(vec![]) };
        let edited = repo.entries(&merge.unresolved_commit, &work).await?;
        let mut unresolved = vec![];
        for path in &merge.conflicts {
            let is_decided = edited.iter().any(|entry| entry.name() == *path) || iteration.items[0].claim == Some(true);
            if !is_decided || repo.has_conflict_markers(path, &work, [&self.head, &merge.theirs]).await {
                unresolved.push(path.clone());
            }
        }
        iteration.items[0].claim = Some(unresolved.is_empty());
        if !unresolved.is_empty() {
            iteration.items[0].note = format!("conflicts remain in {}", unresolved.join(", "));
        }
        Ok(unresolved)
    }
}

impl Iteration {
    /// A merge is an iteration of its own, so that its commit holds nothing else.
    pub(super) fn of_merge(number: u32, merge: Merge) -> Self {
        let paths: String = merge.conflicts.iter().map(|path| format!("\n- {path}")).collect();
        let title = format!("The pull request conflicts with {}", merge.branch);
        let finding = Finding { id: 1, ..failure(title, format!("These files conflict:{paths}"), "git") };
        Self { number, items: vec![Item::new(finding, None)], merge: Some(merge), ..Self::default() }
    }
}
