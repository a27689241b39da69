//! The whole answer and only it, and what each tool call came to.

use serde_json::{Value, json};

use crate::each_cli::Cli;
use crate::rig::{PROJECT, Rig, inside};
use crate::support::{has, lacks, text};

impl Cli {
    fn first_turn(&self, rig: &Rig, args: &[&str]) -> Value {
        rig.run(&[&["send", self.name, "--json"], args].concat()).json()["turns"][0].take()
    }

    pub fn an_answer_before_an_edit_is_kept(&self, rig: &mut Rig) {
        let analysis = "## Analysis\n\nThe key omits the tenant.";
        let mut rule = self.write_rule("", &format!("{PROJECT}/notes.txt"));
        rule["text"] = json!(analysis);
        rule["after"] = json!("That stands.");
        rig.rules(json!([rule]));
        let turn = self.first_turn(rig, &["Analyse it", "--edit"]);
        assert_eq!(turn["text"], format!("{analysis}\n\nThat stands."), "{turn:#}");
        assert!(text(&turn["model"]).ends_with(text(&rig.requests()[0].0["model"])), "{turn:#}");
        assert!(turn["login"].is_string(), "{turn:#}");

        let [call] = &turn["tool_calls"].as_array().unwrap()[..] else { panic!("{turn:#}") };
        assert_eq!(call["status"], "ok");
        assert!(text(&call["title"]).ends_with(" notes.txt"), "{call}");
        has(text(&call["diff"]), "+++ b/notes.txt\n");
        has(text(&call["diff"]), "\n+x\n");
    }

    pub fn a_broken_stream_leaves_no_false_start(&self, rig: &mut Rig) {
        let before_text = match self.name {
            "claude" => 2,
            "codex" => 3,
            "gemini" => 0,
            _ => 1,
        };
        rig.rules(json!([
            {"text": "One two six ten ", "chunk": 4, "delay": 0.2, "break_after": before_text + 2, "times": 1},
            {"contains": "left off", "text": "three."},
            {"contains": "previous_response_suffix", "text": "three."},
            {"text": "One two three."},
        ]));
        let turn = self.first_turn(rig, &["Count"]);
        assert_eq!((text(&turn["status"]), text(&turn["text"])), ("ok", "One two three."), "{turn:#}");
    }

    pub fn an_answer_at_the_output_limit_is_whole_or_fails(&self, rig: &mut Rig) {
        rig.rules(json!([{"text": "One two ", "stop": "length", "times": 1}, {"text": "three."}]));
        let turn = self.first_turn(rig, &["Count"]);
        let ending = (text(&turn["status"]), text(&turn["text"]));
        match (self.name, self.version) {
            ("codex" | "pi" | "grok", _) => assert_eq!(ending.0, "failed"),
            // These call it a whole answer, and magui cannot know better.
            ("gemini" | "kimi", _) | ("opencode", 1) => assert_eq!(ending, ("ok", "One two ")),
            _ => assert_eq!(ending, ("ok", "One two three."), "{turn:#}"),
        }
    }

    pub fn a_full_context_goes_on_in_a_new_conversation(&self, rig: &mut Rig) {
        let message = match self.name {
            "claude" => "prompt is too long: 250000 tokens > 200000 maximum",
            "gemini" => "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).",
            _ => "This model's maximum context length is 128000 tokens. However, you requested 250000 tokens.",
        };
        rig.run(&["send", self.name, "FIRST", "--session", "s"]).exits(0);
        rig.rules(json!([
            {"contains": "grew too long", "text": "Still here."},
            {"status": 400, "message": message, "error": {"code": "context_length_exceeded"}},
        ]));
        let run = rig.run(&["send", self.name, "SECOND", "--session", "s", "--json"]).exits(0).json();
        assert_eq!(run["turns"][0]["text"], "Still here.");
        has(text(&run["warnings"][0]), "outgrew its context");
        lacks(&rig.request(&["grew too long", "SECOND"]).body(), "FIRST");
    }

    pub fn a_wrapper_may_print_anything_first(&self, rig: &mut Rig) {
        let banner =
            r#"echo '{"level": "info", "id": 1}'; echo '{"broken'; echo 42; printf '\033[1mLoading {\377... '"#;
        rig.program("wrapped", &format!("#!/bin/sh\n{banner}\nexec {} \"$@\"", self.name));
        rig.configure(&format!("[agents.{0}]\ncli = '{0}'\ncommand = 'wrapped'", self.name));
        assert_eq!(self.first_turn(rig, &["Hello"])["text"], "Hello from the mock model.");
    }
}

