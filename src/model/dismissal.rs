//! Why a finding was dismissed, and how to tell that its code is still the same.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::format;

/// So many lines on each side of a finding's line are its code.
const REACH: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dismissal {
    pub reason: String,
    /// Its id in `magui dismissals`, once it is stored.
    pub id: Option<i64>,
    /// It was stored before this review, and magui applied it.
    pub is_recalled: bool,
}

/// A digest of the lines around a finding, by which they are found again after they have moved.
#[derive(Clone, Debug, PartialEq)]
pub struct CodeStamp {
    pub digest: String,
    /// How many lines it covers. `None` is the whole file.
    pub length: Option<u32>,
    /// How many of them come before the finding's line.
    pub before: u32,
}

impl CodeStamp {
    pub fn of(file: &str, line: Option<u32>) -> Self {
        let lines = lines(file);
        let index = line.and_then(|line| (line as usize).checked_sub(1)).filter(|&index| index < lines.len());
        let Some(index) = index else { return Self { digest: digest(&lines), length: None, before: 0 } };
        let before = index.min(REACH);
        let around = &lines[index - before..lines.len().min(index + REACH + 1)];
        Self { digest: digest(around), length: Some(around.len() as u32), before: before as u32 }
    }

    /// The finding's line in a later version of the file, if its code is still there. Of several copies of that code,
    /// the one nearest to the old line counts.
    pub fn find_in(&self, file: &str, old_line: Option<u32>) -> Option<u32> {
        let lines = lines(file);
        let old_line = old_line.unwrap_or(1);
        let Some(length) = self.length else { return (digest(&lines) == self.digest).then_some(old_line) };
        let mut places: Vec<(u32, &[&str])> = (self.before + 1..).zip(lines.windows(length.max(1) as usize)).collect();
        places.sort_by_key(|(line, _)| line.abs_diff(old_line));
        places.into_iter().find(|(_, around)| digest(around) == self.digest).map(|(line, _)| line)
    }
}

/// Line endings and a byte order mark are no part of the code.
fn lines(file: &str) -> Vec<&str> {
    file.trim_start_matches('\u{feff}').lines().map(str::trim_end).collect()
}

fn digest(lines: &[&str]) -> String {
    format::hex(&Sha256::digest(lines.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file() -> String {
        (1..=40).map(|line| format!("line {line}\n")).collect()
    }

    #[test]
    fn code_is_found_after_it_moves_or_its_line_endings_change() {
        for line in [1, 20, 40] {
            let stamp = CodeStamp::of(&file(), Some(line));
            assert_eq!(stamp.find_in(&format!("a\nb\n{}", file()), Some(line)), Some(line + 2));
            assert_eq!(stamp.find_in(&format!("\u{feff}{}", file().replace('\n', "\r\n")), Some(line)), Some(line));
        }
    }

    #[test]
    fn only_a_change_within_ten_lines_counts() {
        let stamp = CodeStamp::of(&file(), Some(20));
        assert_eq!(stamp.find_in(&file().replace("line 30", "new"), Some(20)), None);
        assert_eq!(stamp.find_in(&file().replace("line 31", "new"), Some(20)), Some(20));
    }

    #[test]
    fn a_finding_with_no_line_is_about_its_whole_file() {
        let stamp = CodeStamp::of(&file(), None);
        assert!(stamp.find_in(&file(), None).is_some());
        assert_eq!(stamp.find_in(&(file() + "more\n"), None), None);
    }
}
