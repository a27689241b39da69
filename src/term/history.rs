use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;

use lz4_flex::block::{compress_prepend_size, decompress_size_prepended};
use vt100::capture::{BasicFormattedCaptureState, RowContents};

use super::marks::PADDING;
use super::sgr::Pen;

const LINES: usize = 10_000;
const CHUNK_LINES: usize = 250;
/// A line without end is cut into lines of about this many bytes.
const MAX_LINE_BYTES: usize = 4096;
/// Ends a line that was cut so. It draws nothing, and vt100 never writes it.
pub const CUT: &str = "\x1b[m\x1b[m\x1b[m";

/// The lines that scrolled off a screen, as styled text: a twentieth of what vt100's own cells would take.
/// A line keeps its number for life, and is whole however it was wrapped.
#[derive(Default)]
pub struct History {
    /// The oldest chunks, compressed.
    packed: VecDeque<Box<[u8]>>,
    /// The newest, of which only the last is not full. There is one whenever there are any lines.
    chunks: VecDeque<Chunk>,
    first: usize,
    /// The start of a line whose end is still on the screen.
    pub unfinished: String,
    pub rows_scrolled: usize,
    /// The packed chunk that was last read, with the number of its first line.
    unpacked: RefCell<Option<(usize, Chunk)>>,
}

#[derive(Default)]
struct Chunk {
    /// Each line ends in a newline.
    text: String,
    starts: Vec<u32>,
}

impl Chunk {
    fn unpack(packed: &[u8]) -> Self {
        let text = decompress_size_prepended(packed).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let text = text.expect("it was packed from text");
        let later = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end as u32 + 1);
        Self { starts: [0].into_iter().chain(later).take(CHUNK_LINES).collect(), text }
    }

    fn line(&self, index: usize) -> Option<String> {
        Some(self.text[*self.starts.get(index)? as usize..].split_once('\n')?.0.to_owned())
    }
}

impl History {
    pub fn numbers(&self) -> Range<usize> {
        let full = (self.packed.len() + self.chunks.len()).saturating_sub(1) * CHUNK_LINES;
        self.first..self.first + full + self.chunks.back().map_or(0, |chunk| chunk.starts.len())
    }

    /// Whether it is so long that old lines are dropped to make room.
    pub fn is_full(&self) -> bool {
        self.numbers().len() >= LINES
    }

    pub fn line(&self, number: usize) -> Option<String> {
        let index = number.checked_sub(self.first)?;
        let chunk = index / CHUNK_LINES;
        let index = index % CHUNK_LINES;
        let Some(packed) = self.packed.get(chunk) else {
            return self.chunks.get(chunk - self.packed.len())?.line(index);
        };
        let mut unpacked = self.unpacked.borrow_mut();
        unpacked.take_if(|(first, _)| *first != number - index);
        unpacked.get_or_insert_with(|| (number - index, Chunk::unpack(packed))).1.line(index)
    }

    pub fn can_pack(&self) -> bool {
        self.chunks.len() > 1
    }

    /// Compresses one full chunk.
    pub fn pack(&mut self) {
        if self.can_pack()
            && let Some(chunk) = self.chunks.pop_front()
        {
            let packed = compress_prepend_size(chunk.text.as_bytes());
            drop(chunk);
            self.packed.push_back(packed[..].into());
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
        if next.is_newline || self.unfinished.len() > MAX_LINE_BYTES {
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
        if self.chunks.back().is_none_or(|chunk| chunk.starts.len() == CHUNK_LINES) {
            let mut next = Chunk { starts: Vec::with_capacity(CHUNK_LINES), ..Chunk::default() };
            if let Some(full) = self.chunks.back_mut() {
                // The full one keeps a copy of just its size, and its room to grow goes to the next.
                let exact = full.text.clone();
                next.text = std::mem::replace(&mut full.text, exact);
                next.text.clear();
            }
            if self.packed.len() + self.chunks.len() > LINES / CHUNK_LINES {
                if self.packed.pop_front().is_none() {
                    self.chunks.pop_front();
                }
                self.first += CHUNK_LINES;
            }
            self.chunks.push_back(next);
        }
        let chunk = self.chunks.back_mut().expect("one was just made");
        chunk.starts.push(chunk.text.len() as u32);
        write(&mut chunk.text);
        chunk.text.push('\n');
    }

    pub fn pop_line(&mut self) -> Option<String> {
        let chunk = self.chunks.back_mut()?;
        let mut line = chunk.text.split_off(chunk.starts.pop()? as usize);
        line.pop();
        self.chunks.pop_back_if(|chunk| chunk.starts.is_empty());
        if self.chunks.is_empty() {
            self.chunks.extend(self.packed.pop_back().map(|packed| Chunk::unpack(&packed)));
            self.unpacked.take();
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
