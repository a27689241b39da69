//! Work that passes because it changed the tests is no pass, until the user accepts that change.

mod comparison;
mod consent;
mod edits;
mod inspection;
mod manifests;
pub mod rust_tests;
mod scripts;

use std::cell::Cell;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::consent::Steers;

use crate::git::{Diff, Repo};
use crate::model::text::pattern;
use crate::model::{Result, text};

/// How much of the diff a report and the journal keep.
const MAX_DIFF_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct TestChangesFlag {
    /// Accept work that changes, deletes or skips existing tests, without asking
    #[arg(long)]
    pub allow_test_changes: bool,
}

/// What work did to the tests that were there before it. It is empty if the work only added tests.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TestChanges {
    /// Each is a phrase, such as "tests deleted: test_calc.py".
    pub reasons: Vec<String>,
    /// The files in which it did so.
    files: Vec<String>,
    /// The start of their diff.
    diff: String,
    /// The commits that were compared.
    from: String,
    to: String,
    accepted: Cell<bool>,
}

impl TestChanges {
    async fn new(repo: &Repo, from: &str, to: &str, reasons: Vec<String>, files: Vec<String>) -> Result<Self> {
        let mut changes = Self { from: from.to_owned(), to: to.to_owned(), ..Self::default() };
        if reasons.is_empty() {
            return Ok(changes);
        }
        changes.reasons = reasons;
        changes.files = files;
        changes.diff = changes.whole_diff(repo).await?.patch();
        if changes.diff.len() > MAX_DIFF_BYTES {
            let end = changes.diff.floor_char_boundary(MAX_DIFF_BYTES);
            changes.diff = format!("{}\n(The rest of this diff is left out.)", &changes.diff[..end]);
        }
        Ok(changes)
    }

    /// Where no test file is to blame, the cause is somewhere in the code, so it is all of the work.
    async fn whole_diff(&self, repo: &Repo) -> Result<Diff> {
        let mut diff = repo.diff(&self.from, &self.to).await?;
        if !self.files.is_empty() {
            diff.0.retain(|file| file.paths().any(|path| self.files.iter().any(|own| own == path)));
        }
        Ok(diff)
    }

    /// Whether the work has to wait for the user's consent.
    pub fn is_pending(&self) -> bool {
        !self.reasons.is_empty() && !self.accepted.get()
    }

    /// A sentence to follow the reasons, with a space before it; or nothing.
    pub fn in_words(&self) -> &'static str {
        if self.reasons.is_empty() {
            ""
        } else if self.accepted.get() {
            " The changes to the tests were accepted."
        } else {
            " The work does not pass, since its changes to the tests have not been accepted."
        }
    }

    /// A section for a report, with a blank line before it; or nothing.
    pub fn markdown(&self) -> String {
        if self.reasons.is_empty() {
            return String::new();
        }
        format!("\n\n## Changes to the tests\n\n{}\n{}", self.list(), text::fenced(self.diff.trim_end(), "diff"))
    }

    fn list(&self) -> String {
        self.reasons.iter().map(|reason| format!("- {reason}\n")).collect()
    }
}
