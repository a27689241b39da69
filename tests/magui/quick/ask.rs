use serde_json::{Value, json};

use super::saying;
use crate::sandbox::Sandbox;
use crate::support::{has, lacks, text, turn};

const TWO_TO_ONE: &str = r#"[#1] and [#3] are right; [#2] is not.
```json
{"groups": [{"position": "Prime", "answers": [2]}, {"position": "Composite", "answers": [3, "1"]}]}
```"#;

fn answering(answers: [&str; 3], judgement: &str) -> Sandbox {
    let sandbox = super::table();
    ["ann", "bob", "cy"].into_iter().zip(answers).for_each(|(name, answer)| sandbox.agent(name, &saying(answer)));
    sandbox.agent("mod", &saying(judgement));
    sandbox
}

fn divided() -> Sandbox {
    answering(["91 is not prime", "91 is prime", "Нет: 7 × 13"], TWO_TO_ONE)
}

fn result(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.run(&[&["ask", "Is 91 prime?", "--json"], flags].concat()).exits(0).json()["result"].take()
}

#[test]
fn the_judge_groups_the_answers_blind_and_the_outlier_is_named() {
    let sandbox = divided();
    let result = result(&sandbox, &[]);
    assert_eq!(sandbox.calls(), ["ann answer", "bob answer", "cy answer", "mod synthesis/1"]);
    assert_eq!(sandbox.prompt("ann", "answer"), "Is 91 prime?");
    lacks(&sandbox.prompt("mod", "synthesis/1"), "bob");
    assert_eq!(
        [&result["agreement"], &result["outlier"], &result["families"]],
        [&json!("majority"), &json!("bob"), &json!(2)]
    );
    assert_eq!(result["groups"][0], json!({"position": "Composite", "agents": ["ann", "cy"], "families": 2}));
    assert_eq!(result["synthesis"], "ann and cy are right; bob is not.");

    let ran = sandbox.run(&["fanout", "Is 91 prime?", "--plain"]).exits(0);
    has(&ran.stdout, "## bob\n\n91 is prime\n");
    has(&ran.stdout, "2 of 3 agree.\n\n- Composite: ann, cy (2 model families)\n- Prime: bob (the outlier)\n");
    has(&ran.stderr, "    Нет: 7 × 13");
}

#[test]
fn short_answers_that_match_need_no_judge() {
    let sandbox = answering(["Да", "да.", "**Да**"], "unused");
    let agreed = result(&sandbox, &[]);
    assert_eq!((text(&agreed["agreement"]), &agreed["families"]), ("unanimous", &json!(2)));
    assert_eq!(sandbox.count("mod synthesis/1"), 0);
    assert_eq!(result(&sandbox, &["--skip=cy"])["families"], 1);
    sandbox.configure("");
    assert_eq!(result(&sandbox, &[])["families"], Value::Null);
}

#[test]
fn the_judge_decides_where_letter_case_or_a_mark_could_matter() {
    for [usual, other] in [["5 MB", "5 Mb"], ["MB", "Mb"], ["Polish", "polish"], ["42", "\"42\""], ["save", "save!"]] {
        let sandbox = answering([usual, other, usual], TWO_TO_ONE);
        assert_eq!(result(&sandbox, &[])["outlier"], "bob", "{other}");
    }
}

#[test]
fn agreement_is_unknown_unless_the_judge_accounts_for_every_answer() {
    let sandbox = answering(["42", "42", "17"], "");
    let groups = |groups: &[&[u8]]| {
        let groups: Vec<_> = groups.iter().map(|answers| json!({"position": "x", "answers": answers})).collect();
        saying(&json!({"groups": groups}).to_string())
    };
    let judges = [
        saying("They all agree."),
        "exit 1".to_owned(),
        groups(&[]),
        groups(&[&[1, 2]]),
        groups(&[&[1, 2, 3, 4]]),
        groups(&[&[1, 2, 3], &[3]]),
        groups(&[&[1, 3], &[2]]),
    ];
    for judge in judges {
        sandbox.agent("mod", &judge);
        let result = result(&sandbox, &[]);
        assert_eq!((text(&result["agreement"]), &result["groups"]), ("unknown", &json!([])), "{judge}");
    }
    let calls = sandbox.count("mod synthesis/1");
    has(&sandbox.run(&["ask", "What?", "--no-synthesis"]).exits(0).stdout, "**Agreement:** unknown");
    assert_eq!(sandbox.count("mod synthesis/1"), calls);
}

