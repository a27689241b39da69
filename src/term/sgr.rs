//! The sequences that set colours and attributes.

use std::fmt::Write;

use vt100::Color;

use super::{Marks, unmarked};

/// The colours and attributes in force, with those that vt100 does not keep.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Pen {
    marks: Marks,
    foreground: Color,
    background: Color,
    /// A bit for each attribute, at its code.
    attributes: u8,
}

const BOLD_AND_DIM: u8 = 1 << 1 | 1 << 2;

/// A control sequence's parameters, as far as they are plain numbers.
#[derive(Default)]
pub struct Numbers([u16; 32]);

impl Numbers {
    /// Returns the numbers at the start of `bytes`, and what follows them.
    #[inline]
    pub fn read<'a>(&mut self, mut bytes: &'a [u8]) -> (&[u16], &'a [u8]) {
        let mut count = 0;
        loop {
            let mut number = 0;
            while let [digit @ b'0'..=b'9', rest @ ..] = bytes {
                number = (number * 10 + u32::from(digit - b'0')).min(u16::MAX.into());
                bytes = rest;
            }
            self.0[count] = number as u16;
            count += 1;
            match bytes {
                [b';', rest @ ..] if count < self.0.len() => bytes = rest,
                _ => return (&self.0[..count], bytes),
            }
        }
    }
}

impl Pen {
    pub fn of(screen: &vt100::Screen) -> Self {
        let set = [(1, screen.bold()), (2, screen.dim()), (3, screen.italic()), (4, screen.underline())];
        let attributes = set.into_iter().chain([(7, screen.inverse())]).map(|(code, on)| u8::from(on) << code).sum();
        Self { marks: Marks::empty(), foreground: screen.fgcolor(), background: screen.bgcolor(), attributes }
    }

    pub fn marks(self) -> Marks {
        if self.attributes & BOLD_AND_DIM == BOLD_AND_DIM { self.marks | Marks::BOLD_AND_DIM } else { self.marks }
    }

    /// Follows one sequence. `None` if vt100 would misread it, and it has to be made `readable` first.
    #[inline]
    pub fn follow(&mut self, mut codes: &[u16]) -> Option<()> {
        while let [code, rest @ ..] = codes {
            codes = rest;
            match *code {
                0 => *self = Self::default(),
                1..=4 | 7 => self.attributes |= 1 << code,
                22 => self.attributes &= !BOLD_AND_DIM,
                23 | 24 | 27 => self.attributes &= !(1 << (code - 20)),
                5 | 6 | 25 => self.marks.set(Marks::BLINKING, *code != 25),
                8 | 28 => self.marks.set(Marks::HIDDEN, *code != 28),
                9 | 29 => self.marks.set(Marks::STRUCK, *code != 29),
                21 | 58 => return None,
                30..=49 | 90..=97 | 100..=107 => {
                    let side =
                        if matches!(code, 30..=39 | 90..=97) { &mut self.foreground } else { &mut self.background };
                    (*side, codes) = match (code % 10, rest) {
                        (8, &[5, index @ ..256, ref rest @ ..]) => (Color::Idx(index as u8), rest),
                        (8, &[2, red @ ..256, green @ ..256, blue @ ..256, ref rest @ ..]) => {
                            (Color::Rgb(red as u8, green as u8, blue as u8), rest)
                        }
                        (8, _) => break,
                        (9, _) => (Color::Default, rest),
                        (index, _) => (Color::Idx(index as u8 + if *code >= 90 { 8 } else { 0 }), rest),
                    };
                }
                _ => {}
            }
        }
        Some(())
    }

    /// Follows the sequence at the start of stored text, less its ESC. There, bold and dim each end the other.
    pub fn follow_stored(&mut self, sequence: &str) {
        let before = self.attributes & BOLD_AND_DIM;
        self.follow(Numbers::default().read(sequence.as_bytes().get(1..).unwrap_or_default()).0);
        if self.attributes & BOLD_AND_DIM == BOLD_AND_DIM {
            self.attributes &= !before;
        }
    }

    /// Writes what turns the plain pen into this one, but for its marks.
    pub fn write(self, out: &mut String) {
        if self == Self::default() {
            return;
        }
        out.push_str("\x1b[0");
        self.attribute_codes().for_each(|code| _ = write!(out, ";{code}"));
        for (side, color) in [(38, self.foreground), (48, self.background)] {
            let _ = match color {
                Color::Default => Ok(()),
                Color::Idx(index) => write!(out, ";{side};5;{index}"),
                Color::Rgb(red, green, blue) => write!(out, ";{side};2;{red};{green};{blue}"),
            };
        }
        out.push('m');
    }

    /// The parameters that set this pen, as xterm reports them. Neovim takes only this form for true colour.
    pub fn codes(self) -> String {
        let marks = [(Marks::BLINKING, 5), (Marks::HIDDEN, 8), (Marks::STRUCK, 9)];
        let marked = marks.into_iter().filter(|(mark, _)| self.marks.contains(*mark)).map(|(_, code)| code);
        let mut codes = "0".to_owned();
        self.attribute_codes().chain(marked).for_each(|code| _ = write!(codes, ";{code}"));
        for (base, color) in [(30, self.foreground), (40, self.background)] {
            let _ = match color {
                Color::Default => Ok(()),
                Color::Idx(index @ 0..8) => write!(codes, ";{}", base + index),
                Color::Idx(index @ 8..16) => write!(codes, ";{}", base + 52 + index),
                Color::Idx(index) => write!(codes, ";{}:5:{index}", base + 8),
                Color::Rgb(red, green, blue) => write!(codes, ";{}:2::{red}:{green}:{blue}", base + 8),
            };
        }
        codes
    }

    fn attribute_codes(self) -> impl Iterator<Item = u8> {
        (1..8).filter(move |code| self.attributes >> code & 1 == 1)
    }
}

/// Parameters that mean the same, and that vt100 reads rightly.
pub fn readable(parameters: &str) -> String {
    let mut fields = parameters.split(';');
    let mut settings = vec![];
    while let Some(field) = fields.next() {
        let mut parts: Vec<&str> = field.split(':').collect();
        if matches!(field, "38" | "48" | "58") {
            parts.extend(fields.next());
            parts.extend(fields.by_ref().take(if parts.get(1) == Some(&"2") { 3 } else { 1 }));
        }
        settings.push(match parts[..] {
            ["4", "0"] => "24".to_owned(),
            ["4" | "21", ..] => "4".to_owned(),
            [side @ ("38" | "48"), "2", _colour_space, red, green, blue] => [side, "2", red, green, blue].join(";"),
            ["38" | "48", ..] | [_] => parts.join(";"),
            // Such as the underline's colour. 59 resets that, and vt100 ignores it.
            _ => "59".to_owned(),
        });
    }
    settings.join(";")
}

/// Pieces of one styled text, each starting with the style that the one before it left in force.
pub fn self_contained<'a>(pieces: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut pen = Pen::default();
    let mut before = "";
    let contained = pieces.map(|piece| {
        std::mem::replace(&mut before, piece).split('\x1b').skip(1).for_each(|sequence| pen.follow_stored(sequence));
        let mut whole = String::with_capacity(piece.len());
        pen.write(&mut whole);
        whole + piece
    });
    contained.collect()
}

/// Styled text without its styles.
pub fn plain(styled: &str) -> String {
    unmarked(&vt100::capture::basic_formatted_to_plain(styled).collect::<String>()).0.into_owned()
}
