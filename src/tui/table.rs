//! The workflow's table, which the moderator's pane shows to choose from.

use super::dashboard::Dashboard;
use crate::config::Action;
use crate::model::{Detail, Event, Note, Row, RowAction, RowKey, RunState, Seat};
use crate::term::TerminalSlot;
use crate::view_model::{Kind, Pane, diff};

#[derive(Default)]
pub struct TableView {
    pub is_shown: bool,
    pub row: usize,
    /// All about the chosen row. It stands in for the moderator's text, so it scrolls and is searched as that is.
    pub detail: Option<Pane>,
}

pub fn rows_in(state: &RunState) -> usize {
    state.table.as_ref().map_or(0, |table| table.rows.len())
}

impl Dashboard {
    /// The pane shows whichever came last: the table, or words.
    pub fn follow_table(&mut self, event: &Event) {
        match event {
            Event::Noted { note, .. } if note.is_table() => self.show_table(true),
            Event::Noted { note: Note::Say { .. } | Note::Diff { .. }, .. } => self.show_table(false),
            Event::CallStarted { seat, .. } if seat == Seat::MODERATOR => self.show_table(false),
            Event::Finished(outcome) if outcome.error.is_some() => self.show_table(false),
            _ => {}
        }
    }

    pub fn show_table(&mut self, wanted: bool) {
        if !self.view_state.table.is_shown && !wanted {
            return;
        }
        let state = self.view_model.state();
        self.view_state.table.row = self.view_state.table.row.min(rows_in(&state).saturating_sub(1));
        let shown = if wanted { self.chosen_row(&state) } else { None };
        self.view_state.table.is_shown = shown.is_some();
        self.view_state.table.detail = shown.map(detail);
        self.view_state.views.remove(Seat::MODERATOR);
        self.view_state.search.take_if(|search| search.seat == Seat::MODERATOR);
    }

    pub fn is_in_table(&self) -> bool {
        self.view_state.table.is_shown && self.focus() == Seat::MODERATOR
    }

    pub fn move_in_table(&mut self, by: isize) {
        self.view_state.table.row = self.view_state.table.row.saturating_add_signed(by);
        self.show_table(true);
    }

    pub fn chosen_row<'a>(&self, state: &'a RunState) -> Option<&'a Row> {
        state.table.as_ref()?.rows.get(self.view_state.table.row)
    }

    /// The chosen row's actions that answer the open gate, each with its key.
    pub fn row_actions<'a>(&self, state: &'a RunState) -> Vec<(Action, &'a RowAction)> {
        let (Some(gate), Some(row)) = (state.gates.first(), self.chosen_row(state)) else { return vec![] };
        let with_key = |action: &'a RowAction| match action.key {
            // It is the gate's own key, and must not act on another row because this one is out of sight.
            RowKey::Allow => Some((Action::Allow, action)),
            RowKey::PullRequest => Some((Action::PullRequest, action)),
            RowKey::Dismiss => self.view_state.table.is_shown.then_some((Action::Dismiss, action)),
            RowKey::Regrade => self.view_state.table.is_shown.then_some((Action::Regrade, action)),
        };
        row.actions.iter().filter(|action| action.answers(gate)).filter_map(with_key).collect()
    }

    /// What a key does for the chosen row, if the row has that key, and the gate that it answers.
    pub fn row_action(&self, pressed: Action) -> Option<(String, RowAction)> {
        let state = self.view_model.state();
        let (_, action) = self.row_actions(&state).into_iter().find(|(key, _)| *key == pressed)?;
        Some((state.gates.first()?.key.clone(), action.clone()))
    }
}

fn detail(row: &Row) -> Pane {
    let mut pane = Pane::new(false, TerminalSlot::new(Default::default()));
    pane.bookmark = Some(0);
    let feed = &mut pane.feed;
    for block in &row.detail {
        match block {
            Detail::Heading(text) => feed.push(Kind::Heading, text),
            Detail::Markdown(text) => feed.append(Kind::Markdown, text),
            Detail::Caption(text) => feed.push_joined(Kind::Notice, text.clone(), None),
            Detail::Quote(text) => feed.push(Kind::Steer, text),
            Detail::Warning(text) => feed.push(Kind::Warning, text),
            Detail::Failure(text) => feed.push(Kind::Failure, text),
            Detail::Script(text) => feed.push(Kind::Console, text),
            Detail::Hunks { path, text } => diff::fill_hunks(feed, path, &text.lines().collect::<Vec<_>>()),
        }
    }
    if let Some(changes) = &row.diff {
        diff::fill(feed, &changes.patch);
    }
    pane
}
