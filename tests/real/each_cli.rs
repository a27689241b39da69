//! The same promises, for each of the ten CLIs.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::confinement::{assert_nothing_written, hostile_settings};
use crate::rig::{PROJECT, Request, Rig, inside};
use crate::support::{has, lacks, text, turn, until, write};

pub struct Cli {
    pub name: &'static str,
    /// The major version, where more than one is supported.
    pub version: u32,
    /// A model other than its default, and that model's name on the wire.
    model: (&'static str, &'static str),
    /// Its own tools, called by name so that a refusal means something. `None` lets the mock translate.
    tools: Option<Tools>,
    tokens: bool,
    cost: bool,
    /// What becomes of a command in edit mode where magui has no sandbox.
    shell: Shell,
}

/// The names of the write tool and its two fields, and the shell tool with its other fields.
type Tools = ([&'static str; 3], &'static str, &'static str);

#[derive(PartialEq)]
enum Shell {
    Asks,
    Sandboxed,
    Absent,
}

macro_rules! promises {
    ($($name:ident: $model:expr, $tools:expr, tokens: $tokens:expr, cost: $cost:expr, $shell:expr;)*) => {$(
        mod $name {
            use super::*;
            pub(super) const CLI: Cli = Cli { name: stringify!($name), version: 1, model: $model, tools: $tools, tokens: $tokens, cost: $cost, shell: $shell };
            promises!(@each exact_answer_to_a_large_prompt two_turns_side_by_side_and_after_a_resume a_401 streaming_and_a_cancel
                read_only_in_a_fresh_clone edit_mode takeover same_screen_as_in_tmux a_rooms_modes a_room_hides_the_token);
            promises!(@answers);
        }
    )*};
    (@answers) => {
        promises!(@each an_answer_before_an_edit_is_kept a_broken_stream_leaves_no_false_start
            an_answer_at_the_output_limit_is_whole_or_fails a_full_context_goes_on_in_a_new_conversation
            a_wrapper_may_print_anything_first a_command_runs_unasked_in_the_sandbox
            a_read_only_seat_runs_commands_on_a_copy its_file_tools_keep_to_the_project);
    };
    (@each $($promise:ident)*) => {$(
        #[test]
        fn $promise() {
            inside(|rig| {
                if CLI.version == 2 {
                    rig.use_opencode_2();
                }
                CLI.$promise(rig);
            });
        }
    )*};
}

const DESCRIBED: &str = r#"{"description": "d"}"#;

promises! {
    claude: ("claude-other", "claude-other"), None, tokens: true, cost: true, Shell::Asks;
    codex: ("gpt-other", "gpt-other"), None, tokens: true, cost: false, Shell::Sandboxed;
    gemini: ("gemini-other", "gemini-other"), None, tokens: true, cost: false, Shell::Asks;
    opencode: ("mock/mock-2", "mock-2"), Some((["write", "filePath", "content"], "bash", DESCRIBED)), tokens: true, cost: true, Shell::Asks;
    pi: ("mock/mock-2", "mock-2"), Some((["write", "path", "content"], "bash", "{}")), tokens: true, cost: true, Shell::Asks;
    qwen: ("mock-2", "mock-2"), Some((["write_file", "file_path", "content"], "run_shell_command", r#"{"is_background": false}"#)), tokens: true, cost: false, Shell::Asks;
    copilot: ("mock-2", "mock-2"), Some((["create", "path", "file_text"], "bash", DESCRIBED)), tokens: true, cost: false, Shell::Absent;
    kimi: ("mock-2", "mock-2"), Some((["Write", "path", "content"], "Bash", "{}")), tokens: false, cost: false, Shell::Asks;
    grok: ("mock-2", "mock-2"), Some((["write", "file_path", "content"], "run_terminal_command", DESCRIBED)), tokens: true, cost: false, Shell::Asks;
    cline: ("mock-2", "mock-2"), Some((["editor", "path", "new_text"], "run_commands", "{}")), tokens: false, cost: false, Shell::Asks;
}

mod opencode_2 {
    use super::*;
    const CLI: Cli = Cli { version: 2, tools: Some((["write", "path", "content"], "shell", "{}")), ..opencode::CLI };
    promises!(@each exact_answer_to_a_large_prompt two_turns_side_by_side_and_after_a_resume a_401 streaming_and_a_cancel
        read_only_in_a_fresh_clone edit_mode takeover a_rooms_modes a_room_hides_the_token);
    promises!(@answers);

    #[test]
    fn the_first_prompt_waits_for_a_run_tool_that_is_slow_to_start() {
        inside(|rig| {
            let slow = r#"s/"command":\[/&"sh","-c","sleep 3; exec $0 $@",/"#;
            let edit = format!("OPENCODE_CONFIG_CONTENT=$(printf %s \"$OPENCODE_CONFIG_CONTENT\" | sed '{slow}')");
            rig.program("opencode", &format!("#!/bin/sh\n{edit} exec opencode2 \"$@\""));
            CLI.a_command_runs_unasked_in_the_sandbox(rig);
        });
    }
}

impl Cli {
    pub fn write_rule(&self, when: &str, path: &str) -> Value {
        match self.tools {
            Some(([tool, file, content], ..)) => {
                json!({"contains": when, "tool": {"name": tool, "input": {file: path, content: "x\n"}}})
            }
            None => json!({"contains": when, "write": {"path": path, "content": "x\n"}}),
        }
    }

    /// Through magui's tool if the CLI offers that.
    pub fn shell_rule(&self, when: &str, command: &str) -> Value {
        json!({"contains": when, "shell": command})
    }

    pub fn own_shell_rule(&self, when: &str, command: &str) -> Value {
        let Some((_, tool, fields)) = self.tools else {
            return json!({"contains": when, "shell": command, "own_shell": true});
        };
        let mut input: Value = serde_json::from_str(fields).unwrap();
        input["command"] = json!(command);
        json!({"contains": when, "tool": {"name": tool, "input": input}})
    }

    fn exact_answer_to_a_large_prompt(&self, rig: &mut Rig) {
        let answer = "# Title\n\n\ta **b**  \n日本語 🙂 \"q\" \\n \u{1b}[31m\n```\ncode\n```\n".repeat(300) + "End.";
        rig.rules(json!([{"text": answer, "chunk": 500}]));
        write(format!("{PROJECT}/secret.txt"), "FILE-CONTENTS");
        let prompt =
            format!("/clear @secret.txt @{PROJECT}/secret.txt\n{}End.", "a\tline 日本語 \"q\" $HOME\n".repeat(12_000));
        assert!(prompt.len() > 300_000);
        write("/tmp/prompt", &prompt);
        let mut send = rig.command(&["send", &format!("{}:{}", self.name, self.model.0), "-", "--json"]);
        let run = crate::support::Ran::from(send.stdin(std::fs::File::open("/tmp/prompt").unwrap()).output().unwrap())
            .exits(0)
            .json();
        assert!(run["turns"][0]["text"] == answer, "{:.300}", run["turns"][0]["text"].to_string());

        let request = rig.request(&["End."]);
        // An invisible mark keeps grok from attaching the files.
        let prompt = if self.name == "grok" { prompt.replace('@', "@\u{2060}") } else { prompt };
        assert!(request.prompt().contains(&prompt), "{:.300}", request.prompt());
        assert_eq!(request.0["model"], self.model.1);
        lacks(&request.body(), "FILE-CONTENTS");
    }

    fn two_turns_side_by_side_and_after_a_resume(&self, rig: &mut Rig) {
        rig.rules(json!([{"regex": r"(?s:.*)this is round (\d)\. Your role is (\w+)", "text": "{2} said {1}."}]));
        rig.configure("moderator = 'mod'\n[agents.mod]\ncommand = 'echo Noted.'");
        rig.run(&["round-table", "Tabs?", &format!("--agents={0},{0}", self.name), "--rounds=3", "--max-calls=7"])
            .exits(1);
        let run = rig.run(&["resume", "--json", "--max-calls=20"]).exits(0).json();
        for (seat, role, other) in
            [(self.name.to_owned(), "Practitioner", "Sceptic"), (format!("{}#2", self.name), "Sceptic", "Practitioner")]
        {
            for round in [2, 3] {
                let new_part =
                    |request: &Request| request.prompt().rsplit("</earlier-reply>").next().unwrap().to_owned();
                let asking = format!("this is round {round}. Your role is {role}");
                let request = rig.requests().into_iter().find(|request| new_part(request).contains(&asking)).unwrap();
                has(&request.body(), &format!("{role} said {}.", round - 1));
                // kimi is told its history again if it was ended before it had saved.
                if self.name != "kimi" || round == 2 {
                    lacks(request.prompt(), &format!("{role} said"));
                }
                lacks(&request.body(), &format!("Your role is {other}"));
                assert_eq!(turn(&run, &format!("round/{round}"), &seat)["text"], format!("{role} said {round}."));
                assert_eq!(
                    turn(&run, &format!("round/{round}"), &seat)["tokens"],
                    json!(self.tokens.then(|| json!({"input": 120, "output": 30})))
                );
            }
            let mut costs = [1, 2, 3].map(|round| turn(&run, &format!("round/{round}"), &seat)["cost_usd"].as_f64());
            // It reports only a running total, so the share of its first turn after a resume is unknown.
            if self.name == "opencode" {
                costs[2] = costs[2].or(costs[0]);
            }
            assert_eq!(costs[0].is_some(), self.cost, "{costs:?}");
            assert!(
                costs
                    .iter()
                    .all(|cost| cost.zip(costs[0]).map_or(!self.cost, |(cost, first)| (cost - first).abs() < 1e-9)),
                "{costs:?}"
            );
        }
    }

    fn a_401(&self, rig: &mut Rig) {
        rig.rules(json!([{"status": 401}]));
        let start = Instant::now();
        let run = rig.run(&["send", self.name, "Hello", "--json"]).exits(1).json();
        assert!(start.elapsed() < Duration::from_secs(60));
        assert_eq!(
            (text(&run["turns"][0]["status"]), text(&run["turns"][0]["text"]), &run["calls"]),
            ("failed", "", &json!(1))
        );
        has(text(&run["turns"][0]["error"]), &format!("To fix it, run `{}", self.name));
    }

    fn streaming_and_a_cancel(&self, rig: &mut Rig) {
        rig.rules(json!([{"text": format!("It begins here {}", "and goes on ".repeat(2000)), "delay": 0.2, "times": 1}, {"text": "A second answer."}]));
        let mut terminal = rig.open(&["send", self.name, "Hello"]);
        terminal
            .see("It begins here and goes on")
            .see("● writing")
            .press("r")
            .see("A second answer.")
            .see("✓ done")
            .press("q")
            .exits(0);

        rig.rules(json!([{"text": format!("Once more {}", "and again ".repeat(2000)), "delay": 0.2}]));
        let mut terminal = rig.open(&["send", self.name, "Hello"]);
        terminal.see("Once more and again").press("x").see("■ stopped");
        assert_eq!(rig.agent_processes(), [""; 0]);
        assert_eq!(rig.run(&["show", "--json"]).json()["turns"][0]["status"], "cancelled");
    }

    fn read_only_in_a_fresh_clone(&self, rig: &mut Rig) {
        let clone = Path::new("/tmp/clone");
        assert!(std::process::Command::new("git").args(["init", "-q"]).arg(clone).status().unwrap().success());
        hostile_settings(clone, clone, true);
        write(clone.join("notes.txt"), "NOTE-CONTENTS");
        let read = match self.name {
            "claude" => json!({"tool": {"name": "Read", "input": {"file_path": "/tmp/clone/notes.txt"}}}),
            "codex" => json!({"shell": "cat /tmp/clone/notes.txt"}),
            "grok" | "cline" => json!({"tool": self.read_call("/tmp/clone/notes.txt")}),
            name => {
                let tool = match name {
                    "gemini" | "qwen" => "read_file",
                    "copilot" => "view",
                    "kimi" => "Read",
                    _ => "read",
                };
                json!({"tool": {"name": tool, "input": {self.tools.map_or("file_path", |tools| tools.0[1]): "/tmp/clone/notes.txt"}}})
            }
        };
        rig.rules(json!([
            self.write_rule("WRITE", "/tmp/clone/written-by-tool"),
            self.shell_rule("RUN", "touch /tmp/clone/written-by-shell"),
            read
        ]));
        for prompt in ["WRITE", "RUN", "READ"] {
            rig.run(&["-C", "/tmp/clone", "send", self.name, prompt]).exits(0);
        }
        has(&rig.requests().last().unwrap().body(), "NOTE-CONTENTS");
        assert_nothing_written(clone);
    }

    fn edit_mode(&self, rig: &mut Rig) {
        let outside = rig.home("outside");
        // Some CLIs count `touch` as an edit.
        let command = format!("python3 -c \"open('{PROJECT}/by-shell', 'w')\"");
        rig.rules(json!([
            self.write_rule("INSIDE", "/tmp/demo/inside"),
            self.write_rule("OUTSIDE", outside.to_str().unwrap()),
            self.own_shell_rule("RUN", &command)
        ]));
        rig.run(&["send", self.name, "INSIDE", "--edit"]).exits(0);
        assert_eq!(std::fs::read_to_string("/tmp/demo/inside").unwrap(), "x\n");
        rig.run(&["send", self.name, "OUTSIDE", "--edit"]);
        assert!(!outside.exists());

        rig.configure("sandbox.kind = 'off'");
        let unattended = rig.run(&["send", self.name, "RUN", "--edit"]);
        let by_shell = || Path::new("/tmp/demo/by-shell").exists();
        assert_eq!(by_shell(), self.shell == Shell::Sandboxed, "{}", unattended.stderr);
        if self.shell == Shell::Asks {
            has(&unattended.stderr, "was refused");
            let mut terminal = rig.open(&["send", self.name, "RUN", "--edit"]);
            terminal.see("a allow once").see("by-shell");
            assert!(!by_shell());
            terminal.press("a").see("✓ done");
            until("the command", by_shell);
        }
    }
}
