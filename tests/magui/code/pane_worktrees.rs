//! `magui panes --worktree`.

use rustix::process::Signal;

use crate::sandbox::{NO_SANDBOX, Sandbox, signal};
use crate::support::{Terminal, has};

const HAND_BACK: &str = "\x1d";
/// Runs each `echo` or `cat` that is typed, and then says how many it has run.
const CLAUDE: &str = r#"#!/bin/sh
printf '\033[?2004hREADY\n'
while read -r line; do case $line in echo* | cat*) eval "$line" ;; esac; count=$((count + 1)); echo "RAN $count"; done"#;

fn project(settings: &str) -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.program("claude", CLAUDE);
    sandbox.write_config(&format!("{settings}\n{NO_SANDBOX}"));
    sandbox
}

/// One pane, whose agent has run a script and has given the keyboard back.
fn after(sandbox: &Sandbox, script: &str) -> Terminal {
    let mut terminal = sandbox.open(&["panes", "--worktree", "claude"]);
    terminal.see("READY").press(script).press("\r").see("RAN 1").press(HAND_BACK);
    terminal
}

#[test]
fn each_agent_has_its_own_work_which_apply_takes_by_name() {
    let sandbox = project("");
    let mut terminal = sandbox.open(&["panes", "--worktree", "claude", "claude"]);
    terminal.until("both to start", |screen| screen.contents().matches("READY").count() == 2);
    terminal.press("echo 1 > one\r").press(HAND_BACK).press("2\recho 2 > two\r");
    terminal.until("both to write", |screen| screen.contents().matches("RAN 1").count() == 2);
    terminal.press(HAND_BACK).press("xx").exits(0);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    has(&sandbox.run(&["apply"]).exits(2).stderr, "choose with --agent: claude, claude#2");
    sandbox.run(&["apply", "--agent", "claude#2"]).exits(0);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "?? two");
}

#[test]
fn the_set_up_has_run_and_what_it_leaves_is_not_work() {
    let sandbox = project("setup = 'echo made > by-setup'");
    after(&sandbox, "cat by-setup > seen").press("xx").exits(0);
    sandbox.run(&["apply"]).exits(0);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "?? seen");
    assert_eq!(sandbox.read("project/seen"), "made\n");
}

#[test]
fn a_failed_set_up_is_shown_and_the_agent_starts_all_the_same() {
    let sandbox = project("setup = 'exit 7'");
    sandbox.open(&["panes", "--worktree", "claude"]).see("READY").see("✗ exited 7");
}

#[test]
fn work_is_tested_and_applied_while_the_agent_goes_on() {
    let sandbox = project("test = 'test -e new'");
    let mut terminal = after(&sandbox, "echo first > new");
    terminal.press("a").see("Apply the work of Claude to your files?").see("`test -e new` passed");
    terminal.press("a").see("is in your files").press("\recho second > new\r").see("RAN 2");
    terminal.press(HAND_BACK).press("a").see("Apply the work of Claude to your files?").press("a");
    sandbox.holds("new", "second\n");
}

#[test]
fn work_whose_tests_failed_ends_unresolved() {
    let sandbox = project("test = 'test ! -e new'");
    let mut terminal = after(&sandbox, "echo 1 > new");
    terminal.press("a").see("Apply the work of Claude").press("xx").exits(3).see("Its tests fail.");
}

#[test]
fn a_comment_on_the_live_diff_is_pasted_for_the_agent() {
    let sandbox = project("");
    let mut terminal = after(&sandbox, "echo 1 > new");
    terminal.press("v").see("1/1 new").press("\r").see("Comment on new").press("Say it\r").see("▌ Say it");
    terminal.press("S").see("The comments are in the input line of Claude");
    terminal.see("Address these review");
}

#[test]
fn the_work_of_a_closed_pane_can_be_reviewed_after_the_run() {
    let sandbox = project("");
    after(&sandbox, "echo kept > new").press("w").see("Close it").press("\r").exits(0);
    sandbox.open(&["attach"]).see("magui apply").press("v").see("1/1 new").see("kept");
}

#[test]
fn work_survives_a_crash() {
    let sandbox = project("");
    let _first = after(&sandbox, "echo 1 > before");
    signal(sandbox.host().unwrap(), Signal::KILL);
    sandbox.reaches("interrupted");
    let mut terminal = sandbox.open(&["resume"]);
    terminal.see("READY").press("cat before > after\r").see("RAN 1").press(HAND_BACK).press("xx").exits(0);
    sandbox.run(&["apply"]).exits(0);
    assert_eq!([sandbox.read("project/before"), sandbox.read("project/after")], ["1\n", "1\n"]);
}

#[test]
fn with_no_agent_it_says_so() {
    Sandbox::repository().open(&["panes", "--worktree", "--cmd", "cat"]).exits(2).see("there is no agent");
}

#[test]
fn work_that_the_user_has_not_seen_is_ready_to_review() {
    let sandbox = project("");
    after(&sandbox, "echo 1 > new").press("d").exits(0);
    sandbox.run(&["stop"]).exits(0);
    sandbox.open(&[]).see("1 ready to review");
}
