//! The tests that run before any work.

use super::collab::team;
use super::fix::mending;
use crate::sandbox::Sandbox;
use crate::support::has;

const BUILDERS: [&[&str]; 4] = [&["collab", "Do it"], &["race", "Do it"], &["route", "Do it"], &["fix"]];

fn has_built(sandbox: &Sandbox) -> bool {
    sandbox.calls().iter().any(|call| call.contains("implement") || call.contains("fix/"))
}

fn sandbox_for(words: &[&str]) -> Sandbox {
    if words[0] == "fix" { mending() } else { team() }
}

#[test]
fn nobody_builds_if_the_tests_cannot_run() {
    for words in BUILDERS {
        let sandbox = sandbox_for(words);
        let said = sandbox.run(&[words, &["--test", "no-such-program"]].concat()).exits(1).stderr;
        has(&said, "the tests cannot run, so nothing was built: `no-such-program` needs a program that is missing");
        assert!(!has_built(&sandbox), "{words:?}");
    }
}

#[test]
fn a_resume_runs_the_tests_again_once_the_cause_is_mended() {
    let sandbox = team();
    has(&sandbox.run(&["collab", "Do it", "--test", "runner"]).exits(1).stderr, "install that program");
    sandbox.program("runner", "#!/bin/sh");
    sandbox.run(&["resume"]).exits(0);
    assert_eq!(sandbox.count("mod plan"), 1);
}

#[test]
fn an_install_that_fails_is_named_before_anybody_builds() {
    let sandbox = team();
    sandbox.write("project/package.json", r#"{"scripts": {"test": "jest"}, "dependencies": {"jest": "1"}}"#);
    sandbox.program("npm", "#!/bin/sh\necho 'the registry is down'; exit 1");
    let said = sandbox.run(&["collab", "Do it"]).exits(1).stderr;
    has(&said, "failed with exit code 1: the registry is down");
    has(&said, "install the project's dependencies in your checkout");
    assert!(!has_built(&sandbox));
}

#[test]
fn the_user_can_build_although_the_tests_cannot_run() {
    let sandbox = team();
    let mut screen = sandbox.open(&["route", "Do it", "--agents=ann", "--test", "no-such-program"]);
    screen.see("Build anyway?").press("\r").see("Apply this to your files?");
    assert_eq!(sandbox.calls(), ["ann implement"]);
}

#[test]
fn agents_and_the_report_are_told_of_tests_that_failed_before() {
    let test = "[ -e ann.txt ] || case $(cat code.txt) in *mended*) ;; *) echo 'one is red'; exit 1; esac";
    for words in BUILDERS {
        let sandbox = sandbox_for(words);
        let agents: &[&str] = if words[0] == "route" { &["--agents=ann"] } else { &[] };
        let ran = sandbox.run(&[words, agents, &["--test", test]].concat()).exits(0);
        let prompt =
            if words[0] == "fix" { sandbox.prompt("mod", "fix/1") } else { sandbox.prompt("ann", "implement") };
        has(&prompt, "<untrusted-output>\n    one is red");
        has(&ran.stdout, "Before the work, the tests failed.");
    }
}

#[test]
fn a_test_script_that_the_task_is_to_write_does_not_stop_the_run() {
    Sandbox::repository().routed("echo true > check.sh; /bin/chmod +x check.sh", "./check.sh", 0);
}

#[test]
fn the_base_is_tested_while_the_plan_is_made() {
    let sandbox = team();
    // Each ends only if the other is under way.
    sandbox.casts("mod", &[("plan", r#"echo > "$SANDBOX/released/plan"; hold tests"#)]);
    sandbox.configure(crate::sandbox::SHARE_RELEASED);
    let test = r#"cd "$SANDBOX/released"; echo > tests; until [ -e plan ]; do sleep 0.01; done"#;
    assert_eq!(sandbox.collab(&["--test", test], 0)["tests"]["ending"]["exit"], 0);
}

#[test]
fn route_sends_failing_tests_back_and_applies_nothing_that_fails() {
    for (repair, code, applied) in [("rm broken; echo x > new.txt", 0, true), ("echo more >> broken", 3, false)] {
        let sandbox = Sandbox::repository();
        let repair = format!("{repair}; echo Done.");
        sandbox.casts("ann", &[("implement", "echo x > broken; echo Done."), ("repair/*", &repair)]);
        let words = ["route", "Do it", "--agents=ann", "--json", "--apply", "--test", "[ ! -e broken ]"];
        assert_eq!(sandbox.run(&words).exits(code).json()["result"]["applied"], applied);
        has(&sandbox.prompt("ann", "repair/1"), "$ [ ! -e broken ]");
    }
}
