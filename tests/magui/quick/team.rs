use std::process::Child;

use rustix::process::Signal;
use serde_json::Value;

use crate::sandbox::{PANELIST, Sandbox, signal};
use crate::support::{Ran, has, text};

fn with_team(sandbox: Sandbox, tasks: &[&[&str]]) -> Sandbox {
    sandbox.run(&["team", "create", "crew", "ann", "bob"]).exits(0);
    tasks.iter().for_each(|task| _ = sandbox.run(&[&["team", "tasks", "crew", "add"], *task].concat()).exits(0));
    sandbox
}

fn column(sandbox: &Sandbox, key: &str) -> Vec<String> {
    let tasks: Value = sandbox.run(&["team", "tasks", "crew", "--json"]).exits(0).json();
    tasks.as_array().unwrap().iter().map(|task| task[key].as_str().unwrap_or("-").to_owned()).collect()
}

fn all_succeed(children: Vec<Child>) {
    children.into_iter().for_each(|child| _ = Ran::from(child.wait_with_output().unwrap()).exits(0));
}

#[test]
fn eighty_tasks_added_at_once_are_all_there_and_two_runs_do_each_once() {
    let sandbox = with_team(super::table(), &[]);
    let wanted: Vec<String> = (10..90).map(|number| format!("Task {number}")).collect();
    all_succeed(wanted.iter().map(|task| sandbox.spawn(&["team", "tasks", "crew", "add", task])).collect());
    let mut found = column(&sandbox, "text");
    found.sort();
    assert_eq!(found, wanted);

    all_succeed((0..2).map(|_| sandbox.spawn(&["team", "work", "crew"])).collect());
    assert_eq!(column(&sandbox, "status"), ["done"; 80]);
    assert_eq!(sandbox.calls().len(), 80);
}

#[test]
fn members_answer_their_mail_first_and_a_reply_gets_no_reply() {
    let sandbox = with_team(super::table(), &[&["Cook"], &["Wash", "--to=ANN"], &["Dry"]]);
    has(&sandbox.run(&["team", "tasks", "crew", "assign", "1", "bob"]).exits(0).stdout, "1   pending  bob     Cook");
    sandbox.run(&["team", "tasks", "crew", "remove", "3"]).exits(0);
    sandbox.run(&["team", "msg", "crew", "Use soap", "--to=ann"]).exits(0);
    sandbox.run(&["team", "msg", "crew", "Ready?", "--to=bob", "--from=ann"]).exits(0);
    assert_eq!(sandbox.run(&["team", "inbox", "crew", "ann"]).stdout, "#4 from user, not yet answered\n    Use soap\n");

    let run = sandbox.run(&["team", "work", "Crew", "--json"]).exits(0).json();
    assert_eq!(run["result"]["done"], 4);
    assert_eq!(sandbox.calls(), ["ann mail/4", "ann task/2", "bob mail/5", "bob task/1"]);
    has(&sandbox.prompt("ann", "task/2"), "Use soap");
    has(&sandbox.run(&["team", "inbox", "crew"]).stdout, "from ann, in reply to #4\n    words of ann in mail/4");
    assert_eq!(text(&sandbox.run(&["team", "inbox", "crew", "ann", "--json"]).json()[1]["from"]), "bob");
    has(&sandbox.run(&["team", "tasks", "crew", "show", "1"]).stdout, "words of bob in task/1");
    assert_eq!(sandbox.run(&["team", "work", "crew", "--plain"]).exits(0).stdout, "0 done, 0 left.\n");

    for (words, complaint) in [
        (&["tasks", "crew", "assign", "1", "ann"][..], "is done already"),
        (&["tasks", "crew", "assign", "4", "ann"], "has no task 4"),
        (&["tasks", "crew", "add", "x", "--to=cy"], "unknown member `cy`"),
        (&["tasks", "crew", "add", " "], "is empty"),
        (&["inbox", "crow"], "did you mean `crew`"),
    ] {
        has(&sandbox.run(&[&["team"], words].concat()).exits(2).stderr, complaint);
    }
    sandbox.run(&["team", "create", "crew", "ann", "--force"]).exits(0);
    assert_eq!(column(&sandbox, "text"), ["Cook", "Wash"]);
    sandbox.run(&["team", "destroy", "crew"]).exits(0);
    assert_eq!(column(&with_team(sandbox, &[]), "text"), [""; 0]);
}

#[test]
fn a_broken_member_fails_only_what_is_its_own() {
    let sandbox = with_team(super::table(), &[&["Hers", "--to=ann"], &["A"], &["B"], &["C"], &["D"], &["E"]]);
    sandbox.agent("ann", "exit 1");
    has(&sandbox.run(&["team", "work", "crew"]).exits(1).stdout, "5 done, 1 left.");
    assert_eq!(column(&sandbox, "status"), ["failed", "done", "done", "done", "done", "done"]);
    sandbox.agent("ann", PANELIST);
    has(&sandbox.run(&["team", "work", "crew"]).exits(0).stdout, "1 done, 0 left.");
}

#[test]
fn an_interrupted_runs_task_is_free_again_and_is_not_done_twice() {
    let sandbox = with_team(super::table(), &[&["Cook", "--to=ann"]]);
    sandbox.agent("ann", "hold ann; echo Cooked.");
    let child = sandbox.spawn(&["team", "work", "crew"]);
    sandbox.called("ann task/1");
    assert_eq!(column(&sandbox, "status"), ["working"]);
    signal(child.id(), Signal::INT);
    Ran::from(child.wait_with_output().unwrap()).exits(130);
    assert_eq!(column(&sandbox, "status"), ["pending"]);
    sandbox.release("ann");
    sandbox.run(&["team", "work", "crew"]).exits(0);
    sandbox.run(&["resume"]).exits(0);
    assert_eq!((sandbox.count("ann task/1"), column(&sandbox, "result")), (2, vec!["Cooked.".to_owned()]));
}

#[test]
fn edits_build_on_each_other_in_a_worktree_and_the_dashboard_offers_them() {
    let sandbox = with_team(Sandbox::repository(), &[&["One"], &["Two"]]);
    ["ann", "bob"].iter().for_each(|name| sandbox.agent(name, "echo $MAGUI_AGENT >> log; echo Logged."));
    let mut terminal = sandbox.open(&["team", "work", "crew", "--edit"]);
    terminal.see("Apply this to your files?");
    assert_eq!(sandbox.read("project/log"), "");
    terminal.press("a").see("✓ done").press("q").exits(0);
    assert_eq!(sandbox.read("project/log"), "ann\nbob\n");
}

#[test]
fn what_a_failed_turn_changed_is_on_a_branch_and_not_among_the_edits() {
    let sandbox = with_team(Sandbox::repository(), &[&["One"]]);
    sandbox.agent("ann", "echo half > half.txt; exit 1");
    sandbox.agent("bob", "echo whole > whole.txt; echo Done.");
    let run = sandbox.run(&["team", "work", "crew", "--edit", "--apply", "--json"]).exits(0).json();
    assert_eq!(["half", "whole"].map(|name| sandbox.read(&format!("project/{name}.txt"))), ["", "whole\n"]);
    let branch = sandbox.git(&["branch", "--list", "--format=%(refname:short)", "*-unfinished-*"]);
    has(
        &run["warnings"].to_string(),
        &format!("ann did not finish #1. What it had changed is on the branch `{branch}`"),
    );
    assert_eq!(sandbox.git(&["show", &format!("{branch}:half.txt")]), "half");
}
