//! Under macOS's default limit of 256 open files.

use std::process::Command;

use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::support::{MAGUI, Ran};

fn run_with_few_files(sandbox: &Sandbox, args: &[&str]) -> Value {
    let mut shell = Command::new(sandbox.path("bin/sh"));
    shell.env_clear().envs(sandbox.command(&[]).get_envs().map(|(name, value)| (name, value.unwrap())));
    shell.args(["-c", r#"ulimit -Sn 256; exec "$0" "$@""#, MAGUI]).args(args).current_dir(sandbox.path("project"));
    Ran::from(shell.output().unwrap()).exits(0).json()
}

#[test]
fn sixty_four_agents_answer_at_once() {
    let sandbox = Sandbox::empty();
    // Each waits until the last has started, so that all of them are open together.
    let script = r#"while set -- "$SANDBOX"/prompts/*; [ $# -lt 64 ]; do sleep 0.2; done; echo here"#;
    sandbox.agent("waits", script);
    let names: Vec<String> = (1..=64).map(|number| format!("a{number}")).collect();
    sandbox.write_config(&names.iter().map(|name| format!("[agents.{name}]\ncommand = 'waits'\n")).collect::<String>());
    let args = ["ask", "Here?", "--agents", &names.join(","), "--no-synthesis", "--timeout=40", "--json"];
    let run = run_with_few_files(&sandbox, &args);
    assert_eq!(run["turns"].as_array().unwrap().iter().filter(|turn| turn["text"] == "here").count(), 64);
}

#[test]
fn an_agent_gets_the_users_own_limit() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "ulimit -Sn");
    assert_eq!(run_with_few_files(&sandbox, &["send", "ann", "Hello", "--json"])["turns"][0]["text"], "256");
}
