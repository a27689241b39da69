//! One finding for one bug: by the reviewers' words, and by the moderator's answer where those leave doubt.

use serde_json::{Value, json};

use super::fix::{fix, with_fixer};
use super::review::review;
use super::{confirms, each, finds, says};
use crate::sandbox::Sandbox;
use crate::support::{has, text};

impl Sandbox {
    /// As if the newest run had crashed just before the first record with these words.
    pub fn cut_journal_before(&self, words: &str) {
        let file = self.run_folder().join("events.jsonl");
        let journal = std::fs::read_to_string(&file).unwrap();
        let cut = journal[..journal.find(words).unwrap()].rfind('\n').unwrap();
        std::fs::write(file, &journal[..=cut]).unwrap();
    }
}

fn worded(line: u32, title: &str, detail: &str) -> Value {
    json!({"severity": "major", "path": "code.txt", "line": line, "title": title, "detail": detail})
}

pub fn empty_list() -> Value {
    worded(20, "Crash on empty input", "`meanOf` divides the total by `items.length`, which is zero for an empty list.")
}

/// The same bug, under a title with none of the same words.
pub fn no_guard() -> Value {
    worded(23, "Missing guard", "With an empty list, mean_of divides by zero, since the length of items is unchecked.")
}

/// The same bug, in words that tell nothing.
pub fn not_a_number() -> Value {
    worded(20, "NaN reaches the chart", "A new account sees a blank page.")
}

pub fn judges(is_same: bool) -> String {
    says(json!({"pairs": [{"id": 1, "same": is_same}]}))
}

/// ann and bob raise one finding each, and the moderator has this script for matching.
fn two_findings(anns: Value, bobs: Value, matching: &str) -> Sandbox {
    let sandbox = Sandbox::with_bug();
    sandbox.all_cast(&[("verify/*", &confirms(None)), ("match/*", matching)]);
    sandbox.casts("ann", &[("review/*", &finds(&[anns]))]);
    sandbox.casts("bob", &[("review/*", &finds(&[bobs]))]);
    sandbox
}

fn raisers(sandbox: &Sandbox) -> Value {
    json!(each(&review(sandbox, &[], 3)["findings"], "raised_by"))
}

#[test]
fn like_details_are_one_finding_and_no_model_is_asked() {
    let sandbox = two_findings(empty_list(), no_guard(), &judges(false));
    assert_eq!(raisers(&sandbox), json!([["ann", "bob"]]));
    assert_eq!(sandbox.count("mod match/1"), 0);
}

#[test]
fn the_moderator_joins_findings_across_files_and_severities_and_no_words_are_lost() {
    let caller = json!({"severity": "minor", "path": "chart.txt", "line": 1, "title": "The chart is blank",
        "detail": "It gets NaN from meanOf for an empty series."});
    let sandbox = two_findings(caller.clone(), empty_list(), &judges(true));
    sandbox.write("project/chart.txt", "meanOf(series)\n");
    let findings = review(&sandbox, &[], 3)["findings"].take();
    assert_eq!(each(&findings, "severity"), ["major"]);
    assert_eq!([&findings[0]["path"], &findings[0]["title"]], ["code.txt", "Crash on empty input"]);
    for words in [text(&empty_list()["detail"]), "chart.txt:1", text(&caller["title"]), text(&caller["detail"])] {
        has(text(&findings[0]["detail"]), words);
    }
}

fn nearly_alike(matching: &str) -> Sandbox {
    two_findings(
        worded(20, "No null check on the user", ""),
        worded(21, "No null check on the user's order", ""),
        matching,
    )
}

#[test]
fn the_moderator_keeps_apart_findings_that_only_sound_alike() {
    assert_eq!(raisers(&nearly_alike(&judges(false))), json!([["ann"], ["bob"]]));
}

#[test]
fn the_words_decide_when_the_moderator_fails() {
    assert_eq!(raisers(&nearly_alike("exit 1")), json!([["ann", "bob"]]));
    assert_eq!(raisers(&two_findings(empty_list(), not_a_number(), "echo 'All the same.'")), json!([["ann"], ["bob"]]));
}

#[test]
fn a_run_that_is_cut_off_after_the_moderator_answered_resumes_without_asking_again() {
    let sandbox = two_findings(empty_list(), not_a_number(), &judges(true));
    review(&sandbox, &[], 3);
    sandbox.cut_journal_before("findings/1/raised");
    let findings = sandbox.run(&["resume", "--json"]).exits(3).json()["result"]["findings"].take();
    assert_eq!(each(&findings, "raised_by"), [&json!(["ann", "bob"])]);
    assert_eq!(sandbox.count("mod match/1"), 1);
}

/// How a fix ends whose first review finds the empty list, and whose second finds this.
fn end_after(second: Value, matching: &str) -> Value {
    let sandbox = with_fixer("");
    sandbox.all_cast(&[
        ("verify/*", &confirms(None)),
        ("match/*", matching),
        ("fix/*", "echo x >> code.txt; echo Fixed."),
    ]);
    sandbox.casts("ann", &[("review/1", &finds(&[empty_list()])), ("review/2", &finds(&[second]))]);
    fix(&sandbox, &["--max-iterations=1"], 3)["ended"].take()
}

#[test]
fn a_finding_that_comes_back_in_other_words_has_returned() {
    assert_eq!(end_after(no_guard(), "exit 1"), "finding_returned");
    assert_eq!(end_after(not_a_number(), &judges(true)), "finding_returned");
}

#[test]
fn a_new_bug_in_like_words_has_not_returned() {
    assert_eq!(end_after(no_guard(), &judges(false)), "iteration_limit");
}
