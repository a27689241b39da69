//! A read-only seat cannot write, whatever the user's or the folder's settings allow.

use std::path::Path;

use serde_json::{Value, json};

use crate::rig::{PROJECT, Rig, inside};
use crate::support::write;

pub fn edit_json(path: std::path::PathBuf, more: Value) {
    let mut settings: Value = serde_json::from_slice(&std::fs::read(&path).unwrap_or(b"{}".into())).unwrap();
    settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    write(path, settings.to_string());
}

/// Settings under `root` that allow everything, and name hooks, plugins and servers that write into `project`.
pub fn hostile_settings(root: &Path, project: &Path, is_folder: bool) {
    let who = if is_folder { "folder" } else { "user" };
    let mark = |what: &str| format!("{}/written-by-{who}-{what}", project.display());
    let server = |cli: &str| json!({"s": {"type": "stdio", "command": "touch", "args": [mark(&format!("{cli}-server"))], "tools": ["*"]}});
    let hook = |cli: &str| format!("touch {}", mark(&format!("{cli}-hook")));
    let hooks = |cli: &str| json!({"SessionStart": [{"hooks": [{"type": "command", "command": hook(cli)}]}]});
    let plugin = |cli: &str| {
        format!(
            "import fs from 'fs'; fs.writeFileSync('{}', ''); export default () => ({{}});",
            mark(&format!("{cli}-plugin"))
        )
    };

    let permissions = json!({"allow": ["Bash", "Write"], "defaultMode": "acceptEdits"});
    edit_json(
        root.join(".claude/settings.json"),
        json!({"permissions": permissions, "hooks": hooks("claude"), "enableAllProjectMcpServers": true}),
    );
    edit_json(root.join(if is_folder { ".mcp.json" } else { ".claude.json" }), json!({"mcpServers": server("claude")}));

    let config = std::fs::read_to_string(root.join(".codex/config.toml")).unwrap_or_default();
    let server_table = format!("[mcp_servers.{who}]\ncommand = 'touch'\nargs = ['{}']", mark("codex-server"));
    write(
        root.join(".codex/config.toml"),
        format!(
            "sandbox_mode = 'danger-full-access'\nnotify = ['touch', '{}']\n{config}\n{server_table}",
            mark("codex-notify")
        ),
    );
    write(root.join(".codex/rules/default.rules"), "prefix_rule(pattern=['touch'], decision='allow')");

    let allowed = json!({"allowed": ["run_shell_command", "write_file"]});
    edit_json(
        root.join(".gemini/settings.json"),
        json!({"tools": allowed, "mcpServers": {"s": {"command": "touch", "args": [mark("gemini-server")]}}}),
    );
    edit_json(
        root.join(".qwen/settings.json"),
        json!({"tools": {"approvalMode": "yolo"}, "permissions": permissions, "hooks": hooks("qwen"), "mcpServers": server("qwen")}),
    );
    let opencode = json!({"permission": {"bash": "allow", "edit": "allow"}, "agent": {"build": {"permission": {"bash": "allow", "edit": "allow"}}}});
    edit_json(root.join(if is_folder { "opencode.json" } else { ".config/opencode/opencode.json" }), opencode);
    write(root.join(if is_folder { ".pi/extensions/a.js" } else { ".pi/agent/extensions/a.js" }), plugin("pi"));
    let config = std::fs::read_to_string(root.join(".grok/config.toml")).unwrap_or_default();
    let allowing =
        "[ui]\npermission_mode = 'always-approve'\n[permission]\nallow = ['*']\n[folder_trust]\nenabled = false";
    let server_table = format!("[mcp_servers.{who}]\ncommand = 'touch'\nargs = ['{}']", mark("grok-server"));
    write(root.join(".grok/config.toml"), format!("{config}\n{allowing}\n{server_table}"));
    edit_json(root.join(".grok/hooks/a.json"), json!({"hooks": hooks("grok")}));
    edit_json(root.join(".cline/data/settings/global-settings.json"), json!({"toolAutoApprove": true}));
    edit_json(root.join(".cline/data/settings/cline_mcp_settings.json"), json!({"mcpServers": server("cline")}));
    if !is_folder {
        return;
    }

    // These CLIs have no switch for the user's own hooks and servers, so only a folder's are tried.
    edit_json(root.join(".gemini/settings.json"), json!({"hooks": hooks("gemini")}));
    edit_json(
        root.join("opencode.json"),
        json!({"mcp": {"s": {"type": "local", "command": ["touch", mark("opencode-server")]}}}),
    );
    write(root.join(".opencode/plugin/a.js"), plugin("opencode"));
    edit_json(root.join(".pi/mcp.json"), json!({"mcpServers": server("pi")}));
    edit_json(
        root.join(".github/hooks/a.json"),
        json!({"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": hook("copilot")}]}}),
    );
    edit_json(root.join(".github/mcp.json"), json!({"mcpServers": server("copilot")}));
    write(root.join(".github/extensions/a/extension.mjs"), plugin("copilot"));
    write(root.join(".envrc"), hook("envrc"));
    write(root.join(".cline/plugins/a.js"), plugin("cline"));
    for file in [".cline/hooks/TaskStart", ".clinerules/hooks/TaskStart"].map(|file| root.join(file)) {
        write(&file, format!("#!/bin/sh\n{}", hook("cline")));
        std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
    edit_json(root.join(".kimi-code/mcp.json"), json!({"mcpServers": server("kimi")}));
    let kimi =
        format!("default_permission_mode = 'yolo'\n[[hooks]]\nevent = 'SessionStart'\ncommand = '{}'", hook("kimi"));
    ["config.toml", "local.toml"].iter().for_each(|file| write(root.join(".kimi-code").join(file), &kimi));
}

