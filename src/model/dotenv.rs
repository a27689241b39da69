//! Reads a .env file as Node's dotenv does. The Rust crates refuse `NAME=codex --full-auto`, or expand `$` words.

use std::collections::BTreeMap;

use regex_lite::Regex;

pub fn parse(text: &str) -> BTreeMap<String, String> {
    let entry = r#"(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:\\"|[^"])*)"|'([^']*)'|`([^`]*)`|([^#\n]*))[ \t]*(?:#.*)?$"#;
    let entry = Regex::new(entry).expect("a valid pattern");
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let entries = entry.captures_iter(&text).map(|found| {
        let literal = || {
            found
                .get(3)
                .or(found.get(4))
                .map(|quoted| quoted.as_str())
                .or(found.get(5).map(|bare| bare.as_str().trim()))
        };
        let value = found
            .get(2)
            .map_or_else(|| literal().unwrap_or_default().to_owned(), |quoted| quoted.as_str().replace("\\n", "\n"));
        (found[1].to_uppercase(), value)
    });
    entries.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_taken_as_written() {
        let text = "# note\r\nexport A = codex --full-auto  # why\r\n\r\nB=\"costs $5 # each\\nday\"\nc='two\nlines'\nD=\"my agent\" --fast\nE=\n";
        let read: Vec<_> = super::parse(text).into_iter().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(
            read,
            ["A=codex --full-auto", "B=costs $5 # each\nday", "C=two\nlines", "D=\"my agent\" --fast", "E="]
        );
    }

    #[test]
    fn any_file_reads_the_same_as_windows_saves_it() {
        let sample = "# note\nexport AGENT_A = codex --full-auto # why\nB=\"a \\\" b\\n\"\nc='two\nlines'\nE=\n";
        for text in crate::model::fuzz::texts(sample).map(|text| text.replace('\r', "")) {
            assert_eq!(super::parse(&text), super::parse(&text.replace('\n', "\r\n")), "{text:?}");
        }
    }
}
