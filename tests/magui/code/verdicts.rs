//! What counts as a pass: a reviewer's outright verdict, and a run that was not stopped.

use serde_json::json;

use super::collab::team;
use super::review::review;
use super::{CLEAN, finding, finds, says};
use crate::sandbox::Sandbox;
use crate::support::{has, text};

#[test]
fn an_empty_list_without_approval_is_asked_about_once_and_is_no_all_clear() {
    for (verdict, why) in [("request_changes", "requests changes"), ("could_not_review", "could not review")] {
        let sandbox = Sandbox::with_bug();
        sandbox.agent("ann", &says(json!({"verdict": verdict, "findings": []})));
        let result = review(&sandbox, &["--agents=ann"], 1);
        assert_eq!(sandbox.count("ann review/1"), 2);
        has(&sandbox.prompt("ann", "review/1"), why);
        has(text(&result["failed"][0]["reason"]), why);
    }
}

#[test]
fn a_reviewer_that_approves_when_asked_again_gives_an_all_clear() {
    let sandbox = Sandbox::with_bug();
    let [first, second] = ["request_changes", "approve"].map(|word| says(json!({"verdict": word, "findings": []})));
    let prompt = r#"$(cat "$SANDBOX/prompts/$name")"#;
    sandbox.agent("ann", &format!("case {prompt} in *'Give it again'*) {second}\n;; *) {first}\n;; esac"));
    assert_eq!(review(&sandbox, &["--agents=ann"], 0)["verdict"], "clean");
}

#[test]
fn a_minor_finding_from_a_reviewer_that_could_not_review_clears_nothing() {
    let sandbox = Sandbox::with_bug();
    sandbox.agent("ann", &says(json!({"verdict": "could_not_review", "findings": [finding("minor", 20, "A name")]})));
    assert_eq!(review(&sandbox, &["--agents=ann"], 1)["verdict"], "inconclusive");
}

/// The exit code of a run that is stopped once this call has begun.
fn stopped_at(sandbox: &Sandbox, args: &[&str], call: &str) -> Option<i32> {
    let mut run = sandbox.spawn(args);
    sandbox.called(call);
    sandbox.run(&["stop"]).exits(0);
    run.wait().unwrap().code()
}

#[test]
fn a_run_that_is_stopped_after_a_blocking_finding_exits_3() {
    for workflow in ["review", "fix"] {
        let sandbox = Sandbox::with_bug();
        sandbox.all_cast(&[("verify/*", "hold never")]);
        sandbox.casts("ann", &[("review/*", &finds(&[finding("critical", 20, "The bug")]))]);
        assert_eq!(stopped_at(&sandbox, &[workflow], "bob verify/1"), Some(3), "{workflow}");
    }
}

#[test]
fn a_review_that_is_stopped_after_one_all_clear_is_inconclusive() {
    let sandbox = Sandbox::with_bug();
    sandbox.agent("ann", CLEAN);
    sandbox.agent("bob", "hold never");
    let mut screen = sandbox.open(&["review", "--agents=ann,bob"]);
    screen.see("0 findings").press("x").see("Inconclusive").press("q").exits(1);
}

#[test]
fn tests_that_a_stop_cut_short_have_not_failed() {
    let sandbox = team();
    sandbox.configure(crate::sandbox::SHARE_RELEASED);
    let test = "--test=[ ! -e ann.txt ] || { : > $SANDBOX/released/testing; sleep 998; }";
    let mut run = sandbox.spawn(&["collab", "Build a shop", test]);
    crate::support::until("the tests", || sandbox.path("released/testing").exists());
    sandbox.run(&["stop"]).exits(0);
    assert_eq!(run.wait().unwrap().code(), Some(1));
}
