//! The GitHub Action's review step, with the variables that action.yml gives it.

use std::process::Command;

use serde_json::json;

use super::{CLONE, REVIEWING, answers, clean, confirmed, finding};
use crate::rig::{Rig, inside};
use crate::support::{MAGUI, Ran, has};

const OUTPUT: &str = "/tmp/step-output";

/// How the step ended, and its outputs.
fn review(rig: &mut Rig, fail_on_findings: &str) -> (Ran, String) {
    rig.clone_demo();
    rig.program("magui", &format!("#!/bin/sh\nexec {MAGUI} \"$@\""));
    let mut step = Command::new("bash");
    step.args(["-c", include_str!("../../../packaging/action/review")]).current_dir(CLONE);
    step.env_clear().envs(rig.vars.iter().cloned()).envs([
        ("GITHUB_OUTPUT", OUTPUT),
        ("REVIEW_AGENTS", "claude"),
        ("REVIEW_PULL", "1"),
        ("REVIEW_CONFIG", "/dev/null"),
        ("REVIEW_MAX_COST", "5"),
        ("REVIEW_FAIL_ON_FINDINGS", fail_on_findings),
    ]);
    (step.output().unwrap().into(), std::fs::read_to_string(OUTPUT).unwrap_or_default())
}

fn find_a_fault(rig: &Rig) {
    rig.rules(json!([answers(REVIEWING, json!({"findings": [finding("notes.txt", 20, "A fault")]})), confirmed(None)]));
}

#[test]
fn a_clean_review_passes() {
    inside(|rig| {
        rig.rules(json!([clean()]));
        let (step, outputs) = review(rig, "true");
        assert_eq!((step.code, &*outputs), (Some(0), "verdict=clean\n"));
    });
}

#[test]
fn findings_are_posted_and_fail_the_step() {
    inside(|rig| {
        find_a_fault(rig);
        let (step, outputs) = review(rig, "true");
        assert_eq!((step.code, &*outputs), (Some(3), "verdict=findings\n"));
        has(&rig.writes()[0].to_string(), "A fault");
    });
}

#[test]
fn findings_can_be_left_to_pass_and_are_printed_while_the_runner_takes_no_commands() {
    inside(|rig| {
        find_a_fault(rig);
        let log = review(rig, "false").0.exits(0).stdout;
        let pause = log.lines().next().unwrap().strip_prefix("::stop-commands::").unwrap();
        has(log.strip_suffix(&format!("::{pause}::\n")).unwrap(), "A fault");
    });
}

#[test]
fn a_review_that_nobody_gave_always_fails() {
    inside(|rig| {
        rig.rules(json!([{"text": "I have no opinion."}]));
        let (step, outputs) = review(rig, "false");
        assert_eq!((step.code, &*outputs), (Some(1), ""));
    });
}
