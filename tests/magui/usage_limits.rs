//! A subscription's use, and what a seat does when it is spent.

use std::process::Child;

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, signal};
use crate::support::{MAGUI, Ran, Terminal, has, text, turn, until};

/// Far enough away that no test reaches it.
const RESET: &str = "2097-01-09T20:07:00Z";
const RESET_IN_WORDS: &str = "Wed 9 Jan at 20:07";

/// It speaks claude's protocol, and takes its reply from the file `next-AGENT`, once, or else from `usual`.
const SUBSCRIBER: &str = r#"#!/bin/sh
case $1 in --version) echo 2.1.0; exit;; auth) echo '{"loggedIn": true}'; exit;; esac
read -r hello; echo '{"type":"control_response"}'
while read -r prompt; do
  echo "$MAGUI_AGENT asked" >> "$SANDBOX/calls"
  reply=$(cat "$SANDBOX/next-$MAGUI_AGENT" 2>/dev/null || cat "$SANDBOX/usual"); rm -f "$SANDBOX/next-$MAGUI_AGENT"
  echo "$reply"
done"#;

fn reply(share: f64, reset: Timestamp) -> String {
    let is_spent = share >= 1.0;
    let info = json!({
        "status": if is_spent { "rejected" } else { "allowed" }, "rateLimitType": "five_hour",
        "resetsAt": reset.as_second(), "unifiedWindows": {"five_hour": {"utilization": share, "resetsAt": reset.as_second()}},
    });
    let words = if is_spent { "You've hit your 5-hour limit" } else { "Words of sub." };
    let result = json!({"type": "result", "subtype": "success", "is_error": is_spent, "result": words});
    format!("{}\n{result}\n", json!({"type": "rate_limit_event", "rate_limit_info": info}))
}

/// The roster is sub, which has used this share of its subscription, and then ann.
fn subscribed(share: f64, settings: &str) -> Sandbox {
    let mut sandbox = Sandbox::repository();
    sandbox.vars.push(("TZ".to_owned(), "UTC0".to_owned()));
    sandbox.program("sub", SUBSCRIBER);
    sandbox.write("usual", reply(share, RESET.parse().unwrap()));
    let tables = "[agents.sub]\ncli = 'claude'\ncommand = 'sub'\n[agents.ann]\ncommand = 'ann'";
    sandbox.write_config(&format!("roster = ['sub', 'ann']\n{settings}\n{tables}"));
    sandbox
}

/// sub's next call meets the limit, and those after it are answered.
fn spent_once(settings: &str) -> Sandbox {
    let sandbox = subscribed(0.01, settings);
    sandbox.write("next-sub", reply(1.0, RESET.parse().unwrap()));
    sandbox
}

fn send(sandbox: &Sandbox) -> Ran {
    sandbox.run(&["send", "sub", "Hello", "--json"])
}

const ASK: [&str; 3] = ["ask", "Tabs or spaces?", "--no-synth"];

fn ask(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.run(&[&ASK[..], &["--json"], flags].concat()).exits(0).json()
}

fn answer_of<'a>(run: &'a Value, seat: &str) -> &'a Value {
    turn(run, "answer", seat)
}

fn until_answered(sandbox: &Sandbox) {
    until("an answer from sub's seat", || answer_of(&sandbox.newest(), "sub")["status"] == "ok");
}

/// A run in which ann has answered and sub waits.
fn waiting() -> (Sandbox, Child) {
    waiting_beside("ann")
}

fn waiting_beside(other: &str) -> (Sandbox, Child) {
    let sandbox = spent_once("on_limit = 'wait'\n[agents.twin]\ncli = 'claude'\ncommand = 'sub'");
    let owner = sandbox.spawn(&[&ASK[..], &["--json", &format!("--agents=sub,{other}")]].concat());
    sandbox.called("sub asked");
    sandbox.reaches("waiting");
    until("the other's answer", || sandbox.newest()["turns"].as_array().unwrap().len() == 2);
    (sandbox, owner)
}

