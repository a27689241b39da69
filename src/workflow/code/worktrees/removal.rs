//! Taking a run's worktrees away without losing what is in them.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use futures_util::future::join_all;

use super::agent_worktree::ready_marker;
use super::commit_changes::LEFT_OUT;
use super::{Start, TREES, is_scratch, refs_of};
use crate::dependencies;
use crate::engine::Run;
use crate::git::{Entry, Repo, Worktree};
use crate::model::{Context, Error, Outcome, Resource, Result, RunSpec, RunState};
use crate::trash;

/// Frees the disk when a run has ended. After an error, the agents' files stay for a resume, and only their
/// dependencies go.
pub async fn clean_up(run: &Run, outcome: &Outcome) {
    let Some(saver) = Saver::new(run.spec(), &run.state(), Some(outcome)) else { return };
    let clean = async |worktree: Worktree| {
        if outcome.error.is_some() && !is_scratch(&worktree.dir) {
            let _ = fs::remove_file(ready_marker(&worktree.dir));
            return dependencies::remove_from(&worktree.dir, worktree.unversioned().await?).await;
        }
        saver.save(&worktree).await?.into_iter().for_each(|whereabouts| run.warn(whereabouts));
        trash::put(run.folder(), &worktree.dir).cannot(format_args!("remove {}", worktree.dir.display()))?;
        worktree.remove().await
    };
    let worktrees = trees_in(run.folder()).map(|trees| Worktree::all_in(&saver.repo, &trees));
    let mut results = join_all(worktrees.unwrap_or_default().into_iter().map(clean)).await;
    results.push(keep_deliverables(&saver, outcome).await);
    for error in results.into_iter().filter_map(Result::err) {
        run.warn(format!("The worktrees were not all cleaned up: {}.", error.message));
    }
}

/// `magui apply` takes the work as it was made, which its branch does not hold, and git would collect.
async fn keep_deliverables(Saver { repo, run, .. }: &Saver, outcome: &Outcome) -> Result<()> {
    let refs = refs_of(run);
    for deliverable in &outcome.deliverables {
        repo.name(&format!("{refs}/work/{:.12}", deliverable.commit), &deliverable.commit).await?;
    }
    if outcome.error.is_none() {
        repo.forget(&format!("{refs}/turns")).await?;
    }
    Ok(())
}

/// Puts unsaved work on branches, removes the worktrees, and says where the work is. A repository that lives in the
/// run's folder moves to `saved`.
pub async fn clear(spec: &RunSpec, state: &RunState, folder: &Path, saved: &Path) -> Result<Vec<String>> {
    let trees = trees_in(folder)?;
    let Some(saver) = Saver::new(spec, state, state.outcome.as_ref()) else { return Ok(vec![]) };
    let repo = &saver.repo;
    let worktrees = Worktree::all_in(repo, &trees);
    let mut said = vec![];
    for worktree in &worktrees {
        said.extend(saver.save(worktree).await?);
    }
    let left_out = folder.join(LEFT_OUT);
    let loose = saved.join(&spec.id);
    let has_loose = left_out.exists();
    if has_loose {
        move_into(&left_out, &loose)?;
    }
    for worktree in worktrees {
        worktree.remove().await?;
    }
    // The repository may be gone.
    let _ = repo.forget(&refs_of(&spec.id)).await;

    for branch in &saver.branches {
        let is_there = repo.resolve(&format!("refs/heads/{branch}")).await.is_some();
        said.extend(is_there.then(|| format!("Its work stays on the branch `{branch}`.")));
    }
    said.extend(
        has_loose.then(|| format!("The files that its agents wrote and git leaves out are in {}.", loose.display())),
    );
    if repo.private && repo.has_branches().await {
        let kept = saved.join(format!("{}.git", spec.id));
        move_into(&repo.git_dir, &kept)?;
        said.push(format!("Its branches are in the repository {}.", kept.display()));
    }
    Ok(said)
}

fn trees_in(folder: &Path) -> Result<PathBuf> {
    Ok(folder.canonicalize().cannot("find the run's folder")?.join(TREES))
}

/// Tells work that is on no branch from all else in a run's worktrees.
struct Saver {
    repo: Repo,
    run: String,
    /// A run that ended without an error has put its work on branches.
    is_saved: bool,
    copied_paths: HashSet<String>,
    branches: BTreeSet<String>,
    /// The commits whose work the user or a branch has.
    kept_commits: Vec<String>,
}

impl Saver {
    fn new(spec: &RunSpec, state: &RunState, outcome: Option<&Outcome>) -> Option<Self> {
        let Start { repo, base, .. } = Start::of(state)?;
        let mut saver = Self {
            repo,
            run: spec.id.clone(),
            is_saved: outcome.is_some_and(|outcome| outcome.error.is_none()),
            copied_paths: HashSet::new(),
            branches: BTreeSet::new(),
            kept_commits: vec![base],
        };
        for resource in &state.resources {
            match resource {
                Resource::CopiedFiles(paths) => saver.copied_paths.extend(paths.iter().cloned()),
                Resource::Branch { name, holds } => {
                    saver.branches.insert(name.clone());
                    saver.kept_commits.extend(holds.clone());
                }
                Resource::Repository(_) | Resource::UserEdits { .. } | Resource::Checkpoint(_) => {}
            }
        }
        Some(saver)
    }

    /// Puts a worktree's unsaved work on branches, and says where it is.
    async fn save(&self, worktree: &Worktree) -> Result<Vec<String>> {
        if is_scratch(&worktree.dir) {
            return Ok(vec![]);
        }
        let repo = &self.repo;
        let name = worktree.dir.file_name().unwrap_or_default().display();
        let lost = |_| {
            let error = Error::failed(format!("git can no longer read its worktree {}", worktree.dir.display()));
            error.hint("copy what you want from there, delete that folder, and try again")
        };
        let head = worktree.head().map_err(lost)?;
        let before = worktree.last_capture().await.map_err(lost)?;
        let now = worktree.capture().await?;
        let wanted = format!("magui/saved-{}-{name}", self.run);
        let mut branches = vec![];
        for tree in worktree.abandoned(&head, &now).await? {
            let entries = self.changes(&head, &tree).await?;
            let commit = repo.amend(&head, &entries, "Work that was committed and left").await?;
            branches.push(repo.keep(&format!("{wanted}-aside"), &commit).await?);
        }
        if !self.is_saved || before != now {
            let entries = self.changes(&head, &now).await?;
            if !entries.is_empty() || !self.kept_commits.contains(&head) {
                let commit = match entries[..] {
                    [] => head,
                    _ => repo.amend(&head, &entries, "Work that was left uncommitted").await?,
                };
                // From here on a second try finds it committed, and not merely captured.
                worktree.point_at(&commit).await?;
                branches.push(repo.keep(&wanted, &commit).await?);
            }
        }
        Ok(branches
            .iter()
            .map(|branch| format!("The work in its worktree {name} is on the branch `{branch}`."))
            .collect())
    }

    async fn changes(&self, head: &str, tree: &str) -> Result<Vec<Entry>> {
        let mut entries = self.repo.entries(head, tree).await?;
        entries.retain(|entry| !self.copied_paths.contains(&entry.name()));
        Ok(entries)
    }
}

fn move_into(from: &Path, to: &Path) -> Result<()> {
    let made = to.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::rename(from, to)).cannot(format_args!("keep {}", to.display()))
}
