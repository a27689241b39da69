//! How much room each part of the dashboard asks for.

use ratatui::layout::Rect;

use super::{pane, positions};
use crate::model::{Emphasis, Seat, Status};
use crate::tui::blocks::FeedLines;
use crate::tui::dashboard::Dashboard;
use crate::tui::folding::is_working;
use crate::tui::layout::{self, Moderator, Needs, Shape};
use crate::tui::table::rows_in;
use crate::tui::view::Lines;

/// The frame, the headings, the rule, and the first rows of the detail.
const ROWS_AROUND_TABLE: usize = 7;

impl Dashboard {
    pub(super) fn needs(&mut self, seats: &[String], body: Rect) -> Needs {
        let focus = self.focus();
        let has_moderator = seats.last().is_some_and(|seat| seat == Seat::MODERATOR);
        let panelists = &seats[..seats.len() - usize::from(has_moderator)];
        let is_folded = self.folded_seats(panelists, body.width);
        let (folded, open): (Vec<usize>, Vec<usize>) = (0..panelists.len()).partition(|&index| is_folded[index]);
        let is_chosen = self.view_state.chosen.as_deref() == Some(Seat::MODERATOR);
        let moderator = if !has_moderator {
            None
        } else if self.moderator_is_idle() && !is_chosen && !open.is_empty() && !self.has_agent_terminals() {
            Some(Moderator::Line)
        } else {
            let positions = self.positions_shape(body.width);
            let area = Rect { height: body.height - layout::rows_of_lines(body, folded.len()), ..body };
            Some(Moderator::Pane { rows: self.moderator_rows(area, positions), positions })
        };
        Needs {
            open,
            folded,
            moderator,
            focus: seats.iter().position(|seat| *seat == focus).unwrap_or(0),
            layout: self.settings.layout,
            zoomed: self.view_state.zoomed,
        }
    }

    fn positions_shape(&self, width: u16) -> Option<Shape> {
        let state = self.view_model.state();
        if self.view_state.table.is_shown || state.diff.is_some() { None } else { positions::shape(&state, width) }
    }

    /// While the panel works it has most of the room. When the run waits, what the moderator said comes first.
    fn moderator_rows(&mut self, area: Rect, positions: Option<Shape>) -> u16 {
        let share = |fifths: u16| area.height * fifths / 5;
        let usual = (area.height * 3 / 10).max(6);
        let state = self.view_model.state();
        let is_working = is_working(&state);
        let has_table = self.view_state.table.is_shown;
        if self.has_agent_terminals() {
            let has_own = state.seats[Seat::MODERATOR].taken_over
                || self.view_model.panes()[Seat::MODERATOR].slot.terminal().is_some();
            return if has_own || has_table { usual.max(share(2)) } else { usual };
        }
        if has_table {
            let is_detailed = state.table.as_ref().is_some_and(|table| table.emphasis == Emphasis::Detail);
            if is_working {
                return usual.max(share(2));
            }
            let wanted = if is_detailed { usize::MAX } else { rows_in(&state) + ROWS_AROUND_TABLE };
            return usual.max(wanted.clamp(share(2).into(), share(3).into()) as u16);
        }
        let is_with_panel = state.open_steps().any(|step| step.step.seats != [Seat::MODERATOR]);
        let (least, most) = match state.status() {
            _ if is_working && is_with_panel && positions != Some(Shape::Box) => (0, usual),
            _ if is_working => return usual,
            Status::Waiting if state.diff.is_some() => (usual, share(3)),
            Status::Waiting => (usual, area.height / 2),
            _ => (usual, share(4)),
        };
        drop(state);
        let width = layout::moderator_width(area.width, positions);
        let wanted = self.unread_rows(Rect { width, ..area }) + usize::from(positions == Some(Shape::Line));
        (wanted.min(most.into()) as u16).max(least)
    }

    /// The height of a pane that shows all the moderator's latest words, or enough to fill the area.
    fn unread_rows(&mut self, area: Rect) -> usize {
        let panes = self.view_model.panes();
        let pane = &panes[Seat::MODERATOR];
        let cache = &mut self.view_state.views.entry(Seat::MODERATOR.to_owned()).or_default().cache;
        cache.set_width(pane::text_area(area).width);
        let mut lines = FeedLines::new(pane, cache);
        let first = pane.bookmark.unwrap_or(0);
        let blocks = (first..lines.blocks().end).take(area.height.into());
        let rows: usize = blocks.map(|block| lines.rows(block).len()).sum();
        // The frame has two rows, and the gap above a later block is not shown.
        rows + 2 - usize::from(first > 0)
    }
}
