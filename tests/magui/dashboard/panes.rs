//! `magui panes`.

use super::HAND_BACK;
use crate::sandbox::Sandbox;
use crate::support::{Terminal, has, until};

#[test]
fn the_first_pane_gets_the_keys_and_one_line_can_go_to_all() {
    let sandbox = Sandbox::empty();
    let mut terminal = sandbox.open_panes(&["cat > one", "cat > two"]);
    terminal.see("▸ typing").press("q first\r").press(HAND_BACK).see("b to all").press("2\rsecond\r");
    terminal.press(HAND_BACK).press("bboth $HOME\r").see("Sent to 2 panes.");
    sandbox.holds("one", "q first\nboth $HOME\n");
    sandbox.holds("two", "second\nboth $HOME\n");
}

#[test]
fn a_click_gives_a_pane_the_keys() {
    let sandbox = Sandbox::empty();
    let mut terminal = sandbox.open_panes(&["cat > one", "echo RE''ADY; cat > two"]);
    let place = terminal.find("READY");
    terminal.drag(place, place).press("clicked\r");
    sandbox.holds("two", "clicked\n");
}

#[test]
fn panes_are_added_restarted_switched_and_closed() {
    let sandbox = Sandbox::empty();
    sandbox.program("claude", "#!/bin/sh\necho \"I am claude [$*]\"; cat");
    sandbox.program("gemini", "#!/bin/sh\necho 'I am gemini'; cat");
    let mut terminal = sandbox.open(&["panes", "claude:opus", "--cmd", "echo run >> runs; exit 3"]);
    terminal.see("I am claude [--model opus --session-id").see("✗ exited 3").press(HAND_BACK).press("2r");
    sandbox.holds("runs", "run\nrun\n");

    terminal.press("o").see("New pane").press("jjjjjjjj\r").see("Enter send").press("cat > added\r");
    terminal.see("▸3 cat > added").press("typed\r");
    sandbox.holds("added", "typed\n");

    terminal.press(HAND_BACK).press("1h").see("and start");
    let steps = terminal.find("Gemini").0 - terminal.find("and start").0 - 1;
    terminal.press(&"j".repeat(steps.into())).press("\r").see("I am gemini").see_no("I am claude");
    assert_eq!(sandbox.running("bin/claude"), [0; 0]);

    terminal.press(HAND_BACK).press("3w").see("Close it").press("\r").see("2 panes");
    terminal.press("2w").see("1 pane").press("w").see("Close it").press("\r").exits(0);
    sandbox.falls_silent();
}

#[test]
fn panes_go_on_while_detached_and_end_with_the_run() {
    let sandbox = Sandbox::empty();
    let program = "trap '' TERM HUP; echo BE''FORE; until [ -e go ]; do sleep 0.01; done; echo AF''TER; sleep 999";
    sandbox.open_panes(&[program]).see("BEFORE").press(HAND_BACK).press("d").exits(0).see("magui attach");
    sandbox.write("project/go", "");
    until("the program to go on", || sandbox.processes().iter().any(|(_, line)| line == "sleep 999"));
    let mut terminal = sandbox.open(&["attach"]);
    terminal.see("BEFORE").see("AFTER").press(HAND_BACK).press("q").see("The run is live").press("x").exits(0);
    sandbox.falls_silent();
}

#[test]
fn each_of_32_panes_can_be_reached_in_a_small_window() {
    let sandbox = Sandbox::empty();
    let commands: Vec<String> = (101..=132).map(|number| format!("--cmd=echo P$((0+{number})); cat")).collect();
    let args: Vec<&str> = ["panes"].into_iter().chain(commands.iter().map(String::as_str)).collect();
    let mut terminal = Terminal::open(&sandbox.command(&args), 80, 24);
    terminal.see("P101").see("16 hidden").press(HAND_BACK).press("\x1b[Z").see("P132").see_no("P101");
    terminal.resize(200, 50).until("all of them", |screen| screen.contents().matches("│P1").count() == 32);
}

#[test]
fn without_a_terminal_it_says_so() {
    has(&Sandbox::empty().run(&["panes", "--cmd", "cat"]).exits(2).stderr, "needs a terminal");
}
