//! Retries, limits, and the sums.

use serde_json::{Value, json};

use crate::dashboard::{AFTER_ROUND_1, open_table};
use crate::sandbox::{PANELIST, Sandbox};
use crate::support::{MAGUI, has, lacks, text, turn};

/// Speaks enough of claude's protocol to report tokens and, with `cost`, a cost for each turn.
fn metered(sandbox: &Sandbox, name: &str, cost: Option<f64>) {
    let mut result = json!({"type": "result", "subtype": "success", "result": "Yes.", "usage": {"input_tokens": 1000, "output_tokens": 100}});
    result["model_usage_since_last_result"] = json!(cost.map(|cost| json!({"m": {"costUSD": cost}})));
    sandbox.program(name, &format!("#!/bin/sh\nread -r hello; echo '{{\"type\":\"control_response\"}}'\nwhile read -r prompt; do echo '{result}'; done"));
}

#[test]
fn only_passing_failures_and_timeouts_are_retried() {
    for (script, calls, status) in [
        ("echo 'HTTP 503: overloaded' >&2; exit 1", 3, "failed"),
        ("sleep 999", 3, "timeout"),
        ("echo '401 Unauthorized' >&2; exit 1", 1, "failed"),
        ("echo 'unknown model: gpt-9' >&2; exit 1", 1, "failed"),
        ("echo 'syntax error' >&2; exit 1", 1, "failed"),
        (
            "[ -e $SANDBOX/once ] || { : > $SANDBOX/once; echo '429 Too Many Requests' >&2; exit 1; }; echo fine",
            2,
            "ok",
        ),
    ] {
        let sandbox = Sandbox::table();
        sandbox.agent("ann", script);
        let run = sandbox
            .run(&[
                "send",
                "ann",
                "Hello",
                "--json",
                if status == "timeout" { "--timeout=0.1" } else { "--timeout=60" },
            ])
            .json();
        assert_eq!(
            (&run["calls"], &run["turns"][0]["attempts"], text(&run["turns"][0]["status"])),
            (&json!(calls), &json!(calls), status),
            "{script}"
        );
    }
}

#[test]
fn an_agent_at_its_usage_limit_is_parked_and_not_called_again() {
    let sandbox = Sandbox::table();
    sandbox.agent("cy", "echo 'usage limit reached' >&2; exit 1");
    let run = sandbox.round_table(&[]);
    assert_eq!((sandbox.count("cy round/1"), sandbox.count("cy round/2")), (1, 0));
    has(text(&turn(&run, "round/2", "cy")["error"]), "parked: exit code 1: usage limit reached");
}

#[test]
fn a_parked_seat_can_be_retried_or_handed_over_with_its_conversation() {
    let sandbox = Sandbox::table();
    sandbox.agent(
        "cy",
        &format!("[ $MAGUI_STEP = round/1 ] || {{ echo 'usage limit reached' >&2; exit 1; }}; {PANELIST}"),
    );
    let mut terminal = open_table(&sandbox);
    terminal.press("c").see(AFTER_ROUND_1).press("c").see("synthesis/2?").see("‖ parked").see("r retry cy");
    terminal.press("r").see_no("‖ parked").press("c").see("synthesis/3?").see("‖ parked");
    assert_eq!(sandbox.count("cy round/3"), 1);

    terminal.press("h").see("Hand cy · Pilot to").press("jj\r").see("3 mod · Pilot").press("c").see("synthesis/4?");
    has(&sandbox.whole_prompt("mod", "round/4"), "<earlier-reply>\nwords of cy in round/1");
    assert_eq!(turn(&sandbox.newest(), "round/4", "cy")["agent"], "mod");
}

#[test]
fn max_calls_counts_failed_attempts_and_an_unattended_run_stops_and_can_be_resumed() {
    let sandbox = Sandbox::table();
    sandbox.agent("cy", "echo 'HTTP 503' >&2; exit 1");
    let ran = sandbox.run(&["round-table", "Tabs?", "--json", "--max-calls=5"]).exits(1);
    assert_eq!((text(&ran.json()["status"]), sandbox.calls().len()), ("stopped", 5));
    has(&ran.stderr, "out of budget: 5 calls made");
    sandbox.run(&["resume"]).exits(1);
    assert_eq!(sandbox.calls().len(), 5);
    assert_eq!(sandbox.run(&["resume", "--json", "--max-calls=50"]).exits(0).json()["status"], "done");
    assert_eq!(sandbox.count("ann round/1"), 1);
}

#[test]
fn at_a_limit_the_dashboard_asks() {
    let sandbox = Sandbox::table();
    let mut terminal = sandbox.open(&["round-table", "Tabs?", "--max-calls=2"]);
    terminal
        .see("Start with")
        .press("c")
        .see("Out of budget: 2 calls made")
        .press("a")
        .see("Out of budget: 4 calls made");
    terminal.press("R").see("■ stopped").see("gave no summary").press("q").exits(0);
    assert_eq!(sandbox.calls().len(), 4);
}

