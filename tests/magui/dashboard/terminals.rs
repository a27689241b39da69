//! A pane is a faithful terminal.

use vt100::Color;

use super::{HAND_BACK, assert_restored};
use crate::sandbox::Sandbox;
use crate::support::{Terminal, has, lacks, until};

/// A program that sets some modes, and then keeps every byte that it gets.
fn recorder(modes: &str) -> String {
    format!("stty raw -echo; printf '{modes}RE''ADY'; cat > got")
}

#[test]
fn colours_attributes_wide_characters_and_the_cursor_come_through() {
    let mut sandbox = Sandbox::empty();
    sandbox.vars.push(("COLORTERM".into(), "truecolor".into()));
    sandbox.write("project/text", "\x1b[1;3;4;38;2;1;2;3;48;5;200mX\x1b[m語e\u{301}\x1b[9mgone\x1b[m\x1b[5 q\x1b[3;7H");
    let mut terminal = sandbox.open_panes(&["cat text; cat"]);
    let (row, col) = terminal.find("X語e\u{301}gone");
    terminal.until("the cursor", |screen| !screen.hide_cursor() && screen.cursor_position() == (row + 2, col + 6));
    let screen = terminal.cells();
    let cell = screen.cell(row, col).unwrap();
    assert_eq!((cell.fgcolor(), cell.bgcolor()), (Color::Rgb(1, 2, 3), Color::Idx(200)));
    assert!(cell.bold() && cell.italic() && cell.underline());
    terminal.receives("\x1b[9mgone").receives("\x1b[5 q");
}

#[test]
fn keys_are_encoded_for_the_modes_that_the_program_has_set() {
    let keys = "\x1b[A\x1b[1;5C\x1b[13;2uq\x03\x1b[15~é";
    for (modes, got) in [
        ("", "\x1b[A\x1b[1;5C\x1b\rq\x03\x1b[15~é"),
        (r"\033[?1h\033[>1u", "\x1bOA\x1b[1;5C\x1b[13;2uq\x03\x1b[15~é"),
        (r"\033[>4;2m", "\x1b[A\x1b[1;5C\x1b[27;2;13~q\x03\x1b[15~é"),
    ] {
        let sandbox = Sandbox::empty();
        let mut terminal = sandbox.open_panes(&[&recorder(modes)]);
        terminal.see("READY").press(keys).press(HAND_BACK).press(HAND_BACK).press("x");
        sandbox.holds("got", &format!("{got}\x1dx"));
    }
}

#[test]
fn twelve_pasted_lines_are_one_paste_and_cannot_end_it_early() {
    let sandbox = Sandbox::empty();
    let (mut terminal, lines) = (sandbox.open_panes(&[&recorder(r"\033[?2004h")]), "line\r".repeat(12));
    terminal.see("READY").paste(&lines);
    sandbox.holds("got", &format!("\x1b[200~{lines}\x1b[201~"));
}

#[test]
fn the_mouse_and_the_focus_are_reported_in_the_panes_own_terms() {
    let sandbox = Sandbox::empty();
    // It asks for reports only after a key, by when the pane has been given the focus.
    let mut terminal = sandbox.open_panes(&[&format!("read key; {}", recorder(r"\033[H\033[?1002;1006;1004h"))]);
    terminal.see("▸ typing").press("\r");
    let (row, col) = terminal.find("READY");
    terminal.drag((row, col), (row + 2, col + 4)).press("\x1b[O\x1b[I").press(HAND_BACK);
    sandbox.holds("got", "\x1b[<0;1;1M\x1b[<32;5;3M\x1b[<0;5;3m\x1b[O\x1b[I\x1b[O");
}

#[test]
fn queries_are_answered_while_nobody_is_attached() {
    let sandbox = Sandbox::empty();
    let ask = r"stty raw -echo; until [ -e go ]; do sleep 0.01; done; printf '\033[2;3H\033[6n\033[c\033]11;?\007'; cat > got";
    sandbox.open_panes(&[ask]).see("▸ typing").press(HAND_BACK).press("d").exits(0);
    sandbox.write("project/go", "");
    sandbox.holds("got", "\x1b[2;3R\x1b[?62;22c\x1b]11;rgb:0000/0000/0000\x07");
}

