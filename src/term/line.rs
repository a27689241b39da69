//! What a line leaves when it is written on blank rows. Besides styled text, real programs print tabs, erase to the end
//! of the row, and draw a progress bar that they wipe out again.

use super::emulator::ESC;
use super::piece::{Reader, Stop};
use super::sgr::Pen;

pub(super) enum Part<'a> {
    /// Styled text, and whether any of it is more than a style.
    Text(&'a [u8], bool),
    /// This many cells are passed over.
    Gap(usize),
    /// All before this is gone, and this is the pen.
    Wipe(Pen),
}

impl<'a> Reader<'a> {
    /// Reads up to CR LF, and returns whether there was only styled text before it.
    #[inline]
    pub fn line(&mut self, columns: usize, mut each: impl FnMut(Part<'a>)) -> Result<bool, Stop> {
        let mut is_styled_text = true;
        // Whether the cells from the cursor on are as a new row has them.
        let mut is_blank_ahead = true;
        loop {
            let (start, width) = (self.rest, self.width);
            self.styled_text()?;
            each(Part::Text(&start[..start.len() - self.rest.len()], self.width > width));
            if self.take(b"\r\n")? {
                return if is_blank_ahead { Ok(is_styled_text) } else { Err(Stop::Other) };
            }
            is_styled_text = false;
            if self.take(b"\t")? {
                let gap = self.tab(columns).filter(|_| is_blank_ahead).ok_or(Stop::Other)?;
                self.width += gap;
                each(Part::Gap(gap));
            } else if self.take(b"\x1b[K")? || self.take(b"\x1b[0K")? || self.width == 0 && self.take(b"\x1b[2K")? {
                // Erased cells get the pen.
                is_blank_ahead = self.pen == Pen::default();
            } else if self.width <= columns && self.take(b"\r")? {
                // It is not known what stays until the rest of the row is erased.
                is_blank_ahead &= self.width == 0;
                self.width = 0;
                each(Part::Wipe(self.pen));
            } else if !(self.take(b"\x0f")? || self.take(b"\x1b(B")?) {
                // Those two choose the character set that is in use already.
                return Err(Stop::Other);
            }
        }
    }

    /// How far a tab moves the cursor, where that is known. It goes no further than the last column.
    fn tab(&self, columns: usize) -> Option<usize> {
        let column = self.width % columns;
        let is_known = self.width < columns || column > 0 && !self.has_wide;
        is_known.then(|| (column / 8 * 8 + 8).min(columns - 1) - column)
    }
}

/// The line as styled text alone, as vt100 would give it to the history.
pub fn flattened(line: &[u8], pen: Pen, columns: usize) -> String {
    let mut text = String::with_capacity(line.len() + 32);
    // The styles since the last character. vt100 gives a gap the style of the character before it.
    let mut styles = String::new();
    let mut gap = 0;
    pen.write(&mut styles);
    let _ = Reader::new(line, pen).line(columns, |part| match part {
        Part::Text(bytes, has_characters) => {
            let (characters, after) = bytes.split_at(if has_characters { end_of_characters(bytes) } else { 0 });
            if has_characters {
                text.extend(std::iter::repeat_n(' ', std::mem::take(&mut gap)));
                text += &styles;
                text += std::str::from_utf8(characters).unwrap_or_default();
                styles.clear();
            }
            styles += std::str::from_utf8(after).unwrap_or_default();
        }
        Part::Gap(cells) => gap += cells,
        Part::Wipe(pen) => {
            text.clear();
            styles.clear();
            pen.write(&mut styles);
            gap = 0;
        }
    });
    text
}

/// The length of styled text without the styles at its end.
fn end_of_characters(mut text: &[u8]) -> usize {
    while let [before @ .., b'm'] = text
        && let Some(bracket) = before.iter().rposition(|byte| !matches!(byte, b'0'..=b'9' | b';'))
        && let [rest @ .., ESC, b'['] = &before[..=bracket]
    {
        text = rest;
    }
    text.len()
}
