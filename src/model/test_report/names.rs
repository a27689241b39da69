//! The tests that a runner names in its output, each with its outcome.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex_lite::Regex;

use super::{TestOutcome, pattern};

/// Each finds a `name` and the `word` for its outcome in one line. The first that matches is taken.
static LINES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        // pytest -v, and pytest's short summary
        r"^(?<name>\S+::.+?) (?<word>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b",
        r"^(?<word>PASSED|FAILED|ERROR|XFAIL|XPASS) (?<name>\S+\.py(?:::.+?)?)(?: - .*)?$",
        // cargo test
        r"^test (?<name>.+?)(?: - should panic)? \.\.\. (?<word>ok|FAILED|ignored)",
        // unittest -v, and the headings of unittest's failures
        r"^\w+ \((?<name>[\w.]+)\).* \.\.\. (?<word>ok|FAIL|ERROR|skipped|expected failure|unexpected success)",
        r"^(?<word>FAIL|ERROR): \w+ \((?<name>[\w.]+)\)",
        // go test
        r"^--- (?<word>PASS|FAIL|SKIP): (?<name>\S+) \(\d",
        // TAP, which node --test prints to a pipe
        r"^(?:(?:not )?ok \d+ -|[✔✖﹣]) (?<name>.+?)(?: \([\d.]+ms\))? # (?<word>SKIP|TODO)",
        r"^(?<word>ok|not ok) \d+ (?:- )?(?<name>.+)$",
        // node --test, jest, vitest and mocha
        r"^(?<word>[✓✔✕×✖↓﹣]|○ skipped|✎ todo) (?<name>.+?)(?: \[skipped\])?(?: \(?[\d.]+ ?ms\)?)?$",
    ]
    .map(pattern)
    .into()
});
static UNITTEST_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\w+ \([\w.]+\)$"));
static MOCHA_FAILED_OR_PENDING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *(?:(?<failed>\d+\))|-) (?<name>.+)$"));
static MOCHA_SUMMARY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^ +\d+ passing \("));
static JEST_FAILURE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^● (?:.+ › )?(?<name>.+)$"));
/// What has a test's mark and is no test: node's and jest's headings, and vitest's line for a file or a group.
static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^failing tests:$|^Console$| \(\d+( tests?.*)?\)$"));

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedTest {
    /// As the runner writes it, such as `test_calc.py::test_add` or `tests::add`.
    pub name: String,
    pub outcome: TestOutcome,
}

/// The tests that an output names, once each and in its order. Most runners name those that pass only if they are
/// told to be verbose. Of several tests with one name, a failure is kept.
pub fn named_tests(output: &str) -> Vec<NamedTest> {
    // mocha's marks are common in other text, and it numbers its failures again below its summary.
    let mocha_lines = MOCHA_SUMMARY.find(output).map_or(0, |summary| output[..summary.start()].lines().count());
    let mut outcomes: IndexMap<String, TestOutcome> = IndexMap::new();
    let mut previous = "";
    for (index, line) in output.lines().enumerate() {
        // unittest puts a test's docstring, with the outcome, on a line of its own.
        let found = read_line(line.trim())
            .or_else(|| UNITTEST_NAME.find(previous).and_then(|_| read_line(&format!("{previous} {line}"))))
            .or_else(|| if index < mocha_lines { read_mocha_line(line) } else { None });
        previous = line;
        if let Some((name, outcome)) = found.filter(|(name, _)| !HEADING.is_match(name)) {
            let known = outcomes.entry(name).or_insert(outcome);
            if outcome == TestOutcome::Failed {
                *known = outcome;
            }
        }
    }
    outcomes.into_iter().map(|(name, outcome)| NamedTest { name, outcome }).collect()
}

fn read_line(line: &str) -> Option<(String, TestOutcome)> {
    if let Some(found) = JEST_FAILURE.captures(line) {
        return Some((found["name"].to_owned(), TestOutcome::Failed));
    }
    let found = LINES.iter().find_map(|pattern| pattern.captures(line))?;
    Some((found["name"].to_owned(), TestOutcome::named(&found["word"])?))
}

fn read_mocha_line(line: &str) -> Option<(String, TestOutcome)> {
    let found = MOCHA_FAILED_OR_PENDING.captures(line.trim_end())?;
    let outcome = if found.name("failed").is_some() { TestOutcome::Failed } else { TestOutcome::Skipped };
    Some((found["name"].to_owned(), outcome))
}
