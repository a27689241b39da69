//! Taking a run's worktrees away without losing what is in them.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use super::commit_changes::LEFT_OUT;
use super::{SCRATCH_TREES, Start, TREES};
use crate::git::Worktree;
use crate::model::{Context, Error, Resource, Result, RunSpec, RunState};

/// Puts unsaved work on branches, removes the worktrees, and says where the work is. A repository that lives in the
/// run's folder moves to `saved`.
pub async fn clear(spec: &RunSpec, state: &RunState, folder: &Path, saved: &Path) -> Result<Vec<String>> {
    let trees = folder.canonicalize().cannot("find the run's folder")?.join(TREES);
    let Some(Start { repo, base, .. }) = Start::of(state) else { return Ok(vec![]) };
    let worktrees = Worktree::all_in(&trees);
    // A run that ended without an error has put its work on branches.
    let is_saved = state.outcome.as_ref().is_some_and(|outcome| outcome.error.is_none());
    let mut copied_paths: HashSet<&[u8]> = HashSet::new();
    let mut kept_branches = BTreeSet::new();
    let mut kept_commits = vec![&base];
    for resource in &state.resources {
        match resource {
            Resource::CopiedFiles(paths) => copied_paths.extend(paths.iter().map(String::as_bytes)),
            Resource::Branch { name, holds } => {
                kept_branches.insert(name);
                kept_commits.extend(holds);
            }
            Resource::Repository(_) => {}
        }
    }

    let mut branches = vec![];
    for worktree in &worktrees {
        let name = worktree.dir.file_name().unwrap_or_default().to_string_lossy();
        if SCRATCH_TREES.contains(&&*name) {
            continue;
        }
        let lost = |_| {
            let error = Error::failed(format!("git can no longer read its worktree {}", worktree.dir.display()));
            error.hint("copy what you want from there, delete that folder, and try again")
        };
        let head = worktree.head().await.map_err(lost)?;
        let before = worktree.last_capture().await.map_err(lost)?;
        let now = worktree.capture().await?;
        let changes_in = async |tree: &str| {
            let mut entries = repo.entries(&head, tree).await?;
            entries.retain(|entry| !copied_paths.contains(&entry.path[..]));
            Ok::<_, Error>(entries)
        };
        let wanted = format!("magui/saved-{}-{name}", spec.id);
        for tree in worktree.abandoned(&repo, &head, &now).await? {
            let commit = repo.amend(&head, &changes_in(&tree).await?, "Work that was committed and left").await?;
            branches.push((repo.keep(&format!("{wanted}-aside"), &commit).await?, name.to_string()));
        }
        let entries = changes_in(&now).await?;
        let is_on_a_branch = kept_commits.contains(&&head);
        if is_saved && before == now || entries.is_empty() && is_on_a_branch {
            continue;
        }
        let commit = match entries[..] {
            [] => head,
            _ => repo.amend(&head, &entries, "Work that was left uncommitted").await?,
        };
        // From here on a second try finds it committed, and not merely captured.
        worktree.point_at(&commit).await?;
        branches.push((repo.keep(&wanted, &commit).await?, name.into_owned()));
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

    let mut said: Vec<String> = branches
        .iter()
        .map(|(branch, name)| format!("The work in its worktree {name} is on the branch `{branch}`."))
        .collect();
    for branch in kept_branches {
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

fn move_into(from: &Path, to: &Path) -> Result<()> {
    let made = to.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::rename(from, to)).cannot(format_args!("keep {}", to.display()))
}
