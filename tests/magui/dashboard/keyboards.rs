//! The user's own terminal and keyboard: layouts, the caret, job control and the clipboard.

use super::{AFTER_ROUND_1, AT_CAST, ESC, after_round_1, open_table};
use crate::sandbox::Sandbox;
use crate::support::{MAGUI, Terminal, has, lacks};

#[test]
fn a_key_works_by_its_place_on_a_russian_layout_and_text_stays_russian() {
    let sandbox = Sandbox::table();
    let mut terminal = open_table(&sandbox);
    terminal.press("ы").press("всё").see("всё").press(ESC).see_no("всё").press("в").exits(0);
    has(&terminal.output(), "Detached.");
}

#[test]
fn a_letter_of_an_unknown_layout_is_said_to_be_no_key() {
    open_table(&Sandbox::table()).press("ก").see("Switch your keyboard");
}

#[test]
fn a_ctrl_chord_on_a_russian_layout_reaches_a_pane_as_its_control_code() {
    let sandbox = Sandbox::empty();
    let mut terminal = sandbox.open_panes(&["stty raw -echo; echo RE''ADY; cat > got"]);
    terminal.see("READY").press("\x1b[1089;5uс");
    sandbox.holds("got", "\x03с");
}

#[test]
fn f12_takes_the_keyboard_back() {
    Sandbox::empty().open_panes(&["cat"]).see("▸ typing").see("F12").press("\x1b[24~").see("o add");
}

#[test]
fn the_terminals_cursor_is_at_the_caret_of_a_box() {
    let sandbox = Sandbox::table();
    for (mut terminal, key) in [(open_table(&sandbox), "s"), (sandbox.open(&[]), "n")] {
        terminal.see("magui").press(key).press("日本語x\x1b[D");
        let (row, column) = terminal.find("日本語x");
        terminal.until("the cursor", |screen| !screen.hide_cursor() && screen.cursor_position() == (row, column + 6));
    }
}

#[test]
fn ctrl_z_gives_the_shell_its_terminal_and_fg_brings_the_dashboard_back() {
    let sandbox = Sandbox::table();
    let mut shell = std::process::Command::new("/bin/sh");
    let usual = sandbox.command(&[]);
    shell.arg("-i").current_dir(sandbox.path("project")).env_clear();
    shell.envs(usual.get_envs().map(|(name, value)| (name, value.unwrap())));
    let mut terminal = Terminal::open(&shell, 120, 35);
    terminal.press(&format!("{MAGUI} round-table Topic\r")).see(AT_CAST).press("\x1a").see("Stopped");
    assert!(!terminal.cells().alternate_screen());
    terminal.press("echo $((6 * 7))th\r").see("42th").press("fg\r").see(AT_CAST).press("c").see(AFTER_ROUND_1);
}

#[test]
fn a_window_with_no_room_harms_no_dashboard_whose_panes_print() {
    let sandbox = Sandbox::empty();
    let mut terminal = sandbox.open_panes(&["i=0; while :; do i=$((i + 1)); echo $i; echo >> lines; sleep 0.01; done"]);
    terminal.see("▸ typing");
    for (columns, rows) in [(0, 0), (1, 40), (100, 1), (3, 3), (4, 3), (5, 4), (100, 2)] {
        let printed = sandbox.read("project/lines").len();
        terminal.resize(columns, rows);
        crate::support::until("more lines", || sandbox.read("project/lines").len() > printed + 8);
    }
    terminal.resize(90, 20).until("a frame", |screen| screen.cell(1, 89).is_some_and(|cell| cell.contents() == "╮"));
}

/// Copies an answer where `xclip` is this script.
fn copy_with(xclip: &str, variables: &[&str]) -> (Sandbox, Terminal) {
    let mut sandbox = Sandbox::table();
    sandbox.program("xclip", &format!("#!/bin/sh\n{xclip}\n"));
    sandbox.vars.extend(variables.iter().map(|&name| (name.into(), "set".into())));
    let mut terminal = after_round_1(&sandbox);
    terminal.press("1y");
    (sandbox, terminal)
}

#[test]
fn copying_uses_the_systems_clipboard() {
    let (sandbox, mut terminal) = copy_with(r#"cat > "$SANDBOX/copied""#, &["DISPLAY"]);
    terminal.see("Copied");
    terminal.see(&format!("Copied {} characters.", sandbox.read("copied").chars().count()));
    lacks(&terminal.output(), "\x1b]52");
}

#[test]
fn copying_asks_the_terminal_over_ssh_or_when_the_clipboard_fails() {
    for (xclip, variables) in [("exit 1", &["DISPLAY"][..]), ("cat", &["DISPLAY", "SSH_CONNECTION"])] {
        copy_with(xclip, variables).1.receives("\x1b]52;c;").see("Asked your terminal to copy");
    }
}
