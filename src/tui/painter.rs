//! Turns what changed between two frames into bytes for the terminal.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};
use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

use crate::term::Link;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Colors {
    None,
    Indexed,
    True,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Cursor {
    pub x: u16,
    pub y: u16,
    /// Its number in the sequence that sets it.
    pub style: u8,
}

type Pen = (Color, Color, Modifier);
const PLAIN: Pen = (Color::Reset, Color::Reset, Modifier::empty());
const MODIFIERS: [(Modifier, u16); 8] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::SLOW_BLINK, 5),
    (Modifier::REVERSED, 7),
    (Modifier::HIDDEN, 8),
    (Modifier::CROSSED_OUT, 9),
];

/// What shows even on a blank.
const SEEN_ON_BLANKS: Modifier = Modifier::UNDERLINED.union(Modifier::REVERSED).union(Modifier::CROSSED_OUT);
/// A move takes four bytes or more, so a shorter gap is written again.
const SHORT_GAP: usize = 3;
/// Erasing and then moving on takes about this many bytes.
const SHORT_ERASURE: usize = 8;

/// Says that a cell's symbol ends in the digits of a link, so that no other text can pass for one. ratatui has no use
/// for this bit.
const LINKED: Modifier = Modifier::from_bits_retain(1 << 15);

/// Makes a cell that has its symbol part of a link.
pub fn set_link(cell: &mut Cell, link: Link) {
    let symbol: String = cell.symbol().chars().chain(link.digits()).collect();
    cell.set_symbol(&symbol).modifier.insert(LINKED);
}

fn symbol_and_link(cell: &Cell) -> (&str, Option<Link>) {
    let symbol = cell.symbol();
    if cell.modifier.contains(LINKED) {
        (symbol.trim_end_matches(Link::is_digit), Link::in_cell(symbol))
    } else {
        (symbol, None)
    }
}

/// A cell as far as the eye can tell, in a form that is quick to compare.
#[derive(Clone, Copy, PartialEq)]
struct Look {
    /// The bytes of its text, or a hash of them if they are more than eight.
    text: u64,
    pen: Pen,
    link: Option<Link>,
    width: u8,
}

impl Look {
    const BLANK: Self = Self { text: b' ' as u64, pen: PLAIN, link: None, width: 1 };
    /// The second half of a wide character.
    const COVERED: Self = Self { text: 0, ..Self::BLANK };

    fn of(cell: &Cell) -> Self {
        let (symbol, link) = symbol_and_link(cell);
        let pen = (cell.fg, cell.bg, cell.modifier - LINKED);
        let text = match symbol.as_bytes() {
            b" " if !cell.modifier.intersects(SEEN_ON_BLANKS) => {
                return Self { pen: (PLAIN.0, cell.bg, PLAIN.2), link, ..Self::BLANK };
            }
            &[byte] => return Self { text: byte.into(), pen, link, width: 1 },
            bytes if bytes.len() <= 8 => bytes.iter().fold(0, |text, &byte| text << 8 | u64::from(byte)),
            bytes => BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes),
        };
        Self { text, pen, link, width: symbol.width().clamp(1, 2) as u8 }
    }

    fn is_drawn_by(self, pen: Pen) -> bool {
        let is_blank = self.text == Self::BLANK.text && !(self.pen.2 | pen.2).intersects(SEEN_ON_BLANKS);
        self.pen == pen || is_blank && self.pen.1 == pen.1
    }
}

pub struct Painter {
    colors: Colors,
    /// What the terminal shows, if that is known.
    shown: Option<Vec<Look>>,
    pen: Pen,
    /// The link that is open. None is left open after a frame.
    link: Option<Link>,
    cursor: Option<(u16, u16)>,
    /// The style of the cursor, while it is visible.
    visible: Option<u8>,
    out: Vec<u8>,
    /// Room for the codes of one change of pen.
    codes: Vec<u16>,
}

impl Painter {
    pub fn new(colors: Colors) -> Self {
        Self { colors, shown: None, pen: PLAIN, link: None, cursor: None, visible: None, out: vec![], codes: vec![] }
    }

    pub fn forget(&mut self) {
        self.shown = None;
    }

    pub fn has_forgotten(&self) -> bool {
        self.shown.is_none()
    }

