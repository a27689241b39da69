//! What holds for every workflow, shown with one stand-in that can play any part.

mod commits;
pub mod crashes;
mod estimates;
mod faults;
mod follow_ups;
mod posting;
mod pulls;
pub mod stored;
mod teams;

use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::support::{Ran, text};

/// Each is a module of tests, which calls the functions that are listed with its workflow.
macro_rules! for_every_workflow {
    ($($test:ident),*) => {
        super::for_every_workflow!(@ [$($test),*] round_table ask send route pipeline supervise collab race review fix review_pr fix_pr
            team_work team_edit);
    };
    (@ $tests:tt $($workflow:ident)*) => { $(super::for_every_workflow!(@@ $workflow $tests);)* };
    (@@ $workflow:ident [$($test:ident),*]) => {
        mod $workflow {
            $(#[test] fn $test() { super::$test(super::Trial::of(stringify!($workflow))) })*
        }
    };
}
use for_every_workflow;

/// A workflow, and a project for it to work on.
pub struct Trial {
    sandbox: Sandbox,
    name: &'static str,
    words: &'static [&'static str],
    /// The exit code when all goes well.
    code: i32,
    /// Its agents change files.
    edits: bool,
}

impl Trial {
    fn of(name: &'static str) -> Self {
        let words: &[&str] = match name {
            "round_table" => &["round-table", "-", "--rounds=1"],
            "ask" => &["ask", "-", "--rank"],
            "send" => &["send", "ann", "-"],
            "route" => &["route", "-", "--apply"],
            "pipeline" => &["pipeline", "-"],
            "supervise" => &["supervise", "-"],
            "collab" => &["collab", "-", "--apply", "--test=cat ann.txt bob.txt"],
            "race" => &["race", "-", "--apply", "--test=cat ann.txt"],
            "review" => &["review", "--run-checks"],
            "review_pr" => &["review-pr", "1", "--run-checks"],
            "fix_pr" => &["fix-pr", "1", "--run-checks", "--test=true"],
            "team_work" => &["team", "work", "crew"],
            "team_edit" => &["team", "work", "crew", "--edit", "--apply"],
            _ => &["fix", "--apply", "--run-checks", "--test=true"],
        };
        let code = if name.starts_with("review") { 3 } else { 0 };
        let edits = words.contains(&"--apply") || name == "fix_pr";
        let trial = Self { sandbox: Sandbox::repository(), name, words, code, edits };
        trial.prepare("Make it so.");
        trial.cast("");
        trial
    }

    /// Puts the project as it is at the start, with the task where the workflow looks for it.
    fn prepare(&self, task: &str) {
        self.sandbox.git(&["clean", "-qf", "*.txt"]);
        self.sandbox.write("task", task);
        if self.is_of_a_pull() {
            self.open_pull(task);
        } else if self.is_of_a_team() {
            self.fill_list(task);
        } else if !self.words.contains(&"-") {
            self.sandbox.write("project/new.txt", format!("BUG {task}\n"));
        }
    }

    /// Every agent runs this, and then plays its part.
    fn cast(&self, first: &str) {
        let role = |name: &str| json!({"name": name, "focus": "All.", "builds": "A file.", "agent": name, "files": [format!("{name}.txt")]});
        let subtask = |id: &str, needs: &[&str]| json!({"id": id, "task": "A part.", "agent": "ann", "needs": needs});
        let data = json!({
            "roles": [role("ann"), role("bob")], "question": "Why?", "next_question": "How?", "positions": [], "agree": true,
            "groups": [{"position": "Yes", "answers": [1, 2, 3]}], "ranking": [1, 2], "agent": "bob", "reason": "Best.", "confidence": 1,
            "subtasks": [subtask("a", &[]), subtask("b", &["a"])], "findings": [], "items": [{"id": 2, "fixed": true}],
            "verdicts": [{"id": 1, "verdict": "confirmed", "reason": "Traced.", "check": "cat new.txt; [ \"$(cat new.txt)\" = mended ]", "expect": "BUG"}],
        });
        let bug = json!({"findings": [{"severity": "major", "path": "new.txt", "line": 1, "title": "The bug"}]});
        let script = format!(
            r#"{first}
            case $PWD:$MAGUI_STEP in
            *:review/*) case $(cat new.txt 2>/dev/null) in BUG*) echo '{bug}'; exit; esac
                echo '{{"score": 9, "feedback": "Good.", "findings": []}}'; exit ;;
            *:fix/*) echo mended > new.txt ;;
            */trees/*:verify/*) ;;
            */trees/*) echo "by $MAGUI_AGENT" > "$MAGUI_AGENT.txt" ;;
            esac
            echo "Words of $MAGUI_AGENT in $MAGUI_STEP."; echo '{data}'"#
        );
        ["ann", "bob", "cy", "mod"].iter().for_each(|name| self.sandbox.agent(name, &script));
    }

    fn command(&self, flags: &[&str]) -> Command {
        let mut command = self.sandbox.command(&[self.words, flags].concat());
        command.stdin(std::fs::File::open(self.sandbox.path("task")).unwrap());
        command
    }

    /// For a terminal, where stdin is the keyboard.
    fn typed(&self, flags: &[&str]) -> Command {
        let words = self.words.iter().map(|&word| if word == "-" { "Make it so." } else { word });
        self.sandbox.command(&words.chain(flags.iter().copied()).collect::<Vec<_>>())
    }

    fn run(&self, flags: &[&str]) -> Ran {
        self.command(&[&["--json"], flags].concat()).output().unwrap().into()
    }

    #[track_caller]
    fn succeeds(&self) -> Value {
        self.run(&[]).exits(self.code).json()
    }

    /// What a run came to: each answer, and the project's files.
    fn upshot(&self, run: &Value) -> Vec<String> {
        let said = |turn: &Value| format!("{} {} {}", turn["step"], turn["agent"], text(&turn["text"]).len());
        let mut upshot: Vec<String> = run["turns"].as_array().unwrap().iter().map(said).collect();
        upshot.sort();
        upshot.extend(["ann", "bob", "cy", "new"].map(|name| self.sandbox.read(&format!("project/{name}.txt"))));
        upshot.extend(self.published());
        upshot.extend(self.listed());
        upshot.push(format!("{} {} {}", run["status"], run["result"]["verdict"], run["result"]["applied"]));
        upshot
    }
}
