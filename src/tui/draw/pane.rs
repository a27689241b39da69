use std::rc::Rc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Modifier, Style};

use super::{Frame, Words, status, width, words};
use crate::board::{Doing, Kind};
use crate::config::{Role, Theme};
use crate::model::{RunState, SeatState, format};
use crate::term::Size;
use crate::tui::blocks::FeedLines;
use crate::tui::dashboard::Dashboard;
use crate::tui::markdown::{glyphs, styled, wrap};

/// Lines of prose longer than this are hard to read.
const LONGEST_LINE: u16 = 140;

/// The inside of a pane's frame. A wide one can spare a column of air on each side.
pub fn text_area(pane: Rect) -> Rect {
    let area = pane.inner(Margin::new(if pane.width >= 32 { 2 } else { 1 }, 1));
    Rect { width: area.width.min(LONGEST_LINE), ..area }
}

impl Dashboard {
    pub fn draw_pane(&mut self, id: &str, index: usize, rect: Rect) {
        let (board, focused) = (Rc::clone(&self.board), self.focus() == id);
        let (state, panes, theme) = (board.state(), board.panes(), &self.settings.theme);
        let (seat, pane, area) = (&state.seats[id], &panes[id], text_area(rect));
        let view = self.views.entry(id.to_owned()).or_default();
        view.drawn = pane.feed.revision();

        let running = state.latest_call(id).is_some_and(|call| call.running_since.is_some());
        let placeholder = match pane.feed.blocks().last() {
            None => Some(status::awaited(&state)),
            Some(last) if last.kind == Kind::Heading && running && pane.doing == Doing::Starting => {
                Some(format!("Starting {}…", seat.seat.name))
            }
            Some(last) if last.kind == Kind::Heading && running => Some("Waiting for its first words…".to_owned()),
            Some(_) => None,
        };
        let placeholder = placeholder.map(|text| glyphs(&text, Role::Muted.into()));
        let extra: Vec<String> =
            placeholder.iter().flat_map(|text| wrap(text, area.width.max(2).into())).map(styled).collect();
        view.cache.set_width(area.width);
        view.window.height = usize::from(area.height).saturating_sub(extra.len());
        let mut shown = view.window.show(&mut FeedLines::new(pane, &mut view.cache));
        if !shown.more_below {
            shown.rows.extend(extra);
        }
        if area.width >= 2 && area.height >= 1 {
            shown.rows.truncate(area.height.into());
            copy_cells(
                view.screen_of(&shown.rows, Size { rows: area.height, cols: area.width }),
                area,
                theme,
                &mut self.buffer,
            );
        }

        let mut status = vec![status::of_seat(seat, pane, &state)];
        if seat.seat.unconfined {
            status.extend([(" · ".to_owned(), Role::Muted), ("unconfined".to_owned(), Role::Warning)]);
        }
        let room = usize::from(rect.width).saturating_sub(width(&status) + 6);
        let top = (title(seat, index, focused, &state, rect.width), vec![]);
        let figures = if shown.more_below { words("↓ more", Role::Key) } else { figures(seat, room) };
        Frame { border: if focused { Role::Focus } else { Role::Border }, top, bottom: (status, figures) }.draw(
            rect,
            theme,
            &mut self.buffer,
        );
    }
}

fn title(seat: &SeatState, index: usize, focused: bool, state: &RunState, pane_width: u16) -> Words {
    let mark = if focused { "▸" } else { "" };
    if !seat.seat.is_moderator() {
        let role = seat.role.as_ref().map(|role| (format!(" · {role}"), Role::Text));
        return [(format!("{mark}{} {}", index + 1, seat.seat.name), Role::of_seat(index))]
            .into_iter()
            .chain(role)
            .collect();
    }
    let mut title = vec![(format!("{mark}Moderator"), Role::Accent), (format!(" · {}", seat.seat.name), Role::Text)];
    let mut phases = phases(state);
    // The oldest phases give way first.
    while phases.len() > 1
        && width(&title) + phases.iter().map(|(name, _)| name.chars().count() + 3).sum::<usize>() + 4
            > pane_width.into()
    {
        phases.remove(0);
    }
    for (number, phase) in phases.into_iter().enumerate() {
        title.extend([(if number == 0 { " ─ " } else { " › " }.to_owned(), Role::Border), phase]);
    }
    title
}

fn phases(state: &RunState) -> Words {
    let last = state.phases.len().saturating_sub(1);
    let reached = state.phases.iter().enumerate().map(|(index, name)| match &state.outcome {
        Some(outcome) if index == last && outcome.error.is_some() => (format!("{name} ✗"), Role::Error),
        None if index == last => (format!("{name} ●"), Role::Busy),
        _ => (format!("{name} ✓"), Role::Muted),
    });
    reached.chain(state.upcoming.iter().map(|name| (name.clone(), Role::Muted))).collect()
}

/// As many of the seat's figures as fit.
fn figures(seat: &SeatState, room: usize) -> Words {
    let mut figures = format::usage(seat.usage);
    while figures.join(" · ").chars().count() > room {
        figures.pop();
    }
    words(figures.join(" · "), Role::Muted)
}

/// Copies a screen whose colour numbers are roles.
fn copy_cells(screen: &vt100::Screen, area: Rect, theme: &Theme, buffer: &mut Buffer) {
    for position in area.positions() {
        let Some(cell) = screen.cell(position.y - area.y, position.x - area.x).filter(|cell| cell.has_contents())
        else {
            continue;
        };
        let role = if let vt100::Color::Idx(index) = cell.fgcolor() { Role::from_repr(index) } else { None };
        let mut style = role.map_or(Style::new(), |role| theme[role]);
        style.add_modifier |= if cell.bold() { Modifier::BOLD } else { Modifier::empty() };
        style.add_modifier |= if cell.italic() { Modifier::ITALIC } else { Modifier::empty() };
        buffer[position].set_symbol(cell.contents()).set_style(style);
    }
}
