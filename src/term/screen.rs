use std::num::NonZeroU16;
use std::panic::{AssertUnwindSafe, catch_unwind};

use vt100::capture::{BasicFormattedCaptureState, RowContents, basic_formatted_to_plain};

use super::history::History;
use super::queries;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub rows: u16,
    pub cols: u16,
}

/// A vt100 screen with history, answers to queries, and a guard against the parser's own faults.
pub struct Screen {
    parser: vt100::Parser<Sides>,
}

/// What vt100 hands back instead of drawing.
#[derive(Default)]
struct Sides {
    history: History,
    replies: String,
}

impl vt100::Callbacks for Sides {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        prefix: Option<u8>,
        _: Option<u8>,
        params: &[&[u16]],
        last: char,
    ) {
        self.replies.extend(queries::answer_csi(screen, prefix, params, last));
    }

    fn unhandled_osc(&mut self, _: &mut vt100::Screen, params: &[&[u8]]) {
        self.replies.extend(queries::answer_osc(params));
    }

    fn on_scroll(&mut self, contents: RowContents<'_>, alternate_screen: bool) {
        let mut row = String::new();
        if !alternate_screen && contents.write_formatted_basic(&mut row, &mut BasicFormattedCaptureState::new()).is_ok()
        {
            self.history.push(&row);
        }
    }
}

impl Screen {
    pub fn new(size: Size) -> Self {
        let at_least_one = |length| NonZeroU16::new(length).unwrap_or(NonZeroU16::MIN);
        let (rows, cols) = (at_least_one(size.rows), at_least_one(size.cols));
        Self { parser: vt100::Parser::new_with_callbacks(rows, cols, 0, Sides::default()) }
    }

    pub fn process(&mut self, bytes: &[u8]) {
        // vt100 can panic on an emoji at the right edge. That costs this screen's contents and nothing else.
        if catch_unwind(AssertUnwindSafe(|| self.parser.process(bytes))).is_err() {
            let (rows, cols) = self.parser.screen().size();
            self.parser = vt100::Parser::new_with_callbacks(rows, cols, 0, std::mem::take(self.parser.callbacks_mut()));
        }
    }

    pub fn size(&self) -> Size {
        let (rows, cols) = self.cells().size();
        Size { rows: rows.get(), cols: cols.get() }
    }

    pub fn cells(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn take_replies(&mut self) -> String {
        std::mem::take(&mut self.parser.callbacks_mut().replies)
    }

    /// The screen as plain text, after some rows of its history.
    pub fn text(&self, history_rows: usize) -> String {
        let rows = self.parser.callbacks().history.last(history_rows);
        let mut text: String = rows.flat_map(|row| basic_formatted_to_plain(row).chain(["\n"])).collect();
        text += &self.cells().contents();
        text.trim().to_owned()
    }
}
