//! The difference between two trees, file by file.

use serde::{Deserialize, Serialize};

use super::LineNumbers;
use super::command::Git;
use super::diff_reader::{self, Budget};
use super::submodules::SHOW_SUBMODULES;
use crate::model::{Commits, DiffSize, Note, RecordedDiff, Result};

const MAX_RECORDED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Diff(pub Vec<FileDiff>);

#[derive(Clone, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: String,
    pub change: Change,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    pub added: usize,
    pub removed: usize,
    #[serde(skip)]
    pub patch: String,
    /// Its patch only names commits.
    #[serde(skip)]
    pub is_submodule: bool,
    /// It is too large to hold, so `patch` has only its start. The counts are of the whole.
    #[serde(skip)]
    pub is_cut: bool,
    /// The id of its new contents.
    #[serde(skip)]
    pub blob: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Change {
    New,
    Edited,
    Deleted,
    Renamed,
}

/// A line of a hunk, with the numbers that the next old and new lines have there.
pub struct Line<'a> {
    pub old: u32,
    pub new: u32,
    /// With its sign.
    pub text: &'a str,
    pub opens_hunk: bool,
}

impl Git {
    pub async fn diff(&self, from: &str, to: &str) -> Result<Diff> {
        self.diff_with(from, to, &[]).await
    }

    /// `more` has options, and then `--` and paths.
    pub async fn diff_with(&self, from: &str, to: &str, more: &[&str]) -> Result<Diff> {
        let options = "diff-tree -r -z --raw --patch -U3 --find-renames --no-color --no-ext-diff --no-textconv";
        let args: Vec<&str> =
            options.split(' ').chain([SHOW_SUBMODULES, from, to]).chain(more.iter().copied()).collect();
        self.clone().env("GIT_LITERAL_PATHSPECS", "1").stream(&args, |output| diff_reader::read(output)).await
    }
}

impl Diff {
    pub fn patch(&self) -> String {
        self.0.iter().map(|file| file.patch.as_str()).collect()
    }

    /// The patch for a journal or a result, in which the largest files are cut if the whole is large.
    pub fn short_patch(&self) -> String {
        let mut budget = Budget::new(MAX_RECORDED_BYTES);
        self.0.iter().for_each(|file| budget.push(file.clone()));
        Self(budget.files).patch()
    }

    /// The note that shows it. `from` and `to` are the commits that were compared.
    pub fn note(&self, title: &str, from: &str, to: &str) -> Note {
        let commits = Some(Commits { from: from.to_owned(), to: to.to_owned() });
        Note::Diff(RecordedDiff {
            title: title.to_owned(),
            patch: self.short_patch(),
            commits,
            size: Some(self.size()),
        })
    }

    /// The note for a diff that is past being edited, such as one that is about to be pushed.
    pub fn read_only_note(&self, title: &str) -> Note {
        Note::Diff(RecordedDiff {
            title: title.to_owned(),
            patch: self.short_patch(),
            commits: None,
            size: Some(self.size()),
        })
    }

    pub fn file(&self, path: &str) -> Option<&FileDiff> {
        self.0.iter().find(|file| file.paths().any(|own| own == path))
    }

    pub fn size(&self) -> DiffSize {
        let added = self.0.iter().map(|file| file.added).sum();
        let removed = self.0.iter().map(|file| file.removed).sum();
        DiffSize { added, removed }
    }

    /// As in "3 files, +20 -4".
    pub fn summary(&self) -> String {
        let DiffSize { added, removed } = self.size();
        format!("{}, +{added} -{removed}", crate::model::format::plural(self.0.len(), "file"))
    }
}

