//! An interactive agent that draws its conversation again for each answer.

use crate::sandbox::Sandbox;
use crate::support::text;

const CLEAR: &str = r"\033[2J\033[H";
const CLEAR_WITH_SCROLLBACK: &str = r"\033[2J\033[3J\033[H";

/// The second answer of a program that runs `first` for its first message and `second` for the next.
fn second_answer(first: &str, second: &str) -> String {
    let sandbox = Sandbox::table();
    let turn = "printf '> '; read -r line";
    sandbox.program("repl", &format!("#!/bin/sh\n{turn}; {first}\n{turn}; {second}\n{turn}"));
    // The instructions are the first message.
    sandbox.configure("[agents.repl]\nprotocol = 'interactive'\ncommand = 'repl'\ninstructions = 'first'");
    let run = sandbox.run(&["send", "repl", "second", "--json", "--timeout=30"]).exits(0).json();
    text(&run["turns"][0]["text"]).to_owned()
}

#[test]
fn a_long_history_is_left_out_when_the_scrollback_is_cleared() {
    let history = "seq -f old%g 2000; echo ANSWER1";
    assert_eq!(
        second_answer(history, &format!("printf '{CLEAR_WITH_SCROLLBACK}'; {history}; echo ANSWER2")),
        "ANSWER2"
    );
}

#[test]
fn a_long_history_is_left_out_when_only_the_screen_is_cleared() {
    let history = "seq -f old%g 2000";
    assert_eq!(second_answer(history, &format!("printf '{CLEAR}'; {history}; echo new")), "new");
}

#[test]
fn a_repaint_that_ends_higher_on_the_screen_ends_the_turn() {
    assert_eq!(second_answer("seq 10", &format!("printf '{CLEAR}'; seq 8 10; echo new")), "new");
}

#[test]
fn a_repaint_from_a_few_lines_up_is_left_out() {
    assert_eq!(second_answer("seq 5", r"printf '\033[6A\033[J'; seq 5; echo new; echo lines"), "new\nlines");
}

#[test]
fn a_repaint_from_above_the_top_of_the_screen_is_left_out() {
    let repaint = r#"printf '\033[201A\033[J'; seq 200; echo "> $line"; echo new"#;
    assert_eq!(second_answer("seq 200", repaint), "new");
}

#[test]
fn a_repaint_at_another_width_is_left_out() {
    let repaint = format!(r"printf '{CLEAR}> first\none two\nthree four\nfive six\n> second\nnew\n'");
    assert_eq!(second_answer(r"printf 'one two three\nfour five six\n'", &repaint), "new");
}

#[test]
fn an_answer_that_repeats_the_last_survives_a_repaint() {
    assert_eq!(second_answer("seq 4", &format!("printf '{CLEAR_WITH_SCROLLBACK}'; seq 4; seq 4")), "1\n2\n3\n4");
}

#[test]
fn an_answer_that_repeats_the_last_survives_on_the_alternate_screen() {
    let first = format!(r"printf '\033[?1049h{CLEAR}'; seq 4");
    assert_eq!(second_answer(&first, &format!("printf '{CLEAR}'; seq 4; seq 4")), "1\n2\n3\n4");
}

#[test]
fn an_answer_that_repeats_the_last_survives_a_cleared_screen() {
    assert_eq!(second_answer("seq 4", &format!("printf '{CLEAR}'; seq 4")), "1\n2\n3\n4");
}

#[test]
fn an_answer_that_repeats_the_last_survives_with_no_repaint() {
    assert_eq!(second_answer("seq 4", "seq 5"), "1\n2\n3\n4\n5");
}

#[test]
fn a_cleared_screen_leaves_nothing_of_a_long_answer_in_the_next() {
    assert_eq!(second_answer("seq 200", &format!("printf '{CLEAR}'; echo new")), "new");
}
