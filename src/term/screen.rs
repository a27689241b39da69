use std::num::NonZeroU16;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use unicode_width::UnicodeWidthStr;

use super::backlog::Backlog;
use super::emulator::{Emulator, write_padded};
use super::history::CUT;
use super::marks::PADDING;
use super::queries::{Callbacks, Modes};
use super::{Rgb, plain, self_contained, unmarked};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub rows: u16,
    pub cols: u16,
}

impl Size {
    /// vt100 cannot hold a wide character in one column, nor a wrapped line in one row.
    fn for_vt100(self) -> (NonZeroU16, NonZeroU16) {
        let at_least_two = |length: u16| NonZeroU16::MIN.saturating_add(length.max(2) - 1);
        (at_least_two(self.rows), at_least_two(self.cols))
    }
}

/// A screen and its history, as numbered lines. A fault in the parser costs this screen's contents and nothing else.
pub struct Screen {
    emulator: Emulator,
    backlog: Backlog,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        Self::with_callbacks(size, Callbacks::default())
    }

    fn with_callbacks(size: Size, callbacks: Callbacks) -> Self {
        let (rows, cols) = size.for_vt100();
        Self {
            emulator: Emulator::new(vt100::Parser::new_with_callbacks(rows, cols, 0, callbacks)),
            backlog: Backlog::default(),
        }
    }

    fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        if catch_unwind(AssertUnwindSafe(|| work(self))).is_err() {
            let modes = self.cells().input_mode_formatted();
            *self = Self::with_callbacks(self.size(), std::mem::take(self.emulator.parser.callbacks_mut()));
            self.emulator.process(modes.as_bytes());
        }
    }

    pub fn process(&mut self, bytes: &[u8]) {
        self.settle();
        self.guarded(|screen| screen.emulator.process(bytes));
    }

    /// Draws stored text on the first row, in place of what was there.
    pub fn show_row(&mut self, styled: &str) {
        self.guarded(|screen| {
            screen.emulator.parser.process(b"\x1b[m\x1b[H\x1b[2K");
            screen.emulator.parser.process(styled.as_bytes());
        });
    }

    /// Takes output whose text need not show until `settle`. Questions in it are answered at once.
    pub(super) fn defer(&mut self, bytes: &[u8]) {
        self.guarded(|screen| screen.backlog.push(bytes, &mut screen.emulator));
    }

    pub(super) fn is_settled(&self) -> bool {
        self.backlog.is_empty()
    }

    pub(super) fn settle(&mut self) {
        if !self.is_settled() {
            self.guarded(|screen| screen.backlog.settle(&mut screen.emulator));
        }
    }

    pub fn is_updating(&self) -> bool {
        self.emulator.is_updating() || self.backlog.is_updating()
    }

    /// Shows a synchronized update that its program has not finished.
    pub fn end_update(&mut self) {
        self.settle();
        self.guarded(|screen| screen.emulator.end_update());
    }

    pub fn size(&self) -> Size {
        let (rows, cols) = self.cells().size();
        Size { rows: rows.get(), cols: cols.get() }
    }

    pub fn cells(&self) -> &vt100::Screen {
        self.emulator.parser.screen()
    }

    /// The plain text that is on the screen.
    pub fn contents(&self) -> String {
        unmarked(&self.cells().contents()).0.into_owned()
    }

    fn callbacks(&self) -> &Callbacks {
        self.emulator.parser.callbacks()
    }

    pub fn modes(&self) -> Modes {
        self.callbacks().modes
    }

    pub fn title(&self) -> &str {
        &self.callbacks().title
    }

    pub fn status(&self) -> &str {
        &self.callbacks().status
    }

    pub fn set_colors(&mut self, colors: Option<(Rgb, Rgb)>) {
        self.emulator.parser.callbacks_mut().colors.own = colors;
    }

    /// The foreground and background, where the program has set them.
    pub fn chosen_colors(&self) -> (Option<Rgb>, Option<Rgb>) {
        self.callbacks().colors.chosen
    }

    pub fn take_replies(&mut self) -> String {
        std::mem::take(&mut self.emulator.parser.callbacks_mut().replies)
    }

    /// The numbers of the lines that have scrolled off. Those on the screen follow on.
    pub fn history(&self) -> Range<usize> {
        self.callbacks().history.numbers()
    }

    pub fn history_is_full(&self) -> bool {
        self.callbacks().history.is_full()
    }

    pub fn history_line(&self, number: usize) -> Option<String> {
        self.callbacks().history.line(number)
    }

    pub(super) fn can_pack(&self) -> bool {
        self.callbacks().history.can_pack()
    }

    /// Compresses a part of the history, which takes some tens of microseconds.
    pub(super) fn pack(&mut self) {
        self.emulator.parser.callbacks_mut().history.pack();
    }

    /// The styled lines on the screen, each whole however it is wrapped, down to the last row.
    pub fn lines(&self) -> Vec<String> {
        let cells = self.cells();
        let mut lines = self_contained(cells.contents_formatted_basic().split('\n'));
        let last_row = self.size().rows - 1;
        lines.resize((0..last_row).filter(|&row| !cells.row_wrapped(row)).count() + 1, String::new());
        if !cells.alternate_screen() && !self.callbacks().history.unfinished.is_empty() {
            lines[0].insert_str(0, &format!("{}\x1b[m", self.callbacks().history.unfinished));
        }
        lines.iter().map(|line| line.replace(PADDING, "")).collect()
    }

    /// Which of `lines` the cursor is on, and how many columns into it.
    pub fn cursor_in_lines(&self) -> (usize, usize) {
        let cells = self.cells();
        let (row, column) = self.cells().cursor_position();
        let line = (0..row).filter(|&above| !cells.row_wrapped(above)).count();
        let wrapped = (0..row).rev().take_while(|&above| cells.row_wrapped(above)).count();
        let scrolled_off = if line == 0 && !cells.alternate_screen() {
            plain(&self.callbacks().history.unfinished).width()
        } else {
            0
        };
        (line, scrolled_off + wrapped * usize::from(self.size().cols) + usize::from(column))
    }

    /// The plain text from a line on, or from the oldest that is kept.
    pub fn text_from(&self, number: usize) -> String {
        self.text_of(number..usize::MAX)
    }

    pub fn text_of(&self, numbers: Range<usize>) -> String {
        let history = self.history();
        let on_screen = self.lines();
        let line = |number: usize| self.history_line(number).or_else(|| on_screen.get(number - history.end).cloned());
        let lines = (numbers.start.max(history.start)..numbers.end).map_while(line);
        let mut text: String = lines.map(|line| plain(&line) + if line.ends_with(CUT) { "" } else { "\n" }).collect();
        text.truncate(text.strip_suffix('\n').unwrap_or(&text).len());
        text
    }

    pub fn resize(&mut self, size: Size) {
        self.settle();
        let (rows, cols) = size.for_vt100();
        if self.cells().size() != (rows, cols) {
            self.guarded(|screen| {
                if screen.cells().alternate_screen() {
                    screen.emulator.parser.set_size(rows, cols)
                } else {
                    screen.reflow(rows, cols)
                }
            });
        }
    }

    /// vt100 would cut lines off at the new width, so they are taken out and written again.
    fn reflow(&mut self, rows: NonZeroU16, cols: NonZeroU16) {
        let mut lines = self.lines();
        let (mut cursor_line, cursor_offset) = self.cursor_in_lines();
        while lines.len() > cursor_line + 1 && lines.pop_if(|line| line.is_empty()).is_some() {}
        let pen = self.cells().attributes_formatted();
        let gained = rows.get().saturating_sub(self.size().rows);
        let parser = &mut self.emulator.parser;
        parser.callbacks_mut().history.unfinished.clear();
        for line in (0..gained).map_while(|_| parser.callbacks_mut().history.pop_line()) {
            lines.insert(0, line);
            cursor_line += 1;
        }
        parser.process(b"\x1b[m\x1b[r\x1b[H\x1b[2J");
        parser.set_size(rows, cols);
        parser.process(b"\x1b[r\x1b[H");

        let scrolled = |parser: &vt100::Parser<Callbacks>| parser.callbacks().history.rows_scrolled;
        let mut cursor_start = 0;
        for (index, line) in lines.iter().enumerate() {
            parser.process(if index == 0 { b"" } else { b"\x1b[m\r\n" });
            if index == cursor_line {
                cursor_start = scrolled(parser) + usize::from(parser.screen().cursor_position().0);
            }
            write_padded(parser, line);
        }
        let width = usize::from(cols.get());
        let row = (cursor_start + cursor_offset / width).saturating_sub(scrolled(parser));
        parser.process(format!("\x1b[{};{}H{pen}", row + 1, cursor_offset % width + 1).as_bytes());
    }
}

#[cfg(test)]
mod differential;
#[cfg(test)]
mod links;
#[cfg(test)]
mod replies;
#[cfg(test)]
mod tests;
