//! What holds for every workflow that can be followed up.

use std::fs;

use serde_json::Value;

use super::Trial;
use super::crashes::cuts;
use super::stored::formats;
use crate::support::{has, text};

super::for_every_workflow!(@ [a_stored_run_is_continued, a_follow_up_cut_at_any_line_resumes_to_the_same_end]
    round_table ask route collab race fix);

/// An author keeps its earlier file as it is, and adds this one.
const ADDS_A_FILE: &str = "case $MAGUI_STEP in amend/*) echo more > more.txt; echo Added.; exit; esac";

fn follow_up(trial: &Trial) -> Value {
    trial.cast(ADDS_A_FILE);
    trial.sandbox.write("calls", "");
    trial.sandbox.run(&["continue", "And then some.", "--json"]).exits(0).json()
}

fn a_stored_run_is_continued(trial: Trial) {
    for format in fs::read_dir(formats()).unwrap() {
        let trial = Trial::of(trial.name);
        let sandbox = &trial.sandbox;
        let before = sandbox.restore_with_commits(&format.unwrap().path().join(trial.name)).shown;
        let after = follow_up(&trial);

        let earlier = before["turns"].as_array().unwrap().len();
        let new = &after["turns"].as_array().unwrap()[earlier..];
        assert_eq!((sandbox.calls().len(), &after["status"]), (new.len(), &"done".into()));
        let step = text(&new[0]["step"]).split('#').next().unwrap();
        let prompt = sandbox.whole_prompt(text(&new[0]["agent"]), step);
        ["<earlier-reply>\nWords of", "And then some."].iter().for_each(|part| has(&prompt, part));
        if trial.edits {
            assert_eq!(after["result"]["verdict"], "clean");
            assert_eq!(sandbox.read("project/more.txt"), "more\n");
        }
    }
}

fn a_follow_up_cut_at_any_line_resumes_to_the_same_end(trial: Trial) {
    let sandbox = &trial.sandbox;
    let branch = trial.succeeds()["result"]["branch"].as_str().map(str::to_owned);
    let first_tip = branch.map(|branch| (sandbox.git(&["rev-parse", &branch]), branch));
    let journal = sandbox.run_folder().join("events.jsonl");
    let first_part = fs::read_to_string(&journal).unwrap();
    let whole = follow_up(&trial);
    let (upshot, branches) = (trial.upshot(&whole), sandbox.git(&["branch", "-v"]));

    let recorded = fs::read_to_string(&journal).unwrap();
    let lines: Vec<&str> = recorded[first_part.len()..].split_inclusive('\n').collect();
    // The first line is the follow-up itself, and without it the run has ended as before.
    for cut in cuts(lines.len() - 1).map(|cut| cut + 1) {
        sandbox.falls_silent();
        fs::write(&journal, format!("{first_part}{}{}", lines[..cut].concat(), &lines[cut][..20])).unwrap();
        // The branch moves only once the agents have answered.
        if let Some((tip, branch)) = first_tip.as_ref().filter(|_| lines[cut..].concat().contains("\"call_ended\"")) {
            sandbox.git(&["branch", "--force", branch, tip]);
        }
        sandbox.write("calls", "");
        let run = sandbox.run(&["resume", text(&whole["run"]), "--json"]).exits(0).json();
        assert_eq!(sandbox.calls().len(), lines[cut..].concat().matches("\"call_ended\"").count(), "cut at {cut}");
        assert_eq!(trial.upshot(&run), upshot, "cut at {cut}");
        assert_eq!(sandbox.git(&["branch", "-v"]), branches, "cut at {cut}");
        assert_eq!(run["result"]["commit"], whole["result"]["commit"], "cut at {cut}");
    }
}
