//! A unified diff as numbered lines, for a cursor to move over. Reading one is linear in its size.

mod pairs;
mod words;

use std::ops::Range;

use memchr::memmem;

pub use self::pairs::Pair;
pub use self::words::changed_words;
use super::diff;
use crate::git::{Change, LineNumbers};

#[derive(Default)]
pub struct Patch {
    pub source: String,
    pub files: Vec<File>,
    pub lines: Vec<Line>,
    /// The rows of the side-by-side layout.
    pub pairs: Vec<Pair>,
    /// The text of every line, each with a newline after it.
    text: String,
    /// The same in lower case, byte for byte.
    folded: String,
}

pub struct File {
    pub path: String,
    pub change: Change,
    pub added: usize,
    pub removed: usize,
    /// Its lines in the patch, of which the first is its heading.
    pub lines: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineKind {
    Heading,
    /// Such as a new mode, or that the file is binary.
    Remark,
    Hunk,
    Context,
    Added,
    Removed,
}

pub struct Line {
    pub kind: LineKind,
    pub file: usize,
    pub old: Option<u32>,
    pub new: Option<u32>,
    /// The line on the other side that this one is an edit of.
    pub partner: Option<usize>,
    /// Its row among the pairs.
    pub pair: usize,
    /// It ends its file with no newline.
    pub lacks_newline: bool,
    span: Range<usize>,
}

impl LineKind {
    pub fn is_change(self) -> bool {
        matches!(self, Self::Added | Self::Removed)
    }

    pub fn sign(self) -> char {
        match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Heading | Self::Remark | Self::Hunk | Self::Context => ' ',
        }
    }
}

impl Line {
    /// Its number in the new file, or in the old if it was removed. Only code has one.
    pub fn number(&self) -> Option<u32> {
        self.new.or(self.old)
    }
}

impl Patch {
    pub fn parse(source: String) -> Self {
        let mut patch = Self::default();
        for file in diff::files(&source) {
            let start = patch.lines.len();
            let path = file.path();
            patch.push(LineKind::Heading, &path, (None, None));
            file.remarks().for_each(|remark| patch.push(LineKind::Remark, remark, (None, None)));
            patch.push_hunks(&file.hunks);
            let lines = start..patch.lines.len();
            patch.files.push(File {
                path,
                change: file.change(),
                added: file.count('+'),
                removed: file.count('-'),
                lines,
            });
        }
        patch.folded = fold(&patch.text);
        patch.source = source;
        pairs::fill(&mut patch);
        patch
    }

    fn push_hunks(&mut self, hunks: &[&str]) {
        let mut next = LineNumbers::default();
        for line in hunks {
            match line.split_at_checked(1) {
                Some(("@", _)) => {
                    next = LineNumbers::from_header(line).unwrap_or_default();
                    self.push(LineKind::Hunk, line, (None, None));
                }
                Some(("+", code)) => self.push(LineKind::Added, code, next.advance(line)),
                Some(("-", code)) => self.push(LineKind::Removed, code, next.advance(line)),
                Some((" ", code)) => self.push(LineKind::Context, code, next.advance(line)),
                Some(("\\", _)) => self.lines.last_mut().into_iter().for_each(|last| last.lacks_newline = true),
                _ => self.push(LineKind::Remark, line, (None, None)),
            }
        }
    }

    fn push(&mut self, kind: LineKind, text: &str, (old, new): (Option<u32>, Option<u32>)) {
        let span = self.text.len()..self.text.len() + text.len();
        self.text.push_str(text);
        self.text.push('\n');
        let file = self.files.len();
        self.lines.push(Line { kind, file, old, new, partner: None, pair: 0, lacks_newline: false, span });
    }

    /// A line without its sign.
    pub fn text(&self, line: usize) -> &str {
        &self.text[self.lines[line].span.clone()]
    }

    pub fn file_of(&self, line: usize) -> &File {
        &self.files[self.lines[line].file]
    }

    /// The lines of the file at a path. A file that became a link is there twice.
    pub fn lines_of(&self, path: &str) -> impl Iterator<Item = usize> {
        self.files.iter().filter(move |file| file.path == path).flat_map(|file| file.lines.clone())
    }

