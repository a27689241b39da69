//! Commands that magui runs itself: tests, set-up and checks.

use serde::{Deserialize, Serialize};

use super::format;

/// What a project needs done in a worktree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Chores {
    pub test: Option<String>,
    /// Seconds for one command.
    pub timeout: f64,
    pub setup: Option<String>,
    pub copy: Vec<String>,
}

impl Chores {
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// As a shell gives it: 128 and up for a signal.
    Exit(i32),
    Timeout,
    Stopped,
}

impl Execution {
    pub fn passed(&self) -> bool {
        self.ending == Ending::Exit(0)
    }

    pub fn verdict(&self) -> String {
        match self.ending {
            Ending::Exit(0) => "passed".to_owned(),
            Ending::Exit(127) => "failed with exit code 127: a program was not found".to_owned(),
            Ending::Exit(code) => format!("failed with exit code {code}"),
            Ending::Timeout => "ran out of time".to_owned(),
            Ending::Stopped => "was stopped".to_owned(),
        }
    }
}

/// One agent's result in a race.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entrant {
    pub seat: String,
    pub name: String,
    /// Why it has nothing to apply.
    pub failure: Option<String>,
    /// `None` if there was no test command.
    pub passed: Option<bool>,
    /// From 0 to 1, if any other agent ranked it.
    pub score: Option<f64>,
    pub seconds: f64,
    pub cost_usd: Option<f64>,
    pub flags: Vec<String>,
    /// As in "3 files, +20 -4".
    pub size: String,
    pub diff: String,
}

impl Entrant {
    /// Its name, tests, rank, time, cost and changes, for a table.
    pub fn cells(&self) -> [String; 6] {
        let tests = match self.passed {
            _ if self.failure.is_some() => "no result",
            Some(true) if !self.flags.is_empty() => "pass, edited",
            Some(true) => "pass",
            Some(false) => "fail",
            None => "not tested",
        };
        let or_unknown = |figure: Option<String>| figure.unwrap_or_else(|| "-".to_owned());
        let (score, cost) =
            (self.score.map(|score| format!("{:.0}%", 100.0 * score)), self.cost_usd.map(format::dollars));
        [
            self.name.clone(),
            tests.to_owned(),
            or_unknown(score),
            format::duration(self.seconds),
            or_unknown(cost),
            self.size.clone(),
        ]
    }
}
