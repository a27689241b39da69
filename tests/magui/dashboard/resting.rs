//! Where a pane rests once its answer is finished, and how it says that there is more.

use super::ESC;
use super::screens::small;
use crate::sandbox::Sandbox;
use crate::support::{Terminal, has, lacks};

const END: &str = "\x1b[F";

/// ann has written a long answer, and ends her turn when "end" is released.
fn streaming() -> (Sandbox, Terminal) {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "echo 'My position'; seq -f '- reason %g.' 60; hold end");
    let mut terminal = small(&sandbox, &["send", "ann", "Why?"]);
    terminal.see("reason 60.");
    (sandbox, terminal)
}

fn finished() -> (Sandbox, Terminal) {
    let (sandbox, mut terminal) = streaming();
    sandbox.release("end");
    terminal.see("q leave").see("✓ done");
    (sandbox, terminal)
}

#[test]
fn a_pane_that_follows_a_long_answer_says_that_there_is_more_above() {
    let (_sandbox, mut terminal) = streaming();
    has(&terminal.screen(), "↑ more");
}

#[test]
fn a_finished_answer_rests_at_its_start() {
    let (_sandbox, mut terminal) = finished();
    lacks(&terminal.see("My position").see("↓ more").screen(), "↑ more");
}

#[test]
fn a_pane_that_the_user_has_scrolled_stays_where_it_is() {
    let (sandbox, mut terminal) = streaming();
    let place = terminal.press("k").see("↓ more").find("reason 50.");
    sandbox.release("end");
    assert_eq!(terminal.see("✓ done").find("reason 50."), place);
}

#[test]
fn end_goes_to_an_answers_end_and_escape_back_to_its_start() {
    let (_sandbox, mut terminal) = finished();
    terminal.press(END).see("reason 60.").see_no("My position").press(ESC).see("My position");
}
