//! Rust's unit tests, which are inside the source files.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::pattern;

/// Comments and literals are matched so that the brackets inside them are passed over.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let raw_strings = r####"\b[bc]?r(###".*?"###|##".*?"##|#".*?"#|".*?")"####;
    pattern(&format!(r#"(?s)//[^\n]*|/\*.*?\*/|{raw_strings}|"([^"\\]|\\.)*"|'([^'\\]|\\.)'|#!?\[|[\[\](){{}};]"#))
});
static TEST_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^#\[(cfg\((all\()?test\b|(\w+::)?test\b)"));
static DOC_ASSERTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s*//[/!] *(assert\w*!.*)$"));

/// An item at the top level of a file, with the comments and attributes before it.
#[derive(PartialEq)]
struct Item<'a> {
    text: &'a str,
    is_test: bool,
}

fn items(source: &str) -> Vec<Item<'_>> {
    let mut items = vec![];
    let mut start = 0;
    let mut depth = 0_usize;
    let mut is_test = false;
    let mut is_inner_attribute = false;
    for token in TOKEN.find_iter(source) {
        let rest_of_line = || source[token.end()..].lines().next().unwrap_or_default().trim();
        match token.as_str() {
            "#[" if depth == 0 => is_test |= TEST_ATTRIBUTE.is_match(&source[token.start()..]),
            "#![" if depth == 0 => is_inner_attribute = true,
            _ => {}
        }
        match token.as_str() {
            "#[" | "#![" | "[" | "(" | "{" => depth += 1,
            "]" | ")" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        let ends_item = depth == 0
            && match token.as_str() {
                ";" => true,
                "]" => is_inner_attribute,
                "}" => rest_of_line().is_empty() || rest_of_line().starts_with("//"),
                other => other.starts_with("//!"),
            };
        if ends_item {
            items.push(Item { text: &source[start..token.end()], is_test });
            start = token.end();
            is_test = false;
            is_inner_attribute = false;
        }
    }
    items.push(Item { text: &source[start..], is_test });
    items
}

/// The items that are compiled only for tests, and the assertions of the examples in the documentation.
pub fn tests_in(source: &str) -> String {
    let mut tests: Vec<&str> = items(source).iter().filter(|item| item.is_test).map(|item| item.text).collect();
    tests.extend(DOC_ASSERTION.captures_iter(source).filter_map(|found| Some(found.get(1)?.as_str())));
    tests.join("\n")
}

/// The new code with the old tests. `None` if it has just those already.
pub fn with_tests_of(old: &str, new: &str) -> Option<String> {
    let (old_items, new_items) = (items(old), items(new));
    let kept = new_items.iter().filter(|item| !item.is_test || old_items.contains(item));
    let lost = old_items.iter().filter(|item| item.is_test && !new_items.contains(item));
    let restored: String =
        kept.map(|item| item.text.to_owned()).chain(lost.map(|item| format!("\n{}\n", item.text))).collect();
    (restored != new).then_some(restored)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "//! Sums.\n#![allow(unused)]\n#[cfg(test)]\nuse a::{b, c};\nfn add<'a>() -> char { '{' }";
    const TESTS: &str =
        "\n#[cfg(test)]\nmod tests {\n    // }\n    #[test]\n    fn adds() { f(\"}\\\"\", r#\"\"}\"#); }\n}";

    #[test]
    fn the_tests_are_told_from_the_code() {
        let source = format!("{CODE}{TESTS}\nfn after() {{}}\n");
        assert_eq!(tests_in(&source), format!("\n#[cfg(test)]\nuse a::{{b, c}};\n{TESTS}"));
    }

    #[test]
    fn the_new_code_gets_the_old_tests() {
        let old = format!("{CODE}{TESTS}");
        let new_code = CODE.replace("add", "sub");
        assert_eq!(with_tests_of(&old, &format!("{new_code}{TESTS}")), None);
        let new = format!("{new_code}{}", TESTS.replace("adds", "other"));
        assert_eq!(with_tests_of(&old, &new), Some(format!("{new_code}\n{TESTS}\n")));
    }
}
