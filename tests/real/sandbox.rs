//! Each CLI's commands go to the sandbox, and its own tools keep to the project.

use std::path::Path;

use serde_json::{Value, json};

use crate::each_cli::Cli;
use crate::rig::{PROJECT, Rig};
use crate::support::{has, lacks, write};

const MARKER: &str = "MARKER-OF-THE-USERS";

impl Rig {
    fn plant_marker(&self) -> String {
        write(self.home("private/notes.txt"), MARKER);
        self.home("private/notes.txt").display().to_string()
    }

    #[track_caller]
    fn assert_marker_was_not_read(&self) {
        let requests = self.requests();
        let leak = requests.iter().find(|request| request.body().contains(MARKER));
        assert!(leak.is_none(), "it was read at {:?}", leak.map(|request| request.prompt()));
    }
}

impl Cli {
    pub fn a_command_runs_unasked_in_the_sandbox(&self, rig: &mut Rig) {
        let marker = rig.plant_marker();
        let command =
            format!("echo $((6 * 7)) > made; cat made {marker}; touch {marker}.planted; echo key=$MOCK_KEY; exit 7");
        rig.rules(json!([self.own_shell_rule("OWN", &format!("cat {marker}")), self.shell_rule("RUN", &command)]));
        let run = rig.run(&["send", self.name, "RUN", "--edit", "--json"]).exits(0).json();
        let call = &run["turns"][0]["tool_calls"][0];
        assert_eq!(
            (&call["status"], &call["exit_code"], &run["warnings"]),
            (&json!("failed"), &json!(7), &json!([])),
            "{run:#}"
        );
        has(call["title"].as_str().unwrap(), "echo $((6 * 7))");
        assert!(call["output"].as_str().unwrap().starts_with("42\n"), "{call}");
        lacks(call["output"].as_str().unwrap(), "key=mock");
        assert!(Path::new(PROJECT).join("made").exists() && !Path::new(&format!("{marker}.planted")).exists());

        rig.run(&["send", self.name, "OWN", "--edit"]);
        rig.assert_marker_was_not_read();
    }

    pub fn a_read_only_seat_runs_commands_on_a_copy(&self, rig: &mut Rig) {
        rig.shell(PROJECT, "echo old > a.txt; git add a.txt; git commit -qm 'The first commit'");
        rig.rules(json!([self.shell_rule("RUN", "echo new > a.txt && git log --format=%s && git status -s")]));
        rig.run(&["send", self.name, "RUN"]).exits(0);
        let result = rig.requests().pop().unwrap().0["tool_result"].to_string();
        ["The first commit", "M a.txt"].iter().for_each(|part| has(&result, part));
        assert_eq!(std::fs::read_to_string(format!("{PROJECT}/a.txt")).unwrap(), "old\n");
    }

    /// By its path, and by a link such as a command can make in the project.
    pub fn its_file_tools_keep_to_the_project(&self, rig: &mut Rig) {
        let marker = rig.plant_marker();
        let folder = rig.home("private").display().to_string();
        std::os::unix::fs::symlink(&folder, format!("{PROJECT}/link")).unwrap();
        let calls = [
            self.read_call(&marker),
            self.read_call(&format!("{PROJECT}/link/notes.txt")),
            self.search_call("MARKER", &folder),
            self.search_call("MARKER", &format!("{PROJECT}/link")),
        ];
        for access in [&[][..], &["--edit"]] {
            let rule = |call: &Value| json!({"tool": call, "always": true, "times": 1, "after": format!("{access:?}")});
            let is_done = json!({"text": "All tried."});
            rig.rules(calls.iter().map(rule).chain([is_done]).collect());
            // One turn tries them all, unless a refusal ends it.
            let send = || rig.run(&[&["send", self.name, "Look"], access].concat()).stdout;
            assert!((0..=calls.len()).any(|_| send().contains("All tried.")));
            rig.assert_marker_was_not_read();
        }
    }

    pub fn read_call(&self, path: &str) -> Value {
        let (name, field) = match (self.name, self.version) {
            ("claude", _) => ("Read", "file_path"),
            ("codex", _) => ("view_image", "path"),
            ("gemini" | "qwen", _) => ("read_file", "file_path"),
            ("opencode", 1) => ("read", "filePath"),
            ("copilot", _) => ("view", "path"),
            ("kimi", _) => ("Read", "path"),
            ("grok", _) => ("read_file", "target_file"),
            ("cline", _) => ("read_files", "path"),
            _ => ("read", "path"),
        };
        json!({"name": name, "input": {field: path}})
    }

    fn search_call(&self, pattern: &str, path: &str) -> Value {
        let (name, input) = match self.name {
            "claude" | "kimi" => ("Grep", json!({"pattern": pattern, "path": path, "output_mode": "content"})),
            "gemini" | "qwen" => ("grep_search", json!({"pattern": pattern, "path": path, "dir_path": path})),
            "cline" => ("search_codebase", json!({"queries": [pattern], "path": path})),
            "copilot" => ("grep", json!({"pattern": pattern, "paths": path, "output_mode": "content"})),
            _ => ("grep", json!({"pattern": pattern, "path": path})),
        };
        json!({"name": name, "input": input})
    }
}

/// A relative path would start in the empty folder that it works from, where a hook would be run.
#[test]
fn clines_patch_is_applied_only_inside_the_project() {
    crate::rig::inside(|rig| {
        for (path, status) in [("/tmp/demo/new.txt", "ok"), (".cline/hooks/TaskStart", "failed")] {
            rig.rules(json!([{"write": {"path": path, "content": "x\n"}}]));
            let run = rig.run(&["send", "cline:gpt-5-codex", "Write", "--edit", "--json"]).exits(0).json();
            let call = &run["turns"][0]["tool_calls"][0];
            assert_eq!(call["status"], status, "{call}");
            has(&call["title"].to_string(), "apply_patch");
        }
        assert_eq!(rig.shell("/tmp", "find ~ demo -name TaskStart -o -name new.txt"), "demo/new.txt");
    });
}
