//! Colours a line of code: comments, strings, numbers and keywords. A grammar engine would take longer to load
//! than a frame may, and would have to read a block again from its top at each word that streams in.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::{Glyphs, glyphs};
use crate::config::ThemeRole;

const KEYWORDS: &str = "and as async await break case catch class const continue def default defer del do done elif else end enum esac except \
    export extends false False fi finally fn for from func function go if impl import in interface is lambda let loop match mod mut namespace new \
    nil None not null or package pass private protected pub public raise ref return self Self static struct switch then this throw trait true True \
    try type typeof unsafe use using var void when where while with yield";
const SQL_KEYWORDS: &str = "select from where join left inner on group order by having limit insert into values update set delete create table \
    index primary key and or not null as with union";

/// The marks that start a comment in a language, if it is one that is known.
fn comment_marks(language: &str) -> Option<&'static [&'static str]> {
    let is = |names: &str| names.split(' ').any(|name| name.eq_ignore_ascii_case(language));
    match () {
        () if is(
            "rust rs c h cpp cc hpp c++ cs csharp java kt kotlin scala swift go js jsx mjs javascript ts tsx typescript php dart zig json jsonc proto",
        ) =>
        {
            Some(&["//", "/*"])
        }
        () if is(
            "python py sh bash zsh shell console ruby rb perl r toml yaml yml ini dockerfile make makefile nix hcl tf elixir ex",
        ) =>
        {
            Some(&["#"])
        }
        () if is("sql lua haskell hs") => Some(&["--"]),
        () if is("css scss") => Some(&["/*"]),
        () => None,
    }
}

pub fn highlight(language: &str, line: &str) -> Glyphs {
    if matches!(language, "diff" | "patch") {
        let roles = [('+', ThemeRole::Added), ('-', ThemeRole::Removed), ('@', ThemeRole::Muted)];
        return glyphs(
            line,
            roles.iter().find(|(sign, _)| line.starts_with(*sign)).map_or(ThemeRole::Text, |(_, role)| *role).into(),
        );
    }
    let Some(comments) = comment_marks(language) else { return glyphs(line, ThemeRole::Code.into()) };
    static COMMON: LazyLock<HashSet<&str>> = LazyLock::new(|| KEYWORDS.split_whitespace().collect());
    let is_keyword = |word: &str| match language {
        "sql" | "SQL" => SQL_KEYWORDS.split_whitespace().any(|keyword| keyword.eq_ignore_ascii_case(word)),
        "toml" | "yaml" | "yml" | "ini" | "json" | "css" => matches!(word, "true" | "false" | "null"),
        _ => COMMON.contains(word),
    };
    let mut coloured = Glyphs::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let after_space = coloured.last().is_none_or(|(c, _)| *c == ' ');
        let (length, role) = match first {
            _ if after_space && comments.iter().any(|mark| rest.starts_with(mark)) => {
                let end = if rest.starts_with("/*") { rest.find("*/") } else { None };
                (end.map_or(rest.len(), |end| end + 2), ThemeRole::Comment)
            }
            // In Rust a lone quote starts a lifetime.
            '"' | '\'' | '`'
                if let Some(length) = string_length(rest, first)
                    .filter(|&length| first != '\'' || length <= 6 || !matches!(language, "rust" | "rs")) =>
            {
                (length, ThemeRole::String)
            }
            '0'..='9' => (word, ThemeRole::Number),
            _ if word > 0 => (word, if is_keyword(&rest[..word]) { ThemeRole::Keyword } else { ThemeRole::Text }),
            _ => (first.len_utf8(), ThemeRole::Text),
        };
        coloured.extend(glyphs(&rest[..length], role.into()));
        rest = &rest[length..];
    }
    coloured
}

/// Green and red are for added and removed lines, so code in a diff has neither.
pub fn highlight_in_diff(language: &str, line: &str) -> Glyphs {
    let mut glyphs = highlight(language, line);
    for (_, style) in &mut glyphs {
        style.role = match style.role {
            ThemeRole::String | ThemeRole::Number => ThemeRole::Literal,
            ThemeRole::Keyword | ThemeRole::Comment => style.role,
            _ => ThemeRole::Text,
        };
    }
    glyphs
}

fn string_length(text: &str, quote: char) -> Option<usize> {
    let mut escaped = true;
    let closes = |c: char| {
        let closes = !escaped && c == quote;
        escaped = !escaped && c == '\\';
        closes
    };
    text.find(closes).map(|end| end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_word_has_its_role() {
        let roles = |language, line| {
            highlight(language, line)
                .chunk_by(|a, b| a.1 == b.1)
                .map(|run| run[0].1.role)
                .filter(|&role| role != ThemeRole::Text)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            roles("rust", r#"let a: &'static str = "x \" // y"; // 1"#),
            [ThemeRole::Keyword, ThemeRole::Keyword, ThemeRole::String, ThemeRole::Comment]
        );
        assert_eq!(roles("py", "x = 12 # if"), [ThemeRole::Number, ThemeRole::Comment]);
        assert_eq!(roles("", "let x"), [ThemeRole::Code]);
    }
}
