use serde::{Deserialize, Serialize};

use super::{Access, Budget, Decision};

/// What a person asks of a live run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Decide {
        gate: String,
        decision: Decision,
    },
    Steer(Steer),
    /// End now, with a summary of what there is.
    Stop,
    /// Close the open step without those still working.
    GoOn,
    Retry {
        seat: String,
    },
    HandOver {
        seat: String,
        agent: String,
    },
    /// Open the seat's own interface: after its turn, or in place of it.
    TakeOver {
        seat: String,
        interrupt: bool,
    },
    HandBack {
        seat: String,
    },
    /// Say something to one seat now, outside the workflow.
    Message {
        seat: String,
        text: String,
    },
    Pane(PaneCommand),
    /// Change what a room's agent may do, from its next turn on.
    Grant(Access),
    /// Change whether gates wait for a person, and any limits given.
    Adopt {
        attended: bool,
        budget: Budget,
    },
    /// Pay for nothing more, and leave the run to be resumed.
    Interrupt,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaneCommand {
    /// In a new pane, or in place of what one runs.
    Start {
        seat: Option<String>,
        program: Program,
    },
    Restart {
        seat: String,
    },
    Close {
        seat: String,
    },
    /// Test the work in its worktree as it is now, and offer to deliver it.
    Ship {
        seat: String,
        to: Destination,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    UsersFiles,
    PullRequest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    Agent(String),
    Shell(String),
}

impl Program {
    pub fn users_shell() -> Self {
        Self::Shell(Self::USERS_SHELL.to_owned())
    }

    pub const USERS_SHELL: &str = "exec \"${SHELL:-sh}\"";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Steer {
    pub text: String,
    /// One seat, or else everyone.
    pub to: Option<String>,
    /// The follow-up that it begins may change the tests, as `continue --allow-test-changes` says.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allows_test_changes: bool,
    /// The seats that took it in mid-turn, and then answered. The run's state fills this in.
    #[serde(skip)]
    pub heard_by: Vec<String>,
}

impl Steer {
    pub fn new(text: String, to: Option<String>) -> Self {
        Self { text, to, allows_test_changes: false, heard_by: vec![] }
    }

    pub fn is_for(&self, seat: &str) -> bool {
        self.to.as_ref().is_none_or(|to| to == seat)
    }

    /// Files go to an agent only with a prompt, so such a steer is never given in mid-turn.
    pub fn has_files(&self) -> bool {
        super::Attachment::mentioned_in(&self.text).next().is_some()
    }

    pub fn is_heard_by(&self, seat: &str) -> bool {
        self.heard_by.iter().any(|hearer| hearer == seat)
    }

    pub fn is_due_to(&self, seat: &str) -> bool {
        self.is_for(seat) && !self.is_heard_by(seat)
    }

    /// Their texts, each as a paragraph.
    pub fn joined<'a>(steers: impl IntoIterator<Item = &'a Self>) -> String {
        steers.into_iter().map(|steer| steer.text.as_str()).collect::<Vec<_>>().join("\n\n")
    }
}
