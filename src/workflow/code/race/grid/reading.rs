//! What one run of the tests says about a single test, and whether a failure is only a name that the code lacks.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::model::test_report::{TestOutcome, named_tests};
use crate::model::text::pattern;
use crate::model::{Ending, Execution};

/// A whole file of tests could not be imported or compiled.
static LOAD_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)ERROR collecting |^ERROR \S+\.py( -|\r?$)|ImportError while loading conftest|Failed to import test module|could not compile|\[(build|setup) failed\]|Test suite failed to run|Failed Suites|Exception during run|^\s*(✖|not ok \d+ -) \S+\.[cm]?[jt]sx?( \(|\r?$)|COMPILATION ERROR|Compilation failed",
    )
});
/// A test asked for a module, a function or a parameter that is not there.
static MISSING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"ImportError|ModuleNotFoundError|NameError|has no attribute|does not have the attribute|unexpected keyword argument|TypeError: .*(positional|keyword-only) argument|is not a (function|constructor)|Cannot find (module|package)|does not provide an export|undefined (method|reference)|cannot find symbol|sh: .*not found",
    )
});
/// The same words about a plain value are a bug in the code.
static WRONG_VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"'(NoneType|str|bytes|int|float|bool|list|tuple|dict|set)' object has no attribute"));
/// The runner gave up at a failure, so silence about a test does not mean that it passed.
static GAVE_UP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)stopping after \d+ failure|^error: test failed, to rerun|^panic: "));
/// Without `-v`, this is all that Go prints of a package that passes.
static GO_PACKAGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^ok\s+\S+\s+(\d+\.\d+s|\(cached\))"));
/// A line of source in an error, which may name another test.
static CODE_FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*>?\s*\d+ ?\|"));

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Passed,
    Failed,
    CannotLoad,
    NotRun,
}

pub struct Reading {
    /// The tests that the runner named, by their short names.
    named: HashMap<String, Verdict>,
    /// What holds for the tests that it did not name.
    pub unnamed: Verdict,
    /// Of all the tests as one, for a runner that says nothing of single tests.
    pub whole: Verdict,
    pub is_known_runner: bool,
}

impl Reading {
    pub fn of(execution: &Execution) -> Self {
        let output = &execution.output;
        let mut tests = named_tests(output);
        let named_failures = tests.iter().filter(|test| test.outcome == TestOutcome::Failed).count();
        // node gives a group of tests a result too.
        tests.retain(|test| !output.lines().any(|line| line.trim().strip_prefix("▶ ") == Some(&test.name)));
        tests.retain(|test| !is_of_a_file(&test.name));
        let failed = tests.iter().filter(|test| test.outcome == TestOutcome::Failed);
        let lacking = lacking_names(output, &failed.map(|test| short_name(&test.name)).collect::<Vec<_>>());
        let mut named = HashMap::new();
        for test in &tests {
            let name = short_name(&test.name);
            let verdict = match test.outcome {
                TestOutcome::Passed => Verdict::Passed,
                TestOutcome::Skipped => Verdict::NotRun,
                TestOutcome::Failed if lacking.contains(name) => Verdict::CannotLoad,
                TestOutcome::Failed => Verdict::Failed,
            };
            // A test with several cases fails if any of them does.
            if test.outcome == TestOutcome::Failed || !named.contains_key(name) {
                named.insert(name.to_owned(), verdict);
            }
        }

        let are_all_failures_named =
            named_failures > 0 && execution.counts.is_none_or(|counts| counts.failed as usize <= named_failures);
        let lacks_a_name = output.lines().any(tells_of_missing_name);
        let (unnamed, whole) = match execution.ending {
            Ending::Exit(0) => (Verdict::Passed, Verdict::Passed),
            Ending::Timeout | Ending::Stopped | Ending::NotAllowed => (Verdict::NotRun, Verdict::NotRun),
            Ending::Exit(_) if LOAD_FAILURE.is_match(output) || lacks_a_name && named_failures == 0 => {
                (Verdict::CannotLoad, Verdict::CannotLoad)
            }
            Ending::Exit(_) => (
                if are_all_failures_named && !GAVE_UP.is_match(output) { Verdict::Passed } else { Verdict::NotRun },
                if lacks_a_name { Verdict::CannotLoad } else { Verdict::Failed },
            ),
        };
        Self { named, unnamed, whole, is_known_runner: execution.counts.is_some() || GO_PACKAGE.is_match(output) }
    }

