use serde_json::Value;

use super::saying;
use crate::sandbox::Sandbox;
use crate::support::{has, lacks, text};

fn tagged(more_for_ann: &str) -> Sandbox {
    let sandbox = Sandbox::repository();
    retag(&sandbox, more_for_ann);
    sandbox.agent("mod", &saying(r#"{"agent": "cy", "reason": "It knows pages.", "confidence": 0.8}"#));
    for name in ["ann", "bob", "cy"] {
        sandbox.agent(name, r#"echo $MAGUI_AGENT > "by-$MAGUI_AGENT"; echo "$MAGUI_AGENT did it""#);
    }
    sandbox
}

fn retag(sandbox: &Sandbox, more_for_ann: &str) {
    sandbox.write_config(&format!(
        "roster = ['ann', 'bob', 'cy']\nmoderator = 'mod'\nretry_delay = 0\nagents.mod.command = 'mod'
        [agents.ann]\ncommand = 'ann'\ntags = {{ Rust = 1 }}\n{more_for_ann}
        [agents.bob]\ncommand = 'bob'\ntags = {{ rust = 0.6 }}\npriority = 6
        [agents.cy]\ncommand = 'cy'\ntags = {{ frontend = 0.9 }}"
    ));
}

fn dry_run(sandbox: &Sandbox, task: &str) -> Value {
    sandbox.run(&["route", task, "--dry-run", "--json"]).exits(0).json()["result"].take()
}

#[test]
fn a_dry_run_scores_by_whole_words_and_calls_nobody() {
    let sandbox = tagged("");
    for (task, agent) in [
        ("Port it to Rust", "ann"),
        ("用Rust重写", "ann"),
        ("Can I trust it?", "bob"),
        ("修改登录按钮", "cy"),
        ("Move the BUTTONS", "cy"),
    ] {
        assert_eq!(dry_run(&sandbox, task)["picked"], agent, "{task}");
    }
    let table = sandbox.run(&["route", "Port it to Rust", "--dry-run"]).exits(0).stdout;
    has(&table, "ann    0.925  1.00  5         rust\nbob    0.640  0.60  6         rust\ncy     0.175  0.00  5\n");
    assert_eq!(sandbox.calls(), [""; 0]);
}

#[test]
fn quota_context_and_health_count() {
    let sandbox = tagged("context = 5");
    let ann = |factor: &str| {
        let result = dry_run(&sandbox, "Port the whole of it to Rust");
        assert_eq!(result["picked"], "bob");
        result["scores"].as_array().unwrap().iter().find(|score| score["agent"] == "ann").unwrap()[factor].clone()
    };
    assert_eq!(ann("context"), 0.0);
    has(&sandbox.run(&["route", "Port the whole of it to Rust", "--agents=ann"]).exits(1).stderr, "no agent can take");

    retag(&sandbox, "quota = { requests = 5, window = '1h' }");
    (0..4).for_each(|_| _ = sandbox.run(&["send", "ann", "Hi"]).exits(0));
    assert_eq!(ann("quota"), 0.5);
    sandbox.agent("ann", "exit 1");
    sandbox.run(&["send", "ann", "Hi"]).exits(1);
    assert_eq!(ann("quota"), 0.0);
    retag(&sandbox, "");
    assert_eq!(ann("health"), 0.5);
}

#[test]
fn the_built_in_clis_ship_with_tags_and_a_broken_one_comes_last() {
    let sandbox = Sandbox::empty();
    ["claude", "codex", "gemini"].iter().for_each(|cli| sandbox.program(cli, "#!/bin/sh\necho 1.0.0"));
    for (task, agent) in [
        ("fix the login button styling", "gemini"),
        ("add an API endpoint", "codex"),
        ("设计系统架构", "claude"),
        ("Hello", "claude"),
    ] {
        assert_eq!(dry_run(&sandbox, task)["picked"], agent, "{task}");
    }
    sandbox.write("home/.claude.json", "{\"a\": 1}");
    sandbox.write("home/.gemini/settings.json", "{\"a\": 1}");
    sandbox.program("gemini", "#!/bin/sh\nexit 1");
    assert_eq!(dry_run(&sandbox, "fix the css")["picked"], "claude");
}

#[test]
fn the_moderators_pick_works_in_a_worktree_and_apply_delivers() {
    let sandbox = tagged("");
    let ran = sandbox.run(&["route", "Port it to Rust", "--plain"]).exits(0);
    has(&ran.stderr, "cy, picked by the moderator with confidence 80%. It knows pages.");
    has(&ran.stdout, "cy did it\n\nThe work is on the branch `magui/route-");
    has(&sandbox.prompt("mod", "route"), "- `ann`: ann, score 0.925. Tags: rust 1.\n");
    assert_eq!(sandbox.git(&["status", "--short"]), "");
    sandbox.run(&["apply"]).exits(0);
    assert_eq!(sandbox.read("project/by-cy"), "cy\n");
}

#[test]
fn the_scores_stand_in_for_the_moderator_and_the_next_best_for_a_failure() {
    let sandbox = tagged("");
    sandbox.agent("mod", &saying(r#"{"agent": "nobody"}"#));
    sandbox.agent("ann", "echo half > by-ann; exit 1");
    let result = &sandbox.run(&["route", "Port it to Rust", "--apply", "--json"]).exits(0).json()["result"];
    assert_eq!(
        ["picked", "picked_by", "agent", "answer"].map(|key| text(&result[key])),
        ["ann", "scores", "bob", "bob did it"]
    );
    assert_eq!(sandbox.git(&["status", "--short"]), "?? by-bob");

    ["bob", "cy"].iter().for_each(|name| sandbox.agent(name, "exit 1"));
    sandbox.run(&["route", "Port it to Rust"]).exits(1);
    sandbox.agent("cy", "echo No change is needed.");
    assert_eq!(sandbox.run(&["resume"]).exits(0).stdout, "No change is needed.\n");
}

#[test]
fn the_dashboard_shows_the_diff_and_one_key_applies_it() {
    let sandbox = tagged("");
    let mut terminal = sandbox.open(&["route", "Move the button"]);
    terminal.see("Apply this to your files?").press("v").see("by-cy");
    lacks(&sandbox.read("project/by-cy"), "cy");
    terminal.press("a").see("✓ done").press("q").exits(0);
    assert_eq!(sandbox.read("project/by-cy"), "cy\n");
}

#[test]
fn work_that_was_stopped_is_called_unfinished() {
    let sandbox = Sandbox::repository();
    sandbox.agent("ann", "echo x > half.txt; : > \"$SANDBOX/begun\"; hold never");
    let route = sandbox.spawn(&["route", "Build it", "--agents=ann", "--apply"]);
    crate::support::until("the file", || sandbox.path("begun").exists());
    has(&sandbox.run(&["stop"]).exits(0).stdout, "the work is unfinished");
    assert_eq!(route.wait_with_output().unwrap().status.code(), Some(1));
    assert!(!sandbox.path("project/half.txt").exists());
    has(&sandbox.run(&["apply"]).exits(0).stdout, "may be unfinished");
}
