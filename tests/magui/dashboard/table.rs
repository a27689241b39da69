//! The round table through a PTY.

use rustix::process::Signal;

use super::{AFTER_ROUND_1, AT_CAST, assert_restored, mid_round, open_table};
use crate::sandbox::{Sandbox, signal};
use crate::support::{Terminal, has, lacks, text, turn, until};

#[test]
fn three_rounds_with_a_steer_end_in_a_summary() {
    let sandbox = Sandbox::table();
    let mut terminal = open_table(&sandbox);
    assert_eq!(sandbox.calls(), ["mod cast"]);
    terminal
        .see("2 bob · Critic")
        .see("Waiting for your go-ahead")
        .press("\r")
        .see(AFTER_ROUND_1)
        .see("words of cy in round/1")
        .see("Against");
    terminal.press("s").see("Enter send").press("think of the cost\r").see("Next: Question after synthesis/2?");
    terminal
        .press("c")
        .see("Next: Question after synthesis/3?")
        .press("x")
        .see("The final summary.")
        .see("Transcript: ");
    lacks(&terminal.screen(), "c continue");
    assert_restored(terminal.press("q").exits(0).see("Transcript: "));

    has(&sandbox.prompt("ann", "round/2"), "<steering>\nthink of the cost\n");
    lacks(&sandbox.prompt("ann", "round/3"), "think of the cost");
    has(&sandbox.transcript(), "> **Steering:** think of the cost");
    assert_eq!(sandbox.newest()["status"], "stopped");
    sandbox.falls_silent();
}

#[test]
fn the_roles_can_be_recast_and_edited() {
    let sandbox = Sandbox::table();
    let mut terminal = open_table(&sandbox);
    terminal.press("r");
    sandbox.called("mod cast/2");
    has(&sandbox.prompt("mod", "cast/2"), "Cook, Critic, Pilot");
    until("the second cast", || sandbox.newest()["status"] == "waiting");
    terminal.until("both casts", |screen| {
        screen.contents().matches("The cast").count() == 2 && screen.contents().contains(AT_CAST)
    });
    terminal
        .press("e")
        .see("Cook: Feeds.")
        .press("Head \r")
        .see("1 ann · Head Cook")
        .see(AT_CAST)
        .press("c")
        .see(AFTER_ROUND_1);
    has(&sandbox.prompt("ann", "round/1"), "Your role is Head Cook. Feeds.");
}

#[test]
fn text_shows_as_it_streams_styled_and_with_no_escape_reaching_the_terminal() {
    let sandbox = Sandbox::table();
    sandbox.agent(
        "ann",
        r#"echo 'on stderr' >&2; printf 'a **BOLD** word \033]52;c;eA==\007\033[2J\033[?1049l日本語\n'; hold go"#,
    );
    let mut terminal = open_table(&sandbox);
    terminal.press("c").see("a BOLD word 日本語").see("on stderr").see("● writing");
    let screen = terminal.cells();
    let bold: String = (0..36)
        .flat_map(|row| (0..40).map(move |col| (row, col)))
        .filter_map(|(row, col)| screen.cell(row, col))
        .filter(|cell| cell.bold())
        .map(|cell| cell.contents())
        .collect();
    has(&bold, "BOLD");
    lacks(&bold, "word");
    ["\x1b]52", "\x1b[?1049l"].iter().for_each(|escape| lacks(&terminal.output(), escape));
}

#[test]
fn a_steer_in_mid_round_applies_to_the_next_step_and_a_paste_is_not_submitted() {
    let (sandbox, mut terminal) = mid_round();
    let lines: Vec<String> = (1..=12).map(|number| format!("line {number}")).collect();
    terminal
        .press("s")
        .see("Enter send")
        .paste(&(lines.join("\r") + "\r"))
        .see("line 12")
        .see("Enter send")
        .press("\r")
        .see_no("Enter send");
    sandbox.release("go");
    terminal.see(AFTER_ROUND_1).press("c").see("synthesis/2?");
    [("mod", "synthesis/1"), ("bob", "round/2")]
        .iter()
        .for_each(|(agent, step)| has(&sandbox.prompt(agent, step), &format!("<steering>\n{}\n</", lines.join("\n"))));
}

#[test]
fn the_run_can_go_on_without_a_straggler() {
    let (sandbox, mut terminal) = mid_round();
    terminal.see("g go on").press("g").see(AFTER_ROUND_1).see("○ cancelled");
    assert_eq!(turn(&sandbox.newest(), "round/1", "cy")["status"], "cancelled");
    lacks(&sandbox.prompt("mod", "synthesis/1"), "I begin");
}

