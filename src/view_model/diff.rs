//! A unified diff as a feed: a heading for each file, and its lines with their numbers.

use super::{Feed, Kind};
use crate::git::LineNumbers;

/// Blocks are laid out only when they are in sight, so a long hunk is cut into several.
const BLOCK_LINES: usize = 40;

pub fn fill(feed: &mut Feed, patch: &str) {
    for file in files(patch) {
        let path = file.path();
        feed.push(Kind::Heading, &format!("{path}  +{} -{}", file.count('+'), file.count('-')));
        let is_telling = |line: &&&str| {
            ["new file", "deleted file", "rename from", "new mode", "Binary"]
                .iter()
                .any(|start| line.starts_with(start))
        };
        let remarks = file.header.iter().filter(is_telling);
        remarks.for_each(|line| feed.push_joined(Kind::Notice, (*line).to_owned(), None));
        fill_hunks(feed, path, &file.hunks);
    }
}

/// The lines that a patch adds and removes, unless it is empty.
pub fn count_changes(patch: &str) -> Option<(usize, usize)> {
    let counts = files(patch).into_iter().map(|file| (file.count('+'), file.count('-')));
    counts.reduce(|sum, more| (sum.0 + more.0, sum.1 + more.1))
}

struct FileDiff<'a> {
    header: Vec<&'a str>,
    hunks: Vec<&'a str>,
}

impl FileDiff<'_> {
    fn path(&self) -> &str {
        let named = |prefix: &str| self.header.iter().find_map(|line| line.strip_prefix(prefix));
        let from_first_line = self.header.first().and_then(|first| first.rsplit(" b/").next());
        named("+++ b/").or(named("--- a/")).or(named("rename to ")).or(from_first_line).unwrap_or_default().trim_end()
    }

    fn count(&self, sign: char) -> usize {
        self.hunks.iter().filter(|line| line.starts_with(sign)).count()
    }
}

fn files(patch: &str) -> Vec<FileDiff<'_>> {
    let lines: Vec<&str> = patch.lines().collect();
    let files = lines.chunk_by(|_, next| !next.starts_with("diff --git ")).map(|lines| {
        let first_hunk = lines.iter().position(|line| line.starts_with("@@")).unwrap_or(lines.len());
        FileDiff { header: lines[..first_hunk].to_vec(), hunks: lines[first_hunk..].to_vec() }
    });
    files.collect()
}

pub fn fill_hunks(feed: &mut Feed, path: &str, hunks: &[&str]) {
    for block in numbered(hunks).chunks(BLOCK_LINES) {
        feed.push_joined(Kind::Diff, block.join("\n"), path.rsplit_once('.').map(|(_, language)| language.to_owned()));
    }
}

/// Each line after its old and new numbers and a tab. A fragment, whose header is a bare `@@ @@`, has no numbers.
fn numbered(hunks: &[&str]) -> Vec<String> {
    let mut next = Some(LineNumbers::default());
    let mut numbered = vec![];
    for line in hunks {
        if line.starts_with("@@") {
            next = LineNumbers::from_header(line);
        }
        let shown = |number: Option<u32>| number.map(|number| number.to_string()).unwrap_or_default();
        match &mut next {
            Some(next) => {
                let (old, new) = next.advance(line);
                numbered.push(format!("{:>5} {:>5} \t{line}", shown(old), shown(new)));
            }
            // Such a header says only that lines are left out, and above the first fragment not even that.
            None if line.starts_with("@@") && numbered.is_empty() => {}
            None if line.starts_with("@@") => numbered.push("\t@@".to_owned()),
            None => numbered.push(format!("\t{line}")),
        }
    }
    numbered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_has_no_line_numbers() {
        assert_eq!(numbered(&["@@ @@", "-a", "+b", "@@ @@", " c"]), ["\t-a", "\t+b", "\t@@", "\t c"]);
    }

    #[test]
    fn changed_lines_that_look_like_a_header_are_counted() {
        let patch = "diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ @@\n--- a comment\n+++x\n+y\n";
        assert_eq!(count_changes(patch), Some((2, 1)));
    }
}
