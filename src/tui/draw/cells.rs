//! Copies vt100 screens into the frame, a row at a time, and only the rows that have changed.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use unicode_width::UnicodeWidthStr;

use super::cells_in;
use crate::config::{Theme, ThemeRole};
use crate::term::{Link, Marks, unmarked};
use crate::tui::painter::set_link;

/// The rows of one pane that the frame holds, each as the text that draws it.
#[derive(Default)]
pub struct Rows {
    texts: Vec<String>,
    /// What the area was filled with before them.
    blank: Option<Cell>,
}

impl Rows {
    /// Leaves the rows that are the same, moves those that have scrolled up, and has `draw` fill in the others.
    pub fn update(
        &mut self,
        mut texts: Vec<String>,
        area: Rect,
        (buffer, changed): (&mut Buffer, &mut Vec<Rect>),
        mut draw: impl FnMut(u16, &str, &mut [Cell]),
    ) {
        let area = area.intersection(buffer.area);
        texts.resize(area.height.into(), String::new());
        self.texts.resize(area.height.into(), String::new());
        let mut displaced = vec![false; texts.len()];
        let drawn_rows = if area.is_empty() { 0 } else { texts.len() };
        for (index, (row, text)) in area.rows().zip(&texts).enumerate().take(drawn_rows) {
            let blank = self.blank.get_or_insert_with(|| buffer[area.as_position()].clone());
            match self.texts[index..].iter().position(|old| old == text) {
                Some(0) if !displaced[index] => continue,
                Some(0) => {}
                Some(below) => {
                    let start = buffer.index_of(row.x, row.y);
                    let width = usize::from(row.width);
                    let (to, from) = buffer.content[start..].split_at_mut(below * usize::from(buffer.area.width));
                    to[..width].swap_with_slice(&mut from[..width]);
                    self.texts.swap(index, index + below);
                    displaced[index + below] = true;
                }
                None => {
                    let cells = cells_in(buffer, row);
                    cells.fill(blank.clone());
                    draw(index as u16, text, cells);
                }
            }
            changed.push(row);
        }
        self.texts = texts;
    }
}

/// Copies one row onto blank cells. With `roles`, the screen's colour numbers stand for the theme's roles.
pub fn copy(screen: &vt100::Screen, row: u16, roles: Option<&Theme>, cells: &mut [Cell]) {
    let width = cells.len() as u16;
    for (column, drawn) in (0..).zip(cells) {
        let Some(cell) = screen.cell(row, column) else { break };
        if !cell.has_contents() && cell.bgcolor() == vt100::Color::Default && !cell.inverse()
            || cell.is_wide_continuation()
        {
            continue;
        }
        let mut marks = Marks::empty();
        match cell.contents() {
            "" | " " => {}
            text if text.len() == 1 => _ = drawn.set_symbol(text),
            text => {
                let mut symbol;
                (symbol, marks) = unmarked(text);
                // What is drawn two columns wide needs the second to be free, and inside the pane.
                let is_free = column + 1 < width
                    && screen.cell(row, column + 1).is_some_and(|next| unmarked(next.contents()).0.trim().is_empty());
                if !is_free && symbol.width() > 1 {
                    symbol = if cell.is_wide() { " ".into() } else { symbol.replace('\u{fe0f}', "").into() };
                }
                drawn.set_symbol(if symbol.is_empty() { " " } else { &symbol });
                Link::in_cell(text).into_iter().for_each(|link| set_link(drawn, link));
            }
        }
        let style = match (roles, cell.fgcolor()) {
            (Some(theme), vt100::Color::Idx(index)) => {
                ThemeRole::from_repr(index).map_or(Style::new(), |role| theme[role])
            }
            _ => Style { fg: color(cell.fgcolor()), bg: color(cell.bgcolor()), ..Style::new() },
        };
        drawn.set_style(style.add_modifier(modifiers(cell, marks)));
    }
}

fn color(color: vt100::Color) -> Option<Color> {
    match color {
        vt100::Color::Default => None,
        vt100::Color::Idx(index) => Some(Color::Indexed(index)),
        vt100::Color::Rgb(red, green, blue) => Some(Color::Rgb(red, green, blue)),
    }
}

fn modifiers(cell: &vt100::Cell, marks: Marks) -> Modifier {
    let all = [
        (cell.bold(), Modifier::BOLD),
        (cell.dim(), Modifier::DIM),
        (cell.italic(), Modifier::ITALIC),
        (cell.underline(), Modifier::UNDERLINED),
        (cell.inverse(), Modifier::REVERSED),
        (marks.contains(Marks::BOLD_AND_DIM), Modifier::BOLD | Modifier::DIM),
        (marks.contains(Marks::STRUCK), Modifier::CROSSED_OUT),
        (marks.contains(Marks::BLINKING), Modifier::SLOW_BLINK),
        (marks.contains(Marks::HIDDEN), Modifier::HIDDEN),
    ];
    all.into_iter().fold(Modifier::empty(), |all, (is_set, modifier)| if is_set { all | modifier } else { all })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_are_kept_or_moved_end_up_right_and_every_change_is_reported() {
        let mut rows = Rows::default();
        let mut buffer = Buffer::empty(Rect::new(0, 0, 5, 8));
        let area = Rect::new(1, 1, 3, 6);
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..3000 {
            let texts: Vec<String> =
                (0..random.usize(..7)).map(|_| ["", "a", "b", "cd"][random.usize(..4)].into()).collect();
            let before = buffer.clone();
            let mut changed = vec![];
            let mut wanted = Buffer::empty(buffer.area);
            (area.y..).zip(&texts).for_each(|(y, text)| wanted.set_string(area.x, y, text, Style::new()));
            rows.update(texts, area, (&mut buffer, &mut changed), |_, text, cells| {
                cells.iter_mut().zip(text.chars()).for_each(|(cell, c)| _ = cell.set_char(c))
            });
            assert_eq!(buffer, wanted);
            let is_reported = |position| changed.iter().any(|row| row.contains(position));
            assert!(area.positions().all(|position| buffer[position] == before[position] || is_reported(position)));
        }
    }
}
