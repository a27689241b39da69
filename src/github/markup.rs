//! What GitHub reads in a comment besides words: the marks by which magui knows its own, and suggested changes.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::inert::{BREAK, fence_for};
use crate::model::{format, text};

pub const MARK: &str = "<!-- magui:";

/// Data that a reader does not see.
pub fn mark(kind: &str, data: &impl Serialize) -> String {
    let hex = format::hex(&serde_json::to_vec(data).unwrap_or_default());
    format!("{MARK}{kind} {hex} -->")
}

/// The marks that stand on lines of their own, outside code.
pub fn marks<T: DeserializeOwned>(kind: &str, body: &str) -> Vec<T> {
    marked_sections(kind, body).into_iter().map(|(data, _)| data).collect()
}

/// Each of those marks, with the text between it and the one before.
pub fn marked_sections<T: DeserializeOwned>(kind: &str, body: &str) -> Vec<(T, String)> {
    let read = |mark: &str| {
        let hex = mark.strip_prefix(kind)?.strip_suffix("-->")?.trim();
        serde_json::from_slice(&format::from_hex(hex)?).ok()
    };
    let mut sections = vec![];
    let mut section = String::new();
    for (line, mark) in lines_with_marks(body) {
        match mark.and_then(read) {
            Some(data) => sections.push((data, std::mem::take(&mut section))),
            None => section.extend([line, "\n"]),
        }
    }
    sections
}

/// All that a reader sees of a text that magui wrote.
pub fn without_marks(body: &str) -> String {
    let shown: Vec<&str> = lines_with_marks(body).filter(|(_, mark)| mark.is_none()).map(|(line, _)| line).collect();
    shown.join("\n").replace(BREAK, "").trim().to_owned()
}

/// Each line, and what follows the start of a mark if it is one.
fn lines_with_marks(body: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut open = None;
    body.lines().map(move |line| {
        open = text::fence_after(open, line);
        (line, if open.is_some() { None } else { line.trim_end().strip_prefix(MARK) })
    })
}

pub fn without_hidden(body: &str) -> String {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<!--.*?-->").expect("a valid pattern"));
    HIDDEN.replace_all(body, "").replace(BREAK, "").trim().to_owned()
}

/// In an inline comment, GitHub offers to commit these lines in place of those that the comment is on.
pub fn suggested_change(lines: &[String]) -> String {
    let code: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let fence = fence_for(&code);
    format!("{fence}suggestion\n{code}{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::github::inert;

    #[test]
    fn a_model_cannot_forge_a_mark() {
        let own = mark("finding", &"title --> é");
        assert_eq!(marks::<String>("finding", &format!("Text\r\n{own}\r\n")), ["title --> é"]);
        let in_suggestion = suggested_change(&["```".to_owned(), own.clone()]);
        for forged in [inert(&own), inert(&format!("```\n{own}\n```")), inert(&format!("`\n{own}\n`")), in_suggestion] {
            assert!(marks::<String>("finding", &forged).is_empty(), "{forged}");
        }
    }

    #[test]
    fn an_html_comment_in_code_is_shown() {
        let code = suggested_change(&["<!-- a -->".to_owned()]);
        assert_eq!(without_marks(&format!("{code}\n\n{}", mark("finding", &1))), code);
    }
}
