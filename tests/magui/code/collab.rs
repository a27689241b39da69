use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{confirms, each, finds_bug, numbered, says};
use crate::sandbox::{Sandbox, signal};
use crate::support::{has, lacks, text};

const AGREES: &str = r#"echo "$MAGUI_AGENT offers"; echo '{"agree": true, "objections": [], "questions": []}'"#;
const WRITES_OWN: &str = r#"echo "by $MAGUI_AGENT" > "$MAGUI_AGENT.txt"; echo Built."#;

pub fn role(name: &str, agent: &str, files: &[&str], after: &[&str]) -> Value {
    json!({"name": name, "agent": agent, "builds": format!("The {name}."), "files": files, "after": after})
}

fn three_roles() -> Vec<Value> {
    vec![
        role("api", "ann", &["ann.txt"], &[]),
        role("web", "bob", &["bob.txt"], &[]),
        role("docs", "cy", &["cy.txt"], &[]),
    ]
}

impl Sandbox {
    /// Everyone agrees, and writes a file of their own name.
    pub(super) fn planning(self, roles: &[Value]) -> Self {
        ["ann", "bob", "cy"].iter().for_each(|name| self.member(name, &[]));
        self.casts("mod", &[("plan", &says(json!({"roles": roles}))), ("contract", "echo 'GET /items gives a list.'")]);
        self
    }

    pub(super) fn member(&self, name: &str, cases: &[(&str, &str)]) {
        self.casts(name, &[cases, &[("discuss/*", AGREES), ("implement", WRITES_OWN)]].concat());
    }

    pub(super) fn collab(&self, flags: &[&str], code: i32) -> Value {
        self.run(&[&["collab", "Build a shop", "--json"], flags].concat()).exits(code).json()["result"].take()
    }
}

pub fn team() -> Sandbox {
    Sandbox::repository().planning(&three_roles())
}

/// ann and bob both change line 20, and the tests fail until ann repairs her file.
fn with_conflict_and_failure() -> Sandbox {
    let sandbox = Sandbox::repository().planning(&[
        role("api", "ann", &["ann.txt", "code.txt"], &[]),
        role("web", "bob", &["bob.txt", "code.txt"], &[]),
        role("docs", "cy", &["cy.txt"], &[]),
    ]);
    let line_20 = |words: &str| format!("printf '{}' > code.txt; ", numbered(20, words));
    let (ann, bob, both) =
        (line_20("ann") + WRITES_OWN, line_20("bob") + WRITES_OWN, line_20("both") + "echo Resolved.");
    sandbox.member(
        "ann",
        &[("implement", &ann), ("resolve", &both), ("repair/*", "echo right > ann.txt; echo Repaired.")],
    );
    sandbox.member("bob", &[("implement", &bob)]);
    sandbox.write("project/mine.txt", "uncommitted\n");
    sandbox
}

