use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;

use vt100::capture::{BasicFormattedCaptureState, RowContents};

use super::marks::PADDING;
use super::sgr::Pen;

const LINES: usize = 10_000;
const CHUNK_LINES: usize = 250;
/// A line without end is cut into lines of about this many bytes.
const LONGEST_LINE: usize = 4096;
/// Ends a line that was cut so. It draws nothing, and vt100 never writes it.
pub const CUT: &str = "\x1b[m\x1b[m\x1b[m";

/// The lines that scrolled off a screen, as styled text: a twentieth of what vt100's own cells would take.
/// A line keeps its number for life, and is whole however it was wrapped.
#[derive(Default)]
pub struct History {
    chunks: VecDeque<Chunk>,
    first: usize,
    /// The start of a line whose end is still on the screen.
    pub unfinished: String,
    pub rows_scrolled: usize,
    /// The packed chunk that was last read: the number of its first line, and its text.
    unpacked: RefCell<Option<(usize, String)>>,
}

#[derive(Default)]
struct Chunk {
    /// Empty while the chunk is packed.
    text: String,
    packed: Option<Box<[u8]>>,
    ends: Vec<u32>,
}

impl Chunk {
    fn unpacked(&self) -> Option<String> {
        String::from_utf8(lz4_flex::block::decompress(self.packed.as_ref()?, *self.ends.last()? as usize).ok()?).ok()
    }
}

impl History {
    pub fn numbers(&self) -> Range<usize> {
        let full = self.chunks.len().saturating_sub(1) * CHUNK_LINES;
        self.first..self.first + full + self.chunks.back().map_or(0, |chunk| chunk.ends.len())
    }

    pub fn line(&self, number: usize) -> Option<String> {
        let index = number.checked_sub(self.first)?;
        let (chunk, index) = (self.chunks.get(index / CHUNK_LINES)?, index % CHUNK_LINES);
        let end = *chunk.ends.get(index)? as usize;
        let span = index.checked_sub(1).map_or(0, |before| chunk.ends[before] as usize)..end;
        if chunk.packed.is_none() {
            return Some(chunk.text[span].to_owned());
        }
        let mut unpacked = self.unpacked.borrow_mut();
        if unpacked.as_ref().is_none_or(|(first, _)| *first != number - index) {
            *unpacked = Some((number - index, chunk.unpacked()?));
        }
        unpacked.as_ref().map(|(_, text)| text[span].to_owned())
    }

    pub fn can_pack(&self) -> bool {
        self.chunks.iter().rev().skip(1).any(|chunk| chunk.packed.is_none())
    }

    /// Compresses one full chunk.
    pub fn pack(&mut self) {
        if let Some(chunk) = self.chunks.iter_mut().rev().skip(1).rfind(|chunk| chunk.packed.is_none()) {
            chunk.packed = Some(lz4_flex::block::compress(std::mem::take(&mut chunk.text).as_bytes())[..].into());
        }
    }

    pub fn push_row(&mut self, row: &RowContents) {
        self.rows_scrolled += 1;
        if self.unfinished.contains('\x1b') {
            self.unfinished += "\x1b[m";
        }
        let mut state = BasicFormattedCaptureState::new();
        let _ = row.write_formatted_basic(&mut self.unfinished, &mut state);
        // vt100 tells that a row did not wrap only by starting whatever it writes next with a newline.
        let mut next = FirstWrite::default();
        let _ = row.write_formatted_basic(&mut next, &mut state);
        if next.is_newline || self.unfinished.len() > LONGEST_LINE {
            self.unfinished += if next.is_newline { "" } else { CUT };
            self.finish_line();
        }
    }

    /// Adds a whole line of styled text that was never on the screen. The pen is the one that it starts with.
    pub fn push_line(&mut self, pen: Pen, line: &[u8]) {
        self.add_line(|text| {
            pen.write(text);
            // A reset at the end does nothing, and three would read as a cut.
            let line = std::str::from_utf8(line).unwrap_or_default();
            *text += if line.ends_with(CUT) { line.trim_end_matches("\x1b[m") } else { line };
        });
    }

    fn finish_line(&mut self) {
        let mut line = std::mem::take(&mut self.unfinished);
        self.add_line(|text| if line.is_ascii() { *text += &line } else { text.extend(line.split(PADDING)) });
        line.clear();
        self.unfinished = line;
    }

    fn add_line(&mut self, write: impl FnOnce(&mut String)) {
        if self.chunks.back().is_none_or(|chunk| chunk.ends.len() == CHUNK_LINES) {
            let mut next = Chunk { ends: Vec::with_capacity(CHUNK_LINES), ..Chunk::default() };
            if let Some(full) = self.chunks.back_mut() {
                // The full one keeps a copy of just its size, and its room to grow goes to the next.
                let exact = full.text.clone();
                next.text = std::mem::replace(&mut full.text, exact);
                next.text.clear();
            }
            if self.chunks.len() > LINES / CHUNK_LINES {
                self.chunks.pop_front();
                self.first += CHUNK_LINES;
            }
            self.chunks.push_back(next);
        }
        let chunk = self.chunks.back_mut().expect("one was just made");
        write(&mut chunk.text);
        chunk.ends.push(chunk.text.len() as u32);
    }

    pub fn pop_line(&mut self) -> Option<String> {
        let chunk = self.chunks.back_mut()?;
        chunk.ends.pop()?;
        let line = chunk.text.split_off(chunk.ends.last().map_or(0, |&end| end as usize));
        self.chunks.pop_back_if(|chunk| chunk.ends.is_empty());
        // The last chunk can change, so it is never packed.
        if let Some(last) = self.chunks.back_mut()
            && let Some(text) = last.unpacked()
        {
            (last.text, last.packed, self.unpacked) = (text, None, RefCell::default());
        }
        Some(line)
    }

    pub fn clear(&mut self) {
        *self = Self { first: self.numbers().end, ..Self::default() };
    }
}

#[derive(Default)]
struct FirstWrite {
    is_newline: bool,
}

impl fmt::Write for FirstWrite {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.is_newline = text == "\n";
        Err(fmt::Error)
    }
}
