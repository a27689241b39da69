//! The steer box, messages to one seat, and being called back to a run.

use super::{AFTER_ROUND_1, AT_CAST, ESC, after_round_1, mid_round, open_table};
use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

#[test]
fn a_steer_can_go_to_one_panelist() {
    let sandbox = Sandbox::table();
    after_round_1(&sandbox).press("2S").see("Steer bob").press("only you\r").see("synthesis/2?");
    has(&sandbox.prompt("bob", "round/2"), "only you");
    lacks(&sandbox.prompt("ann", "round/2"), "only you");
}

#[test]
fn the_steer_box_has_lines_a_history_and_the_users_editor() {
    let mut sandbox = Sandbox::table();
    sandbox.program("edit", "#!/bin/sh\nprintf 'Editing: '; read more; echo \"$1 $more\" >> \"$2\"");
    sandbox.vars.push(("EDITOR".into(), "edit flag".into()));
    let mut terminal = after_round_1(&sandbox);
    terminal.press("sone\x1b[13;2utwo\r").see("synthesis/2?");
    terminal.press("sslip").press(ESC).see("c continue").press("s\x1b[A").see("slip").press("\x1b[A").see_no("slip");
    terminal.press("\x07").see("Editing: ").press("three\r").see("flag three").press("\r").see("synthesis/3?");
    has(&sandbox.prompt("ann", "round/2"), "<steering>\none\ntwo\n</");
    has(&sandbox.prompt("ann", "round/3"), "<steering>\none\ntwo\nflag three\n</");
}

#[test]
fn a_seat_with_no_interface_gets_a_message_and_remembers_it() {
    let sandbox = Sandbox::table();
    let mut terminal = after_round_1(&sandbox);
    terminal.press("2t").see("Message to bob").press("Remember kiwi\r").see("words of bob in message/");
    terminal.press("c").see("synthesis/2?");
    has(&sandbox.whole_prompt("bob", "round/2"), "<earlier-message>\nRemember kiwi\n");
    lacks(&sandbox.whole_prompt("ann", "round/2"), "kiwi");
}

#[test]
fn the_title_and_the_bell_say_when_the_run_waits() {
    let (sandbox, mut terminal) = mid_round();
    terminal.receives("\x1b]2;magui: round 1 · Tabs or spaces?\x1b\\");
    assert_eq!(terminal.output().matches('\x07').count(), 1);
    sandbox.release("go");
    let output = terminal.see(AFTER_ROUND_1).output();
    assert_eq!(output.matches('\x07').count(), 2);
    assert!(output.rsplit("\x1b]2;").next().unwrap().starts_with("magui: ◆ your turn"));
}

#[test]
fn the_notice_can_go_to_the_desktop_or_nowhere() {
    let sandbox = Sandbox::table();
    for (notify, count) in [("desktop", 1), ("off", 0)] {
        sandbox.configure(&format!("notify = '{notify}'"));
        let output = open_table(&sandbox).output();
        assert_eq!(output.matches(&format!("\x1b]9;magui: {AT_CAST}")).count(), count);
        lacks(&output, "\x07");
    }
}
