use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Access, Budget, Decision, Entrant, Error, ErrorKind, Execution, Finding, Gate, Steer, Turn};

/// One line of a journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub seq: usize,
    pub at: Timestamp,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A host took the run, for the first time or again.
    Started,
    Terms {
        attended: bool,
        budget: Budget,
    },
    /// A seat was made, or handed to another agent.
    Seated(Seat),
    Unseated {
        seat: String,
    },
    /// The user has the seat's own interface.
    TakenOver {
        seat: String,
    },
    HandedBack {
        seat: String,
        conversation: Option<String>,
    },
    /// What came before was copied from another run, and paid for there.
    Forked {
        from: String,
    },
    Parked {
        seat: String,
        reason: String,
    },
    Unparked {
        seat: String,
    },
    /// A seat began a new conversation.
    Sat {
        key: String,
        seat: String,
    },
    /// Something outside the run was read or done, with this result.
    Effect {
        key: String,
        value: serde_json::Value,
    },
    ExecutionStarted {
        title: String,
        command: String,
    },
    Executed {
        key: String,
        execution: Execution,
    },
    StepOpened(Step),
    CallStarted {
        step: String,
        seat: String,
    },
    /// A seat began to use a tool.
    Using {
        seat: String,
        tool: String,
    },
    CallEnded(Turn),
    StepClosed {
        step: String,
        stopped: bool,
    },
    GateOpened(Gate),
    GateClosed {
        gate: String,
        decision: Decision,
    },
    Granted(Access),
    Steered(Steer),
    /// The workflow took all the steering that was waiting.
    SteeringTaken {
        key: String,
    },
    StopRequested,
    Noted {
        key: String,
        note: Note,
    },
    Paused(Pause),
    Finished(Outcome),
}

/// A place at the table: one conversation, held by one agent at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub id: String,
    pub agent: String,
    pub name: String,
    /// magui cannot keep this agent from writing.
    pub unconfined: bool,
    /// The seat that this one drafts for. Such a seat has no pane of its own.
    pub helps: Option<String>,
    /// What runs in a pane that has no agent.
    pub shell: Option<String>,
}

impl Seat {
    pub const MODERATOR: &str = "@moderator";
    /// The pane in which magui runs tests and other commands.
    pub const TESTS: &str = "@tests";

    pub fn is_moderator(&self) -> bool {
        self.id == Self::MODERATOR
    }

    pub fn is_panelist(&self) -> bool {
        !self.is_moderator() && self.helps.is_none()
    }
}

/// Calls that run at once and close together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub key: String,
    pub title: String,
    pub seats: Vec<String>,
    /// The workflow can do without any answer.
    pub optional: bool,
    /// The user started it, and the workflow knows nothing of it.
    pub aside: bool,
}

impl Step {
    /// A key is the step's name, and after a `#` whatever tells it from others of that name.
    pub fn name(key: &str) -> &str {
        key.split_once('#').map_or(key, |(name, _)| name)
    }
}

/// What a workflow tells the people watching.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// The phase that begins now, and those known to follow it.
    Phase {
        name: String,
        upcoming: Vec<String>,
    },
    /// A phase that is over, and was no success.
    Missed {
        phase: String,
        miss: Miss,
    },
    Say {
        title: String,
        markdown: String,
    },
    Warning(String),
    /// Each seat with its role.
    Roles(Vec<(String, String)>),
    Positions(Positions),
    Transcript(PathBuf),
    /// What the user said to one seat, outside the workflow.
    Message {
        seat: String,
        text: String,
    },
    /// Changes to files, as a unified diff.
    Diff {
        title: String,
        patch: String,
    },
    /// All the findings as they now stand.
    Findings(Vec<Finding>),
    /// The results of a race, best first.
    Standings(Vec<Entrant>),
    /// The panes are terminals that the user types into, adds and closes.
    FreePanes,
    /// What a room's agent has said by its helper, and not as an answer.
    Sent(Sent),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Miss {
    Failed,
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    pub text: String,
    pub files: Vec<PathBuf>,
    /// The id of the message that it answers.
    pub reply: Option<std::num::NonZeroU64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Positions {
    pub round: u32,
    pub held: Vec<Position>,
    pub dissent: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub seat: String,
    pub position: String,
    /// Why it differs from the round before.
    pub moved_because: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pause {
    Interrupted,
    /// Left at a gate with nobody watching.
    Idle,
}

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
    /// The result for scripts.
    pub result: serde_json::Value,
    pub error: Option<Error>,
}

impl Outcome {
    /// What a workflow has to show, however it ended.
    pub fn of(ending: Result<Status, Error>, report: String, result: serde_json::Value) -> Self {
        match ending {
            Ok(status) => Self { status, report, result, error: None },
            Err(error) => Self { report, result, ..error.into() },
        }
    }

    /// How it ended, for people.
    pub fn word(&self) -> String {
        if self.is_unresolved() { "unresolved".to_owned() } else { self.status.to_string() }
    }

    /// Whether blocking findings or failing tests remain.
    pub fn is_unresolved(&self) -> bool {
        self.status == Status::Done && self.result["unresolved"] == true
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        let status = if error.kind == ErrorKind::OutOfBudget { Status::Stopped } else { Status::Failed };
        Self { status, report: String::new(), result: serde_json::json!({}), error: Some(error) }
    }
}
