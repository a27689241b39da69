//! Text for GitHub that can do nothing but be read.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex_lite::{Captures, Regex};

use crate::model::text;

/// It has no width, and ends whatever GitHub was reading.
pub(super) const BREAK: char = '\u{200b}';
/// GitHub's parser reads no longer run of backticks as the start of a code span.
const MAX_SPAN_BACKTICKS: usize = 80;

/// Markdown that mentions nobody, refers to no issue, loads no image and holds no HTML. Code is left as it is, in a
/// span or a fence that no reading of the text around it can undo.
pub fn inert(markdown: &str) -> String {
    let markdown = with_indented_code_fenced(&text::printable(markdown));
    let fence = fence_for(&markdown);
    let lines: Vec<&str> = markdown.lines().collect();
    let mut inert = String::new();
    let mut open = None;
    let mut in_table = false;
    for (index, &line) in lines.iter().enumerate() {
        let starts_table = lines.get(index + 1).is_some_and(|next| is_table_rule(next));
        in_table = starts_table || in_table && !line.trim_ascii().is_empty();
        match (open, text::fence_after(open, line)) {
            (None, Some(mark)) => {
                let language: String =
                    line.trim()[mark.len()..].chars().take_while(char::is_ascii_alphanumeric).collect();
                // A suggestion is one click from being a commit, so only those that magui has checked are posted.
                let language = language.to_lowercase();
                inert += &format!("\n{fence}{}", if language.contains("suggestion") { "" } else { &language });
            }
            (Some(_), None) => inert += &fence,
            (Some(_), Some(_)) => inert += line,
            (None, None) => inert += &inert_line(line, in_table),
        }
        open = text::fence_after(open, line);
        inert.push('\n');
    }
    (inert + if open.is_some() { &fence } else { "" }).trim_end().to_owned()
}

/// A commit message that mentions nobody and refers to no issue. It is not Markdown, so backticks protect nothing.
pub fn inert_message(message: &str) -> String {
    static ACTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)[@#]|gh-|/(issues|pull|discussions)/").expect("a valid pattern"));
    with_breaks(text::printable(message).trim_end(), &ACTIVE)
}

/// A fence that nothing in the text can close.
pub(super) fn fence_for(text: &str) -> String {
    "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1)
}

/// Whether indented lines are code depends on what is around them, and a fence does not.
fn with_indented_code_fenced(markdown: &str) -> String {
    let mut fenced = String::new();
    let mut copied = 0;
    let mut depth = 0;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        if depth == 0 && event == Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) {
            let start = markdown[..range.start].rfind('\n').map_or(0, |end| end + 1).max(copied);
            let lines = markdown[start..range.end].lines();
            let code: Vec<&str> =
                lines.map(|line| line.strip_prefix("    ").or(line.strip_prefix('\t')).unwrap_or(line)).collect();
            fenced.extend([&markdown[copied..start], &text::fenced(&code.join("\n"), ""), "\n"]);
            copied = range.end;
        }
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    fenced + &markdown[copied..]
}

/// Whether it may be the line under a table's headings.
fn is_table_rule(line: &str) -> bool {
    line.contains('-') && line.contains(['|', ':']) && line.chars().all(|c| c.is_whitespace() || "-|:>".contains(c))
}

/// Backticks pair up within the line, and any others are escaped, so that GitHub sees the same spans.
fn inert_line(line: &str, in_table: bool) -> String {
    let mut inert = String::new();
    let mut prose = String::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\\' if rest[1..].starts_with(['\\', '`']) => 2,
            '`' => backticks_at(rest),
            _ => first.len_utf8(),
        };
        if let Some(span) = span_at(rest) {
            inert += &inert_prose(&prose);
            // A bare address would take the backtick into its link.
            if ends_in_address(&prose) {
                inert.push(' ');
            }
            prose.clear();
            // A table splits its cells first, and then takes the backslash off again.
            inert += &if in_table { span.replace("\\|", "|").replace('|', "\\|") } else { span.to_owned() };
            rest = &rest[span.len()..];
        } else {
            prose += &if first == '`' { "\\`".repeat(length) } else { rest[..length].to_owned() };
            rest = &rest[length..];
        }
    }
    inert + &inert_prose(&prose)
}

fn backticks_at(text: &str) -> usize {
    text.len() - text.trim_start_matches('`').len()
}

/// The code span that the text starts with.
fn span_at(text: &str) -> Option<&str> {
    let opening = Some(backticks_at(text)).filter(|count| (1..=MAX_SPAN_BACKTICKS).contains(count))?;
    let mut end = opening;
    loop {
        end += text[end..].find('`')?;
        let closing = backticks_at(&text[end..]);
        end += closing;
        if closing == opening {
            return Some(&text[..end]);
        }
    }
}