impl FileDiff {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        [&self.path].into_iter().chain(&self.renamed_from).map(String::as_str)
    }

    /// All that comes before the first hunk.
    pub fn header(&self) -> &str {
        &self.patch[..self.patch.find("\n@@ ").map_or(self.patch.len(), |at| at + 1)]
    }

    pub fn is_binary(&self) -> bool {
        self.header().contains("\nBinary files ")
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut next = LineNumbers::default();
        let mut opens_hunk = false;
        let mut in_hunk = false;
        self.patch.split_terminator('\n').filter_map(move |text| {
            if text.starts_with("@@ ") {
                next = LineNumbers::from_header(text).unwrap_or_default();
                opens_hunk = true;
                in_hunk = true;
                return None;
            }
            in_hunk &= !text.starts_with("diff --git ");
            let line = Line { old: next.old, new: next.new, text, opens_hunk: std::mem::take(&mut opens_hunk) };
            next.advance(text);
            in_hunk.then_some(line)
        })
    }

    /// Whether a line of the new file is within a hunk, which is where GitHub takes comments.
    pub fn shows(&self, number: u32) -> bool {
        self.lines().any(|line| line.is(number))
    }

    /// Some lines on each side of one, as hunks.
    pub fn around(&self, number: u32, reach: usize) -> Option<String> {
        let at = self.lines().position(|line| line.is(number))?;
        let near: Vec<Line> = self.lines().take(at + reach + 1).skip(at.saturating_sub(reach)).collect();
        Some(as_hunks(&near))
    }

    /// The patch in pieces of about this many bytes at most, each of which can be read alone.
    pub fn pieces(&self, bytes: usize) -> Vec<String> {
        if self.patch.len() <= bytes {
            return vec![self.patch.clone()];
        }
        let (mut pieces, mut size): (Vec<Vec<Line>>, _) = (vec![], bytes);
        for line in self.lines() {
            size += line.text.len() + 1;
            if size > bytes {
                size = line.text.len() + 1;
                pieces.push(vec![]);
            }
            pieces.last_mut().expect("the first line made one").push(line);
        }
        pieces.iter().map(|lines| self.header().to_owned() + &as_hunks(lines)).collect()
    }
}

impl Line<'_> {
    fn is(&self, number: u32) -> bool {
        self.new == number && self.text.starts_with([' ', '+'])
    }
}

fn as_hunks(lines: &[Line]) -> String {
    let hunk = |lines: &[Line]| {
        let count = |sign| lines.iter().filter(|line| line.text.starts_with([' ', sign])).count();
        let body: String = lines.iter().flat_map(|line| [line.text, "\n"]).collect();
        format!("@@ -{},{} +{},{} @@\n{body}", lines[0].old, count('-'), lines[0].new, count('+'))
    };
    lines.chunk_by(|_, next| !next.opens_hunk).map(hunk).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = ":100644 120000 a b T\0link\0:100644 100644 a b R090\0old\0new é\0\0\
        diff --git a/link b/link\n--- a/link\n+++ /dev/null\n@@ -1 +0,0 @@\n-text\n\
        diff --git a/link b/link\n--- /dev/null\n+++ b/link\n@@ -0,0 +1 @@\n+target\n\\ No newline at end of file\n\
        diff --git a/old b/new é\n--- a/old\n+++ b/new é\n@@ -4,3 +4,3 @@ fn a\n four\n--- five\n+++ five\n six\n@@ -20 +20,2 @@\n twenty\n+more\n";

    fn parse(output: &str) -> Diff {
        diff_reader::read(output.as_bytes()).unwrap()
    }

    #[test]
    fn each_patch_is_matched_with_its_file() {
        let Diff(files) = parse(OUTPUT);
        let facts: Vec<_> =
            files.iter().map(|file| (file.path.as_str(), file.change, file.added, file.removed)).collect();
        assert_eq!(facts, [("link", Change::Edited, 1, 1), ("new é", Change::Renamed, 2, 1)]);
        assert_eq!((1..30).filter(|&line| files[1].shows(line)).collect::<Vec<_>>(), [4, 5, 6, 20, 21]);
        assert_eq!(files[1].around(6, 1).unwrap(), "@@ -6,1 +5,2 @@\n+++ five\n six\n@@ -20,1 +20,1 @@\n twenty\n");
    }

    #[test]
    fn pieces_keep_every_line_under_its_own_number() {
        let file = parse(OUTPUT).0.remove(1);
        let numbered =
            |file: &FileDiff| file.lines().map(|line| format!("{} {}", line.new, line.text)).collect::<Vec<_>>();
        let pieces = file.pieces(20);
        assert!(pieces.len() > 1);
        let again: Vec<_> =
            pieces.into_iter().flat_map(|patch| numbered(&FileDiff { patch, ..file.clone() })).collect();
        assert_eq!(again, numbered(&file));
    }

    #[test]
    fn no_output_makes_it_count_more_lines_than_there_are() {
        for text in crate::model::fuzz::texts(OUTPUT) {
            for file in parse(&text).0 {
                assert!(file.added + file.removed <= text.lines().count(), "{text:?}");
                assert!(file.pieces(40).len() <= 1 + text.lines().count(), "{text:?}");
            }
        }
    }
}
