//! Questions about a repository's commits and refs.

use super::Repo;
use crate::model::Result;

/// The branch that a local branch tracks.
pub struct Upstream {
    /// As in `origin/main`.
    pub name: String,
    /// It is `.` for a local branch.
    pub remote: String,
    /// Its name on that remote.
    pub branch: String,
}

impl Repo {
    /// The subjects of the latest commits that are no merges, newest first.
    pub async fn recent_subjects(&self, commit: &str, count: usize) -> Vec<String> {
        let limit = format!("--max-count={count}");
        let args = ["log", "--no-show-signature", "--no-merges", &limit, "--format=%s", commit, "--"];
        self.git().run(&args).await.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub async fn current_branch(&self) -> Option<String> {
        self.git().current_branch().await
    }

    pub async fn upstream_of(&self, branch: &str) -> Option<Upstream> {
        let format = "--format=%(upstream:short) %(upstream:remotename) %(upstream:remoteref)";
        let listed = self.git().run(&["for-each-ref", format, &format!("refs/heads/{branch}")]).await.ok()?;
        let [name, remote, reference] = listed.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let branch = reference.trim_start_matches("refs/heads/").to_owned();
        Some(Upstream { name: name.to_owned(), remote: remote.to_owned(), branch })
    }

    /// Whether a remote's branch has been pushed to from this clone, as far as the reflog tells.
    pub async fn was_pushed_to(&self, name: &str) -> bool {
        let log = self.git().run(&["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", name, "--"]).await;
        log.is_ok_and(|log| log.lines().any(|entry| entry == "update by push"))
    }

    /// The commits that `to` has and `from` lacks, newest first.
    pub async fn commits_between(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let listed = self.git().run(&["rev-list", "--topo-order", &format!("{from}..{to}"), "--"]).await?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// The names of the refs in a folder of them, without the folder.
    pub async fn refs_in(&self, folder: &str) -> Result<Vec<String>> {
        let listed = self.git().run(&["for-each-ref", "--format=%(refname:lstrip=-1)", folder]).await?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// A commit counts as its own ancestor.
    pub async fn is_ancestor(&self, ancestor: &str, commit: &str) -> bool {
        self.git().run(&["merge-base", "--is-ancestor", ancestor, commit]).await.is_ok()
    }

    pub async fn branches_with(&self, commit: &str) -> Vec<String> {
        let listing = ["for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit, "refs/heads"];
        self.git().run(&listing).await.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// The full name of every ref.
    pub async fn refs(&self) -> Vec<String> {
        let listed = self.git().run(&["for-each-ref", "--format=%(refname)"]).await;
        listed.unwrap_or_default().lines().map(str::to_owned).collect()
    }
}
