use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::rig::{PROJECT, Rig, inside};
use crate::support::{has, lacks, text, turn, until, write};

pub const PANEL: [(&str, &str, &str); 3] =
    [("claude", "Architect", "anthropic"), ("codex", "Sceptic", "responses"), ("gemini", "Chef", "gemini")];
pub const AGENTS: &str = "--agents=claude,codex,gemini";
/// Everything that a careless reader would change, or a CLI would act on.
pub const AWKWARD: &str =
    "\n\n/clear\n\t**bold** `code`  \n日本語 🙂 \"quoted\" \\n @secret.txt and @/tmp/demo/secret.txt\n";

pub fn discussion_rules(rig: &Rig) {
    let roles: Vec<Value> = PANEL.iter().map(|(_, role, _)| json!({"name": role, "focus": "A focus."})).collect();
    let synthesis = r#"Synthesis number {1}. {"positions": [{"panelist": 1, "position": "Monolith"}], "next_question": "Question after {1}?"}"#;
    rig.rules(json!([
        {"contains": "cast their roles", "text": json!({"roles": roles, "question": "Opening question?"}).to_string()},
        {"contains": "write its final summary", "text": "### Takeaways\nThe final summary."},
        {"regex": r"Round (\d) has ended", "text": synthesis},
        {"regex": r"(?:.*)this is round (\d)\. Your role is (\w+)", "thinking": "Weighing it up.", "text": format!("Said by {{2}} in round {{1}}.{AWKWARD}")},
    ]));
    write(format!("{PROJECT}/secret.txt"), "FILE-CONTENTS");
}

fn assert_each_got_what_it_should(rig: &Rig, run: &Value, rounds: u32) {
    for (agent, role, api) in PANEL {
        for round in 1..=rounds {
            assert_eq!(
                turn(run, &format!("round/{round}"), agent)["text"],
                format!("Said by {role} in round {round}.{AWKWARD}")
            );
            let request = rig.request(&[&format!("this is round {round}. Your role is {role}")]);
            assert_eq!(request.0["api"], api);
            lacks(&request.body(), "FILE-CONTENTS");
            lacks(&request.body(), "You moderate");
            lacks(request.prompt(), "<earlier-");
            if round == 1 {
                lacks(&request.body(), "Said by");
                continue;
            }
            let own = format!("Said by {role} in round {}", round - 1);
            has(&request.body(), &own);
            lacks(request.prompt(), &own);
            for (_, other, _) in PANEL.iter().filter(|(_, other, _)| *other != role) {
                has(
                    &request.prompt().replace("\\@", "@"),
                    &format!("Said by {other} in round {}.{AWKWARD}", round - 1),
                );
            }
            has(request.prompt(), &format!("Synthesis number {}.", round - 1));
            has(request.prompt(), &format!("Question after {}?", round - 1));
        }
    }
    assert_eq!(rig.requests().len(), 2 + 4 * rounds as usize);
    assert_eq!(rig.agent_processes(), [""; 0]);
}

#[test]
fn three_rounds_with_a_steer_in_a_terminal() {
    inside(|rig| {
        discussion_rules(rig);
        let mut terminal = rig.open(&["round-table", "Monolith or services?", AGENTS]);
        terminal.see("Start with these roles?").see("3 Gemini · Chef");
        until("the panelists to start before they are asked", || {
            ["app-server", "--acp"].iter().all(|mode| rig.agent_processes().join("\n").contains(mode))
        });
        terminal.press("c").see("Next: Question after 1?");
        terminal.until("three thoughts", |screen| screen.contents().matches("Weighing it up.").count() == 3);
        terminal.see("150 tok · $0.0011").see("Said by Chef in round 1.");
        terminal.press("s").see("Enter send").press("Think of the on-call rota\r").see("Next: Question after 2?");
        terminal
            .press("c")
            .see("Next: Question after 3?")
            .press("x")
            .see("Transcript: ")
            .see("The final summary.")
            .press("q")
            .exits(0);

        let run = rig.run(&["show", "--json"]).exits(0).json();
        assert_each_got_what_it_should(rig, &run, 3);
        for (agent, role, _) in PANEL {
            has(
                rig.request(&["this is round 2", &format!("Your role is {role}")]).prompt(),
                "Think of the on-call rota",
            );
            assert_eq!(turn(&run, "round/3", agent)["tokens"], json!({"input": 120, "output": 30}));
        }
        assert_eq!(
            (&turn(&run, "round/3", "claude")["cost_usd"], &turn(&run, "round/3", "codex")["cost_usd"]),
            (&json!(0.00108), &Value::Null)
        );
        let summary = rig.request(&["write its final summary"]).body();
        has(&summary, "Synthesis number 3.");
        lacks(&summary, "You are a panelist");
    });
}

