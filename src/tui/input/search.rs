use std::ops::Range;

use memchr::memmem::Finder;
use unicode_width::UnicodeWidthChar;

use super::copy::Point;
use crate::term::plain;
use crate::tui::dashboard::Dashboard;
use crate::tui::view::{Lines, Place, Scroll};

pub struct Search {
    pub seat: String,
    pub needle: String,
    /// Where the match that the user is on starts.
    pub current: Option<Point>,
}

/// A match's columns in each of the rows that it runs over.
type Match = Vec<(usize, Range<u16>)>;

/// Finds the needle in styled rows, also where it is wrapped. Case counts only if the needle has a capital.
pub fn matches(rows: &[String], needle: &str) -> Vec<Match> {
    let is_exact = needle.contains(char::is_uppercase);
    let fold = |c: char| if is_exact { c } else { lower(c) };
    let mut cells: Vec<(char, usize, Range<u16>)> = vec![];
    for (row, text) in rows.iter().enumerate() {
        let mut edge = 0;
        for c in plain(text).chars().chain(['\n']) {
            let width = c.width().unwrap_or(0) as u16;
            cells.push((fold(c), row, edge..edge + width));
            edge += width;
        }
    }
    let match_at = |start: usize| {
        let mut wanted = needle.chars().peekable();
        let mut found = Match::new();
        let mut wrapped = false;
        for (c, row, columns) in &cells[start..] {
            if wanted.peek().is_none() {
                break;
            }
            // A row's end stands for a space or for nothing, and the indent after it does not count.
            wrapped = *c == '\n' || wrapped && *c == ' ';
            if wrapped && !found.is_empty() {
                wanted.next_if_eq(&' ');
                continue;
            }
            wanted.next_if_eq(c)?;
            match found.last_mut().filter(|(last, _)| last == row) {
                Some((_, span)) => span.end = columns.end,
                None => found.push((*row, columns.clone())),
            }
        }
        (wanted.peek().is_none() && !found.is_empty()).then_some(found)
    };
    (0..cells.len()).filter_map(match_at).collect()
}

/// Letters and digits alone, so that neither marks nor case can hide a word.
fn letters(text: &str) -> Vec<u8> {
    let mut letters = Vec::with_capacity(text.len());
    for c in text.chars() {
        if c.is_ascii_alphanumeric() {
            letters.push(c.to_ascii_lowercase() as u8);
        } else if !c.is_ascii() && c.is_alphanumeric() {
            letters.extend(lower(c).encode_utf8(&mut [0; 4]).bytes());
        }
    }
    letters
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// The nearest match past a point, going round at the ends.
fn nearest(lines: &mut dyn Lines, needle: &str, from: Point, upward: bool) -> Option<Point> {
    let blocks = lines.blocks();
    let start = from.0.block.clamp(blocks.start, blocks.end.checked_sub(1)?) - blocks.start;
    // Laying a block out costs far more than seeing that it lacks a word. A list's numbers are not those in its text.
    let words = needle.split(' ').map(letters).filter(|word| word.len() > 3 || !word.iter().all(u8::is_ascii_digit));
    let words: Vec<Finder> = words.map(|word| Finder::new(&word).into_owned()).collect();
    (0..=blocks.len()).find_map(|step| {
        let block = blocks.start + (if upward { start + blocks.len() - step } else { start + step }) % blocks.len();
        if let Some(text) = lines.words(block).map(|text| letters(&text))
            && words.iter().any(|word| word.find(&text).is_none())
        {
            return None;
        }
        let found = matches(&lines.rows(block), needle);
        let points = found.iter().map(|found| (Place { block, row: found[0].0 }, found[0].1.start));
        let ahead = points.filter(|&point| step > 0 || if upward { point < from } else { point > from });
        if upward { ahead.max() } else { ahead.min() }
    })
}

impl Dashboard {
    pub fn search_for(&mut self, needle: String) {
        if self.diff().is_some() && !needle.is_empty() {
            return self.search_in_diff(needle, true, true);
        }
        self.view_state.search = (!needle.is_empty()).then(|| Search { seat: self.focus(), needle, current: None });
        self.next_match(true);
    }

    /// A search goes on from the newest text to the oldest, but down a page.
    pub(super) fn next_match(&mut self, onward: bool) {
        let Some(mut search) = self.view_state.search.take() else { return };
        if self.diff().is_some() {
            return self.search_in_diff(search.needle, onward, false);
        }
        let seat = self.focus();
        let upward = onward == self.view_state.page.is_none();
        let current = if search.seat == seat { search.current } else { None };
        let found = self.with_lines(&seat, |window, lines| {
            let edge = Place { block: if upward { usize::MAX } else { 0 }, row: 0 };
            let found = nearest(lines, &search.needle, current.unwrap_or((edge, 0)), upward)?;
            window.scroll(lines, Scroll::Reveal(found.0));
            Some(found)
        });
        search.seat = seat;
        search.current = found.flatten();
        self.view_state.search = Some(search);
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_match_is_found_across_styles_and_wrapped_rows() {
        let rows = ["日本 \x1b[1mOne\x1b[m two", "  three thr", "ee"].map(str::to_owned);
        assert_eq!(matches(&rows, "one two three"), [[(0, 5..12), (1, 2..7)]]);
        assert_eq!(matches(&rows, "three"), [vec![(1, 2..7)], vec![(1, 8..11), (2, 0..2)]]);
        assert!(matches(&rows, "ONE").is_empty());
    }
}
