//! Reading findings out of answers, checking their places, and telling when two are one.

use std::collections::HashMap;

use serde_json::Value;

use super::Review;
use crate::git::{Change, Unseen};
use crate::model::{Finding, Result, Severity, text};
use crate::workflow::code::workshop::Workshop;
use crate::workflow::reading;

const TITLE_COLUMNS: usize = 200;
const EXCERPT_REACH: usize = 6;
const NEAR_LINES: u32 = 2;
/// So many characters before an all-clear are not the prompt's by chance.
const ECHOED_CHARS: usize = 40;

/// An answer's findings, or why it is no review. Only an explicit empty list is an all-clear.
pub fn read(answer: &str) -> Result<Vec<Finding>, String> {
    let (prose, data) = reading::split(answer, &["findings"]);
    let listed = data["findings"].as_array().ok_or("it has no readable JSON object with a `findings` list")?;
    if listed.is_empty() && (data["error"].is_object() || reading::phrase(&data["error"], TITLE_COLUMNS).is_some()) {
        return Err("it has an `error` beside its empty `findings` list".to_owned());
    }
    if listed.is_empty() && ["\"severity\"", "\"title\":"].iter().any(|key| prose.contains(key)) {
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
    Some(Finding {
        severity,
        path: with_line.map(|(path, _)| path).or(named).map(str::to_owned),
        line: line.or(with_line.map(|(_, line)| line)).filter(|&line| line > 0),
        title,
        detail: text::printable(detail.as_str().unwrap_or_default()).trim().to_owned(),
        ..Finding::default()
    })
}

/// Checks each path and line against the commit. A finding whose place is wrong loses the place, and says so.
pub async fn locate(mut findings: Vec<Finding>, shop: &Workshop<'_>, review: &Review) -> Result<Vec<Finding>> {
    let checkout = format!("{}/", shop.folder("review")?.display());
    let mut files: HashMap<String, Option<String>> = HashMap::new();
    for finding in &mut findings {
        let (named, Some(given)) = (finding.place(), finding.path.take()) else {
            finding.line = None;
            continue;
        };
        let given = given.strip_prefix(&checkout).unwrap_or(&given).trim_start_matches("./");
        let mut by_ending =
            review.diff.0.iter().map(|file| file.path.as_str()).filter(|path| path.ends_with(&format!("/{given}")));
        let guesses = [
            Some(given),
            given.strip_prefix("a/").or(given.strip_prefix("b/")),
            by_ending.next().filter(|_| by_ending.next().is_none()),
        ];
        for guess in guesses.into_iter().flatten() {
            let changed = review.diff.file(guess);
            let path = changed.map_or(guess, |file| &file.path);
            finding.excerpt =
                changed.zip(finding.line).and_then(|(file, line)| file.around(line, EXCERPT_REACH)).unwrap_or_default();
            if finding.excerpt.is_empty() && !files.contains_key(path) {
                files.insert(path.to_owned(), shop.repo().read(&review.shown, path).await);
            }
            if changed.is_some() || files[path].is_some() {
                finding.path = Some(path.to_owned());
                break;
            }
        }
        if finding.excerpt.is_empty() {
            let text = finding.path.as_ref().and_then(|path| files.get(path)?.as_deref());
            finding.excerpt = text.zip(finding.line).and_then(|(text, line)| excerpt(text, line)).unwrap_or_default();
        }
        if let Some(path) = finding.path.as_ref().and_then(|path| path.strip_prefix(Unseen::STAGED)) {
            finding.detail += &format!("\n\n(This is {path} as it is staged. The file itself has changed since.)");
        }
        let is_deleted = finding
            .path
            .as_ref()
            .and_then(|path| review.diff.file(path))
            .is_some_and(|file| file.change == Change::Deleted);
        let lost_line = finding.line.take_if(|_| finding.excerpt.is_empty()).is_some();
        if finding.path.is_none() || lost_line && !is_deleted {
            finding.detail = format!(
                "{}\n\n(It was reported at {}, which this commit does not have.)",
                finding.detail,
                text::one_line(&named, 200)
            )
            .trim()
            .to_owned();
        }
    }
    Ok(findings)
}

/// The lines around one that the diff does not show, as a hunk with no changes.
fn excerpt(file: &str, line: u32) -> Option<String> {
    let index = line as usize - 1;
    file.split('\n').nth(index)?;
    let first = index.saturating_sub(EXCERPT_REACH);
    let lines: Vec<&str> = file.split('\n').take(index + EXCERPT_REACH + 1).skip(first).collect();
    let range = format!("{},{}", first + 1, lines.len());
    Some(format!("@@ -{range} +{range} @@\n {}\n", lines.join("\n ")))
}

/// One list, the gravest first, in which what several agents raised stands once.
pub fn merge(raised: Vec<Finding>) -> Vec<Finding> {
    let mut merged: Vec<Finding> = vec![];
    for finding in raised {
        // One agent's two findings are two, unless they are the very same.
        let is_same = |known: &&mut Finding| match known.raised_by.contains(&finding.raised_by[0]) {
            true => (&known.path, known.line, &known.title) == (&finding.path, finding.line, &finding.title),
            false => known.path == finding.path && is_near(known, &finding) && likeness(known, &finding) >= 0.6,
        };
        match merged.iter_mut().find(is_same) {
            Some(known) => absorb(known, finding),
            None => merged.push(finding),
        }
    }
    merged.sort_by(|a, b| (a.severity, &a.path, a.line).cmp(&(b.severity, &b.path, b.line)));
    (1..).zip(&mut merged).for_each(|(id, finding)| finding.id = id);
    merged
}

/// Nothing that the other said is lost, in case they were not the same after all.
pub fn absorb(known: &mut Finding, other: Finding) {
    if (&known.title, &known.detail) != (&other.title, &other.detail) {
        let title =
            if known.title == other.title { String::new() } else { format!(" {}.", other.title.trim_end_matches('.')) };
        known.detail = format!("{}\n\n{} adds:{title} {}", known.detail, other.raised_by.join(", "), other.detail)
            .trim()
            .to_owned();
    }
    known.severity = known.severity.min(other.severity);
    for agent in other.raised_by {
        known.raised_by.extend(Some(agent).filter(|agent| !known.raised_by.contains(agent)));
    }
}

/// Takes from an earlier review's findings the one that is this one. Lines move between commits, so a very like
/// title is enough.
pub fn take_match<T>(earlier: &mut Vec<T>, finding: &Finding, as_finding: impl Fn(&T) -> &Finding) -> Option<T> {
    let fits = |old: &Finding| {
        old.path == finding.path && likeness(old, finding) >= if is_near(old, finding) { 0.6 } else { 0.85 }
    };
    let candidates = earlier.iter().map(as_finding).enumerate().filter(|(_, old)| fits(old));
    let (index, _) = candidates.min_by_key(|(_, old)| {
        (old.title != finding.title, old.line.unwrap_or(0).abs_diff(finding.line.unwrap_or(0)))
    })?;
    Some(earlier.remove(index))
}

fn is_near(a: &Finding, b: &Finding) -> bool {
    a.line.zip(b.line).map_or(a.line == b.line, |(a, b)| a.abs_diff(b) <= NEAR_LINES)
}

fn likeness(a: &Finding, b: &Finding) -> f64 {
    strsim::sorensen_dice(&a.title.to_lowercase(), &b.title.to_lowercase())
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
    fn the_same_fault_is_merged_and_another_on_its_line_is_not() {
        let finding = |agent: &str, line, title: &str, severity| Finding {
            raised_by: vec![agent.into()],
            path: Some("a".into()),
            line: Some(line),
            title: title.into(),
            severity,
            ..Finding::default()
        };
        let merged = merge(vec![
            finding("ann", 10, "Division by zero on an empty list", Severity::Major),
            finding("bob", 11, "Division by zero when the list is empty", Severity::Critical),
            finding("cy", 10, "The total overflows", Severity::Major),
            finding("cy", 90, "Division by zero on an empty list", Severity::Major),
        ]);
        let facts: Vec<_> = merged.iter().map(|finding| (finding.severity, finding.raised_by.join("+"))).collect();
        assert_eq!(
            facts,
            [(Severity::Critical, "ann+bob".into()), (Severity::Major, "cy".into()), (Severity::Major, "cy".into())]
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
