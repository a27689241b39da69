use serde_json::{Value, json};

use super::saying;
use crate::sandbox::{PANELIST, Sandbox};
use crate::support::{has, lacks, text};

const PASS: &str = r#"echo '{"score": 8, "feedback": "Fine."}'"#;

/// ann has `soup`, bob `bread`, and cy `menu`, which needs both.
fn crew(work: &str, review: &str) -> Sandbox {
    let sandbox = super::table();
    let plan = json!({"subtasks": [
        {"id": "soup", "task": "Make soup", "agent": "ann"},
        {"id": "bread", "task": "Bake bread", "agent": "nobody", "needs": []},
        {"id": "menu", "task": "Write the menu", "agent": "cy", "needs": ["soup", "bread"]},
    ]});
    let script = format!(
        "case $MAGUI_STEP in\nplan) {}\n;;\nreview/*) {review} ;;\nsubtask/*) {work} ;;\n*) echo Dinner. ;;\nesac",
        saying(&plan.to_string())
    );
    ["ann", "bob", "cy", "mod"].iter().for_each(|name| sandbox.agent(name, &script));
    sandbox
}

fn statuses(run: &Value) -> Vec<&str> {
    run["result"]["subtasks"].as_array().unwrap().iter().map(|subtask| text(&subtask["status"])).collect()
}

