//! Commands that magui runs itself: tests, set-up and checks.

use serde::{Deserialize, Serialize};

use super::Denial;
use super::test_report::{TestCounts, TestOutcome, named_tests};
use super::text;

/// How many tests a sentence names.
const MAX_NAMED_TESTS: usize = 5;

/// What a project needs done in a worktree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProjectCommands {
    pub test: Option<String>,
    /// Seconds for one command.
    pub timeout: f64,
    pub setup: Option<String>,
    pub copy: Vec<String>,
    /// The path of the file that tells reviewers what to look for.
    #[serde(default)]
    pub review_guidelines: Option<String>,
}

impl ProjectCommands {
    pub const DEFAULT_TIMEOUT: f64 = 1800.0;

    /// A test command from a flag comes before the configured one.
    pub fn with_test(self, given: Option<&str>) -> Self {
        Self { test: given.map(str::to_owned).or(self.test), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    pub command: String,
    pub ending: Ending,
    /// The last of what it printed.
    pub output: String,
    pub seconds: f64,
    /// What the sandbox kept from it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<Denial>,
    /// What a test runner reported, in all of the output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counts: Option<TestCounts>,
    /// It passed, after it had failed on the same files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaky: Option<Flaky>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flaky {
    /// Those that had failed, as far as the runner named them.
    pub tests: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// As a shell gives it: 128 and up for a signal.
    Exit(i32),
    Timeout,
    Stopped,
    /// There was no sandbox, and nobody agreed to run it without one.
    NotAllowed,
}

impl Execution {
    pub fn not_run(command: &str, ending: Ending) -> Self {
        Self {
            command: command.to_owned(),
            ending,
            output: String::new(),
            seconds: 0.0,
            denials: vec![],
            counts: None,
            flaky: None,
        }
    }

    pub fn passed(&self) -> bool {
        self.ending == Ending::Exit(0)
    }

    /// One that the user stopped has neither passed nor failed.
    pub fn failed(&self) -> bool {
        !self.passed() && self.ending != Ending::Stopped
    }

    fn failed_tests(&self) -> Vec<String> {
        let failed = named_tests(&self.output).into_iter().filter(|test| test.outcome == TestOutcome::Failed);
        failed.map(|test| test.name).collect()
    }

    /// As in " (test_add, test_sub)"; or nothing, if the runner names none.
    pub fn failed_tests_in_brackets(&self) -> String {
        in_brackets(&self.failed_tests())
    }

    /// What a pass on the same files would mean, after this run.
    pub fn flakiness(&self) -> Option<Flaky> {
        match self.ending {
            Ending::Exit(0) => self.flaky.clone(),
            Ending::Exit(_) | Ending::Timeout if self.denials.is_empty() => Some(Flaky { tests: self.failed_tests() }),
            _ => None,
        }
    }

    /// How it ended, as a sentence without its full stop.
    pub fn summary(&self, title: &str) -> String {
        if title.is_empty() { format!("It {}", self.verdict()) } else { format!("{title}: it {}", self.verdict()) }
    }

    pub fn verdict(&self) -> String {
        match self.ending {
            Ending::Exit(0) if let Some(Flaky { tests }) = &self.flaky => {
                format!("is flaky: it failed{}, and then passed with no change", in_brackets(tests))
            }
            Ending::Exit(0) => "passed".to_owned(),
            Ending::Exit(127) => "failed with exit code 127: a program was not found".to_owned(),
            Ending::Exit(code) => format!("failed with exit code {code}"),
            Ending::Timeout => "ran out of time".to_owned(),
            Ending::Stopped => "was stopped".to_owned(),
            Ending::NotAllowed => "was not run, since there is no sandbox".to_owned(),
        }
    }
}

fn in_brackets(tests: &[String]) -> String {
    let mut names: Vec<String> = tests.iter().take(MAX_NAMED_TESTS).map(|name| text::one_line(name, 80)).collect();
    if tests.len() > MAX_NAMED_TESTS {
        names.push(format!("and {} more", tests.len() - MAX_NAMED_TESTS));
    }
    if names.is_empty() { String::new() } else { format!(" ({})", names.join(", ")) }
}
