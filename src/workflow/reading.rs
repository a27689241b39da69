//! Finds the data in a model's answer, wherever the model put it.

use serde_json::Value;

use crate::model::text;

/// An answer as its prose, and the last JSON object in it that has one of the keys. Without one, the data is null.
pub fn split(answer: &str, keys: &[&str]) -> (String, Value) {
    let mut found = None;
    let mut from = 0;
    while let Some(start) = answer[from..].find('{').map(|offset| from + offset) {
        from = start + 1;
        if let Some((value, length)) = object_at(&answer[start..]) {
            from = start + length;
            if keys.iter().any(|key| value.get(key).is_some()) {
                found = Some((start, from, value));
            }
        }
    }
    let Some((start, end, value)) = found else { return (answer.trim().to_owned(), Value::Null) };
    let (mut before, mut after) = (answer[..start].trim_end(), answer[end..].trim_start());
    if let Some((rest, _)) =
        before.rsplit_once("```").filter(|(_, tag)| tag.is_empty() || tag.eq_ignore_ascii_case("json"))
    {
        (before, after) = (rest.trim_end(), after.strip_prefix("```").unwrap_or(after));
    }
    (format!("{before}\n\n{}", after.trim()).trim().to_owned(), value)
}

/// The JSON object that a text starts with, and its length. Models often leave a comma before a closing bracket.
fn object_at(text: &str) -> Option<(Value, usize)> {
    let read = |bytes: &[u8]| {
        let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<Value>();
        values.next().map(|value| value.map(|value| (value, values.byte_offset())))
    };
    match read(text.as_bytes())? {
        Err(error) if error.to_string().starts_with("trailing comma") => read(&without_trailing_commas(text))?.ok(),
        found => found.ok(),
    }
}

/// As far as the first bracket's end, with blanks in place of those commas.
fn without_trailing_commas(json: &str) -> Vec<u8> {
    let (mut mended, mut depth, mut in_string, mut escaped, mut comma) = (vec![], 0, false, false, None);
    for (at, byte) in json.bytes().enumerate() {
        mended.push(byte);
        match byte {
            _ if in_string => (in_string, escaped) = (escaped || byte != b'"', !escaped && byte == b'\\'),
            b',' => comma = Some(at),
            b'}' | b']' => {
                comma.take().into_iter().for_each(|comma| mended[comma] = b' ');
                depth -= 1;
                if depth == 0 {
                    break;
                }
            }
            _ if byte.is_ascii_whitespace() => {}
            _ => (comma, in_string, depth) = (None, byte == b'"', depth + i32::from(matches!(byte, b'{' | b'['))),
        }
    }
    mended
}

/// As `split`, for prose that people will read: data too broken to parse is cut off too.
pub fn split_for_show(answer: &str, keys: &[&str]) -> (String, Value) {
    let (mut prose, data) = split(answer, keys);
    let key = keys
        .iter()
        .flat_map(|key| ['"', '\''].map(|quote| prose.find(&format!("{quote}{key}{quote}:"))))
        .flatten()
        .min();
    if let Some(start) = key.and_then(|key| prose[..key].rfind('{')).filter(|_| data.is_null()) {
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
