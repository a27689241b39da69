use std::fs;

use rustix::process::Signal;

use crate::sandbox::{Sandbox, signal};
use crate::support::{has, lacks};

fn host_log(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.run_folder().join("host.log")).unwrap()
}

#[test]
fn the_host_logs_its_life_and_its_processes_unasked() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "exit 7");
    lacks(&sandbox.run(&["send", "ann", "Hello"]).exits(1).stderr, "magui::");
    sandbox.falls_silent();
    let log = host_log(&sandbox);
    for part in ["host started", "process started", "process ended with exit status: 7", "host stopped"] {
        has(&log, part);
    }
    lacks(&log, "DEBUG");
}

#[test]
fn git_calls_are_logged() {
    let sandbox = Sandbox::repository();
    has(&sandbox.run(&["report", "-v"]).exits(0).stderr, "git --version ended with exit status: 0");
}

#[test]
fn the_flag_raises_the_level_in_the_client_and_the_host() {
    let sandbox = Sandbox::table();
    let ran = sandbox.run(&["send", "ann", "Hello", "-v", "--json"]).exits(0);
    assert_eq!(ran.json()["status"], "done");
    has(&ran.stderr, "DEBUG");
    has(&host_log(&sandbox), "DEBUG");
}

#[test]
fn the_variable_raises_the_level_in_the_host() {
    let mut sandbox = Sandbox::table();
    sandbox.vars.push(("MAGUI_LOG".to_owned(), "Debug".to_owned()));
    sandbox.run(&["send", "ann", "Hello"]).exits(0);
    has(&host_log(&sandbox), "DEBUG");
}

#[test]
fn an_unknown_level_is_a_usage_error() {
    let mut sandbox = Sandbox::empty();
    sandbox.vars.push(("MAGUI_LOG".to_owned(), "loud".to_owned()));
    has(&sandbox.run(&["runs"]).exits(2).stderr, "off, error, warn, info, debug or trace");
}

#[test]
fn no_prompt_answer_or_value_is_logged_at_any_level() {
    let sandbox = Sandbox::table();
    sandbox.program("says", "#!/bin/sh\necho \"$@\" $OWN");
    sandbox.configure("[agents.says]\ncommand = 'env A=PRIVATE-1 says {prompt}'\nenv = { OWN = 'PRIVATE-2' }");
    let ran = sandbox.run(&["send", "says", "PRIVATE-3", "-vv"]).exits(0);
    has(&ran.stdout, "PRIVATE-3 PRIVATE-2");
    let logged: String = ran.stderr.lines().filter(|line| line.contains("magui::")).collect();
    lacks(&(logged + &host_log(&sandbox)), "PRIVATE");
}

#[test]
fn the_mcp_server_logs_to_stderr_and_leaves_out_its_librarys_messages() {
    let hello = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"PRIVATE","version":"1"}}}"#;
    let ran = Sandbox::table().run_with_input(&["mcp", "-vv"], format!("{hello}\n").as_bytes());
    assert_eq!(ran.json()["id"], 1);
    has(&ran.stderr, "MCP server started");
    lacks(&ran.stderr, "PRIVATE");
}

#[test]
fn the_supervisor_logs_how_a_host_died() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "hold never");
    let mut client = sandbox.spawn(&["send", "ann", "Hello"]);
    crate::support::until("the call", || !sandbox.calls().is_empty());
    signal(sandbox.host().unwrap(), Signal::KILL);
    client.wait().unwrap();
    sandbox.falls_silent();
    has(&host_log(&sandbox), "the host ended with signal: 9");
}
