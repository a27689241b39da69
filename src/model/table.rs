//! A table that a workflow fills, and that the dashboard shows in the moderator's pane.

use serde::{Deserialize, Serialize};

use super::{Decision, Gate, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// What its rows are, as in "findings". The footer calls the table this.
    pub name: String,
    pub columns: Vec<String>,
    /// The columns that are left out, in this order, where the last one would have too little room.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub optional_columns: Vec<String>,
    pub rows: Vec<Row>,
    pub emphasis: Emphasis,
}

/// What gets the room when there is too little for both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Emphasis {
    #[default]
    Rows,
    /// The chosen row's detail.
    Detail,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// One for each column.
    pub cells: Vec<Cell>,
    /// Shown beside the table while the row is chosen.
    pub detail: Vec<Detail>,
    /// Shown after the detail, on the diff page, and in its author's pane.
    pub diff: Option<RowDiff>,
    pub actions: Vec<RowAction>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub text: String,
    pub mark: Mark,
}

/// What a cell's colour says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Plain,
    Muted,
    Code,
    Ok,
    Warning,
    Error,
}

/// One block of a row's detail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    Heading(String),
    Markdown(String),
    /// A quiet line just below the block before it.
    Caption(String),
    /// What someone said of the row.
    Quote(String),
    Warning(String),
    Failure(String),
    Script(String),
    /// Part of one file's diff.
    Hunks {
        path: String,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowDiff {
    /// The seat that made it.
    pub seat: String,
    pub title: String,
    pub patch: String,
}

/// A key that answers the open gate for the chosen row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowAction {
    pub key: RowKey,
    pub label: String,
    pub decision: Decision,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<RowQuestion>,
}

/// What the user is asked before a row's decision is sent. They need not answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowQuestion {
    pub title: String,
    /// It comes between the decision's text and the answer.
    pub joiner: String,
}

/// The keys that a row may use, by their names in the keymap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowKey {
    Allow,
    PullRequest,
    Dismiss,
    Regrade,
}

impl Table {
    /// The widest that any column but the last is drawn.
    pub const MAX_CELL_WIDTH: usize = 24;

    pub fn markdown(&self) -> String {
        let cells = |row: &Row| row.cells.iter().map(|cell| cell.text.replace('\n', " ")).collect();
        text::markdown_table(self.columns.clone(), self.rows.iter().map(cells))
    }
}

impl Cell {
    pub fn new(text: impl Into<String>, mark: Mark) -> Self {
        Self { text: text.into(), mark }
    }
}

impl RowAction {
    /// Its decision, with the user's answer to its question on the same line.
    pub fn decision_with(&self, answer: &str) -> Decision {
        let mut decision = self.decision.clone();
        if let (Some(question), Some(text)) = (&self.question, &mut decision.text)
            && !answer.is_empty()
        {
            *text += &format!(" {} {}", question.joiner, answer.replace('\n', " "));
        }
        decision
    }

    pub fn answers(&self, gate: &Gate) -> bool {
        gate.kind.takes_row_actions() && gate.label(self.decision.choice).is_some()
    }
}