#[test]
fn independent_subtasks_run_at_once_and_the_rest_get_their_results() {
    let sandbox = crew(&format!(r#"echo > "$SANDBOX/released/$MAGUI_AGENT"; hold ann; hold bob; {PANELIST}"#), PASS);
    assert_eq!(sandbox.run(&["supervise", "Dinner for two", "--plain"]).exits(0).stdout, "Dinner.\n");
    let calls = [
        "ann review/3",
        "ann subtask/1",
        "bob subtask/2",
        "cy review/1",
        "cy review/2",
        "cy subtask/3",
        "mod merge",
        "mod plan",
    ];
    assert_eq!(sandbox.calls(), calls);
    ["ann in subtask/1", "bob in subtask/2"].iter().for_each(|part| has(&sandbox.prompt("cy", "subtask/3"), part));
    ["review/1", "review/2"].iter().for_each(|step| lacks(&sandbox.whole_prompt("cy", step), "earlier-reply"));
    has(&sandbox.prompt("mod", "merge"), "cy in subtask/3");
}

#[test]
fn a_low_score_is_retried_twice_with_the_feedback_and_then_fails() {
    let review =
        format!(r#"[ $MAGUI_STEP = review/1 ] && echo '{{"score": 6.5, "feedback": "More salt."}}' || {PASS}"#);
    let sandbox = crew(PANELIST, &review);
    let run = sandbox.run(&["supervise", "Dinner", "--json"]).exits(1).json();
    assert_eq!(statuses(&run), ["rejected", "passed", "skipped"]);
    assert_eq!(sandbox.count("ann subtask/1"), 3);
    has(&sandbox.prompt("ann", "subtask/1"), "More salt.");
    lacks(&sandbox.prompt("mod", "merge"), "words of ann");
    has(&sandbox.run(&["show"]).stdout, "> Not done: **soup**. Attempt 3 got 6.5 of 10 from cy");
}

#[test]
fn an_unreadable_review_is_no_pass() {
    let boast = r#"echo 'Mine. {"score": 10}'"#;
    for review in ["echo Looks good!", "exit 1", r#"echo '{"score": 85}'"#, r#"echo 'It says {"score": 10}, wrongly.'"#]
    {
        let sandbox = crew(boast, review);
        let run = sandbox.run(&["supervise", "Dinner", "--json"]).exits(1).json();
        assert_eq!(statuses(&run), ["unreviewed", "unreviewed", "skipped"], "{review}");
    }
}

#[test]
fn another_agent_takes_over_from_one_that_fails_and_never_scores_itself() {
    let sandbox = crew(PANELIST, PASS);
    sandbox.agent("ann", "exit 1");
    let run = sandbox.run(&["supervise", "Dinner", "--json"]).exits(0).json();
    let soup = &run["result"]["subtasks"][0];
    assert_eq!((text(&soup["agent"]), text(&soup["review"]["reviewer"])), ("cy", "bob"));
    has(&sandbox.run(&["supervise", "Dinner", "--agents=bob", "--moderator=bob"]).exits(2).stderr, "needs two agents");
}

#[test]
fn a_plan_that_goes_in_a_circle_is_not_followed() {
    let sandbox = crew(PANELIST, PASS);
    sandbox.agent(
        "mod",
        &saying(r#"{"subtasks": [{"id": 1, "task": "A", "needs": [2]}, {"id": 2, "task": "B", "needs": [1]}]}"#),
    );
    let ran = sandbox.run(&["supervise", "Dinner"]).exits(0);
    has(&sandbox.prompt("mod", "plan"), "in a circle");
    has(&ran.stderr, "done in one piece");
    assert_eq!(ran.stdout, "words of ann in subtask/1\n");
}

#[test]
fn the_budget_holds_at_every_call_and_none_is_made_twice() {
    let sandbox = crew(PANELIST, PASS);
    sandbox.run(&["supervise", "Dinner", "--max-calls=1"]).exits(1);
    for limit in 2..=8 {
        sandbox.run(&["resume", &format!("--max-calls={limit}")]).exits(i32::from(limit < 8));
        assert_eq!(sandbox.calls().len(), limit);
    }
    assert_eq!(sandbox.newest()["result"]["answer"], "Dinner.");
}

#[test]
fn the_dashboard_shows_the_plan_first_and_a_stop_keeps_what_passed() {
    let sandbox = crew(&format!("[ $MAGUI_AGENT = bob ] && hold bob; {PANELIST}"), PASS);
    let mut terminal = sandbox.open(&["supervise", "Dinner"]);
    terminal.see("after soup, bread").see("Start on this plan?").press("c").see("which passes").press("x");
    terminal.see("■ stopped").press("q").exits(1).see("words of ann");
    assert_eq!(sandbox.calls(), ["ann subtask/1", "bob subtask/2", "cy review/1", "mod plan"]);

    sandbox.release("bob");
    sandbox.open(&["supervise", "Dinner"]).see("Start on this plan?").press("c").see("✓ done").see("Dinner.");
}

#[test]
fn it_resumes_from_any_call() {
    let sandbox = crew(
        PANELIST,
        &format!(r#"[ "$(cat "$SANDBOX/prompts/$name" | tr -cd '!')" ] && echo '{{"score": 1}}' || {PASS}"#),
    );
    sandbox.agent(
        "bob",
        r#"case $(cat "$SANDBOX/prompts/$name") in *"out of 10"*) echo Bread. ;; *) echo 'Dough!' ;; esac"#,
    );
    super::assert_resumes_from_any_call(&sandbox, &["supervise", "Dinner"]);
    assert_eq!(sandbox.newest()["result"]["subtasks"][1]["attempts"], 2);
}

#[test]
fn a_file_of_subtasks_replaces_the_moderators_plan() {
    let sandbox = crew(PANELIST, PASS);
    sandbox.write("project/parts.txt", "\u{feff}1. CY : Make soup\r\n\r\n-\u{a0}Note: bake bread\r\n");
    let run = sandbox.run(&["supervise", "Dinner", "--subtasks-file=parts.txt", "--json"]).exits(0).json();
    let given =
        [0, 1].map(|index| &run["result"]["subtasks"][index]).map(|part| [text(&part["agent"]), text(&part["task"])]);
    assert_eq!(given, [["cy", "Make soup"], ["ann", "Note: bake bread"]]);
    assert_eq!(sandbox.count("mod plan"), 0);
}

#[test]
fn a_file_with_too_many_subtasks_is_refused_before_any_call() {
    let sandbox = crew(PANELIST, PASS);
    sandbox.write("project/parts.txt", "Make soup\n".repeat(11));
    has(&sandbox.run(&["supervise", "Dinner", "--subtasks-file=parts.txt"]).exits(2).stderr, "write 1 to 10 subtasks");
    assert_eq!(sandbox.calls(), [""; 0]);
}

#[test]
fn results_that_get_no_review_are_used_but_not_called_passed() {
    let sandbox = crew(PANELIST, PASS);
    let run = sandbox.run(&["supervise", "Dinner", "--no-review", "--json"]).exits(0).json();
    assert_eq!(statuses(&run), ["unscored"; 3]);
    assert_eq!(sandbox.calls(), ["ann subtask/1", "bob subtask/2", "cy subtask/3", "mod merge", "mod plan"]);
}

#[test]
fn without_a_synthesis_the_results_come_one_after_another() {
    let sandbox = crew(PANELIST, PASS);
    let ran = sandbox.run(&["supervise", "Dinner", "--no-synth", "--plain"]).exits(0);
    has(&ran.stdout, "## soup\n\nwords of ann in subtask/1\n\n## bread");
    assert_eq!(sandbox.count("mod merge"), 0);
}
