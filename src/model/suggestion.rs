//! A small fix that a reviewer gives with a finding.

use serde::{Deserialize, Serialize};

use super::text;

/// A fix of more lines than this is not small.
const MAX_LINES: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suggestion {
    pub old: Vec<String>,
    pub new: Vec<String>,
    /// Where `old` starts, once magui has found it in the finding's file. Both are then whole lines.
    pub first_line: Option<u32>,
}

impl Suggestion {
    /// `None` if it changes nothing, or holds characters that would hide part of it from a reader.
    pub fn new(old: &str, new: &str) -> Option<Self> {
        let lines = |code: &str| code.lines().map(str::to_owned).collect::<Vec<_>>();
        let suggestion = Self { old: lines(old), new: lines(new), first_line: None };
        let is_hidden = |c: char| {
            c.is_control() && c != '\t' || matches!(c, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        let is_plain = !suggestion.old.iter().chain(&suggestion.new).any(|line| line.contains(is_hidden));
        (is_plain && !old.trim().is_empty() && suggestion.old != suggestion.new).then_some(suggestion)
    }

    /// The same fix in whole lines of the file. Models miscount lines, so it is found by its old code, which has to
    /// be there once, or once on the finding's line.
    pub fn placed_in(&self, file: &str, line: Option<u32>) -> Option<Self> {
        let file = file.replace("\r\n", "\n");
        let old = self.old.join("\n");
        let line_at = |at: usize| file[..at].matches('\n').count() as u32 + 1;
        let mut starts: Vec<usize> = file.match_indices(&old).map(|(at, _)| at).collect();
        if starts.len() > 1 {
            let line = line?;
            let offset_of = |line: u32| file.split_inclusive('\n').take(line as usize).map(str::len).sum::<usize>();
            let own_line = offset_of(line.saturating_sub(1))..offset_of(line);
            starts.retain(|&at| at < own_line.end && at + old.len() > own_line.start);
        }
        let [start] = starts[..] else { return None };
        let before = file[..start].rsplit('\n').next()?;
        let after = file[start + old.len()..].split('\n').next()?;
        // The file is not UTF-8 there, so those bytes would be lost.
        if [before, after].iter().any(|kept| kept.contains(char::REPLACEMENT_CHARACTER)) {
            return None;
        }
        let whole_lines = |code: &str| format!("{before}{code}{after}").split('\n').map(str::to_owned).collect();
        let deletes_lines = self.new.is_empty() && before.trim().is_empty() && after.is_empty();
        let new = if deletes_lines { vec![] } else { whole_lines(&self.new.join("\n")) };
        Some(Self { old: whole_lines(&old), new, first_line: Some(line_at(start)) })
    }

    /// The first and the last line that it replaces, if it is placed and small.
    pub fn lines(&self) -> Option<(u32, u32)> {
        let first = self.first_line?;
        (self.old.len().max(self.new.len()) <= MAX_LINES).then(|| (first, first + self.old.len() as u32 - 1))
    }

    pub fn as_markdown(&self) -> String {
        let removed = self.old.iter().map(|line| format!("-{line}\n"));
        let added = self.new.iter().map(|line| format!("+{line}\n"));
        format!("Suggested fix:\n\n{}", text::fenced(&removed.chain(added).collect::<String>(), "diff"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "fn a() {\r\n    let n = 1;\r\n    use(n);\r\n    use(n);\r\n}\r\n";

    fn placed(old: &str, new: &str, line: u32) -> Option<(u32, Vec<String>)> {
        let placed = Suggestion::new(old, new)?.placed_in(FILE, Some(line))?;
        Some((placed.first_line?, placed.new))
    }

    #[test]
    fn part_of_a_line_becomes_the_whole_line_wherever_the_finding_points() {
        assert_eq!(placed("n = 1", "n = 2", 5), Some((2, vec!["    let n = 2;".to_owned()])));
    }

    #[test]
    fn repeated_code_is_placed_only_on_the_findings_own_line() {
        assert_eq!(placed("use(n);", "", 4), Some((4, vec![])));
        assert_eq!(placed("use(n);", "", 2), None);
        assert_eq!(placed("(", "[", 9), None);
    }

    #[test]
    fn code_that_is_not_there_or_that_hides_something_is_not_placed() {
        assert_eq!(placed("n = 7", "n = 2", 2), None);
        assert_eq!(placed("n = 1", "n = \u{202e}2", 2), None);
    }
}
