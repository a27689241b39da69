//! Lays out one row of the diff: a heading, a line of code, or two side by side, with the comments below it.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::palette::Palette;
use super::{code, counts, files};
use crate::config::{Theme, ThemeRole};
use crate::git::Change;
use crate::model::{RunState, text};
use crate::tui::diff::Cursor;
use crate::tui::draw::{Words, line, width, words};
use crate::tui::markdown::{self, TextStyle};
use crate::view_model::patch::{LineKind, Pair, Patch};
use crate::workflow::code::changes::Comment;

type Spans = Vec<Span<'static>>;

pub struct Rows<'a> {
    pub patch: &'a Patch,
    pub cursor: &'a Cursor,
    pub comments: Vec<(usize, &'a Comment)>,
    pub needle: Option<&'a str>,
    pub theme: &'a Theme,
    pub palette: Palette,
    pub state: &'a RunState,
    pub area: Rect,
}

impl Rows<'_> {
    pub fn lay_out(&self, row: usize) -> Vec<Line<'static>> {
        let pair = self.cursor.row(self.patch, row);
        let index = pair.right.or(pair.left).unwrap_or_default();
        let line = &self.patch.lines[index];
        let mut rows = match line.kind {
            LineKind::Heading => vec![self.heading(index)],
            LineKind::Remark | LineKind::Hunk => {
                vec![self.labelled(index, words(text::one_line(self.patch.text(index), 400), ThemeRole::Muted))]
            }
            _ if self.is_full_width(pair) => self.code(index, &[line.old, line.new], self.area.width.into()),
            _ => self.side_by_side(pair),
        };
        let below = self.comments.iter().filter(|(line, _)| [pair.left, pair.right].contains(&Some(*line)));
        rows.extend(below.flat_map(|(_, comment)| self.comment(comment)));
        rows.into_iter().map(Line::from).collect()
    }

    /// A file that is new or deleted has only one side.
    pub fn is_full_width(&self, pair: Pair) -> bool {
        let file = self.patch.file_of(pair.right.or(pair.left).unwrap_or_default());
        !self.cursor.is_side_by_side || matches!(file.change, Change::New | Change::Deleted)
    }

    fn heading(&self, index: usize) -> Spans {
        let file = self.patch.file_of(index);
        let counts = counts(file.added, file.removed);
        let room = usize::from(self.area.width).saturating_sub(width(&counts) + 4);
        let path = files::fit_path(&text::one_line(&file.path, 400), room);
        let mut heading = [words(format!("{path}  "), ThemeRole::Accent), counts].concat();
        let rule = "─".repeat(usize::from(self.area.width).saturating_sub(width(&heading) + 3));
        heading.push((format!(" {rule}"), ThemeRole::Border));
        self.labelled(index, heading)
    }

    fn labelled(&self, index: usize, label: Words) -> Spans {
        let mut spans = vec![self.mark(index, true)];
        spans.extend(line(&label, usize::from(self.area.width) - 1, self.theme).spans);
        spans
    }

    fn mark(&self, index: usize, is_first_row: bool) -> Span<'static> {
        let is_selected = self.cursor.selection().contains(&index);
        let mark = match is_selected {
            true if index == self.cursor.line && is_first_row => "▸",
            true => "┃",
            false => " ",
        };
        Span::styled(mark, self.theme[ThemeRole::Key])
    }

    fn side_by_side(&self, Pair { left, right }: Pair) -> Vec<Spans> {
        let half = usize::from(self.area.width) / 2;
        let lines = &self.patch.lines;
        let left = left.map(|line| self.code(line, &[lines[line].old], half)).unwrap_or_default();
        let right = right.map(|line| self.code(line, &[lines[line].new], half));
        let right = right.unwrap_or_default();
        let row = |row: usize| {
            let left = left.get(row).cloned().unwrap_or_else(|| vec![Span::raw(" ".repeat(half))]);
            [left, right.get(row).cloned().unwrap_or_default()].concat()
        };
        (0..left.len().max(right.len())).map(row).collect()
    }

    /// A line in so many columns, after its numbers and its sign.
    fn code(&self, index: usize, numbers: &[Option<u32>], columns: usize) -> Vec<Spans> {
        let kind = self.patch.lines[index].kind;
        let tint = self.palette.tint(kind);
        let digits = self.digits(index);
        let number = |number: &Option<u32>| format!("{:>digits$} ", number.map(|n| n.to_string()).unwrap_or_default());
        let numbers: String = if columns < 30 { String::new() } else { numbers.iter().map(number).collect() };
        let room = columns.saturating_sub(numbers.len() + 2).max(1);
        // No line is taller than the page, since the cursor cannot go into one.
        let limit = room * 3 / 4 * usize::from(self.area.height).saturating_sub(2).max(1);
        let cells = code::styled(self.patch, index, limit, self.needle, tint, self.theme);
        let is_selected = self.cursor.selection().contains(&index);
        let gutter: Style = self.theme[if is_selected { ThemeRole::Selection } else { ThemeRole::Muted }];
        let row = |(row, code): (usize, Spans)| {
            let numbers = if row == 0 { numbers.clone() } else { " ".repeat(numbers.len()) };
            let sign = if row == 0 { kind.sign() } else { ' ' };
            let sign = Span::styled(sign.to_string(), tint.line.patch(tint.sign));
            [vec![self.mark(index, row == 0), Span::styled(numbers, gutter), sign], code].concat()
        };
        code::wrap(&cells, room, tint.line).into_iter().enumerate().map(row).collect()
    }

    /// How wide the numbers of a line's file are, going by its last lines.
    fn digits(&self, index: usize) -> usize {
        let last = &self.patch.lines[self.patch.file_of(index).lines.clone()];
        let numbers =
            last.iter().rev().take(200).chain([&self.patch.lines[index]]).flat_map(|line| [line.old, line.new]);
        numbers.flatten().max().unwrap_or(0).max(100).ilog10() as usize + 1
    }

    fn comment(&self, comment: &Comment) -> Vec<Spans> {
        let room = usize::from(self.area.width).saturating_sub(6).max(2);
        let names: Vec<String> = comment.to.iter().map(|seat| self.state.label(seat)).collect();
        let to = if names.is_empty() { "everyone".to_owned() } else { names.join(" and ") };
        let mut title = words(format!("To {to}"), ThemeRole::Accent);
        title.push((format!(", on {}", comment.place()), ThemeRole::Muted));
        let glyphs = markdown::glyphs(&text::printable(&comment.text), TextStyle::default());
        let body = markdown::wrap(&glyphs, room).into_iter();
        let body = body.map(|row| words(row.iter().map(|(c, _)| c).collect::<String>(), ThemeRole::Text));
        let row = |text: Words| line(&[words("  ▌ ", ThemeRole::Accent), text].concat(), room + 4, self.theme).spans;
        [title].into_iter().chain(body).map(row).collect()
    }
}
