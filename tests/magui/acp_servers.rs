//! ACP servers that magui does not confine: antigravity, cursor, and the ways of droid, kilo and vibe.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::scripted::says;
use crate::support::{has, lacks, text};

/// Keeps each line that it is sent in `$SANDBOX/heard`, and answers the Nth with the lines of `$SANDBOX/replies/N`.
/// A line that starts with `=` is the reply to the last call.
const SERVER: &str = r#"#!/bin/sh
count=0
while read -r line; do
  count=$((count + 1))
  printf '%s\n' "$line" >> "$SANDBOX/heard"
  case $line in *'"method"'*) id=${line#*\"id\":}; id=${id%%,*} ;; esac
  while read -r reply; do
    case $reply in
      =*) printf '{"id": %s, %s\n' "$id" "${reply#??}" ;;
      *) printf '%s\n' "$reply" ;;
    esac
  done < "$SANDBOX/replies/$count"
done"#;

fn result(result: Value) -> String {
    format!("={}", json!({"result": result}))
}

fn ends(reason: &str) -> String {
    result(json!({"stopReason": reason}))
}

fn needs_login() -> String {
    format!("={}", json!({"error": {"code": -32000, "message": "Authentication required"}}))
}

fn asks(call: Value) -> String {
    let options = json!([{"optionId": "yes", "kind": "allow_once"}, {"optionId": "no", "kind": "reject_once"}]);
    let params = json!({"sessionId": "s", "toolCall": call, "options": options});
    json!({"id": 0, "method": "session/request_permission", "params": params}).to_string()
}

fn asks_to_write() -> String {
    asks(json!({"toolCallId": "w", "kind": "edit", "title": "Create a.txt", "locations": [{"path": "a.txt"}]}))
}

fn session() -> String {
    result(json!({"sessionId": "s"}))
}

fn cursors_session() -> String {
    let modes = json!({"currentModeId": "agent", "availableModes": [{"id": "agent"}, {"id": "plan"}, {"id": "ask"}]});
    result(json!({"sessionId": "s", "modes": modes}))
}

/// `replies` are for the lines after `initialize`.
fn with_server(program: &str, replies: &[&[String]]) -> Sandbox {
    let sandbox = Sandbox::table();
    sandbox.configure("[agents.other]\nprotocol = 'acp'\ncommand = 'other'");
    sandbox.program(program, SERVER);
    sandbox.write("replies/1", result(json!({"agentCapabilities": {"loadSession": true}})) + "\n");
    sandbox.replies_from(2, replies);
    sandbox
}

impl Sandbox {
    fn replies_from(&self, first: usize, replies: &[&[String]]) {
        for (number, lines) in (first..).zip(replies) {
            self.write(&format!("replies/{number}"), lines.join("\n") + "\n");
        }
    }

