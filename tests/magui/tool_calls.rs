//! What `show`, `--plain`, `--json` and transcripts say of tool calls and of the model.

use serde_json::json;

use crate::sandbox::Sandbox;
use crate::scripted::{MODEL, exits, says, starts, usual_work};
use crate::support::{has, lacks, text};

#[test]
fn json_has_each_calls_result_beside_the_titles() {
    let run = Sandbox::with_worker(&usual_work()).run(&["send", "worker", "Go", "--json"]).exits(0).json();
    let turn = &run["turns"][0];
    assert_eq!(turn["tools"], json!(["pytest", "Edit lib.py", "forgotten"]));
    let calls = turn["tool_calls"].as_array().unwrap();
    let endings: Vec<_> = calls.iter().map(|call| json!([call["status"], call["exit_code"]])).collect();
    assert_eq!(endings, [json!(["failed", 1]), json!(["ok", null]), json!(["unknown", null])]);
    has(text(&calls[0]["output"]), "3 failed, 9 passed");
    has(text(&calls[1]["diff"]), "-old line\n+new line\n");
}

#[test]
fn plain_progress_names_only_the_failed_calls() {
    let ran = Sandbox::with_worker(&usual_work()).run(&["send", "worker", "Go"]).exits(0);
    has(&ran.stderr, "\n  ✗ pytest · exit 1: 3 failed, 9 passed\n");
    lacks(&ran.stderr, "lib.py");
}

#[test]
fn show_has_each_call_with_its_output_or_diff() {
    let sandbox = Sandbox::with_worker(&usual_work());
    sandbox.run(&["send", "worker", "Go"]).exits(0);
    let shown = sandbox.run(&["show"]).exits(0).stdout;
    has(&shown, "✗ `pytest` · exit 1\n\n```text\ncollected 12 items\n3 failed");
    has(&shown, "✓ `Edit lib.py` · +2 -1\n\n```diff\n");
    has(&shown, "○ `forgotten` · no result\n\nAll done.");
}

#[test]
fn show_leaves_out_the_middle_of_a_long_output() {
    let output: String = (1..=100).map(|number| format!("row {number}\n")).collect();
    let sandbox = Sandbox::with_worker(&[starts("seq"), exits("seq", 0, &output), says("Done.")]);
    sandbox.run(&["send", "worker", "Go"]).exits(0);
    has(&sandbox.run(&["show"]).exits(0).stdout, "row 10\n[60 lines left out: see `magui show --json`]\nrow 71\n");
}

#[test]
fn progress_show_and_json_name_the_model() {
    let sandbox = Sandbox::with_worker(&[says("Hello.")]);
    has(&sandbox.run(&["send", "worker", "Go"]).exits(0).stderr, &format!(", {MODEL})"));
    has(&sandbox.run(&["show"]).exits(0).stdout, &format!("Model: `{MODEL}`\n"));
    assert_eq!(sandbox.newest()["turns"][0]["model"], MODEL);
}

#[test]
fn a_round_tables_minutes_name_the_model_as_plain_text() {
    let sandbox = Sandbox::with_worker(&[says("Spaces.")]);
    sandbox.name_model("<b>x`y\x1b[31m\n# z");
    sandbox.round_table(&["--agents=worker,ann", "--rounds=1"]);
    has(&sandbox.transcript(), "### worker (Cook)\n\nModel: `` <b>x`y # z ``\n\nSpaces.");
}
