//! Output that waits until someone looks at the screen. In a flood most of it is out of sight by then, and never
//! reaches vt100: a line that has scrolled off goes to the history as it is, and a row that was drawn again is dropped.

use super::emulator::{END_OF_UPDATE, ESC, Emulator};
use super::line;
use super::piece::{self, Kind, Stop};
use super::sgr::Pen;

/// The backlog is cut back to about a screenful when it has grown by this many bytes.
const BATCH: usize = 32 << 10;
/// After this many things in one read that are no piece, the rest of it is not searched for any.
const MAX_MISSES: usize = 4;

#[derive(Default)]
pub struct Backlog {
    /// The pieces, and then the start of the next.
    bytes: Vec<u8>,
    /// Either all of them are lines, or none is.
    pieces: Vec<Piece>,
    /// The pen after the last piece.
    pen: Pen,
    /// How many pieces come before a synchronized update that has not ended.
    before_update: Option<usize>,
    /// How many bytes were left by the last cutting back.
    kept: usize,
    cursor: Cursor,
}

struct Piece {
    kind: Kind,
    length: usize,
    pen: Pen,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Cursor {
    #[default]
    Anywhere,
    /// It starts a blank last row, and each line from here on scrolls the whole screen into the history.
    Scrolling,
    /// It starts a blank screen, whose rows are in the history, and a screenful of lines is waiting.
    Home,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn is_updating(&self) -> bool {
        self.before_update.is_some()
    }

    pub fn push(&mut self, bytes: &[u8], emulator: &mut Emulator) {
        let columns = usize::from(emulator.parser.screen().size().1.get());
        let mut end = self.pieces.iter().map(|piece| piece.length).sum();
        let mut misses = 0;
        self.bytes.extend(bytes);
        while end < self.bytes.len() {
            let pen = if self.pieces.is_empty() { emulator.pen_at_rest() } else { Some(self.pen) };
            let read = pen.ok_or(Stop::Other).and_then(|pen| {
                self.pen = pen;
                piece::read(&self.bytes[end..], &mut self.pen, columns).map(|(kind, length)| Piece {
                    kind,
                    length,
                    pen,
                })
            });
            match read {
                Ok(piece) if self.pieces.last().is_none_or(|last| last.kind.is_line() == piece.kind.is_line()) => {
                    end += piece.length;
                    match piece.kind {
                        Kind::UpdateBegins => _ = self.before_update.get_or_insert(self.pieces.len()),
                        Kind::UpdateEnds => self.before_update = None,
                        _ => {}
                    }
                    self.pieces.push(piece);
                }
                Err(Stop::Unfinished) => break,
                _ => {
                    misses += 1;
                    let rest = &self.bytes[end..];
                    let other = next_start(rest, emulator.is_updating() || self.is_updating());
                    let length = match other {
                        Some(length) if misses <= MAX_MISSES => length,
                        _ => rest.len(),
                    };
                    self.pass(end + length, emulator);
                    end = 0;
                }
            }
        }
        if self.bytes.len() > self.kept + BATCH {
            self.cut_back(emulator);
        }
    }

    /// Brings the screen up to date.
    pub fn settle(&mut self, emulator: &mut Emulator) {
        self.pass(self.bytes.len(), emulator);
        // A flood's room is not kept.
        *self = Self::default();
    }

    /// Gives the emulator every piece, and what follows them up to that byte.
    fn pass(&mut self, end: usize, emulator: &mut Emulator) {
        let given = self.give(self.pieces.len(), emulator);
        emulator.process(&self.bytes[given..end]);
        self.bytes.drain(..end);
        (self.before_update, self.kept, self.cursor) = Default::default();
    }

    fn cut_back(&mut self, emulator: &mut Emulator) {
        let screenful = usize::from(emulator.parser.screen().size().0.get());
        let count = self.before_update.unwrap_or(self.pieces.len()).saturating_sub(screenful + 2);
        let given = self.give(count, emulator);
        self.bytes.drain(..given);
        self.before_update = self.before_update.map(|before| before - count);
        self.kept = self.bytes.len();
        // An update with no end is for the emulator to deal with.
        if self.kept > 8 * BATCH {
            self.settle(emulator);
        }
    }

    /// Gives the emulator the effect of the oldest pieces, and returns their length.
    fn give(&mut self, count: usize, emulator: &mut Emulator) -> usize {
        let screenful = usize::from(emulator.parser.screen().size().0.get());
        let columns = usize::from(emulator.parser.screen().size().1.get());
        // A row of an unfinished update is not shown, so it replaces none.
        let whole = self.before_update.unwrap_or(self.pieces.len());
        let is_replaced = replaced_rows(&self.pieces[..whole], emulator);
        let mut end = 0;
        let mut has_skipped = false;
        for (index, piece) in self.pieces[..count].iter().enumerate() {
            let bytes = &self.bytes[end..end + piece.length];
            end += piece.length;
            match piece.kind {
                Kind::Line { is_styled_text }
                    if self.cursor != Cursor::Anywhere && index + screenful < self.pieces.len() =>
                {
                    if std::mem::replace(&mut self.cursor, Cursor::Home) == Cursor::Scrolling {
                        emulator.process(format!("\x1b[{}S\x1b[H", screenful - 1).as_bytes());
                    }
                    let history = &mut emulator.parser.callbacks_mut().history;
                    if is_styled_text {
                        history.push_line(piece.pen, &bytes[..bytes.len() - 2]);
                    } else {
                        history.push_line(Pen::default(), line::flattened(bytes, piece.pen, columns).as_bytes());
                    }
                }
                Kind::Row { .. } if is_replaced.get(index) == Some(&true) => {}
                Kind::UpdateBegins | Kind::UpdateEnds if index < whole => continue,
                kind => {
                    if std::mem::take(&mut has_skipped) {
                        emulator.set_pen(piece.pen);
                    }
                    let scrolled = emulator.parser.callbacks().history.rows_scrolled;
                    emulator.process(bytes);
                    let is_scrolling = kind.is_line() && has_scrolled_whole_screen(emulator, scrolled);
                    self.cursor = if is_scrolling { Cursor::Scrolling } else { Cursor::Anywhere };
                    continue;
                }
            }
            has_skipped = true;
        }
        if has_skipped {
            emulator.set_pen(self.pieces.get(count).map_or(self.pen, |next| next.pen));
        }
        self.pieces.drain(..count);
        end
    }
}

/// For each piece, whether it draws only on rows that are erased later, and moves none. The cursor may be moved.
fn replaced_rows(pieces: &[Piece], emulator: &mut Emulator) -> Vec<bool> {
    if pieces.last().is_none_or(|last| last.kind.is_line()) {
        return vec![];
    }
    let rows = usize::from(emulator.parser.screen().size().0.get());
    let mut is_replaced = vec![false; pieces.len()];
    let mut is_erased = vec![false; rows];
    let mut scrolls = vec![None; rows];
    for (index, piece) in pieces.iter().enumerate().rev() {
        let Kind::Row { row, more } = piece.kind else { continue };
        let row = usize::from(row).clamp(1, rows) - 1;
        if (row..row + more)
            .any(|row| row + 1 >= rows || *scrolls[row].get_or_insert_with(|| is_at_margin(emulator, row)))
        {
            is_erased.fill(false);
        }
        is_replaced[index] = is_erased[row..rows.min(row + more + 1)].iter().all(|&is_erased| is_erased);
        is_erased[row] = true;
    }
    is_replaced
}

/// Whether text that wraps from this row scrolls, which is where the cursor can go no further down.
fn is_at_margin(emulator: &mut Emulator, row: usize) -> bool {
    emulator.process(format!("\x1b[{}H", row + 1).as_bytes());
    let before = emulator.parser.screen().cursor_position();
    emulator.process(b"\x1b[B");
    emulator.parser.screen().cursor_position() == before
}

/// vt100 does not tell its scroll region. But it adds to the history only from a region that starts at the top of the
/// main screen, and the cursor is then on the region's last row.
fn has_scrolled_whole_screen(emulator: &Emulator, scrolled_before: usize) -> bool {
    let screen = emulator.parser.screen();
    let history = &emulator.parser.callbacks().history;
    let last = screen.size().0.get() - 1;
    history.rows_scrolled > scrolled_before && screen.cursor_position() == (last, 0) && !screen.row_wrapped(last - 1)
}

/// Where a piece may start after these bytes' first: past the update that they are in, past a line, or at a move.
fn next_start(bytes: &[u8], is_updating: bool) -> Option<usize> {
    if is_updating {
        return memchr::memmem::find(bytes, END_OF_UPDATE).map(|at| at + END_OF_UPDATE.len());
    }
    memchr::memchr2_iter(b'\n', b'H', bytes).find_map(|at| match bytes[at] {
        b'\n' => Some(at + 1),
        _ => (at.saturating_sub(8).max(1)..at).rfind(|&start| bytes[start] == ESC),
    })
}
