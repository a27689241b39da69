//! Copies a vt100 screen into the frame.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use unicode_width::UnicodeWidthStr;

use super::cells_in;
use crate::config::{Role, Theme};
use crate::term::{Marks, unmarked};

/// The area has to be blank. With `roles`, the screen's colour numbers stand for the theme's roles.
pub fn copy(screen: &vt100::Screen, area: Rect, roles: Option<&Theme>, buffer: &mut Buffer) {
    for (row, line) in (0..).zip(area.intersection(buffer.area).rows()) {
        for (column, drawn) in (0..).zip(cells_in(buffer, line)) {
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
                    let is_free = column + 1 < area.width
                        && screen.cell(row, column + 1).is_some_and(|next| next.contents().trim().is_empty());
                    if !is_free && symbol.width() > 1 {
                        symbol = if cell.is_wide() { " ".into() } else { symbol.replace('\u{fe0f}', "").into() };
                    }
                    drawn.set_symbol(if symbol.is_empty() { " " } else { &symbol });
                }
            }
            let style = match (roles, cell.fgcolor()) {
                (Some(theme), vt100::Color::Idx(index)) => {
                    Role::from_repr(index).map_or(Style::new(), |role| theme[role])
                }
                _ => Style { fg: color(cell.fgcolor()), bg: color(cell.bgcolor()), ..Style::new() },
            };
            drawn.set_style(style.add_modifier(modifiers(cell, marks)));
        }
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
