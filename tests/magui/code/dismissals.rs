//! A finding that was dismissed with a reason stays dismissed while its code is unchanged.

use serde_json::{Value, json};

use super::matching::{empty_list, judges, no_guard, not_a_number};
use super::review::review;
use super::{confirms, each, finds, numbered};
use crate::sandbox::Sandbox;
use crate::support::{has, text};

const REASON: &str = "The list is never empty";

fn raises(sandbox: &Sandbox, finding: Value) {
    sandbox.casts("ann", &[("review/*", &finds(&[finding]))]);
}

/// The user has dismissed ann's finding in the dashboard, and typed this.
fn dismissed_with(reason: &str) -> Sandbox {
    let sandbox = Sandbox::with_bug();
    sandbox.all_cast(&[("verify/*", &confirms(None))]);
    raises(&sandbox, empty_list());
    let mut screen = sandbox.open(&["review"]);
    screen.see("1 blocking finding.").press("D").see("With a reason").press(&format!("{reason}\r"));
    screen.see("0 blocking findings.").press("c").see("Clean").press("q").exits(0);
    sandbox
}

fn listed(sandbox: &Sandbox) -> Value {
    sandbox.run(&["dismissals", "--json"]).exits(0).json()
}

#[test]
fn it_is_not_verified_and_does_not_block_in_a_later_run_and_the_report_says_why() {
    let sandbox = dismissed_with(REASON);
    let report = sandbox.run(&["review"]).exits(0).stdout;
    has(&report, "dismissed by you: The list is never empty (`magui dismissals undo 1` brings it back)");
    assert_eq!(sandbox.calls().iter().filter(|call| call.ends_with("verify/1")).count(), 1);
}

#[test]
fn it_is_known_in_other_words() {
    let sandbox = dismissed_with(REASON);
    raises(&sandbox, no_guard());
    assert_eq!(review(&sandbox, &[], 0)["findings"][0]["dismissal"]["reason"], REASON);
    raises(&sandbox, not_a_number());
    sandbox.casts("mod", &[("match/*", &judges(true))]);
    assert_eq!(review(&sandbox, &[], 0)["findings"][0]["dismissal"]["reason"], REASON);
}

#[test]
fn another_bug_on_its_line_and_its_like_elsewhere_still_block() {
    let sandbox = dismissed_with(REASON);
    let mut elsewhere = empty_list();
    elsewhere["line"] = json!(38);
    for finding in [not_a_number(), elsewhere] {
        raises(&sandbox, finding);
        assert_eq!(review(&sandbox, &[], 3)["findings"][0]["dismissed"], false);
    }
}

#[test]
fn it_holds_when_its_code_moves_and_not_when_that_changes() {
    let sandbox = dismissed_with(REASON);
    sandbox.write("project/code.txt", "new\n".repeat(30) + &numbered(20, "BUG"));
    let mut moved = empty_list();
    moved["line"] = json!(50);
    raises(&sandbox, moved);
    review(&sandbox, &[], 0);
    sandbox.write("project/code.txt", "new\n".repeat(30) + &numbered(20, "BUG").replace("line 18", "changed"));
    review(&sandbox, &[], 3);
}

#[test]
fn it_holds_in_a_linked_worktree_and_not_in_another_repository() {
    let sandbox = dismissed_with(REASON);
    sandbox.git(&["worktree", "add", "-q", "../linked"]);
    sandbox.git(&["clone", "-q", ".", "../other"]);
    for (folder, code) in [("linked", 0), ("other", 3)] {
        sandbox.write(&format!("{folder}/code.txt"), numbered(20, "BUG"));
        review(&sandbox, &["-C", &sandbox.path(folder).to_string_lossy()], code);
    }
}

#[test]
fn a_fix_leaves_it_alone() {
    let sandbox = dismissed_with(REASON);
    assert_eq!(super::fix::fix(&sandbox, &[], 0)["ended"], "clean");
    assert_eq!(sandbox.count("mod fix/1"), 0);
}

#[test]
fn without_a_reason_it_holds_for_that_run_only() {
    let sandbox = dismissed_with("");
    assert_eq!(listed(&sandbox), json!([]));
    review(&sandbox, &[], 3);
}

#[test]
fn it_outlasts_its_run_and_is_listed_until_it_is_undone() {
    let sandbox = dismissed_with(REASON);
    sandbox.run(&["rm", text(&sandbox.newest()["run"])]).exits(0);
    assert_eq!(each(&listed(&sandbox), "reason"), [REASON]);
    has(
        &sandbox.run(&["dismissals"]).exits(0).stdout,
        "1   code.txt:20  Crash on empty input  The list is never empty",
    );
    has(&sandbox.run(&["dismissals", "undo", "1"]).exits(0).stdout, "Crash on empty input");
    has(&sandbox.run(&["dismissals", "undo", "1"]).exits(2).stderr, "there is no dismissal 1");
    review(&sandbox, &[], 3);
}

#[test]
fn bringing_it_back_in_the_dashboard_undoes_it() {
    let sandbox = dismissed_with(REASON);
    let mut screen = sandbox.open(&["review"]);
    screen.see("0 blocking findings.").see("You dismissed this before").press("D").see("1 blocking finding.");
    assert_eq!(listed(&sandbox), json!([]));
    screen.press("c").see("Result").press("q").exits(3);
}

#[test]
fn a_crash_before_it_is_journalled_stores_it_once() {
    let sandbox = dismissed_with(REASON);
    sandbox.cut_journal_before("/dismissal-1");
    sandbox.run(&["resume"]).exits(0);
    assert_eq!(each(&listed(&sandbox), "reason"), [REASON]);
}
