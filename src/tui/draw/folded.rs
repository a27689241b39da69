//! Draws the folded seats, each as a line: who it is, how it is doing, and the last thing that it did.

use ratatui::layout::Margin;
use ratatui::widgets::Widget;

use super::{Words, cut, line, pane, status, width};
use crate::config::ThemeRole;
use crate::model::{RunState, SeatState, text};
use crate::term::plain;
use crate::tui::dashboard::Dashboard;
use crate::view_model::{Kind, Pane};

/// As far in as a frame's title is.
const INDENT: usize = 2;
const GAP: usize = 2;
/// Less of a remark than this would say nothing.
const MIN_REMARK_COLUMNS: usize = 20;

impl Dashboard {
    pub(super) fn draw_folded(&mut self, seats: &[String]) {
        let focus = self.focus();
        let state = self.view_model.state();
        let panes = self.view_model.panes();
        let mut lines = vec![];
        for &(index, rect) in &self.view_state.arrangement.lines {
            let seat = &state.seats[&seats[index]];
            let title = pane::title(seat, index, seat.seat.id == focus, &state, rect.width * 2 / 3);
            let mut status = vec![status::of_seat(seat, &panes[&seat.seat.id], &state, false)];
            status.extend(seat.seat.unconfined.then(|| (" · unconfined".to_owned(), ThemeRole::Warning)));
            lines.push((seat, rect, title, status));
        }
        // The moderator's line stands apart, so only the others line up.
        let panelists = || lines.iter().filter(|(seat, ..)| !seat.seat.is_moderator());
        let title_width = panelists().map(|(_, _, title, _)| width(title)).max().unwrap_or(0);
        let status_width = panelists().map(|(.., status)| width(status)).max().unwrap_or(0);
        for (seat, rect, title, status) in &lines {
            let room = usize::from(rect.width).saturating_sub(2 * INDENT);
            let title_room = room.saturating_sub(status_width.max(width(status)) + GAP).max(room / 3);
            let mut words = cut(title, title_room);
            pad(&mut words, title_width.min(title_room));
            let status_start = width(&words);
            words.extend(status.iter().cloned());
            pad(&mut words, status_start + status_width);

            let figures = pane::figures(seat, &panes[&seat.seat.id], room.saturating_sub(width(&words)) / 2);
            let remark_room = room.saturating_sub(width(&words) + width(&figures) + GAP);
            if remark_room >= MIN_REMARK_COLUMNS && !seat.seat.is_moderator() {
                let (remark, role) = remark(seat, &panes[&seat.seat.id], &state);
                words.push((text::one_line(&remark, remark_room), role));
            }
            let area = rect.inner(Margin::new(INDENT as u16, 0));
            line(&words, room + GAP, &self.settings.theme).render(area, &mut self.buffer);
            line(&figures, room, &self.settings.theme).right_aligned().render(area, &mut self.buffer);
        }
    }
}

/// Fills the words out to a column's width, and leaves a gap after it.
fn pad(words: &mut Words, column: usize) {
    words.push((" ".repeat(column.saturating_sub(width(words)) + GAP), ThemeRole::Text));
}

fn remark(seat: &SeatState, pane: &Pane, state: &RunState) -> (String, ThemeRole) {
    // Only a command is folded while it runs.
    if let Some(terminal) = pane.slot.terminal().filter(|_| seat.seat.shell.is_some()) {
        let rows = terminal.screen().lines();
        if let Some(last) = rows.iter().rev().map(|row| plain(row)).find(|row| !row.trim().is_empty()) {
            return (last, ThemeRole::Muted);
        }
    }
    match pane.feed.blocks().last() {
        Some(last) if last.kind == Kind::Failure => (last.text.clone(), ThemeRole::Error),
        Some(last) if last.kind == Kind::Warning => (last.text.clone(), ThemeRole::Warning),
        Some(last) if matches!(last.kind, Kind::Action | Kind::Notice) => (last.text.clone(), ThemeRole::Muted),
        _ => (pane::placeholder(seat, pane, state).unwrap_or_default(), ThemeRole::Muted),
    }
}
