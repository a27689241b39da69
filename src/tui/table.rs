//! The findings of a review, or the results of a race, which the moderator's pane shows as a table to choose from.

use super::dashboard::Dashboard;
use crate::board::{Kind, Pane, diff};
use crate::model::{Choice, Command, Decision, Entrant, Event, Finding, Note, RunState, Seat, Severity};
use crate::term::Mount;

#[derive(Default)]
pub struct Table {
    pub is_shown: bool,
    pub row: usize,
    /// All about the chosen row. It stands in for the moderator's text, so it scrolls and is searched as that is.
    pub detail: Option<Pane>,
}

pub fn rows_in(state: &RunState) -> usize {
    state.findings.as_ref().map_or(state.standings.len(), Vec::len)
}

impl Dashboard {
    /// The pane shows whichever came last: the table, or words.
    pub fn follow_table(&mut self, event: &Event) {
        match event {
            Event::Noted { note: Note::Findings(_) | Note::Standings(_), .. } => self.show_table(true),
            Event::Noted { note: Note::Say { .. } | Note::Diff { .. }, .. } => self.show_table(false),
            Event::CallStarted { seat, .. } if seat == Seat::MODERATOR => self.show_table(false),
            Event::Finished(outcome) if outcome.error.is_some() => self.show_table(false),
            _ => {}
        }
    }

    pub fn show_table(&mut self, wanted: bool) {
        let state = self.board.state();
        let (table, rows) = (&mut self.sight.table, rows_in(&state));
        if table.is_shown || wanted {
            (table.is_shown, table.row) = (wanted && rows > 0, table.row.min(rows.saturating_sub(1)));
            table.detail = table.is_shown.then(|| detail(&state, table.row));
            self.sight.views.remove(Seat::MODERATOR);
            self.sight.search.take_if(|search| search.seat == Seat::MODERATOR);
        }
    }

    pub fn is_in_table(&self) -> bool {
        self.sight.table.is_shown && self.focus() == Seat::MODERATOR
    }

    pub fn move_in_table(&mut self, by: isize) {
        self.sight.table.row = self.sight.table.row.saturating_add_signed(by);
        self.show_table(true);
    }

    pub fn chosen_finding<'a>(&self, state: &'a RunState) -> Option<&'a Finding> {
        state.findings.as_ref()?.get(self.sight.table.row).filter(|_| self.sight.table.is_shown)
    }

    pub fn chosen_entrant<'a>(&self, state: &'a RunState) -> Option<&'a Entrant> {
        state.standings.get(self.sight.table.row)
    }

    /// Sends the one line of the grades that a key changes.
    pub fn grade(&self, gate: String, regrades: bool) {
        let Some(mut finding) = self.chosen_finding(&self.board.state()).cloned() else { return };
        (finding.dismissed, finding.severity) = match (regrades, finding.severity) {
            (false, severity) => (!finding.dismissed, severity),
            (true, Severity::Critical) => (false, Severity::Major),
            (true, Severity::Major) => (false, Severity::Minor),
            (true, Severity::Minor) => (false, Severity::Critical),
        };
        let decision = Decision { choice: Choice::Edit, text: Some(Finding::grades(&[finding])) };
        (self.control)(Command::Decide { gate, decision });
    }
}

fn detail(state: &RunState, row: usize) -> Pane {
    let mut pane = Pane::new(false, Mount::new(Default::default()));
    pane.bookmark = Some(0);
    if let Some(finding) = state.findings.as_ref().and_then(|findings| findings.get(row)) {
        pane.feed.append(Kind::Markdown, &format!("**{}**\n\n{}", finding.title, finding.detail));
        if !finding.reason.is_empty() {
            let verifier = finding.verifier.as_ref().map(|agent| format!("{agent}: ")).unwrap_or_default();
            pane.feed.push(Kind::Steer, &format!("{verifier}{}", finding.reason));
        }
        if !finding.excerpt.is_empty() {
            pane.feed.push(Kind::Heading, &finding.place());
            let lines: Vec<&str> = finding.excerpt.lines().collect();
            diff::fill_hunks(&mut pane.feed, finding.path.as_deref().unwrap_or_default(), &lines);
        }
        if let Some(check) = &finding.check {
            pane.feed.push(Kind::Heading, "Check");
            pane.feed.push(Kind::Console, check);
        }
    } else if let Some(entrant) = state.standings.get(row) {
        entrant.failure.iter().for_each(|failure| pane.feed.push(Kind::Failure, failure));
        entrant.flags.iter().for_each(|flag| pane.feed.push(Kind::Warning, flag));
        diff::fill(&mut pane.feed, &entrant.diff);
    }
    pane
}
