//! The home screen, `magui watch` and `magui fork`.

use super::{AFTER_ROUND_1, AT_CAST, ESC, assert_restored, open_table};
use crate::sandbox::{PANELIST, Sandbox};
use crate::support::{has, lacks, text, turn};

#[test]
fn home_starts_a_run_with_the_agents_that_are_ticked() {
    let sandbox = Sandbox::table();
    let mut terminal = sandbox.open(&[]);
    terminal.see("[x] ann  [x] bob  [x] cy").press("\r").see("Type what it is about first.");
    terminal.press("quick: jk?\x1b[Z\x1b[C ").see("[ ] bob").press("\r").see(AT_CAST).see("2 cy").see("quick: jk?");
    assert_restored(terminal.press("d").exits(0));
    has(&sandbox.prompt("mod", "cast"), "quick: jk?");
    assert_restored(sandbox.open(&[]).see("Recent runs").press(ESC).exits(0));
}

#[test]
fn home_attaches_to_a_live_run_and_resumes_one_that_ran_out() {
    let sandbox = Sandbox::table();
    open_table(&sandbox).press("d").exits(0);
    sandbox.open(&[]).see("◆ your turn").press("\t\r").see(AT_CAST).press("x").see("■ stopped");

    sandbox.agent("mod", "exit 1");
    ["ann", "bob", "cy"].iter().for_each(|name| sandbox.agent(name, "exit 1"));
    sandbox.run(&["send", "ann", "Second topic"]).exits(1);
    sandbox.agent("ann", PANELIST);
    sandbox.open(&[]).see("Second topic").press("\t").see("r resume").press("r").see("words of ann");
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
