//! How a run ended.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Error, ErrorKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    #[default]
    Running,
    Waiting,
    Interrupted,
    Done,
    Failed,
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    /// The result for people, as Markdown.
    pub report: String,
    /// The workflow's own result, for scripts. magui passes it on and never looks into it.
    pub result: serde_json::Value,
    pub error: Option<Error>,
    /// Blocking findings or failing tests remain.
    pub unresolved: bool,
    /// The user stopped it where it is meant to end. People are shown it as done, and scripts still read `stopped`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub concluded: bool,
    /// What `magui apply` can put into the user's files.
    pub deliverables: Vec<Deliverable>,
}

/// Work that is on a branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deliverable {
    /// The seat whose own attempt it is. The run's result has none.
    pub seat: Option<String>,
    pub commit: String,
    /// Its tests fail, or blocking findings remain.
    pub unresolved: bool,
}

impl Outcome {
    /// What a workflow has to show, however it ended.
    pub fn of(ending: Result<Status, Error>, report: String, result: impl Serialize) -> Self {
        let (status, error) = match ending {
            Ok(status) => (status, None),
            Err(error) if error.kind == ErrorKind::OutOfBudget => (Status::Stopped, Some(error)),
            Err(error) => (Status::Failed, Some(error)),
        };
        Self { status, report, result: json!(result), error, unresolved: false, concluded: false, deliverables: vec![] }
    }

    /// For a run that has nothing to show.
    pub fn empty(ending: Result<Status, Error>) -> Self {
        Self::of(ending, String::new(), json!({}))
    }

    /// Says what `magui apply` takes by default, if anything, and whether faults remain.
    pub fn with_work(mut self, commit: Option<String>, unresolved: bool) -> Self {
        self.unresolved = unresolved;
        self.deliverables.extend(commit.map(|commit| Deliverable { seat: None, commit, unresolved }));
        self
    }

    /// One seat's own attempt, or else the run's result.
    pub fn deliverable(&self, seat: Option<&str>) -> Option<&Deliverable> {
        self.deliverables.iter().find(|deliverable| deliverable.seat.as_deref() == seat)
    }

    /// The seat whose own attempt some work is, also where that is the run's result.
    pub fn seat_of<'a>(&'a self, work: &'a Deliverable) -> Option<&'a str> {
        let same = self.deliverables.iter().filter(|own| own.commit == work.commit);
        [work].into_iter().chain(same).find_map(|own| own.seat.as_deref())
    }

    /// How it ended, for people.
    pub fn word(&self) -> String {
        if self.is_unresolved() { "unresolved".to_owned() } else { self.shown_status().to_string() }
    }

    pub fn shown_status(&self) -> Status {
        if self.concluded { Status::Done } else { self.status }
    }

    /// A run that is out of budget is stopped too, but has an error.
    pub fn is_stopped_by_user(&self) -> bool {
        self.status == Status::Stopped && self.error.is_none()
    }

    /// Whether it ran to its end, and blocking findings or failing tests remain.
    pub fn is_unresolved(&self) -> bool {
        self.status == Status::Done && self.unresolved
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::empty(Err(error))
    }
}
