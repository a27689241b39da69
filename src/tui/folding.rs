//! Which seats are folded to a line, so that the panes with something to read have the room.
//!
//! This follows a run's steps and never the length of its text, so panes move only when the work moves on.

use super::dashboard::Dashboard;
use crate::model::{Driver, Event, Record, RunState, Seat};

/// The least width at which several diffs can be read side by side.
const MIN_DIFF_COLUMNS: usize = 40;

impl Dashboard {
    /// For each of the panelists, whether it is folded in a window of this width.
    pub fn folded_seats(&self, panelists: &[String], width: u16) -> Vec<bool> {
        let state = self.view_model.state();
        if state.free_panes || self.view_state.page.is_some() {
            return vec![false; panelists.len()];
        }
        let is_chosen = |seat: &str| self.view_state.chosen.as_deref() == Some(seat);
        let is_scrolled = |seat: &str| self.view_state.views.get(seat).is_some_and(|view| view.window.is_held());
        let is_wanted = |seat: &str| {
            is_chosen(seat) || is_scrolled(seat) || state.seats[seat].taken_over || is_in_step(&state, seat)
        };
        let agents = || panelists.iter().filter(|seat| *seat != Seat::TESTS);
        let has_terminals = self.has_agent_terminals();
        let is_open = |seat: &str| match seat {
            Seat::TESTS if has_terminals => is_chosen(seat),
            Seat::TESTS => is_chosen(seat) || tests_matter(&state, &self.view_model.records()),
            // A folded terminal keeps its size, so these fold together, and then come back as they were.
            _ if has_terminals => !has_rows(&state) || agents().any(|agent| is_wanted(agent)),
            _ => is_wanted(seat) || self.has_news(&state, seat, width),
        };
        let folded: Vec<bool> = panelists.iter().map(|seat| !is_open(seat)).collect();
        // With nothing to read anywhere, the panes wait where they are going to be.
        if folded.iter().all(|&is_folded| is_folded) && self.moderator_is_idle() {
            return panelists.iter().map(|seat| seat == Seat::TESTS && agents().count() > 0).collect();
        }
        folded
    }

    /// Whether the moderator has had nothing to say or show, or there is none.
    pub fn moderator_is_idle(&self) -> bool {
        let state = self.view_model.state();
        let Some(moderator) = state.seats.get(Seat::MODERATOR) else { return true };
        moderator.step.is_none()
            && !moderator.taken_over
            && !has_rows(&state)
            && !is_in_step(&state, Seat::MODERATOR)
            && self.view_model.panes()[Seat::MODERATOR].feed.blocks().is_empty()
    }

    /// Whether an agent's own interface is in a pane, or is going to be. Resizing one makes it draw itself again.
    pub fn has_agent_terminals(&self) -> bool {
        let spec = &self.view_model.spec;
        let is_interactive = |id: &str| spec.agent(id).is_some_and(|agent| agent.driver == Driver::Interactive);
        let state = self.view_model.state();
        spec.native || state.seats.values().any(|held| held.taken_over || is_interactive(&held.seat.agent))
    }

    /// Whether a seat has something to read that the table does not already sum up.
    fn has_news(&self, state: &RunState, seat: &str, width: u16) -> bool {
        let Some(table) = state.table.as_ref().filter(|_| has_rows(state)) else {
            return !self.view_model.panes()[seat].feed.blocks().is_empty();
        };
        let step = state.seats[seat].step.as_ref().and_then(|key| state.steps.get_index_of(key));
        if step.is_some_and(|step| step >= state.steps_before_table) {
            return true;
        }
        let mut diffs: Vec<_> = table.rows.iter().filter_map(|row| row.diff.as_ref()).collect();
        if diffs.len() * MIN_DIFF_COLUMNS > width.into() {
            // There is room for one. It is the chosen row's, unless the user has turned to another seat.
            let is_on_table = self.focus() == Seat::MODERATOR;
            diffs =
                self.chosen_row(state).and_then(|row| row.diff.as_ref()).filter(|_| is_on_table).into_iter().collect();
        }
        diffs.iter().any(|diff| diff.seat == seat)
    }
}

/// Whether the workflow is not waiting. An agent's question holds up only its own turn, and must not move the panes.
pub fn is_working(state: &RunState) -> bool {
    state.is_live() && state.gates.iter().all(|gate| gate.kind.seat().is_some())
}

fn has_rows(state: &RunState) -> bool {
    super::table::rows_in(state) > 0
}

/// Whether the seat, or a copy that drafts for it, takes part in a step that is under way.
fn is_in_step(state: &RunState, seat: &str) -> bool {
    let helps = |other: &String| state.seats.get(other).is_some_and(|held| held.seat.helps.as_deref() == Some(seat));
    state.open_steps().flat_map(|step| &step.step.seats).any(|other| other == seat || helps(other))
}

/// The Tests pane is worth its room while testing is all that goes on, and after a failure that no table sums up.
fn tests_matter(state: &RunState, records: &[Record]) -> bool {
    let is_table = |event: &Event| matches!(event, Event::Noted { note, .. } if note.is_table());
    let newest_first = || records.iter().rev().map(|record| &record.event).take_while(|event| !is_table(event));
    let moves_on = |event: &Event| match event {
        Event::StepOpened(_) => true,
        Event::GateOpened(gate) => gate.kind.seat().is_none(),
        _ => false,
    };
    let is_testing = is_working(state)
        && state.open_steps().next().is_none()
        && newest_first()
            .take_while(|event| !moves_on(event))
            .any(|event| matches!(event, Event::ExecutionStarted { .. }));
    let has_failed = newest_first()
        .skip_while(|event| !matches!(event, Event::Executed { .. }))
        .take_while(|event| !moves_on(event))
        .any(|event| matches!(event, Event::Executed { execution, .. } if !execution.passed()));
    is_testing || has_failed
}
