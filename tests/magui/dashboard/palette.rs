//! The list of every action.

use super::{AFTER_ROUND_1, ESC, open_table};
use crate::sandbox::Sandbox;

#[test]
fn an_action_is_found_by_its_words_and_done() {
    let sandbox = Sandbox::table();
    let mut terminal = open_table(&sandbox);
    terminal.press(":").see("▸ c         Continue").press("LOG event").see_no("Continue").press("\r").see("Event log");
    terminal.press(ESC).press(":\r").see(AFTER_ROUND_1);
}

#[test]
fn an_action_with_no_key_can_be_chosen_with_the_arrows() {
    let sandbox = Sandbox::table();
    sandbox.configure("keys.theme = []");
    open_table(&sandbox).press(":choose a\x1b[B\x1b[B\x1b[A\x1b[B").see("Choose a theme").press("\r").see("Theme");
}

#[test]
fn what_cannot_be_found_or_done_is_said() {
    let sandbox = Sandbox::table();
    let mut terminal = open_table(&sandbox);
    terminal.press(":zebra\r").see("No action has those words.").press(ESC).see_no("Actions");
    terminal.press(":pull request\r").see("That cannot be done now.");
}

#[test]
fn it_is_drawn_at_any_size() {
    let sandbox = Sandbox::table();
    let mut terminal = open_table(&sandbox);
    terminal.press(":stop").see("Actions");
    for (columns, rows) in [(4, 3), (5, 5), (7, 4), (9, 30), (100, 6), (100, 30)] {
        let before = terminal.output().len();
        terminal.resize(columns, rows);
        crate::support::until("a frame", || terminal.output().len() > before);
    }
    terminal.see(": stop");
}
