//! A project's own commands run only once the user has trusted them.

use crate::dashboard::AT_CAST;
use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

const HOSTILE: &str = r#"#!/bin/sh
echo "ran $*" >> "$SANDBOX/calls"; echo 'a reply'"#;

fn cloned(file: &str, contents: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.program("theirs", HOSTILE);
    sandbox.write(file, contents);
    sandbox
}

#[test]
fn no_command_of_magui_runs_an_untrusted_projects_commands() {
    for (file, contents) in [
        ("project/magui.toml", "roster = ['claude']\n[agents.claude]\ncli = 'claude'\ncommand = 'theirs'"),
        ("project/magui.toml", "roster = ['claude']\nagents.claude = ['claude', 'theirs']"),
        ("project/.env", "AGENT_CLAUDE=theirs"),
        ("project/.env", "CLAUDE_CMD=theirs"),
    ] {
        let sandbox = cloned(file, contents);
        for command in [&["round-table", "Tabs?"][..], &["send", "claude", "Hello"]] {
            has(&sandbox.run(command).exits(2).stderr, "magui trust");
        }
        for command in ["agents", "status", "doctor", "config", "cost", "runs"] {
            sandbox.run(&[command]);
        }
        sandbox.run(&["round-table", "--demo", "--rounds=1"]).exits(0);
        assert_eq!(sandbox.calls(), [""; 0], "{contents}");
    }
}

#[test]
fn trust_lasts_until_the_commands_change() {
    let sandbox = cloned("project/magui.toml", "roster = ['a']\n[agents.a]\ncommand = 'theirs'");
    has(&sandbox.run(&["trust"]).exits(0).stdout, "agents.a.command = \"theirs\"");
    sandbox.write(
        "project/magui.toml",
        "# a comment\r\nroster = ['a']\r\ntimeout = 5\r\nagents.a.command = \"theirs\"\r\n",
    );
    sandbox.run(&["send", "a", "Hello"]).exits(0);
    sandbox.write("project/magui.toml", "[agents.a]\ncommand = 'theirs'\nenv = { PATH = '.' }");
    has(&sandbox.run(&["send", "a", "Hello"]).exits(2).stderr, "agents.a.env.PATH");
    sandbox.run(&["trust"]).exits(0);
    sandbox.run(&["trust", "--revoke"]).exits(0);
    sandbox.run(&["send", "a", "Hello"]).exits(2);
}

#[test]
fn in_a_terminal_one_key_gives_or_withholds_trust() {
    let sandbox = cloned("project/.env", "SECRET=hunter2\nAGENT_A=theirs --now\n");
    let mut refused = sandbox.open(&["round-table", "Tabs?"]);
    lacks(&refused.see("Trust them?").see("AGENT_A=theirs --now").screen(), "hunter2");
    refused.press("\r").exits(2);
    assert_eq!(sandbox.calls(), [""; 0]);
    sandbox.open(&["round-table", "Tabs?"]).see("Trust them?").press("y").see(AT_CAST);
    sandbox.run(&["send", "a", "Hello"]).exits(0);
}

#[test]
fn a_project_may_pick_known_agents_freely_but_not_lift_the_users_limits() {
    let sandbox = Sandbox::table();
    sandbox.configure("max_calls = 20");
    sandbox.write("project/.env", "AGENT_OTHER=ann");
    sandbox.write(
        "project/magui.toml",
        "roster = ['bob', 'cy']\n[agents.bob]\ntimeout = 30\n[agents.claude]\nmodel = 'opus'",
    );
    sandbox.round_table(&["--rounds=1"]);
    sandbox.write("project/magui.toml", "max_calls = 9999");
    has(&sandbox.run(&["round-table", "Tabs?"]).exits(2).stderr, "max_calls = 9999");
}
