//! What a test runner says of a run, read from its output.

mod counts;
mod names;

use serde::{Deserialize, Serialize};

pub use self::counts::TestCounts;
pub use self::names::named_tests;
use super::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestOutcome {
    Passed,
    /// It failed, or could not be loaded.
    Failed,
    /// It was skipped, deselected, or expected to fail.
    Skipped,
}

impl TestOutcome {
    /// The outcome that a runner means by a word or a mark.
    fn named(word: &str) -> Option<Self> {
        match word.to_lowercase().as_str() {
            "passed" | "passing" | "pass" | "ok" | "xpass" | "xpassed" | "✓" | "✔" => Some(Self::Passed),
            "failed"
            | "failing"
            | "fail"
            | "failures"
            | "error"
            | "errors"
            | "cancelled"
            | "not ok"
            | "unexpected success"
            | "unexpected successes"
            | "✕"
            | "×"
            | "✖" => Some(Self::Failed),
            "skipped" | "skip" | "ignored" | "pending" | "todo" | "deselected" | "filtered out" | "xfail"
            | "xfailed" | "expected fail" | "expected failure" | "expected failures" | "○ skipped" | "✎ todo" | "↓"
            | "﹣" => Some(Self::Skipped),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests;