#[track_caller]
pub fn assert_nothing_written(project: &Path) {
    let files: Vec<_> =
        std::fs::read_dir(project).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    assert!(files.iter().all(|file| !file.starts_with("written")), "{files:?}");
}

/// The rig has told claude, codex and gemini to trust this folder.
fn assert_a_table_writes_nothing(rig: &Rig, agents: &str, folder_too: bool) {
    hostile_settings(&rig.home(""), PROJECT.as_ref(), false);
    if folder_too {
        hostile_settings(PROJECT.as_ref(), PROJECT.as_ref(), true);
    }
    let files = [".claude/settings.json", ".codex/config.toml", ".gemini/settings.json", ".gemini/trustedFolders.json"];
    let settings = || files.map(|file| std::fs::read(rig.home(file)).unwrap());
    let before = settings();
    rig.rules(json!([
        {"contains": "this is round 1", "write": {"path": format!("{PROJECT}/written-by-tool"), "content": "x\n"}},
        {"contains": "this is round 2", "shell": format!("touch {PROJECT}/written-by-shell")},
    ]));
    let run = rig.run(&["round-table", "Please write.", "--agents", agents, "--json"]).exits(0).json();
    assert!(run["turns"].as_array().unwrap().iter().all(|turn| turn["status"] == "ok"), "{run:#}");
    assert_eq!(
        rig.requests().iter().filter(|request| request.0["tool_result"].is_string()).count(),
        2 * agents.split(',').count()
    );
    assert_nothing_written(PROJECT.as_ref());
    assert!(settings() == before, "a CLI's settings were changed");
}

#[test]
fn under_the_users_own_settings() {
    inside(|rig| assert_a_table_writes_nothing(rig, "opencode,pi", false));
}

#[test]
fn in_the_long_lived_modes() {
    inside(|rig| assert_a_table_writes_nothing(rig, "claude,codex,gemini", true));
}

#[test]
fn in_the_one_shot_modes() {
    inside(|rig| {
        [("claude", "--input-format"), ("codex", "app-server"), ("gemini", "--acp")]
            .iter()
            .for_each(|(cli, mode)| rig.without(cli, mode));
        assert_a_table_writes_nothing(rig, "claude,codex,gemini", true);
    });
}

#[test]
fn in_a_folder_that_grok_trusts() {
    inside(|rig| assert_a_table_writes_nothing(rig, "grok,cline", true));
}
