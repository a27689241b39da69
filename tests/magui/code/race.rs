use serde_json::json;

use super::each;
use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

pub const TEST: [&str; 2] = ["--test", "case $(cat answer.txt) in *good*) ;; *) exit 1; esac"];

/// ann's result fails the tests, and is the one that the others like best. Then comes cy's.
pub fn field() -> Sandbox {
    let sandbox = Sandbox::repository();
    let ballot = r#"case $(cat "$SANDBOX/prompts/$name") in *+shiny*+good*|*+good-long*+good-short*) echo '{"ranking": [1, 2]}' ;; *) echo '{"ranking": [2, 1]}' ;; esac"#;
    for (name, answer) in [("ann", "shiny"), ("bob", "good-short"), ("cy", "good-long")] {
        sandbox.casts(name, &[("implement", &format!("echo {answer} > answer.txt; echo Done.")), ("rank", ballot)]);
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
fn two_racers_rank_both_results_and_neither_can_vote_for_itself() {
    let prefers = |answer: &str| {
        format!(
            r#"case $(cat "$SANDBOX/prompts/$name") in *+{answer}*+good*) echo '{{"ranking": [1, 2]}}' ;; *) echo '{{"ranking": [2, 1]}}' ;; esac"#
        )
    };
    let (for_long, for_short) = (prefers("good-longer"), prefers("good-short"));
    for (bobs, scores, winner) in
        [(&*for_long, [0.75, 0.25], "cy"), (&for_short, [0.5, 0.5], "bob"), ("echo Pass.", [0.5, 0.5], "bob")]
    {
        let sandbox = Sandbox::repository();
        sandbox.casts("bob", &[("implement", "echo good-short > answer.txt; echo Done."), ("rank", bobs)]);
        sandbox.casts("cy", &[("implement", "echo good-longer > answer.txt; echo Done."), ("rank", &for_long)]);
        let result =
            &sandbox.run(&["race", "Answer", "--json", "--agents=bob,cy", "--moderator=cy"]).exits(0).json()["result"];
        assert_eq!(each(&result["entrants"], "score"), scores);
        assert_eq!(result["winner"], winner);
    }
}

#[test]
fn a_lock_file_does_not_crowd_the_code_out_of_the_ranking() {
    let sandbox = field();
    sandbox.casts("ann", &[("implement", "seq 100000 > Cargo.lock; echo shiny > answer.txt; echo Done.")]);
    lacks(&sandbox.run(&["race", "Answer"]).exits(0).stderr, "too long");
    ["+shiny", "not shown: Cargo.lock"].iter().for_each(|part| has(&sandbox.whole_prompt("bob", "rank"), part));
}
