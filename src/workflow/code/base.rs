//! Finding the branch that the user's own changes are compared with.

use serde::{Deserialize, Serialize};

use super::worktrees::Start;
use crate::git::{Repo, Upstream};
use crate::model::{Error, Result};

const MAIN_BRANCHES: [&str; 4] = ["main", "master", "trunk", "develop"];
/// What a remote may call its main branch, the surest first.
const REMOTE_MAIN_BRANCHES: [&str; 3] = ["HEAD", "main", "master"];
/// In a fork's clone, `upstream` is by custom the original.
const USUAL_REMOTES: [&str; 2] = ["origin", "upstream"];

#[derive(Serialize, Deserialize)]
pub struct Base {
    pub name: String,
    /// Its latest commit.
    pub tip: String,
}

impl Base {
    /// `named` is what the user gave with --base.
    pub async fn find(start: &Start, named: Option<&str>) -> Result<Option<Self>> {
        let repo = &start.repo;
        if let Some(name) = named {
            let unknown = || {
                Error::usage(format!("git knows no commit `{name}`")).hint("give --base a branch, a tag or a commit")
            };
            return Self::first_of(repo, [name.to_owned()]).await.ok_or_else(unknown).map(Some);
        }
        let Some(head) = &start.head else { return Ok(None) };
        let upstream = match &start.branch {
            Some(branch) => repo.upstream_of(branch).await,
            None => None,
        };
        if let Some(upstream) = &upstream
            && !is_own_copy(start, head, upstream).await
            && let Some(base) = Self::first_of(repo, [upstream.name.clone()]).await
        {
            return Ok(Some(base));
        }
        let own_remote = upstream.as_ref().map(|upstream| upstream.remote.as_str());
        match Self::nearest_main_branch(repo, head, own_remote.into_iter().chain(USUAL_REMOTES)).await {
            Some(base) => Ok(Some(base)),
            None => Ok(Self::first_of(repo, MAIN_BRANCHES.map(str::to_owned)).await),
        }
    }

    /// A fork's main branch may be far behind, and other people's commits would then be taken for the user's.
    async fn nearest_main_branch(repo: &Repo, head: &str, remotes: impl Iterator<Item = &str>) -> Option<Self> {
        let mut candidates = vec![];
        for remote in remotes {
            let names = REMOTE_MAIN_BRANCHES.map(|branch| format!("{remote}/{branch}"));
            if let Some(base) = Self::first_of(repo, names).await {
                let distance = repo.commits_between(&base.tip, head).await.map_or(usize::MAX, |commits| commits.len());
                candidates.push((distance, base));
            }
        }
        candidates.into_iter().min_by_key(|(distance, _)| *distance).map(|(_, base)| base)
    }

    async fn first_of(repo: &Repo, names: impl IntoIterator<Item = String>) -> Option<Self> {
        for name in names {
            if let Some(tip) = repo.resolve(&name).await {
                return Some(Self { name, tip });
            }
        }
        None
    }
}

/// Whether the upstream is the branch itself on a remote. Comparing with that would leave out all that is pushed.
async fn is_own_copy(start: &Start, head: &str, upstream: &Upstream) -> bool {
    let repo = &start.repo;
    if start.branch.as_ref() == Some(&upstream.branch) {
        return true;
    }
    if MAIN_BRANCHES.contains(&upstream.branch.as_str()) {
        return false;
    }
    // It may have been pushed or checked out under another name.
    let has_local_branch = repo.resolve(&format!("refs/heads/{}", upstream.branch)).await.is_some();
    let has_all_the_work = start.base == head && repo.is_ancestor(head, &upstream.name).await;
    has_all_the_work || !has_local_branch && repo.was_pushed_to(&upstream.name).await
}
