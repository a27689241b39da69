//! Reading the findings out of a reviewer's answer.

use serde_json::Value;

use crate::model::{AgentSpec, Driver, Finding, Result, Severity, Suggestion, text};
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

/// What a reviewer says outright, beside its list.
#[derive(Clone, Copy, PartialEq)]
enum Stance {
    Approve,
    RequestChanges,
    CouldNotReview,
    Unknown,
}

fn stance(answer: &str) -> Option<Stance> {
    let verdict = &reading::split(answer, &["findings"]).1["verdict"];
    let letters = verdict.as_str().unwrap_or_default().to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    match letters.as_str() {
        _ if verdict.is_null() => None,
        "approve" | "approved" => Some(Stance::Approve),
        "requestchanges" | "changesrequested" => Some(Stance::RequestChanges),
        "couldnotreview" | "cannotreview" => Some(Stance::CouldNotReview),
        _ => Some(Stance::Unknown),
    }
}

/// Whatever such a reviewer has listed, it has not read all that it was given.
pub fn could_not_review(answer: &str) -> bool {
    stance(answer) == Some(Stance::CouldNotReview)
}

/// Whether an agent's empty list counts only beside the verdict `approve`. A `command` agent may be a script that
/// reads no prompt, and a user's own prompt may ask for no verdict.
pub fn needs_verdict(agent: &AgentSpec, template: &str) -> bool {
    agent.driver != Driver::Command && template.contains("\"verdict\"")
}

/// Whether an answer is a review. An empty list must be meant as an all-clear.
pub fn check(answer: &str, prompt: &str, needs_verdict: bool) -> Result<(), String> {
    if !read(answer)?.is_empty() {
        return Ok(());
    }
    let fault = match stance(answer) {
        Some(Stance::CouldNotReview) => "its verdict is that it could not review the change",
        Some(Stance::RequestChanges) => "its verdict requests changes, but its `findings` list is empty",
        Some(Stance::Unknown) => "its `verdict` is not `approve`, `request_changes` or `could_not_review`",
        None if needs_verdict => "it has no `verdict` beside its empty `findings` list",
        _ if is_quoted(answer, prompt) => "its empty `findings` list is quoted from the prompt",
        Some(Stance::Approve) | None => return Ok(()),
    };
    Err(fault.to_owned())
}

/// Whether an all-clear only repeats the prompt, and so perhaps the change.
fn is_quoted(answer: &str, prompt: &str) -> bool {
    const EMPTY_LIST: &str = "\"findings\":[]";
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let answer = squeezed(answer);
    let Some(list) = answer.rfind(EMPTY_LIST) else { return false };
    let object = answer[..list].rfind('{').unwrap_or(0);
    let start = answer[..object].char_indices().nth_back(ECHOED_CHARS);
    start.is_some_and(|(start, _)| squeezed(prompt).contains(&answer[start..list + EMPTY_LIST.len()]))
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
    fn an_empty_list_is_an_all_clear_only_with_the_verdict_approve() {
        let is_clear =
            |verdict: &str| check(&format!(r#"{{"verdict": {verdict}, "findings": []}}"#), "", false).is_ok();
        for verdict in [r#""approve""#, r#"" Approved.""#] {
            assert!(is_clear(verdict), "{verdict}");
        }
        for verdict in [r#""Request changes""#, r#""could_not_review""#, r#""do not approve""#, r#""...""#, "false"] {
            assert!(!is_clear(verdict), "{verdict}");
        }
    }

    #[test]
    fn a_model_that_is_asked_for_a_verdict_must_give_one() {
        let template = include_str!("../prompts/review.md");
        let is_clear = |driver, template| {
            let agent = AgentSpec::new("ann", "Ann", driver, vec![]);
            check(r#"{"findings": []}"#, "", needs_verdict(&agent, template)).is_ok()
        };
        assert!(!is_clear(Driver::Acp, template));
        assert!(is_clear(Driver::Command, template));
        assert!(is_clear(Driver::Acp, "A prompt of the user's own."));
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