fn ends_in_address(prose: &str) -> bool {
    let last_word = prose.rsplit([' ', '\t']).next().unwrap_or_default().to_lowercase();
    last_word.contains("://") || last_word.contains("www.")
}

fn inert_prose(prose: &str) -> String {
    static ACTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)[@<&!#~\]]|gh-|/(issues|pull|discussions)/").expect("a valid pattern"));
    with_breaks(prose, &ACTIVE)
}

/// Puts a break after each of those signs that what follows it would make active.
fn with_breaks(text: &str, signs: &Regex) -> String {
    static PLAIN_TARGET: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\([^\s()`\\]*\)").expect("a valid pattern"));
    let broken = signs.replace_all(text, |found: &Captures| {
        let sign = &found[0];
        let rest = &text[found.get(0).map_or(0, |found| found.end())..];
        let acts = match sign {
            "~" => rest.starts_with("~~"),
            "!" => rest.starts_with('['),
            "#" => rest.starts_with(|c: char| c.is_ascii_digit()),
            "&" => rest.starts_with(|c: char| c == '#' || c.is_ascii_alphabetic()),
            // A link's target, title or label could take in a backtick that opens a span.
            "]" => rest.starts_with(':') || rest.starts_with('(') && !PLAIN_TARGET.is_match(rest),
            _ => !rest.starts_with(' '),
        };
        if acts { format!("{sign}{BREAK}") } else { sign.to_owned() }
    });
    broken.into_owned()
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Options, TagEnd, TextMergeStream};

    use super::*;
    use crate::github::marks;

    #[test]
    fn nothing_outside_code_can_act() {
        let said = "cc @octocat, fixes #12 GH-3 https://github.com/a/b/issues/4 &#64;x ![a](u) <img> <!-- magui:x\n> ~~~\n@team/all";
        let inert = inert(said);
        for active in ["@o", "@t", "#1", "GH-3", "/issues/4", "&#", "![", "<i", "<!", "~~~"] {
            assert!(!inert.contains(active), "{active} in {inert}");
        }
        assert_eq!(inert.replace(BREAK, ""), said);
    }

    #[test]
    fn code_is_kept_and_its_fence_is_closed() {
        assert_eq!(inert("- a\n  ~~~java\n@Override\n```\n@x"), "- a\n\n````java\n@Override\n```\n@x\n````");
    }

    #[test]
    fn code_spans_are_exact() {
        let said = "Use `Vec<T>`, `&mut x`, ``a `@b` c``, ```#1 || vec![]``` and [`@c`](https://a.example/b).";
        assert_eq!(inert(said), said);
    }

    #[test]
    fn indented_code_is_exact() {
        assert_eq!(inert("See:\n\n    @Test\n      a<b>\n\nDone."), "See:\n\n\n````\n@Test\n  a<b>\n````\n\nDone.");
    }

    #[test]
    fn nothing_before_a_span_can_take_its_backtick() {
        for (said, posted) in [
            ("a ` b\n`@x`", "a \\` b\n`@x`"),
            ("\\`@x`", "\\`@\u{200b}x\\`"),
            ("https://a.example/` @x`", "https://a.example/ ` @x`"),
            ("[a](`) @x`", "[a]\u{200b}(`) @x`"),
            ("a | b\n-|-\n`c | @x`", "a | b\n-|-\n`c \\| @x`"),
        ] {
            assert_eq!(inert(said), posted);
        }
    }

    #[test]
    fn a_models_own_suggestion_is_plain_code() {
        for language in ["suggestion", "Suggestion", "sugsuggestiongestion"] {
            assert_eq!(inert(&format!("```{language}\nx\n```")), "\n````\nx\n````");
        }
    }

    #[test]
    fn backticks_protect_nothing_in_a_commit_message() {
        assert_eq!(inert_message("Fix `@a` in `Vec<T>`, `#1`\n"), "Fix `@\u{200b}a` in `Vec<T>`, `#\u{200b}1`");
    }

    #[test]
    fn no_text_has_a_mention_or_html_outside_code() {
        let sample = "cc @octocat <b> fixes #12 `<i> @d` [e](f \"`\") ``@g | #2`` \\`\n-|-\n`a|@h`\n\n    @i\n> ```\n> @a\n\
            - ~~~\n  <!-- magui:x 31 -->\n```sh\n@b\n```\n[a]: @c\n";
        let mention = Regex::new(r"@\w|#\d").unwrap();
        for text in crate::model::fuzz::texts(sample) {
            let inert = inert(&text);
            let mut in_code = false;
            for event in TextMergeStream::new(Parser::new_ext(&inert, Options::ENABLE_TABLES)) {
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
