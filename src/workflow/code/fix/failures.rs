//! Failing checks and failing tests, as findings for the fixer.

use super::FixLoop;
use crate::github::{Check, Pull};
use crate::model::{Ending, Execution, Finding, Miss, Result, Standing, text};
use crate::workflow::Flow;

/// A matrix of jobs mostly fails for one reason.
const MAX_LOGS: usize = 8;
const GITHUB: &str = "GitHub";

impl FixLoop<'_> {
    /// Runs the tests on a head that no fix has tested.
    pub(super) async fn test_head(&mut self, number: u32) -> Result<Flow> {
        let worktrees = &self.subject.worktrees;
        let run = worktrees.run;
        let key = if number == 1 { "test/0".to_owned() } else { format!("test/{number}/0") };
        let is_tested = self.tests.is_some() || self.iterations.iter().any(|it| it.commit.as_ref() == Some(&self.head));
        let is_past = self.has_chosen(number) && !run.state().noted.contains(&key);
        let Some(command) = &worktrees.project_commands.test else { return Ok(Flow::GoOn) };
        if is_tested || is_past {
            return Ok(Flow::GoOn);
        }
        let phase = if number == 1 { "test".to_owned() } else { format!("tests before {number}") };
        run.phase(&phase, &[]);
        run.say(&key, "Tests", "No finding blocks, so the tests are run on the change as it is.");
        let Some(tests) = worktrees.test(&key, "Tests", &self.head).await? else { return Ok(Flow::GoOn) };
        if tests.ending == Ending::Stopped {
            return Ok(Flow::Stopped);
        }
        // Another command is an install or the set-up.
        self.can_fix_tests =
            tests.command == *command && tests.denials.is_empty() && worktrees.can_be_repaired(&tests).await?;
        // Whoever names a test command takes a clean end to mean that it passes. One that magui guessed may not run here.
        if self.can_fix_tests || self.is_test_given {
            if !tests.passed() {
                run.miss(&phase, Miss::Failed);
            }
            self.tests = Some(tests);
        } else {
            run.miss(&phase, Miss::Skipped);
            run.warn(format!(
                "The tests cannot run here: `{}` {}.",
                text::one_line(&tests.command, 60),
                tests.verdict()
            ));
        }
        Ok(Flow::GoOn)
    }

    pub(super) fn failed_tests(&self) -> Option<&Execution> {
        self.tests.as_ref().filter(|tests| !tests.passed())
    }

    /// What fails on the head, and an agent could mend.
    pub(super) async fn failures(&self, number: u32) -> Result<Vec<Finding>> {
        let mut failures = vec![];
        if let Some(tests) = self.failed_tests()
            && self.can_fix_tests
        {
            let detail = text::fenced(&format!("$ {}\n{}", tests.command, tests.output), "");
            failures.push(failure(format!("The tests {}", tests.verdict()), detail, "magui"));
        }
        if let Some(pull) = self.checked_pull()
            && self.checks.commit == self.head
            && self.checks.to_fix().next().is_some()
        {
            let reading = async {
                let mut details = vec![];
                for (index, check) in self.checks.to_fix().enumerate() {
                    details.push(self.explain(pull, check, index < MAX_LOGS).await);
                }
                Ok(details)
            };
            let details: Vec<String> = self.subject.worktrees.run.effect(&format!("logs/{number}"), reading).await?;
            failures
                .extend(self.checks.to_fix().zip(details).map(|(check, detail)| failure(title(check), detail, GITHUB)));
        }
        Ok(failures)
    }

    async fn explain(&self, pull: &Pull, check: &Check, with_output: bool) -> String {
        let output = if with_output { pull.check_output(check).await } else { Ok(String::new()) };
        let output = output.unwrap_or_else(|error| {
            self.subject.worktrees.run.warn(format!("The log of {} cannot be read: {error}.", check.full_name()));
            String::new()
        });
        let said = format!("{}\n\n{output}", check.summary);
        match said.trim() {
            "" => format!("Its output is not at hand. {}", check.url),
            said => format!("{}\n\n{}", check.url, text::fenced(said, "")),
        }
    }

    /// A check has the last word on whether a fix has mended it.
    pub(super) fn judge_fixed_checks(&mut self) {
        let Some(last) = self.iterations.last_mut().filter(|last| last.commit.as_ref() == Some(&self.checks.commit))
        else {
            return;
        };
        for item in last.items.iter_mut().filter(|item| item.finding.state == Standing::Failing) {
            if item.finding.raised_by != [GITHUB] {
                continue;
            }
            let same = self.checks.list.iter().find(|check| title(check) == item.finding.title);
            item.fixed = same.map_or(self.checks.is_green(), |check| check.state.is_ok());
            if !item.fixed {
                item.note = "it did not pass after this fix".to_owned();
            }
        }
    }
}

fn title(check: &Check) -> String {
    format!("The check {} failed", check.full_name())
}

pub(super) fn failure(title: String, detail: String, from: &str) -> Finding {
    Finding { title, detail, raised_by: vec![from.to_owned()], state: Standing::Failing, ..Finding::default() }
}
