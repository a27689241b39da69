//! The inbox, and going between it and runs.

use std::process::Child;

use rustix::process::Signal;

use super::screens::small;
use super::{AFTER_ROUND_1, AT_CAST, ESC, assert_restored, open_table};
use crate::sandbox::{PANELIST, Sandbox, signal};
use crate::support::{Terminal, has, until};

/// Words that only the inbox's footer has, and only the footer of a run that was opened from it.
const IN_INBOX: &str = "n new run";
const IN_RUN: &str = "I inbox";
const DOWN: &str = "\x1b[B";

/// Leaves a round table waiting at its first question.
fn leave_waiting(sandbox: &Sandbox, topic: &str) {
    sandbox.open(&["round-table", topic]).see(AT_CAST).press("d").exits(0);
}

/// Starts a run that works until "go" is released.
fn keep_working(sandbox: &Sandbox, topic: &str) -> Child {
    sandbox.agent("bob", &format!("hold go; {PANELIST}"));
    let owner = sandbox.spawn(&["send", "bob", topic]);
    sandbox.called("bob answer");
    owner
}

fn open_inbox(sandbox: &Sandbox) -> Terminal {
    let mut terminal = sandbox.open(&[]);
    terminal.see(IN_INBOX);
    terminal
}

/// Waits until the screen has these texts, from top to bottom.
#[track_caller]
fn see_in_order(terminal: &mut Terminal, texts: &[&str]) {
    terminal.until(&format!("{texts:?} in this order"), |screen| {
        let contents = screen.contents();
        texts.iter().try_fold(contents.as_str(), |rest, text| Some(rest.split_once(text)?.1)).is_some()
    });
}

fn with_unapplied_work() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.all_cast(&[("implement", "seq 3 > new.txt; echo Done.")]);
    sandbox.run(&["race", "Count to three", "--test", "cat code.txt"]).exits(0);
    sandbox
}

#[test]
fn runs_are_listed_by_what_they_need_and_not_by_their_age() {
    let sandbox = Sandbox::repository();
    leave_waiting(&sandbox, "Oldest");
    let mut owner = keep_working(&sandbox, "Second");
    ["ann", "cy"].iter().for_each(|name| sandbox.agent(name, "seq 3 > new.txt; echo Done."));
    sandbox.run(&["race", "Third", "--agents=ann,cy"]).exits(0);
    sandbox.run(&["send", "mod", "Newest"]);
    let order = ["Needs you", "Oldest", "Working", "Second", "Ready to review", "Third", "Done", "Newest"];
    see_in_order(&mut sandbox.open(&[]), &order);
    sandbox.release("go");
    owner.wait().unwrap();
}

#[test]
fn a_row_has_the_repository_the_agents_the_diff_and_the_tests() {
    let sandbox = with_unapplied_work();
    let row = ["✓ done", "Count to three", "project main", "race: ann, bob, cy", "+3 -0", "✓ tests", "╭"];
    see_in_order(&mut small(&sandbox, &[]), &row);
}

#[test]
fn work_is_no_longer_ready_to_review_once_it_is_applied() {
    let sandbox = with_unapplied_work();
    let mut terminal = open_inbox(&sandbox);
    terminal.see("Ready to review");
    sandbox.run(&["apply"]).exits(0);
    terminal.see_no("Ready to review").see("Done 1");
}

#[test]
fn work_is_no_longer_ready_to_review_once_it_is_seen() {
    let sandbox = with_unapplied_work();
    open_inbox(&sandbox).see("Ready to review").press("\r").see(IN_RUN).press("I").see("Done 1");
}

#[test]
fn a_run_that_another_process_starts_appears_and_ends() {
    let sandbox = Sandbox::table();
    sandbox.run(&["send", "ann", "Earlier"]).exits(0);
    let mut terminal = open_inbox(&sandbox);
    let mut owner = keep_working(&sandbox, "Later");
    see_in_order(&mut terminal, &["Working 1", "Later", "Done 1"]);
    sandbox.release("go");
    terminal.see("Done 2");
    owner.wait().unwrap();
}

