use serde_json::Value;

use super::{confirms, finding, finds, finds_bug, numbered};
use crate::sandbox::Sandbox;
use crate::support::{has, text};

pub const MEND: &str =
    r#"seq -f 'line %g' 19 > code.txt; echo mended >> code.txt; seq -f 'line %g' 21 40 >> code.txt; echo Fixed."#;
const NO_BUG: &str = "case $(cat code.txt) in *BUG*) echo 'the bug is there'; exit 1; esac";

/// ann finds the bug, and the moderator fixes with this script.
pub fn with_fixer(script: &str) -> Sandbox {
    let sandbox = Sandbox::with_bug();
    sandbox.all_cast(&[("verify/*", &confirms(Some(NO_BUG)))]);
    sandbox.casts("ann", &[("review/*", &finds_bug())]);
    sandbox.casts("mod", &[("fix/*", script)]);
    sandbox
}

pub fn mending() -> Sandbox {
    with_fixer(MEND)
}

pub fn fix(sandbox: &Sandbox, flags: &[&str], code: i32) -> Value {
    sandbox.run(&[&["fix", "--json"], flags].concat()).exits(code).json()["result"].take()
}

#[test]
fn a_proven_bug_is_fixed_tested_and_reviewed_again_on_a_branch() {
    let sandbox = mending();
    let before = sandbox.users_state();
    let result = fix(&sandbox, &["--test", NO_BUG, "--run-checks"], 0);
    assert_eq!([&result["verdict"], &result["ended"]], ["clean", "clean"]);
    assert_eq!(result["iterations"][0]["items"][0]["state"], "proven");
    assert_eq!(result["iterations"][0]["tests"]["ending"]["exit"], 0);
    assert_eq!(sandbox.users_state(), before);
    has(&sandbox.git(&["show", &format!("{}:code.txt", text(&result["branch"]))]), "mended");

    sandbox.run(&["apply"]).exits(0);
    assert_eq!(sandbox.read("project/code.txt"), numbered(20, "mended"));
}

#[test]
fn failing_tests_are_repaired_or_else_nothing_is_applied() {
    let sandbox = with_fixer(&format!("if [ -e tried ]; then {MEND}; else echo x > tried; echo Fixed.; fi"));
    assert_eq!(fix(&sandbox, &["--test", NO_BUG, "--apply"], 0)["applied"], true);
    has(&sandbox.prompt("mod", "fix/1"), "the bug is there");

    let sandbox = mending();
    let result = fix(&sandbox, &["--test", "exit 7", "--apply"], 3);
    assert_eq!((text(&result["ended"]), sandbox.count("mod fix/1")), ("tests_failed", 3));
    assert!(result["branch"].is_string() && sandbox.read("project/code.txt").contains("BUG"));
}

#[test]
fn a_test_command_is_run_even_when_there_is_nothing_to_fix() {
    let sandbox = Sandbox::with_bug();
    sandbox.all_cast(&[]);
    has(&sandbox.run(&["fix"]).exits(0).stdout, "The last review is clean. Not tested.");
    has(&sandbox.run(&["fix", "--test=true"]).exits(0).stdout, "The last review is clean. `true` passed.");
    has(&sandbox.run(&["fix", "--test", NO_BUG]).exits(3).stdout, "    the bug is there");
    has(sandbox.run(&["runs"]).stdout.lines().nth(1).unwrap(), "done (unresolved)");
    sandbox.open(&["attach"]).see("! unresolved").see("test ✗");
    sandbox.open(&[]).see("! unresolved");
}

#[test]
fn a_bare_apply_never_goes_back_to_an_older_run() {
    let sandbox = mending();
    let older = sandbox.run(&["fix", "--json"]).exits(0).json();
    sandbox.casts("mod", &[("fix/*", "echo 'I cannot.'")]);
    fix(&sandbox, &[], 3);
    has(&sandbox.run(&["apply"]).exits(2).stderr, "has no finished work");
    has(&sandbox.read("project/code.txt"), "BUG");
    has(&sandbox.run(&["apply", text(&older["run"])]).exits(0).stdout, "(fix: ");
}