#[test]
fn a_failure_has_no_vote_and_a_named_judge_judges() {
    let sandbox = answering(["42", "", "The answer is 42."], "unused");
    sandbox.agent("bob", "echo 17; exit 1");
    sandbox.agent("cy", r#"[ $MAGUI_STEP = answer ] && echo "It is 42." || echo '{"groups": [{"answers": [1, 3]}]}'"#);
    let ran = sandbox.run(&["ask", "What?", "--judge=cy"]).exits(0);
    has(&ran.stdout, "> No answer from bob: exit code 1");
    has(&ran.stdout, "both agree");
    lacks(&sandbox.whole_prompt("cy", "synthesis/1"), "17");
    lacks(&sandbox.whole_prompt("cy", "synthesis/1"), "earlier-reply");
}

#[test]
fn one_agent_can_be_named_and_files_are_context() {
    let sandbox = super::table();
    sandbox.write("project/notes.txt", "\u{feff}one\r\n```\r\n");
    let ran =
        sandbox.run_with_input(&["ask", "BOB", "--file", "-", "Safe?", "--file=notes.txt"], b"+rm -rf\n").exits(0);
    assert_eq!(ran.stdout, "words of bob in answer\n");
    assert_eq!(sandbox.prompt("bob", "answer"), "Safe?\n\n```\n+rm -rf\n```\n\nnotes.txt:\n````\none\n```\n````");
    assert_eq!(sandbox.run(&["ask", "mod", "Hi", "--json"]).json()["turns"][0]["agent"], "mod");

    sandbox.write("project/big", "x".repeat(5 << 20));
    sandbox.write("project/binary", b"\x7fELF\0\0");
    let before = sandbox.calls();
    for (words, complaint) in [
        (&["ask", "bob"][..], "no question for `bob`"),
        (&["ask", "bpb", "Why?"], "did you mean `bob`"),
        (&["ask", "bob", ""], "the question is empty"),
        (&["ask", "Why?", "--file=-"], "stdin is empty"),
        (&["ask", "Why?", "--file=gone"], "cannot read gone"),
        (&["ask", "Why?", "--file=big"], "limit of 4 MiB"),
        (&["ask", "Why?", "--file=binary"], "not text"),
        (&["ask", "Why?", "--quorum=4"], "the roster has 3"),
    ] {
        has(&sandbox.run(words).exits(2).stderr, complaint);
    }
    has(&sandbox.run_with_input(&["ask", "-", "--file=-"], b"Why?").exits(2).stderr, "only once");
    assert_eq!(sandbox.calls(), before);
}

#[test]
fn a_quorum_does_not_wait_for_the_rest_and_fails_if_it_is_missed() {
    let sandbox = answering(["42", "42", ""], "unused");
    sandbox.agent("cy", "hold never");
    let run = sandbox.run(&["ask", "What?", "--quorum=2", "--json"]).exits(0).json();
    assert_eq!(turn(&run, "answer", "cy")["status"], "cancelled");
    sandbox.falls_silent();
    sandbox.agent("cy", "exit 1");
    let ran = sandbox.run(&["ask", "What?", "--quorum=3"]).exits(1);
    has(&ran.stderr, "only 2 answered");
    has(&ran.stdout, "## ann\n\n42");
}

#[test]
fn ranking_is_blind_and_an_unreadable_ballot_counts_for_nothing() {
    let sandbox = divided();
    // Each puts the answer that sorts first on top.
    let voter = |answer: &str| {
        format!(
            r#"[ $MAGUI_STEP = answer ] && echo {answer} && exit
            case $(cat "$SANDBOX/prompts/$name") in *best*worst*Judge* | *best*good*Judge* | *good*worst*Judge*) order=1,2 ;; *) order=2,1 ;; esac
            echo "{{\"ranking\": [$order]}}""#
        )
    };
    [("ann", "good"), ("bob", "worst"), ("cy", "best")]
        .iter()
        .for_each(|(name, answer)| sandbox.agent(name, &voter(answer)));
    let scores = || {
        let result = result(&sandbox, &["--rank"]);
        json!([0, 1, 2].map(|index| &result["answers"][index]["score"]))
    };
    assert_eq!(scores(), json!([0.5, 0.0, 1.0]));
    ["worst", "ann", "earlier-reply"]
        .iter()
        .for_each(|part| lacks(&sandbox.whole_prompt("bob", "rank/1").replace("cannot", ""), part));

    ["ann", "bob"].iter().for_each(|name| sandbox.agent(name, r#"echo $MAGUI_AGENT '{"ranking": [1, 1]}'"#));
    assert_eq!(scores()[2], Value::Null);
}

#[test]
fn the_answers_outlast_the_budget_and_are_not_paid_for_again() {
    let sandbox = divided();
    has(&sandbox.run(&["ask", "Is 91 prime?", "--max-calls=3"]).exits(1).stdout, "91 is not prime");
    has(&sandbox.run(&["resume", "--max-calls=4"]).exits(0).stdout, "2 of 3 agree");
    assert_eq!(sandbox.calls().len(), 4);
}

#[test]
fn the_dashboard_shows_each_answer_as_it_lands_and_takes_follow_ups() {
    let sandbox = divided();
    sandbox.agent("bob", "hold bob; echo 91 is prime");
    let mut terminal = sandbox.open(&["ask", "Is 91 prime?", "--rank"]);
    terminal.see("91 is not prime");
    sandbox.release("bob");
    terminal.see("Finish here, or follow up?").see("the outlier").see("Positions");
    terminal.press("e").see("Follow up").press("And 97?\r");
    sandbox.called("mod synthesis/2");
    let prompt = sandbox.whole_prompt("ann", "answer");
    assert!(prompt.ends_with("91 is not prime\n</earlier-reply>\n\nAnd 97?"), "{prompt}");
    lacks(&prompt, "Rank these");

    terminal
        .see("Finish here, or follow up?")
        .press("2S")
        .see("Steer bob")
        .press("Sure?\r")
        .see("answer 3")
        .see("Finish here, or follow up?");
    terminal.press("c").see("✓ done").press("q").exits(0);
    assert_eq!((sandbox.count("ann answer"), sandbox.count("bob answer")), (2, 3));
    assert_eq!(sandbox.newest()["result"]["follow_ups"][0]["question"], "And 97?");
}

#[test]
fn it_resumes_from_any_call() {
    let sandbox = divided();
    sandbox.agent("ann", r#"echo No. '{"ranking": [2, 1]}'"#);
    super::assert_resumes_from_any_call(&sandbox, &["ask", "Is 91 prime?", "--rank"]);
}
