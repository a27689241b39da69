//! vt100 with its gaps filled. Output goes to vt100 as it is, but for the few sequences that it lacks, which are
//! turned into ones that it has.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::marks::{Marks, PADDING};
use super::queries::{Callbacks, Modes};
use super::sgr::{Numbers, Pen, readable};
use super::{Link, dcs};

pub const ESC: u8 = 0x1b;
const BELL: u8 = 0x07;
const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
/// The first byte of U+FE0F and of U+FFFD.
const SPECIALS: u8 = 0xef;
const STRING_TERMINATOR: &str = "\x1b\\";
const MAX_SEQUENCE: usize = 512;
const MAX_STRING: usize = 1 << 16;
/// How the strings start that are read here and not by vt100: links, colours (4, 10 to 19, 110 and 111), and
/// two questions. vt100 would do nothing with the others that start with 1.
const OWN_STRINGS: [&[u8]; 5] = [b"\x1b]8;", b"\x1b]4;", b"\x1b]1", b"\x1bP$q", b"\x1bP+q"];
const MAX_OWN_STRING: usize = 4096;
/// A link that its program never ends would make all later output slow, so it ends after this many characters.
const MAX_LINK_CHARS: usize = 4096;
const MAX_UPDATE_BYTES: usize = 1 << 20;
pub const BEGINNING_OF_UPDATE: &[u8] = b"\x1b[?2026h";
pub const END_OF_UPDATE: &[u8] = b"\x1b[?2026l";
/// What `_` to `~` stand for in the line-drawing set.
const LINE_DRAWING: &str = " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

pub struct Emulator {
    pub parser: vt100::Parser<Callbacks>,
    /// The start of a sequence or character whose end has not come; or a whole synchronized update.
    held: Vec<u8>,
    updating: bool,
    /// How much of an OSC or DCS string has gone by, while inside one.
    string: Option<usize>,
    pen: Pen,
    /// The link that is open, and how many characters it has.
    link: Option<(Link, usize)>,
    line_drawing: [bool; 2],
    shifted: bool,
    /// The last sequence was malformed, so vt100 may still be inside it.
    astray: bool,
}

/// What to do with the bytes at some point, and how many they are.
enum Step {
    Pass(usize),
    /// The bytes before these have to reach vt100 first.
    Act(usize),
    /// Text that may have wide characters.
    Pad(usize),
    Incomplete,
}

impl Emulator {
    pub fn new(parser: vt100::Parser<Callbacks>) -> Self {
        Self {
            parser,
            held: vec![],
            updating: false,
            string: None,
            pen: Pen::default(),
            link: None,
            line_drawing: [false; 2],
            shifted: false,
            astray: false,
        }
    }

    /// Whether output is being kept back until the program says that its frame is whole.
    pub fn is_updating(&self) -> bool {
        self.updating
    }

    /// The pen, if the next bytes would be read as text and drawn by vt100 just as they are.
    pub fn pen_at_rest(&self) -> Option<Pen> {
        let is_between = self.held.is_empty() && !self.updating && self.string.is_none() && !self.astray;
        (is_between && !self.shifted && !self.is_one_by_one() && self.pen == Pen::of(self.parser.screen()))
            .then_some(self.pen)
    }

    pub fn set_pen(&mut self, pen: Pen) {
        let mut sequences = "\x1b[m".to_owned();
        pen.write(&mut sequences);
        self.process(sequences.as_bytes());
    }

    fn is_one_by_one(&self) -> bool {
        let modes = self.parser.callbacks().modes;
        let is_marked = !self.pen.marks().is_empty() || self.link.is_some();
        modes.insert || modes.no_wrap || is_marked || self.line_drawing[usize::from(self.shifted)]
    }

    pub fn end_update(&mut self) {
        self.updating = false;
        self.process(&[]);
    }

    pub fn process(&mut self, bytes: &[u8]) {
        let mut held = std::mem::take(&mut self.held);
        let searched = if self.updating { held.len().saturating_sub(END_OF_UPDATE.len()) } else { 0 };
        let mut rest = if held.is_empty() {
            bytes
        } else {
            held.extend(bytes);
            &held
        };
        let mut unsearched = searched;
        let whole = rest.len();
        loop {
            if self.updating
                && rest.len() < MAX_UPDATE_BYTES
                && memchr::memmem::find(&rest[unsearched..], END_OF_UPDATE).is_none()
            {
                break;
            }
            self.updating = false;
            unsearched = 0;
            rest = &rest[self.advance(rest)..];
            if !self.updating {
                break;
            }
        }
        self.held = if rest.len() == whole && !held.is_empty() { held } else { rest.to_vec() };
    }

