//! Handing finished work to the user: on a branch always, and into their files if they say so.

use serde::{Deserialize, Serialize};

use super::Workshop;
use crate::model::{Choice, Error, Gate, Note, Result, text};

/// Work that is ready, or as ready as it will get.
pub struct Offer<'a> {
    pub commit: &'a str,
    /// What the user should know before they apply it, such as how the tests went.
    pub caveat: &'a str,
    /// Apply it without asking.
    pub apply: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Delivery {
    /// `None` if nothing changed.
    pub branch: Option<String>,
    /// The work on top of what the user saw.
    pub commit: Option<String>,
    pub applied: bool,
    /// Where the work is, in words.
    #[serde(skip)]
    pub report: String,
    /// Why it could not be applied, when that was asked for.
    #[serde(skip)]
    pub error: Option<Error>,
}

impl Workshop<'_> {
    pub async fn deliver(&self, Offer { commit, caveat, apply }: Offer<'_>) -> Result<Delivery> {
        let (run, diff) = (self.run, self.repo().diff(&self.start.base, commit).await?);
        let mut delivery = self.shelve(commit).await?;
        if delivery.branch.is_none() {
            return Ok(delivery);
        }
        run.note(format!("diff/{commit}"), Note::Diff { title: "Changes".to_owned(), patch: diff.patch() });
        let gate =
            Gate::new("deliver", format!("Apply this to your files? {}. {caveat}", diff.summary()), Choice::Finish);
        let gate = gate.offer(Choice::Allow, "apply").offer(Choice::Continue, "keep the branch");
        let is_stopping = run.state().stop_pending && !run.state().effects.contains_key("apply");
        if !is_stopping && (apply || run.gate(gate).await.choice == Choice::Allow) {
            match run.effect("apply", self.repo().apply(&self.start.base, commit)).await {
                Ok(()) => {
                    delivery.report = format!(
                        "The changes are in your files, uncommitted. They are also on {}.",
                        self.whereabouts(&delivery)
                    );
                    delivery.applied = true;
                }
                Err(error) => {
                    let hint = format!(
                        "merge {} yourself, or put those edits aside and run `magui apply {}`",
                        self.whereabouts(&delivery),
                        run.spec().id
                    );
                    delivery.error = Some(error.hint(hint));
                }
            }
        }
        Ok(delivery)
    }

    /// Puts work on a branch, and asks nothing.
    pub async fn shelve(&self, commit: &str) -> Result<Delivery> {
        if self.repo().entries(&self.start.base, commit).await?.is_empty() {
            return Ok(Delivery { report: "No file was changed.".to_owned(), ..Delivery::default() });
        }
        let keeping = async {
            let (tidy, has_uncommitted) = self.without_uncommitted(commit).await?;
            Ok((self.repo().keep(&self.branch_name(), &tidy).await?, has_uncommitted))
        };
        let (branch, has_uncommitted): (String, bool) = self.run.effect(&format!("branch/{commit}"), keeping).await?;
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
        format!("magui/{}-{}", self.run.spec().workflow, self.run.spec().id)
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
        let (repo, base) = (self.repo(), self.start.base.as_str());
        let message = text::one_line(&self.run.spec().title, 72);
        if let Some(head) = self.start.head.as_deref().filter(|head| *head != base) {
            let undone = repo.commit(&repo.tree_of(head).await?, &[base], "Undo").await?;
            let merged = repo.merge(&undone, commit).await?;
            if merged.conflicts.is_empty() {
                return Ok((repo.commit(&merged.tree, &[head], &message).await?, false));
            }
        }
        let has_uncommitted = self.start.head.as_deref().is_some_and(|head| head != base);
        Ok((repo.commit(&repo.tree_of(commit).await?, &[base], &message).await?, has_uncommitted))
    }
}