#[test]
fn a_message_that_failed_is_not_sent_with_the_next() {
    inside(|rig| {
        for cli in ["claude", "codex"] {
            rig.run(&["send", cli, "FIRST", "--session", "s"]).exits(0);
            rig.rules(json!([{"contains": "REFUSED", "status": 400}]));
            rig.run(&["send", cli, "REFUSED", "--session", "s"]).exits(1);
            rig.run(&["send", cli, "THIRD", "--session", "s"]).exits(0);
            let last = rig.requests().pop().unwrap().body();
            has(&last, "FIRST");
            lacks(&last, "REFUSED");
        }
    });
}

#[test]
fn claudes_turn_waits_for_its_background_subagent() {
    inside(|rig| {
        let delegate = json!({"description": "write it", "prompt": "SUBJOB", "subagent_type": "general-purpose"});
        rig.rules(json!([
            {"contains": "SUBJOB", "delay": 0.2, "write": {"path": format!("{PROJECT}/out.txt"), "content": "x\n"}},
            {"contains": "Delegate", "times": 2, "tool": {"name": "Agent", "input": delegate}, "after": "It is on it."},
            {"text": "The file is written."},
        ]));
        let turn = rig.run(&["send", "claude", "Delegate", "--edit", "--json"]).exits(0).json()["turns"][0].take();
        assert_eq!(turn["text"], "The file is written.");
        assert_eq!(turn["tools"][1], "Write out.txt");
        assert!(std::path::Path::new(PROJECT).join("out.txt").exists());
    });
}

#[test]
fn codexs_turn_waits_for_its_subagent() {
    inside(|rig| {
        let delegate = json!({"task_name": "job", "message": "SUBJOB", "fork_turns": "none"});
        let spawn = json!({"name": "collaboration.spawn_agent", "input": delegate});
        rig.rules(json!([
            {"contains": "subagents have finished", "text": "It found two."},
            {"contains": "Delegate", "tool": spawn, "after": "It is on it.", "delay": 0.05},
            {"text": "The subagent's findings.", "delay": 0.4},
        ]));
        let run = rig.run(&["send", "codex", "Delegate", "--json"]).exits(0).json();
        assert_eq!(run["turns"][0]["text"], "It found two.");
        has(&rig.request(&["subagents have finished"]).body(), "The subagent's findings.");
    });
}

#[test]
fn a_multiple_choice_question_reaches_the_user_and_its_answer_the_model() {
    let options =
        json!([{"label": "SQLite", "description": "a file"}, {"label": "Postgres", "description": "a server"}]);
    let claudes = json!({"question": "Which store?", "header": "Store", "multiSelect": false, "options": options});
    let codexs = json!({"title": "Which store?", "options": ["SQLite", "Postgres"]});
    inside(|rig| {
        for (cli, tool, question, heard) in [
            ("claude", "AskUserQuestion", claudes, r#"\"Which store?\"=\"Postgres\""#),
            ("codex", "request_user_input_async", codexs, "My answer: Postgres"),
        ] {
            let call = json!({"name": tool, "input": {"questions": [question]}});
            rig.rules(json!([{"contains": "Choose", "tool": call, "after": "Noted."}, {"text": "Noted."}]));
            let mut terminal = rig.open(&["send", cli, "Choose", "--edit"]);
            terminal.see("asks: Which store?").see("Postgres").press("2").see("✓ done");
            has(&rig.requests().pop().unwrap().body(), heard);
        }
    });
}

#[test]
fn a_renamed_result_is_paid_for_once_and_named() {
    inside(|rig| {
        rig.program("newer", "#!/bin/sh\nclaude \"$@\" | sed -u 's/\"type\":\"result\"/\"type\":\"turn_result\"/'");
        rig.configure("[agents.newer]\ncli = 'claude'\ncommand = 'newer'");
        let run = rig.run(&["send", "newer", "Hello", "--json"]).exits(1).json();
        assert_eq!(run["calls"], 1);
        assert_eq!(run["tokens"], json!({"input": 120, "output": 30}));
        has(text(&run["turns"][0]["error"]), "`turn_result`");
    });
}

#[test]
fn opencode_says_what_it_is_waiting_for() {
    inside(|rig| {
        rig.rules(json!([{"status": 429, "headers": {"Retry-After": "3000"}}]));
        rig.open(&["send", "opencode", "Hello"]).see("retry 1").see("mock error 429").press("x").see("■ stopped");
    });
}
