use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::{Launch, Line, Mode, Wish};
use crate::agent::protocol::codex::Codex;
use crate::agent::protocol::codex_exec::CodexExec;
use crate::model::{Access, Failure};

pub async fn launch(wish: &Wish<'_>) -> Result<Launch, Failure> {
    let (mut line, mut config) = (Line::default(), confinement(wish));
    if wish.mode == Mode::LongLived {
        let (approval, sandbox) = match wish.site.access {
            Access::ReadOnly | Access::Plan => ("never", "readOnly"),
            Access::Ask => ("untrusted", "workspaceWrite"),
            Access::Edit => ("never", "workspaceWrite"),
            Access::Bypass => ("never", "dangerFullAccess"),
        };
        let mut thread =
            json!({"cwd": wish.dir(), "approvalPolicy": approval, "model": wish.model(), "config": config});
        if let Some(id) = wish.resume {
            (thread["threadId"], thread["excludeTurns"]) = (json!(id), json!(true));
        }
        line.words("app-server");
        return Ok((line, Box::new(Codex::new(thread, sandbox))));
    }
    if wish.site.access == Access::Ask && !wish.is_interface() {
        return Err(Failure::other("this version of codex has no app-server, so it cannot ask before it edits"));
    }

    for server in mcp_servers(wish).await? {
        config["mcp_servers"][server] = json!({"enabled": false});
    }
    config["approval_policy"] = json!("never");
    if wish.is_interface() {
        // The title is the only place where a new thread tells its id. Codex counts the tips that it has shown in
        // the user's configuration.
        config["tui"] = json!({"terminal_title": ["thread-id"], "show_tooltips": false});
        line.option("resume", wish.resume).words("--no-daemon");
    } else {
        line.words("exec --json --skip-git-repo-check");
        // A version that has no app-server has no profiles either.
        if wish.read_only() {
            if let Some(config) = config.as_object_mut() {
                config.retain(|key, _| !key.contains("permissions"))
            }
            line.words("-s read-only --ignore-rules");
        }
    }
    for (key, value) in config.as_object().into_iter().flatten() {
        let value = toml::Value::try_from(value).map_err(|error| Failure::other(error.to_string()))?;
        line.option("-c", &*format!("{key}={value}"));
    }
    line.option("-m", wish.model());
    if !wish.is_interface() {
        line.option("resume", wish.resume).words("-");
    }
    Ok((line, Box::new(CodexExec { resumed: wish.resume.is_some() })))
}

/// The settings to put over the user's own.
fn confinement(wish: &Wish) -> Value {
    // These run code outside the sandbox.
    let mut config = json!({"notify": [], "features": {"hooks": false, "plugins": false, "apps": false}});
    // A login shell may set PATH anew, without the helper.
    if wish.site.helper.is_some() {
        config["allow_login_shell"] = json!(false);
    }
    let mut filesystem: Value = wish.hidden().map(|file| (file, "deny")).collect();
    if wish.read_only() {
        // Under `sandbox: read-only`, a command that the user's rules allow runs unsandboxed and can write.
        // Codex never leaves the sandbox of a profile that hides a path, and this one hides the others' answers.
        (filesystem[":root"], filesystem[&*wish.site.scratch.join("events.jsonl").to_string_lossy()]) =
            (json!("read"), json!("deny"));
        config["permissions"] = json!({"magui": {"filesystem": filesystem}});
        config["default_permissions"] = json!("magui");
    } else {
        // Otherwise codex writes the folder into the user's configuration as trusted.
        config["projects"] = json!({wish.dir(): {"trust_level": "untrusted"}});
        if wish.site.access == Access::Bypass {
            config["sandbox_mode"] = json!("danger-full-access");
        } else if wish.site.hidden.is_empty() {
            config["sandbox_mode"] = json!("workspace-write");
        } else {
            config["permissions"] = json!({"magui": {"extends": ":workspace", "filesystem": filesystem}});
            config["default_permissions"] = json!("magui");
        }
    }
    config
}

/// The names of the MCP servers that codex would start here.
async fn mcp_servers(wish: &Wish<'_>) -> Result<Vec<String>, Failure> {
    let mut line = Line::default();
    line.words("mcp list --json -c features.plugins=false");
    let (mut process, mut stdout) = wish.site.spawn(&wish.spawn(line))?;
    process.close_input();
    let mut listing = Vec::new();
    let _ = stdout.read_to_end(&mut listing).await;
    let servers: Vec<Value> = serde_json::from_slice(&listing).unwrap_or_default();
    Ok(servers.iter().filter_map(|server| Some(server["name"].as_str()?.to_owned())).collect())
}