fn after_a_restart() -> Sandbox {
    let (sandbox, mut owner) = waiting();
    sandbox.processes().into_iter().for_each(|(pid, _)| signal(pid, Signal::KILL));
    owner.wait().unwrap();
    sandbox.falls_silent();
    sandbox
}

/// Moves the reset in the run's journal into the past.
fn pass_the_reset(sandbox: &Sandbox) {
    let journal = sandbox.run_folder().join("events.jsonl");
    std::fs::write(&journal, std::fs::read_to_string(&journal).unwrap().replace("2097-", "2017-")).unwrap();
}

/// ann has answered, and the user is asked about sub.
fn at_the_question(sandbox: &Sandbox) -> Terminal {
    let mut terminal = sandbox.open(&ASK);
    terminal.see(&format!("sub has reached its usage limit, which resets on {RESET_IN_WORDS}.")).see("✓ done");
    terminal
}

#[test]
fn status_shows_what_a_turn_reported() {
    let sandbox = subscribed(0.42, "");
    let windows = json!([{"window": "5h", "model": null, "percent": 42, "resets_at": RESET}]);
    assert_eq!(send(&sandbox).exits(0).json()["seats"][0]["subscription"], windows);
    let status = sandbox.run(&["status", "--json"]).json();
    assert_eq!((text(&status["subscriptions"][0]["agent"]), &status["subscriptions"][0]["windows"]), ("sub", &windows));
    has(&sandbox.run(&["status"]).stdout, &format!("sub           5h     42%   {RESET_IN_WORDS}"));
}

#[test]
fn the_pane_and_the_inbox_show_the_use() {
    let sandbox = subscribed(0.42, "");
    sandbox
        .open(&["send", "sub", "Hello"])
        .see("42% of 5h · resets 9 Jan")
        .press("I")
        .see("sub 42% of 5h, resets 9 Jan");
}

#[test]
fn route_and_the_moderator_avoid_a_subscription_that_is_nearly_spent() {
    let sandbox = subscribed(0.96, "");
    let picks = || {
        let routed = sandbox.run(&["route", "Do it", "--dry-run", "--json"]).exits(0).json();
        [routed["result"]["picked"].clone(), sandbox.run(&["status", "--json"]).json()["moderator"].take()]
    };
    assert_eq!(picks(), ["sub", "sub"]);
    has(&send(&sandbox).exits(0).stderr, "sub has used 96% of its 5h limit");
    assert_eq!(picks(), ["ann", "ann"]);
}

#[test]
fn a_moderator_that_the_user_named_stays() {
    let sandbox = subscribed(0.96, "moderator = 'sub'");
    send(&sandbox).exits(0);
    assert_eq!(sandbox.run(&["status", "--json"]).json()["moderator"], "sub");
}

#[test]
fn an_unattended_run_parks_the_seat_unless_told_otherwise() {
    let sandbox = spent_once("");
    has(&ask(&sandbox, &[])["seats"].to_string(), r#""parked":"You've hit your 5-hour limit""#);
    assert_eq!(sandbox.calls(), ["ann answer", "sub asked"]);
}

#[test]
fn on_limit_hands_the_seat_over() {
    let run = ask(&spent_once(""), &["--on-limit", "hand-over"]);
    assert_eq!((text(&answer_of(&run, "sub")["agent"]), text(&answer_of(&run, "sub")["status"])), ("ann", "ok"));
    has(&run["warnings"].to_string(), "sub reached its usage limit, so ann takes the seat.");
}

#[test]
fn a_seat_is_not_handed_back_to_an_agent_that_is_spent() {
    let sandbox = Sandbox::table();
    ["ann", "bob", "mod"].iter().for_each(|name| sandbox.agent(name, "echo 'usage limit reached' >&2; exit 1"));
    let run =
        sandbox.run(&[&ASK[..], &["--agents=ann,bob", "--on-limit=hand-over", "--json"]].concat()).exits(1).json();
    assert!(run["calls"].as_u64().unwrap() <= 6, "each of two seats tries each of three agents once at most: {run}");
}

#[test]
fn a_waiting_seat_is_asked_again_after_the_reset() {
    let sandbox = subscribed(0.01, "on_limit = 'wait'");
    let reset = Timestamp::from_second(Timestamp::now().as_second() + 2).unwrap();
    sandbox.write("next-sub", reply(1.0, reset));
    let run = send(&sandbox).exits(0).json();
    assert_eq!((text(&run["turns"][0]["text"]), &run["calls"]), ("Words of sub.", &json!(2)));
    assert!(Timestamp::now() >= reset);
}

#[test]
fn a_limit_with_no_known_reset_is_not_waited_for() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "echo 'Your credit balance is too low' >&2; exit 1");
    let run = sandbox.run(&["send", "ann", "Hello", "--on-limit=wait", "--json"]).exits(1).json();
    has(text(&run["seats"][0]["parked"]), "credit balance");
}