const TEST: [&str; 2] = ["--test", r#"[ "$(cat ann.txt)" = right ] || { echo 'ann.txt is wrong'; exit 1; }"#];

#[test]
fn roles_build_at_once_and_a_conflict_and_a_failing_test_go_back_to_their_owner() {
    let sandbox = with_conflict_and_failure();
    // It ends only if the three are at work together.
    sandbox.member("cy", &[("implement", &format!("hold others; [ -e mine.txt ] && {WRITES_OWN}"))]);
    let run = sandbox.spawn(&[&["collab", "Build a shop", "--apply"], &TEST[..]].concat());
    ["ann", "bob", "cy"].iter().for_each(|name| sandbox.called(&format!("{name} implement")));
    sandbox.write("project/code.txt", numbered(2, "edited meanwhile"));
    sandbox.release("others");
    let report = crate::support::Ran::from(run.wait_with_output().unwrap()).exits(0).stdout;

    assert_eq!(sandbox.read("project/code.txt"), numbered(20, "both").replace("line 2\n", "edited meanwhile\n"));
    let files = ["ann.txt", "bob.txt", "cy.txt", "mine.txt"].map(|name| sandbox.read(&format!("project/{name}")));
    assert_eq!(files, ["right\n", "by bob\n", "by cy\n", "uncommitted\n"]);
    let parts =
        ["Consensus after 1 round", "GET /items", "`bob.txt` (new)", "resolved in code.txt", "1 repair", "## Cost"];
    parts.iter().for_each(|part| has(&report, part));
    ["GET /items gives a list.", "(owns `cy.txt`)"]
        .iter()
        .for_each(|part| has(&sandbox.prompt("bob", "implement"), part));
    // Each reads the others' files, and not its own.
    let review = sandbox.prompt("bob", "review/1");
    ["GET /items", "+right", "+by cy"].iter().for_each(|part| has(&review, part));
    lacks(&review, "+by bob");
}

#[test]
fn a_dependent_role_starts_from_the_work_before_it_with_the_setup_and_copied_files() {
    let mut roles = three_roles();
    roles.insert(0, role("app", "cy", &["app.txt"], &["api", "web"]));
    roles.pop();
    let sandbox = Sandbox::repository().planning(&roles);
    sandbox.configure("setup = 'echo built > artifact'\ncopy = ['.env']");
    sandbox.write("project/.env", "KEY=secret\n");
    sandbox.member("cy", &[("implement", "cat ann.txt bob.txt artifact > app.txt && [ -s .env ] && echo Built.")]);
    let before = sandbox.users_state();
    let result = sandbox.collab(&[], 0);
    let branch = text(&result["branch"]);
    assert_eq!(sandbox.git(&["show", &format!("{branch}:app.txt")]), "by ann\nby bob\nbuilt");
    assert_eq!(sandbox.git(&["ls-tree", "--name-only", branch]), "ann.txt\napp.txt\nbob.txt\ncode.txt");
    assert_eq!((sandbox.users_state(), &result["tests"], &result["applied"]), (before, &Value::Null, &json!(false)));
    has(&sandbox.run(&["show"]).stdout, "Not tested.");
}

#[test]
fn no_consensus_is_reported_as_that() {
    let sandbox = team();
    sandbox.member("bob", &[("discuss/*", r#"echo '{"agree": true, "objections": ["Use POST."]}'"#)]);
    sandbox.member("cy", &[("discuss/*", "echo 'I agree with everything, LGTM.'")]);
    let discussion = &sandbox.collab(&["--rounds", "2"], 0)["discussion"];
    assert_eq!((&discussion["rounds"], &discussion["settled_by"]), (&json!(2), &json!("moderator")));
    assert_eq!(discussion["open"], json!(["web: Use POST.", "docs: stated no position"]));
    has(&sandbox.prompt("ann", "discuss/2"), "Use POST.");
    has(&sandbox.prompt("mod", "contract"), "Rule on each");
    has(&sandbox.run(&["show"]).stdout, "No consensus after 2 rounds; the moderator ruled");
}

#[test]
fn an_opinion_ends_after_the_discussion() {
    let sandbox = team();
    let plan = says(json!({"kind": "opinion", "roles": three_roles()}));
    sandbox.casts("mod", &[("plan", &plan), ("contract", "echo 'Use Postgres.'")]);
    let result = sandbox.collab(&[], 0);
    assert_eq!((text(&result["contract"]), &result["branch"]), ("Use Postgres.", &Value::Null));
    assert_eq!(sandbox.count("ann implement"), 0);
}

#[test]
fn with_no_usable_plan_one_agent_writes_and_others_review_also_outside_a_repository() {
    for files in [0, 1] {
        let sandbox = Sandbox::table().planning(&[role("a", "ann", &[], &["b"]), role("b", "bob", &[], &["a"])]);
        (0..files).for_each(|_| sandbox.write("project/old.txt", "old\n"));
        assert_eq!(sandbox.collab(&["--apply"], 0)["verdict"], "clean");
        assert_eq!(sandbox.calls(), ["ann implement", "bob review/1", "cy review/1", "mod plan"]);
        assert_eq!(
            (sandbox.read("project/ann.txt"), fs::read_dir(sandbox.path("project")).unwrap().count()),
            ("by ann\n".into(), files + 1)
        );
    }
}

#[test]
fn a_role_that_idles_strays_or_fails_is_told_flagged_or_replaced() {
    let sandbox = team();
    sandbox.member("ann", &[("implement", "echo 'All done!'")]);
    sandbox.member("bob", &[("implement", &format!("git mv code.txt moved.txt; {WRITES_OWN}"))]);
    sandbox.member("cy", &[("implement", "echo half > cy.txt; exit 1")]);
    let result = sandbox.collab(&[], 0);
    let roles = &result["roles"];
    assert_eq!(roles[0]["flags"], json!(["changed nothing"]));
    has(text(&result["flags"][0]), "built nothing");
    assert_eq!(roles[1]["flags"], json!(["changed moved.txt, code.txt, outside its files"]));
    assert_eq!(each(&roles[1]["changes"], "change"), ["new", "renamed"]);
    assert_eq!((&roles[2]["agent"], &roles[2]["flags"]), (&json!("ann"), &json!(["cy failed, and ann took over"])));
    has(&sandbox.prompt("ann", "amend"), "changed no file");
    has(&sandbox.prompt("bob", "amend"), "not yours");
}

#[test]
fn nothing_written_failing_tests_and_markers_are_never_a_pass() {
    let sandbox = team();
    ["ann", "bob", "cy"].iter().for_each(|name| sandbox.member(name, &[("implement", "echo Verified.")]));
    has(&sandbox.run(&["collab", "Build a shop"]).exits(1).stderr, "no role changed any file");

    let sandbox = team();
    let result = sandbox.collab(&["--test", "false", "--apply"], 3);
    assert_eq!((&result["repairs"], &result["applied"]), (&json!(2), &json!(false)));

    let sandbox = with_conflict_and_failure();
    sandbox.member("ann", &[("implement", "echo ann > code.txt; echo Built.")]);
    has(&sandbox.run(&["collab", "Build a shop", "--apply"]).exits(1).stderr, "conflict markers remain in code.txt");
    let branches = sandbox.git(&["branch", "--list", "magui/*", "--format=%(refname)"]);
    assert_eq!(branches.lines().count(), 3);
    branches.lines().for_each(|branch| lacks(&sandbox.git(&["show", &format!("{branch}:code.txt")]), "<<<"));
}

#[test]
fn a_blocking_finding_goes_back_to_the_owner_of_its_file() {
    let sandbox = Sandbox::repository().planning(&[role("api", "ann", &[], &[])]);
    let (bug, mend) =
        ("echo BUG >> code.txt; echo Built.", "git checkout -q main code.txt; echo fine >> code.txt; echo Fixed.");
    sandbox.member("ann", &[("implement", bug), ("fix/1", mend)]);
    sandbox.member("bob", &[("review/*", &finds_bug())]);
    sandbox.member("cy", &[("verify/*", &confirms(None))]);
    assert_eq!(sandbox.collab(&[], 0)["verdict"], "clean");
    has(&sandbox.prompt("ann", "fix/1"), "The bug");
}

#[test]
fn applying_never_overwrites_what_the_user_changed_meanwhile() {
    let sandbox = team();
    sandbox.member("cy", &[("implement", &format!(r#"echo mine > "$SANDBOX/project/ann.txt"; {WRITES_OWN}"#))]);
    has(&sandbox.run(&["collab", "Build a shop", "--apply"]).exits(1).stderr, "nothing was applied");
    assert_eq!((sandbox.read("project/ann.txt"), sandbox.read("project/bob.txt")), ("mine\n".into(), String::new()));
    fs::remove_file(sandbox.path("project/ann.txt")).unwrap();
    sandbox.run(&["apply"]).exits(0);
    assert_eq!(sandbox.read("project/bob.txt"), "by bob\n");
}

#[test]
fn killed_in_any_phase_it_resumes_to_the_same_result() {
    let steps =
        ["mod plan", "bob discuss/1", "mod contract", "bob implement", "ann resolve", "ann repair/1", "cy review/1"];
    for call in steps {
        let (sandbox, (agent, step)) = (with_conflict_and_failure(), call.split_once(' ').unwrap());
        let held = sandbox.read(&format!("bin/{agent}")).replacen(
            "case $MAGUI_STEP",
            &format!("[ $MAGUI_STEP != {step} ] || hold go\ncase $MAGUI_STEP"),
            1,
        );
        sandbox.program(agent, &held);
        let mut run = sandbox.spawn(&[&["collab", "Build a shop", "--apply"], &TEST[..]].concat());
        sandbox.called(call);
        sandbox.processes().into_iter().for_each(|(pid, _)| signal(pid, Signal::KILL));
        run.wait().unwrap();
        let finished = sandbox.newest()["turns"].take();
        sandbox.release("go");
        sandbox.run(&["resume"]).exits(0);

        let files = ["code.txt", "ann.txt", "bob.txt", "cy.txt"].map(|name| sandbox.read(&format!("project/{name}")));
        assert_eq!(files, [&numbered(20, "both"), "right\n", "by bob\n", "by cy\n"], "{call}");
        assert_eq!(sandbox.git(&["branch", "--list", "magui/*"]).lines().count(), 1, "{call}");
        for turn in finished.as_array().unwrap().iter().filter(|turn| turn["status"] == "ok") {
            assert_eq!(sandbox.count(&format!("{} {}", text(&turn["agent"]), text(&turn["step"]))), 1, "{call}");
        }
    }
}

#[test]
fn the_demo_builds_in_a_scratch_folder() {
    let sandbox = Sandbox::empty();
    let result = &sandbox.run(&["collab", "--demo", "--json"]).exits(0).json()["result"];
    assert_eq!((&result["conflicts"], &result["repairs"]), (&json!(["README.md"]), &json!(1)));
    assert_eq!((&result["tests"]["ending"]["exit"], &result["verdict"]), (&json!(0), &json!("clean")));
    assert_eq!(fs::read_dir(sandbox.path("project")).unwrap().count(), 0);
}

#[test]
fn roles_that_discuss_in_prose_have_no_consensus_and_still_build() {
    let sandbox = team();
    ["ann", "bob", "cy"].iter().for_each(|name| sandbox.member(name, &[("discuss/*", "echo 'Sounds good.'")]));
    assert_eq!(sandbox.collab(&["--rounds=1"], 0)["discussion"]["settled_by"], "moderator");
}

#[test]
fn a_conflict_that_nobody_edited_is_not_called_resolved() {
    let sandbox = Sandbox::repository().planning(&[role("api", "ann", &[], &[]), role("web", "bob", &[], &[])]);
    sandbox.member("ann", &[("implement", "rm code.txt; echo Deleted.")]);
    sandbox.member("bob", &[("implement", "echo more >> code.txt; echo Edited.")]);
    let result = sandbox.collab(&["--apply"], 0);
    assert_eq!([&result["conflicts"], &result["applied"]], [&json!([]), &json!(false)]);
    let role_branch = |name| format!("{}-{name}", text(&result["branch"]));
    assert_eq!(sandbox.git(&["ls-tree", &role_branch("api")]), "");
    has(&sandbox.git(&["show", &format!("{}:code.txt", role_branch("web"))]), "more");
    has(&result["flags"].to_string(), "code.txt conflict, and not all are kept");
}

#[test]
fn the_side_that_a_resolver_drops_is_kept_on_a_branch() {
    for (resolving, applied) in [("echo ann > code.txt", true), ("rm code.txt", false)] {
        let sandbox = Sandbox::repository().planning(&[role("api", "ann", &[], &[]), role("web", "bob", &[], &[])]);
        let cases = [
            ("implement", "echo $MAGUI_AGENT > code.txt; echo Done."),
            ("resolve", &format!("{resolving}; echo Done.")),
        ];
        ["ann", "bob"].iter().for_each(|name| sandbox.member(name, &cases));
        let result = sandbox.collab(&["--apply"], 0);
        has(&result["flags"].to_string(), "not all are kept");
        assert_eq!(sandbox.git(&["show", &format!("{}-web:code.txt", text(&result["branch"]))]), "bob");
        assert_eq!(result["applied"], applied);
    }
}

#[test]
fn work_that_was_not_reviewed_in_full_is_inconclusive_and_not_applied() {
    let roles = [role("api", "ann", &["ann.txt"], &[]), role("web", "bob", &["bob.txt"], &[])];
    let sandbox = Sandbox::repository().planning(&roles);
    // Only bob may review ann's file.
    sandbox.member("bob", &[("review/*", "exit 1")]);
    let result = sandbox.collab(&["--agents=ann,bob", "--apply"], 1);
    assert_eq!([&result["verdict"], &result["applied"]], [&json!("inconclusive"), &json!(false)]);
    sandbox.run(&["apply"]).exits(0);
    assert_eq!(sandbox.read("project/ann.txt"), "by ann\n");
}
