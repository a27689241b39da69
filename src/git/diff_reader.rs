//! Reads a diff as git prints it, in an amount of memory that does not depend on the size of the files.

use std::collections::BinaryHeap;
use std::io::{self, BufRead, Read};

use super::{Change, Diff, FileDiff};

/// More than this cannot be reviewed in full either.
const MAX_HELD_BYTES: usize = 8 << 20;
/// A longer line is read in several pieces.
const PIECE_BYTES: u64 = 64 << 10;
/// How much of a cut patch is kept. It shows what kind of file it is, and whether it is marked as generated.
const START_LINES: usize = 12;
const START_BYTES: usize = 2000;
/// How the last line of a cut patch starts. No line of a hunk starts with a letter.
const CUT_MARK: &str = "Too large to show in full: ";

/// Reads the raw records, which have the names with nothing quoted, and then each file's patch.
pub(super) fn read(mut output: impl BufRead) -> io::Result<Diff> {
    let records = read_records(&mut output)?;
    let mut pieces = Pieces { output, piece: vec![], starts_line: true };
    pieces.advance()?;
    let mut files = Budget::new(MAX_HELD_BYTES);
    for (mut file, sections) in records {
        read_patch(&mut pieces, &mut file, sections)?;
        files.push(file);
    }
    Ok(Diff(files.files))
}

/// Each file, with how many sections of the patch are its own.
fn read_records(output: &mut impl BufRead) -> io::Result<Vec<(FileDiff, usize)>> {
    let mut field = || -> io::Result<String> {
        let mut bytes = vec![];
        output.read_until(0, &mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
    };
    let mut records = vec![];
    while let [_, mode, _, id, status] = field()?.split(' ').collect::<Vec<_>>()[..] {
        let change = match status.chars().next() {
            Some('A') => Change::New,
            Some('D') => Change::Deleted,
            Some('R') => Change::Renamed,
            _ => Change::Edited,
        };
        let renamed_from = if change == Change::Renamed { Some(field()?) } else { None };
        let file = FileDiff {
            path: field()?,
            change,
            renamed_from,
            added: 0,
            removed: 0,
            patch: String::new(),
            is_submodule: mode == "160000",
            is_cut: false,
            blob: id.to_owned(),
        };
        // A file that became a link is shown as one that went and one that came.
        records.push((file, if status == "T" { 2 } else { 1 }));
    }
    Ok(records)
}

fn read_patch(pieces: &mut Pieces<impl BufRead>, file: &mut FileDiff, sections: usize) -> io::Result<()> {
    let mut patch = vec![];
    for _ in 0..sections {
        let mut in_hunk = false;
        loop {
            in_hunk |= pieces.starts_line_with(b"@@ ");
            file.added += usize::from(in_hunk && pieces.starts_line_with(b"+"));
            file.removed += usize::from(in_hunk && pieces.starts_line_with(b"-"));
            if patch.len() <= MAX_HELD_BYTES {
                patch.extend(&pieces.piece);
            }
            pieces.advance()?;
            if pieces.piece.is_empty() || pieces.starts_line_with(b"diff --git ") {
                break;
            }
        }
    }
    let is_too_large = patch.len() > MAX_HELD_BYTES;
    if is_too_large {
        patch.truncate(PIECE_BYTES as usize);
    }
    file.patch = String::from_utf8_lossy(&patch).into_owned();
    if is_too_large {
        file.cut();
    }
    Ok(())
}

struct Pieces<R> {
    output: R,
    /// A line, or a part of a long one. It is empty at the end.
    piece: Vec<u8>,
    starts_line: bool,
}

impl<R: BufRead> Pieces<R> {
    fn advance(&mut self) -> io::Result<()> {
        self.starts_line = self.piece.last().is_none_or(|&last| last == b'\n');
        self.piece.clear();
        self.output.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut self.piece).map(drop)
    }

    fn starts_line_with(&self, start: &[u8]) -> bool {
        self.starts_line && self.piece.starts_with(start)
    }
}

