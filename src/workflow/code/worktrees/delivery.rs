//! Handing finished work to the user: on a branch always, and into their files if they say so.

use serde::{Deserialize, Serialize};

use super::Worktrees;
use crate::git::Signing;
use crate::model::{Choice, Error, Gate, GateKind, Note, Resource, Result, RunSpec};

pub const APPLY: &str = "apply";

/// Work that is ready, or as ready as it will get.
pub struct FinishedWork<'a> {
    pub commit: &'a str,
    /// What the user should know before they apply it, such as how the tests went.
    pub caveat: &'a str,
    /// Apply it without asking.
    pub apply: bool,
    /// It has passed, so `--pr` may open a pull request for it.
    pub is_sound: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Delivery {
    /// `None` if nothing changed.
    pub branch: Option<String>,
    /// The work on top of what the user saw.
    pub commit: Option<String>,
    pub applied: bool,
    /// The address of the pull request that has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull: Option<String>,
    #[serde(default)]
    pub pushed: bool,
    /// Where the work is, in words.
    #[serde(skip)]
    pub report: String,
    /// What went wrong, such as why it could not be applied.
    #[serde(skip)]
    pub error: Option<Error>,
}

/// The name that a run's branch is to have, here and on GitHub.
pub fn branch_of(run: &RunSpec) -> String {
    format!("magui/{}-{}", run.workflow, run.id)
}

impl Worktrees<'_> {
    pub async fn deliver(
        &self,
        FinishedWork { commit, caveat, apply, is_sound }: FinishedWork<'_>,
    ) -> Result<Delivery> {
        let run = self.run;
        let diff = self.repo().diff(&self.start.base, commit).await?;
        let mut delivery = self.save_to_branch(commit).await?;
        if delivery.branch.is_none() {
            return Ok(delivery);
        }
        run.note("deliver", Note::Diff { title: "Changes".to_owned(), patch: diff.patch() });
        self.record_standing(commit, caveat).await?;
        self.open_wanted_pull(&mut delivery, is_sound).await;
        for showing in 1.. {
            if delivery.error.is_some() || delivery.pull.is_some() && !apply {
                break;
            }
            let question = format!("Apply this to your files? {}. {caveat}", diff.summary());
            let gate = Gate::new(format!("deliver/{showing}"), question, Choice::Finish).of_kind(GateKind::Deliver);
            let gate = self.with_pull_offer(gate.offer(Choice::Allow, "apply")).await;
            if run.is_stopped_before(APPLY) {
                break;
            }
            let choice = if apply {
                Choice::Allow
            } else {
                run.gate(gate.offer(Choice::Continue, "keep the branch")).await.choice
            };
            if choice == Choice::PullRequest {
                self.open_pull_at_gate(&format!("deliver/{showing}"), &mut delivery).await?;
                continue;
            }
            if choice != Choice::Allow {
                break;
            }
            self.apply(&mut delivery).await;
            // Whoever pressed the key can put their edits aside and press it again.
            let Some(conflict) = delivery.error.take_if(|_| !apply) else { break };
            self.report_conflict(&format!("deliver/{showing}"), &conflict);
        }
        Ok(delivery)
    }

    pub fn report_conflict(&self, key: &str, conflict: &Error) {
        self.run.say(key, "Not applied", format!("Your files are as they were: {}.", conflict.message));
    }

    /// Puts work that is on a branch into the user's files.
    pub async fn apply(&self, delivery: &mut Delivery) {
        let commit = delivery.commit.as_deref().unwrap_or_default();
        let branch = self.whereabouts(delivery);
        match self.run.effect(APPLY, self.repo().apply(&self.start.base, commit)).await {
            Ok(_) => {
                let pushed = if delivery.pull.is_some() { format!("{} ", delivery.report) } else { String::new() };
                delivery.report =
                    format!("{pushed}The changes are in your files, uncommitted. They are also on {branch}.");
                delivery.applied = true;
            }
            Err(error) => {
                let again = format!("magui apply {}", self.run.spec().id);
                delivery.error =
                    Some(error.hint(format!("merge {branch} yourself, or put those edits aside and run `{again}`")));
            }
        }
    }

    /// Puts one of several pieces of work on a branch of its own, and returns that.
    pub async fn save_to_own_branch(&self, name: &str, commit: &str) -> Result<String> {
        let slug = name.replace(|c: char| !c.is_alphanumeric(), "-");
        Ok(self.keep_as(&format!("{}-{slug}", self.branch_name()), commit).await?.0)
    }

    async fn keep_as(&self, branch: &str, commit: &str) -> Result<(String, bool)> {
        let keeping = async {
            let (tidy, has_uncommitted) = self.without_uncommitted(commit).await?;
            Ok((self.repo().keep(branch, &tidy).await?, has_uncommitted))
        };
        let kept =
            |(name, _): &(String, bool)| Some(Resource::Branch { name: name.clone(), holds: Some(commit.to_owned()) });
        self.run.effect_with_resource(&format!("branch/{branch}/{commit}"), keeping, kept).await
    }

    /// Puts work on a branch, and asks nothing.
    pub async fn save_to_branch(&self, commit: &str) -> Result<Delivery> {
        if self.repo().entries(&self.start.base, commit).await?.is_empty() {
            return Ok(Delivery { report: "No file was changed.".to_owned(), ..Delivery::default() });
        }
        let (branch, has_uncommitted) = self.keep_as(&self.branch_name(), commit).await?;
        let mut delivery = Delivery { branch: Some(branch), commit: Some(commit.to_owned()), ..Delivery::default() };
        let first = if has_uncommitted { ", after a commit of the uncommitted changes that it builds on" } else { "" };
        delivery.report = format!(
            "The work is on {}{first}. `magui apply {}` puts it into your files.",
            self.whereabouts(&delivery),
            self.run.spec().id
        );
        Ok(delivery)
    }

    pub fn branch_name(&self) -> String {
        branch_of(self.run.spec())
    }

    pub fn branch_in_words(&self, branch: &str) -> String {
        let elsewhere = self.repo().private.then(|| format!(" of {}", self.repo().git_dir.display()));
        format!("the branch `{branch}`{}", elsewhere.unwrap_or_default())
    }

    fn whereabouts(&self, delivery: &Delivery) -> String {
        self.branch_in_words(delivery.branch.as_deref().unwrap_or_default())
    }

    /// The work as one commit on the user's last. Their uncommitted changes stay out of it unless it needs them.
    async fn without_uncommitted(&self, commit: &str) -> Result<(String, bool)> {
        let repo = self.repo();
        let base = self.start.base.as_str();
        let message = self.commit_style().await.subject(&self.run.spec().title);
        let commit_on = async |parent: &str, tree: &str| {
            self.commit_once(tree, &[parent], &message, async { Ok(message.clone()) }, Signing::Never).await
        };
        if let Some(head) = self.start.head.as_deref().filter(|head| *head != base) {
            let merged = repo.replay(base, commit, head).await?;
            if merged.conflicts.is_empty() {
                return Ok((commit_on(head, &merged.tree).await?, false));
            }
        }
        let has_uncommitted = self.start.head.as_deref().is_some_and(|head| head != base);
        Ok((commit_on(base, &repo.tree_of(commit).await?).await?, has_uncommitted))
    }
}
