//! The sequences that set colours and attributes.

use super::{Marks, unmarked};

/// The attributes in force that vt100 does not keep.
#[derive(Clone, Copy, Default)]
pub struct Pen {
    marks: Marks,
    bold: bool,
    dim: bool,
}

impl Pen {
    pub fn marks(self) -> Marks {
        if self.bold && self.dim { self.marks | Marks::BOLD_AND_DIM } else { self.marks }
    }

    /// Follows one sequence. If vt100 would misread it, returns parameters that it reads rightly.
    pub fn follow(&mut self, parameters: &[u8]) -> Option<Vec<u8>> {
        let mut misread = false;
        for_each_setting(parameters, |code, setting| {
            misread |= matches!(code, b"58" | b"21") || setting.contains(&b':');
            match code {
                b"" | b"0" | b"00" => *self = Self::default(),
                b"1" | b"01" => self.bold = true,
                b"2" | b"02" => self.dim = true,
                b"22" => (self.bold, self.dim) = (false, false),
                b"5" | b"05" | b"6" | b"25" => self.marks.set(Marks::BLINKING, code != b"25"),
                b"8" | b"08" | b"28" => self.marks.set(Marks::HIDDEN, code != b"28"),
                b"9" | b"09" | b"29" => self.marks.set(Marks::STRUCK, code != b"29"),
                _ => {}
            }
        });
        misread.then(|| {
            let mut settings: Vec<Vec<u8>> = vec![];
            for_each_setting(parameters, |code, setting| {
                let parts: Vec<&[u8]> = setting.split(|&byte| byte == b':').collect();
                settings.push(match (code, &parts[..]) {
                    // The underline's colour: 59 resets it, and vt100 ignores that.
                    (b"58", _) => b"59".to_vec(),
                    (b"4", [_, b"0"]) => b"24".to_vec(),
                    (b"4" | b"21", _) => b"4".to_vec(),
                    (_, [side, b"2", _colour_space, red, green, blue]) => [*side, b"2", red, green, blue].join(&b';'),
                    _ => setting.to_vec(),
                });
            });
            settings.join(&b';')
        })
    }
}

/// Calls `visit` with each setting's code and its whole text, such as `38` and `38;5;1`.
fn for_each_setting(mut rest: &[u8], mut visit: impl FnMut(&[u8], &[u8])) {
    loop {
        let code = &rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()];
        let fields = match (code, &rest[code.len()..]) {
            (b"38" | b"48" | b"58", [b';', b'2', ..]) => 5,
            (b"38" | b"48" | b"58", [b';', b'5', ..]) => 3,
            _ => 1,
        };
        let end = rest.iter().enumerate().filter(|(_, byte)| **byte == b';').nth(fields - 1).map(|(at, _)| at);
        visit(code, &rest[..end.unwrap_or(rest.len())]);
        let Some(end) = end else { return };
        rest = &rest[end + 1..];
    }
}

/// Pieces of one styled text, each starting with the style that the one before it left in force.
pub fn self_contained<'a>(pieces: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut style = String::new();
    let contained = pieces.map(|piece| {
        let whole = format!("{style}{piece}");
        for sequence in piece.split('\x1b').skip(1).filter_map(|rest| Some(rest.split_once('m')?.0)) {
            if sequence == "[" { style.clear() } else { style += &format!("\x1b{sequence}m") }
        }
        whole
    });
    contained.collect()
}

/// Styled text without its styles.
pub fn plain(styled: &str) -> String {
    unmarked(&vt100::capture::basic_formatted_to_plain(styled).collect::<String>()).0.into_owned()
}