    /// Takes bytes until they run out or an update begins, and returns how many it took.
    fn advance(&mut self, bytes: &[u8]) -> usize {
        let mut passed = 0;
        let mut at = 0;
        while at < bytes.len() && !self.updating {
            match self.look(&bytes[at..]) {
                Step::Pass(length) => at += length,
                step @ (Step::Act(length) | Step::Pad(length)) => {
                    self.parser.process(&bytes[passed..at]);
                    match (step, &bytes[at..at + length]) {
                        (Step::Act(_), sequence) => self.act(sequence),
                        (_, text) => text.utf8_chunks().for_each(|chunk| {
                            write_padded(&mut self.parser, chunk.valid());
                            self.parser.process(chunk.invalid());
                        }),
                    }
                    at += length;
                    passed = at;
                }
                Step::Incomplete => break,
            }
        }
        self.parser.process(&bytes[passed..at]);
        at
    }

    fn look(&mut self, bytes: &[u8]) -> Step {
        if let Some(seen) = self.string
            && bytes[0] != ESC
        {
            let end = bytes.iter().position(ends_string);
            let length = end.map_or(bytes.len(), |end| end.max(1));
            self.string = (end != Some(0)).then_some(seen + length);
            return if self.string.is_some_and(|seen| seen > MAX_STRING) {
                Step::Act(length)
            } else {
                Step::Pass(length)
            };
        }
        self.string = None;
        let one_by_one = self.is_one_by_one();
        match bytes[0] {
            ESC => self.look_at_sequence(bytes),
            SHIFT_OUT | SHIFT_IN => Step::Act(1),
            first if first == SPECIALS || one_by_one => match first_char(bytes) {
                Ok(c) if one_by_one && !c.is_control() || matches!(c, '\u{fe0f}' | '\u{fffd}') => {
                    Step::Act(c.len_utf8())
                }
                Ok(c) => Step::Pad(c.len_utf8()),
                Err(step) => step,
            },
            _ => {
                let end = memchr::memchr3(ESC, SPECIALS, if self.shifted { SHIFT_IN } else { SHIFT_OUT }, bytes);
                // vt100's parser can lose the byte that follows a character cut in two.
                match end.unwrap_or_else(|| bytes.len() - unfinished_char(bytes)) {
                    0 => Step::Incomplete,
                    length if bytes[..length].is_ascii() => Step::Pass(length),
                    length => Step::Pad(length),
                }
            }
        }
    }

    fn look_at_sequence(&mut self, bytes: &[u8]) -> Step {
        self.astray = false;
        match bytes[1..] {
            [] | [b'(' | b')'] => Step::Incomplete,
            [b'(' | b')', b'0'..=b'~', ..] => Step::Act(3),
            [b'D' | b'E' | b'c', ..] => Step::Act(2),
            [b']' | b'P' | b'X' | b'^' | b'_', ..] => self.look_at_string(bytes),
            [b'[', ..] => {
                let Some(end) =
                    bytes[2..].iter().position(|byte| !(b' '..=b'?').contains(byte)).map(|length| length + 2)
                else {
                    return if bytes.len() < MAX_SEQUENCE { Step::Incomplete } else { self.go_astray(bytes.len()) };
                };
                let parameters = &bytes[2..end];
                match bytes[end] {
                    b'm' => match Numbers::default().read(parameters) {
                        (codes, []) if self.pen.follow(codes).is_some() => Step::Pass(end + 1),
                        (_, [] | [b':', ..]) => Step::Act(end + 1),
                        _ => Step::Pass(end + 1),
                    },
                    b'h' | b'l' if parameters != b"?25" => Step::Act(end + 1),
                    b's' | b'u' | b'J' | b'Z' | b'I' | b'e' | b'a' | b'p' => Step::Act(end + 1),
                    b'@'..=b'~' => Step::Pass(end + 1),
                    _ => self.go_astray(end),
                }
            }
            [b'0'..=b'~', ..] => Step::Pass(2),
            [b' '..=b'/'] => Step::Incomplete,
            [b' '..=b'/', b'0'..=b'~', ..] => Step::Pass(3),
            _ => self.go_astray(1),
        }
    }

