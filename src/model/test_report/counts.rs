//! How many tests passed, failed and were skipped, from the runners' summary lines.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use super::{TestOutcome, pattern};

/// The lines that list counts, as in "1 failed, 2 passed".
static LISTS: LazyLock<Regex> = LazyLock::new(|| {
    let pytest = r"=* ?(?:\d+ [a-z ]+, )*(?:\d+ [a-z ]+|no tests ran) in \d+\.\d+s.*";
    let cargo = r"test result: .*";
    let jest_and_vitest = r"Tests(?::| ) +\d+ [a-z]+.*";
    let mocha = r"\d+ (?:passing \(\w+\)|failing|pending)";
    pattern(&format!("^(?:{pytest}|{cargo}|{jest_and_vitest}|{mocha})$"))
});
static COUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\d+) (filtered out|expected fail|[a-z]+)"));
static NODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:ℹ|#) (pass|fail|cancelled|skipped|todo) +(\d+)$"));
/// Go has no summary. It names each test with `-v`, and otherwise only those that fail.
static GO: LazyLock<Regex> = LazyLock::new(|| pattern(r"^--- (PASS|FAIL|SKIP): \S+ \(\d"));
static UNITTEST_TOTAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Ran (\d+) tests? in \d"));
static UNITTEST_COUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"([a-z][a-z ]*)=(\d+)"));

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestCounts {
    pub passed: u32,
    pub failed: u32,
    pub skipped: u32,
}

impl TestCounts {
    /// The sum of every summary in an output, since one command may start several runners. `None` if it has none.
    pub fn read(output: &str) -> Option<Self> {
        let mut sum: Option<Self> = None;
        let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
        while let Some(line) = lines.next() {
            if !may_have_counts(line) {
                continue;
            }
            if let Some(total) = UNITTEST_TOTAL.captures(line) {
                sum.get_or_insert_default().add_unittest(number(&total[1]), lines.next().unwrap_or_default());
            } else if let Some(found) = NODE.captures(line) {
                sum.get_or_insert_default().add(&found[1], number(&found[2]));
            } else if let Some(found) = GO.captures(line) {
                sum.get_or_insert_default().add(&found[1], 1);
            } else if LISTS.is_match(line) {
                let sum = sum.get_or_insert_default();
                COUNT.captures_iter(line).for_each(|found| sum.add(&found[2], number(&found[1])));
            }
        }
        sum
    }

    pub fn total(self) -> u32 {
        self.passed.saturating_add(self.failed).saturating_add(self.skipped)
    }

    fn add(&mut self, word: &str, more: u32) {
        let count = match TestOutcome::named(word) {
            Some(TestOutcome::Passed) => &mut self.passed,
            Some(TestOutcome::Failed) => &mut self.failed,
            Some(TestOutcome::Skipped) => &mut self.skipped,
            None => return,
        };
        *count = count.saturating_add(more);
    }

    /// unittest gives the total, and then a line such as "FAILED (failures=1, skipped=2)".
    fn add_unittest(&mut self, total: u32, verdict: &str) {
        let before = self.total();
        UNITTEST_COUNT.captures_iter(verdict).for_each(|found| self.add(&found[1], number(&found[2])));
        self.add("passed", total.saturating_sub(self.total() - before));
    }
}

/// A quick test that spares most lines of a long output the patterns.
fn may_have_counts(line: &str) -> bool {
    line.starts_with(|first: char| first.is_ascii_digit())
        || ["=", "no tests", "test result", "Tests", "Ran ", "ℹ", "# ", "--- "]
            .iter()
            .any(|start| line.starts_with(start))
}

fn number(digits: &str) -> u32 {
    digits.parse().unwrap_or(u32::MAX)
}
