//! The checks of one commit: what they come to, and how they are shown.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::github::{Check, CheckSource, CheckState};
use crate::model::{Cell, Detail, Emphasis, Mark, Row, Table, Verdict, format, text};

/// The worst come first, so those that do not fit have mostly passed.
const MAX_ROWS: usize = 60;
const MAX_NAMED: usize = 5;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    pub commit: String,
    pub list: Vec<Check>,
}

impl Checks {
    /// Adds, as missing, each check that is required or has failed before and is not there.
    pub fn new(commit: &str, mut list: Vec<Check>, required: &BTreeSet<String>, earlier: &Self) -> Self {
        // Otherwise a fix that deletes a failing job would pass.
        let unmended = earlier.list.iter().filter(|check| {
            check.source != CheckSource::Workflow && (is_to_fix(check) || check.state == CheckState::Missing)
        });
        for name in required.iter().chain(unmended.map(|check| &check.name)) {
            if !list.iter().any(|check| check.name == *name && check.source != CheckSource::Workflow) {
                list.push(Check::missing(name));
            }
        }
        list.iter_mut().for_each(|check| check.required = required.contains(&check.name));
        list.sort_by_cached_key(|check| (check.state, check.full_name()));
        Self { commit: commit.to_owned(), list }
    }

    pub fn is_pending(&self) -> bool {
        self.list.iter().any(|check| check.state.is_pending())
    }

    /// Whether none keeps the pull request from being clean.
    pub fn is_green(&self) -> bool {
        !self.list.iter().any(blocks)
    }

    /// Whether one blocks that more waiting would not change.
    pub fn is_red(&self) -> bool {
        let may_yet_start = |check: &Check| check.state == CheckState::Missing && self.is_pending();
        self.list.iter().any(|check| blocks(check) && !check.state.is_pending() && !may_yet_start(check))
    }

    pub fn verdict(&self) -> Option<Verdict> {
        if self.list.is_empty() {
            None
        } else if self.is_red() || self.list.iter().any(|check| check.state == CheckState::Failed) {
            Some(Verdict::Failed)
        } else if self.is_green() {
            Some(Verdict::Passed)
        } else {
            Some(Verdict::Pending)
        }
    }

    pub fn to_fix(&self) -> impl Iterator<Item = &Check> {
        self.list.iter().filter(|check| is_to_fix(check))
    }

    /// As in "1 failed, 2 running, 5 passed".
    pub fn counts(&self) -> String {
        let groups = self.list.chunk_by(|one, other| one.state == other.state);
        groups.map(|group| format!("{} {}", group.len(), group[0].state)).collect::<Vec<_>>().join(", ")
    }

    /// A sentence for a report's headline, with a space before it; or nothing.
    pub fn in_words(&self) -> String {
        if self.list.is_empty() {
            return String::new();
        }
        let faults = self.list.iter().filter(|check| !check.state.is_ok());
        let named: String =
            faults.take(MAX_NAMED).map(|check| format!(" {}: {}.", check.full_name(), state_in_words(check))).collect();
        format!(" Checks of {:.7}: {}.{named}", self.commit, self.counts())
    }

    /// A section for a report, if any check has not passed.
    pub fn markdown(&self) -> String {
        let line = |check: &Check| {
            let required = if check.required { " (required)" } else { "" };
            format!("\n- {}{required}: {}. {}", check.full_name(), state_in_words(check), check.url)
                .trim_end()
                .to_owned()
        };
        let lines: String = self.list.iter().filter(|check| !check.state.is_ok()).map(line).collect();
        if lines.is_empty() { lines } else { format!("\n\n## Checks that have not passed\n{lines}") }
    }

    pub fn table(&self) -> Table {
        let heading = format!("{} of {:.7}", format::plural(self.list.len(), "check"), self.commit);
        Table {
            name: "checks".to_owned(),
            columns: ["state", "required", &heading].map(str::to_owned).into(),
            optional_columns: vec![],
            rows: self.list.iter().take(MAX_ROWS).map(row).collect(),
            emphasis: Emphasis::Rows,
        }
    }
}

fn is_to_fix(check: &Check) -> bool {
    check.state == CheckState::Failed && !check.fails_on_base
}

/// A failure that the base has too is not the pull request's fault, but GitHub still will not merge if it is required.
fn blocks(check: &Check) -> bool {
    !check.state.is_ok() && (check.required || !check.fails_on_base)
}

fn state_in_words(check: &Check) -> String {
    if check.fails_on_base { "fails on the base too".to_owned() } else { check.state.to_string() }
}

fn row(check: &Check) -> Row {
    let (glyph, mark) = match check.state {
        CheckState::Failed if check.fails_on_base => ('✗', Mark::Warning),
        CheckState::Failed | CheckState::Cancelled => ('✗', Mark::Error),
        CheckState::AwaitingApproval => ('◆', Mark::Warning),
        CheckState::Missing => ('○', Mark::Warning),
        CheckState::Running => ('●', Mark::Plain),
        CheckState::Queued | CheckState::Skipped => ('○', Mark::Muted),
        CheckState::Passed => ('✓', Mark::Ok),
    };
    let cells = vec![
        Cell::new(format!("{glyph} {}", state_in_words(check)), mark),
        Cell::new(if check.required { "yes" } else { "" }, Mark::Plain),
        Cell::new(check.full_name(), Mark::Plain),
    ];
    let mut detail = vec![Detail::Heading(check.full_name()), Detail::Script(check.url.clone())];
    if check.source == CheckSource::Expected {
        detail[1] = Detail::Markdown("Nothing has reported on this check yet.".to_owned());
    }
    if !check.summary.is_empty() {
        detail.push(Detail::Quote(text::one_line(&check.summary, 500)));
    }
    Row { cells, detail, ..Row::default() }
}