#[test]
fn a_proven_check_must_pass_whatever_the_fixer_says() {
    let sandbox = with_fixer(r#"echo x >> other.txt; echo '{"items": [{"id": 1, "fixed": true}]}'"#);
    assert_eq!(fix(&sandbox, &["--run-checks"], 3)["ended"], "tests_failed");
}

#[test]
fn the_loop_always_ends() {
    assert_eq!(fix(&with_fixer("echo 'I fixed it.'"), &[], 3)["ended"], "no_progress");
    // With no check, only the next review can tell.
    let unchecked = with_fixer("echo more >> code.txt; echo Fixed.");
    unchecked.configure(crate::sandbox::NO_SANDBOX);
    let returned = fix(&unchecked, &[], 3);
    assert_eq!(returned["ended"], "finding_returned");
    assert_eq!(returned["iterations"][0]["items"][0]["fixed"], false);

    let sandbox = with_fixer("echo more >> code.txt; echo Fixed.");
    sandbox.configure(crate::sandbox::NO_SANDBOX);
    let faults =
        ["Overflow", "A leaked handle", "Wrong sign", "Stale cache"].map(|title| finds(&[finding("major", 20, title)]));
    sandbox.casts(
        "ann",
        &[("review/1", &faults[0]), ("review/2", &faults[1]), ("review/3", &faults[2]), ("review/4", &faults[3])],
    );
    assert_eq!(fix(&sandbox, &[], 3)["ended"], "iteration_limit");
    assert_eq!((sandbox.count("mod fix/3"), sandbox.count("mod fix/4")), (1, 0));

    let sandbox = mending();
    sandbox
        .casts("ann", &[("review/*", r#"echo "{\"findings\": [{\"severity\": \"minor\", \"title\": \"Nit $$\"}]}""#)]);
    assert_eq!(fix(&sandbox, &[], 0)["ended"], "clean");
    assert_eq!(sandbox.calls(), ["ann review/1", "bob review/1", "cy review/1"]);
}

#[test]
fn a_usage_limit_is_no_finding() {
    let sandbox = mending();
    sandbox.agent("ann", "echo 'usage limit reached' >&2; exit 1");
    let ran = sandbox.run(&["fix", "--agents", "ann", "--json"]).exits(1);
    has(&ran.stderr, "usage limit");
    assert_eq!(
        (text(&ran.json()["result"]["verdict"]), sandbox.calls()),
        ("inconclusive", vec!["ann review/1".to_owned()])
    );
}

#[test]
fn a_deleted_test_is_held_and_the_usual_test_command_is_found() {
    let sandbox = with_fixer(&format!("rm tests/a.sh; {MEND}"));
    sandbox.write("project/tests/a.sh", "false\n");
    sandbox.write("project/Makefile", "test:\n");
    sandbox.program("make", "#!/bin/sh\necho \"made $1\"");
    let report = sandbox.run(&["fix", "--apply"]).exits(3).stdout;
    assert!(sandbox.path("project/tests/a.sh").exists());
    ["tests deleted: tests/a.sh", "`make test` passed"].iter().for_each(|part| has(&report, part));
}

#[test]
fn the_demo_fixes_a_scratch_repository() {
    let sandbox = Sandbox::empty();
    let run = sandbox.run(&["fix-pr", "--demo", "--json"]).exits(0).json();
    assert_eq!(run["result"]["iterations"][0]["items"][0]["state"], "proven");
    assert_eq!(run["result"]["verdict"], "clean");
    sandbox.run(&["rm", text(&run["run"])]).exits(0);
    for folder in ["project", "home/.local/state/magui/demos"] {
        assert_eq!(std::fs::read_dir(sandbox.path(folder)).unwrap().count(), 0, "{folder}");
    }
}

#[test]
fn failing_tests_go_to_the_fixer_when_the_review_is_clean() {
    let sandbox = Sandbox::with_bug();
    sandbox.all_cast(&[("fix/*", MEND)]);
    let result = fix(&sandbox, &["--test", NO_BUG], 0);
    has(&sandbox.prompt("mod", "fix/1"), "the bug is there");
    assert_eq!(result["iterations"][0]["items"][0]["state"], "failing");
    has(&sandbox.git(&["show", &format!("{}:code.txt", text(&result["branch"]))]), "mended");
}

#[test]
fn tests_that_magui_found_and_that_cannot_run_are_not_given_to_the_fixer() {
    let sandbox = Sandbox::with_bug();
    sandbox.all_cast(&[]);
    sandbox.write("project/Makefile", "test:\n");
    let ran = sandbox.run(&["fix"]).exits(0);
    has(&ran.stderr, "The tests cannot run here: `make test`");
    has(&ran.stdout, "Not tested.");
    assert_eq!(sandbox.count("mod fix/1"), 0);
}
