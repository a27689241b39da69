//! The home screen, `magui watch` and `magui fork`.

use super::{AFTER_ROUND_1, AT_CAST, assert_restored, open_table};
use crate::sandbox::{PANELIST, Sandbox};
use crate::support::{has, lacks, text, turn};

#[test]
fn home_starts_a_run_with_the_agents_that_are_ticked() {
    let sandbox = Sandbox::table();
    let mut terminal = sandbox.open(&[]);
    terminal.see("[x] ann  [x] bob  [x] cy").press("\r").see("Type what it is about first.");
    terminal.press("quick: jk?\x1b[Z\x1b[C ").see("[ ] bob").press("\r").see(AT_CAST).see("2 cy").see("quick: jk?");
    has(&sandbox.prompt("mod", "cast"), "quick: jk?");
}

#[test]
fn watch_follows_one_run_after_another_whoever_starts_them() {
    let sandbox = Sandbox::table();
    let mut terminal = sandbox.open(&["watch"]);
    terminal.see("Nothing is running");
    for name in ["ann", "bob"] {
        sandbox.agent(name, &format!("echo '{name} begins'; hold {name}; echo '{name} ends'"));
        let mut owner = sandbox.spawn(&["send", name, "Hello"]);
        terminal.see(&format!("{name} begins"));
        sandbox.release(name);
        terminal.see(&format!("{name} ends"));
        assert!(owner.wait().unwrap().success());
    }
    assert_restored(terminal.see("q leave").see_no("d detach").press("q").exits(0));
}

#[test]
fn watch_leaves_a_run_that_works_for_one_that_needs_the_user() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "echo 'ann begins'; hold go");
    let mut owner = sandbox.spawn(&["send", "ann", "Hello"]);
    let mut terminal = sandbox.open(&["watch"]);
    terminal.see("ann begins");
    open_table(&sandbox).press("d").exits(0);
    terminal.see(AT_CAST);
    sandbox.release("go");
    assert!(owner.wait().unwrap().success());
}

#[test]
fn a_failure_is_told_below_the_panes_and_a_key_resumes_the_run() {
    let sandbox = Sandbox::table();
    sandbox.agent("bob", "echo 'no credit' >&2; exit 1");
    let mut terminal = sandbox.open(&["pipeline", "Notes", "--writer=ann", "--reviewer=bob", "--synth=cy"]);
    terminal.see("words of ann").see("c continue").press("c").see(" ✗ no answer in review").see("words of ann");
    sandbox.agent("bob", PANELIST);
    terminal
        .see("r resume")
        .press("r")
        .see("words of bob")
        .see("c continue")
        .press("c")
        .see("words of cy")
        .see("q leave");
    assert_restored(terminal.see_no("d detach").press("q").exits(0));
    assert_eq!(sandbox.calls().len(), 4);
}

#[test]
fn a_command_with_no_run_keeps_to_this_folder() {
    let sandbox = Sandbox::table();
    sandbox.agent("ann", "exit 1");
    sandbox.write("other/file", "");
    let here = sandbox.run(&["send", "ann", "Here", "--json"]).exits(1).json();
    sandbox.run(&["send", "ann", "There", "-C", "../other"]).exits(1);
    has(&sandbox.run(&["stop", "-C", ".."]).exits(2).stderr, "there is no run to stop");
    sandbox.agent("ann", PANELIST);
    sandbox.run(&["send", "ann", "Later"]).exits(0);
    has(&sandbox.run(&["show", "-C", ".."]).exits(0).stderr, "/project.");
    sandbox.write("project/.git/HEAD", "");
    sandbox.write("project/src/file", "");
    has(&sandbox.run(&["stop", "-C", "src"]).exits(0).stderr, "has ended already");
    assert_eq!(sandbox.run(&["resume", "--json"]).exits(0).json()["run"], here["run"]);
}

#[test]
fn a_fork_holds_a_round_again_and_pays_for_nothing_before_it() {
    let sandbox = Sandbox::table();
    let parent = sandbox.round_table(&["--rounds=3"]);
    let (id, transcript) = (text(&parent["run"]), sandbox.transcript());
    let fork = sandbox.run(&["fork", id, "--round=2", "--steer=think again", "--json"]).exits(0).json();
    assert_ne!(fork["run"], id);
    assert_eq!(turn(&fork, "round/1", "ann"), turn(&parent, "round/1", "ann"));
    assert_eq!(
        ["mod cast", "ann round/1", "mod synthesis/1", "ann round/2", "ann round/3"].map(|call| sandbox.count(call)),
        [1, 1, 1, 2, 2]
    );
    has(&sandbox.prompt("ann", "round/2"), "think again");
    has(&sandbox.whole_prompt("ann", "round/2"), "words of ann in round/1");
    lacks(&sandbox.whole_prompt("ann", "round/2"), "words of ann in round/2");
    assert_eq!(std::fs::read_to_string(text(&parent["transcript"])).unwrap(), transcript);
    has(&sandbox.run(&["fork", id, "--round=9"]).exits(2).stderr, "never reached the start of round 9");
}

#[test]
fn in_a_terminal_a_fork_waits_for_a_steer() {
    let sandbox = Sandbox::table();
    sandbox.round_table(&[]);
    let mut terminal = sandbox.open(&["fork"]);
    terminal
        .see(AFTER_ROUND_1)
        .see("Forked here")
        .see_no("in round/2")
        .press("sotherwise\r")
        .see("words of cy in round/2");
    has(&sandbox.prompt("cy", "round/2"), "otherwise");
    sandbox.open(&["fork", "--round=1"]).see(AT_CAST);
    assert_eq!(sandbox.count("mod cast"), 1);
}
