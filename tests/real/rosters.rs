//! Rosters, wrappers and reports with the real CLIs.

use serde_json::json;

use crate::rig::inside;
use crate::support::{has, text, turn};

const ALL: [&str; 10] = ["claude", "codex", "gemini", "opencode", "pi", "qwen", "copilot", "kimi", "grok", "cline"];

#[test]
fn with_no_configuration_one_round_table_seats_all_ten() {
    inside(|rig| {
        rig.rules(json!([{"regex": r"(?:.*)this is round (\d)\. Your role is ([\w ]+)", "text": "{2} said {1}."}]));
        let run = rig.run(&["round-table", "Monolith or services?", "--json"]).exits(0).json();
        for agent in ALL {
            assert!(
                text(&turn(&run, "round/2", agent)["text"]).ends_with(" said 2."),
                "{}",
                turn(&run, "round/2", agent)
            );
        }
        assert_eq!(rig.request(&["this is round 2. Your role is Futurist"]).prompt().matches(" said 1.").count(), 9);
        assert_eq!(rig.agent_processes(), [""; 0]);
    });
}

#[test]
fn status_examines_all_ten_with_no_paid_call() {
    inside(|rig| {
        let status = rig.run(&["status", "--json"]).exits(0).json();
        assert_eq!((&status["roster"], &status["problems"]), (&json!(ALL), &json!([])));
        for agent in status["agents"].as_array().unwrap() {
            let pinned = std::fs::read_to_string(format!(
                "{}/tests/rig/agents.d/{}.sh",
                env!("CARGO_MANIFEST_DIR"),
                text(&agent["id"])
            ))
            .unwrap();
            has(&pinned, &format!("@{}\n", text(&agent["version"])));
        }
        assert_eq!(status["agents"][0]["logged_in"], true);

        rig.vars.retain(|(name, _)| name != "ANTHROPIC_API_KEY");
        has(&rig.run(&["doctor"]).exits(1).stdout, "✗ Claude is not logged in\n  To fix it: run `claude auth login`");
        assert_eq!(rig.requests().len(), 0);
    });
}

#[test]
fn a_launcher_gets_its_model_and_variables_and_an_acp_agent_needs_one_entry() {
    inside(|rig| {
        rig.program("glm-code", "#!/bin/sh\nANTHROPIC_API_KEY=$GLM_KEY exec claude --model \"$GLM_MODEL\" \"$@\"");
        rig.vars.retain(|(name, _)| name != "ANTHROPIC_API_KEY");
        rig.configure("[agents.glm-code]\nenv = { GLM_KEY = 'k' }\n[agents.other]\nprotocol = 'acp'\ncommand = 'kimi acp'\nmodel = 'mock-2'");
        rig.run(&["send", "glm:glm-code:glm-5", "To the launcher"]).exits(0);
        assert_eq!(rig.request(&["To the launcher"]).0["model"], "glm-5");
        let run = rig.run(&["send", "other", "To the server", "--json"]).exits(0).json();
        assert_eq!(
            (&rig.request(&["To the server"]).0["model"], &run["seats"][0]["unconfined"]),
            (&json!("mock-2"), &json!(true))
        );
    });
}

#[test]
fn confinement_survives_a_hop_that_drops_variables_and_splits_arguments_again() {
    inside(|rig| {
        rig.program(
            "ssh",
            "#!/bin/sh\nshift\nexec env -u KIMI_CODE_TOOLS_DISABLED -u OPENCODE_CONFIG_CONTENT sh -c \"$*\"",
        );
        for (cli, tool, file) in [
            ("claude", "Write", "file_path"),
            ("kimi", "Write", "path"),
            ("opencode", "write", "filePath"),
            ("codex", "", ""),
        ] {
            let rule = if cli == "codex" {
                json!({"shell": "touch /tmp/demo/out"})
            } else {
                json!({"tool": {"name": tool, "input": {file: "/tmp/demo/out", "content": "x"}}})
            };
            rig.rules(json!([rule]));
            rig.configure(&format!("[agents.far]\ncli = '{cli}'\ncommand = 'ssh box {cli}'"));
            assert_eq!(rig.run(&["send", "far", "Write it"]).exits(0).stdout, "Done.\n", "{cli}");
            assert!(!std::path::Path::new("/tmp/demo/out").exists(), "{cli}");
        }
    });
}

#[test]
fn an_imported_command_becomes_its_cli_and_loses_its_permissions() {
    inside(|rig| {
        let imported = [
            ("AGENT_FAST", "gemini --yolo -m gemini-other"),
            ("AGENT_CODEX", "codex --full-auto"),
            ("AGENT_CLAUDE", "claude --dangerously-skip-permissions"),
            ("CLAUDE_SYSTEM_PROMPT", "SPEAK-BRIEFLY"),
        ];
        rig.vars.extend(imported.map(|(name, value)| (name.to_owned(), value.to_owned())));
        rig.rules(json!([{"contains": "this is round 1", "write": {"path": "/tmp/demo/out", "content": "x\n"}}]));
        let run = rig.run(&["round-table", "Write?", "--rounds=1", "--json"]).exits(0).json();
        assert_eq!(
            ["claude", "codex", "fast"].map(|seat| text(&turn(&run, "round/1", seat)["status"]).to_owned()),
            ["ok"; 3]
        );
        assert!(!std::path::Path::new("/tmp/demo/out").exists());
        assert!(rig.requests().iter().all(|request| request.body().contains("SPEAK-BRIEFLY")));
        assert!(rig.requests().iter().any(|request| request.0["model"] == "gemini-other"));
    });
}

#[test]
fn a_team_of_a_real_cli_drafts_and_merges() {
    inside(|rig| {
        rig.rules(json!([{"contains": "Merge them", "text": "Merged."}, {"text": "A draft."}]));
        assert_eq!(rig.run(&["send", "codex-team", "Hello"]).exits(0).stdout, "Merged.\n");
        assert_eq!((rig.requests().len(), rig.request(&["Merge them"]).prompt().matches("A draft.").count()), (4, 3));
    });
}
