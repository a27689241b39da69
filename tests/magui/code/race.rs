use serde_json::{Value, json};

use super::each;
use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

pub const TEST: [&str; 2] = ["--test", "case $(cat answer.txt) in *good*) ;; *) exit 1; esac"];
const BALLOT: &str = r#"case $(cat "$SANDBOX/prompts/$name") in *+shiny*+good*|*+good-long*+good-short*) echo '{"ranking": [1, 2]}' ;; *) echo '{"ranking": [2, 1]}' ;; esac"#;

/// ann's result fails the tests, and is the one that the others like best. Then comes cy's.
pub fn field() -> Sandbox {
    let sandbox = Sandbox::repository();
    for (name, answer) in [("ann", "shiny"), ("bob", "good-short"), ("cy", "good-long")] {
        sandbox.casts(name, &[("implement", &format!("echo {answer} > answer.txt; echo Done.")), ("rank", BALLOT)]);
    }
    sandbox
}

#[test]
fn a_result_that_fails_the_tests_never_wins() {
    let sandbox = field();
    let result =
        &sandbox.run(&[&["race", "Answer", "--json", "--apply"], &TEST[..]].concat()).exits(0).json()["result"];
    assert_eq!(each(&result["entrants"], "seat"), ["cy", "bob", "ann"]);
    assert_eq!(each(&result["entrants"], "score"), [0.5, 0.0, 1.0]);
    assert_eq!(each(&result["entrants"], "passed"), [true, true, false]);
    assert_eq!(sandbox.read("project/answer.txt"), "good-long\n");
    let ballot = sandbox.whole_prompt("bob", "rank");
    ["good-short", "ann", "lane"].iter().for_each(|part| lacks(&ballot.replace("cannot", ""), part));
}

#[test]
fn unattended_every_result_is_left_on_a_branch() {
    let sandbox = field();
    let before = sandbox.users_state();
    has(&sandbox.run(&["race", "Answer"]).exits(0).stdout, "The result of ann comes first, and is not tested.");
    assert_eq!((sandbox.users_state(), sandbox.git(&["branch", "--list", "magui/*"]).lines().count()), (before, 3));
    has(&sandbox.run(&["apply", "--agent", "dee"]).exits(2).stderr, "by dee");
    sandbox.run(&["apply", "--agent", "bob"]).exits(0);
    assert_eq!(sandbox.read("project/answer.txt"), "good-short\n");
}

#[test]
fn when_all_fail_the_tests_nothing_is_applied() {
    let sandbox = field();
    assert_eq!(
        sandbox.run(&["race", "Answer", "--json", "--apply", "--test", "false"]).exits(3).json()["result"]["applied"],
        false
    );
}

#[test]
fn passing_by_cutting_the_tests_does_not_win() {
    let sandbox = field();
    sandbox.write("project/test.sh", format!("{}\n", TEST[1]));
    sandbox.casts("ann", &[("implement", "echo shiny > answer.txt; echo true > test.sh; echo Done.")]);
    let result = &sandbox.run(&["race", "Answer", "--json", "--test", "sh test.sh"]).exits(0).json()["result"];
    assert_eq!(
        (&result["entrants"][2]["seat"], &result["entrants"][2]["flags"][0]),
        (&json!("ann"), &json!("tests edited: test.sh"))
    );
}

#[test]
fn when_every_agent_fails_a_resume_runs_the_race_again() {
    let sandbox = Sandbox::repository();
    sandbox.all_cast(&[("implement", r#"[ -e "$SANDBOX/mended" ] && echo good > answer.txt && echo Done."#)]);
    has(&sandbox.run(&["race", "Answer"]).exits(1).stderr, "no agent has a result");
    sandbox.write("mended", "");
    has(&sandbox.run(&["resume"]).exits(0).stdout, "comes first");
}

#[test]
fn no_author_ranks_its_own_result() {
    for agents in ["--agents=bob,cy", "--agents=cy"] {
        let sandbox = field();
        let result = sandbox.result_of(&["race", "Answer", agents, "--moderator=cy"], 0);
        assert_eq!(each(&result["entrants"], "score"), [&Value::Null; 2]);
        assert!(!sandbox.calls().iter().any(|call| call.contains("rank")));
    }
}

#[test]
fn a_moderator_who_does_not_race_ranks_two_results() {
    let sandbox = field();
    sandbox.casts("mod", &[("rank", &format!("echo It is fuller.; {BALLOT}"))]);
    let result = sandbox.result_of(&["race", "Answer", "--agents=bob,cy"], 0);
    let ballot = &result["ballots"][0];
    assert_eq!([&ballot["judge"], &ballot["order"]], [&json!("mod"), &json!(["cy", "bob"])]);
    assert_eq!(ballot["reason"], "It is fuller.");
}

#[test]
fn the_report_says_what_set_the_winner_above_each_rival() {
    let report = field().run(&[&["race", "Answer"], &TEST[..]].concat()).exits(0).stdout;
    has(&report, "The judges preferred cy to bob. cy passed the tests, and ann did not.");
    has(&report, "- ann put cy above bob.");
    has(&report, "| ann | fail | 1st |");
}

#[test]
fn a_win_by_size_alone_is_called_that() {
    let result = field().result_of(&["race", "Answer", "--agents=bob,cy", "--moderator=cy"], 0);
    assert_eq!(result["entrants"][0]["why"], "cy is ahead of bob only because its change is smaller.");
}

#[test]
fn a_lock_file_does_not_crowd_the_code_out_of_the_ranking() {
    let sandbox = field();
    sandbox.casts("ann", &[("implement", "seq 100000 > Cargo.lock; echo shiny > answer.txt; echo Done.")]);
    lacks(&sandbox.run(&["race", "Answer"]).exits(0).stderr, "too long");
    ["+shiny", "not shown: Cargo.lock"].iter().for_each(|part| has(&sandbox.whole_prompt("bob", "rank"), part));
}
