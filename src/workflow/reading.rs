//! Finds the data in a model's answer, wherever the model put it.

use serde_json::Value;

use crate::model::text;

/// An answer as its prose, and the last JSON object in it that has one of the keys. Without one, the data is null.
pub fn split(answer: &str, keys: &[&str]) -> (String, Value) {
    let mut found = None;
    let mut from = 0;
    while let Some(start) = answer[from..].find('{').map(|offset| from + offset) {
        let mut values = serde_json::Deserializer::from_str(&answer[start..]).into_iter::<Value>();
        from = start + 1;
        if let Some(Ok(value)) = values.next() {
            from = start + values.byte_offset();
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

/// A field that should hold a short piece of text.
pub fn phrase(value: &Value, columns: usize) -> Option<String> {
    let phrase = text::one_line(value.as_str()?, columns);
    (phrase.contains(char::is_alphanumeric) && phrase != "null").then_some(phrase)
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
}
