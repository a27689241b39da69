//! The agents and models on the form that starts a run.

use serde_json::Value;

use super::AT_CAST;
use crate::sandbox::{MODERATOR, PANELIST, Sandbox};
use crate::support::Terminal;

const TO_AGENTS: &str = "\x1b[Z";
/// An ACP server that has two models, and takes no turn.
const LISTER: &str = r#"#!/bin/sh
models='[{"modelId": "large", "name": "The clever one"}, {"modelId": "small"}]'
read -r line; echo '{"id": 1, "result": {}}'
read -r line; echo '{"id": 2, "result": {"sessionId": "s", "models": {"availableModels": '"$models"'}}}'
read -r line
"#;

/// No roster is named, so every table is seated.
fn without_a_roster() -> Sandbox {
    let sandbox = Sandbox::empty();
    ["ann", "bob", "cy"].iter().for_each(|name| sandbox.agent(name, PANELIST));
    sandbox.agent("ann", &format!("case $MAGUI_STEP in cast) {MODERATOR} ;; *) {PANELIST} ;; esac"));
    sandbox.write_config(&["ann", "bob", "cy"].map(|name| format!("[agents.{name}]\ncommand = '{name}'\n")).concat());
    sandbox
}

fn start_without_bob(sandbox: &Sandbox) {
    let mut terminal = sandbox.open(&[]);
    terminal.see("[x] bob").press("Why?").press(TO_AGENTS).press("\x1b[C ").see("[ ] bob").press("\r").see(AT_CAST);
    terminal.press("I").see("n new run").press("q").exits(0);
}

fn open_form(sandbox: &Sandbox) -> Terminal {
    let mut terminal = sandbox.open(&[]);
    terminal.see("n new run").press("n");
    terminal
}

fn with_lister() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.program("lister", LISTER);
    sandbox.write_config("[agents.lister]\nprotocol = 'acp'\ncommand = 'lister'");
    sandbox
}

#[test]
fn with_no_roster_the_ticks_of_the_last_run_come_back() {
    let sandbox = without_a_roster();
    start_without_bob(&sandbox);
    open_form(&sandbox).see("[x] ann  [x] cy  [ ] bob");
}

#[test]
fn the_ticks_do_not_change_who_a_command_seats() {
    let sandbox = without_a_roster();
    start_without_bob(&sandbox);
    assert_eq!(sandbox.run(&["status", "--json"]).exits(0).json()["roster"], Value::from(["ann", "bob", "cy"]));
}

#[test]
fn a_roster_in_the_settings_is_not_replaced_by_the_ticks() {
    let sandbox = Sandbox::table();
    start_without_bob(&sandbox);
    open_form(&sandbox).see("[x] ann  [x] bob  [x] cy");
}

#[test]
fn the_number_of_calls_follows_the_ticks() {
    let sandbox = Sandbox::table();
    let mut terminal = sandbox.open(&[]);
    terminal.see("Expect 4 calls for each round").press(TO_AGENTS).press(" ").see("Expect 3 calls for each round");
}

#[test]
fn a_model_is_chosen_from_those_that_the_agent_lists() {
    let sandbox = with_lister();
    let mut terminal = sandbox.open(&[]);
    terminal.see("[x] lister").press(TO_AGENTS).press("m").see("The clever one").press("clever\r");
    terminal.see("[x] lister (Large)");
}

#[test]
fn a_model_that_is_not_listed_can_be_typed() {
    let sandbox = with_lister();
    sandbox.open(&[]).see("[x] lister").press(TO_AGENTS).press("mhuge\r").see("[x] lister (Huge)");
}

#[test]
fn models_are_listed_as_entries_of_a_roster() {
    let listed = with_lister().run(&["agents", "--models"]).exits(0).stdout;
    assert_eq!(
        listed.lines().skip(1).map(str::trim_end).collect::<Vec<_>>(),
        ["lister:large  The clever one", "lister:small"]
    );
}

#[test]
fn an_agent_that_cannot_list_its_models_is_a_failure() {
    let sandbox = with_lister();
    sandbox.program("lister", "#!/bin/sh\necho broken >&2; exit 1");
    let listed = sandbox.run(&["agents", "--models", "--json"]).exits(1).json();
    crate::support::has(listed[0]["problem"].as_str().unwrap(), "lister did not list its models");
}

#[test]
fn the_command_of_a_project_that_is_not_trusted_is_not_started_for_its_models() {
    let sandbox = Sandbox::empty();
    sandbox.program("lister", LISTER);
    sandbox.write("project/magui.toml", "[agents.lister]\nprotocol = 'acp'\ncommand = 'lister'");
    assert_eq!(sandbox.run(&["agents", "--models", "--json"]).exits(0).json(), serde_json::json!([]));
}
