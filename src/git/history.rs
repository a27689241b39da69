//! Questions about a repository's commits and refs.

use super::Repo;
use crate::model::Result;

impl Repo {
    /// The subjects of the latest commits that are no merges, newest first.
    pub async fn recent_subjects(&self, commit: &str, count: usize) -> Vec<String> {
        let limit = format!("--max-count={count}");
        let args = ["log", "--no-show-signature", "--no-merges", &limit, "--format=%s", commit, "--"];
        self.git().run(&args).await.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub async fn current_branch(&self) -> Option<String> {
        self.git().run(&["branch", "--show-current"]).await.ok().filter(|name| !name.is_empty())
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
