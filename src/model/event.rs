use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Access, AgentStatus, Budget, Decision, DiffSize, Execution, Fact, Findings, Gate, Outcome, Steer, SteersGiven,
    Step, Table, Turn, UsageLimit,
};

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
    /// The agent in a free pane has a new status. It has none while it gives no sign, and once it has exited.
    StatusChanged {
        seat: String,
        status: Option<AgentStatus>,
    },
    /// The agent in a free pane is in this conversation, which a resume reopens.
    InConversation {
        seat: String,
        conversation: String,
    },
    /// What came before was copied from another run, and paid for there.
    Forked {
        from: String,
    },
    Parked {
        seat: String,
        reason: String,
    },
    LimitReached(UsageLimit),
    /// The seat is asked again when its usage limit has reset.
    AwaitingReset {
        seat: String,
        until: Timestamp,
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
        #[serde(skip_serializing_if = "Option::is_none")]
        resource: Option<Resource>,
    },
    ExecutionStarted {
        title: String,
        command: String,
    },
    Executed {
        key: String,
        /// Several commands may be running. Format 1 has none.
        #[serde(default)]
        title: String,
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
    /// The seat's CLI takes steers in the turn that it is on.
    OpenToSteers {
        step: String,
        seat: String,
    },
    SteersGiven(SteersGiven),
    StopRequested,
    Noted {
        key: String,
        note: Note,
    },
    Paused(Pause),
    Finished(Outcome),
    /// The run had its result, and goes on.
    FollowedUp(FollowUp),
}

/// What the user asks for once they have seen a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FollowUp {
    pub steers: Vec<Steer>,
    /// What the run had come to.
    pub after: Outcome,
}

/// What an effect took up or made, which others need to know of after the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    /// The repository that the run works on, by the name that the scorecard gives it.
    Repository(String),
    Branch {
        name: String,
        /// The worktree's commit whose work it holds, if it is that of one.
        holds: Option<String>,
    },
    /// The paths that magui put into a worktree, which are nobody's work.
    CopiedFiles(Vec<String>),
    /// The commits of the user's own edits, which were merged into `onto` to give `commit`.
    UserEdits {
        edits: Vec<String>,
        onto: String,
        commit: String,
    },
    Checkpoint(Checkpoint),
}

/// The work in a free pane's worktree at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub seat: String,
    pub commit: String,
    /// All the worktree's files then, with those that are nobody's work.
    pub tree: String,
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
        /// The outcome's report says it too, so a front end that prints the report leaves this out.
        is_in_report: bool,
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
    Diff(RecordedDiff),
    /// It takes the place of any table before it.
    Table(Table),
    /// Shown as a table, and counted by the scorecard.
    Findings(Findings),
    /// The panes are terminals that the user types into, adds and closes.
    FreePanes,
    /// What a room's agent has said by its helper, and not as an answer.
    Sent(Sent),
    /// For lists of runs. No pane shows it.
    Fact(Fact),
}

impl Note {
    pub fn is_table(&self) -> bool {
        matches!(self, Self::Table(_) | Self::Findings(_))
    }
}

/// Changes to files, as a unified diff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedDiff {
    pub title: String,
    pub patch: String,
    /// Without them it can only be read. Format 1 has none, and neither has a change to the user's own folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commits: Option<Commits>,
    /// Of the whole diff, since a long patch is cut. Format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<DiffSize>,
}

/// The two sides of a diff, in the run's repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commits {
    pub from: String,
    pub to: String,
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