    /// Only the `changed` areas are compared. `also` goes to the terminal with the frame.
    pub fn paint(&mut self, next: &Buffer, changed: &[Rect], cursor: Option<Cursor>, also: &[u8]) -> Vec<u8> {
        let mut shown = self.shown.take().unwrap_or_else(|| {
            self.out.extend(b"\x1b[m\x1b[2J\x1b[?25l");
            self.pen = PLAIN;
            self.cursor = None;
            self.visible = None;
            vec![Look::BLANK; next.content.len()]
        });
        for row in changed.iter().flat_map(|area| area.rows()) {
            let start = usize::from(row.y) * usize::from(next.area.width) + usize::from(row.x);
            let span = start..start + usize::from(row.width);
            self.paint_row(row, &mut shown[span.clone()], &next.content[span]);
        }
        self.open_link(None);
        self.shown = Some(shown);
        self.out.extend(also);
        cursor.into_iter().for_each(|cursor| self.move_to(cursor.x, cursor.y));
        let style = cursor.map(|cursor| cursor.style);
        if std::mem::replace(&mut self.visible, style) != style {
            self.out
                .extend(style.map_or("\x1b[?25l".to_owned(), |style| format!("\x1b[{style} q\x1b[?25h")).as_bytes());
        }
        if self.out.is_empty() {
            return vec![];
        }
        [b"\x1b[?2026h", &*std::mem::take(&mut self.out), b"\x1b[?2026l"].concat()
    }

    fn paint_row(&mut self, row: Rect, shown: &mut [Look], next: &[Cell]) {
        let mut index = 0;
        let mut damaged_until = 0;
        while let Some(cell) = next.get(index) {
            let look = Look::of(cell);
            if look == shown[index] && index >= damaged_until {
                index += usize::from(look.width);
                continue;
            }
            let x = row.x + index as u16;
            self.reach(x, row.y, &shown[..index]);
            let blanks = next[index..].iter().take_while(|cell| look == Look::BLANK && Look::of(cell) == look).count();
            let to_erase = shown[index..index + blanks].iter().rposition(|&old| old != look).map_or(0, |last| last + 1);
            let covered = if to_erase > SHORT_ERASURE { to_erase } else { usize::from(look.width) };
            let covered = index..(index + covered).min(next.len());
            self.open_link(look.link);
            if to_erase > SHORT_ERASURE {
                self.choose(PLAIN);
                self.write_sequence(&[to_erase as u16], b'X');
            } else {
                // tmux skips a cell that gains nothing but a link, unless it has been erased.
                if look.link.is_some() && (Look { link: None, ..look }) == shown[index] {
                    self.write_sequence(&[1], b'X');
                }
                if !look.is_drawn_by(self.pen) {
                    self.choose(look.pen);
                }
                self.put(symbol_and_link(cell).0, x + u16::from(look.width), row.y);
            }
            // Writing over half of a wide character erases its other half.
            damaged_until = covered.end - 1 + usize::from(shown[covered.end - 1].width);
            index = covered.end;
            shown[covered.clone()].fill(if look.width == 1 { look } else { Look::COVERED });
            shown[covered.start] = look;
        }
    }

    /// Moves to a cell, given those before it.
    fn reach(&mut self, x: u16, y: u16, before: &[Look]) {
        let gap = match self.cursor {
            Some(cursor) if cursor == (x, y) => return,
            Some((from, row)) if row == y && from < x => before.len().checked_sub(usize::from(x - from)),
            _ => None,
        };
        let is_cheap =
            |look: &Look| (0x20..0x7f).contains(&look.text) && look.is_drawn_by(self.pen) && look.link == self.link;
        match gap.map(|start| &before[start..]).filter(|gap| gap.len() <= SHORT_GAP && gap.iter().all(is_cheap)) {
            Some(gap) => self.out.extend(gap.iter().map(|look| look.text as u8)),
            None => self.move_to(x, y),
        }
        self.cursor = Some((x, y));
    }

    fn move_to(&mut self, x: u16, y: u16) {
        match self.cursor.replace((x, y)) {
            Some(cursor) if cursor == (x, y) => {}
            Some((from, row)) if row == y && from < x => self.write_sequence(&[x - from], b'C'),
            _ => self.write_sequence(&[y + 1, x + 1], b'H'),
        }
    }

    fn put(&mut self, symbol: &str, next_x: u16, y: u16) {
        match symbol.as_bytes() {
            &[byte] => self.out.push(byte),
            bytes => self.out.extend(bytes),
        }
        // Terminals disagree on the width of emoji and of clusters, so the next cell is placed afresh.
        self.cursor = (symbol.len() <= 3).then_some((next_x, y));
    }

    fn write_sequence(&mut self, numbers: &[u16], last: u8) {
        self.out.push(0x1b);
        for (index, &number) in numbers.iter().enumerate() {
            self.out.push(if index == 0 { b'[' } else { b';' });
            self.out.extend(itoa::Buffer::new().format(number).bytes());
        }
        self.out.push(last);
    }

