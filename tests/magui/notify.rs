//! `notify` as a command, which gets each event as JSON.

use serde_json::Value;

use crate::dashboard::{AFTER_ROUND_1, AT_CAST, mid_round_in, open_table};
use crate::sandbox::Sandbox;
use crate::support::{eventually, has, text};

const RECORD: &str = r#"notify = { command = 'cat >> "$SANDBOX/events"' }"#;

fn recording(more: &str) -> Sandbox {
    let sandbox = Sandbox::table();
    sandbox.configure(&format!("{RECORD}\n{more}"));
    sandbox
}

/// The events so far, once there are at least so many.
fn events(sandbox: &Sandbox, count: usize) -> Vec<Value> {
    let lines = eventually("the events", || {
        Some(sandbox.read("events")).filter(|lines| lines.ends_with('\n') && lines.lines().count() >= count)
    });
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn messages(sandbox: &Sandbox, count: usize) -> Vec<String> {
    events(sandbox, count).iter().map(|event| text(&event["message"]).to_owned()).collect()
}

#[test]
fn a_detached_run_says_that_it_needs_you() {
    let sandbox = recording("");
    let mut terminal = mid_round_in(&sandbox);
    terminal.press("d").exits(0);
    sandbox.release("go");
    let event = eventually("the event", || events(&sandbox, 1).pop().filter(|last| last["message"] == AFTER_ROUND_1));
    assert_eq!(
        ["event", "status", "workflow", "title"].map(|name| text(&event[name])),
        ["needs_you", "waiting", "round-table", "Tabs or spaces?"]
    );
    assert_eq!((&event["run"], &event["attached"]), (&sandbox.newest()["run"], &false.into()));
}

#[test]
fn an_unattended_run_sends_only_its_end_with_the_error() {
    let sandbox = recording("");
    sandbox.agent("ann", "echo 'out of ink' >&2; exit 1");
    sandbox.run(&["send", "ann", "Hello $(rm -r .)"]).exits(1);
    sandbox.falls_silent();
    let [event] = &events(&sandbox, 1)[..] else { panic!("{}", sandbox.read("events")) };
    assert_eq!(["event", "status", "title"].map(|name| text(&event[name])), ["ended", "failed", "Hello $(rm -r .)"]);
    has(text(&event["error"]), "out of ink");
}

#[test]
fn a_command_of_several_lines_works_from_a_file_with_crlf() {
    let sandbox = Sandbox::table();
    sandbox.configure("notify.command = '''\r\ncd \"$SANDBOX\"\r\ncat >> events\r\n'''");
    sandbox.run(&["send", "ann", "Hello"]).exits(0);
    assert_eq!(messages(&sandbox, 1), ["The run has ended: done"]);
}

#[test]
fn a_resumed_run_does_not_repeat_the_question_that_it_waited_at() {
    let sandbox = recording("idle_timeout = 0.01");
    let mut terminal = open_table(&sandbox);
    events(&sandbox, 1);
    terminal.press("d").exits(0);
    sandbox.falls_silent();
    let mut terminal = sandbox.open(&["attach"]);
    terminal.see(AT_CAST).press("c").see(AFTER_ROUND_1);
    assert_eq!(messages(&sandbox, 2), [AT_CAST, AFTER_ROUND_1]);
}

#[test]
fn a_command_that_hangs_holds_up_neither_the_run_nor_its_follow_up() {
    let sandbox = Sandbox::table();
    sandbox.configure(r#"notify.command = 'cat >> "$SANDBOX/events"; sleep 600'"#);
    let mut terminal = open_table(&sandbox);
    events(&sandbox, 1);
    terminal.press("c").see(AFTER_ROUND_1).press("x").see("s follow up").press("q").exits(0);
    assert_eq!(sandbox.run(&["continue", "And Makefiles?", "--json"]).exits(0).json()["status"], "done");
}

#[test]
fn a_command_that_fails_is_a_warning_and_its_output_is_kept() {
    let sandbox = Sandbox::table();
    sandbox.configure("notify.command = 'echo no signal >&2; exit 7'");
    let mut terminal = open_table(&sandbox);
    let warning = eventually("the warning", || sandbox.newest()["warnings"][0].as_str().map(str::to_owned));
    has(&warning, "The notify command failed: it ended with exit status: 7");
    has(&std::fs::read_to_string(sandbox.run_folder().join("notify.log")).unwrap(), "no signal");
    terminal.press("c").see(AFTER_ROUND_1);
}

#[test]
fn a_projects_command_runs_only_once_it_is_trusted() {
    let sandbox = Sandbox::table();
    sandbox.round_table(&["--rounds=1"]);
    sandbox.write("project/magui.toml", RECORD);
    has(&sandbox.run(&["send", "ann", "Hello"]).exits(2).stderr, "notify.command");
    // Neither of these asks for trust.
    sandbox.run(&["continue", "More?"]).exits(0);
    sandbox.run(&["round-table", "--demo", "--rounds=1"]).exits(0);
    sandbox.run(&["trust"]).exits(0);
    sandbox.run(&["send", "ann", "Hello"]).exits(0);
    sandbox.falls_silent();
    assert_eq!(events(&sandbox, 1).iter().map(|event| text(&event["workflow"])).collect::<Vec<_>>(), ["send"]);
}

#[test]
fn an_untrusted_project_cannot_turn_the_users_command_off() {
    let sandbox = recording("");
    sandbox.write("project/magui.toml", "notify = 'off'");
    has(&sandbox.run(&["send", "ann", "Hello"]).exits(2).stderr, "magui trust");
}

#[test]
fn a_command_in_another_form_is_refused_with_the_right_one() {
    let sandbox = Sandbox::table();
    for value in ["'my-script'", "['bell', 'my-script']"] {
        sandbox.write("project/magui.toml", format!("notify = {value}"));
        has(&sandbox.run(&["send", "ann", "Hello"]).exits(2).stderr, r#"or { command = "…" }"#);
    }
}
