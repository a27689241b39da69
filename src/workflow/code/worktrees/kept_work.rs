//! A run's work some time after the run: finding it again, and building on its branch.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Delivery, Start, Worktrees};
use crate::engine::Run;
use crate::git::{Repo, Signing};
use crate::model::{Context, Deliverable, Error, Event, Resource, Result};

/// What the repository still has of a run's results.
#[derive(Serialize, Deserialize)]
pub struct KeptWork {
    pub start: Start,
    /// Each with the branch that it was put on.
    pub results: Vec<(Deliverable, Option<String>)>,
}

/// A result that a follow-up builds on.
#[derive(Serialize, Deserialize)]
pub struct EarlierResult {
    /// As the run left it.
    pub delivered: String,
    /// That, with what the user has committed to its branch since.
    pub commit: String,
    branch: Option<String>,
    /// `None` if the branch has been deleted.
    tip: Option<String>,
}

impl KeptWork {
    /// `here` is where to look for a repository that is no longer where it was.
    pub async fn find(mut start: Start, results: &[Deliverable], resources: &[Resource], here: &Path) -> Result<Self> {
        start.follow_move(here).await?;
        let mut kept = vec![];
        for result in results {
            let branch = branch_of(result, resources);
            let commit = match (start.repo.resolve(&result.commit).await, &branch) {
                (Some(commit), _) => Some(commit),
                (None, Some(branch)) => start.take_from_branch(branch).await,
                (None, None) => None,
            };
            kept.extend(commit.map(|commit| (Deliverable { commit, ..result.clone() }, branch)));
        }
        Ok(Self { start, results: kept })
    }

    /// One seat's own attempt, or else the run's result.
    pub fn result(&self, seat: Option<&str>) -> Option<&(Deliverable, Option<String>)> {
        self.results.iter().find(|(result, _)| result.seat.as_deref() == seat)
    }

    pub fn gone(run: &str) -> Error {
        Error::failed(format!("the work of run {run} is no longer in the repository, and neither is its branch"))
            .hint("`magui show` has what its agents said; start a new run")
    }
}

/// Two agents of a race may have made the same commit, and then the branch's name tells them apart.
fn branch_of(result: &Deliverable, resources: &[Resource]) -> Option<String> {
    let holding = resources.iter().rev().filter_map(|resource| match resource {
        Resource::Branch { name, holds } if holds.as_ref() == Some(&result.commit) => Some(name),
        _ => None,
    });
    let ending = result.seat.as_deref().map(Worktrees::branch_suffix).unwrap_or_default();
    holding.min_by_key(|name| !name.ends_with(&ending)).cloned()
}

impl Start {
    async fn follow_move(&mut self, here: &Path) -> Result<()> {
        let first = self.head.as_ref().unwrap_or(&self.base);
        if self.repo.resolve(first).await.is_some() {
            return Ok(());
        }
        match Repo::find(here, jiff::Timestamp::UNIX_EPOCH).await? {
            Some(found) if found.resolve(first).await.is_some() => {
                self.repo.git_dir = found.git_dir;
                self.repo.top = found.top;
                Ok(())
            }
            _ => Err(Error::usage(format!("{} no longer has the commit that the run began from", self.name))
                .hint("if you have moved the project, run this in its new place, or name that with -C")),
        }
    }

    /// git may have collected the commits of a run in format 1. The branch has the same work, though it leaves out
    /// the user's uncommitted changes where it can, and then so must the base.
    async fn take_from_branch(&mut self, branch: &str) -> Option<String> {
        let tip = self.repo.resolve(&format!("refs/heads/{branch}")).await?;
        if !self.repo.is_ancestor(&self.base, &tip).await {
            self.base = self.head.clone()?;
        }
        Some(tip)
    }

    /// Makes this what the run works on from now on.
    pub fn replace_in(&self, run: &Run) -> Result<()> {
        let value = serde_json::to_value(self).cannot("store what the run works on")?;
        if run.state().effects.get(Self::KEY) != Some(&value) {
            run.record(Event::Effect { key: Self::KEY.to_owned(), value, resource: None });
        }
        Ok(())
    }
}

impl Worktrees<'_> {
    pub async fn earlier_result(&self, key: &str, delivered: &str, branch: Option<&String>) -> Result<EarlierResult> {
        let reading = async {
            let tip = match branch {
                Some(branch) => self.repo().resolve(&format!("refs/heads/{branch}")).await,
                None => None,
            };
            let commit = match &tip {
                Some(tip) => self.with_users_commits(delivered, tip).await?,
                None => delivered.to_owned(),
            };
            self.protect(&commit).await?;
            Ok(EarlierResult { delivered: delivered.to_owned(), commit, branch: branch.cloned(), tip })
        };
        let held = |_: &_| Some(Resource::Branch { name: branch?.clone(), holds: Some(delivered.to_owned()) });
        self.run.effect_with_resource(key, reading, held).await
    }

    async fn with_users_commits(&self, work: &str, tip: &str) -> Result<String> {
        let repo = self.repo();
        let base = &self.start.base;
        let as_delivered = match &self.start.head {
            Some(head) if !repo.is_ancestor(base, tip).await => repo.replay(base, work, head).await?.tree,
            _ => repo.tree_of(work).await?,
        };
        if as_delivered == repo.tree_of(tip).await? {
            return Ok(work.to_owned());
        }
        let merged = repo.replay(&as_delivered, tip, work).await?;
        if !merged.conflicts.is_empty() {
            let files = merged.conflicts.join(", ");
            self.run
                .warn(format!("The agents do not see your commits on the run's branch, which conflict in {files}."));
            return Ok(work.to_owned());
        }
        repo.commit(&merged.tree, &[work], "What was committed to the branch").await
    }

    /// Puts a follow-up's work on the branch of the result before it, as one more commit, so that a push of that
    /// branch needs no force.
    pub async fn add_to_branch(&self, earlier: &EarlierResult, commit: &str, message: &str) -> Result<Delivery> {
        let repo = self.repo();
        let Some(branch) = &earlier.branch else { return self.save_to_branch(commit).await };
        if let Some(tip) = &earlier.tip {
            let merged = repo.replay(&earlier.commit, commit, tip).await?;
            if merged.conflicts.is_empty() {
                let adding = async {
                    if merged.tree == repo.tree_of(tip).await? {
                        return Ok(branch.clone());
                    }
                    let message_once = async { Ok(message.to_owned()) };
                    let added = self.commit_once(&merged.tree, &[tip], message, message_once, Signing::Never).await?;
                    repo.keep(branch, &added).await
                };
                let key = self.run.result_key(&format!("branch/{branch}/{commit}"));
                let held =
                    |name: &String| Some(Resource::Branch { name: name.clone(), holds: Some(commit.to_owned()) });
                return Ok(self.on_branch(self.run.effect_with_resource(&key, adding, held).await?, commit, false));
            }
        }
        let (name, has_uncommitted) = self.keep_as(branch, commit).await?;
        Ok(self.on_branch(name, commit, has_uncommitted))
    }
}
