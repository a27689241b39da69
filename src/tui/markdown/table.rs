use pulldown_cmark::Alignment;

use super::{Glyphs, TextStyle, glyphs, width_of, wrap};
use crate::config::ThemeRole;

/// A column is not squeezed below this. If that is too wide, the table becomes a list.
const MIN_COLUMN_WIDTH: usize = 8;
const GAP: usize = 2;

/// The first row is the header.
pub fn lay_out(rows: &[Vec<Glyphs>], alignments: &[Alignment], width: usize) -> Vec<Glyphs> {
    let Some(header) = rows.first() else { return vec![] };
    let widest = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| width_of(cell)).max().unwrap_or(0).clamp(1, width)
    };
    let mut widths: Vec<usize> = (0..header.len()).map(widest).collect();
    let total = |widths: &[usize]| widths.iter().sum::<usize>() + GAP * widths.len().saturating_sub(1);
    while total(&widths) > width {
        match widths.iter_mut().max() {
            Some(widest) if *widest > MIN_COLUMN_WIDTH => *widest -= 1,
            _ => return as_list(header, &rows[1..], width),
        }
    }

    let mut lines = vec![];
    for (number, row) in rows.iter().enumerate() {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| wrap(cell, width)).collect();
        for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let mut joined = Glyphs::new();
            for ((cell, width), alignment) in cells.iter().zip(&widths).zip(alignments) {
                let part = cell.get(line).copied().unwrap_or_default();
                let spare = width.saturating_sub(width_of(part));
                let before = match alignment {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    _ => 0,
                };
                let blanks = |count| std::iter::repeat_n((' ', TextStyle::default()), count);
                joined.extend(blanks(before).chain(part.iter().copied()).chain(blanks(spare - before + GAP)));
            }
            joined.truncate(joined.len() - joined.iter().rev().take_while(|&&(c, _)| c == ' ').count());
            lines.push(joined);
        }
        if number == 0 {
            lines.push(glyphs(&"─".repeat(total(&widths)), ThemeRole::Border.into()));
        }
    }
    lines
}

fn as_list(header: &[Glyphs], body: &[Vec<Glyphs>], width: usize) -> Vec<Glyphs> {
    let mut lines = vec![];
    for row in body {
        lines.extend((!lines.is_empty()).then(Glyphs::new));
        for (name, cell) in header.iter().zip(row) {
            let field = [name.clone(), glyphs(": ", ThemeRole::Muted.into()), cell.clone()].concat();
            lines.extend(wrap(&field, width).into_iter().map(<[_]>::to_vec));
        }
    }
    lines
}
