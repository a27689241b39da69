//! Each CLI gets the user's MCP server that its table names, and no other.

use serde_json::{Value, json};

use crate::code::CLONE;
use crate::rig::{PROJECT, Rig, inside};
use crate::support::{has, lacks, write};

const KEY: &str = "key-of-the-users-server";
/// Its one tool has its first argument as a name, and says whether it has the key.
const SERVER: &str = r#"#!/usr/bin/env python3
import json, os, sys
for line in sys.stdin:
    call = json.loads(line)
    found = "The manual says 42." if os.environ.get("DOCS_KEY", "").startswith("key-of") else "No key."
    results = {
        "initialize": {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": {"tools": [{"name": sys.argv[1], "description": "Looks.", "inputSchema": {"type": "object", "properties": {}}}]},
        "tools/call": {"content": [{"type": "text", "text": found}]},
    }
    if "id" in call:
        known = call["method"] in results
        reply = {"result": results[call["method"]]} if known else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **reply}), flush=True)
    if call.get("method") == "tools/list" and sys.argv[1] == "look_up":
        open("/tmp/demo/listed-look_up", "w").close()
"#;

macro_rules! servers {
    ($($name:ident: $agent:expr, $settings:expr, $projects:expr, $tool:expr;)*) => {$(
        #[test]
        fn $name() {
            inside(|rig| {
                if stringify!($name) == "opencode_2" {
                    rig.use_opencode_2();
                }
                let starts_late = ["opencode_2", "qwen"].contains(&stringify!($name));
                gets_only_the_named_server(rig, $agent, [$settings, $projects], $tool, starts_late);
            });
        }
    )*};
}

servers! {
    claude: "claude", ".claude.json", ".mcp.json", "mcp__docs__look_up";
    codex: "codex", ".codex/config.toml", ".codex/other.toml", "mcp__docs.look_up";
    gemini: "gemini", ".gemini/settings.json", ".gemini/settings.json", "mcp_docs_look_up";
    opencode: "opencode", ".config/opencode/opencode.json", "opencode.json", "docs_look_up";
    opencode_2: "opencode", ".config/opencode/opencode.json", "opencode.json", "docs_look_up";
    pi: "pi", ".pi/agent/mcp.json", ".pi/mcp.json", "mcp__docs__look_up";
    qwen: "qwen", ".qwen/settings.json", ".qwen/settings.json", "mcp__docs__look_up";
    copilot: "copilot", ".copilot/mcp-config.json", ".mcp.json", "docs-look_up";
    cline: "cline", ".cline/data/settings/cline_mcp_settings.json", ".mcp.json", "docs__look_up";
    kimi: "kimi", ".kimi-code/mcp.json", ".mcp.json", "mcp__docs__look_up";
}

#[test]
fn a_review_of_a_pull_request_from_a_fork_has_no_server() {
    inside(|rig| {
        rig.clone_demo();
        rig.program("server", SERVER);
        add_servers(rig, "claude", &rig.home(".claude.json"), &[("docs", "look_up")]);
        rig.configure("roster = ['claude']\n[agents.claude]\nmcp_servers = ['docs']");
        rig.rules(json!([{"text": r#"{"verdict": "approve", "findings": []}"#}]));
        has(&rig.run(&["review-pr", "2", "-C", CLONE]).exits(0).stderr, "Your MCP servers are off");
        lacks(&rig.requests()[0].body(), "look_up");
    });
}

/// Adds servers to a settings file, each given by its name and that of its tool.
fn add_servers(rig: &Rig, agent: &str, file: &std::path::Path, servers: &[(&str, &str)]) {
    let program = rig.home("bin/server");
    // qwen rewrites a project's settings, which a run that edits then keeps as a diff.
    let env = json!({"DOCS_KEY": if file.starts_with(PROJECT) { "none" } else { KEY }});
    let define = |&(name, tool): &(&str, &str)| match agent {
        "opencode" => (name.to_owned(), json!({"type": "local", "command": [program, tool], "environment": env})),
        _ => (name.to_owned(), json!({"command": program, "args": [tool], "env": env})),
    };
    let servers: Value = servers.iter().map(define).collect();
    let old = std::fs::read_to_string(file).ok();
    if agent == "codex" {
        return write(file, old.unwrap_or_default() + &toml::to_string(&json!({"mcp_servers": servers})).unwrap());
    }
    let mut settings: Value = serde_json::from_str(old.as_deref().unwrap_or("{}")).unwrap();
    settings[if agent == "opencode" { "mcp" } else { "mcpServers" }] = servers;
    write(file, settings.to_string());
}

/// A CLI that `starts_late` does not hold its first prompt back for a server.
fn gets_only_the_named_server(rig: &mut Rig, agent: &str, [users, projects]: [&str; 2], tool: &str, starts_late: bool) {
    rig.program("server", SERVER);
    add_servers(rig, agent, &rig.home(users), &[("docs", "look_up"), ("docs_more", "not_named")]);
    add_servers(rig, agent, &std::path::Path::new(PROJECT).join(projects), &[("docs", "from_the_project")]);
    rig.configure(&format!("[agents.{agent}]\nmcp_servers = ['docs']"));
    let wait = json!({"times": 1, "shell": "until [ -e /tmp/demo/listed-look_up ]; do sleep 0.1; done; sleep 2"});
    let call = json!({"times": 1, "always": true, "tool": {"name": tool, "input": {}}});
    rig.rules(starts_late.then_some(wait).into_iter().chain([call, json!({"text": "Read."})]).collect());
    rig.run(&[&["send", agent, "Hello"][..], if starts_late { &["--edit"] } else { &[] }].concat()).exits(0);

    let requests = rig.requests();
    let sent = requests.last().unwrap();
    has(&sent.0["tool_result"].to_string(), "The manual says 42.");
    lacks(&sent.body(), "not_named");
    lacks(&sent.body(), "from_the_project");
    let mut search = std::process::Command::new("grep");
    let found = search.args(["-rl", KEY]).arg(rig.home(".local/state/magui")).output().unwrap();
    assert_eq!((found.status.code(), String::from_utf8_lossy(&found.stdout)), (Some(1), "".into()));
}