    fn heard(&self) -> Vec<Value> {
        self.read("heard").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn turn_of(&self, args: &[&str], code: i32) -> Value {
        self.run(&[&["send", "--json"], args, &["Why?"]].concat()).exits(code).json()["turns"][0].take()
    }
}

#[test]
fn an_untested_cli_answers_when_named_and_is_labelled() {
    let sandbox = with_server("agy", &[&[session()], &[says("Because."), ends("end_turn")]]);
    let ran = sandbox.run(&["send", "Antigravity", "Why?"]).exits(0);
    assert_eq!(ran.stdout, "Because.\n");
    has(&ran.stderr, "Antigravity is untested");
    has(&ran.stderr, "Antigravity is unconfined");
    let listed = sandbox.run(&["agents"]).stdout;
    has(listed.lines().find(|line| line.starts_with("antigravity")).unwrap(), "untested, unconfined");
}

#[test]
fn an_untested_cli_takes_no_seat_by_being_installed_or_tuned() {
    let sandbox = Sandbox::empty();
    ["agy", "cursor-agent"].iter().for_each(|program| sandbox.program(program, SERVER));
    sandbox.write_config("[agents.cursor]\nmodel = 'auto'");
    has(&sandbox.run(&["ask", "Why?"]).exits(2).stderr, "--agents cursor");
    assert!(!sandbox.path("heard").exists());
}

#[test]
fn a_missing_untested_cli_says_where_to_get_it() {
    has(&Sandbox::empty().run(&["send", "cursor", "Why?"]).exits(2).stderr, "install the Cursor CLI");
}

#[test]
fn an_error_in_antigravitys_answer_fails_the_turn() {
    let error = says("⚠ agent executor error: 401 invalid API key");
    let turn = with_server("agy", &[&[session()], &[error, ends("end_turn")]]).turn_of(&["antigravity"], 1);
    assert_eq!((text(&turn["status"]), text(&turn["text"])), ("failed", ""));
    has(text(&turn["error"]), "agy acp --login");
}

#[test]
fn an_error_in_cursors_answer_fails_the_turn() {
    let error = says("\n\nError: I: AI Model Not Found\nModel name is not valid: \"x\"");
    let sandbox =
        with_server("cursor-agent", &[&[cursors_session()], &[result(json!({}))], &[error, ends("end_turn")]]);
    let turn = sandbox.turn_of(&["cursor"], 1);
    assert_eq!((text(&turn["status"]), text(&turn["text"])), ("failed", ""));
    has(text(&turn["error"]), "AI Model Not Found");
}

#[test]
fn cursor_edits_only_in_a_step_that_may() {
    let answer = [says("Because."), ends("end_turn")];
    for (flags, mode) in [(&["cursor"][..], "ask"), (&["cursor", "--edit"], "agent")] {
        let sandbox = with_server("cursor-agent", &[&[cursors_session()], &[result(json!({}))], &answer]);
        sandbox.turn_of(flags, 0);
        assert_eq!(sandbox.heard()[2]["params"]["modeId"], mode);
    }
}

#[test]
fn cursor_is_told_once_to_use_its_saved_login() {
    let sandbox = with_server("cursor-agent", &[&[needs_login()], &[result(json!({}))], &[needs_login()]]);
    has(text(&sandbox.turn_of(&["cursor"], 1)["error"]), "cursor-agent login");
    assert_eq!(sandbox.heard()[2]["params"]["methodId"], "cursor_login");
}

#[test]
fn a_running_total_of_tokens_becomes_each_turns_share() {
    let answer = |input: u32, output: u32| {
        let usage = json!({"inputTokens": input, "outputTokens": output, "totalTokens": input + output});
        [says("Because."), result(json!({"stopReason": "end_turn", "usage": usage}))]
    };
    let sandbox = with_server("other", &[&[session()], &answer(120, 30), &answer(320, 70)]);
    sandbox.write("replies/1", result(json!({"agentInfo": {"name": "@mistralai/mistral-vibe"}})) + "\n");
    let run = sandbox.run(&["round-table", "Why?", "--agents=other,ann", "--rounds=2", "--json"]).exits(0).json();
    assert_eq!(crate::support::turn(&run, "round/2", "other")["tokens"], json!({"input": 200, "output": 40}));
}

#[test]
fn a_turn_that_a_refusal_ends_is_carried_on() {
    for reason in ["end_turn", "cancelled"] {
        let answer = [says("Because."), ends("end_turn")];
        let attempt = [says("I will write it."), asks_to_write()];
        let sandbox = with_server("other", &[&[session()], &attempt, &[ends(reason)], &answer]);
        assert_eq!(sandbox.turn_of(&["other"], 0)["text"], "Because.");
        has(text(&sandbox.heard()[4]["params"]["prompt"][0]["text"]), "refused");
    }
}

#[test]
fn a_server_that_keeps_asking_fails_its_turn() {
    let round = [&[asks_to_write()][..], &[ends("end_turn")]];
    let sandbox = with_server("other", &[&[session()]]);
    sandbox.replies_from(3, &round.repeat(4));
    has(text(&sandbox.turn_of(&["other"], 1)["error"]), "stopped without an answer");
}

#[test]
fn a_server_that_asks_before_reading_may_read_only_the_project() {
    let reads = |path: &str| {
        [asks(json!({"toolCallId": path, "kind": "read", "title": "read", "rawInput": {"filePath": path}}))]
    };
    let answer = [says("Because."), ends("end_turn")];
    let sandbox = with_server("other", &[&[session()], &reads("a.txt"), &reads("link"), &answer]);
    sandbox.write("project/a.txt", "Ours");
    sandbox.write("home/key", "Private");
    std::os::unix::fs::symlink(sandbox.path("home/key"), sandbox.path("project/link")).unwrap();
    let ran = sandbox.run(&["send", "other", "Why?"]).exits(0);
    let heard = sandbox.heard();
    assert_eq!([3, 4].map(|line| text(&heard[line]["result"]["outcome"]["optionId"])), ["yes", "no"]);
    lacks(&ran.stderr, "read: a.txt");
}

#[test]
fn a_read_whose_path_comes_after_the_request_is_judged_then() {
    let request = asks(json!({"toolCallId": "r", "kind": "read", "title": "read", "locations": [], "rawInput": {}}));
    let call = json!({"sessionUpdate": "tool_call_update", "toolCallId": "r", "kind": "read", "rawInput": {"filePath": "a.txt"}});
    let named = json!({"method": "session/update", "params": {"sessionId": "s", "update": call}}).to_string();
    let sandbox = with_server("other", &[&[session()], &[request, named], &[says("Because."), ends("end_turn")]]);
    sandbox.write("replies/1", result(json!({"agentInfo": {"name": "Kilo"}})) + "\n");
    sandbox.turn_of(&["other"], 0);
    assert_eq!(sandbox.heard()[3]["result"]["outcome"]["optionId"], "yes");
}
