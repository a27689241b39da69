//! Text for GitHub that can do nothing but be read, and the marks by which magui knows its own.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{format, text};

/// It has no width, and ends whatever GitHub was reading.
const BREAK: char = '\u{200b}';
pub const MARK: &str = "<!-- magui:";

/// Markdown that mentions nobody, refers to no issue, loads no image and holds no HTML. Fenced code is left
/// as it is, in a fence that no reading of the text around it can undo.
pub fn inert(markdown: &str) -> String {
    static ACTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)[@<&!#`~]|gh-|/(issues|pull|discussions)/").expect("a valid pattern"));
    let markdown = text::printable(markdown);
    let fence = "`".repeat(markdown.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    let mut inert = String::new();
    let mut open = None;
    for line in markdown.lines() {
        match (open, text::fence_after(open, line)) {
            (None, Some(mark)) => {
                let language: String =
                    line.trim()[mark.len()..].chars().take_while(char::is_ascii_alphanumeric).collect();
                // A suggestion is one click from being a commit.
                inert += &format!("\n{fence}{}", language.to_lowercase().replace("suggestion", ""));
            }
            (Some(_), None) => inert += &fence,
            (Some(_), Some(_)) => inert += line,
            (None, None) => {
                inert += &ACTIVE.replace_all(line, |found: &regex_lite::Captures| {
                    let sign = &found[0];
                    let rest = &line[found.get(0).map_or(0, |found| found.end())..];
                    let acts = match sign {
                        "`" | "~" => rest.starts_with(&sign.repeat(2)),
                        "!" => rest.starts_with('['),
                        "#" => rest.starts_with(|c: char| c.is_ascii_digit()),
                        "&" => rest.starts_with(|c: char| c == '#' || c.is_ascii_alphabetic()),
                        _ => !rest.starts_with(' '),
                    };
                    if acts { format!("{sign}{BREAK}") } else { sign.to_owned() }
                })
            }
        }
        open = text::fence_after(open, line);
        inert.push('\n');
    }
    (inert + if open.is_some() { &fence } else { "" }).trim_end().to_owned()
}

/// Data that a reader does not see.
pub fn mark(kind: &str, data: &impl Serialize) -> String {
    let hex = format::hex(&serde_json::to_vec(data).unwrap_or_default());
    format!("{MARK}{kind} {hex} -->")
}

/// The marks that stand on lines of their own, outside code.
pub fn marks<T: DeserializeOwned>(kind: &str, body: &str) -> Vec<T> {
    let mut open = None;
    let read = |line| {
        open = text::fence_after(open, line);
        if open.is_some() {
            return None;
        }
        let hex = str::trim_end(line).strip_prefix(MARK)?.strip_prefix(kind)?.strip_suffix("-->")?.trim();
        serde_json::from_slice(&format::from_hex(hex)?).ok()
    };
    body.lines().filter_map(read).collect()
}

pub fn without_hidden(body: &str) -> String {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)<!--.*?-->").expect("a valid pattern"));
    HIDDEN.replace_all(body, "").replace(BREAK, "").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_outside_code_can_act() {
        let said = "cc @octocat, fixes #12 GH-3 https://github.com/a/b/issues/4 &#64;x ![a](u) <img> <!-- magui:x\n> ```\n@team/all";
        let inert = inert(said);
        for active in ["@o", "@t", "#1", "GH-3", "/issues/4", "&#", "![", "<i", "<!", "```"] {
            assert!(!inert.contains(active), "{active} in {inert}");
        }
        assert_eq!(inert.replace(BREAK, ""), said);
    }

    #[test]
    fn code_is_kept_and_its_fence_is_closed() {
        assert_eq!(inert("- a\n  ~~~java\n@Override\n```\n@x"), "- a\n\n````java\n@Override\n```\n@x\n````");
    }

    #[test]
    fn a_model_cannot_forge_a_mark() {
        let own = mark("finding", &"title --> é");
        assert_eq!(marks::<String>("finding", &format!("Text\r\n{own}\r\n")), ["title --> é"]);
        for forged in [own.clone(), format!("```\n{own}\n```")] {
            assert!(marks::<String>("finding", &inert(&forged)).is_empty());
        }
    }

    #[test]
    fn no_text_has_a_mention_or_html_outside_code_blocks() {
        let sample = "cc @octocat <b> fixes #12\n> ```\n> @a\n- ~~~\n  <!-- magui:x 31 -->\n```sh\n@b\n```\n[a]: @c\n";
        let mention = Regex::new(r"@\w|#\d").unwrap();
        for text in crate::model::fuzz::texts(sample) {
            let inert = inert(&text);
            let mut in_code = false;
            for event in pulldown_cmark::TextMergeStream::new(pulldown_cmark::Parser::new(&inert)) {
                use pulldown_cmark::{Event, Tag, TagEnd};
                match event {
                    Event::Start(Tag::CodeBlock(_)) => in_code = true,
                    Event::End(TagEnd::CodeBlock) => in_code = false,
                    Event::Text(words) => assert!(in_code || !mention.is_match(&words), "{text:?}"),
                    Event::Html(_) | Event::InlineHtml(_) => panic!("{text:?}"),
                    _ => {}
                }
            }
            assert!(marks::<u8>("x", &inert).is_empty(), "{text:?}");
        }
    }
}
