//! Which names an agent's `mcp_servers` takes, and who may set it.

use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

pub const TABLE: &str = "[agents.dee]\ncli = 'claude'\ncommand = 'dee'\nmcp_servers = ['docs']\n";
const SERVERS: &str = r#"{"mcpServers": {"docs": {"command": "docs", "env": {"KEY": "a-long-key"}}}}"#;

/// dee stands in for claude, and keeps its arguments.
pub fn with_dee(sandbox: &Sandbox) {
    let result = serde_json::json!({"type": "result", "subtype": "success", "result": "Hi."});
    let script = format!(
        r#"#!/bin/sh
echo "$@" >> "$SANDBOX/arguments"
while read -r line; do
  case $line in *'"initialize"'*) echo '{{"type": "control_response"}}' ;; *) printf '%s\n' '{result}' ;; esac
done"#
    );
    sandbox.program("dee", &script);
    sandbox.write("home/.claude.json", SERVERS);
    sandbox.configure(TABLE);
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::table();
    with_dee(&sandbox);
    sandbox
}

#[test]
fn a_servers_key_is_on_no_command_line() {
    let sandbox = sandbox();
    sandbox.run(&["send", "dee", "Hello"]).exits(0);
    has(&sandbox.read("arguments"), "mcp__docs");
    lacks(&sandbox.read("arguments"), "a-long-key");
}

#[test]
fn a_name_that_only_the_project_defines_is_refused_before_any_call() {
    let sandbox = sandbox();
    sandbox.write("home/.claude.json", SERVERS.replace("\"docs\":", "\"doks\":"));
    sandbox.write("project/.mcp.json", SERVERS);
    let error = sandbox.run(&["send", "dee", "Hello"]).exits(2).stderr;
    has(&error, ".claude.json has no such server");
    has(&error, "`doks`");
    assert_eq!(sandbox.read("arguments"), "");
}

#[test]
fn a_project_cannot_name_a_server_without_trust() {
    let sandbox = Sandbox::table();
    sandbox.write("project/magui.toml", "[agents.claude]\nmcp_servers = ['docs']");
    has(&sandbox.run(&["ask", "Why?"]).exits(2).stderr, "mcp_servers");
}

#[test]
fn a_program_that_magui_does_not_know_takes_no_servers() {
    let sandbox = Sandbox::table();
    sandbox.write_config("[agents.ann]\ncommand = 'ann'\nmcp_servers = ['docs']");
    has(&sandbox.run(&["send", "ann", "Why?"]).exits(2).stderr, "cannot choose the MCP servers of `ann`");
}
