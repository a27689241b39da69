//! Handing finished work to the user: on a branch always, and into their files if they say so.

use serde::{Deserialize, Serialize};

use super::{Worktrees, unheard_steers};
use crate::git::Signing;
use crate::model::{Choice, Decision, Error, Gate, GateKind, Resource, Result, RunSpec};
use crate::workflow::follow_up;

const APPLY: &str = "apply";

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

/// The name of the branch for one of a run's several pieces of work.
pub fn own_branch_of(run: &RunSpec, name: &str) -> String {
    branch_of(run) + &Worktrees::branch_suffix(name)
}

impl Worktrees<'_> {
    pub async fn deliver(&self, work: FinishedWork<'_>) -> Result<Delivery> {
        self.offer(self.save_to_branch(work.commit).await?, work, None).await
    }

    /// Offers work that is on its branch. In a race, `rival` says whose result it is.
    pub async fn offer(&self, mut delivery: Delivery, work: FinishedWork<'_>, rival: Option<&str>) -> Result<Delivery> {
        let FinishedWork { commit, caveat, apply, is_sound } = work;
        let run = self.run;
        let key = run.result_key("deliver");
        if delivery.branch.is_none() {
            return Ok(delivery);
        }
        self.record_standing(commit, caveat).await?;
        self.deliver_user_edits(&key, &mut delivery, rival).await?;
        let commit = &delivery.commit.clone().unwrap_or_else(|| commit.to_owned());
        let diff = self.repo().diff(&self.start.base, commit).await?;
        run.note(&key, diff.note("Changes", &self.start.base, commit));
        self.note_tests_of(&key, commit).await;
        self.open_wanted_pull(&mut delivery, is_sound).await;
        for showing in 1.. {
            if delivery.error.is_some() || delivery.pull.is_some() && !apply {
                break;
            }
            let question = format!("Apply this to your files? {}. {caveat}", diff.summary());
            let gate = Gate::new(format!("{key}/{showing}"), question, Choice::Finish);
            let gate = self.with_pull_offer(gate.offer(Choice::Allow, "apply")).await;
            if self.is_stopped_before_apply() {
                break;
            }
            let choice = if apply {
                Choice::Allow
            } else {
                self.ask_to_deliver(gate.offer(Choice::Continue, "keep the branch"), rival).await.choice
            };
            self.deliver_user_edits(&format!("{key}/{showing}"), &mut delivery, rival).await?;
            if choice == Choice::PullRequest {
                self.open_pull_at_gate(&format!("{key}/{showing}"), &mut delivery).await?;
                continue;
            }
            if choice != Choice::Allow {
                break;
            }
            self.apply(&mut delivery).await;
            // Whoever pressed the key can put their edits aside and press it again.
            let Some(conflict) = delivery.error.take_if(|_| !apply) else { break };
            self.report_conflict(&format!("{key}/{showing}"), &conflict);
        }
        Ok(delivery)
    }

    /// A steer asks for a change. It closes the gate as `Choice::Continue` does, and a follow-up then begins.
    pub async fn ask_to_deliver(&self, gate: Gate, rival: Option<&str>) -> Decision {
        let run = self.run;
        let steerable = follow_up::is_offered_by(&run.spec().workflow);
        if steerable && !run.state().decisions.contains_key(&gate.key) && !unheard_steers(run, rival).is_empty() {
            return Choice::Continue.into();
        }
        run.gate(Gate { steerable, ..gate.of_kind(GateKind::Deliver) }).await
    }

    pub fn is_stopped_before_apply(&self) -> bool {
        self.run.is_stopped_before(&self.run.result_key(APPLY))
    }

    pub fn report_conflict(&self, key: &str, conflict: &Error) {
        self.run.say(key, "Not applied", format!("Your files are as they were: {}.", conflict.message));
    }

    /// Puts work that is on a branch into the user's files.
    pub async fn apply(&self, delivery: &mut Delivery) {
        let commit = delivery.commit.as_deref().unwrap_or_default();
        let branch = self.whereabouts(delivery);
        let id = &self.run.spec().id;
        let resources = self.run.state().resources.clone();
        let applying = async {
            if self.run.spec().served && self.has_pending_test_changes(commit) {
                return Err(Error::failed(
                    "the work changes the tests, and only the server's operator can accept that",
                ));
            }
            self.start.check_branch(id).await?;
            let hint = format!("merge {branch} yourself, or put those edits aside and run `magui apply {id}`");
            self.start.apply(id, commit, &resources).await.map_err(|error| error.hint(hint))
        };
        match self.run.effect(&self.run.result_key(APPLY), applying).await {
            Ok(_) => {
                let pushed = if delivery.pull.is_some() { format!("{} ", delivery.report) } else { String::new() };
                delivery.report =
                    format!("{pushed}The changes are in your files, uncommitted. They are also on {branch}.");
                delivery.applied = true;
                self.run.mark_reviewed();
            }
            Err(error) => delivery.error = Some(error),
        }
    }

    /// Puts one of several pieces of work on a branch of its own, and returns that.
    pub async fn save_to_own_branch(&self, name: &str, commit: &str) -> Result<String> {
        Ok(self.keep_as(&own_branch_of(self.run.spec(), name), commit).await?.0)
    }

    pub fn branch_suffix(name: &str) -> String {
        format!("-{}", name.replace(|c: char| !c.is_alphanumeric(), "-"))
    }

    pub(super) async fn keep_as(&self, branch: &str, commit: &str) -> Result<(String, bool)> {
        let keeping = async {
            let (tidy, has_uncommitted) = self.without_uncommitted(commit).await?;
            Ok((self.repo().keep(branch, &tidy).await?, has_uncommitted))
        };
        let kept =
            |(name, _): &(String, bool)| Some(Resource::Branch { name: name.clone(), holds: Some(commit.to_owned()) });
        self.run.effect_with_resource(&self.run.result_key(&format!("branch/{branch}/{commit}")), keeping, kept).await
    }

    /// Puts work on a branch, and asks nothing.
    pub async fn save_to_branch(&self, commit: &str) -> Result<Delivery> {
        if self.repo().entries(&self.start.base, commit).await?.is_empty() {
            return Ok(Delivery { report: "No file was changed.".to_owned(), ..Delivery::default() });
        }
        let (branch, has_uncommitted) = self.keep_as(&self.branch_name(), commit).await?;
        Ok(self.on_branch(branch, commit, has_uncommitted))
    }

    pub(super) fn on_branch(&self, branch: String, commit: &str, has_uncommitted: bool) -> Delivery {
        let mut delivery = Delivery { branch: Some(branch), commit: Some(commit.to_owned()), ..Delivery::default() };
        let first = if has_uncommitted { ", after a commit of the uncommitted changes that it builds on" } else { "" };
        delivery.report = format!(
            "The work is on {}{first}. `{}` puts it into your files.",
            self.whereabouts(&delivery),
            self.apply_command(commit)
        );
        delivery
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
