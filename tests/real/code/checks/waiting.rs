use std::fs::remove_file;

use serde_json::json;

use super::{BRANCH, CLONE, MEND, NEEDS_A_FIX, PULL, calls, states};
use crate::rig::inside;
use crate::support::{has, write};

#[test]
fn after_a_push_the_checks_are_shown_as_they_start_and_end() {
    inside(|rig| {
        rig.with_fixer(&format!("{MEND}; touch /tmp/hold /tmp/absent"));
        rig.ci(json!({"jobs": [{"name": "test", "run": NEEDS_A_FIX, "hold": "/tmp/hold", "absent": "/tmp/absent"}]}));
        let mut screen = rig.open(&["fix-pr", PULL, "--auto", "-C", CLONE]);
        screen.see("○ not started");
        remove_file("/tmp/absent").unwrap();
        screen.see("● running").see("CI / test");
        remove_file("/tmp/hold").unwrap();
        screen.exits(0);
        has(&screen.output(), "1 passed");
    });
}

#[test]
fn checks_that_do_not_end_in_time_are_not_clean() {
    inside(|rig| {
        rig.with_fixer(MEND);
        write("/tmp/hold", "");
        rig.ci(json!({"jobs": [{"name": "test", "run": "true", "hold": "/tmp/hold"}]}));
        let result = rig.fix_pull(&["--checks-timeout=1"], 3);
        assert_eq!(result["ended"], "checks_pending");
        assert_eq!(states(&result), ["test running"]);
    });
}

#[test]
fn a_workflow_that_has_not_started_is_waited_for_until_the_user_stops() {
    inside(|rig| {
        rig.with_fixer(MEND);
        rig.push_to(BRANCH, "mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml");
        let mut screen = rig.open(&["fix-pr", PULL, "-C", CLONE]);
        screen.see("Waiting for them to start.").press("x").see("You stopped the run.");
        assert_eq!(calls(), "review/1");
    });
}

#[test]
fn checks_that_cannot_be_read_are_an_error_and_a_resume_reads_them() {
    inside(|rig| {
        rig.with_fixer(MEND);
        rig.ci(json!({"refusal": 403}));
        let failed = rig.run(&["fix-pr", PULL, "-C", CLONE]).exits(1);
        ["cannot read the checks", "--no-checks"].iter().for_each(|part| has(&failed.stderr, part));
        rig.ci(json!({"jobs": [{"name": "test", "run": "true"}]}));
        has(&rig.run(&["resume", "-C", CLONE]).exits(0).stdout, "1 passed");
        assert_eq!(calls(), "review/1");
    });
}

#[test]
fn a_wait_outlasts_an_outage_and_ends_when_someone_else_pushes() {
    inside(|rig| {
        rig.with_fixer(MEND);
        write("/tmp/hold", "");
        rig.ci(json!({"jobs": [{"name": "test", "run": "true", "hold": "/tmp/hold"}]}));
        let mut screen = rig.open(&["fix-pr", PULL, "-C", CLONE]);
        screen.see("CI / test").press("f");
        rig.ci(json!({"refusal": 502}));
        screen.see("GitHub did not answer");
        rig.push_to(BRANCH, "echo more > more.txt");
        rig.ci(json!({"jobs": [{"name": "test", "run": "true", "conclusion": "cancelled"}]}));
        screen.see("head has moved");
    });
}
