//! What vt100's cells have no room for. It rides along in a cell's text as a character of no width, so it moves
//! with the cell through scrolling, editing and history.

use std::borrow::Cow;

use super::Link;

/// The last 64 variation selectors, which no text uses.
const FIRST: u32 = 0xE01B0;

/// A blank that stands in the last column, where a wide character did not fit. vt100 takes a row that ends
/// in an empty cell for the end of a line.
pub(super) const PADDING: &str = " \u{E01B0}";

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub struct Marks: u8 {
        const STRUCK = 1;
        const BLINKING = 2;
        const HIDDEN = 4;
        const BOLD_AND_DIM = 8;
        /// Followed by U+FE0F, which can make vt100 panic.
        const EMOJI = 16;
        /// Stands for U+FFFD, which vt100 drops.
        const REPLACEMENT = 32;
    }
}

impl Marks {
    pub(super) fn as_char(self) -> char {
        char::from_u32(FIRST + u32::from(self.bits())).expect("within the selectors")
    }

    fn from_char(c: char) -> Option<Self> {
        Self::from_bits(u8::try_from(u32::from(c).checked_sub(FIRST)?).ok()?)
    }
}

/// Text as the program wrote it, and the marks that it carried. Its links are left out.
pub fn unmarked(text: &str) -> (Cow<'_, str>, Marks) {
    if !text.bytes().any(|byte| byte == 0xF3) {
        return (text.into(), Marks::empty());
    }
    let mut clean = String::new();
    let mut all = Marks::empty();
    for c in text.chars().filter(|&c| !Link::is_digit(c)) {
        let Some(marks) = Marks::from_char(c) else {
            clean.push(c);
            continue;
        };
        all |= marks;
        if marks.contains(Marks::REPLACEMENT) && clean.pop().is_some() {
            clean.push('\u{fffd}');
        }
        clean.extend(marks.contains(Marks::EMOJI).then_some('\u{fe0f}'));
    }
    (clean.into(), all)
}
