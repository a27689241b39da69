//! The results of a race. They are here because stored runs of format 1 hold them.

use serde::{Deserialize, Serialize};

use super::{Cell, Choice, Decision, Detail, Emphasis, Mark, Row, RowAction, RowDiff, RowKey, Table, format};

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
        let score = self.score.map(|score| format!("{:.0}%", 100.0 * score));
        let cost = self.cost_usd.map(format::dollars);
        let or_unknown = |figure: Option<String>| figure.unwrap_or_else(|| "-".to_owned());
        [
            self.name.clone(),
            tests.to_owned(),
            or_unknown(score),
            format::duration(self.seconds),
            or_unknown(cost),
            self.size.clone(),
        ]
    }

    pub fn table<'a>(entrants: impl IntoIterator<Item = &'a Self>) -> Table {
        let rows: Vec<Row> = entrants.into_iter().map(Self::row).collect();
        let count = format::plural(rows.len(), "result");
        Table {
            name: "results".to_owned(),
            columns: [&count, "tests", "rank", "time", "cost", "changes"].map(str::to_owned).into(),
            rows,
            emphasis: Emphasis::Rows,
        }
    }

    fn row(&self) -> Row {
        let [name, mut tests, rank, time, cost, changes] = self.cells().map(|text| Cell::new(text, Mark::Plain));
        tests.mark = match self.passed {
            Some(true) => Mark::Ok,
            Some(false) => Mark::Error,
            None => Mark::Muted,
        };
        let failure = self.failure.iter().cloned().map(Detail::Failure);
        let flags = self.flags.iter().cloned().map(Detail::Warning);
        let apply = RowAction {
            question: None,
            key: RowKey::Allow,
            label: format!("apply {}", self.name),
            decision: Decision { choice: Choice::Allow, text: Some(self.seat.clone()) },
        };
        let pull_request = RowAction {
            question: None,
            key: RowKey::PullRequest,
            label: "pull request".to_owned(),
            decision: Decision { choice: Choice::PullRequest, text: Some(self.seat.clone()) },
        };
        Row {
            cells: vec![name, tests, rank, time, cost, changes],
            detail: failure.chain(flags).collect(),
            diff: Some(RowDiff { seat: self.seat.clone(), title: self.name.clone(), patch: self.diff.clone() }),
            actions: vec![apply, pull_request],
        }
    }
}
