//! What the inbox says about a run's result. None of it is worth failing the run for.

use super::Worktrees;
use crate::model::{Fact, Verdict};

impl Worktrees<'_> {
    pub async fn note_size_of(&self, key: &str, commit: &str) {
        if let Ok(diff) = self.repo().diff(&self.start.base, commit).await {
            self.run.fact(&format!("{key}/size"), Fact::Size(diff.size()));
        }
    }

    /// Only tests that ran on these very files count, and a pass does not if it rests on changes to the tests.
    pub async fn note_tests_of(&self, key: &str, commit: &str) {
        let tree = self.repo().tree_of(commit).await.ok();
        let runs = self.test_runs.borrow();
        let on_these_files = runs.iter().filter(|((tested, _), _)| Some(tested) == tree.as_ref());
        let verdicts: Vec<Verdict> = on_these_files.filter_map(|(_, run)| Verdict::of(run)).collect();
        let verdict = if verdicts.contains(&Verdict::Failed) {
            Some(Verdict::Failed)
        } else if self.has_pending_test_changes(commit) {
            None
        } else {
            verdicts.first().copied()
        };
        self.run.fact(&format!("{key}/tests"), Fact::Tests(verdict));
    }
}