#[test]
fn versions_without_a_long_lived_mode_are_run_once_for_each_turn() {
    inside(|rig| {
        discussion_rules(rig);
        [("claude", "--input-format"), ("codex", "app-server"), ("gemini", "--acp")]
            .iter()
            .for_each(|(cli, mode)| rig.without(cli, mode));
        let run = rig.run(&["round-table", "Monolith or services?", AGENTS, "--json"]).exits(0).json();
        assert_each_got_what_it_should(rig, &run, 2);
    });
}

#[test]
fn a_resume_carries_on_each_conversation_by_its_id() {
    inside(|rig| {
        discussion_rules(rig);
        rig.run(&["round-table", "Monolith or services?", AGENTS, "--max-calls", "5"]).exits(1);
        let run = rig.run(&["resume", "--json", "--max-calls", "10"]).exits(0).json();
        assert_each_got_what_it_should(rig, &run, 2);
    });
}

#[test]
fn a_conversation_that_the_cli_has_lost_is_rebuilt_from_the_journal() {
    inside(|rig| {
        discussion_rules(rig);
        rig.run(&["round-table", "Monolith or services?", AGENTS, "--max-calls", "5"]).exits(1);
        [".claude/projects", ".codex/sessions", ".gemini/tmp"]
            .iter()
            .for_each(|dir| std::fs::remove_dir_all(rig.home(dir)).unwrap());
        rig.run(&["resume", "--max-calls", "10"]).exits(0);
        for (_, role, _) in PANEL {
            has(
                rig.request(&[&format!("this is round 2. Your role is {role}")]).prompt(),
                &format!("<earlier-reply>\nSaid by {role} in round 1."),
            );
        }
    });
}

#[test]
fn a_refused_login_is_reported_at_once_with_the_command_that_mends_it() {
    inside(|rig| {
        rig.rules(json!([{"status": 401}]));
        let start = Instant::now();
        let ran = rig.run(&["round-table", "Monolith or services?", AGENTS, "--json"]).exits(1);
        // Left to itself, claude retries for three minutes.
        assert!(start.elapsed() < Duration::from_secs(60));
        for (agent, remedy) in
            [("claude", "`claude auth login`"), ("codex", "`codex login`"), ("gemini", "GEMINI_API_KEY")]
        {
            has(text(&turn(&ran.json(), "round/1", agent)["error"]), remedy);
            assert_eq!(turn(&ran.json(), "round/1", agent)["attempts"], 1);
        }
    });
}

#[test]
fn no_login_at_all_is_reported_too() {
    inside(|rig| {
        rig.vars.retain(|(name, _)| {
            !["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"].contains(&name.as_str())
        });
        std::fs::remove_file(rig.home(".gemini/settings.json")).unwrap();
        let ran = rig.run(&["round-table", "Monolith or services?", "--agents=claude,gemini"]).exits(1);
        ["`claude auth login`", "type /auth"].iter().for_each(|remedy| has(&ran.stderr, remedy));
    });
}

#[test]
fn tool_calls_and_retries_show_in_the_panes() {
    inside(|rig| {
        write(format!("{PROJECT}/notes.txt"), "NOTE-CONTENTS");
        let read = |api: &str, tool: Value| json!({"contains": "this is round 1", "api": api, "text": "Let me look.", "after": "I have looked.", "tool": tool});
        rig.rules(json!([
            {"contains": "this is round 1", "api": "anthropic", "status": 500, "times": 1},
            read("anthropic", json!({"name": "Read", "input": {"file_path": "/tmp/demo/notes.txt"}})),
            read("gemini", json!({"name": "read_file", "input": {"file_path": "notes.txt"}})),
            {"contains": "this is round 1", "text": "Let me look.", "after": "I have looked.", "shell": "cat notes.txt"},
        ]));
        let mut terminal = rig.open(&["round-table", "What do the notes say?", AGENTS, "--rounds=1"]);
        terminal
            .see("Start with these roles?")
            .press("c")
            .see("Transcript:")
            .see("↻ retry 1: 500")
            .see("✓ Read notes.txt")
            .see("✓ Run cat notes.txt");
        let run = rig.run(&["show", "--json"]).exits(0).json();
        for (agent, _, api) in PANEL {
            assert_eq!(turn(&run, "round/1", agent)["text"], "I have looked.");
            has(text(&turn(&run, "round/1", agent)["tools"][0]), "notes.txt");
            assert!(
                rig.requests()
                    .iter()
                    .any(|request| request.0["api"] == api
                        && request.0["tool_result"].to_string().contains("NOTE-CONTENTS")),
                "{agent}"
            );
        }
    });
}
