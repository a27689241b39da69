//! Tool calls in a pane and on their page, and the answer and the model around them.

use super::ESC;
use super::screens::{small, snapshot};
use crate::sandbox::Sandbox;
use crate::scripted::{MODEL, exits, holds, says, starts, usual_work};
use crate::support::{Terminal, has};

fn send(sandbox: &Sandbox) -> Terminal {
    small(sandbox, &["send", "worker", "Go"])
}

fn assert_usual_calls(terminal: &mut Terminal) {
    terminal.see("✗ pytest · exit 1").see("  3 failed, 9 passed").see("✓ Edit lib.py · +2 -1");
    terminal.see("○ forgotten · no result");
}

#[test]
fn a_pane_shows_how_each_call_ended() {
    assert_usual_calls(&mut send(&Sandbox::with_worker(&usual_work())));
}

#[test]
fn a_pane_rebuilt_from_the_journal_shows_the_same_calls_and_model() {
    let sandbox = Sandbox::with_worker(&usual_work());
    sandbox.run(&["send", "worker", "Go"]).exits(0);
    assert_usual_calls(small(&sandbox, &["attach"]).see(MODEL));
}

#[test]
fn a_running_calls_line_is_updated_in_place() {
    let script = [starts("make"), starts("lint"), holds("make"), exits("make", 0, ""), holds("end"), says("Done.")];
    let sandbox = Sandbox::with_worker(&script);
    let mut terminal = send(&sandbox);
    let place = terminal.see("● lint").find("● make");
    sandbox.release("make");
    assert_eq!(terminal.see("✓ make · exit 0").see("● lint").see_no("● make").find("✓ make"), place);
}

#[test]
fn the_border_names_the_model_in_mid_turn() {
    let sandbox = Sandbox::with_worker(&[says("Working"), holds("end")]);
    assert_eq!(send(&sandbox).see("Working").find(MODEL).0, 1);
}

#[test]
fn a_key_opens_the_calls_with_an_edits_lines_and_a_commands_output() {
    let sandbox = Sandbox::with_worker(&usual_work());
    let mut terminal = send(&sandbox);
    terminal.see("✓ done · 0").see("C calls").press("C").see("3 of 3 · 1 failed").see("No output is on record.");
    snapshot("tool_calls", terminal.press("k").see("+extra line"));
    terminal.press("k").see("collected 12 items").press(ESC).see("All done.");
}

#[test]
fn a_click_on_a_call_opens_it() {
    let sandbox = Sandbox::with_worker(&usual_work());
    let mut terminal = send(&sandbox);
    let place = terminal.see("✓ done").find("pytest");
    terminal.drag(place, place).see("1 of 3").see("collected 12 items");
}

#[test]
fn the_page_follows_a_turn_with_five_hundred_calls() {
    let mut script = vec![];
    for number in 1..500 {
        let title = format!("step {number}");
        script.extend([starts(&title), exits(&title, i32::from(number == 77), &format!("output of {number}."))]);
    }
    script.extend([starts("last"), holds("last"), exits("last", 0, "at last"), starts("extra"), holds("end")]);
    let sandbox = Sandbox::with_worker(&script);
    let mut terminal = send(&sandbox);
    terminal.see("● last").press("C").see("500 of 500").see("It is still running.");
    sandbox.release("last");
    terminal.see("at last").see("500 of 501");
    terminal.press("[").see("77 of 501").see("output of 77.").press("\x1b[H").see("output of 1.");
}

#[test]
fn each_passage_is_shown_once_when_the_turn_ends() {
    let passage = format!("The design is this.\n\n{}", "It has many parts that fit together. ".repeat(30));
    let script = [says("Let me look."), starts("ls"), says(&passage), starts("todo"), says("That is all.")];
    let sandbox = Sandbox::with_worker(&script);
    let screen = sandbox.open(&["send", "worker", "Go"]).see("✓ done").screen();
    has(crate::support::text(&sandbox.newest()["turns"][0]["text"]), "The design is this.");
    let parts = ["Let me look.", "○ ls", "○ todo", "The design is this.", "That is all."];
    assert_eq!(parts.map(|part| screen.matches(part).count()), [1; 5], "{screen}");
    assert!(parts.map(|part| screen.find(part)).is_sorted(), "{screen}");
}
