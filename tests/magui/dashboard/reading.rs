//! Scrolling, searching and copying.

use crossterm::Command;
use crossterm::clipboard::CopyToClipboard;

use super::{ESC, HAND_BACK, after_round_1, open_table};
use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

fn copied(text: &str) -> String {
    let mut sequence = String::new();
    CopyToClipboard::to_clipboard_from(text).write_ansi(&mut sequence).unwrap();
    sequence
}

#[test]
fn ten_thousand_lines_are_kept_and_the_view_holds_still_while_more_arrive() {
    let sandbox = Sandbox::empty();
    let more = "until [ -e go ]; do sleep 0.01; done; seq 30001 30100; echo > done; cat";
    let mut terminal = sandbox.open_panes(&[&format!("seq 10001 20000; {more}")]);
    terminal.see("│20000").press(&"\x1b[<64;9;9M".repeat(10)).see("↓ more").see("│19940");
    sandbox.write("project/go", "");
    sandbox.holds("done", "\n");
    terminal.press(HAND_BACK).see("b to all").see("│19940").see_no("│30100");
    terminal.press("\x1b[H").see("│10001").press("\x1b[6~").see("│10040").press("\x1b[F").see("│30100");
}

#[test]
fn a_search_marks_its_matches_and_goes_from_one_to_the_next() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "echo 'old Needle'; seq 200 | while read n; do echo; echo $n; done; echo; echo 'new needle'");
    let mut terminal = after_round_1(&sandbox);
    terminal.press("1/needle\r").see("n next");
    let (row, col) = terminal.find("new needle");
    let marked = [3, 4, 9, 10].map(|offset| terminal.cells().cell(row, col + offset).unwrap().underline());
    assert_eq!(marked, [false, true, true, false]);
    terminal.press("n").see("old Needle").see_no("new needle").press("N").see("new needle");
    terminal.press("/haystack").see("no match").press(ESC).see("c continue");
}

#[test]
fn an_answer_is_copied_as_it_was_written_or_saved_to_a_file() {
    let sandbox = Sandbox::table();
    sandbox.agent("bob", r"printf '# Title\n\n**bold** 語\n'");
    let mut terminal = after_round_1(&sandbox);
    terminal.press("2y").receives(&copied("# Title\n\n**bold** 語")).see("Asked your terminal to copy");
    let screen = terminal.press("Y").see("Saved to").screen();
    let file = screen.rsplit("Saved to ").next().unwrap().trim().trim_end_matches('.');
    sandbox.holds(file, "# Title\n\n**bold** 語\n");
}

#[test]
fn the_mouse_focuses_and_selects_within_one_pane_until_it_is_turned_off() {
    let sandbox = Sandbox::table();
    sandbox.agent("bob", r"printf -- '- first 語 row\n- second row\n'");
    let mut terminal = after_round_1(&sandbox);
    let (row, col) = terminal.find("first 語");
    terminal.drag((row, col + 6), (row + 1, col + 5)).see("▸2 bob").receives(&copied("語 row\n• second"));
    let is_off = |screen: &vt100::Screen| screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None;
    terminal.press("M").until("the mouse off", is_off);

    sandbox.configure("mouse = false");
    lacks(&open_table(&sandbox).output(), "\x1b[?1000h");
}

#[test]
fn earlier_rounds_can_be_browsed_and_copied() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", r#"echo "start of $MAGUI_STEP"; seq 60 | while read n; do echo; echo $n; done"#);
    let mut terminal = after_round_1(&sandbox);
    terminal
        .press("c")
        .see("synthesis/2?")
        .see_no("start of round/1")
        .press("[")
        .see("start of round/1")
        .see("leave round 1");
    has(&terminal.press("1Y").see("Saved to").screen(), "words of bob in round/1");
    terminal.press("]").see("start of round/2").see("leave round 2").press(ESC).see_no("leave round");
}
