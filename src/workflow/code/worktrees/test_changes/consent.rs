//! Asking the user about changes to the tests, and remembering the answer for `magui apply` and `magui pr`.

use serde::Deserialize;

use super::inspection::Inspection;
use super::{TestChanges, TestChangesFlag};
use crate::model::{Choice, Error, ErrorKind, Gate, Result, RunState, text};
use crate::workflow::code::worktrees::{Start, Worktrees};

/// Whether the user can answer the question with a steer, which an agent then gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Steers {
    Taken,
    NotTaken,
}

fn record_key(commit: &str) -> String {
    format!("test-changes/{commit}")
}

fn consent_key(commit: &str) -> String {
    format!("test-changes/{commit}/accepted")
}

impl TestChanges {
    pub(in super::super) fn recorded(state: &RunState, commit: &str) -> Option<Self> {
        let changes = Self::deserialize(state.effects.get(&record_key(commit))?).ok()?;
        if state.effects.contains_key(&consent_key(&changes.to)) {
            changes.accept();
        }
        Some(changes)
    }

    /// Those of a finished run's result. If the run ended before it compared them, the files alone are compared.
    pub async fn of_result(state: &RunState, start: &Start, commit: &str) -> Result<Self> {
        if let Some(recorded) = Self::recorded(state, commit) {
            return Ok(recorded);
        }
        let inspection = Inspection::of(&start.repo, &start.base, commit, "").await?;
        Self::new(&start.repo, &start.base, commit, inspection.reasons(), inspection.harmed_files()).await
    }

    pub fn accept(&self) {
        self.accepted.set(!self.reasons.is_empty());
    }

    /// The error of a command that cannot ask, and will not go on without consent.
    pub fn refusal(&self, run: &str) -> Error {
        let details = text::printable(&format!("{}\n{}", self.list(), self.diff.trim_end())).into_owned();
        Error::new(ErrorKind::Unresolved, format!("nothing was applied, since the work changes the tests:\n{details}"))
            .hint(format!("if that is right, give `magui apply {run}` the flag --allow-test-changes"))
    }
}

impl Worktrees<'_> {
    pub fn with_test_changes(mut self, flag: TestChangesFlag) -> Self {
        self.allows_test_changes = flag.allow_test_changes;
        self
    }

    /// Says that a commit has these changes.
    pub async fn record_test_changes(&self, commit: &str, changes: &TestChanges) -> Result<()> {
        self.run.effect(&record_key(commit), async { Ok(changes.clone()) }).await.map(drop)
    }

    pub(in super::super) fn has_pending_test_changes(&self, commit: &str) -> bool {
        TestChanges::recorded(&self.run.state(), commit).is_some_and(|changes| changes.is_pending())
    }

    /// The command that puts a result into the user's files.
    pub fn apply_command(&self, commit: &str) -> String {
        let flag = if self.has_pending_test_changes(commit) { " --allow-test-changes" } else { "" };
        format!("magui apply {}{flag}", self.run.spec().id)
    }

    /// Shows any changes that need consent, and asks for it. Returns whether the work may go on.
    pub async fn ask_about_test_changes(&self, key: &str, changes: &TestChanges, steers: Steers) -> Result<bool> {
        let run = self.run;
        if !changes.is_pending() {
            return Ok(true);
        }
        // The tests are not a remote caller's to give up.
        if run.spec().served {
            return Ok(false);
        }
        let key = run.result_key(&format!("{key}/test-changes"));
        run.note(&key, changes.whole_diff(self.repo()).await?.read_only_note("Changes to the tests"));
        let question = format!("Accept these changes to the tests? Note, {}.", changes.reasons.join("; "));
        let gate = Gate::new(key, question, Choice::Refuse).offer(Choice::Allow, "accept");
        let gate = Gate { steerable: steers == Steers::Taken, ..gate.offer(Choice::Continue, "do not accept") };
        if run.gate(gate).await.choice != Choice::Allow {
            return Ok(false);
        }
        run.effect(&consent_key(&changes.to), async { Ok(()) }).await?;
        changes.accept();
        Ok(true)
    }
}
