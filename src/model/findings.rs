//! A review's findings as the journal has them, and as a table.

use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

use super::finding::BECAUSE;
use super::{
    Cell, Choice, Decision, Detail, Emphasis, Finding, Mark, Row, RowAction, RowKey, RowQuestion, Severity, Standing,
    Table, format,
};

/// All the findings of one review, as they now stand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// Counted from 1 within the run.
    pub review: u32,
    /// The agents are done with them, and only the user changes them now.
    pub is_final: bool,
    pub list: Vec<Finding>,
}

impl Findings {
    pub fn table(&self) -> Table {
        let count = format::plural(self.list.len(), "finding");
        Table {
            name: "findings".to_owned(),
            columns: ["severity", "place", "who", "state", &count].map(str::to_owned).into(),
            optional_columns: ["who", "place"].map(str::to_owned).into(),
            rows: self.list.iter().map(row).collect(),
            emphasis: Emphasis::Detail,
        }
    }
}

fn row(finding: &Finding) -> Row {
    Row { cells: cells(finding), detail: detail(finding), diff: None, actions: actions(finding) }
}

fn cells(finding: &Finding) -> Vec<Cell> {
    let severity = match finding.severity {
        Severity::Critical => Mark::Error,
        Severity::Major => Mark::Warning,
        Severity::Minor => Mark::Muted,
    };
    let state = match finding.state {
        Standing::Failing | Standing::Proven => Mark::Error,
        Standing::Confirmed => Mark::Warning,
        Standing::Requested | Standing::Older | Standing::Unverified | Standing::Refuted => Mark::Plain,
    };
    // The end of a path says more than its start.
    let place = finding.place();
    let place = match place.rsplit_once('/') {
        Some((_, name)) if place.width() > Table::MAX_CELL_WIDTH => name,
        _ => place.as_str(),
    };
    let mut cells = vec![
        Cell::new(finding.severity.to_string(), severity),
        Cell::new(place, Mark::Code),
        Cell::new(finding.raised_by.join(","), Mark::Plain),
        Cell::new(finding.state_in_words(), state),
        Cell::new(&finding.title, Mark::Plain),
    ];
    if !finding.stands() {
        cells.iter_mut().for_each(|cell| cell.mark = Mark::Muted);
    }
    cells
}

fn detail(finding: &Finding) -> Vec<Detail> {
    let mut detail = vec![Detail::Markdown(format!("**{}**", finding.title))];
    // A narrow table leaves these two out.
    let who = (!finding.raised_by.is_empty()).then(|| format!("raised by {}", finding.raised_by.join(", ")));
    let origin: Vec<String> = finding.path.as_ref().map(|_| finding.place()).into_iter().chain(who).collect();
    detail.extend((!origin.is_empty()).then(|| Detail::Caption(origin.join(" · "))));
    detail.push(Detail::Markdown(finding.detail.clone()));
    if let Some(dismissal) = &finding.dismissal {
        let when = if dismissal.is_recalled { " before" } else { "" };
        detail.insert(0, Detail::Quote(format!("You dismissed this{when}: {}", dismissal.reason)));
    }
    detail.extend(
        finding.suggestion.as_ref().map(|suggestion| Detail::Markdown(format!("\n\n{}", suggestion.as_markdown()))),
    );
    if !finding.reason.is_empty() {
        let verifier = finding.verifier.as_ref().map(|agent| format!("{agent}: ")).unwrap_or_default();
        detail.push(Detail::Quote(format!("{verifier}{}", finding.reason)));
    }
    if !finding.excerpt.is_empty() {
        detail.push(Detail::Heading(finding.place()));
        detail.push(Detail::Hunks { path: finding.path.clone().unwrap_or_default(), text: finding.excerpt.clone() });
    }
    if let Some(check) = &finding.check {
        detail.push(Detail::Heading("Check".to_owned()));
        detail.push(Detail::Script(check.clone()));
    }
    detail
}

/// Each sends the one line of the grades that it changes.
fn actions(finding: &Finding) -> Vec<RowAction> {
    let action = |key, label: &str, changed: Finding| RowAction {
        key,
        label: label.to_owned(),
        decision: Decision {
            choice: Choice::Edit,
            text: Some(Finding::grades(&[Finding { dismissal: None, ..changed }])),
        },
        question: None,
    };
    let severity = match finding.severity {
        Severity::Critical => Severity::Major,
        Severity::Major => Severity::Minor,
        Severity::Minor => Severity::Critical,
    };
    let dismiss = if finding.dismissed { "bring back" } else { "dismiss" };
    let is_from_reviewer = !matches!(finding.state, Standing::Requested | Standing::Failing);
    let question = (is_from_reviewer && !finding.dismissed).then(|| RowQuestion {
        title: "Why? With a reason, later reviews leave it out too".to_owned(),
        joiner: BECAUSE.to_owned(),
    });
    let toggled = Finding { dismissed: !finding.dismissed, ..finding.clone() };
    let standing = Finding { dismissed: false, ..finding.clone() };
    let regrade = match finding.state {
        Standing::Older => action(RowKey::Regrade, "make it block", Finding { state: Standing::Proven, ..standing }),
        _ => action(RowKey::Regrade, "regrade", Finding { severity, ..standing }),
    };
    vec![RowAction { question, ..action(RowKey::Dismiss, dismiss, toggled) }, regrade]
}
