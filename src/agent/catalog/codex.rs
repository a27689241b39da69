use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::{Launch, Line, Mode, Wish};
use crate::agent::protocol::codex::Codex;
use crate::agent::protocol::codex_exec::CodexExec;
use crate::model::Failure;

/// These run code outside the sandbox.
const UNCONFINED_FEATURES: [&str; 3] = ["hooks", "plugins", "apps"];

pub async fn launch(wish: &Wish<'_>) -> Result<Launch, Failure> {
    match wish.mode {
        Mode::LongLived => Ok(app_server(wish)),
        Mode::OneShot => exec(wish).await,
    }
}

fn app_server(wish: &Wish) -> Launch {
    let mut thread =
        json!({"cwd": wish.dir(), "approvalPolicy": "never", "model": wish.model(), "config": {"notify": []}});
    for feature in UNCONFINED_FEATURES {
        thread["config"]["features"][feature] = json!(false);
    }
    if let Some(id) = wish.resume {
        (thread["threadId"], thread["excludeTurns"]) = (json!(id), json!(true));
    }
    let sandbox = if wish.read_only() {
        // Under `sandbox: read-only`, a command that the user's rules allow runs unsandboxed and can write.
        // Codex never leaves the sandbox of a profile that hides a path, and this one hides the others' answers.
        let filesystem = json!({":root": "read", wish.site.scratch.join("events.jsonl").to_string_lossy(): "deny"});
        thread["config"]["permissions"] = json!({"magui": {"filesystem": filesystem}});
        thread["config"]["default_permissions"] = json!("magui");
        "readOnly"
    } else {
        // Otherwise codex writes the folder into the user's configuration as trusted.
        thread["config"]["projects"] = json!({wish.dir(): {"trust_level": "untrusted"}});
        thread["sandbox"] = json!("workspace-write");
        "workspaceWrite"
    };
    let mut line = Line::default();
    line.words("app-server");
    (line, Box::new(Codex::new(thread, sandbox)))
}

async fn exec(wish: &Wish<'_>) -> Result<Launch, Failure> {
    let mut line = Line::default();
    line.words("exec --json --skip-git-repo-check -c approval_policy=never -c notify=[]");
    line.words(if wish.read_only() { "-s read-only --ignore-rules" } else { "-s workspace-write" });
    for feature in UNCONFINED_FEATURES {
        line.option("-c", &*format!("features.{feature}=false"));
    }
    let off: Vec<String> = mcp_servers(wish).await?.iter().map(|name| format!("{name}={{enabled=false}}")).collect();
    line.option("-c", &*format!("mcp_servers={{{}}}", off.join(",")));
    line.option("-m", wish.model()).option("resume", wish.resume).words("-");
    Ok((line, Box::new(CodexExec { resumed: wish.resume.is_some() })))
}

/// The names, as JSON strings, of the MCP servers that codex would start here.
async fn mcp_servers(wish: &Wish<'_>) -> Result<Vec<Value>, Failure> {
    let mut line = Line::default();
    line.words("mcp list --json -c features.plugins=false");
    let (mut process, mut stdout) = wish.site.spawn(&wish.spawn(line))?;
    process.close_input();
    let mut listing = Vec::new();
    let _ = stdout.read_to_end(&mut listing).await;
    let servers: Vec<Value> = serde_json::from_slice(&listing).unwrap_or_default();
    Ok(servers.iter().map(|server| server["name"].clone()).collect())
}