/// Files whose patches fit in a number of bytes. The largest are cut first, so that data does not crowd out code.
pub(super) struct Budget {
    pub files: Vec<FileDiff>,
    /// The size and index of each patch that can still be cut.
    whole: BinaryHeap<(usize, usize)>,
    whole_bytes: usize,
    max_bytes: usize,
}

impl Budget {
    pub fn new(max_bytes: usize) -> Self {
        Self { files: vec![], whole: BinaryHeap::new(), whole_bytes: 0, max_bytes }
    }

    pub fn push(&mut self, file: FileDiff) {
        if !file.is_cut && file.patch.len() > file.header().len() + START_BYTES {
            self.whole.push((file.patch.len(), self.files.len()));
            self.whole_bytes += file.patch.len();
        }
        self.files.push(file);
        while self.whole_bytes > self.max_bytes
            && let Some((bytes, index)) = self.whole.pop()
        {
            self.whole_bytes -= bytes;
            self.files[index].cut();
        }
    }
}

impl FileDiff {
    /// Keeps only the start. The first hunk is left unfinished, so that `git apply` refuses the patch.
    fn cut(&mut self) {
        let header = self.header();
        let rest = &self.patch[header.len()..];
        let mut lines = rest[..rest.floor_char_boundary(START_BYTES)].split_inclusive('\n');
        let hunk_header = lines.next().unwrap_or_default();
        let mut start: Vec<&str> =
            lines.take_while(|line| line.starts_with([' ', '+', '-'])).take(START_LINES).collect();
        start.pop();
        self.patch = format!("{header}{hunk_header}{}{CUT_MARK}+{} -{}\n", start.concat(), self.added, self.removed);
        self.is_cut = true;
    }
}

/// If this is the last line of a cut patch, how many lines the whole patch adds and removes.
pub fn counts_in_cut_mark(line: &str) -> Option<(usize, usize)> {
    let (added, removed) = line.strip_prefix(CUT_MARK)?.strip_prefix('+')?.split_once(" -")?;
    Some((added.parse().ok()?, removed.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A diff of new files, each with a name and its lines.
    fn diff_of(files: &[(&str, String)]) -> Diff {
        let records: String = files.iter().map(|(name, _)| format!(":000000 100644 0 b A\0{name}\0")).collect();
        let patch = |(name, lines): &(&str, String)| format!("diff --git a/{name} b/{name}\n@@ -0,0 +1 @@\n{lines}");
        read(format!("{records}\0{}", files.iter().map(patch).collect::<String>()).as_bytes()).unwrap()
    }

    #[test]
    fn a_large_file_is_counted_in_full_and_the_next_is_kept_whole() {
        let Diff(files) = diff_of(&[("data", "+0123456789\n".repeat(1_000_000)), ("code", "+one\n".repeat(1000))]);
        let facts: Vec<_> = files.iter().map(|file| (file.added, file.is_cut)).collect();
        assert_eq!(facts, [(1_000_000, true), (1000, false)]);
        assert_eq!(files[0].patch.lines().last().and_then(counts_in_cut_mark), Some((1_000_000, 0)));
    }

    #[test]
    fn the_pieces_of_a_long_line_are_one_line() {
        let Diff(files) = diff_of(&[("data", "+".repeat(200_000) + "\n")]);
        assert_eq!((files[0].added, files[0].is_cut), (1, false));
    }

    #[test]
    fn of_many_files_the_largest_are_cut() {
        let lines = |megabytes: usize| "+12345678\n".repeat(megabytes * 100_000);
        let Diff(files) = diff_of(&[("a", lines(3)), ("b", lines(5)), ("c", lines(4))]);
        assert_eq!(files.iter().map(|file| file.is_cut).collect::<Vec<_>>(), [false, true, false]);
    }
}
