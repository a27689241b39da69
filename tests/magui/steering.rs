//! Steers that reach an agent in mid-turn, and those that have to wait.

use std::process::Child;

use rustix::process::Signal;
use serde_json::Value;

use crate::sandbox::{NO_SANDBOX, Sandbox, signal};
use crate::support::{Ran, has, lacks, until};

/// Speaks as claude does when its turn ends just as a steer is sent: the first answer has its own result, and the
/// steer begins a second turn. It answers a prompt that has no steer in it only once it has been steered.
pub const LATE_READER: &str = r#"#!/bin/sh
result() { echo '{"type": "result", "subtype": "success", "result": "'"$1"'", "session_id": "s"}'; }
start() { echo '{"type": "command_lifecycle", "state": "started", "command_uuid": "'"${id%%\"*}"'"}'; }
while read -r line; do
  id=${line##*\"uuid\":\"}
  printf '%s\n' "$line" >> "$SANDBOX/told"
  case $line in
    *'"initialize"'*) echo '{"type": "control_response", "response": {"subtype": "success"}}'; continue ;;
    *'from here on'*)
      result 'The first answer.'; start
      until [ -e "$SANDBOX/released/answer" ]; do sleep 0.01; done
      echo steered > answer.txt; result 'The steered answer.' ;;
    *'<steering>'*) start; result 'The answer to both.' ;;
    *) start ;;
  esac
done"#;
/// Speaks as kimi does when its turn ends just as a steer is sent: it declines the steer.
const DECLINER: &str = r#"#!/bin/sh
reply() { echo '{"id": '"$1"', "result": '"$2"'}'; }
answer() {
  echo '{"method": "session/update", "params": {"sessionId": "s", "update": {"sessionUpdate": "agent_message_chunk", "content": {"text": "'"$1"'"}}}}'
  reply "$prompt" '{"stopReason": "end_turn"}'
}
while read -r line; do
  id=${line#*\"id\":}; id=${id%%,*}
  case $line in
    *_session/steering*) answer 'The first answer.'; reply "$id" '{"outcome": "promptRequired"}' ;;
    *'<steering>'*) prompt=$id; answer 'The steered answer.' ;;
    *session/prompt*) prompt=$id ;;
    *) reply "$id" '{"sessionId": "s", "_meta": {"steering": {"supported": true}}}' ;;
  esac
done"#;
const STEER: &str = "Use tabs instead";

/// dee takes steers in mid-turn, and ann does not.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.program("dee", LATE_READER);
    sandbox.agent("ann", r#"hold answer; echo "$MAGUI_AGENT" >> answer.txt; echo "Answer of $MAGUI_AGENT.""#);
    sandbox.configure(&format!("{NO_SANDBOX}\n[agents.dee]\ncli = 'claude'\ncommand = 'dee'"));
    sandbox
}

pub fn journal_has(sandbox: &Sandbox, event: &str) {
    until(event, || {
        let runs = std::fs::read_dir(sandbox.path("home/.local/state/magui/runs")).into_iter().flatten().flatten();
        runs.filter_map(|run| std::fs::read_to_string(run.path().join("events.jsonl")).ok())
            .any(|journal| journal.contains(event))
    });
}

/// Starts a run, and steers it while dee is in its turn.
fn steered(sandbox: &Sandbox, args: &[&str]) -> Child {
    let child = sandbox.spawn(&[args, &["--json"]].concat());
    journal_has(sandbox, "open_to_steers");
    has(&sandbox.run(&["steer", STEER]).exits(0).stdout, "gets it in this turn");
    journal_has(sandbox, "steers_given");
    child
}

fn finish(sandbox: &Sandbox, child: Child) -> Value {
    sandbox.release("answer");
    Ran::from(child.wait_with_output().unwrap()).exits(0).json()
}

fn turns_of<'a>(run: &'a Value, seat: &str) -> Vec<&'a Value> {
    run["turns"].as_array().unwrap().iter().filter(|turn| turn["seat"] == seat).collect()
}

#[test]
fn only_what_follows_a_steer_is_the_answer() {
    let sandbox = sandbox();
    let run = finish(&sandbox, steered(&sandbox, &["send", "dee", "Indent it"]));
    let [turn] = turns_of(&run, "dee")[..] else { panic!("{run}") };
    assert_eq!(turn["text"], "The steered answer.");
    assert_eq!(turn["steers"][0]["text"], STEER);
    assert_eq!(turn["steers"][0]["said_before"], "The first answer.");
    has(&sandbox.run(&["show"]).exits(0).stdout, "Steered in mid-turn at 2");
}

#[test]
fn a_steer_that_is_declined_as_the_turn_ends_extends_that_turn() {
    let sandbox = Sandbox::table();
    sandbox.program("dee", DECLINER);
    sandbox.configure("[agents.dee]\nprotocol = 'acp'\ncommand = 'dee'");
    let run = finish(&sandbox, steered(&sandbox, &["send", "dee", "Indent it"]));
    let [turn] = turns_of(&run, "dee")[..] else { panic!("{run}") };
    assert_eq!(turn["text"], "The steered answer.");
}

#[test]
fn a_builder_that_had_a_steer_in_mid_turn_is_not_sent_back_to_work() {
    let sandbox = sandbox();
    let run = finish(&sandbox, steered(&sandbox, &["route", "Indent it", "--agents=dee"]));
    assert_eq!(turns_of(&run, "dee").len(), 1, "{run}");
}

#[test]
fn a_steer_whose_turn_was_killed_goes_with_the_prompt_of_the_resume() {
    let sandbox = sandbox();
    let mut child = steered(&sandbox, &["send", "dee", "Indent it"]);
    signal(sandbox.host().unwrap(), Signal::KILL);
    child.wait().unwrap();
    sandbox.falls_silent();

    let run = sandbox.run(&["resume", "--json"]).exits(0).json();
    assert_eq!(run["result"]["answer"], "The answer to both.");
    assert_eq!(turns_of(&run, "dee").len(), 1, "{run}");
    assert_eq!(sandbox.read("told").lines().last().unwrap().matches(STEER).count(), 1);
}

#[test]
fn a_round_table_gives_a_steer_in_the_next_round_only_to_those_who_lack_it() {
    let sandbox = sandbox();
    let child = steered(&sandbox, &["round-table", "Indent?", "--agents=dee,ann", "--rounds=2"]);
    sandbox.release("answer");
    until("dee's second prompt", || sandbox.read("told").contains("this is round 2"));
    sandbox.called("ann round/2");
    assert_eq!(sandbox.read("told").matches(STEER).count(), 1);
    has(&sandbox.prompt("ann", "round/2"), STEER);
    has(&sandbox.transcript(), &format!("**Steering in mid-turn:** {STEER}\n\nThe steered answer."));
    sandbox.run(&["stop"]).exits(0);
    child.wait_with_output().unwrap();
}

#[test]
fn the_pane_says_that_a_steer_is_queued_and_the_agent_gets_it_next() {
    let sandbox = sandbox();
    let mut terminal = sandbox.open(&["send", "ann", "Indent it"]);
    sandbox.called("ann answer");
    terminal.see("s steer").press("s").see("Steer").press(STEER).press("\r").see("steer queued");
    lacks(&sandbox.prompt("ann", "answer"), STEER);
    sandbox.release("answer");
    sandbox.reaches("done");
    has(&sandbox.prompt("ann", "answer"), STEER);
}

#[test]
fn steering_needs_a_run_that_is_under_way() {
    has(&Sandbox::table().run(&["steer", STEER]).exits(2).stderr, "no run is under way here");
}
