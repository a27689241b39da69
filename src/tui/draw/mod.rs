//! Draws the dashboard into its buffer.

mod bars;
mod boxes;
mod calls;
mod cells;
mod diff;
mod folded;
mod home;
mod mentions;
mod needs;
mod pane;
mod positions;
mod question;
mod status;
mod table;

use std::rc::Rc;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Widget};
use ratatui_textarea::TextArea;
use unicode_width::UnicodeWidthStr;

pub use self::home::draw_home;
pub use self::pane::Canvas;
use super::dashboard::Dashboard;
use super::editor::CARET;
use super::layout;
use super::painter::Cursor;
use crate::config::{Theme, ThemeRole};
use crate::model::text;

/// While the user types, a frame goes out in as many parts as this, so that no echo waits behind a whole one.
const PARTS_WHILE_TYPING: usize = 8;

/// Pieces of one row of text, each in the style of its role.
type Words = Vec<(String, ThemeRole)>;

impl Dashboard {
    pub fn draw_everything(&mut self) {
        let area = self.buffer.area;
        self.cursor = None;
        self.undrawn.clear();
        self.refresh_page();
        clear(&mut self.buffer, area, &self.settings.theme);
        self.view_state.views.values_mut().for_each(|view| view.canvas = Canvas::default());
        if area.height < 3 || area.width < 4 {
            self.view_state.arrangement = Default::default();
            return;
        }
        let footer = Rect { y: area.bottom() - 1, height: 1, ..area };
        let body = Rect { y: 1, height: area.height - 2, ..area };
        let body = Rect { height: body.height - self.draw_question(body), ..body };

        let seats = self.seats();
        if self.diff().is_some() {
            self.view_state.arrangement = Default::default();
            self.draw_diff(body);
        } else {
            let needs = self.needs(&seats, body);
            self.view_state.arrangement = layout::arrange(body, &needs);
        }
        for (index, rect) in self.view_state.arrangement.panes.clone() {
            if let Some(seat) = seats.get(index) {
                self.draw_pane(seat, index, rect);
            }
        }
        self.draw_folded(&seats);
        if let Some(rect) = self.view_state.arrangement.positions {
            positions::draw(&self.view_model.state(), rect, &self.settings, &mut self.buffer);
        }
        self.draw_header(Rect { height: 1, ..area });
        self.draw_footer(footer);
        self.draw_overlay(Rect { height: area.height - 2, ..body });
        self.draw_notice(footer);
    }

    pub fn draw_changed_panes(&mut self, only_typed_in: bool) {
        let seats = self.seats();
        let view_model = Rc::clone(&self.view_model);
        let mut panes = self.view_state.arrangement.panes.clone();
        let share = panes.len().div_ceil(PARTS_WHILE_TYPING);
        panes.retain(|&(index, _)| {
            let Some(seat) = seats.get(index) else { return false };
            let revision = view_model.panes().get(seat).map(|pane| pane.revision());
            self.view_state.views.get(seat).zip(revision).is_some_and(|(view, revision)| view.drawn != revision)
        });
        let is_typed_in = |index: usize| self.keyboard.seat() == Some(&seats[index]);
        if only_typed_in {
            panes.retain(|&(index, _)| is_typed_in(index));
        } else if self.keyboard.was_just_used() {
            if self.undrawn.is_empty() {
                self.undrawn = panes.iter().map(|&(index, _)| index).filter(|&index| !is_typed_in(index)).collect();
            }
            let part = self.undrawn.split_off(self.undrawn.len().saturating_sub(share));
            panes.retain(|(index, _)| part.contains(index) || is_typed_in(*index));
        } else {
            self.undrawn.clear();
        }
        panes.into_iter().for_each(|(index, rect)| self.draw_pane(&seats[index], index, rect));
    }
}

fn clear(buffer: &mut Buffer, area: Rect, theme: &Theme) {
    let mut blank = Cell::EMPTY;
    blank.set_style(theme[ThemeRole::Text]);
    area.intersection(buffer.area).rows().for_each(|row| cells_in(buffer, row).fill(blank.clone()));
}

/// Draws a text box, and returns its caret. An input method shows what is being composed at the terminal's cursor.
fn draw_text_box(text: &TextArea, area: Rect, buffer: &mut Buffer) -> Option<Cursor> {
    text.render(area, buffer);
    // The widget does not say how far it has scrolled, but it marks the caret's cell.
    let caret = area.positions().find(|&at| buffer[at].modifier.contains(CARET))?;
    buffer[caret].modifier.remove(CARET);
    Some(Cursor { x: caret.x, y: caret.y, style: 0 })
}

/// A line that parts two areas. It is one cell wide or one high.
fn rule(area: Rect, theme: &Theme, buffer: &mut Buffer) {
    let stroke = if area.width == 1 { "│" } else { "─" };
    area.positions().for_each(|at| _ = buffer[at].set_symbol(stroke).set_style(theme[ThemeRole::Border]));
}

/// The cells of one row, which has to be inside the buffer.
fn cells_in(buffer: &mut Buffer, row: Rect) -> &mut [Cell] {
    let start = usize::from(row.y) * usize::from(buffer.area.width) + usize::from(row.x);
    &mut buffer.content[start..start + usize::from(row.width)]
}

fn words(text: impl Into<String>, role: ThemeRole) -> Words {
    vec![(text.into(), role)]
}

fn width(words: &Words) -> usize {
    words.iter().map(|(text, _)| text.width()).sum()
}

/// The printable words, cut to fit.
fn cut(words: &Words, mut room: usize) -> Words {
    let pieces = words.iter().map(|(text, role)| {
        let fitted = text::fit(&text::printable(text), room).into_owned();
        room = room.saturating_sub(text.width());
        (fitted, *role)
    });
    pieces.collect()
}

/// The words as a line, cut to fit.
fn line(words: &Words, room: usize, theme: &Theme) -> Line<'static> {
    cut(words, room).into_iter().map(|(text, role)| Span::styled(text, theme[role])).collect()
}

/// A rounded box with words on its top and bottom edges.
#[derive(Default, PartialEq)]
struct Frame {
    border: ThemeRole,
    top: (Words, Words),
    bottom: (Words, Words),
}

impl Frame {
    fn draw(&self, area: Rect, theme: &Theme, buffer: &mut Buffer) {
        Block::bordered().border_type(BorderType::Rounded).border_style(theme[self.border]).render(area, buffer);
        let room = usize::from(area.width.saturating_sub(4));
        for (y, (left, right)) in [(area.y, &self.top), (area.bottom().saturating_sub(1), &self.bottom)] {
            // The right side gives way first.
            let right = Some(right).filter(|right| width(left) + width(right) + 2 <= room);
            for (words, at_right) in [(Some(left), false), (right, true)] {
                let Some(line) = words.map(|words| line(words, room, theme)).filter(|line| line.width() > 0) else {
                    continue;
                };
                let span = line.width() as u16 + 2;
                let label =
                    Rect { x: if at_right { area.right() - 1 - span } else { area.x + 1 }, y, width: span, height: 1 };
                clear(buffer, label, theme);
                line.render(Rect { x: label.x + 1, width: span - 2, ..label }, buffer);
            }
        }
    }
}
