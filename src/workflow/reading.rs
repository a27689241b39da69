//! Finds the data in a model's answer, wherever the model put it.

use serde_json::Value;

use crate::model::answer::{self, Found, object_at};
use crate::model::text;

/// An answer as its prose, and the last JSON object in it that has one of the keys. Without one, the data is null.
pub fn split(answer: &str, keys: &[&str]) -> (String, Value) {
    match answer::find_data(answer, keys) {
        Some(Found { before, data, after }) => (format!("{before}\n\n{after}").trim().to_owned(), data),
        None => (answer.trim().to_owned(), Value::Null),
    }
}

/// As `split`, for prose that people will read: data too broken to parse is cut off too.
pub fn split_for_show(answer: &str, keys: &[&str]) -> (String, Value) {
    let (mut prose, data) = split(answer, keys);
    let key = keys
        .iter()
        .flat_map(|key| ['"', '\''].map(|quote| prose.find(&format!("{quote}{key}{quote}:"))))
        .flatten()
        .min();
    if data.is_null()
        && let Some(start) = key.and_then(|key| prose[..key].rfind('{'))
    {
        prose = prose[..start].trim_end().trim_end_matches("```json").trim_end_matches("```").trim_end().to_owned();
    }
    (if is_prose(&prose) { prose } else { String::new() }, data)
}

/// Whether there are words to read, and not only data or marks.
pub fn is_prose(text: &str) -> bool {
    let bare = text.trim().trim_start_matches("```json").trim_matches('`').trim();
    let is_data = bare == "null"
        || bare.starts_with(['{', '[']) && object_at(bare).is_some_and(|(_, length)| length == bare.len());
    !is_data && bare.contains(char::is_alphanumeric)
}

/// A check for `Ask::checked_by`.
pub fn must_be_prose(answer: &str) -> Result<(), String> {
    is_prose(answer).then_some(()).ok_or_else(|| "it had no prose".to_owned())
}

/// A field that should hold a short piece of text.
pub fn phrase(value: &Value, columns: usize) -> Option<String> {
    let phrase = text::one_line(value.as_str()?, columns);
    (phrase.contains(char::is_alphanumeric) && phrase != "null").then_some(phrase)
}

/// A field that should hold the number of something, which models also write as "2" or "[#2]".
pub fn number(value: &Value) -> Option<usize> {
    let written = || value.as_str()?.trim_matches(['[', ']', '#', ' ']).parse().ok();
    value.as_u64().and_then(|number| number.try_into().ok()).or_else(written)
}

/// The last line of some prose that is a question, from the start of its sentence.
pub fn last_question(prose: &str) -> Option<String> {
    let mut lines = prose.lines().map(|line| line.trim_matches(['*', '_', '#', '>', '-', ' ', '"']));
    let line = lines.rfind(|line| line.ends_with(['?', '？', '؟']))?;
    let sentence =
        [". ", ": ", ":** ", "。", "："].iter().filter_map(|stop| line.rfind(stop).map(|at| at + stop.len())).max();
    Some(text::one_line(&line[sentence.unwrap_or(0)..], 600))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn data_is_found_fenced_or_bare_and_leaves_the_prose() {
        for answer in ["Fine.\n```json\n{\"a\": 1}\n```", "Fine. {\"a\": 1}", "```JSON\n{\"a\": 1}\n```\nFine."] {
            assert_eq!(split(answer, &["a"]), ("Fine.".to_owned(), json!({"a": 1})), "{answer}");
        }
    }

    #[test]
    fn a_trailing_comma_is_forgiven_and_one_in_a_string_is_kept() {
        let answer = r#"Fine. {"a": [1, "\\\",]",], "b": {"c": 2 , } , } More."#;
        assert_eq!(split(answer, &["a"]), ("Fine.\n\nMore.".to_owned(), json!({"a": [1, "\\\",]"], "b": {"c": 2}})));
    }

    #[test]
    fn other_braces_stay_prose() {
        for answer in ["fn main() { {\"b\": 2} }", "{\"a\": [1, 2"] {
            assert_eq!(split(answer, &["a"]), (answer.to_owned(), Value::Null));
        }
    }

    #[test]
    fn a_question_is_taken_from_its_sentence() {
        assert_eq!(last_question("All agree.\n**Next:** Who pays?\n").as_deref(), Some("Who pays?"));
        assert_eq!(last_question("All agree."), None);
    }

    #[test]
    fn whatever_is_found_in_any_text_is_an_object_with_the_key() {
        for text in crate::model::fuzz::texts(
            "Why? {a} \"x\"\n```json\n{\"key\": [1, \"}\\\"\",], \"b\": {\"key\": 2},}\n```\nEnd?",
        ) {
            let (prose, data) = split_for_show(&text, &["key"]);
            assert!(data.is_null() || data.get("key").is_some(), "{text:?}");
            assert!(last_question(&prose).is_none_or(|question| !question.is_empty()), "{text:?}");
        }
    }
}
