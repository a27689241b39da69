//! One line of code as styled characters, wrapped. Nothing in it is hidden, and nothing in it acts on the terminal.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthChar;

use super::palette::Tint;
use crate::config::{Theme, ThemeRole};
use crate::tui::markdown::highlight_in_diff;
use crate::view_model::patch::{Patch, changed_words};

const TAB_WIDTH: usize = 4;

pub type Cells = Vec<(char, Style)>;

/// At most `limit` characters of a line, and a note of what is left out.
pub fn styled(patch: &Patch, line: usize, limit: usize, needle: Option<&str>, tint: Tint, theme: &Theme) -> Cells {
    let mut text = patch.text(line);
    // A carriage return at the end is shown only where it is the change.
    if patch.lines[line].partner.is_none_or(|partner| patch.text(partner).ends_with('\r')) {
        text = text.strip_suffix('\r').unwrap_or(text);
    }
    let (shown, rest) = text.split_at(text.char_indices().nth(limit).map_or(text.len(), |(at, _)| at));
    let visible = visible(shown);
    let language = patch.file_of(line).path.rsplit(['.', '/']).next().unwrap_or_default();
    let roles = highlight_in_diff(language, &visible.iter().map(|(_, c)| c).collect::<String>());
    let changed = changed_words(patch, line);
    let found = needle.map(|needle| patch.matches(line, needle)).unwrap_or_default();
    let is_in = |ranges: &[Range<usize>], at: usize| {
        ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|range| range.contains(&at))
    };
    let cell = |(&(at, c), role): (&(usize, char), ThemeRole)| {
        let mut style = tint.line.patch(Style { bg: None, ..theme[role] });
        if is_in(&changed, at) {
            // A syntax colour may not be readable on the stronger tint.
            style = tint.line.patch(tint.word);
        }
        (c, if is_in(&found, at) { theme[ThemeRole::Found] } else { style })
    };
    let mut cells: Cells = visible.iter().zip(roles.iter().map(|(_, style)| style.role)).map(cell).collect();
    let note = match rest.chars().count() {
        0 if patch.lines[line].lacks_newline => " (no newline at the end)".to_owned(),
        0 => String::new(),
        count => format!("… ({count} more characters)"),
    };
    cells.extend(note.chars().map(|c| (c, tint.line.patch(theme[ThemeRole::Muted]))));
    cells
}

/// Each character to draw, with the byte that it stands for.
fn visible(text: &str) -> Vec<(usize, char)> {
    let mut visible = vec![];
    for (at, c) in text.char_indices() {
        match c {
            '\t' => visible.extend(std::iter::repeat_n((at, ' '), TAB_WIDTH - visible.len() % TAB_WIDTH)),
            '\0'..='\x1f' => visible.push((at, char::from_u32(0x2400 + u32::from(c)).unwrap_or('?'))),
            // These are not drawn, or reorder what is, so that code would look other than it runs.
            '\x7f'..='\u{9f}'
            | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e007f}' => {
                visible.extend(format!("<{:04X}>", u32::from(c)).chars().map(|digit| (at, digit)));
            }
            // Terminals disagree on the width of what has this after it.
            '\u{fe0f}' => {}
            '\u{fffd}' => visible.push((at, '?')),
            c => visible.push((at, c)),
        }
    }
    visible
}

/// Unlike prose, it keeps every space. Each row is filled up with `blank`.
pub fn wrap(cells: &[(char, Style)], width: usize, blank: Style) -> Vec<Vec<Span<'static>>> {
    let mut rows = vec![];
    let mut rest = cells;
    while rows.is_empty() || !rest.is_empty() {
        let count = row_length(rest, width);
        let used: usize = rest[..count].iter().map(|(c, _)| c.width().unwrap_or(0)).sum();
        let span = |run: &[(char, Style)]| Span::styled(run.iter().map(|(c, _)| c).collect::<String>(), run[0].1);
        let mut row: Vec<Span> = rest[..count].chunk_by(|one, next| one.1 == next.1).map(span).collect();
        row.push(Span::styled(" ".repeat(width.saturating_sub(used)), blank));
        rows.push(row);
        rest = &rest[count..];
    }
    rows
}

/// How many characters go on a row. It ends after a space or a sign if there is one in its last quarter.
fn row_length(cells: &[(char, Style)], width: usize) -> usize {
    let mut used = 0;
    let overflow = cells.iter().position(|(c, _)| {
        used += c.width().unwrap_or(0);
        used > width
    });
    let Some(most) = overflow.map(|count| count.max(1)) else { return cells.len() };
    (most - most / 4..=most).rfind(|&count| " ,;([{".contains(cells[count - 1].0)).unwrap_or(most)
}
