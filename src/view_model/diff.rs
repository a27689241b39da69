//! A unified diff as a feed: a heading for each file, and its lines with their numbers.

use super::{Feed, Kind};
use crate::git::{Change, LineNumbers, counts_in_cut_mark};

/// Blocks are laid out only when they are in sight, so a long hunk is cut into several.
const BLOCK_LINES: usize = 40;

pub fn fill(feed: &mut Feed, patch: &str) {
    fill_files(feed, patch, |lines| lines);
}

/// As `fill`, without the lines around the changes.
pub fn fill_changed_lines(feed: &mut Feed, patch: &str) {
    fill_files(feed, patch, without_context);
}

fn fill_files(feed: &mut Feed, patch: &str, choose: fn(Vec<String>) -> Vec<String>) {
    for file in files(patch) {
        let path = file.path();
        feed.push(Kind::Heading, &format!("{path}  +{} -{}", file.count('+'), file.count('-')));
        file.remarks().for_each(|line| feed.push_joined(Kind::Notice, line.to_owned(), None));
        let hunks: Vec<&str> = file.hunks.iter().map(|line| line.strip_suffix('\r').unwrap_or(line)).collect();
        fill_lines(feed, &path, &choose(numbered(&hunks)));
    }
}

/// Of numbered lines, the changed ones, with a mark wherever others are left out between them.
fn without_context(lines: Vec<String>) -> Vec<String> {
    let is_context = |line: &String| {
        line.split_once('\t')
            .is_some_and(|(_, text)| text.is_empty() || text.starts_with(' ') || text.starts_with("@@"))
    };
    let runs: Vec<&[String]> = lines.split(is_context).filter(|run| !run.is_empty()).collect();
    runs.join(&"\t⋯".to_owned())
}

/// The lines that a patch adds and removes, unless it is empty.
pub fn count_changes(patch: &str) -> Option<(usize, usize)> {
    let counts = files(patch).into_iter().map(|file| (file.count('+'), file.count('-')));
    counts.reduce(|sum, more| (sum.0 + more.0, sum.1 + more.1))
}

pub(super) struct FileDiff<'a> {
    header: Vec<&'a str>,
    pub hunks: Vec<&'a str>,
}

impl FileDiff<'_> {
    pub fn path(&self) -> String {
        // git ends a name that has a space with a tab.
        let named = |prefix: &str| self.header_line(prefix).map(|name| unquoted(name.trim_end_matches('\t')));
        let without = |name: Option<String>, side: &str| Some(name?.strip_prefix(side)?.to_owned());
        // Both names on the first line are the same here, so the second is its latter half.
        let from_first_line = self.header_line("diff --git ").and_then(|names| names.get(names.len() / 2 + 1..));
        let path = without(named("+++ "), "b/").or(without(named("--- "), "a/")).or(named("rename to "));
        path.or(without(from_first_line.map(unquoted), "b/")).unwrap_or_default()
    }

    pub fn change(&self) -> Change {
        let signs = [("new file", Change::New), ("deleted file", Change::Deleted), ("rename from", Change::Renamed)];
        signs
            .into_iter()
            .find(|(sign, _)| self.header_line(sign).is_some())
            .map_or(Change::Edited, |(_, change)| change)
    }

    /// The lines of the header that say more than the hunks do.
    pub fn remarks(&self) -> impl Iterator<Item = &str> {
        let starts = ["new file", "deleted file", "rename from", "new mode", "Binary"];
        self.header.iter().copied().filter(move |line| starts.iter().any(|start| line.starts_with(start)))
    }

    fn header_line(&self, prefix: &str) -> Option<&str> {
        self.header.iter().find_map(|line| line.strip_prefix(prefix))
    }

    pub fn count(&self, sign: char) -> usize {
        match self.hunks.last().and_then(|line| counts_in_cut_mark(line)) {
            Some((added, _)) if sign == '+' => added,
            Some((_, removed)) => removed,
            None => self.hunks.iter().filter(|line| line.starts_with(sign)).count(),
        }
    }
}

/// git writes a name with a quote, a backslash or a control character as a C string.
fn unquoted(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else { return name.to_owned() };
    let mut chars = quoted.chars();
    let mut name = String::new();
    while let Some(c) = chars.next() {
        let escaped = if c == '\\' { chars.next() } else { None };
        name.push(match escaped {
            None => c,
            Some(first @ '0'..='3') => {
                let digits: String = [first].into_iter().chain(chars.by_ref().take(2)).collect();
                u8::from_str_radix(&digits, 8).map_or('?', char::from)
            }
            // These letters stand for the codes from 7 on.
            Some(letter) => "abtnvfr".find(letter).map_or(letter, |index| char::from(7 + index as u8)),
        });
    }
    name
}

pub(super) fn files(patch: &str) -> Vec<FileDiff<'_>> {
    let lines: Vec<&str> = patch.split_terminator('\n').collect();
    let files = lines.chunk_by(|_, next| !next.starts_with("diff --git ")).map(|lines| {
        let first_hunk = lines.iter().position(|line| line.starts_with("@@")).unwrap_or(lines.len());
        FileDiff { header: lines[..first_hunk].to_vec(), hunks: lines[first_hunk..].to_vec() }
    });
    files.collect()
}

pub fn fill_hunks(feed: &mut Feed, path: &str, hunks: &[&str]) {
    fill_lines(feed, path, &numbered(hunks));
}

fn fill_lines(feed: &mut Feed, path: &str, lines: &[String]) {
    for block in lines.chunks(BLOCK_LINES) {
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
    fn context_gives_way_to_a_mark_between_the_changes() {
        let lines = without_context(numbered(&["@@ @@", " a", "-b", "+c", " d", "@@ @@", "", "+e", " f"]));
        assert_eq!(lines, ["\t-b", "\t+c", "\t⋯", "\t+e"]);
    }

    #[test]
    fn a_path_is_read_as_git_quotes_it() {
        let path = |header: &str| files(header)[0].path();
        assert_eq!(path("diff --git a/x b/y b/x b/y\nnew mode 100755\n"), "x b/y");
        assert_eq!(path("diff --git a/a b b/a b\n--- a/a b\t\n+++ /dev/null\n"), "a b");
        assert_eq!(path(r#"diff --git "a/\"é\"\t\033" "b/\"é\"\t\033""#), "\"é\"\t\x1b");
    }

    #[test]
    fn changed_lines_that_look_like_a_header_are_counted() {
        let patch = "diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ @@\n--- a comment\n+++x\n+y\n";
        assert_eq!(count_changes(patch), Some((2, 1)));
    }
}
