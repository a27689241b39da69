//! Turns what changed between two frames into bytes for the terminal.

use std::io::Write;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};
use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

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
const MODIFIERS: [(Modifier, u8); 8] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::SLOW_BLINK, 5),
    (Modifier::REVERSED, 7),
    (Modifier::HIDDEN, 8),
    (Modifier::CROSSED_OUT, 9),
];

pub struct Painter {
    colors: Colors,
    /// What the terminal shows, if that is known.
    shown: Option<Buffer>,
    pen: Pen,
    cursor: Option<(u16, u16)>,
    /// The style of the cursor, while it is visible.
    visible: Option<u8>,
    out: Vec<u8>,
}

impl Painter {
    pub fn new(colors: Colors) -> Self {
        Self { colors, shown: None, pen: PLAIN, cursor: None, visible: None, out: vec![] }
    }

    pub fn forget(&mut self) {
        self.shown = None;
    }

    /// Only the `changed` areas are compared. `also` goes to the terminal with the frame.
    pub fn paint(&mut self, next: &Buffer, changed: &[Rect], cursor: Option<Cursor>, also: &[u8]) -> Vec<u8> {
        let mut shown = self.shown.take().unwrap_or_else(|| {
            self.out.extend(b"\x1b[m\x1b[2J\x1b[?25l");
            (self.pen, self.cursor, self.visible) = (PLAIN, None, None);
            Buffer::empty(next.area)
        });
        for row in changed.iter().flat_map(|area| area.rows()) {
            let start = usize::from(row.y) * usize::from(next.area.width) + usize::from(row.x);
            let span = start..start + usize::from(row.width);
            self.paint_row(row, &mut shown.content[span.clone()], &next.content[span]);
        }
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

    fn paint_row(&mut self, row: Rect, shown: &mut [Cell], next: &[Cell]) {
        let (mut index, mut damaged_until) = (0, 0);
        while let Some(cell) = next.get(index) {
            let width = columns(cell);
            if *cell != shown[index] || index < damaged_until {
                // Writing over half of a wide character erases its other half.
                let covered = index..(index + width).min(next.len());
                damaged_until = covered.clone().map(|at| at + columns(&shown[at])).max().unwrap_or(0);
                self.put(row.x + index as u16, row.y, cell, width as u16);
                shown[covered.clone()].clone_from_slice(&next[covered]);
            }
            index += width;
        }
    }

    fn move_to(&mut self, x: u16, y: u16) {
        let _ = match self.cursor {
            Some(cursor) if cursor == (x, y) => Ok(()),
            Some((from, row)) if row == y && from < x => write!(self.out, "\x1b[{}C", x - from),
            _ => write!(self.out, "\x1b[{};{}H", y + 1, x + 1),
        };
        self.cursor = Some((x, y));
    }

    fn put(&mut self, x: u16, y: u16, cell: &Cell, width: u16) {
        self.move_to(x, y);
        self.choose((cell.fg, cell.bg, cell.modifier));
        self.out.extend(cell.symbol().as_bytes());
        // Terminals disagree on the width of emoji and of clusters, so the next cell is placed afresh.
        self.cursor = (cell.symbol().len() <= 3).then_some((x + width, y));
    }

    fn choose(&mut self, pen: Pen) {
        if pen == self.pen {
            return;
        }
        let mut codes = vec![];
        if !pen.2.contains(self.pen.2) || pen == PLAIN {
            codes.push(String::new());
            self.pen = PLAIN;
        }
        let added = MODIFIERS.iter().filter(|(modifier, _)| (pen.2 - self.pen.2).contains(*modifier));
        codes.extend(added.map(|(_, code)| code.to_string()));
        if self.colors != Colors::None {
            codes.extend((pen.0 != self.pen.0).then(|| self.color(pen.0, 30)));
            codes.extend((pen.1 != self.pen.1).then(|| self.color(pen.1, 40)));
        }
        if !codes.is_empty() {
            let _ = write!(self.out, "\x1b[{}m", codes.join(";"));
        }
        self.pen = pen;
    }

    fn color(&self, color: Color, base: u8) -> String {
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
                return format!("{};2;{red};{green};{blue}", base + 8);
            }
            Color::Rgb(red, green, blue) => Some(anstyle_lossy::rgb_to_xterm((red, green, blue).into()).0),
            Color::Indexed(index) => Some(index),
            named => NAMED.iter().position(|&known| known == named).map(|index| index as u8),
        };
        match index {
            None => (base + 9).to_string(),
            Some(index @ 0..8) => (base + index).to_string(),
            Some(index @ 8..16) => (base + 52 + index).to_string(),
            Some(index) => format!("{};5;{index}", base + 8),
        }
    }
}

fn columns(cell: &Cell) -> usize {
    if cell.symbol().len() == 1 { 1 } else { cell.symbol().width().clamp(1, 2) }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Style;

    use super::*;
    use crate::term::{Screen, Size};

    #[test]
    fn a_terminal_that_gets_every_frame_shows_the_last() {
        let (mut painter, mut terminal) = (Painter::new(Colors::True), Screen::new(Size { rows: 3, cols: 12 }));
        let styles = [
            Style::new(),
            Style::new().red().bold(),
            Style::new().on_blue(),
            Style::new().fg(Color::Rgb(1, 2, 3)).italic(),
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..3000 {
            let mut frame = Buffer::empty(Rect::new(0, 0, 12, 3));
            for y in 0..3 {
                let mut x = 0;
                for _ in 0..random.usize(..8) {
                    x = frame
                        .set_stringn(
                            x,
                            y,
                            ["a", "語", " ", "b語", "    "][random.usize(..5)],
                            12,
                            styles[random.usize(..4)],
                        )
                        .0;
                }
            }
            terminal.process(&painter.paint(&frame, &[frame.area], None, b""));
            for position in frame.area.positions() {
                let (want, got) = (&frame[position], terminal.cells().cell(position.y, position.x).unwrap());
                assert_eq!(want.symbol().trim(), got.contents().trim(), "{position}");
                assert!(
                    got.is_wide_continuation() || (want.bg == Color::Blue) == (got.bgcolor() == vt100::Color::Idx(4))
                );
                assert!(want.symbol() == " " || want.modifier.contains(Modifier::BOLD) == got.bold());
            }
        }
    }
}
