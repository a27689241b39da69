//! The points at which a run waits for a person.

use serde::{Deserialize, Serialize};

use super::Command;

/// A question that only a person can answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub key: String,
    pub kind: GateKind,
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

/// What a gate is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateKind {
    /// The workflow asks how to go on.
    Proceed,
    /// A limit on spending has been reached.
    Budget,
    /// An agent asks whether it may do something.
    Permission { seat: String, action: String },
    /// An agent asks the user to choose. `Choice::Answer` carries the answer as its text.
    Question { seat: String, question: Question },
    /// A turn has gone on for hours.
    LongTurn { seat: String },
}

impl GateKind {
    /// The seat whose turn the gate holds up, and with whose turn it ends.
    pub fn seat(&self) -> Option<&str> {
        match self {
            Self::Proceed | Self::Budget => None,
            Self::Permission { seat, .. } | Self::Question { seat, .. } | Self::LongTurn { seat } => Some(seat),
        }
    }
}

/// An agent's multiple-choice question. The user may always answer in words of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub options: Vec<QuestionOption>,
    /// Several options may be chosen. The answer then has their labels, joined by ", ".
    pub multiple: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuestionOption {
    pub label: String,
    pub description: String,
}

impl Gate {
    pub fn new(key: impl Into<String>, question: impl Into<String>, unattended: Choice) -> Self {
        Self {
            key: key.into(),
            kind: GateKind::Proceed,
            question: question.into(),
            offers: vec![],
            unattended,
            draft: None,
            steerable: false,
        }
    }

    pub fn of_kind(self, kind: GateKind) -> Self {
        Self { kind, ..self }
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
    /// Answer an agent's question.
    Answer,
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
