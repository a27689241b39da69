//! A pull request as one of the ways in which a building workflow hands its work over.

use serde::Deserialize;

use super::definition::Options;
use super::flags::{IssueFlag, IssueLink, PullFlags};
use super::{About, Opened, PullRequest};
use crate::model::{Choice, Error, Gate, Result, RunSpec, RunState, text};
use crate::workflow::code::wording::UNRESOLVED;
use crate::workflow::code::worktrees::{Delivery, Worktrees, own_branch_of};

/// How much of the task is kept for whoever describes the work.
const MAX_TASK_BYTES: usize = 8000;

/// What a run was told that bears on a pull request.
#[derive(Default)]
pub struct Shipping {
    task: Option<String>,
    issue: Option<IssueLink>,
    /// `--pr` was given.
    is_wanted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    /// With `magui pr` or `--pr`, which is consent enough where nobody is there to confirm.
    ByCommand,
    AtGate,
}

impl About {
    fn key(commit: &str) -> String {
        format!("about/{commit}")
    }

    pub fn with_untested_edits(self) -> Self {
        Self { standing: format!("{} Later edits by the author were not tested.", self.standing), ..self }
    }

    /// A run that was stopped, or is from an earlier release, has recorded nothing.
    pub fn of(spec: &RunSpec, state: &RunState, commit: &str, is_unresolved: bool) -> Self {
        let recorded = state.effects.get(&Self::key(commit)).and_then(|about| Self::deserialize(about).ok());
        recorded.unwrap_or_else(|| {
            let standing = if is_unresolved { UNRESOLVED } else { "Not known." };
            Self { title: spec.title.clone(), task: spec.title.clone(), issue: None, standing: standing.to_owned() }
        })
    }
}

impl Worktrees<'_> {
    pub fn with_task(mut self, task: &str, issue: &IssueFlag) -> Self {
        self.shipping.task = Some(task[..task.floor_char_boundary(MAX_TASK_BYTES)].to_owned());
        self.shipping.issue.clone_from(&issue.found_issue);
        self
    }

    pub fn with_pull_flags(mut self, flags: &PullFlags) -> Self {
        self.shipping.is_wanted = flags.pr;
        self.skips_hooks = flags.no_verify;
        self
    }

    pub fn wants_pull(&self) -> bool {
        self.shipping.is_wanted
    }

    /// The heading of a report on a task.
    pub fn heading(&self, task: &str) -> String {
        text::one_line(self.shipping.issue.as_ref().map_or(task, |issue| &issue.title), 200)
    }

    /// Records how a result was tested, for a pull request that may be made much later.
    pub async fn record_standing(&self, commit: &str, standing: &str) -> Result<()> {
        let title = &self.run.spec().title;
        let about = About {
            title: title.clone(),
            task: self.shipping.task.as_ref().unwrap_or(title).clone(),
            issue: self.shipping.issue.as_ref().map(|issue| issue.url.clone()),
            standing: standing.to_owned(),
        };
        self.run.effect(&About::key(commit), async { Ok(about) }).await.map(drop)
    }

    /// Adds the offer of a pull request to a gate, if there may be a place for one. A remote caller never gets it.
    pub async fn with_pull_offer(&self, gate: Gate) -> Gate {
        let is_possible = !self.run.spec().served && self.repo().has_remote().await;
        if is_possible { gate.offer(Choice::PullRequest, "pull request") } else { gate }
    }

    /// Opens the pull request that `--pr` asks for, if the work is sound.
    pub async fn open_wanted_pull(&self, delivery: &mut Delivery, is_sound: bool) {
        let Some(commit) = delivery.commit.clone().filter(|_| self.shipping.is_wanted) else { return };
        if !is_sound {
            let again = format!("`magui pr {}` opens one anyway", self.run.spec().id);
            return self.run.warn(format!("No pull request was opened, since the work did not pass. {again}."));
        }
        delivery.error = self.open_pull(&format!("{commit:.12}"), delivery, Asked::ByCommand).await.err();
    }

    /// Opens the pull request that the user has asked for at a gate. A failure is shown, and the run goes on.
    pub async fn open_pull_at_gate(&self, gate: &str, delivery: &mut Delivery) -> Result<()> {
        let key = format!("pr/{gate}/failure");
        // A replay must not try again, since the run has gone on from this failure.
        if self.run.state().effects.contains_key(&key) {
            return Ok(());
        }
        if let Err(Error { message, hint, .. }) = self.open_pull(gate, delivery, Asked::AtGate).await {
            let hint = hint.map(|hint| format!("\n\nhint: {hint}")).unwrap_or_default();
            self.run.say(&key, "No pull request", format!("error: {message}{hint}"));
            self.run.effect(&key, async { Ok(()) }).await?;
        }
        Ok(())
    }

    async fn open_pull(&self, key: &str, delivery: &mut Delivery, asked: Asked) -> Result<()> {
        let Some(work) = &delivery.commit else { return Ok(()) };
        if let Some(opened) = self.open_pull_from(key, &self.branch_name(), work, asked).await? {
            delivery.report = opened.report;
            delivery.pull = Some(opened.url);
            delivery.pushed = opened.has_pushed;
        }
        Ok(())
    }

    /// Opens a pull request for one seat's work, apart from that of the others. Returns what was done, in words.
    pub async fn open_own_pull(&self, key: &str, seat: &str, work: &str) -> Result<Option<String>> {
        let opened = self.open_pull_from(key, &own_branch_of(self.run.spec(), seat), work, Asked::AtGate).await?;
        Ok(opened.map(|opened| opened.report))
    }

    async fn open_pull_from(&self, key: &str, branch: &str, work: &str, asked: Asked) -> Result<Option<Opened>> {
        let spec = self.run.spec();
        let about = &About::of(spec, &self.run.state(), work, false);
        let options = &Options::default();
        PullRequest { worktrees: self, key, source_run: &spec.id, branch, work, about, options, asked }.open().await
    }
}
