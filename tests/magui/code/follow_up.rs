//! Asking for a change to a result.

use rustix::process::Signal;
use serde_json::Value;

use super::{collab, confirms, each, finding, finds, fix, race};
use crate::sandbox::{Sandbox, signal};
use crate::support::{has, lacks, text};

const FIRST: &str = "echo one > work.txt; echo extra > extra.txt; echo 'I wrote one.'";
const SECOND: &str = "echo two > work.txt; rm -f extra.txt; echo 'Now it is two.'";

/// A route goes to ann, who writes two files, and changes the first and deletes the second when asked.
pub fn routed_to_ann(cases: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.all_cast(&[("route", r#"echo '{"agent": "ann"}'"#)]);
    sandbox.casts("ann", &[cases, &[("implement", FIRST), ("amend/*", SECOND)]].concat());
    sandbox
}

impl Sandbox {
    #[track_caller]
    pub(super) fn result_of(&self, words: &[&str], code: i32) -> Value {
        self.run(&[words, &["--json"]].concat()).exits(code).json()["result"].take()
    }

    fn in_result(&self, result: &Value, file: &str) -> String {
        self.git(&["show", &format!("{}:{file}", text(&result["branch"]))])
    }
}

#[test]
fn a_change_is_tested_reviewed_and_added_to_the_branch_after_the_worktrees_and_a_gc() {
    let sandbox = routed_to_ann(&[]);
    sandbox.write("project/mine.txt", "uncommitted\n");
    let before = sandbox.users_state();
    let first = sandbox.result_of(&["route", "Write it", "--test", "cat work.txt"], 0);
    let first_tip = sandbox.git(&["rev-parse", text(&first["branch"])]);
    assert!(!sandbox.run_folder().join("trees/work").exists());
    sandbox.git(&["gc", "-q", "--prune=now"]);

    let second = sandbox.result_of(&["continue", "Make it two"], 0);
    let prompt = sandbox.whole_prompt("ann", "amend/follow-up-1");
    ["Write it", "I wrote one.", "<steering>\nMake it two"].iter().for_each(|part| has(&prompt, part));
    has(&sandbox.prompt("bob", "review/1"), "Make it two");
    assert_eq!([&second["tests"]["output"], &second["verdict"], &second["answer"]], ["two", "clean", "Now it is two."]);
    assert_eq!(second["follow_ups"][0]["requests"][0]["text"], "Make it two");

    let branch = text(&first["branch"]);
    assert_eq!((text(&second["branch"]), sandbox.git(&["rev-parse", &format!("{branch}^")])), (branch, first_tip));
    assert_eq!(sandbox.git(&["ls-tree", "--name-only", branch]), "code.txt\nwork.txt");
    assert_eq!((sandbox.in_result(&second, "work.txt"), sandbox.users_state()), ("two".into(), before));
}

#[test]
fn a_change_that_fails_the_tests_is_unresolved_and_not_applied() {
    let sandbox = routed_to_ann(&[]);
    sandbox.result_of(&["route", "Write it", "--test", "! cat work.txt || cat extra.txt", "--apply"], 0);
    let second = sandbox.result_of(&["continue", "Make it two"], 3);
    assert_eq!((&second["applied"], sandbox.count("ann repair/follow-up-1")), (&false.into(), 2));
    assert_eq!(sandbox.read("project/work.txt"), "one\n");

    // A question changes nothing, and so mends nothing.
    sandbox.casts("ann", &[("amend/*", "echo 'Because it is gone.'")]);
    has(&sandbox.run(&["continue", "Why does it fail?"]).exits(3).stdout, "Because it is gone.");
    assert_eq!(sandbox.read("project/work.txt"), "one\n");
}

#[test]
fn a_blocking_finding_goes_back_to_the_author_in_its_own_conversation() {
    let sandbox = collab::team();
    sandbox.collab(&[], 0);
    let review = format!(
        "case $(cat code.txt) in BUG) {}\n;; *) {} ;; esac",
        finds(&[finding("critical", 1, "The bug")]),
        super::CLEAN
    );
    sandbox.all_cast(&[("verify/*", &confirms(None)), ("review/*", &review)]);
    sandbox.casts(
        "bob",
        &[("amend/*", "echo BUG > code.txt; echo Changed."), ("fix/*", "echo ok > code.txt; echo Fixed.")],
    );

    let second = sandbox.result_of(&["continue", "Move bob.txt into the code"], 0);
    let prompt = sandbox.whole_prompt("bob", "fix/follow-up-1");
    ["Built.", "Changed.", "The bug"].iter().for_each(|part| has(&prompt, part));
    lacks(&prompt, "{\"findings\": []}");
    assert_eq!((text(&second["verdict"]), sandbox.in_result(&second, "code.txt")), ("clean", "ok".into()));
    assert_eq!(each(&second["follow_ups"][0]["answers"], "seat"), ["role:web", "role:web"]);
}

#[test]
fn what_the_user_commits_to_the_branch_is_built_on() {
    let sandbox = routed_to_ann(&[("amend/*", "cat mine.txt >> work.txt; echo Added.")]);
    let first = sandbox.result_of(&["route", "Write it"], 0);
    sandbox.git(&["checkout", "-q", text(&first["branch"])]);
    sandbox.write("project/mine.txt", "mine\n");
    sandbox.commit();
    sandbox.git(&["checkout", "-q", "main"]);

    let second = sandbox.result_of(&["continue", "Add mine"], 0);
    assert_eq!((&second["branch"], sandbox.in_result(&second, "work.txt")), (&first["branch"], "one\nmine".into()));
}

#[test]
fn in_a_race_the_winners_result_changes_unless_another_is_named() {
    let sandbox = race::field();
    sandbox.result_of(&[&["race", "Answer"], &race::TEST[..]].concat(), 0);
    sandbox.all_cast(&[("amend/*", r#"echo "good, says $MAGUI_AGENT" >> answer.txt; echo Done."#)]);
    let second = sandbox.result_of(&["continue", "More"], 0);
    assert_eq!(sandbox.in_result(&second, "answer.txt"), "good-long\ngood, says cy");
    assert_eq!([sandbox.count("cy review/1"), sandbox.count("bob review/1")], [0, 1]);

    let third = sandbox.result_of(&["continue", "Pass the tests", "--to", "ann"], 0);
    assert_eq!(sandbox.in_result(&third, "answer.txt"), "shiny\ngood, says ann");
    sandbox.run(&["apply", "--agent", "cy"]).exits(0);
    assert_eq!(sandbox.read("project/answer.txt"), "good-long\ngood, says cy\n");
}

#[test]
fn after_a_fix_the_users_whole_change_is_reviewed_again() {
    let sandbox = fix::mending();
    sandbox.write("project/theirs.txt", "the user's own line\n");
    fix::fix(&sandbox, &[], 0);
    sandbox.casts("mod", &[("amend/*", "echo note > note.txt; echo Noted.")]);
    let second = sandbox.result_of(&["continue", "Add a note"], 0);
    ["+the user's own line", "+note"].iter().for_each(|part| has(&sandbox.prompt("ann", "review/3"), part));
    assert_eq!(sandbox.in_result(&second, "note.txt"), "note");
    ["# Fixes for", "# Follow-up 1: Add a note"].iter().for_each(|part| has(&sandbox.transcript(), part));
}

#[test]
fn s_asks_for_a_change_at_the_last_gate_and_after_the_end() {
    let sandbox = routed_to_ann(&[("amend/follow-up-2", "echo three > work.txt; echo 'And three.'")]);
    let mut screen = sandbox.open(&["route", "Write it"]);
    screen.see("Apply this to your files? 2 files").see("s change").press("s").see("Follow up").press("Make it two\r");
    screen.see("Apply this to your files? 1 file").press("a").see("s follow up");
    assert_eq!(sandbox.read("project/work.txt"), "two\n");

    screen.press("s").press("Make it three\r").see("And three.").see("s change").press("a").see("s follow up");
    screen.press("q").exits(0);
    assert_eq!(sandbox.read("project/work.txt"), "three\n");
}

#[test]
fn at_a_races_gate_the_change_is_for_the_chosen_row() {
    let sandbox = race::field();
    let mut screen = sandbox.open(&[&["race", "Answer"], &race::TEST[..]].concat());
    screen.see("a apply cy").press("j").see("a apply bob").press("s").see("Follow up with bob");
    sandbox.all_cast(&[("amend/*", "echo more >> answer.txt; echo Done.")]);
    screen.press("More\r").see("Apply this to your files?").press("a").see("s follow up").press("q").exits(0);
    assert_eq!(sandbox.read("project/answer.txt"), "good-short\nmore\n");
}

#[test]
fn a_run_that_was_left_at_its_last_gate_is_continued() {
    let sandbox = routed_to_ann(&[]);
    sandbox.open(&["route", "Write it"]).see("Apply this to your files?").press("d").exits(0);
    let second = sandbox.result_of(&["continue", "Make it two"], 0);
    assert_eq!(sandbox.in_result(&second, "work.txt"), "two");
}

#[test]
fn a_stopped_run_is_continued_and_a_killed_follow_up_is_resumed() {
    let half = "echo half > work.txt; echo begun; hold never";
    let sandbox = routed_to_ann(&[("implement", half), ("amend/*", "hold go; echo rest >> work.txt; echo Done.")]);
    sandbox.open(&["route", "Write it"]).see("begun").press("x").see("s follow up").press("q").exits(1);

    let mut client = sandbox.spawn(&["continue", "Finish it"]);
    sandbox.called("ann amend/follow-up-1");
    has(&sandbox.run(&["continue", "More"]).exits(2).stderr, "is under way");
    signal(sandbox.host().unwrap(), Signal::KILL);
    client.wait().unwrap();
    sandbox.falls_silent();
    has(&sandbox.run(&["continue", "More"]).exits(2).stderr, "magui resume");

    sandbox.release("go");
    let second = sandbox.result_of(&["resume"], 0);
    assert_eq!(sandbox.in_result(&second, "work.txt"), "half\nrest");
    has(&sandbox.prompt("ann", "amend/follow-up-1"), "Write it");
}

#[test]
fn a_follow_up_that_fails_leaves_the_result_as_it_was() {
    let sandbox = routed_to_ann(&[("amend/*", "exit 1")]);
    sandbox.result_of(&["route", "Write it"], 0);
    has(&sandbox.run(&["continue", "Make it two"]).exits(1).stderr, "magui resume");
    sandbox.run(&["apply"]).exits(0);
    assert_eq!(sandbox.read("project/work.txt"), "one\n");

    sandbox.casts("ann", &[("amend/*", SECOND)]);
    assert_eq!(sandbox.in_result(&sandbox.result_of(&["resume"], 0), "work.txt"), "two");
}

#[test]
fn a_bad_request_is_refused_before_the_run_is_touched() {
    let sandbox = routed_to_ann(&[]);
    has(&sandbox.run(&["continue", "More"]).exits(2).stderr, "there is no run to continue here");
    let sent = sandbox.run(&["send", "bob", "Hello", "--json"]).exits(0).json();
    has(&sandbox.run(&["continue", text(&sent["run"]), "More"]).exits(2).stderr, "cannot be continued");

    sandbox.result_of(&["route", "Write it"], 0);
    let before = sandbox.newest();
    has(&sandbox.run(&["continue", " "]).exits(2).stderr, "is empty");
    has(&sandbox.run(&["continue", text(&before["run"])]).exits(2).stderr, "there is no text for run");
    has(&sandbox.run(&["continue", "More", "--to", "anne"]).exits(2).stderr, "ann");
    has(&sandbox.run(&["continue", "More", "-C", "../home"]).exits(2).stderr, "there is no run to continue here");
    assert_eq!(sandbox.newest(), before);
}

#[test]
fn a_run_whose_host_has_left_its_last_gate_is_continued() {
    let sandbox = routed_to_ann(&[]);
    sandbox.configure("idle_timeout = 0.2");
    sandbox.open(&["route", "Write it"]).see("Apply this to your files?").press("d").exits(0);
    sandbox.falls_silent();
    let second = sandbox.result_of(&["continue", "Make it two"], 0);
    assert_eq!(sandbox.in_result(&second, "work.txt"), "two");
}

#[test]
fn a_route_that_only_answered_makes_a_change_even_outside_a_repository() {
    let sandbox = Sandbox::table();
    sandbox.casts("ann", &[("implement", "echo 'I would write two.'"), ("amend/*", SECOND)]);
    assert_eq!(sandbox.result_of(&["route", "What would you do?", "--agents=ann"], 0)["branch"], Value::Null);
    sandbox.result_of(&["continue", "Do that"], 0);
    sandbox.run(&["apply"]).exits(0);
    assert_eq!(sandbox.read("project/work.txt"), "two\n");
}

#[test]
fn a_steer_for_an_author_during_the_review_still_reaches_it() {
    let sandbox = collab::team();
    let review = format!("hold reviewed; {}", super::CLEAN);
    sandbox.casts(
        "ann",
        &[
            ("discuss/*", r#"echo '{"agree": true}'"#),
            ("implement", "echo a > ann.txt; echo Built."),
            ("review/*", &review),
            ("amend/*", "echo b > ann.txt; echo Changed."),
        ],
    );
    let mut screen = sandbox.open(&["collab", "Build a shop"]);
    screen.see("Go on with this plan?").press("c").see("Build to this contract?").press("c");
    screen.see("Merge, test and review the parts?").press("c");
    sandbox.called("ann review/1");
    screen.press("1S").see("Steer ann").press("Make it b\r").see("api: Make it b");
    sandbox.release("reviewed");
    screen.see("Apply this to your files?").press("a").see("s follow up");
    assert_eq!(sandbox.read("project/ann.txt"), "b\n");
}
