//! The points at which a run waits for a person.

use serde::{Deserialize, Serialize};

use super::{Command, Need, text};

const MAX_OPTION_COLUMNS: usize = 500;

/// A question that only a person can answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub key: String,
    /// A task that an earlier `serve` stored has none. Its offers are narrowed already, so nothing rests on this.
    #[serde(default = "GateKind::of_stored_task")]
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
    /// The user may act on the table's rows, such as a review's findings, before the run goes on.
    Table,
    /// Work is ready, and `Choice::Allow` puts it into the user's files.
    Deliver,
    /// A limit on spending has been reached.
    Budget,
    /// An agent asks whether it may do something.
    Permission { seat: String, action: String },
    /// A command wants to reach something beyond its sandbox.
    Sandbox { seat: String, need: Need },
    /// An agent asks the user to choose. `Choice::Answer` carries the answer as its text.
    Question { seat: String, question: Question },
    /// A turn has gone on for hours.
    LongTurn { seat: String },
    /// A seat's agent has spent its subscription, and `Choice::Continue` waits for the reset.
    UsageLimit { seat: String },
}

impl GateKind {
    fn of_stored_task() -> Self {
        Self::Proceed
    }

    /// The seat whose turn the gate holds up, and with whose turn it ends.
    pub fn seat(&self) -> Option<&str> {
        match self {
            Self::Proceed | Self::Table | Self::Deliver | Self::Budget | Self::UsageLimit { .. } => None,
            Self::Permission { seat, .. }
            | Self::Sandbox { seat, .. }
            | Self::Question { seat, .. }
            | Self::LongTurn { seat } => Some(seat),
        }
    }

    /// The seat that can do nothing until the gate is answered.
    pub fn waiting_seat(&self) -> Option<&str> {
        match self {
            Self::Permission { seat, .. }
            | Self::Sandbox { seat, .. }
            | Self::Question { seat, .. }
            | Self::UsageLimit { seat } => Some(seat),
            Self::Proceed | Self::Table | Self::Deliver | Self::Budget | Self::LongTurn { .. } => None,
        }
    }

    /// Whether the actions of the table's rows are answers to it.
    pub fn takes_row_actions(&self) -> bool {
        match self {
            Self::Table | Self::Deliver => true,
            Self::Proceed
            | Self::Budget
            | Self::Permission { .. }
            | Self::Sandbox { .. }
            | Self::Question { .. }
            | Self::LongTurn { .. }
            | Self::UsageLimit { .. } => false,
        }
    }

    pub fn question(&self) -> Option<&Question> {
        match self {
            Self::Question { question, .. } => Some(question),
            Self::Proceed
            | Self::Table
            | Self::Deliver
            | Self::Budget
            | Self::Permission { .. }
            | Self::Sandbox { .. }
            | Self::LongTurn { .. }
            | Self::UsageLimit { .. } => None,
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

impl Question {
    /// The answer that chooses the options at these places.
    pub fn answer_with(&self, chosen: impl IntoIterator<Item = usize>) -> String {
        let options = chosen.into_iter().filter_map(|index| self.options.get(index));
        options.map(|option| option.label.as_str()).collect::<Vec<_>>().join(", ")
    }
}

impl QuestionOption {
    /// As in "SQLite: a file".
    pub fn line(&self) -> String {
        let separator = if self.description.trim().is_empty() { "" } else { ": " };
        text::one_line(&format!("{}{separator}{}", self.label, self.description), MAX_OPTION_COLUMNS)
    }
}

/// Why a reply does not answer a gate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BadReply {
    NotOffered,
    /// It chose `Choice::Answer`, and gave no answer.
    NoText,
}

impl Gate {
    /// Whether what is written at `Choice::Edit` is a new message for the agents, and not a change to a draft.
    pub fn takes_files(&self) -> bool {
        self.steerable && self.draft.is_none()
    }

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

    /// The command for the offer that goes by this name or these words, or for the option that has this label.
    pub fn answer(&self, words: &str, text: Option<String>) -> Result<Command, BadReply> {
        let bare = |words: &str| words.trim().trim_end_matches('.').to_lowercase();
        let is = |name: &str| bare(name) == bare(words);
        let options = self.kind.question().map_or(&[][..], |question| &question.options);
        if text.is_none()
            && let Some(option) = options.iter().find(|option| is(&option.label))
        {
            return self.decide(Choice::Answer, Some(option.label.clone()));
        }
        let offer = self.offers.iter().find(|(choice, label)| is(&choice.to_string()) || is(label));
        self.decide(offer.ok_or(BadReply::NotOffered)?.0, text)
    }

    pub fn decide(&self, choice: Choice, text: Option<String>) -> Result<Command, BadReply> {
        if self.label(choice).is_none() {
            return Err(BadReply::NotOffered);
        }
        if choice == Choice::Answer && text.as_ref().is_none_or(|text| text.trim().is_empty()) {
            return Err(BadReply::NoText);
        }
        Ok(Command::Decide { gate: self.key.clone(), decision: Decision { choice, text } })
    }

    /// The question, and below it any options, each on a line.
    pub fn question_with_options(&self) -> String {
        let mut shown = self.question.clone();
        if let Some(question) = self.kind.question() {
            shown.extend(question.options.iter().map(|option| format!("\n- {}", option.line())));
            if question.multiple {
                shown += "\nSeveral may be chosen.";
            }
        }
        shown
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
    /// Allow it, and do not ask about it again in this run.
    AllowForRun,
    /// Allow it, and do not ask about it again in any run of this project.
    AllowForProject,
    Refuse,
    /// Go on to a pull request. A later gate shows it, and asks before anything is pushed.
    PullRequest,
    /// Answer an agent's question.
    Answer,
    /// Give the seat to the agent that the offer names.
    HandOver,
    /// Wrap up as planned.
    Finish,
    Stop,
}

impl Choice {
    pub fn allows(self) -> bool {
        matches!(self, Self::Allow | Self::AllowForRun | Self::AllowForProject)
    }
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
