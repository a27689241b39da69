//! Reading the findings out of a reviewer's answer.

use serde_json::Value;

use crate::model::{Finding, Result, Severity, Suggestion, text};
use crate::workflow::reading;

const TITLE_COLUMNS: usize = 200;
/// So many characters before an all-clear are not the prompt's by chance.
const ECHOED_CHARS: usize = 40;

/// An answer's findings, or why it is no review. Only an explicit empty list is an all-clear.
pub fn read(answer: &str) -> Result<Vec<Finding>, String> {
    let (prose, data) = reading::split(answer, &["findings"]);
    let listed = data["findings"].as_array().ok_or("it has no readable JSON object with a `findings` list")?;
    if listed.is_empty() && (data["error"].is_object() || reading::phrase(&data["error"], TITLE_COLUMNS).is_some()) {
        return Err("it has an `error` beside its empty `findings` list".to_owned());
    }
    let has_key = |key: &str| prose.contains(&format!("\"{key}\""));
    if listed.is_empty() && (has_key("severity") || has_key("findings") && has_key("title")) {
        let earlier = read(&prose).ok().filter(|found| !found.is_empty());
        return earlier
            .ok_or_else(|| "it has both an empty `findings` list and findings that cannot be read".to_owned());
    }
    listed.iter().map(|entry| read_one(entry).ok_or_else(|| "one of its findings has no title".to_owned())).collect()
}

/// Whether an answer is a review. An all-clear that only repeats the prompt, and so perhaps the change, is none.
pub fn check(answer: &str, prompt: &str) -> Result<(), String> {
    if !read(answer)?.is_empty() {
        return Ok(());
    }
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let answer = squeezed(answer);
    let end = answer.rfind("\"findings\":[]").map_or(0, |at| at + "\"findings\"".len());
    let start = answer[..end].char_indices().nth_back(ECHOED_CHARS + "{\"findings\"".len());
    match start.is_some_and(|(start, _)| squeezed(prompt).contains(&answer[start..end + ":[]".len()])) {
        true => Err("its empty `findings` list is quoted from the prompt".to_owned()),
        false => Ok(()),
    }
}

fn read_one(entry: &Value) -> Option<Finding> {
    let first =
        |keys: &[&str]| keys.iter().map(|key| &entry[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null);
    let detail = first(&["detail", "description", "message"]);
    let title = [&entry["title"], detail, entry].into_iter().find_map(|value| reading::phrase(value, TITLE_COLUMNS))?;
    // A word that is not known blocks, since a failure must not pass.
    let severity = match entry["severity"].as_str().unwrap_or_default().trim().to_lowercase().as_str() {
        "blocker" => Severity::Critical,
        "low" | "nit" | "nitpick" | "info" | "style" | "suggestion" => Severity::Minor,
        word => word.parse().unwrap_or_default(),
    };
    let number =
        |text: &str| text.trim_start_matches(['L', ' ']).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let named =
        first(&["path", "file"]).as_str().map(|path| path.trim_matches([' ', '`'])).filter(|path| !path.is_empty());
    let with_line = named.and_then(|path| path.rsplit_once(':')).and_then(|(path, line)| Some((path, number(line)?)));
    let line = entry["line"].as_str().map_or_else(|| number(&entry["line"].to_string()), number);
    let fix = &entry["suggestion"];
    Some(Finding {
        severity,
        path: with_line.map(|(path, _)| path).or(named).map(str::to_owned),
        line: line.or(with_line.map(|(_, line)| line)).filter(|&line| line > 0),
        title,
        detail: text::printable(detail.as_str().unwrap_or_default()).trim().to_owned(),
        suggestion: fix["old"].as_str().zip(fix["new"].as_str()).and_then(|(old, new)| Suggestion::new(old, new)),
        ..Finding::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_explicit_empty_list_is_an_all_clear() {
        assert_eq!(read("Fine.\n```json\n{\"findings\": []}\n```"), Ok(vec![]));
        assert_eq!(
            read(r#"{"findings": [{"severity": "major", "title": "A"}]} and not {"findings": []}"#).unwrap().len(),
            1
        );
        let torn = r#"Not {"findings": []} but {"findings": [{"severity": "major", "title": "#;
        for nonsense in [
            "Looks good to me",
            r#"{"findings": null}"#,
            r#"{"findings": [{}]}"#,
            r#"{"findings": [], "error": "I could not read it"}"#,
            r#"{"findings": [{"title": "A", "detail": "{} {"findings": []}"#,
            torn,
            include_str!("../prompts/review.md"),
        ] {
            assert!(read(nonsense).is_err(), "{nonsense}");
        }
    }

    #[test]
    fn fields_are_read_as_models_write_them() {
        let found = read(r#"{"findings": [{"severity": "HIGH", "file": "a.rs:12", "description": "Leak"}, {"severity": "nit", "path": "b", "line": "7-9", "title": "Name"}]}"#).unwrap();
        let facts: Vec<_> =
            found.iter().map(|finding| (finding.severity, finding.place(), finding.title.as_str())).collect();
        assert_eq!(
            facts,
            [(Severity::Major, "a.rs:12".to_owned(), "Leak"), (Severity::Minor, "b:7".to_owned(), "Name")]
        );
    }

    #[test]
    fn no_damaged_finding_reads_as_an_all_clear() {
        let sample = r#"See. {"findings": [{"severity": "major", "path": "a.rs:3", "line": "L7-9", "title": "A leak of the handle"}]}"#;
        for text in crate::model::fuzz::texts(sample).filter(|text| text.contains("severity")) {
            assert!(read(&text) != Ok(vec![]) || !text.contains("\"severity\""), "{text:?}");
        }
    }
}