#[test]
fn a_waiting_run_lets_its_idle_agents_go() {
    let (sandbox, mut owner) = waiting_beside("twin");
    until("only magui is left", || {
        sandbox.processes().iter().all(|(_, command)| command.starts_with(MAGUI) || command.contains("magui host"))
    });
    owner.kill().unwrap();
    owner.wait().unwrap();
}

#[test]
fn a_waiting_run_shows_its_time_after_a_restart() {
    let sandbox = after_a_restart();
    let listed = sandbox.run(&["runs", "--json"]).json()[0].take();
    assert_eq!((text(&listed["status"]), text(&listed["waits_until"])), ("waiting", RESET));
    has(&sandbox.run(&["runs"]).stdout, "waiting until 9 Jan, needs a resume");
}

#[test]
fn a_resume_after_the_reset_makes_only_the_call_that_is_left() {
    let sandbox = after_a_restart();
    pass_the_reset(&sandbox);
    let run = sandbox.run(&["resume", "--json"]).exits(0).json();
    assert_eq!(answer_of(&run, "sub")["text"], "Words of sub.");
    assert_eq!(sandbox.calls(), ["ann answer", "sub asked", "sub asked"]);
}

#[test]
fn a_run_that_is_resumed_from_the_inbox_before_the_reset_goes_on_waiting() {
    let sandbox = after_a_restart();
    let mut terminal = sandbox.open(&[]);
    terminal.see("◆ resume it").see(RESET_IN_WORDS).press("r").see("‖ 1 waiting").see("goes on by itself");
    sandbox.run(&["stop"]).exits(0);
    assert_eq!(sandbox.calls(), ["ann answer", "sub asked"]);
}

#[test]
fn a_resume_can_hand_a_waiting_seat_over() {
    let run = after_a_restart().run(&["resume", "--on-limit=hand-over", "--json"]).exits(0).json();
    assert_eq!(answer_of(&run, "sub")["agent"], "ann");
}

#[test]
fn an_interrupted_wait_exits_130() {
    let (_sandbox, owner) = waiting();
    signal(owner.id(), Signal::INT);
    assert_eq!(Ran::from(owner.wait_with_output().unwrap()).exits(130).json()["waits_until"], RESET);
}

#[test]
fn the_user_can_wait_and_then_try_at_once() {
    let sandbox = spent_once("");
    let mut terminal = at_the_question(&sandbox);
    terminal.press("c").see("‖ waiting until 9 Jan").see("r retry sub").press("r");
    until_answered(&sandbox);
    assert_eq!(sandbox.calls(), ["ann answer", "sub asked", "sub asked"]);
}

#[test]
fn the_user_can_hand_the_seat_over() {
    let sandbox = spent_once("");
    let mut terminal = at_the_question(&sandbox);
    terminal.see("h hand over to ann").press("h");
    until_answered(&sandbox);
    assert_eq!(answer_of(&sandbox.newest(), "sub")["agent"], "ann");
}

#[test]
fn a_question_that_was_left_open_is_answered_from_the_inbox_with_no_new_call() {
    let sandbox = spent_once("idle_timeout = 0.01");
    at_the_question(&sandbox).press("d").exits(0);
    sandbox.falls_silent();
    let mut terminal = sandbox.open(&[]);
    terminal.see("c wait for the reset").press("c").see("‖ 1 waiting");
    assert_eq!(sandbox.calls(), ["ann answer", "sub asked"]);
}
