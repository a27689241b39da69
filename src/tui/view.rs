//! One viewer's window onto a pane.

use std::fmt::Write;
use std::ops::Range;
use std::rc::Rc;

use super::blocks::Cache;
use crate::term::{Screen, Size};

#[derive(Default)]
pub struct View {
    pub window: Window,
    pub cache: Cache,
    /// The revision of the pane that is on screen.
    pub drawn: u64,
    screen: Option<Screen>,
}

/// Text in numbered blocks of rows. A block is laid out only when it is asked for.
pub trait Lines {
    fn blocks(&self) -> Range<usize>;
    /// At least one row, each of them styled text that fits the width.
    fn rows(&mut self, block: usize) -> Rc<[String]>;
    /// Where a reader who has not scrolled should start, if not at the end.
    fn bookmark(&self) -> Option<usize>;
    fn is_heading(&self, block: usize) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub block: usize,
    pub row: usize,
}

#[derive(Clone, Copy)]
pub enum Scroll {
    Rows(isize),
    Pages(isize),
    Top,
    Bottom,
}

/// The top row is held by its place in the text, so it stays put while more arrives.
#[derive(Default)]
pub struct Window {
    pub height: usize,
    held: Option<Place>,
    /// The bookmark that the user has scrolled past.
    read: Option<usize>,
}

pub struct Shown {
    pub rows: Vec<String>,
    pub more_below: bool,
}

impl Window {
    pub fn show(&self, lines: &mut dyn Lines) -> Shown {
        let top = self.top(lines);
        let mut rows = Vec::with_capacity(self.height);
        for block in top.block..lines.blocks().end {
            let skipped = if block == top.block { top.row } else { 0 };
            rows.extend(lines.rows(block).iter().skip(skipped).take(self.height + 1 - rows.len()).cloned());
            if rows.len() > self.height {
                rows.pop();
                return Shown { rows, more_below: true };
            }
        }
        Shown { rows, more_below: false }
    }

    pub fn scroll(&mut self, lines: &mut dyn Lines, scroll: Scroll) {
        let end = self.last_top(lines);
        let top = self.top(lines).min(end);
        let wanted = match scroll {
            Scroll::Rows(rows) => step(lines, top, rows),
            Scroll::Pages(pages) => step(lines, top, pages * self.height.saturating_sub(1).max(1).cast_signed()),
            Scroll::Top => Place { block: lines.blocks().start, row: 0 },
            Scroll::Bottom => end,
        };
        (self.held, self.read) = ((wanted < end).then_some(wanted), lines.bookmark());
    }

    fn top(&self, lines: &mut dyn Lines) -> Place {
        let (end, first) = (self.last_top(lines), Place { block: lines.blocks().start, row: 0 });
        let bookmark = lines.bookmark().filter(|&block| self.read != Some(block) && block < lines.blocks().end);
        match (self.held, bookmark) {
            (Some(held), _) => held.clamp(first, end),
            (None, None) => end,
            // Earlier sections are shown too if they fit whole.
            (None, Some(bookmark)) => {
                let fits =
                    (end.block..bookmark).find(|&block| lines.is_heading(block) && start_of(lines, block) >= end);
                start_of(lines, fits.unwrap_or(bookmark))
            }
        }
    }

    /// The top row when the last one is at the bottom.
    fn last_top(&self, lines: &mut dyn Lines) -> Place {
        let end = Place { block: lines.blocks().end, row: 0 };
        step(lines, end, -self.height.cast_signed())
    }
}

/// A block's first row after the gap above it.
fn start_of(lines: &mut dyn Lines, block: usize) -> Place {
    Place { block, row: usize::from(lines.rows(block)[0].is_empty()) }
}

fn step(lines: &mut dyn Lines, from: Place, rows: isize) -> Place {
    let (blocks, mut block) = (lines.blocks(), from.block);
    let mut row = from.row.cast_signed() + rows;
    while row < 0 && block > blocks.start {
        block -= 1;
        row += lines.rows(block).len().cast_signed();
    }
    while block < blocks.end && row >= lines.rows(block).len().cast_signed() {
        row -= lines.rows(block).len().cast_signed();
        block += 1;
    }
    Place { block, row: row.max(0).cast_unsigned() }
}

impl View {
    /// Writes rows into this view's screen.
    pub fn screen_of(&mut self, rows: &[String], size: Size) -> &vt100::Screen {
        self.screen.take_if(|screen| screen.size() != size);
        let screen = self.screen.get_or_insert_with(|| Screen::new(size));
        let mut text = "\x1b[m\x1b[2J".to_owned();
        for (number, row) in (1..).zip(rows) {
            let _ = write!(text, "\x1b[{number}H\x1b[m{row}");
        }
        screen.process(text.as_bytes());
        screen.cells()
    }
}
