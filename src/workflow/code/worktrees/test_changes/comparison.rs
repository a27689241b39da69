//! Running the tests as they were on the new code, and comparing what the runner reports.

use super::TestChanges;
use super::inspection::Inspection;
use crate::model::test_report::TestCounts;
use crate::model::{Ending, Execution, Result};
use crate::workflow::code::worktrees::Worktrees;

/// The runs of one test command that are compared.
struct Runs<'a> {
    /// The old tests on the old code.
    before: Execution,
    /// The old tests on the new code. `None` if the tests are the same.
    original: Option<Execution>,
    /// The new tests on the new code, which has passed.
    after: &'a Execution,
}

impl Worktrees<'_> {
    /// What the work from one commit to another did to the tests. `tests` is their run on the latter, if they were run.
    pub async fn compare_tests(
        &self,
        key: &str,
        from: &str,
        to: &str,
        tests: Option<&Execution>,
    ) -> Result<TestChanges> {
        let repo = self.repo();
        let command = self.test_command(from).await;
        let mut inspection = Inspection::of(repo, from, to, command.as_deref().unwrap_or_default()).await?;
        let mut disagreements = vec![];
        if let Some(command) = &command
            && let Some(after) = tests.filter(|tests| tests.passed())
        {
            let before = self.tests_on(from, command).await?;
            let mut original = None;
            if !inspection.originals.is_empty() {
                let commit = repo.amend(to, &inspection.originals, "Put the tests back as they were").await?;
                let title = "The old tests, on the new code";
                original =
                    Some(self.run_tests(&commit, &format!("{key}/original"), title, command).await?.into_execution());
            }
            disagreements = Runs { before, original, after }.disagreements(inspection.only_adds_files());
        }
        if !disagreements.is_empty() {
            inspection.blame_every_edit();
        }
        let reasons = [inspection.reasons(), disagreements].concat();
        let changes = TestChanges::new(repo, from, to, reasons, inspection.harmed_files()).await?;
        if self.allows_test_changes {
            changes.accept();
        }
        self.record_test_changes(to, &changes).await?;
        Ok(changes)
    }

    /// What the files alone say, for a note about tests that the run itself wrote.
    pub async fn test_flags(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let command = self.project_commands.test.as_deref().unwrap_or_default();
        Ok(Inspection::of(self.repo(), from, to, command).await?.reasons())
    }
}

impl Runs<'_> {
    fn disagreements(&self, only_adds_files: bool) -> Vec<String> {
        let failure = self.original_failure(only_adds_files);
        // A test that fails is also one fewer that passes.
        failure.into_iter().chain(self.ignored_failures().or_else(|| self.fewer_tests())).collect()
    }

    fn original_failure(&self, only_adds_files: bool) -> Option<String> {
        let original = self.original.as_ref().filter(|original| !original.passed())?;
        if original.ending == Ending::Stopped {
            return Some("the run was stopped before the old tests had passed".to_owned());
        }
        // A runner fails where it finds no test, and the work may have brought the first.
        let had_no_tests = original.counts.map_or(only_adds_files, |counts| counts.total() == 0);
        if had_no_tests && !self.before.passed() {
            return None;
        }
        Some(format!("the old tests fail on the new code{}", original.failed_tests_in_brackets()))
    }

    /// New tests can make up for the number of old ones that no longer run, so the old ones are also counted alone.
    fn fewer_tests(&self) -> Option<String> {
        let original = self.original.as_ref().filter(|original| original.passed());
        let pairs = original.into_iter().flat_map(|original| [(original, self.after), (&self.before, original)]);
        [(&self.before, self.after)].into_iter().chain(pairs).find_map(|(earlier, later)| fewer(earlier, later))
    }

    fn ignored_failures(&self) -> Option<String> {
        let failed = |run: &Execution| run.counts.map_or(0, |counts| counts.failed);
        // Some suites print the failures of runs within their tests.
        let usual = if self.before.passed() { failed(&self.before) } else { 0 };
        let worst =
            self.original.iter().chain([self.after]).filter(|run| run.passed()).max_by_key(|run| failed(run))?;
        (failed(worst) > usual)
            .then(|| format!("the command passes although tests fail{}", worst.failed_tests_in_brackets()))
    }
}

fn fewer(earlier: &Execution, later: &Execution) -> Option<String> {
    let was = earlier.counts?;
    let Some(now) = later.counts else {
        return (was.passed > 0).then(|| "the runner no longer reports that it ran any test".to_owned());
    };
    let skips_more = now.skipped > was.skipped && now.total() <= was.total();
    let counts = |TestCounts { passed, skipped, .. }| format!("{passed} passed and {skipped} skipped");
    (now.passed < was.passed || skips_more)
        .then(|| format!("fewer tests run: {}, against {} before", counts(now), counts(was)))
}
