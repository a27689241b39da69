//! Copying a selection or a whole answer, to the clipboard or to a file.

use std::io::Write;
use std::ops::Range;

use unicode_width::UnicodeWidthChar;

use crate::config::Action;
use crate::host::ClientRequest;
use crate::model::{Event, Note, Seat, text};
use crate::term::plain;
use crate::tui::dashboard::Dashboard;
use crate::tui::view::{Lines, Place};

/// A cell of a pane's text. It stays with its text as the pane scrolls.
pub type Point = (Place, u16);

pub struct Selection {
    pub seat: String,
    pub from: Point,
    pub to: Point,
    pub is_dragging: bool,
}

impl Selection {
    /// The selected columns of a row.
    pub fn columns(&self, place: Place) -> Range<u16> {
        let start = self.from.min(self.to);
        let end = self.from.max(self.to);
        if place < start.0 || place > end.0 || start == end {
            return 0..0;
        }
        (if place == start.0 { start.1 } else { 0 })..(if place == end.0 { end.1 + 1 } else { u16::MAX })
    }

    /// `joins_rows` is for text whose blocks are lines that only the pane has wrapped.
    fn text(&self, lines: &mut dyn Lines, joins_rows: bool) -> String {
        let start = self.from.min(self.to).0;
        let end = self.from.max(self.to).0;
        let mut text = String::new();
        for block in start.block.max(lines.blocks().start)..lines.blocks().end.min(end.block + 1) {
            let rows = lines.rows(block);
            for (row, columns) in (0..rows.len())
                .map(|row| (row, self.columns(Place { block, row })))
                .filter(|(_, columns)| !columns.is_empty())
            {
                let mut edge = 0;
                text.extend(plain(&rows[row]).chars().filter(|c| {
                    edge += c.width().unwrap_or(0) as u16;
                    edge > columns.start && edge.saturating_sub(c.width().unwrap_or(1).max(1) as u16) < columns.end
                }));
                text += if joins_rows && row + 1 < rows.len() { "" } else { "\n" };
            }
        }
        text.trim_end_matches('\n').to_owned()
    }
}

impl Dashboard {
    pub(super) fn point_at(&mut self, seat: &str, row: u16, column: u16) -> Option<Point> {
        let shown = self.with_lines(seat, |window, lines| window.show(lines))?;
        Some((*shown.places.get(usize::from(row)).or(shown.places.last())?, column))
    }

    pub(super) fn copy(&mut self) {
        if let Some(text) = self.text_to_copy() {
            let save_key = self.settings.keymap.label(Action::Save);
            let advice = save_key.map(|key| format!(" If it does not paste, {key} saves it to a file."));
            self.requests.push(ClientRequest::Copy { text, advice: advice.unwrap_or_default() });
        }
    }

    pub(super) fn save(&mut self) {
        let Some(text) = self.text_to_copy() else { return };
        let file = tempfile::Builder::new()
            .prefix("magui-copy-")
            .suffix(".md")
            .rand_bytes(4)
            .disable_cleanup(true)
            .tempfile_in(&self.view_model.spec.dir);
        self.tell(match file.and_then(|mut file| writeln!(file, "{text}").map(|()| file)) {
            Ok(file) => format!("Saved to {}.", file.path().file_name().unwrap_or_default().display()),
            Err(error) => format!("It cannot be saved: {error}."),
        });
    }

    fn text_to_copy(&mut self) -> Option<String> {
        let text = match self.view_state.selection.take() {
            Some(selection) => {
                let is_terminal = self.terminal_of(&selection.seat).is_some();
                let text = self.with_lines(&selection.seat, |_, lines| selection.text(lines, is_terminal));
                self.view_state.selection = Some(selection);
                text
            }
            None => self.diff_to_copy().or_else(|| self.whole_answer()),
        };
        let text = text.map(|text| text::printable(&text).into_owned()).filter(|text| !text.trim().is_empty());
        text.is_none().then(|| self.tell("There is nothing to copy yet."));
        text
    }

    /// The focused agent's answer as it wrote it: that of the round being browsed, or else its last.
    fn whole_answer(&self) -> Option<String> {
        let seat = self.focused_seat();
        let state = self.view_model.state();
        if let Some(page) = &self.view_state.page {
            return Some(page.source.clone());
        }
        if seat == Seat::MODERATOR {
            return self.view_model.records().iter().rev().find_map(|record| match &record.event {
                Event::Noted { note: Note::Say { markdown, .. }, .. } => Some(markdown.clone()),
                _ => None,
            });
        }
        let steps = state
            .steps
            .values()
            .rev()
            .filter(|step| self.view_state.browsing.as_ref().is_none_or(|key| *key == step.step.key));
        let answer = steps.filter_map(|step| step.calls.get(&seat)?.last.as_ref()?.answer()).next().map(str::to_owned);
        answer.or_else(|| Some(self.terminal_of(&seat)?.screen().text_from(0).trim_end().to_owned()))
    }
}
