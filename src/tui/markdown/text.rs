//! Styled characters: measuring them, wrapping them, and writing them for a vt100 screen.

use std::fmt::Write;

use unicode_width::UnicodeWidthChar;

use crate::config::ThemeRole;
use crate::term::Link;

/// A style names a role and not a colour, so the same rows serve any theme.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TextStyle {
    pub role: ThemeRole,
    pub bold: bool,
    pub italic: bool,
    pub link: Option<Link>,
}

impl From<ThemeRole> for TextStyle {
    fn from(role: ThemeRole) -> Self {
        Self { role, ..Self::default() }
    }
}

pub type Glyph = (char, TextStyle);
pub type Glyphs = Vec<Glyph>;

pub fn glyphs(text: &str, ink: TextStyle) -> Glyphs {
    let mut glyphs = Glyphs::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => glyphs.extend([(' ', ink); 4]),
            // These would reorder a row, or make terminals disagree on its width.
            '\u{fe0f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
            // vt100 drops the replacement character.
            '\u{fffd}' => glyphs.push(('?', ink)),
            // Markdown's entities can spell out any character.
            c if c.is_control() && c != '\n' => {}
            // They would make a link whose address is not shown.
            c if Link::is_digit(c) => {}
            c => glyphs.push((c, ink)),
        }
    }
    glyphs
}

fn columns(c: char) -> usize {
    c.width().unwrap_or(0).min(2)
}

pub fn width_of(glyphs: &[Glyph]) -> usize {
    glyphs.iter().map(|&(c, _)| columns(c)).sum()
}

/// Breaks at spaces and between wide characters where it can, and anywhere where it must.
pub fn wrap(glyphs: &[Glyph], width: usize) -> Vec<&[Glyph]> {
    let mut rows = vec![];
    for mut line in glyphs.split(|&(c, _)| c == '\n') {
        loop {
            let mut used = 0;
            let Some(overflow) = line.iter().position(|&(c, _)| {
                used += columns(c);
                used > width
            }) else {
                rows.push(line);
                break;
            };
            let may_break = |at: &usize| {
                let before = line[at - 1].0;
                let after = line[*at].0;
                let beside_wide = (columns(before) == 2 || columns(after) == 2)
                    && columns(after) > 0
                    && !"、。，．！？：；）」』".contains(after);
                before != ' ' && after == ' ' || beside_wide
            };
            let (row, rest) = line.split_at((1..=overflow).rfind(may_break).unwrap_or(overflow.max(1)));
            rows.push(row);
            line = &rest[rest.iter().take_while(|&&(c, _)| c == ' ').count()..];
            if line.is_empty() {
                break;
            }
        }
    }
    rows
}

/// A row as terminal text. Its colour numbers are roles.
pub fn styled(row: &[Glyph]) -> String {
    let mut text = String::with_capacity(row.len() + 16);
    let mut current = TextStyle::default();
    for &(c, ink) in row {
        if ink != current {
            let _ = write!(
                text,
                "\x1b[0;38;5;{}{}{}m",
                ink.role as u8,
                if ink.bold { ";1" } else { "" },
                if ink.italic { ";3" } else { "" }
            );
            current = ink;
        }
        text.push(c);
        if let Some(link) = ink.link
            && columns(c) > 0
        {
            text.extend(link.digits());
        }
    }
    text
}
