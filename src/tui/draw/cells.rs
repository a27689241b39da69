//! Copies a vt100 screen into the frame.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use unicode_width::UnicodeWidthStr;

use crate::config::{Role, Theme};
use crate::term::{Marks, unmarked};

/// With `roles`, the screen's colour numbers stand for the theme's roles.
pub fn copy(screen: &vt100::Screen, area: Rect, roles: Option<&Theme>, buffer: &mut Buffer) {
    for position in area.positions() {
        let (row, column) = (position.y - area.y, position.x - area.x);
        let Some(cell) = screen.cell(row, column) else { continue };
        if !cell.has_contents() && cell.bgcolor() == vt100::Color::Default && !cell.inverse()
            || cell.is_wide_continuation()
        {
            continue;
        }
        let (mut symbol, marks) = unmarked(cell.contents());
        // What is drawn two columns wide needs the second to be free, and inside the pane.
        let is_free = column + 1 < area.width
            && screen.cell(row, column + 1).is_some_and(|next| next.contents().trim().is_empty());
        if symbol.len() > 1 && !is_free && symbol.width() > 1 {
            symbol = if cell.is_wide() { " ".into() } else { symbol.replace('\u{fe0f}', "").into() };
        }
        let style = match (roles, cell.fgcolor()) {
            (Some(theme), vt100::Color::Idx(index)) => Role::from_repr(index).map_or(Style::new(), |role| theme[role]),
            _ => Style { fg: color(cell.fgcolor()), bg: color(cell.bgcolor()), ..Style::new() },
        };
        buffer[position]
            .set_symbol(if symbol.is_empty() { " " } else { &symbol })
            .set_style(style.add_modifier(modifiers(cell, marks)));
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
    all.into_iter().filter_map(|(is_set, modifier)| is_set.then_some(modifier)).collect()
}