#[test]
fn a_run_whose_processes_are_killed_is_shown_as_interrupted() {
    let sandbox = Sandbox::table();
    leave_waiting(&sandbox, "Doomed");
    let mut terminal = open_inbox(&sandbox);
    terminal.see(AT_CAST);
    sandbox.running("magui host").into_iter().for_each(|pid| signal(pid, Signal::KILL));
    terminal.see("‖ interrupted").see_no(AT_CAST);
}

#[test]
fn a_question_is_answered_in_the_preview() {
    let sandbox = Sandbox::table();
    leave_waiting(&sandbox, "Tabs or spaces?");
    open_inbox(&sandbox).see(AT_CAST).press("c").see(AFTER_ROUND_1).see(IN_INBOX);
}

#[test]
fn a_run_that_has_let_its_host_go_is_answered_too() {
    let sandbox = Sandbox::table();
    sandbox.configure("idle_timeout = 0.01");
    leave_waiting(&sandbox, "Tabs or spaces?");
    sandbox.falls_silent();
    open_inbox(&sandbox).see(AT_CAST).press("c").see(AFTER_ROUND_1);
}

fn answer_after(multiple: bool, keys: &str) -> serde_json::Value {
    let sandbox = Sandbox::table();
    sandbox.add_asker(multiple);
    sandbox.open(&["send", "asker", "--edit", "Choose"]).see("Which store?").press("d").exits(0);
    open_inbox(&sandbox).see("Redis  in memory").press(keys).see("Noted.");
    sandbox.answer_given()
}

#[test]
fn a_digit_chooses_an_option() {
    assert_eq!(answer_after(false, "2"), "Postgres");
}

#[test]
fn several_options_are_ticked_and_sent() {
    assert_eq!(answer_after(true, "3212\r"), "SQLite, Redis");
}

#[test]
fn an_answer_can_be_typed() {
    assert_eq!(answer_after(false, "eA flat file\r"), "A flat file");
}

#[test]
fn enter_opens_a_run_and_a_key_comes_back_without_the_shell() {
    let sandbox = Sandbox::table();
    leave_waiting(&sandbox, "Tabs or spaces?");
    let mut terminal = open_inbox(&sandbox);
    for key in ["I", "d"] {
        terminal.press("\r").see(IN_RUN).press(key).see(IN_INBOX);
    }
    assert_restored(terminal.press("q").exits(0));
    assert_eq!(terminal.output().matches("\x1b[?1049l").count(), 1);
}

#[test]
fn a_run_counts_the_others_that_need_the_user() {
    let sandbox = Sandbox::table();
    let mut terminal = open_table(&sandbox);
    leave_waiting(&sandbox, "Second");
    terminal.see("1 other needs you");
    leave_waiting(&sandbox, "Third");
    terminal.see("2 others need you");
    sandbox.run(&["stop"]).exits(0);
    terminal.see("1 other needs you");
}

#[test]
fn a_key_goes_round_the_runs_that_need_the_user() {
    let sandbox = Sandbox::table();
    leave_waiting(&sandbox, "First");
    leave_waiting(&sandbox, "Second");
    let mut terminal = open_table(&sandbox);
    for topic in ["Tabs or spaces?", "Second", "First", "Tabs or spaces?"] {
        terminal.until(topic, |screen| {
            let header = screen.contents().lines().next().unwrap_or_default().to_owned();
            header.contains("2 others need you") && header.contains(topic)
        });
        terminal.press("J");
    }
}

#[test]
fn a_command_keeps_its_exit_code_after_a_visit_to_the_inbox() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "exit 1");
    sandbox.open(&["send", "ann", "Hello"]).see("r resume").press("I").see(IN_INBOX).press("q").exits(1);
}

#[test]
fn a_new_run_starts_in_a_recent_repository_with_its_roster() {
    let sandbox = Sandbox::table();
    sandbox.write("shop/magui.toml", "roster = ['bob', 'cy']");
    sandbox.run(&["send", "ann", "Earlier", "-C", "../shop"]).exits(0);
    let mut terminal = open_inbox(&sandbox);
    terminal.press("nA new topic\t\x1b[C").see("● shop").see("[x] bob  [x] cy  [ ]").press("\r").see(AT_CAST);
    let newest = &sandbox.run(&["runs", "--json"]).exits(0).json()[0];
    assert_eq!([&newest["title"], &newest["repository"]], ["A new topic", "shop"]);
}

