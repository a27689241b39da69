use serde::{Deserialize, Serialize};

use super::{Access, Budget};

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
}

/// A question that only a person can answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub key: String,
    pub question: String,
    /// Each choice with the words for it.
    pub offers: Vec<(Choice, String)>,
    /// What an unattended run chooses.
    pub unattended: Choice,
    /// The text that `Choice::Edit` starts from.
    pub draft: Option<String>,
    /// Whether a steer also means "continue".
    pub steerable: bool,
}

impl Gate {
    pub fn new(key: impl Into<String>, question: impl Into<String>, unattended: Choice) -> Self {
        Self { key: key.into(), question: question.into(), offers: vec![], unattended, draft: None, steerable: false }
    }

    pub fn offer(mut self, choice: Choice, label: impl Into<String>) -> Self {
        self.offers.push((choice, label.into()));
        self
    }

    pub fn steerable(self) -> Self {
        Self { steerable: true, ..self }
    }

    /// The command for the offer that goes by this name or these words.
    pub fn answer(&self, words: &str, text: Option<String>) -> Option<Command> {
        let is = |name: &str| name.eq_ignore_ascii_case(words.trim().trim_end_matches('.'));
        let &(choice, _) = self.offers.iter().find(|(choice, label)| is(&choice.to_string()) || is(label))?;
        Some(Command::Decide { gate: self.key.clone(), decision: Decision { choice, text } })
    }

    /// As in "continue, allow (post it)".
    pub fn menu(&self) -> String {
        let entry = |(choice, label): &(Choice, String)| {
            if choice.to_string() == *label { label.clone() } else { format!("{choice} ({label})") }
        };
        self.offers.iter().map(entry).collect::<Vec<_>>().join(", ")
    }

    pub fn label(&self, choice: Choice) -> Option<&str> {
        self.offers.iter().find(|(offered, _)| *offered == choice).map(|(_, label)| label.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Choice {
    Continue,
    Edit,
    Redo,
    Allow,
    Refuse,
    /// Wrap up as planned.
    Finish,
    Stop,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub choice: Choice,
    pub text: Option<String>,
}

impl From<Choice> for Decision {
    fn from(choice: Choice) -> Self {
        Self { choice, text: None }
    }
}