    /// The line with this text that is nearest to where it was in an earlier patch.
    pub fn locate(&self, path: &str, text: &str, number: u32, is_removed: bool) -> Option<usize> {
        let same = self.lines_of(path).filter_map(|index| {
            let line = &self.lines[index];
            let is_same = (line.kind == LineKind::Removed) == is_removed && self.text(index) == text;
            is_same.then_some((line.number()?.abs_diff(number), index))
        });
        same.min().map(|(_, index)| index)
    }

    /// The first line from `start` on that has the needle, or the last before it, going round at the ends.
    pub fn find(&self, needle: &str, start: usize, backward: bool) -> Option<usize> {
        let text = self.text_for(needle).as_bytes();
        let at = self.lines.get(start).map_or(text.len(), |line| line.span.start);
        let needle = needle.as_bytes();
        let found = if backward {
            memmem::rfind(&text[..at], needle).or_else(|| memmem::rfind(text, needle))
        } else {
            memmem::find(&text[at..], needle).map(|offset| at + offset).or_else(|| memmem::find(text, needle))
        }?;
        self.lines.partition_point(|line| line.span.start <= found).checked_sub(1)
    }

    /// The bytes of a line's text that match the needle.
    pub fn matches(&self, line: usize, needle: &str) -> Vec<Range<usize>> {
        let text = &self.text_for(needle)[self.lines[line].span.clone()];
        text.match_indices(needle).map(|(at, found)| at..at + found.len()).collect()
    }

    /// Case counts only if the needle has a capital.
    fn text_for(&self, needle: &str) -> &str {
        if needle.contains(char::is_uppercase) { &self.text } else { &self.folded }
    }
}

/// Lower case, but for the few letters whose length that would change.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let lower = |c: char| c.to_lowercase().next().filter(|lower| lower.len_utf8() == c.len_utf8()).unwrap_or(c);
    text.chars().map(lower).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "diff --git a/a.rs b/a.rs\n--- a/a.rs\n+++ b/a.rs\n@@ -7,3 +7,4 @@ fn main\n İ Über\n\
        -let total = sum(prices);\n-gone\n\\ No newline at end of file\n+// A note\n+let total = sum(prices) + tax;\n+++ x\n\
        diff --git a/b.png b/b.png\nnew file mode 100644\nBinary files /dev/null and b/b.png differ\n";

    #[test]
    fn an_edited_line_is_beside_its_old_form() {
        let patch = Patch::parse(SOURCE.to_owned());
        let side = |line: Option<usize>| line.map(|line| (patch.lines[line].number().unwrap(), patch.text(line)));
        let rows: Vec<_> = patch.pairs[3..6].iter().map(|pair| (side(pair.left), side(pair.right))).collect();
        assert_eq!(
            rows,
            [
                (None, Some((8, "// A note"))),
                (Some((8, "let total = sum(prices);")), Some((9, "let total = sum(prices) + tax;"))),
                (Some((9, "gone")), Some((10, "++ x"))),
            ]
        );
        assert_eq!((patch.lines[3].partner, patch.lines[4].partner), (Some(6), None));
        assert!(patch.lines[4].lacks_newline);
        assert_eq!((patch.files[1].path.as_str(), patch.files[1].change), ("b.png", Change::New));
    }

    #[test]
    fn a_search_goes_round_and_minds_case_only_with_a_capital() {
        let patch = Patch::parse(SOURCE.to_owned());
        assert_eq!([0, 4, 7].map(|start| patch.find("total", start, false)), [Some(3), Some(6), Some(3)]);
        assert_eq!([3, 6].map(|start| patch.find("total", start, true)), [Some(6), Some(3)]);
        assert_eq!((patch.find("über", 0, false), patch.find("Total", 0, false)), (Some(2), None));
        assert_eq!(&patch.text(2)[patch.matches(2, "über")[0].clone()], "Über");
    }

    #[test]
    fn every_line_of_any_text_is_in_its_pair() {
        for text in crate::model::fuzz::texts(SOURCE) {
            let patch = Patch::parse(text);
            for (index, line) in patch.lines.iter().enumerate() {
                let Pair { left, right } = patch.pairs[line.pair];
                assert!([left, right].contains(&Some(index)), "{:?}", patch.source);
                assert!(patch.file_of(index).lines.contains(&index), "{:?}", patch.source);
            }
        }
    }
}
