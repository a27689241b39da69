//! A subscription's limits, as claude and codex pass them on from the server's headers.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::rig::{Rig, inside};
use crate::support::has;

/// The headers of both makers, for a five-hour window.
fn headers(percent: u32, reset: i64) -> Value {
    json!({
        "anthropic-ratelimit-unified-status": if percent < 100 { "allowed" } else { "rejected" },
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-reset": reset,
        "anthropic-ratelimit-unified-5h-reset": reset,
        "anthropic-ratelimit-unified-5h-utilization": f64::from(percent) / 100.0,
        "x-codex-primary-used-percent": percent,
        "x-codex-primary-window-minutes": 300,
        "x-codex-primary-reset-at": reset,
    })
}

/// The agent runs a command, meets its limit, and answers after the reset.
fn waits_in_mid_turn(rig: &Rig, agent: &str, api: &str) {
    let reset = Timestamp::now().as_second() + 8;
    let spent = json!({"type": "usage_limit_reached", "resets_at": reset});
    rig.rules(json!([
        {"api": api, "times": 1, "shell": "echo $((6 * 7))th-result"},
        {"api": api, "times": 1, "status": 429, "error": spent, "headers": headers(100, reset)},
        {"text": "Finished.", "headers": headers(3, reset + 18_000)},
    ]));
    let run = rig.run(&["send", agent, "Hello", "--on-limit", "wait", "--json"]).exits(0).json();
    assert_eq!((&run["turns"][0]["text"], &run["calls"]), (&json!("Finished."), &json!(2)), "{agent}");
    has(&rig.requests().last().unwrap().body(), "42th-result");
    let resets_at = Timestamp::from_second(reset + 18_000).unwrap();
    let window = json!({"window": "5h", "model": null, "percent": 3, "resets_at": resets_at});
    assert_eq!(run["seats"][0]["subscription"], json!([window]), "{agent}");
}

#[test]
fn claude_and_codex_wait_for_the_reset_and_go_on_in_their_conversations() {
    inside(|rig| {
        // With an API key, claude has no subscription to report on.
        rig.vars.retain(|(name, _)| name != "ANTHROPIC_API_KEY");
        rig.vars.push(("CLAUDE_CODE_OAUTH_TOKEN".to_owned(), "made-up".to_owned()));
        waits_in_mid_turn(rig, "claude", "anthropic");
        waits_in_mid_turn(rig, "codex", "responses");
    });
}
