//! What a list of runs says about each one, besides its status.

use serde::{Deserialize, Serialize};

use super::{Ending, Execution};

/// Something that a workflow has found out. It replaces the last fact of its kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// A better title than the run could be given when it started.
    Title(String),
    Origin(Origin),
    Size(DiffSize),
    /// How the tests went on the latest work. `None` if they did not run on it.
    Tests(Option<Verdict>),
    /// How the checks of the pull request's head stand. `None` if it has none.
    Checks(Option<Verdict>),
}

/// Where a pull request is, which need not be where the run was started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// As in "owner/name".
    pub repository: String,
    pub branch: String,
}

/// In lines.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiffSize {
    pub added: usize,
    pub removed: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    Pending,
}

impl Verdict {
    /// A command that was stopped, or not allowed to run, has none.
    pub fn of(execution: &Execution) -> Option<Self> {
        match execution.ending {
            Ending::Stopped | Ending::NotAllowed => None,
            _ if execution.passed() => Some(Self::Passed),
            _ => Some(Self::Failed),
        }
    }
}

/// The latest fact of each kind.
#[derive(Debug, Default)]
pub struct Facts {
    pub title: Option<String>,
    pub origin: Option<Origin>,
    pub size: Option<DiffSize>,
    pub tests: Option<Verdict>,
    pub checks: Option<Verdict>,
}

impl Facts {
    pub fn learn(&mut self, fact: Fact) {
        match fact {
            Fact::Title(title) => self.title = Some(title),
            Fact::Origin(origin) => self.origin = Some(origin),
            Fact::Size(size) => self.size = Some(size),
            Fact::Tests(verdict) => self.tests = verdict,
            Fact::Checks(verdict) => self.checks = verdict,
        }
    }
}
