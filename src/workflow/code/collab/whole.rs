//! The roles' work as one, and how it stands.

use serde::Serialize;

use super::crew::Crew;
use crate::model::{Error, Execution};
use crate::workflow::code::review::{Review, Verdict};
use crate::workflow::code::wording::tests_in_words;
use crate::workflow::code::worktrees::TestChanges;

#[derive(Default, Serialize)]
pub struct Whole {
    /// `None` until every part is in it.
    #[serde(skip)]
    pub commit: Option<String>,
    /// The files whose conflicts were resolved.
    pub conflicts: Vec<String>,
    /// The last run of the tests.
    pub tests: Option<Execution>,
    pub test_changes: TestChanges,
    pub repairs: u32,
    /// Also those turns that turned out to have had nothing to repair.
    #[serde(skip)]
    pub repair_turns: u32,
    /// The files that were changed after the merge.
    pub mended: Vec<String>,
    pub flags: Vec<String>,
    /// A role's change was dropped in the merge, and not for another's that was chosen.
    #[serde(skip)]
    pub is_one_sided: bool,
    #[serde(skip)]
    pub review: Option<Review>,
}

impl Whole {
    pub(super) fn flag(&mut self, crew: &Crew<'_>, flag: String) {
        if !self.flags.contains(&flag) {
            crew.worktrees.run.warn(format!("Note, {flag}."));
            self.flags.push(flag);
        }
    }

    pub fn verdict(&self) -> Verdict {
        let commit = self.commit.as_deref().unwrap_or_default();
        self.review.as_ref().map_or(Verdict::Inconclusive, |review| review.verdict_on(commit))
    }

    pub fn is_unresolved(&self) -> bool {
        self.tests.as_ref().is_some_and(Execution::failed)
            || self.test_changes.is_pending()
            || self.verdict() == Verdict::Findings
    }

    /// Whether `--apply` may take it unseen.
    pub fn is_sound(&self) -> bool {
        !self.is_unresolved() && !self.is_one_sided && self.why_inconclusive().is_none()
    }

    pub fn why_inconclusive(&self) -> Option<Error> {
        self.review.as_ref().filter(|_| !self.is_unresolved())?.why_partly_read()
    }

    pub fn caveat(&self) -> String {
        let review = self.verdict().in_words();
        format!("{}{} {review}", tests_in_words(self.tests.as_ref(), &self.flags), self.test_changes.in_words())
    }
}
