//! An answer that ends in an object for magui to read. A pane shows what the object says in a few words.

use serde_json::Value;

use crate::model::format;

/// How the keys of those steps begin.
const STEPS: [&str; 5] = ["review/", "verify/", "fix/", "discuss/", "rank"];
const FIELDS: &str = "agree objections questions score feedback ranking findings verdicts items";

pub fn is_expected_in(step: &str) -> bool {
    STEPS.iter().any(|start| step.starts_with(start))
}

/// An answer's words and the gist of its object, if it ends in one that is known.
pub fn split(answer: &str) -> Option<(&str, String)> {
    let fenced = answer.trim_end().strip_suffix("```").and_then(|open| open.rsplit_once("```json"));
    let (prose, data) = fenced.or_else(|| Some(answer.split_at(answer.find("{\"")?)))?;
    let data: Value = serde_json::from_str(data).ok()?;
    let gist: Vec<String> = FIELDS.split(' ').filter_map(|field| in_words(field, data.get(field)?)).collect();
    (!gist.is_empty()).then(|| (prose.trim_end(), gist.join(", ")))
}

fn in_words(field: &str, value: &Value) -> Option<String> {
    Some(match (field, value) {
        ("agree", Value::Bool(agrees)) => if *agrees { "agrees" } else { "does not agree" }.to_owned(),
        ("score" | "ranking", _) => format!("{field} {value}"),
        ("feedback", Value::String(feedback)) => format!("\"{feedback}\""),
        ("objections" | "questions", Value::Array(list)) if list.is_empty() => return None,
        (_, Value::Array(list)) => format::plural(list.len(), field.trim_end_matches('s')),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn the_gist_is_what_the_object_says() {
        let objecting = r#"No. {"agree": false, "objections": ["Quoting"], "questions": []}"#;
        assert_eq!(split(objecting), Some(("No.", "does not agree, 1 objection".to_owned())));
        assert_eq!(split("```json\n{\"findings\": []}\n```"), Some(("", "0 findings".to_owned())));
        assert_eq!(split(r#"{"other": 1}"#).or(split(r#"{"findings": []} and more"#)), None);
    }
}
