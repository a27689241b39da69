//! Keeping the checks that proved findings. The fixer writes them as tests, and magui sees whether those catch the fault.

use super::FixLoop;
use super::iteration::Iteration;
use crate::model::{Finding, Result};
use crate::workflow::code::worktrees::is_test_path;

impl Iteration {
    pub(super) fn proven(&self) -> Vec<&Finding> {
        self.items.iter().map(|item| &item.finding).filter(|finding| finding.proof().is_some()).collect()
    }
}

impl FixLoop<'_> {
    /// Runs the fix's test files on the code from before the fix, where they must fail. Returns what is amiss.
    pub(super) async fn doubt_about_kept_checks(&self, attempt: &str) -> Result<Option<&'static str>> {
        let worktrees = &self.subject.worktrees;
        let repo = worktrees.repo();
        if self.iterations.last().is_none_or(|iteration| !iteration.keeps_checks || iteration.proven().is_empty()) {
            return Ok(None);
        }
        let mut files = repo.entries(&self.head, self.work()).await?;
        files.retain(|entry| entry.is_file() && is_test_path(&entry.name()));
        if files.is_empty() {
            return Ok(Some("the fixer changed no test file, so the checks may not have been kept"));
        }
        let unfixed = repo.amend(&self.head, &files, "The new tests, without the fix").await?;
        let title = "New tests without the fix, where they should fail";
        Ok(match worktrees.test_apart(&format!("kept-checks/{attempt}"), title, &unfixed).await? {
            None => Some("the new tests were not run, since there is no test command"),
            Some(tests) if tests.passed() => {
                Some("the new tests pass without the fix too, so they do not catch the fault")
            }
            Some(_) => None,
        })
    }
}
