//! The pieces of output whose whole effect is known without drawing them.

use unicode_width::UnicodeWidthChar;

use super::emulator::{BEGINNING_OF_UPDATE, END_OF_UPDATE, ESC};
use super::sgr::{Numbers, Pen};

/// Longer ones are left to vt100, so that an unfinished one is never much to read again.
const MAX_BYTES: usize = 8192;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Text from the first column on, and then CR LF. Unless it is only styled text, `flattened` says what it leaves.
    Line {
        is_styled_text: bool,
    },
    /// A move to the start of this row, and then styled text and erasures that leave nothing of what it held.
    /// The text may wrap onto some more rows.
    Row {
        row: u16,
        more: usize,
    },
    UpdateBegins,
    UpdateEnds,
}

impl Kind {
    pub fn is_line(self) -> bool {
        matches!(self, Self::Line { .. })
    }
}

pub enum Stop {
    Unfinished,
    /// Only the emulator can tell what these bytes do.
    Other,
}

/// Reads the piece at the start of `bytes` and returns its length. The pen is left as the piece leaves it.
pub fn read(bytes: &[u8], pen: &mut Pen, columns: usize) -> Result<(Kind, usize), Stop> {
    let mut reader = Reader::new(&bytes[..bytes.len().min(MAX_BYTES)], *pen);
    match reader.piece(columns) {
        Ok(kind) => {
            *pen = reader.pen;
            Ok((kind, bytes.len().min(MAX_BYTES) - reader.rest.len()))
        }
        Err(stop) => Err(if bytes.len() < MAX_BYTES { stop } else { Stop::Other }),
    }
}

pub(super) struct Reader<'a> {
    pub rest: &'a [u8],
    pub pen: Pen,
    pub width: usize,
    /// Such a character may not have fitted at the end of a row, so the width no longer tells the column.
    pub has_wide: bool,
    numbers: Numbers,
}

impl<'a> Reader<'a> {
    pub fn new(rest: &'a [u8], pen: Pen) -> Self {
        Self { rest, pen, width: 0, has_wide: false, numbers: Numbers::default() }
    }

    fn piece(&mut self, columns: usize) -> Result<Kind, Stop> {
        if let [ESC, b'[', parameters @ ..] = self.rest {
            match self.numbers.read(parameters) {
                (&([row] | [row, 0 | 1]), [b'H', rest @ ..]) => {
                    self.rest = rest;
                    return self.rest_of_row(columns).map(|more| Kind::Row { row, more });
                }
                (_, [b'?', ..]) => {
                    if self.take(BEGINNING_OF_UPDATE)? {
                        return Ok(Kind::UpdateBegins);
                    }
                    return if self.take(END_OF_UPDATE)? { Ok(Kind::UpdateEnds) } else { Err(Stop::Other) };
                }
                _ => {}
            }
        }
        self.line(columns, |_| {}).map(|is_styled_text| Kind::Line { is_styled_text })
    }

    fn rest_of_row(&mut self, columns: usize) -> Result<usize, Stop> {
        let mut is_erased = false;
        loop {
            self.styled_text()?;
            if !(self.take(b"\x1b[2K")? || self.take(b"\x1b[K")? || self.take(b"\x1b[0K")?) {
                // A wide character can leave a row's last column unused.
                let more = if self.width < columns { 0 } else { self.width / (columns - 1) };
                return if is_erased { Ok(more) } else { Err(Stop::Other) };
            }
            is_erased |= self.width < columns;
        }
    }

    #[inline]
    pub fn take(&mut self, wanted: &[u8]) -> Result<bool, Stop> {
        match self.rest.strip_prefix(wanted) {
            Some(rest) => self.rest = rest,
            None if self.rest.len() < wanted.len() && wanted.starts_with(self.rest) => return Err(Stop::Unfinished),
            None => return Ok(false),
        }
        Ok(true)
    }

    /// Reads up to the first control that is not a style.
    pub fn styled_text(&mut self) -> Result<(), Stop> {
        let mut rest = self.rest;
        let mut width = self.width;
        loop {
            let length = printable_ascii(rest);
            rest = &rest[length..];
            width += length;
            match rest {
                [ESC, b'[', parameters @ ..] => match self.numbers.read(parameters) {
                    (codes, [b'm', after @ ..]) => {
                        self.pen.follow(codes).filter(|()| self.pen.marks().is_empty()).ok_or(Stop::Other)?;
                        rest = after;
                    }
                    (_, []) => return Err(Stop::Unfinished),
                    _ => break,
                },
                [] | [ESC] => return Err(Stop::Unfinished),
                [0..0x80, ..] => break,
                [first, ..] => {
                    let (encoded, after) = rest.split_at_checked(first.leading_ones() as usize).ok_or_else(|| {
                        if rest[1..].is_ascii() && rest.len() > 1 { Stop::Other } else { Stop::Unfinished }
                    })?;
                    rest = after;
                    let columns = width_of(encoded).ok_or(Stop::Other)?;
                    self.has_wide |= columns > 1;
                    width += columns;
                }
            }
        }
        self.rest = rest;
        self.width = width;
        Ok(())
    }
}

/// The columns of one character beyond ASCII, if it is well formed and takes a cell of its own.
fn width_of(encoded: &[u8]) -> Option<usize> {
    let bits = |byte: u8| u32::from(byte & 0x3f);
    let code = match *encoded {
        [a @ 0xc2..0xe0, b @ 0x80..0xc0] => bits(a) << 6 | bits(b),
        [a, b @ 0x80..0xc0, c @ 0x80..0xc0] => bits(a & 0xf) << 12 | bits(b) << 6 | bits(c),
        [a, b @ 0x80..0xc0, c @ 0x80..0xc0, d @ 0x80..0xc0] => {
            bits(a & 7) << 18 | bits(b) << 12 | bits(c) << 6 | bits(d)
        }
        _ => return None,
    };
    let c = char::from_u32(code).filter(|&c| c.len_utf8() == encoded.len() && c != char::REPLACEMENT_CHARACTER)?;
    c.width().filter(|width| matches!(width, 1 | 2))
}

/// How many bytes at the start are from space to tilde. It looks at eight at a time.
#[inline]
fn printable_ascii(bytes: &[u8]) -> usize {
    const EACH: u64 = u64::from_ne_bytes([1; 8]);
    let (words, tail) = bytes.as_chunks();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let others = (word | word.wrapping_sub(EACH * 0x20) | word.wrapping_add(EACH)) & (EACH * 0x80);
        if others != 0 {
            return index * 8 + others.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| matches!(byte, b' '..=b'~')).count()
}
