use std::path::Path;

use serde_json::json;

use super::{pass_trust_dialog, say, settings};
use crate::each_cli::Cli;
use crate::rig::{Rig, inside};
use crate::support::{Terminal, has, lacks, turn};

/// A table of one CLI and one stand-in, in round 1.
fn open_table(rig: &Rig, cli: &str) -> Terminal {
    rig.configure(
        "moderator = 'mod'\n[agents.mod]\ncommand = 'echo Noted.'\n[agents.other]\ncommand = 'echo Other words.'",
    );
    let mut terminal = rig.open(&["round-table", "Tabs?", &format!("--agents={cli},other")]);
    terminal.see("Start with these roles?").press("c");
    terminal
}

impl Cli {
    pub fn takeover(&self, rig: &mut Rig) {
        let mut write = self.write_rule("Write it down", "/tmp/demo/written");
        write["after"] = json!("The tool came back.");
        rig.rules(json!([
            {"regex": r"(?:.*)this is round (\d)", "text": "Answer of round {1}."},
            write,
            {"contains": "Remember kiwi", "text": "Fruit is remembered."},
        ]));
        let before = settings(rig);
        let mut terminal = open_table(rig, self.name);
        terminal.see("Answer of round 1.").see("c continue").press("t").see("▸ typing");
        pass_trust_dialog(&mut terminal, self.name);
        say(terminal.see("Answer of round 1."), "Remember kiwi", "Fruit is remembered.");
        has(&rig.request(&["Remember kiwi"]).body(), "Answer of round 1.");
        say(&mut terminal, "Write it down", "The tool came back.");
        assert!(!Path::new("/tmp/demo/written").exists(), "the seat is read-only");

        terminal.see("Other words.").press("\x1d").see("handed it back").press("c").see("Answer of round 2.");
        let request = rig.request(&["this is round 2"]);
        ["Answer of round 1.", "Remember kiwi", "Fruit is remembered."]
            .iter()
            .for_each(|said| has(&request.body(), said));
        lacks(request.prompt(), "<earlier-");
        terminal.see("c continue").press("x").see("Transcript: ");
        assert_eq!(turn(&rig.run(&["show", "--json"]).json(), "round/2", self.name)["text"], "Answer of round 2.");
        assert_eq!((rig.agent_processes(), settings(rig)), (vec![], before));
    }
}

#[test]
fn a_turn_can_be_interrupted_for_a_takeover_and_is_then_asked_again() {
    inside(|rig| {
        rig.rules(json!([
            {"contains": "this is round 1", "text": format!("It begins {}", "and goes on ".repeat(2000)), "delay": 0.2, "times": 1},
            {"contains": "this is round 1", "text": "The second try."},
            {"contains": "Be brief", "text": "Brevity it is."},
        ]));
        let mut terminal = open_table(rig, "claude");
        terminal.see("It begins and").press("t").see("is in mid-turn").press("j\r").see("▸ typing").see("❯");
        say(&mut terminal, "Be brief", "Brevity it is.");
        terminal.press("\x1d").see("The second try.");
        has(&rig.requests().last().unwrap().body(), "Brevity it is.");
    });
}

#[test]
fn a_takeover_that_waits_for_the_last_answer_keeps_the_run_open() {
    inside(|rig| {
        rig.rules(json!([{"contains": "Hello", "text": format!("It begins {}", "and goes on ".repeat(40)), "delay": 0.1}, {"text": "Gladly."}]));
        let mut terminal = rig.open(&["send", "claude", "Hello"]);
        terminal.see("It begins").press("t").see("is in mid-turn").press("\r").see("▸ typing").see("❯");
        say(&mut terminal, "One more thing", "Gladly.");
        terminal.press("\x1d").see("handed it back").see_no("d detach").press("q").exits(0).see("It begins");
    });
}