    pub fn named(&self, name: &str) -> Option<Verdict> {
        self.named.get(short_name(name)).copied()
    }

    pub fn verdict(&self, name: &str) -> Verdict {
        self.named(name).unwrap_or(self.unnamed)
    }

    /// The tests that it names as failed, for whatever reason.
    pub fn failures(&self) -> impl Iterator<Item = &str> {
        self.named.iter().filter(|(_, verdict)| verdict.is_failure()).map(|(name, _)| name.as_str())
    }
}

impl Verdict {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::CannotLoad)
    }
}

/// A runner reports a file that it cannot load as if that were a test.
fn is_of_a_file(name: &str) -> bool {
    static FILE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^[^\s:]+\.(py|[cm]?[jt]sx?)$|^unittest\.loader\._FailedTest|^Test suite failed to run$")
    });
    FILE.is_match(name)
}

/// A test's name as its source has it, without its file, class, group or case.
pub fn short_name(name: &str) -> &str {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let pytest_and_cargo = r"^[^\s\[]+::(\w+)(?:\[.*)?$";
        let unittest = r"^(?:\w+\.)+(test\w*)$";
        let go = r"^(Test\w*)/\S*$";
        let vitest = r"^.+ > (.+)$";
        pattern(&[pytest_and_cargo, unittest, go, vitest].join("|"))
    });
    let short = NAME.captures(name).and_then(|found| found.iter().skip(1).flatten().next());
    short.map_or(name, |short| short.as_str())
}

/// The failed tests whose errors tell of a missing name. An error is about the test that was last mentioned.
fn lacking_names<'a>(output: &str, failed: &[&'a str]) -> HashSet<&'a str> {
    let mut lacking = HashSet::new();
    let mut current = None;
    for line in output.lines().filter(|line| !CODE_FRAME.is_match(line)) {
        let mentioned = failed.iter().filter(|name| mentions(line, name)).max_by_key(|name| name.len());
        current = mentioned.or(current);
        if tells_of_missing_name(line) {
            lacking.extend(current);
        }
    }
    lacking
}

/// Whether a line has a name as a word of its own, and not as part of a path.
fn mentions(line: &str, name: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    line.match_indices(name).any(|(at, _)| {
        let after = &line[at + name.len()..];
        let is_file = after.strip_prefix('.').is_some_and(|rest| rest.starts_with(is_in_word));
        !line[..at].ends_with(is_in_word) && !after.starts_with(is_in_word) && !is_file
    })
}

fn tells_of_missing_name(line: &str) -> bool {
    MISSING_NAME.is_match(line) && !WRONG_VALUE.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::test_report::TestCounts;

    fn read(output: &str) -> Reading {
        let failed = Execution::not_run("test", Ending::Exit(1));
        Reading::of(&Execution { output: output.to_owned(), counts: TestCounts::read(output), ..failed })
    }

    /// What each real runner printed for a wrong answer, a missing function and a test that passes.
    #[test]
    fn a_wrong_answer_is_told_from_a_missing_name() {
        let python = ["test_negative", "test_sign_attr", "test_even"];
        let javascript = ["does negative", "does sign attr", "does even"];
        for (output, names) in [
            (include_str!("samples/pytest.txt"), python),
            (include_str!("samples/unittest.txt"), python),
            (include_str!("samples/node.txt"), javascript),
            (include_str!("samples/jest.txt"), javascript),
            (include_str!("samples/vitest.txt"), javascript),
            (include_str!("samples/mocha.txt"), javascript),
        ] {
            let reading = read(output);
            let verdicts = names.map(|name| reading.verdict(name));
            assert_eq!(verdicts, [Verdict::Failed, Verdict::CannotLoad, Verdict::Passed], "{output}");
        }
    }

    #[test]
    fn an_attribute_of_none_is_a_bug() {
        let reading = read("FAILED t.py::test_a - AttributeError: 'NoneType' object has no attribute 'x'");
        assert_eq!(reading.verdict("test_a"), Verdict::Failed);
    }

    #[test]
    fn silence_is_no_pass_where_the_runner_gave_up_or_a_failure_has_no_name() {
        for ending in ["!!! stopping after 1 failures !!!\n1 failed in 0.10s", "2 failed in 0.10s"] {
            assert_eq!(read(&format!("FAILED t.py::test_a\n{ending}")).verdict("test_b"), Verdict::NotRun);
        }
    }
}
