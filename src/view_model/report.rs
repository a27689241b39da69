//! An answer that ends in an object for magui to read. A pane shows what the object says in a few words.

use serde_json::Value;

use crate::model::{StepOutput, answer, format};

/// An answer's words and the gist of its object, if it ends in the one that its step asked for.
pub fn split<'a>(answer: &'a str, output: &StepOutput) -> Option<(&'a str, String)> {
    let StepOutput::Data { fields } = output else { return None };
    let found = answer::find_data(answer, fields)?;
    let gist: Vec<String> = fields.iter().filter_map(|field| in_words(field, found.data.get(field)?)).collect();
    if gist.is_empty() || !found.after.is_empty() {
        return None;
    }
    Some((found.before, gist.join(", ")))
}

fn in_words(field: &str, value: &Value) -> Option<String> {
    Some(match (field, value) {
        ("agree", Value::Bool(agrees)) => if *agrees { "agrees" } else { "does not agree" }.to_owned(),
        ("score", _) => format!("{field} {value}"),
        // The numbers are of an order that only this agent saw.
        ("ranking", Value::Array(list)) => format!("ranked {}", format::plural(list.len(), "answer")),
        ("feedback", Value::String(feedback)) => format!("\"{feedback}\""),
        ("objections" | "questions", Value::Array(list)) if list.is_empty() => return None,
        (_, Value::Array(list)) => format::plural(list.len(), field.trim_end_matches('s')),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use crate::model::StepOutput;

    fn split(answer: &str) -> Option<(&str, String)> {
        super::split(answer, &StepOutput::data(&["agree", "objections", "questions", "findings"]))
    }

    #[test]
    fn the_gist_is_what_the_object_says() {
        let objecting = r#"No. {"agree": false, "objections": ["Quoting"], "questions": []}"#;
        assert_eq!(split(objecting), Some(("No.", "does not agree, 1 objection".to_owned())));
        assert_eq!(split("```json\n{\"findings\": []}\n```"), Some(("", "0 findings".to_owned())));
        assert_eq!(split(r#"{"other": 1}"#).or(split(r#"{"findings": []} and more"#)), None);
    }
}
