//! What a posted review holds: exact code, suggestions, and nothing that was posted before.

use serde_json::{Value, json};

use super::Trial;
use crate::support::{has, lacks, text};

const CODE: &str = "one\n\tlet all: Vec<T> = a.len();\n\tdone(&all);";

/// A pull request that adds `CODE` as lines 1 to 3 of a file.
fn pull() -> Trial {
    let trial = Trial::of("review_pr");
    trial.prepare(CODE);
    trial
}

fn finding(title: &str, detail: &str) -> Value {
    json!({"severity": "minor", "path": "new.txt", "line": 2, "title": title, "detail": detail})
}

/// Reviews with this finding, and returns every review that GitHub then has.
fn reviews_after(trial: &Trial, finding: Value, pairs: Value) -> Vec<Value> {
    trial.cast(&format!("cat <<'END'\n{}\nEND\nexit", json!({"findings": [finding], "pairs": pairs})));
    trial.run(&[]).exits(0);
    let writes = trial.sandbox.read("hub/writes");
    writes.lines().map(|write| serde_json::from_str(write.strip_prefix("reviews ").unwrap()).unwrap()).collect()
}

fn comment_with_fix(old: &str, new: &str) -> Value {
    let mut finding = finding("Wrong type", "");
    finding["suggestion"] = json!({"old": old, "new": new});
    reviews_after(&pull(), finding, Value::Null)[0]["comments"][0].take()
}

#[test]
fn code_spans_are_posted_exactly() {
    let reviews = reviews_after(&pull(), finding("`Vec<T>` is no `&str`", "Ask @bob about `@Test`."), Value::Null);
    let body = text(&reviews[0]["comments"][0]["body"]);
    ["`Vec<T>` is no `&str`", "Ask @\u{200b}bob about `@Test`."].iter().for_each(|part| has(body, part));
}

#[test]
fn a_small_fix_is_a_suggestion_on_the_lines_that_it_replaces() {
    let comment = comment_with_fix("Vec<T> = a.len();\n\tdone(&all)", "usize = a.len();\n\tdone(all)");
    assert_eq!([&comment["start_line"], &comment["line"]], [2, 3]);
    has(text(&comment["body"]), "```suggestion\n\tlet all: usize = a.len();\n\tdone(all);\n```");
}

#[test]
fn a_fix_that_is_large_or_does_not_fit_the_file_is_shown_as_a_diff() {
    for (old, new) in [("Vec<U>", "usize".to_owned()), ("Vec<T>", "usize\n".repeat(11))] {
        let comment = comment_with_fix(old, &new);
        has(text(&comment["body"]), "```diff\n-");
        lacks(text(&comment["body"]), "```suggestion");
    }
}

#[test]
fn a_fix_that_holds_a_secret_is_not_suggested() {
    lacks(text(&comment_with_fix("a.len()", &super::pulls::token())["body"]), "```");
}

#[test]
fn a_finding_that_was_posted_in_other_words_is_not_posted_again() {
    let trial = pull();
    let first = finding("Wrong type", "`a.len()` returns a usize, and `all` is declared as a vector of elements.");
    assert_eq!(reviews_after(&trial, first, Value::Null).len(), 1);
    let reworded = finding("Does not compile", "The usize that a.len() returns is no vector, as `all` is declared.");
    assert_eq!(reviews_after(&trial, reworded, Value::Null).len(), 1);
    let unlike = || finding("The build is red", "rustc rejects it.");
    assert_eq!(reviews_after(&trial, unlike(), json!([{"id": 1, "same": true}])).len(), 1);
    assert_eq!(reviews_after(&trial, unlike(), json!([{"id": 1, "same": false}])).len(), 2);
}
