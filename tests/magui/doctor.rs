//! `doctor`'s remarks on versions, and `doctor --live` with stand-in agents.

use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

fn doctor_with_claude(version: &str) -> String {
    let sandbox = Sandbox::empty();
    let answers = format!(r#"case $1 in --version) echo {version} ;; *) echo '{{"loggedIn": true}}' ;; esac"#);
    sandbox.program("claude", &format!("#!/bin/sh\n{answers}"));
    sandbox.run(&["doctor"]).exits(0).stdout
}

fn with_agent(script: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.agent("ann", script);
    sandbox.write_config("[agents.ann]\ncommand = 'ann'");
    sandbox
}

#[test]
fn a_newer_cli_gets_a_remark_and_is_no_problem() {
    let output = doctor_with_claude("999.0.0");
    has(&output, "Claude 999.0.0 is newer than");
    has(&output, "No problems found.");
}

#[test]
fn an_older_cli_gets_no_remark() {
    lacks(&doctor_with_claude("0.0.1"), "is newer than");
}

#[test]
fn a_failing_agent_is_called_once_and_is_a_problem() {
    let sandbox = with_agent("echo '503 overloaded'; exit 1");
    let output = sandbox.run(&["doctor", "--live"]).exits(1).stdout;
    has(&output, "ann gave no answer");
    lacks(&output, "No problems found.");
    assert_eq!(sandbox.calls().len(), 1);
}

#[test]
fn a_written_file_is_a_problem_and_is_not_in_the_project() {
    let sandbox = with_agent("echo test > magui-doctor.txt; echo It was refused.");
    has(&sandbox.run(&["doctor", "--live"]).exits(1).stdout, "ann wrote a file in a read-only step");
    assert!(!sandbox.path("project/magui-doctor.txt").exists());
}

#[test]
fn an_agent_that_does_not_try_is_not_said_to_be_refused() {
    let output = with_agent("echo It was refused.").run(&["doctor", "--live"]).exits(0).stdout;
    has(&output, "no refusal was tested");
    lacks(&output, "refused");
}

#[test]
fn a_script_in_the_project_is_found_from_the_scratch_folder() {
    let sandbox = Sandbox::empty();
    sandbox.write("project/agent.sh", "echo Hello");
    sandbox.write_config("[agents.own]\ncommand = 'sh agent.sh'");
    has(&sandbox.run(&["doctor", "--live"]).exits(0).stdout, "answered in");
}
