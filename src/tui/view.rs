//! One viewer's window onto a pane.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use ratatui::layout::Rect;
use vt100::capture::basic_formatted_rows;

use super::blocks::{Cache, FeedLines};
use super::draw::Canvas;
use crate::term::{Screen, Size, Terminal, plain, self_contained};
use crate::view_model::Pane;

#[derive(Default)]
pub struct View {
    pub window: Window,
    pub cache: Cache,
    /// Where the text was last drawn, and its revision then.
    pub area: Rect,
    pub drawn: (u64, Option<u64>),
    /// The size that this viewer last gave the pane's terminal.
    pub size: Option<Size>,
    shows_terminal: bool,
    pub canvas: Canvas,
}

/// Text in numbered blocks of rows. A block is laid out only when it is asked for.
pub trait Lines {
    fn blocks(&self) -> Range<usize>;
    /// At least one row, each of them styled text that fits the width.
    fn rows(&mut self, block: usize) -> Rc<[String]>;

    /// A block's text without laying it out, if that has every word of its rows.
    fn words(&self, block: usize) -> Option<Cow<'_, str>>;

    /// Where a reader who has not scrolled should start, if not at the end.
    fn bookmark(&self) -> Option<usize> {
        None
    }

    fn is_heading(&self, _block: usize) -> bool {
        false
    }
}

/// A terminal's history and screen, a line to a block.
struct TerminalLines<'a> {
    screen: &'a Screen,
    on_screen: Vec<String>,
}

impl Lines for TerminalLines<'_> {
    fn blocks(&self) -> Range<usize> {
        let history = self.screen.history();
        (if self.screen.cells().alternate_screen() { history.end } else { history.start })
            ..history.end + self.on_screen.len()
    }

    fn rows(&mut self, block: usize) -> Rc<[String]> {
        self_contained(basic_formatted_rows(&self.line(block), self.screen.size().cols)).into()
    }

    fn words(&self, block: usize) -> Option<Cow<'_, str>> {
        Some(plain(&self.line(block)).into())
    }
}

impl TerminalLines<'_> {
    fn line(&self, block: usize) -> String {
        let on_screen = || self.on_screen.get(block.checked_sub(self.screen.history().end)?).cloned();
        self.screen.history_line(block).or_else(on_screen).unwrap_or_default()
    }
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
    /// Go back to where a reader who has not scrolled would be.
    Rest,
    /// Put a block at the top, even if that leaves room below.
    Block(usize),
    Heading {
        later: bool,
    },
    Reveal(Place),
}

/// The top row is held by its place in the text, so it stays put while more arrives.
#[derive(Default)]
pub struct Window {
    pub height: usize,
    held: Option<Place>,
    /// The bookmark that the user has scrolled past.
    read: Option<usize>,
}

#[derive(Default)]
pub struct Shown {
    pub rows: Vec<String>,
    pub places: Vec<Place>,
    pub more: More,
}

/// On which sides there is text out of sight.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct More {
    pub above: bool,
    pub below: bool,
}

impl Window {
    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    pub fn release(&mut self) {
        self.held = None;
    }

    pub fn show(&self, lines: &mut dyn Lines) -> Shown {
        let top = self.top(lines);
        let mut shown = Shown::default();
        shown.more.above = top > Place { block: lines.blocks().start, row: 0 };
        for block in top.block..lines.blocks().end {
            for (row, text) in lines.rows(block).iter().enumerate().skip(if block == top.block { top.row } else { 0 }) {
                if shown.rows.len() == self.height {
                    shown.more.below = true;
                    return shown;
                }
                shown.rows.push(text.clone());
                shown.places.push(Place { block, row });
            }
        }
        shown
    }

    pub fn scroll(&mut self, lines: &mut dyn Lines, scroll: Scroll) {
        let end = self.last_top(lines);
        let top = self.top(lines);
        let blocks = lines.blocks();
        let short_of_end = |place: Place| (place < end).then_some(place);
        self.held = match scroll {
            Scroll::Rows(0) => return,
            Scroll::Rows(rows) => short_of_end(step(lines, top, rows).min(if rows < 0 && top > end {
                step(lines, end, rows)
            } else {
                end
            })),
            Scroll::Pages(pages) => {
                return self.scroll(lines, Scroll::Rows(pages * self.height.saturating_sub(1).max(1).cast_signed()));
            }
            Scroll::Top => short_of_end(Place { block: blocks.start, row: 0 }),
            Scroll::Bottom => None,
            Scroll::Rest => {
                self.held = None;
                self.read = None;
                return;
            }
            Scroll::Block(block) => blocks.contains(&block).then(|| start_of(lines, block)),
            Scroll::Heading { later } => {
                let mut headings = blocks.filter(|&block| lines.is_heading(block));
                let next = if later {
                    headings.find(|&block| block > top.block)
                } else {
                    headings.rfind(|&block| block < top.block || block == top.block && top.row > 1)
                };
                next.map(|block| start_of(lines, block)).or(self.held)
            }
            Scroll::Reveal(place) if (top..step(lines, top, self.height.cast_signed())).contains(&place) => Some(top),
            Scroll::Reveal(place) => Some(step(lines, place, -(self.height / 2).cast_signed()).min(end)),
        };
        self.read = lines.bookmark();
    }

    fn top(&self, lines: &mut dyn Lines) -> Place {
        let end = self.last_top(lines);
        let blocks = lines.blocks();
        let bookmark = lines.bookmark().filter(|&block| self.read != Some(block) && block < blocks.end);
        match (self.held.filter(|held| held.block < blocks.end), bookmark) {
            (Some(held), _) if held.block < blocks.start => Place { block: blocks.start, row: 0 },
            (Some(held), _) => Place { row: held.row.min(lines.rows(held.block).len() - 1), ..held },
            (None, None) => end,
            // Earlier sections are shown too if they fit whole.
            (None, Some(bookmark)) => {
                let fits =
                    (end.block..bookmark).find(|&block| lines.is_heading(block) && start_of(lines, block) >= end);
                let start = start_of(lines, fits.unwrap_or(bookmark));
                // What leads up to an answer, such as its tool calls, fills any room that is left.
                if fits.is_some() || lines.is_heading(bookmark) { start } else { start.min(end) }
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
    let rows = lines.rows(block);
    Place { block, row: usize::from(rows.len() > 1 && rows[0].is_empty()) }
}

fn step(lines: &mut dyn Lines, from: Place, rows: isize) -> Place {
    let blocks = lines.blocks();
    let mut block = from.block;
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
    pub fn with_lines<T>(
        &mut self,
        pane: &Pane,
        terminal: Option<&Terminal>,
        read: impl FnOnce(&mut Window, &mut dyn Lines) -> T,
    ) -> T {
        self.follow_kind(terminal.is_some());
        match terminal.map(Terminal::screen) {
            Some(screen) => read(&mut self.window, &mut TerminalLines { on_screen: screen.lines(), screen: &screen }),
            None => read(&mut self.window, &mut FeedLines::new(pane, &mut self.cache)),
        }
    }

    /// A place in a feed means nothing in a terminal.
    pub fn follow_kind(&mut self, is_terminal: bool) {
        if std::mem::replace(&mut self.shows_terminal, is_terminal) != is_terminal {
            self.window.release();
        }
    }
}
