//! Where a pull request goes, and what it holds.

use serde::{Deserialize, Serialize};

use super::PullRequest;
use crate::git::{Remote, Repo};
use crate::github::{PullLink, Repository};
use crate::model::{Error, Result};
use crate::workflow::code::worktrees::refs_of;

/// GitHub's side, as it was before the push.
#[derive(Serialize, Deserialize)]
pub(super) struct Target {
    pub repository: Repository,
    pub base_branch: String,
    pub base_tip: String,
    /// The repository itself, or the user's fork.
    pub push_to: Remote,
    /// As in "owner:branch".
    pub head: String,
    /// The commit of that branch, if it has been pushed before.
    pub pushed: Option<String>,
    pub pull: Option<PullLink>,
}

/// The work, put on the commit that it will follow.
#[derive(Serialize, Deserialize)]
pub(super) struct Content {
    pub parent: String,
    pub commit: String,
    /// The files in which the work rests on the user's uncommitted changes. If there are any, `commit` has all of those.
    pub entangled: Vec<String>,
}

impl PullRequest<'_> {
    pub(super) async fn find_target(&self) -> Result<Target> {
        let repo = self.worktrees.repo();
        let Some(top) = repo.top.as_ref().filter(|_| !repo.private && self.worktrees.start.head.is_some()) else {
            return Err(Error::usage("the work was not done on a commit of a git repository, so it cannot be pushed")
                .hint("`magui apply` puts it into your files"));
        };
        let repository = Repository::of(top).await?;
        let own = remote(repo, &repository, &repository.path).await;
        let fork = match repository.users_fork().await {
            Some(path) if repo.remote_for(&path).await.is_some() => Some(remote(repo, &repository, &path).await),
            _ => None,
        };
        if fork.is_none() && repository.is_read_only {
            return Err(Error::usage(format!("you may not push to {}, and no remote is your fork", repository.path))
                .hint("`gh repo fork --remote` makes one"));
        }
        let push_to = fork.unwrap_or_else(|| own.clone());
        let head = format!("{}:{}", push_to.path.split('/').next().unwrap_or_default(), self.branch);
        let pull = repository.pull_from(&head).await?;
        if let Some(ended) = pull.as_ref().filter(|pull| !pull.is_open()) {
            return Err(Error::usage(format!("this work's pull request {} is closed or merged", ended.html_url))
                .hint("reopen it on GitHub, or start a new run"));
        }

        let base_branch = self.base_branch(&repository, &own).await?;
        let tag = &self.worktrees.run.spec().id;
        let [base_tip] = repo.fetch(&own, [&format!("refs/heads/{base_branch}")], tag).await?;
        let mut pushed = repo.head_of(&push_to, self.branch).await?;
        if pushed.is_some() {
            let [tip] = repo.fetch(&push_to, [&format!("refs/heads/{}", self.branch)], tag).await?;
            pushed = Some(tip);
        }
        Ok(Target { repository, base_branch, base_tip, push_to, head, pushed, pull })
    }

    /// The branch that the user named; or the one that they were on, if GitHub has it; or the default one.
    async fn base_branch(&self, repository: &Repository, remote: &Remote) -> Result<String> {
        let exists = async |branch| Ok::<_, Error>(self.worktrees.repo().head_of(remote, branch).await?.is_some());
        match (&self.options.base, &self.worktrees.start.branch) {
            (Some(named), _) if exists(named).await? => Ok(named.clone()),
            (Some(named), _) => Err(Error::usage(format!("{} has no branch `{named}`", repository.path))
                .hint("give --base a branch that is on GitHub")),
            (None, Some(own)) if own != self.branch && exists(own).await? => Ok(own.clone()),
            (None, _) => Ok(repository.default_branch.clone()),
        }
    }

    pub(super) async fn find_content(&self, target: &Target) -> Result<Content> {
        let repo = self.worktrees.repo();
        let start = &self.worktrees.start;
        let content = async |tree: &str, parent: &str, entangled| {
            let commit = repo.commit(tree, &[parent], "The work for a pull request").await?;
            self.worktrees.protect(&commit).await?;
            Ok(Content { parent: parent.to_owned(), commit, entangled })
        };
        if let Some(pushed) = &target.pushed {
            let merged = repo.replay(&self.last_pushed_work(target, pushed).await?, self.work, pushed).await?;
            if !merged.conflicts.is_empty() {
                let paths = merged.conflicts.join(", ");
                return Err(Error::failed(format!("the work conflicts with what is on {}, in {paths}", target.head))
                    .hint("magui never pushes by force, so merge the run's branch into that one yourself"));
            }
            return content(&merged.tree, pushed, vec![]).await;
        }

        let head = start.head.as_ref().unwrap_or(&start.base);
        let merged = repo.replay(&start.base, self.work, head).await?;
        if merged.conflicts.is_empty() && !self.options.with_uncommitted {
            return content(&merged.tree, head, vec![]).await;
        }
        content(&repo.tree_of(self.work).await?, head, merged.conflicts).await
    }

    /// The work that the branch's latest commit by magui was made of. Only what has changed since is new.
    async fn last_pushed_work(&self, target: &Target, pushed: &str) -> Result<String> {
        let repo = self.worktrees.repo();
        let folder = self.pushed_refs();
        let known = repo.refs_in(&folder).await?;
        let commits = repo.commits_between(&target.base_tip, pushed).await?;
        let work = match commits.iter().find(|commit| known.contains(commit)) {
            Some(commit) => repo.resolve(&format!("{folder}/{commit}")).await,
            None => None,
        };
        Ok(work.unwrap_or_else(|| self.worktrees.start.base.clone()))
    }

    /// Each ref here is named after a commit for the pull request, and holds the work that it was made of.
    pub(super) fn pushed_refs(&self) -> String {
        format!("{}/pushed", refs_of(self.source_run))
    }
}

async fn remote(repo: &Repo, repository: &Repository, path: &str) -> Remote {
    let like = repo.remote_for(path).await.map(|name| (name, path.to_owned()));
    Remote { host: repository.host.clone(), path: path.to_owned(), like }
}
