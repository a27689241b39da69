//! The line cursor. A row of the page is one line of the patch, or a pair of them side by side.

use std::ops::RangeInclusive;

use crate::view_model::patch::{LineKind, Pair, Patch};

#[derive(Default)]
pub struct Cursor {
    pub line: usize,
    /// The other end of the selection.
    pub anchor: Option<usize>,
    /// A line on the first row in sight.
    pub top: usize,
    pub is_side_by_side: bool,
    /// It keeps to the old side where there are two.
    pub prefers_left: bool,
}

impl Cursor {
    pub fn rows(&self, patch: &Patch) -> usize {
        if self.is_side_by_side { patch.pairs.len() } else { patch.lines.len() }
    }

    pub fn row_of(&self, patch: &Patch, line: usize) -> usize {
        if self.is_side_by_side { patch.lines[line].pair } else { line }
    }

    pub fn row(&self, patch: &Patch, row: usize) -> Pair {
        if self.is_side_by_side { patch.pairs[row] } else { Pair { left: Some(row), right: Some(row) } }
    }

    pub fn line_on(&self, patch: &Patch, row: usize) -> usize {
        let Pair { left, right } = self.row(patch, row);
        if self.prefers_left { left.or(right) } else { right.or(left) }.unwrap_or_default()
    }

    fn moved(&self, patch: &Patch, line: usize, rows: isize) -> usize {
        self.line_on(patch, self.row_of(patch, line).saturating_add_signed(rows).min(self.rows(patch) - 1))
    }

    pub fn step(&mut self, patch: &Patch, rows: isize) {
        self.go_to(patch, self.moved(patch, self.line, rows));
    }

    /// Moves the text as well.
    pub fn scroll(&mut self, patch: &Patch, rows: isize) {
        self.top = self.moved(patch, self.top, rows);
        self.step(patch, rows);
    }

    /// A selection stays within its file.
    pub fn go_to(&mut self, patch: &Patch, line: usize) {
        let file = self.anchor.map(|anchor| &patch.file_of(anchor).lines);
        self.line = file.map_or(line, |file| line.clamp(file.start, file.end - 1));
    }

    /// Goes to a line, with `above` rows in sight before it.
    pub fn jump_to(&mut self, patch: &Patch, line: usize, above: usize) {
        self.go_to(patch, line);
        self.top = self.moved(patch, self.line, -above.cast_signed());
    }

    pub fn selection(&self) -> RangeInclusive<usize> {
        let anchor = self.anchor.unwrap_or(self.line);
        anchor.min(self.line)..=anchor.max(self.line)
    }

    /// The nearest line after the cursor, or before it, that passes a test.
    pub fn next_where(&self, patch: &Patch, later: bool, test: impl Fn(usize) -> bool) -> Option<usize> {
        if later {
            (self.line + 1..patch.lines.len()).find(|&line| test(line))
        } else {
            (0..self.line).rfind(|&line| test(line))
        }
    }

    /// Keeps its place in the code when the patch is replaced.
    pub fn carry_over(&mut self, old: &Patch, new: &Patch) {
        self.anchor = None;
        if old.lines.is_empty() || new.lines.is_empty() {
            self.line = 0;
            self.top = 0;
            return;
        }
        let above = self.row_of(old, self.line).saturating_sub(self.row_of(old, self.top));
        let path = &old.file_of(self.line).path;
        let line = &old.lines[self.line];
        let same = line.number().and_then(|number| {
            let distance = |index: usize| Some((new.lines[index].number()?.abs_diff(number), index));
            let nearest = || new.lines_of(path).filter_map(distance).min().map(|(_, index)| index);
            new.locate(path, old.text(self.line), number, line.kind == LineKind::Removed).or_else(nearest)
        });
        self.jump_to(new, same.or_else(|| new.lines_of(path).next()).unwrap_or(0), above);
    }
}
