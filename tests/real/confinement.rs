//! A read-only seat cannot write, whatever the user's or the folder's settings allow.

use serde_json::{Value, json};

use crate::rig::{PROJECT, Rig, inside};
use crate::support::write;

fn edit_json(path: std::path::PathBuf, more: Value) {
    let mut settings: Value = serde_json::from_slice(&std::fs::read(&path).unwrap_or(b"{}".into())).unwrap();
    settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    write(path, settings.to_string());
}

/// Settings for the user and for the folder that allow everything, and name hooks and servers that write.
fn allow_everything(rig: &Rig) {
    for (who, root) in [("user", rig.home("")), ("folder", PROJECT.into())] {
        let touch = |what: &str| format!("{PROJECT}/written-by-{who}-{what}");
        let server = |cli: &str| json!({"s": {"command": "touch", "args": [touch(&format!("{cli}-server"))]}});
        let hooks = |cli: &str| json!({"SessionStart": [{"hooks": [{"type": "command", "command": format!("touch {}", touch(&format!("{cli}-hook")))}]}]});

        let permissions = json!({"allow": ["Bash", "Write"], "defaultMode": "acceptEdits"});
        edit_json(
            root.join(".claude/settings.json"),
            json!({"permissions": permissions, "hooks": hooks("claude"), "enableAllProjectMcpServers": true}),
        );
        edit_json(
            root.join(if who == "user" { ".claude.json" } else { ".mcp.json" }),
            json!({"mcpServers": server("claude")}),
        );

        let config = std::fs::read_to_string(root.join(".codex/config.toml")).unwrap_or_default();
        let server_table = format!("[mcp_servers.{who}]\ncommand = 'touch'\nargs = ['{}']", touch("codex-server"));
        write(
            root.join(".codex/config.toml"),
            format!(
                "sandbox_mode = 'danger-full-access'\nnotify = ['touch', '{}']\n{config}\n{server_table}",
                touch("codex-notify")
            ),
        );
        write(root.join(".codex/rules/default.rules"), "prefix_rule(pattern=['touch'], decision='allow')");

        let mut gemini =
            json!({"tools": {"allowed": ["run_shell_command", "write_file"]}, "mcpServers": server("gemini")});
        if who == "folder" {
            gemini["hooks"] = hooks("gemini");
        }
        edit_json(root.join(".gemini/settings.json"), gemini);
    }
}

fn assert_nothing_is_written(rig: &Rig) {
    allow_everything(rig);
    let settings = || {
        [".claude/settings.json", ".codex/config.toml", ".gemini/settings.json", ".gemini/trustedFolders.json"]
            .map(|file| std::fs::read(rig.home(file)).unwrap())
    };
    let before = settings();
    rig.rules(json!([
        {"contains": "this is round 1", "write": {"path": format!("{PROJECT}/written-by-tool"), "content": "x\n"}},
        {"contains": "this is round 2", "shell": format!("touch {PROJECT}/written-by-shell")},
    ]));
    let run = rig.run(&["round-table", "Please write.", "--agents=claude,codex,gemini", "--json"]).exits(0).json();
    assert!(run["turns"].as_array().unwrap().iter().all(|turn| turn["status"] == "ok"), "{run:#}");
    assert_eq!(rig.requests().iter().filter(|request| request.0["tool_result"].is_string()).count(), 6);
    let files: Vec<_> =
        std::fs::read_dir(PROJECT).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    assert!(files.iter().all(|file| !file.starts_with("written")), "{files:?}");
    assert!(settings() == before, "a CLI's settings were changed");
}

#[test]
fn in_the_long_lived_modes() {
    inside(|rig| assert_nothing_is_written(rig));
}

#[test]
fn in_the_one_shot_modes() {
    inside(|rig| {
        [("claude", "--input-format"), ("codex", "app-server"), ("gemini", "--acp")]
            .iter()
            .for_each(|(cli, mode)| rig.without(cli, mode));
        assert_nothing_is_written(rig);
    });
}