    fn look_at_string(&mut self, bytes: &[u8]) -> Step {
        if OWN_STRINGS.iter().any(|start| bytes.starts_with(start) || start.starts_with(bytes)) {
            match bytes[..bytes.len().min(MAX_OWN_STRING)].iter().skip(2).position(ends_string) {
                // An ESC starts a sequence of its own.
                Some(length) => return Step::Act(2 + length + usize::from(bytes[2 + length] != ESC)),
                None if bytes.len() < MAX_OWN_STRING => return Step::Incomplete,
                // It may be a link that is too long, whose text is not that of the one before.
                None => self.link = None,
            }
        }
        self.string = Some(0);
        Step::Pass(2)
    }

    fn go_astray(&mut self, length: usize) -> Step {
        self.astray = true;
        Step::Pass(length)
    }

    fn act(&mut self, bytes: &[u8]) {
        match bytes {
            _ if self.string.is_some() => {}
            [SHIFT_OUT | SHIFT_IN] => self.shifted = bytes[0] == SHIFT_OUT,
            [ESC, slot @ (b'(' | b')'), set] => self.line_drawing[usize::from(*slot == b')')] = *set == b'0',
            [ESC, b'D'] => self.write("\n"),
            [ESC, b'E'] => self.write("\r\n"),
            [ESC, b'c'] => self.reset("\x1bc"),
            [ESC, b'[', parameters @ .., last] => self.act_on_csi(&String::from_utf8_lossy(parameters), *last as char),
            [ESC, string @ ..] => self.act_on_string(string),
            text => String::from_utf8_lossy(text).chars().for_each(|c| self.put(c)),
        }
    }

    fn act_on_string(&mut self, string: &[u8]) {
        // Its first byte would have ended whatever vt100 was in the middle of.
        self.write(STRING_TERMINATOR);
        let (string, end) = match string {
            [string @ .., BELL] => (string, "\x07"),
            [.., last] if ends_string(last) => return,
            _ => (string, STRING_TERMINATOR),
        };
        let (screen, callbacks) = self.parser.screen_and_callbacks_mut();
        let text = String::from_utf8_lossy;
        let reply = match string {
            [b']', b'8', b';', link @ ..] => {
                let address = link.splitn(2, |&byte| byte == b';').nth(1);
                return self.link = address.and_then(Link::to).map(|link| (link, 0));
            }
            [b']', command @ ..] => callbacks.colors.follow(&text(command), end),
            [b'P', b'$', b'q', name @ ..] => dcs::setting(&text(name), self.pen, screen),
            [b'P', b'+', b'q', names @ ..] => dcs::capabilities(&text(names)),
            _ => return,
        };
        callbacks.replies += &reply;
    }

    fn act_on_csi(&mut self, parameters: &str, last: char) {
        let count = parameters.parse().unwrap_or(1).clamp(1, 1000_u32);
        let column = u32::from(self.parser.screen().cursor_position().1);
        match (parameters, last) {
            ("", 's') => self.write("\x1b7"),
            ("", 'u') => self.write("\x1b8"),
            ("3", 'J') => self.parser.callbacks_mut().history.clear(),
            ("!", 'p') => self.reset("\x1b7\x1b[r\x1b8\x1b[m\x1b[?1l\x1b[?25h"),
            (_, 'm') => {
                let readable = readable(parameters);
                self.pen.follow(Numbers::default().read(readable.as_bytes()).0);
                self.write(&format!("\x1b[{readable}m"));
            }
            (_, 'Z') => self.write(&format!("\x1b[{}G", column.div_ceil(8).saturating_sub(count) * 8 + 1)),
            (_, 'I') => self.write(&"\t".repeat(count as usize)),
            (_, 'e') => self.write(&format!("\x1b[{count}B")),
            (_, 'a') => self.write(&format!("\x1b[{count}C")),
            (_, 'h' | 'l') => {
                let (private, numbers) =
                    parameters.strip_prefix('?').map_or(("", parameters), |numbers| ("?", numbers));
                numbers.split(';').for_each(|number| self.set_mode(private, number, last));
            }
            _ => self.write(&format!("\x1b[{parameters}{last}")),
        }
    }

