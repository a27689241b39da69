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
    /// How it did on the new tests of the others, if any ran on it.
    #[serde(default)]
    pub rivals_tests: Option<Tally>,
    /// From 0 to 1, if any other agent ranked it.
    pub score: Option<f64>,
    pub seconds: f64,
    pub cost_usd: Option<f64>,
    pub flags: Vec<String>,
    /// As in "3 files, +20 -4".
    pub size: String,
    pub diff: String,
    /// Why it comes first, or why another does.
    #[serde(default)]
    pub why: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
}

impl Tally {
    /// As in "fails 1 of 3".
    pub fn in_words(self) -> String {
        match self {
            Self { passed, failed: 0 } => format!("passes {passed}"),
            Self { passed, failed } => format!("fails {failed} of {}", passed + failed),
        }
    }
}

impl Entrant {
    pub fn table<'a>(entrants: impl IntoIterator<Item = &'a Self>) -> Table {
        let entrants: Vec<&Self> = entrants.into_iter().collect();
        let count = format::plural(entrants.len(), "result");
        let has_grid = entrants.iter().any(|entrant| entrant.rivals_tests.is_some());
        let grid = has_grid.then_some("others' tests");
        let columns = [&count, "tests"].into_iter().chain(grid).chain(["judges", "time", "cost", "changes"]);
        Table {
            name: "results".to_owned(),
            columns: columns.map(str::to_owned).collect(),
            optional_columns: ["time", "cost"].map(str::to_owned).into(),
            rows: entrants.iter().map(|entrant| entrant.row(&entrants, has_grid)).collect(),
            emphasis: if has_grid { Emphasis::Detail } else { Emphasis::Rows },
        }
    }

    fn tests(&self) -> Cell {
        match self.passed {
            _ if self.failure.is_some() => Cell::new("no result", Mark::Muted),
            Some(true) if !self.flags.is_empty() => Cell::new("pass, edited", Mark::Warning),
            Some(true) => Cell::new("pass", Mark::Ok),
            Some(false) => Cell::new("fail", Mark::Error),
            None => Cell::new("not tested", Mark::Muted),
        }
    }

    /// Where the ballots alone would put it.
    fn place_with_judges(&self, all: &[&Self]) -> Option<String> {
        let score = self.score?;
        let scores = all.iter().filter_map(|entrant| entrant.score);
        let place = format::ordinal(1 + scores.clone().filter(|&other| other > score).count());
        let is_tied = scores.filter(|&other| other == score).count() > 1;
        Some(if is_tied { format!("tied {place}") } else { place })
    }

    fn row(&self, all: &[&Self], has_grid: bool) -> Row {
        let plain = |text: Option<String>| Cell::new(text.unwrap_or_else(|| "-".to_owned()), Mark::Plain);
        let mut cells = vec![Cell::new(&self.name, Mark::Plain), self.tests()];
        cells.extend(has_grid.then(|| match self.rivals_tests {
            Some(tally) => Cell::new(tally.in_words(), if tally.failed > 0 { Mark::Error } else { Mark::Ok }),
            None => plain(None),
        }));
        cells.extend([
            plain(self.place_with_judges(all)),
            Cell::new(format::duration(self.seconds), Mark::Plain),
            plain(self.cost_usd.map(format::dollars)),
            Cell::new(&self.size, Mark::Plain),
        ]);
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
            cells,
            detail: failure.chain(flags).collect(),
            diff: Some(RowDiff { seat: self.seat.clone(), title: self.name.clone(), patch: self.diff.clone() }),
            actions: vec![apply, pull_request],
        }
    }
}