#[test]
fn what_scrolls_out_of_a_region_is_in_the_scrollback() {
    let sandbox = Sandbox::empty();
    let mut terminal = sandbox.open_panes(&[r"printf '\033[1;5r\033[5;1H'; seq 1001 1050; cat"]);
    terminal.see("│1050").see_no("│1001").press(HAND_BACK).press("\x1b[H").see("│1001");
}

#[test]
fn every_pane_lives_through_any_size_and_is_told_the_last() {
    let sandbox = Sandbox::empty();
    sandbox.write("project/text", format!("a{}END\n", "日本語".repeat(60)));
    let mut terminal = sandbox.open_panes(&["cat text; read x; stty size; cat"; 2]);
    terminal.until("both", |screen| screen.contents().matches("END").count() == 2);
    for (cols, rows) in [(0, 0), (1, 1), (5, 5), (30, 7), (157, 42)] {
        let before = terminal.output().len();
        terminal.resize(cols, rows);
        until("a frame", || cols == 0 || terminal.output().len() > before);
    }
    terminal.until("the whole width", |screen| screen.cell(1, 156).is_some_and(|cell| cell.contents() == "╮"));
    let screen = terminal.press("\r").see("38 76").screen();
    assert_eq!((screen.matches('語').count(), screen.matches("END").count()), (120, 2), "{screen}");
}

#[test]
fn a_program_starts_at_the_size_of_its_pane() {
    let sandbox = Sandbox::empty();
    let command =
        sandbox.command(&["panes", "--cmd", "trap 'echo RE''SIZED' WINCH; stty size; read x; echo EN''D; cat"]);
    let mut terminal = Terminal::open(&command, 102, 44);
    lacks(&terminal.see("40 100").press("\r").see("END").screen(), "RESIZED");
}

#[test]
fn an_emoji_at_the_edge_harms_neither_its_pane_nor_another() {
    let sandbox = Sandbox::empty();
    sandbox.write("project/text", "kept\x1b[16;66H⚠\u{fe0f}\x1b[15;66Hy\x1b[3;1Hgoes on ");
    let command = sandbox.command(&["panes", "--cmd", "cat text; stty size; cat", "--cmd", "echo nei''ghbour; cat"]);
    Terminal::open(&command, 136, 20).see("goes on 16 66").see("kept").see("y││").see("neighbour");
}

#[test]
fn half_of_a_synchronized_update_is_never_drawn() {
    let sandbox = Sandbox::empty();
    sandbox.write("project/first", "\x1b[?2026hHALF");
    sandbox.write("project/second", "\rWHOLE\x1b[?2026l");
    let mut terminal = sandbox.open_panes(&["cat first second; cat"]);
    lacks(&terminal.see("WHOLE").output(), "HALF");
}

#[test]
fn no_mode_of_a_pane_is_left_in_the_users_terminal() {
    let sandbox = Sandbox::empty();
    let mut terminal = sandbox.open_panes(&[&recorder(r"\033[?1049;1003;1006;1004;2004;1h\033[3 q\033]52;c;eA==\007")]);
    terminal.see("READY").receives("\x1b[?1003h").press(HAND_BACK).press("d");
    assert_restored(terminal.exits(0));
    let output = terminal.output();
    has(&output[output.rfind("\x1b[3 q").unwrap()..], "\x1b[0 q");
    lacks(&output, "\x1b]52");
}

#[test]
fn a_program_is_told_the_colours_of_the_users_terminal_and_no_key_is_lost_to_that() {
    let sandbox = Sandbox::empty();
    let mut terminal = sandbox.open_panes(&[r"read go; stty raw -echo; printf '\033]11;?\007RE''ADY'; cat > got"]);
    terminal.receives("\x1b]11;?").press("\x1b]10;rgb:1111/2222/3333\x07\x1b]11;rgb:FDFD/f6f6/e3e3\x1b\\");
    terminal.see("▸ typing").press("x").see("│x").press("\r").see("READY").press("\x1b]1x");
    sandbox.holds("got", "\x1b]11;rgb:fdfd/f6f6/e3e3\x07\x1b]1x");
}
