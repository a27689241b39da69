use serde_json::json;

use super::{press_until, press_while, settings};
use crate::rig::inside;
use crate::round_table::{AGENTS, AWKWARD, PANEL, discussion_rules};
use crate::support::{has, lacks, text, turn};

#[test]
fn a_round_table_gets_exact_answers_and_never_types_over_a_half_written_line() {
    inside(|rig| {
        discussion_rules(rig);
        let before = settings(rig);
        let mut terminal = rig.open(&["round-table", "Monolith or services?", AGENTS, "--native"]);
        terminal.see("Start with these roles?").press("c").see("Next: Question after 1?");
        terminal.see("Ask Codex to do anything").see("Type your message");
        for number in 1..=3 {
            terminal.press(&format!("{number}t")).see("▸ typing");
            press_until(&mut terminal, &format!("half{number}"), &format!("half{number}"));
            terminal.press("\x1d").see_no("▸ typing");
        }
        let asked = rig.requests().len();
        terminal.press("c").until("three that wait", |screen| screen.contents().matches("◆ needs you").count() == 3);
        assert_eq!(rig.requests().len(), asked);
        for number in 1..=3 {
            terminal.press(&format!("{number}t")).see("▸ typing").press("\x15").see_no(&format!("half{number}"));
            terminal.press("\x1d").see_no("▸ typing");
        }
        terminal.see("Next: Question after 2?").press("x").see("Transcript: ").see("The final summary.");

        let run = rig.run(&["show", "--json"]).json();
        for (agent, role, _) in PANEL {
            for round in 1..=2 {
                let turn = turn(&run, &format!("round/{round}"), agent);
                assert_eq!(
                    text(&turn["text"]).trim_end(),
                    format!("Said by {role} in round {round}.{AWKWARD}").trim_end()
                );
                assert_eq!(turn["tokens"], json!({"input": 120, "output": 30}), "{agent}");
            }
            let request = rig.request(&[&format!("this is round 2. Your role is {role}")]);
            has(&request.body(), &format!("Said by {role} in round 1."));
            ["half1", "half2", "half3", "<earlier-"].iter().for_each(|stray| lacks(request.prompt(), stray));
            lacks(&request.body(), "FILE-CONTENTS");
        }
        assert_eq!((rig.agent_processes(), settings(rig)), (vec![], before));
    });
}

#[test]
fn a_trust_dialog_is_left_to_the_user() {
    inside(|rig| {
        rig.rules(json!([{"text": "Trusted words."}]));
        assert!(std::process::Command::new("git").args(["init", "-q", "/tmp/clone"]).status().unwrap().success());
        for (cli, dialog, yes) in [("claude", "Trust this folder?", "❯ Yes"), ("codex", "Folder access", "› 1.")] {
            let asked = rig.requests().len();
            let mut terminal = rig.open(&["-C", "/tmp/clone", "send", cli, "Hello", "--native"]);
            terminal.see("◆ needs you").see(dialog);
            assert_eq!(rig.requests().len(), asked);
            press_until(terminal.press("t").see("▸ typing"), "\x1b[B", yes);
            press_while(&mut terminal, "\r", |screen| screen.contains(dialog));
            terminal.press("\x1d");
            terminal.see("Trusted words.").see("✓ done");
        }
    });
}

#[test]
fn an_error_from_the_model_is_a_failure_and_not_an_answer() {
    inside(|rig| {
        rig.rules(json!([{"status": 400, "message": "No such luck"}]));
        for (cli, ..) in PANEL {
            let run = rig.run(&["send", cli, "Hello", "--native", "--json", "--timeout=60"]).exits(1).json();
            assert_eq!((text(&run["turns"][0]["status"]), text(&run["turns"][0]["text"])), ("failed", ""), "{run}");
            has(text(&run["turns"][0]["error"]), "No such luck");
        }
    });
}
