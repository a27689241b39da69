//! The `@path` imports of an instruction file.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex_lite::Regex;

/// How many imports deep the CLIs go.
pub const MAX_IMPORT_DEPTH: usize = 5;

pub struct Import {
    pub path: String,
    /// Where the path is written, after its `@`.
    pub place: Range<usize>,
}

/// The imports that are not within code.
pub fn imports(text: &str) -> Vec<Import> {
    static IMPORT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|[\s(*_])@((?:\\ |[^\s#])+)").expect("a valid pattern"));
    let code: Vec<Range<usize>> = Parser::new(text)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
        .map(|(_, place)| place)
        .collect();
    let mut found = vec![];
    for written in IMPORT.captures_iter(text).filter_map(|captures| captures.get(1)) {
        let path = written.as_str().trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*', '_']);
        let is_code = code.iter().any(|place| place.contains(&written.start()));
        if !path.is_empty() && !is_code {
            found.push(Import { path: path.replace("\\ ", " "), place: written.start()..written.start() + path.len() });
        }
    }
    found
}