#[test]
fn a_start_that_fails_keeps_what_was_typed() {
    let sandbox = Sandbox::table();
    let mut terminal = sandbox.open(&[]);
    terminal.see("[x] ann").press("Not a pull request\x1b[Z\x1b[Z").press(&"\x1b[C".repeat(8)).see("● Review");
    terminal.press("\r").see("that is not a pull request").see("Not a pull request");
}

#[test]
fn a_filter_keeps_the_runs_that_have_all_its_words() {
    let sandbox = Sandbox::table();
    for (agent, topic) in [("ann", "Apples"), ("bob", "Apples and pears"), ("bob", "Plums")] {
        sandbox.run(&["send", agent, topic]).exits(0);
    }
    let mut terminal = open_inbox(&sandbox);
    terminal.press("/BOB apple").see("BOB apple").see("1 of 3").see("Apples and pears").see_no("Plums");
    terminal.press(ESC).see("Done 3");
}

#[test]
fn a_run_is_stopped_from_the_list() {
    let sandbox = Sandbox::table();
    leave_waiting(&sandbox, "Tabs or spaces?");
    open_inbox(&sandbox).press("x").see("Stop this run?").press("\r").see("■ stopped");
}

#[test]
fn only_the_chosen_run_is_removed_and_only_once_that_is_confirmed() {
    let sandbox = Sandbox::table();
    ["Apples", "Pears"].iter().for_each(|topic| _ = sandbox.run(&["send", "ann", topic]).exits(0));
    let mut terminal = open_inbox(&sandbox);
    terminal.press("D").see("Remove this run?").press(ESC).press(DOWN).press("D\r").see("Deleted run").see("Done 1");
    assert_eq!(sandbox.run(&["runs", "--json"]).exits(0).json()[0]["title"], "Pears");
}

#[test]
fn a_failed_run_is_resumed_from_the_list() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "exit 1");
    sandbox.run(&["send", "ann", "Hello"]).exits(1);
    sandbox.agent("ann", PANELIST);
    open_inbox(&sandbox).see("r resume").press("r").see("✓ done").see("words of ann");
}

#[test]
fn a_finished_run_is_continued_from_the_list() {
    let sandbox = Sandbox::table();
    sandbox.round_table(&["--rounds=1"]);
    let mut terminal = open_inbox(&sandbox);
    terminal.see("s follow up").press("cAnd in YAML?\r");
    sandbox.called("ann round/2");
    has(&sandbox.prompt("ann", "round/2"), "And in YAML?");
}

#[test]
fn no_window_is_too_small_for_the_list_or_its_boxes() {
    let sandbox = Sandbox::table();
    leave_waiting(&sandbox, "Tabs or spaces?");
    let mut terminal = open_inbox(&sandbox);
    terminal.see(AT_CAST);
    for (key, shown) in [("", IN_INBOX), ("e", "new line"), ("x", "stop it"), ("/", "Enter keep"), ("n", "next box")] {
        terminal.press(key).see(shown);
        for (columns, rows) in [(1, 1), (3, 40), (200, 2), (5, 5), (20, 3), (120, 36)] {
            let frames = terminal.output().matches("\x1b[2J").count();
            terminal.resize(columns, rows);
            until("a new frame", || terminal.output().matches("\x1b[2J").count() > frames);
        }
        terminal.see(shown).press(ESC).see(IN_INBOX);
    }
}

#[test]
fn a_row_says_when_the_tests_fail() {
    let sandbox = Sandbox::repository();
    sandbox.all_cast(&[("implement", "seq 3 > new.txt; echo Done.")]);
    sandbox.run(&["race", "Count to three", "--test", "[ ! -e new.txt ]"]).exits(3);
    see_in_order(&mut sandbox.open(&[]), &["! unresolved", "✗ tests", "╭"]);
}

#[test]
fn a_race_is_previewed_with_its_results_and_applied_there() {
    let sandbox = Sandbox::repository();
    sandbox.all_cast(&[("implement", "seq 3 > new.txt; echo Done.")]);
    sandbox.open(&["race", "Count to three"]).see("a apply").press("d").exits(0);
    open_inbox(&sandbox).see("3 results").see("a apply").press("a").see("Done 1");
    assert_eq!(sandbox.read("project/new.txt"), "1\n2\n3\n");
}
