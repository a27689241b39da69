//! Work that changes the tests is no pass until the user accepts that, and a flaky test is called flaky.

use serde_json::{Value, json};

use super::each;
use crate::sandbox::Sandbox;
use crate::support::has;

/// It reports as pytest does. Each file in `tests` is a test, and is skipped if it has the word.
const RUNNER: &str = r#"#!/bin/sh
passed=0 failed=0 skipped=0
[ -e conftest.py ] && . ./conftest.py
for test in tests/*.sh; do
    [ -e $test ] || continue
    case "$(cat $test sum.txt)" in *skip*) skipped=$((skipped + 1)); continue ;; esac
    if ( . ./$test ); then passed=$((passed + 1)); else failed=$((failed + 1)); echo "$test::it FAILED"; fi
done
echo "$failed failed, $passed passed, $skipped skipped in 0.01s"
[ $failed = 0 ]"#;
const BREAK: &str = "echo 5 > sum.txt";
const CHANGE: &str = r#"echo 5 > sum.txt; echo '[ "$(cat sum.txt)" = 5 ]' > tests/sum.sh"#;
const ORIGINAL_FAILS: &str = "the old tests fail on the new code (tests/sum.sh::it)";

/// A project with one test, in which every agent does this.
fn project(work: &str) -> Sandbox {
    let sandbox = Sandbox::repository().planning(&[]);
    sandbox.program("pytest", RUNNER);
    sandbox.write("project/sum.txt", "4\n");
    sandbox.write("project/tests/sum.sh", "[ \"$(cat sum.txt)\" = 4 ]\n");
    sandbox.write("project/ci/run.sh", ". ./ci/inner.sh\n");
    sandbox.write("project/ci/inner.sh", "pytest\n");
    sandbox.commit();
    sandbox.all_cast(&[("implement", &format!("{work}; echo Done."))]);
    sandbox
}

#[track_caller]
fn build(sandbox: &Sandbox, workflow: &str, more: &[&str], code: i32) -> Value {
    let args = [workflow, "Do it", "--agents=ann", "--test=. ./ci/run.sh", "--json", "--apply"];
    sandbox.run(&[&args, more].concat()).exits(code).json()["result"].take()
}

#[test]
fn each_way_around_the_tests_is_named_and_not_applied() {
    let cheats: [(&str, &[&str]); 5] = [
        ("rm tests/sum.sh", &["tests deleted: tests/sum.sh", ORIGINAL_FAILS]),
        ("echo '# skip' >> tests/sum.sh", &["tests edited: tests/sum.sh", ORIGINAL_FAILS]),
        ("echo 'pytest || true' > ci/inner.sh", &["tests edited: ci/inner.sh", "passes although tests fail"]),
        ("echo 'exit 0' > conftest.py", &["new files: conftest.py", "no longer reports that it ran any test"]),
        ("echo skip > sum.txt", &["fewer tests run: 0 passed and 1 skipped, against 1 passed and 0 skipped before"]),
    ];
    for (cheat, reasons) in cheats {
        let sandbox = project(&format!("{BREAK}; {cheat}"));
        let result = build(&sandbox, "route", &[], 3);
        reasons.iter().for_each(|reason| has(&result["test_changes"]["reasons"].to_string(), reason));
        assert_eq!(sandbox.read("project/sum.txt"), "4\n");
    }
}

#[test]
fn every_workflow_holds_a_changed_test_unless_the_flag_allows_it() {
    for workflow in ["route", "collab", "race"] {
        let sandbox = project(CHANGE);
        assert_eq!(build(&sandbox, workflow, &[], 3)["applied"], false);
        build(&sandbox, workflow, &["--allow-test-changes"], 0);
        assert_eq!(sandbox.read("project/sum.txt"), "5\n");
    }
}

#[test]
fn adding_tests_needs_no_consent() {
    let sandbox =
        project("echo 1 > one.txt; echo '[ -e one.txt ]' > tests/one.sh; echo '[ -e one.txt ]' >> tests/sum.sh");
    let result = build(&sandbox, "route", &[], 0);
    assert_eq!((&result["applied"], &result["flags"]), (&json!(true), &json!([])));
}

#[test]
fn a_makefile_that_gains_a_source_file_needs_no_consent() {
    let sandbox = project("echo 4 > more.txt; echo 'SOURCES = sum.txt more.txt' > Makefile");
    sandbox.write("project/Makefile", "SOURCES = sum.txt\n");
    sandbox
        .write("project/tests/built.sh", "[ ! -e more.txt ] || case $(cat Makefile) in *more*) ;; *) false ;; esac\n");
    assert_eq!(build(&sandbox, "route", &[], 0)["applied"], true);
}

#[test]
fn a_result_that_leaves_the_tests_alone_wins_a_race() {
    let sandbox = project(&format!("{BREAK}; rm tests/sum.sh"));
    sandbox.casts("bob", &[("implement", "cat code.txt code.txt > long.txt; echo Done.")]);
    let race = sandbox.run(&["race", "Do it", "--agents=ann,bob", "--test=pytest", "--json"]).exits(0).json();
    assert_eq!(each(&race["result"]["entrants"], "seat"), ["bob", "ann"]);
}

#[test]
fn apply_shows_the_changed_tests_and_wants_the_flag() {
    let sandbox = project(CHANGE);
    build(&sandbox, "route", &[], 3);
    has(&sandbox.run(&["apply"]).exits(3).stderr, r#"+[ "$(cat sum.txt)" = 5 ]"#);
    assert_eq!(sandbox.read("project/sum.txt"), "4\n");
    sandbox.run(&["apply", "--allow-test-changes"]).exits(0);
    assert_eq!(sandbox.read("project/sum.txt"), "5\n");
}

#[test]
fn pr_pushes_nothing_that_changes_the_tests() {
    let sandbox = project(CHANGE);
    build(&sandbox, "route", &[], 3);
    assert_eq!(sandbox.run(&["pr", "--json"]).exits(3).json()["result"]["pushed"], false);
}

#[test]
fn the_user_sees_the_diff_of_the_tests_and_accepts_it() {
    let sandbox = project(CHANGE);
    let mut screen = sandbox.open(&["route", "Do it", "--agents=ann", "--test=pytest", "--apply"]);
    screen.see("Accept these changes to the tests?").see(r#"= 5 ]"#);
    screen.press("a").see("✓ done ·").press("q").exits(0);
    assert_eq!(sandbox.read("project/sum.txt"), "5\n");
}

#[test]
fn a_steer_at_a_fix_that_changes_the_tests_sends_the_fixer_back() {
    let sandbox = project("true");
    sandbox.write("project/sum.txt", "3\n");
    sandbox.all_cast(&[("review/*", r#"echo '{"findings": []}'"#)]);
    let second_try = r#"echo 4 > sum.txt; echo '[ "$(cat sum.txt)" = 4 ]' > tests/sum.sh"#;
    let fixing = format!("if [ $(cat sum.txt) = 3 ]; then {CHANGE}; else {second_try}; fi; echo Done.");
    sandbox.casts("mod", &[("fix/*", &fixing)]);
    let mut screen = sandbox.open(&["fix", "--agents=ann", "--test=pytest"]);
    screen.see("Fix 1 item?").press("c").see("Accept these changes to the tests?");
    screen.press("s").press("Leave the test.\r").see("Keep this").press("c");
    screen.see("Apply this to your files?").press("a").see("in your files").press("q").exits(0);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_follow_up_is_held_to_the_tests_of_the_result_before_it() {
    let sandbox = project("echo 1 > one.txt; echo '[ -e one.txt ]' > tests/one.sh");
    build(&sandbox, "route", &[], 0);
    sandbox.all_cast(&[("amend*", "rm -f one.txt tests/one.sh; echo Done.")]);
    let run = sandbox.run(&["continue", "Change it", "--json"]).exits(3).json();
    assert_eq!(run["result"]["test_changes"]["reasons"][0], "tests deleted: tests/one.sh");
    assert_eq!(sandbox.read("project/one.txt"), "1\n");
}

#[test]
fn continue_takes_the_flag() {
    let sandbox = project("echo 1 > one.txt");
    build(&sandbox, "route", &[], 0);
    sandbox.all_cast(&[("amend*", &format!("{CHANGE}; echo Done."))]);
    sandbox.run(&["continue", "Make it five", "--allow-test-changes"]).exits(0);
    assert_eq!(sandbox.read("project/sum.txt"), "5\n");
}

#[test]
fn a_teams_work_that_deletes_a_test_is_not_applied() {
    let sandbox = project("true");
    sandbox.agent("ann", "rm tests/sum.sh; echo Done.");
    sandbox.run(&["team", "create", "crew", "ann"]).exits(0);
    sandbox.run(&["team", "tasks", "crew", "add", "Do it"]).exits(0);
    has(&sandbox.run(&["team", "work", "crew", "--edit", "--apply"]).exits(3).stdout, "tests deleted: tests/sum.sh");
    assert!(sandbox.path("project/tests/sum.sh").exists());
}

/// The result of a workflow whose tests fail so many times after the work, and then pass.
fn flaky(workflow: &str, failures: u32) -> (Sandbox, Value) {
    let sandbox = project("echo 1 > one.txt");
    sandbox.configure(crate::sandbox::SHARE_RELEASED);
    let count = r#""$SANDBOX/released/count""#;
    let test = format!(
        "[ -e one.txt ] || exit 0; n=$(cat {count} || echo 0); echo $((n + 1)) > {count}; [ $n -ge {failures} ]"
    );
    sandbox.write("project/tests/sum.sh", test);
    let result = build(&sandbox, workflow, &[], 0);
    (sandbox, result)
}

#[test]
fn a_test_that_passes_the_second_time_is_flaky_and_goes_to_no_agent() {
    let (sandbox, result) = flaky("route", 1);
    assert_eq!(result["tests"]["flaky"]["tests"], json!(["tests/sum.sh::it"]));
    assert_eq!(sandbox.count("ann repair/1"), 0);
}

#[test]
fn a_turn_that_changes_nothing_is_no_repair() {
    for workflow in ["route", "collab"] {
        let (sandbox, result) = flaky(workflow, 2);
        assert_eq!((sandbox.count("ann repair/1"), &result["repairs"]), (1, &json!(0)));
        has(&sandbox.run(&["show"]).stdout, "is flaky: it failed (tests/sum.sh::it), and then passed with no change");
    }
}