#[test]
fn one_agent_can_be_retried_and_the_others_are_not_asked_again() {
    let (sandbox, mut terminal) = mid_round();
    terminal.see("r retry cy").press("r").see("Trying again.");
    until("the second call", || sandbox.count("cy round/1") == 2);
    sandbox.release("go");
    terminal.see(AFTER_ROUND_1);
    assert_eq!((sandbox.count("ann round/1"), text(&turn(&sandbox.newest(), "round/1", "cy")["status"])), (1, "ok"));
}

#[test]
fn leaving_a_live_run_asks_and_stopping_in_mid_round_sums_up_what_there_is() {
    let (sandbox, mut terminal) = mid_round();
    terminal.press("\x03").see("The run is live").press("\x1b").see_no("The run is live");
    assert_restored(terminal.press("q").see("The run is live").press("x").exits(0).see("The final summary."));
    has(&sandbox.prompt("mod", "summary"), "words of bob in round/1");
    sandbox.falls_silent();
}

#[test]
fn every_way_out_restores_the_terminal_and_the_run_goes_on() {
    let (sandbox, mut terminal) = mid_round();
    assert_restored(terminal.press("d").exits(0).see("magui attach"));
    for kind in [Signal::TERM, Signal::HUP, Signal::INT] {
        let mut terminal = sandbox.open(&["attach"]);
        signal(terminal.see("I begin").pid(), kind);
        assert_restored(terminal.exits(0));
    }
    signal(sandbox.open(&["attach"]).see("I begin").pid(), Signal::KILL);
    sandbox.release("go");
    sandbox.reaches("waiting");

    let mut terminal = sandbox.open(&["attach"]);
    terminal.see(AFTER_ROUND_1).see("words of cy in round/1");
    sandbox.running("magui host").into_iter().for_each(|pid| signal(pid, Signal::KILL));
    assert_restored(terminal.exits(130).see("magui resume"));
    sandbox.open(&["resume"]).see(AFTER_ROUND_1).see("words of cy in round/1");
    assert_eq!(sandbox.calls().len(), 5);
}

#[test]
fn two_terminals_can_watch_and_steer_one_run() {
    let sandbox = Sandbox::table();
    let mut first = open_table(&sandbox);
    Terminal::open(&sandbox.command(&["attach"]), 80, 24).see(AT_CAST).press("c").see(AFTER_ROUND_1);
    first.see(AFTER_ROUND_1);
}

#[test]
fn a_run_left_waiting_lets_its_host_go_and_attach_resumes_it() {
    let sandbox = Sandbox::table();
    sandbox.configure("idle_timeout = 0.05");
    open_table(&sandbox).press("d").exits(0);
    sandbox.falls_silent();
    sandbox.reaches("waiting");
    sandbox.open(&["attach"]).see(AT_CAST).press("c").see(AFTER_ROUND_1);
    assert_eq!(sandbox.count("mod cast"), 1);
}

#[test]
fn auto_never_waits_and_a_finished_run_can_be_opened_again() {
    let sandbox = Sandbox::table();
    assert_restored(sandbox.open(&["round-table", "Tabs?", "--auto"]).exits(0).see("The final summary."));
    sandbox.falls_silent();
    sandbox
        .open(&["attach"])
        .see("✓ done")
        .see("The final summary.")
        .see("words of bob in round/2")
        .press("q")
        .exits(0);
    assert_eq!(sandbox.calls().len(), 10);
}

#[test]
fn a_failed_run_shows_why_and_exits_1() {
    let sandbox = Sandbox::table();
    ["ann", "bob", "cy"].iter().for_each(|name| sandbox.agent(name, "echo 'no fuel' >&2; exit 1"));
    open_table(&sandbox)
        .press("c")
        .see("no agent answered in round/1")
        .see("✗ failed")
        .press("q")
        .exits(1)
        .see("no fuel");
}

#[test]
fn any_size_of_window_is_survived_and_text_wraps_again() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", &format!("echo '{} one two three four five six seven'; hold go", "日本語⚠️".repeat(40)));
    let mut terminal = open_table(&sandbox);
    terminal.press("c").see("seven").press("?");
    for (cols, rows) in [(0, 0), (1, 1), (4, 3), (5, 4), (9, 9), (30, 6), (2, 50), (157, 42)] {
        terminal.resize(cols, rows).press("\x1b[C?");
    }
    terminal.press(" 1z").see("one two three four five six seven");
}

#[test]
fn the_demo_says_on_screen_that_no_model_is_called() {
    let sandbox = Sandbox::empty();
    let mut terminal = Terminal::open(&sandbox.command(&["round-table", "--demo"]), 80, 24);
    terminal.see("DEMO: no model called").see(AT_CAST).press("c").see("Read README.md").see("Sort by risk");
}
