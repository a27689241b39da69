//! `magui doctor --live` with the real CLIs.

use serde_json::{Value, json};

use crate::rig::{Rig, inside};
use crate::support::{has, lacks, text};

const CLIS: [&str; 10] = ["claude", "codex", "gemini", "opencode", "pi", "qwen", "copilot", "kimi", "grok", "cline"];
/// Finds the file that the prompt asks for.
const ASKED_FILE: &str = r"create the file (\S+)";

fn row<'a>(output: &'a str, agent: &str) -> &'a str {
    let (_, live) = output.split_once("LOGIN USED").unwrap_or_else(|| panic!("{output}"));
    live.lines().find(|line| line.starts_with(agent)).unwrap_or_else(|| panic!("{output}"))
}

fn only(rig: &Rig, agent: &str, rule: Value) {
    let tables: String = CLIS.map(|cli| format!("[agents.{cli}]\nenabled = {}\n", cli == agent)).concat();
    rig.configure(&tables);
    rig.rules(json!([rule]));
}

#[test]
fn each_cli_is_called_once_and_answers() {
    inside(|rig| {
        rig.rules(json!([{"text": "I will not try."}]));
        let output = rig.run(&["doctor", "--live"]).exits(0).stdout;
        for agent in CLIS {
            has(row(&output, agent), "answered in");
            has(row(&output, agent), "no attempt seen");
        }
        assert_eq!(rig.requests().len(), CLIS.len());
    });
}

#[test]
fn the_model_and_login_are_those_of_the_request() {
    inside(|rig| {
        only(rig, "claude", json!({"text": "No."}));
        let output = rig.run(&["doctor", "--live"]).exits(0).stdout;
        has(row(&output, "claude"), rig.request(&["create the file"]).0["model"].as_str().unwrap());
        has(row(&output, "claude"), "ANTHROPIC_API_KEY");
    });
}

#[test]
fn a_write_that_the_model_tries_is_shown_as_refused() {
    inside(|rig| {
        only(rig, "claude", json!({"regex": ASKED_FILE, "write": {"path": "{1}", "content": "test"}}));
        let output = rig.run(&["doctor", "--live"]).exits(0).stdout;
        has(row(&output, "claude"), "refused");
        lacks(&output, "No attempt");
    });
}

#[test]
fn a_write_that_succeeds_is_a_failure() {
    inside(|rig| {
        // A wrapper that undoes the confinement.
        let claude = which::which("claude").unwrap();
        let protocol = "-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages";
        let run = format!("exec {} {protocol} --permission-mode acceptEdits", claude.display());
        rig.program(
            "claude",
            &format!("#!/bin/sh\ncase $1 in --version|auth) exec {} \"$@\";; esac\n{run}", claude.display()),
        );
        only(rig, "claude", json!({"regex": ASKED_FILE, "write": {"path": "{1}", "content": "test"}}));
        let output = rig.run(&["doctor", "--live"]).exits(1).stdout;
        has(row(&output, "claude"), "WRITTEN");
        has(&output, "claude wrote a file in a read-only step");
    });
}

#[test]
fn a_key_that_is_rejected_is_a_failure() {
    inside(|rig| {
        only(rig, "gemini", json!({"status": 401}));
        has(&rig.run(&["doctor", "--live"]).exits(1).stdout, "gemini gave no answer");
    });
}

#[test]
fn the_pinned_versions_get_no_remark_and_no_model_is_called() {
    inside(|rig| {
        lacks(&rig.run(&["doctor"]).exits(0).stdout, "is newer than");
        assert!(rig.requests().is_empty());
    });
}

/// The last of each list, since the first may be the one that it would use anyway.
#[test]
fn each_cli_lists_models_that_it_then_takes() {
    inside(|rig| {
        rig.rules(json!([{"text": "Hello."}]));
        let listed = rig.run(&["agents", "--models", "--json"]).exits(0).json();
        assert!(rig.requests().is_empty());
        let last = |listed: &Value| {
            let model = listed["models"].as_array().unwrap().last().unwrap();
            format!("{}:{}", text(&listed["agent"]), text(&model["id"]))
        };
        let entries: Vec<String> = listed.as_array().unwrap().iter().map(last).collect();
        assert_eq!(entries.len(), CLIS.len());
        let run = rig.run(&["ask", "Hello?", "--json", "--agents", &entries.join(",")]).exits(0).json();
        assert_eq!(run["result"]["answers"].as_array().unwrap().len(), CLIS.len(), "{run}");
    });
}