    fn open_link(&mut self, link: Option<Link>) {
        if std::mem::replace(&mut self.link, link) == link {
            return;
        }
        // The id tells the terminal that the rows of a wrapped link are one.
        let opening = link.and_then(|link| Some(format!("id=magui-{};{}", link.number(), link.address()?)));
        self.out.extend(format!("\x1b]8;{}\x1b\\", opening.as_deref().unwrap_or(";")).as_bytes());
    }

    fn choose(&mut self, pen: Pen) {
        let mut old = std::mem::replace(&mut self.pen, pen);
        if pen == old {
            return;
        } else if pen == PLAIN {
            return self.out.extend(b"\x1b[m");
        }
        let mut codes = std::mem::take(&mut self.codes);
        if !pen.2.contains(old.2) {
            codes.push(0);
            old = PLAIN;
        }
        codes
            .extend(MODIFIERS.iter().filter(|(modifier, _)| (pen.2 - old.2).contains(*modifier)).map(|(_, code)| code));
        for (color, old, base) in [(pen.0, old.0, 30), (pen.1, old.1, 40)] {
            if color != old && self.colors != Colors::None {
                self.add_color(color, base, &mut codes);
            }
        }
        if !codes.is_empty() {
            self.write_sequence(&codes, b'm');
        }
        codes.clear();
        self.codes = codes;
    }

    fn add_color(&self, color: Color, base: u16, codes: &mut Vec<u16>) {
        use Color::{
            Black, Blue, Cyan, DarkGray, Gray, Green, LightBlue, LightCyan, LightGreen, LightMagenta, LightRed,
            LightYellow, Magenta, Red, White, Yellow,
        };
        const NAMED: [Color; 16] = [
            Black,
            Red,
            Green,
            Yellow,
            Blue,
            Magenta,
            Cyan,
            Gray,
            DarkGray,
            LightRed,
            LightGreen,
            LightYellow,
            LightBlue,
            LightMagenta,
            LightCyan,
            White,
        ];
        let index = match color {
            Color::Rgb(red, green, blue) if self.colors == Colors::True => {
                return codes.extend([base + 8, 2, red.into(), green.into(), blue.into()]);
            }
            Color::Rgb(red, green, blue) => Some(anstyle_lossy::rgb_to_xterm((red, green, blue).into()).0),
            Color::Indexed(index) => Some(index),
            named => NAMED.iter().position(|&known| known == named).map(|index| index as u8),
        };
        match index.map(u16::from) {
            None => codes.push(base + 9),
            Some(index @ 0..8) => codes.push(base + index),
            Some(index @ 8..16) => codes.push(base + 52 + index),
            Some(index) => codes.extend([base + 8, 5, index]),
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Style;

    use super::*;
    use crate::term::{Screen, Size, unmarked};

    #[test]
    fn a_terminal_that_gets_every_frame_shows_the_last() {
        let mut painter = Painter::new(Colors::True);
        let mut terminal = Screen::new(Size { rows: 3, cols: 24 });
        let styles = [
            Style::new(),
            Style::new().red().bold(),
            Style::new().on_blue(),
            Style::new().reversed(),
            Style::new().fg(Color::Rgb(1, 2, 3)).italic(),
        ];
        let links = [b"https://a.test", b"https://b.test"].map(|address| Link::to(address).unwrap());
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..3000 {
            let mut frame = Buffer::empty(Rect::new(0, 0, 24, 3));
            for y in 0..3 {
                let mut x = 0;
                for _ in 0..random.usize(..14) {
                    let start = x;
                    x = frame
                        .set_stringn(
                            x,
                            y,
                            ["a", "語", " ", "b語", "    "][random.usize(..5)],
                            24,
                            styles[random.usize(..8).saturating_sub(3)],
                        )
                        .0;
                    if let Some(&link) = links.get(random.usize(..6)).filter(|_| x > start) {
                        set_link(&mut frame[(start, y)], link);
                    }
                }
            }
            terminal.process(&painter.paint(&frame, &[frame.area], None, b""));
            for position in frame.area.positions() {
                let want = &frame[position];
                let got = terminal.cells().cell(position.y, position.x).unwrap();
                let (symbol, link) = symbol_and_link(want);
                assert_eq!(symbol.trim(), unmarked(got.contents()).0.trim(), "{position}");
                assert_eq!(link, Link::in_cell(got.contents()), "{position}");
                assert!(
                    got.is_wide_continuation() || (want.bg == Color::Blue) == (got.bgcolor() == vt100::Color::Idx(4))
                );
                assert!(got.is_wide_continuation() || want.modifier.contains(Modifier::REVERSED) == got.inverse());
                assert!(symbol == " " || want.modifier.contains(Modifier::BOLD) == got.bold());
            }
        }
    }
}