    fn set_mode(&mut self, private: &str, number: &str, last: char) {
        let on = last == 'h';
        let modes = &mut self.parser.callbacks_mut().modes;
        match (private, number) {
            ("", "4") => modes.insert = on,
            ("?", "7") => modes.no_wrap = !on,
            ("?", "1004") => modes.focus_reports = on,
            ("?", "2026") => self.updating = on,
            ("?", "1047") => self.write(if on { "\x1b[?47h\x1b[2J" } else { "\x1b[?47l" }),
            ("?", "1048") => self.write(if on { "\x1b7" } else { "\x1b8" }),
            _ => self.write(&format!("\x1b[{private}{number}{last}")),
        }
    }

    fn reset(&mut self, sequences: &str) {
        (self.pen, self.link, self.line_drawing, self.shifted) = Default::default();
        self.parser.callbacks_mut().modes = Modes::default();
        self.write(sequences);
    }

    fn put(&mut self, mut c: char) {
        let modes = self.parser.callbacks().modes;
        let mut marks = self.pen.marks();
        let screen = self.parser.screen();
        let mut text = String::new();
        let (row, column) = screen.cursor_position();
        let columns = usize::from(screen.size().1.get());
        match c {
            '\u{fe0f}' => {
                // It makes some narrow symbols wide, and a blank then takes the second column.
                let before = column
                    .checked_sub(1)
                    .and_then(|column| screen.cell(row, column))
                    .and_then(|cell| cell.contents().chars().next());
                let widens = before.is_some_and(|base| base.width() == Some(1) && format!("{base}{c}").width() == 2);
                return self.write(&if widens && usize::from(column) < columns {
                    format!("{} ", Marks::EMOJI.as_char())
                } else {
                    String::new()
                });
            }
            '\u{fffd}' => (c, marks) = ('?', marks | Marks::REPLACEMENT),
            '_'..='~' if self.line_drawing[usize::from(self.shifted)] => {
                c = LINE_DRAWING.chars().nth(c as usize - '_' as usize).unwrap_or(c)
            }
            _ => {}
        }
        let width = c.width().unwrap_or(0);
        if modes.no_wrap && width > 0 && usize::from(column) + width > columns {
            text += &format!("\x1b[{}G", columns.saturating_sub(width) + 1);
        }
        if modes.insert && width > 0 {
            text += &format!("\x1b[{width}@");
        }
        text.push(c);
        text.extend((width > 0 && !marks.is_empty()).then(|| marks.as_char()));
        if let Some((link, chars)) = self.link
            && width > 0
        {
            text.extend(link.digits());
            self.link = (chars < MAX_LINK_CHARS).then_some((link, chars + 1));
        }
        write_padded(&mut self.parser, &text);
    }

    fn write(&mut self, text: &str) {
        self.parser.process(text.as_bytes());
    }
}

/// Fills the last column when a wide character does not fit there, so that the line is known to go on.
pub fn write_padded(parser: &mut vt100::Parser<Callbacks>, text: &str) {
    let room = |parser: &vt100::Parser<Callbacks>| {
        usize::from(parser.screen().size().1.get().saturating_sub(parser.screen().cursor_position().1))
    };
    let is_wide = |c: char| c.width() == Some(2);
    // But for a tab, no character has more columns than bytes.
    if parser.screen().alternate_screen() || text.len() <= room(parser) && !text.contains('\t') {
        return parser.process(text.as_bytes());
    }
    for piece in text.split_inclusive(is_wide) {
        let (narrow, wide) = piece.split_at(piece.trim_end_matches(is_wide).len());
        parser.process(narrow.as_bytes());
        if !wide.is_empty() && room(parser) == 1 {
            parser.process(PADDING.as_bytes());
        }
        parser.process(wide.as_bytes());
    }
}

/// Besides ESC and BEL, CAN and SUB do, which cancel it.
fn ends_string(byte: &u8) -> bool {
    matches!(*byte, ESC | BELL | 0x18 | 0x1a)
}

fn first_char(bytes: &[u8]) -> Result<char, Step> {
    let start = &bytes[..bytes.len().min(4)];
    let first = start.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    first.ok_or(if unfinished_char(start) == bytes.len() { Step::Incomplete } else { Step::Pass(1) })
}

/// How many bytes at the end are the start of a character.
fn unfinished_char(bytes: &[u8]) -> usize {
    let is_start = |length: &usize| {
        std::str::from_utf8(&bytes[bytes.len() - length..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(is_start).unwrap_or(0)
}
