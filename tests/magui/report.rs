use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::sandbox::Sandbox;
use crate::support::{has, lacks, write};

fn report(sandbox: &Sandbox, flags: &[&str]) -> String {
    let ran = sandbox.run(&[&["report"], flags].concat()).exits(0);
    fs::read_to_string(ran.stdout.trim_end()).unwrap()
}

/// A run in which bob failed. Everything that was said has PRIVATE in it.
fn with_a_run() -> Sandbox {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "echo PRIVATE-answer");
    sandbox.agent("bob", "echo PRIVATE-failure; exit 3");
    sandbox.configure("[agents.dee]\ncommand = 'ann'\ninstructions = 'PRIVATE-instructions'");
    sandbox.run(&["ask", "PRIVATE-question", "--agents=ann,bob,dee", "--no-synthesis"]);
    sandbox.falls_silent();
    let stream = r#"{"type":"assistant","message":{"content":[{"type":"text","text":"PRIVATE-stream"}]}}
{"type":"tool_use","input":{"PRIVATE":"x","type":"PRIVATE"},"changes":{"src/PRIVATE.rs":{}},"status":"PRIVATE words"}
PRIVATE and not JSON
"#;
    write(sandbox.run_folder().join("streams/cli.log"), stream);
    sandbox
}

#[test]
fn it_has_the_versions_settings_outline_and_log() {
    let report = report(&with_a_run(), &[]);
    let version = concat!("magui ", env!("CARGO_PKG_VERSION"));
    for part in [version, "git version", "retry_delay = 0", "ann answered at", "bob failed (Other)", "host started"] {
        has(&report, part);
    }
}

#[test]
fn it_has_the_version_of_each_cli() {
    let sandbox = Sandbox::empty();
    sandbox.program("gemini", "#!/bin/sh\necho 0.1.234");
    has(&report(&sandbox, &[]), "0.1.234");
}

#[test]
fn it_keeps_only_the_structure_of_a_stream() {
    let report = report(&with_a_run(), &[]);
    has(&report, r#""type":"assistant""#);
    has(&report, r#""text":"…""#);
}

#[test]
fn it_has_nothing_that_was_said() {
    let sandbox = with_a_run();
    let log = sandbox.run_folder().join("host.log");
    write(
        &log,
        fs::read_to_string(&log).unwrap() + "thread 'main' (1) panicked at src/a.rs:1:1:\nin `PRIVATE-panic`\n",
    );
    let report = report(&sandbox, &[]);
    has(&report, "panicked at src/a.rs");
    lacks(&report, "PRIVATE");
}

#[test]
fn the_flag_adds_what_was_said() {
    let report = report(&with_a_run(), &["--with-prompts"]);
    for part in ["question", "answer", "failure", "instructions", "stream"] {
        has(&report, &format!("PRIVATE-{part}"));
    }
}

#[test]
fn keys_are_hidden_wherever_they_appear() {
    let mut sandbox = Sandbox::table();
    sandbox.vars.push(("MY_API_KEY".to_owned(), "SECRET-variable".to_owned()));
    sandbox.write("project/.env", "DB_PASSWORD=SECRET-dotenv\n");
    sandbox.write("home/.local/state/magui/serve-token", "SECRET-served\n");
    // An address that names no machine, so that nothing is contacted.
    let remote = r#"{"url": "none", "token": "SECRET-remote", "tags": []}"#;
    sandbox.write("home/.local/state/magui/remotes/lab.json", remote);
    let said = "SECRET-variable SECRET-dotenv SECRET-served SECRET-remote SECRET-table SECRET-word SECRET-flag \
        sk-ant-SECRET0123456789";
    sandbox.agent("says", &format!("echo I saw {said}"));
    let command = "command = 'env plain=SECRET-word says --api-key SECRET-flag'";
    sandbox.configure(&format!("[agents.says]\n{command}\nenv = {{ PLAIN = 'SECRET-table' }}"));
    sandbox.run(&["send", "says", "Hello"]).exits(0);
    write(sandbox.run_folder().join("streams/cli.log"), said);
    let report = report(&sandbox, &["--with-prompts"]);
    has(&report, "I saw •••");
    lacks(&report, "SECRET");
}

#[test]
fn the_keys_of_a_run_from_another_folder_are_hidden() {
    let sandbox = Sandbox::table();
    sandbox.agent("says", "echo I saw $PLAIN");
    sandbox.write("other/own.toml", "[agents.says]\ncommand = 'says'\nenv = { PLAIN = 'SECRET-table' }");
    sandbox.run(&["-C", "../other", "--config", "../other/own.toml", "send", "says", "Hello"]).exits(0);
    has(&report(&sandbox, &["--with-prompts"]), "I saw •••");
}

#[test]
fn only_its_owner_can_read_it() {
    let sandbox = Sandbox::empty();
    let ran = sandbox.run(&["report"]).exits(0);
    assert_eq!(fs::metadata(ran.stdout.trim_end()).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn it_works_with_no_runs() {
    has(&report(&Sandbox::empty(), &[]), "There are no runs.");
}

#[test]
fn settings_that_are_not_toml_are_named_and_left_out() {
    let sandbox = Sandbox::empty();
    sandbox.write_config("[agents.a]\nenv = { A = 'SECRET-value\n");
    let report = report(&sandbox, &[]);
    has(&report, "config.toml:2");
    lacks(&report, "SECRET");
}

#[test]
fn a_key_in_a_mistaken_setting_is_hidden_in_the_error_too() {
    let sandbox = Sandbox::empty();
    sandbox.write_config("[agents.a]\nenv = 'SECRET-value'\napi_key = 'SECRET-other'\n");
    let report = report(&sandbox, &[]);
    has(&report, "expected a table");
    lacks(&report, "SECRET");
}

#[test]
fn a_run_with_a_damaged_journal_still_gives_its_log() {
    let sandbox = with_a_run();
    write(sandbox.run_folder().join("events.jsonl"), "\"PRIVATE\"\n");
    let report = report(&sandbox, &[]);
    has(&report, "host started");
    lacks(&report, "PRIVATE");
}

#[test]
fn an_unknown_run_is_a_usage_error() {
    has(&Sandbox::empty().run(&["report", "nope"]).exits(2).stderr, "there is no run `nope`");
}

#[test]
fn the_notify_command_is_left_out() {
    let sandbox = Sandbox::table();
    sandbox.configure("notify = { terminal = 'off', command = 'curl https://push.test/kiwi' }");
    let report = report(&sandbox, &[]);
    has(&report, "[notify]");
    lacks(&report, "kiwi");
}