#[test]
fn max_cost_counts_reported_and_priced_usage_and_names_what_it_cannot_see() {
    let sandbox = Sandbox::table();
    metered(&sandbox, "paid", Some(0.25));
    metered(&sandbox, "free", None);
    let wrap = |name: &str, program: &str| format!("[agents.{name}]\ncli = 'claude'\ncommand = '{program}'\n");
    sandbox.configure(
        &[
            wrap("reported", "paid"),
            wrap("unpriced", "free"),
            wrap("priced", "free"),
            "price = { input = 100, output = 1000 }".into(),
        ]
        .concat(),
    );
    let ran = sandbox
        .run(&["round-table", "Tabs?", "--json", "--agents=reported,priced,unpriced", "--rounds=9", "--max-cost=0.8"])
        .exits(1);
    has(&ran.stderr, "$0.90 spent, and the limit is $0.80");
    ["cannot see what unpriced costs", "cannot see what mod costs"].iter().for_each(|note| has(&ran.stderr, note));
    lacks(&ran.stderr, "cannot see what priced");

    let cost = |flags: &[&str]| sandbox.run(&[&["cost", "--json"], flags].concat()).exits(0).json();
    let figures =
        |row: &Value| (text(&row["name"]).to_owned(), row["calls"].as_u64().unwrap(), row["cost_usd"].as_f64());
    let rows: Vec<_> = cost(&[])["rows"].as_array().unwrap().iter().map(figures).collect();
    assert_eq!(rows[..2], [("reported".into(), 2, Some(0.5)), ("priced".into(), 2, Some(0.4))]);
    assert!(rows.contains(&("unpriced".into(), 2, None)));
    assert_eq!(figures(&cost(&["--by=cli", "--since=1h"])["rows"][0]), ("claude".into(), 6, Some(0.9)));
    assert_eq!(cost(&["--by=workflow"])["rows"][0]["input_tokens"], 6000);
    assert_eq!(
        (cost(&["--by=day"])["total"]["calls"].clone(), cost(&["--since=2999-01-01"])["rows"].clone()),
        (json!(8), json!([]))
    );
    has(&sandbox.run(&["cost"]).exits(0).stdout, "$0.90 + 4 calls of unknown cost");
}

#[test]
fn a_quota_spans_runs_and_warns_at_80_and_95_percent() {
    let sandbox = Sandbox::table();
    sandbox.configure("[agents.rationed]\ncommand = 'ann'\nquota = { requests = 5, window = '5h' }");
    let said: Vec<String> = (0..5).map(|_| sandbox.run(&["send", "rationed", "Hello"]).exits(0).stderr).collect();
    lacks(&said[2], "quota");
    has(&said[3], "rationed has used 80% of its quota: 4 of 5 requests in 5h");
    has(&said[4], "100%");
    assert_eq!(sandbox.run(&["status", "--json"]).json()["quotas"][0]["used"], 5);
}

#[test]
fn an_agent_that_calls_magui_cannot_nest_without_bound() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", &format!("{MAGUI} send ann again"));
    has(&sandbox.run(&["send", "ann", "Hello"]).exits(1).stderr, "its agents cannot start more runs");
    assert_eq!(sandbox.calls().len(), 2);
}

#[test]
fn the_transcript_says_why_a_run_ended_and_stop_wraps_up_one_that_is_out_of_budget() {
    let sandbox = Sandbox::table();
    sandbox.run(&["round-table", "Tabs?", "--max-calls=4"]).exits(1);
    let early = sandbox.transcript();
    has(&early, "**The run ended early:** out of budget: 4 calls made");
    has(&sandbox.run(&["stop"]).exits(0).stdout, "words of ann in round/1");
    assert_eq!(
        (sandbox.calls().len(), &sandbox.newest()["error"], &sandbox.newest()["warnings"]),
        (4, &Value::Null, &json!([]))
    );
    has(sandbox.transcript().strip_prefix(&early).unwrap(), "The user stopped the discussion here.");
}

#[test]
fn a_budget_of_no_calls_announces_and_writes_nothing() {
    let sandbox = Sandbox::table();
    lacks(&sandbox.run(&["round-table", "Tabs?", "--max-calls=0"]).exits(1).stderr, "asking");
    assert_eq!(std::fs::read_dir(sandbox.path("project")).unwrap().count(), 0);
}

#[test]
fn stop_at_the_budget_question_stops() {
    let sandbox = Sandbox::table();
    let mut terminal = sandbox.open(&["round-table", "Tabs?", "--max-calls=4"]);
    terminal.see("Start with").press("c").see("Out of budget").press("x").see("■ stopped").press("q").exits(0);
    assert_eq!(sandbox.calls().len(), 4);
}
