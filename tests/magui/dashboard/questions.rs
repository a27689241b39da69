//! An agent's multiple-choice question.

use serde_json::{Value, json};

use super::ESC;
use super::screens::{small, snapshot};
use crate::sandbox::Sandbox;
use crate::support::Terminal;

fn asked(multiple: bool) -> (Sandbox, Terminal) {
    let sandbox = Sandbox::table();
    sandbox.add_asker(multiple);
    let terminal = open(&sandbox);
    (sandbox, terminal)
}

fn open(sandbox: &Sandbox) -> Terminal {
    let mut terminal = small(sandbox, &["send", "asker", "--edit", "Choose"]);
    terminal.see("asker asks: Which store?");
    terminal
}

fn answer_after(multiple: bool, keys: &str) -> Value {
    let (sandbox, mut terminal) = asked(multiple);
    terminal.press(keys).see("Noted.");
    sandbox.answer_given()
}

#[test]
fn each_option_is_shown_with_its_description() {
    let (_sandbox, mut terminal) = asked(true);
    snapshot("question", terminal.press("2").see("[x] Postgres  a server"));
}

#[test]
fn a_digit_answers() {
    assert_eq!(answer_after(false, "2"), "Postgres");
}

#[test]
fn arrows_and_enter_answer() {
    assert_eq!(answer_after(false, "\x1b[B\x1b[B\r"), "Redis");
}

#[test]
fn several_options_can_be_ticked_and_unticked() {
    assert_eq!(answer_after(true, "32 \x1b[A \r"), "SQLite, Redis");
}

#[test]
fn an_answer_can_be_typed() {
    assert_eq!(answer_after(false, "4Flat files, 2 of them\r"), "Flat files, 2 of them");
}

#[test]
fn a_question_can_be_skipped() {
    assert_eq!(answer_after(false, "R"), Value::Null);
}

#[test]
fn an_empty_answer_is_not_sent() {
    let (sandbox, mut terminal) = asked(false);
    terminal.press("e  ").see("Enter send").press("\r").see("R skip").press("1").see("Noted.");
    assert_eq!(sandbox.answer_given(), "SQLite");
}

#[test]
fn keys_on_an_open_page_do_not_answer() {
    let (sandbox, mut terminal) = asked(false);
    terminal.press("?").see("Steer everyone").press("j\r").press(ESC).see("▸ 1 SQLite").press("3").see("Noted.");
    assert_eq!(sandbox.answer_given(), "Redis");
}

#[test]
fn options_that_do_not_fit_scroll_with_the_cursor() {
    let sandbox = Sandbox::table();
    let option = |number| json!({"label": format!("Store{number}"), "description": "word ".repeat(30) + "end."});
    sandbox.add_asker_with(false, (1..=20).map(option).collect());
    open(&sandbox).see_no("Store20").press(&"j".repeat(19)).see("▸   Store20").see("end.").press("\r").see("Noted.");
    assert_eq!(sandbox.answer_given(), "Store20");
}
