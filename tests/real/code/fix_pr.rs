use serde_json::{Value, json};

use super::{CLONE, REVIEWING, answers, clean, confirmed, finding, writes};
use crate::rig::{Rig, inside};
use crate::support::{Terminal, has, lacks, text};

const FIXING: &str = "Fix the items below";
const FIXED: &str = r#"Done. {"items": [{"id": 1, "fixed": true, "note": "Mended."}, {"id": 2, "fixed": true, "note": "Digits now."}, {"id": 3, "fixed": false}]}"#;

impl Rig {
    fn head_of(&self, repository: &str, branch: &str) -> String {
        self.shell("/tmp/github", &format!("git -C {repository}/demo.git rev-parse {branch}"))
    }

    /// Reviewers find a fault until the fixer has written `fixed.txt`.
    fn one_fault(&self, path: &str) {
        let mut mended = clean();
        mended["regex"] = json!(r"(?s)Review a code change.*\+all is well");
        let found = answers(REVIEWING, json!({"findings": [finding(path, 1, "A fault")]}));
        self.rules(json!([mended, found, confirmed(None), writes(FIXING, "fixed.txt", "all is well\n", FIXED)]));
    }
}

fn kinds(writes: &[Value]) -> Vec<&str> {
    writes.iter().map(|write| text(&write["kind"])).collect()
}

#[test]
fn a_planted_bug_is_proven_fixed_pushed_and_reviewed_clean() {
    inside(|rig| {
        rig.clone_demo();
        let (before, old_head) = (rig.users_state(), rig.head_of("acme", "small"));
        let mut found = answers(REVIEWING, json!({"findings": [finding("notes.txt", 20, "Words for a number")]}));
        found["regex"] = json!(r"(?s)Review a code change.*\+line twenty");
        let mend = "sed -i 's/line twenty/line 020/' notes.txt";
        let fix = json!({"contains": FIXING, "shell": mend, "after": FIXED.replace("false", "true")});
        rig.rules(json!([found, clean(), confirmed(Some("! grep twenty notes.txt")), fix]));
        let flags = ["--agents", "claude,gemini", "--moderator", "codex", "--test", "test $(wc -l < notes.txt) = 40"];
        let result = rig.in_clone(&[&["fix-pr", "1"], &flags[..]].concat(), 0);

        let iteration = &result["iterations"][0];
        assert_eq!([&result["verdict"], &iteration["items"][0]["state"]], ["clean", "proven"]);
        assert_eq!(iteration["commit"], rig.head_of("acme", "small"));
        assert_eq!(rig.head_of("acme", "small^"), old_head);
        assert_eq!(iteration["commit"], rig.shell(CLONE, &format!("git rev-parse {}", text(&result["branch"]))));
        assert_eq!(kinds(&rig.writes()), ["reply", "resolve", "reply", "resolve"]);
        has(&rig.writes()[0].to_string(), "Digits now.");
        let given = rig.requests().into_iter().find(|request| request.prompt().contains(FIXING)).unwrap();
        ["Use digits here.", "Too long."].iter().for_each(|part| has(given.prompt(), part));
        ["Add my link.", "Typo."].iter().for_each(|part| lacks(given.prompt(), part));
        assert_eq!((result["left_alone"][0]["raised_by"][0].as_str(), rig.users_state()), (Some("dave"), before));
    });
}

fn fixes_the_others(rig: &mut Rig, agent: &str) {
    rig.clone_demo();
    let refused = rig.run(&["fix-pr", "3", "-C", CLONE, "--agents", agent]).exits(2).stderr;
    ["does not allow edits", "--no-push"].iter().for_each(|part| has(&refused, part));
    assert!(rig.requests().is_empty());
    let pulls = [
        ("2", "alice", "patch-1", "alice.txt"),
        ("4", "acme", "wide", "file-7.txt"),
        ("5", "acme", "long", "long.txt"),
        ("6", "acme", "mine", "notes é.txt"),
        ("7", "acme", "busy", "notes.txt"),
    ];
    for (pull, owner, branch, path) in pulls {
        rig.one_fault(path);
        // The fixer leaves the 65 open threads of the last one as they are.
        let result = rig.in_clone(
            &["fix-pr", pull, "--agents", agent, "--test", "test -s fixed.txt"],
            if pull == "7" { 3 } else { 0 },
        );
        assert_eq!(result["iterations"][0]["commit"], rig.head_of(owner, branch), "{pull}");
    }
    rig.one_fault("bob.txt");
    let head = rig.head_of("bob", "patch-1");
    let result = rig.in_clone(&["fix-pr", "3", "--agents", agent, "--no-push"], 0);
    assert_eq!(rig.shell(CLONE, &format!("git rev-parse {}^", text(&result["branch"]))), head);
    assert_eq!((rig.head_of("bob", "patch-1"), rig.writes()), (head, vec![]));
}

#[test]
fn the_other_six_pull_requests_are_fixed() {
    inside(|rig| fixes_the_others(rig, "claude"));
}

#[test]
fn the_other_six_pull_requests_are_fixed_through_an_old_gh() {
    inside(|rig| {
        rig.use_old_gh();
        fixes_the_others(rig, "codex");
    });
}

#[test]
fn failing_work_a_forks_tests_and_a_moved_head_hold_the_push_back() {
    inside(|rig| {
        rig.clone_demo();
        rig.configure("test = 'touch /tmp/ran'\nroster = ['codex']\nsandbox.kind = 'off'");
        has(&rig.run(&["fix-pr", "2", "-C", CLONE]).exits(2).stderr, "--run-fork-tests");
        assert!(rig.requests().is_empty() && !std::path::Path::new("/tmp/ran").exists());

        rig.one_fault("notes.txt");
        let head = rig.head_of("acme", "small");
        let result = rig.in_clone(&["fix-pr", "1", "--test", "false"], 3);
        assert_eq!((text(&result["ended"]), rig.head_of("acme", "small")), ("tests_failed", head));
        has(&rig.shell(CLONE, &format!("git show {}:fixed.txt", text(&result["branch"]))), "all is well");

        let mut screen = Terminal::open(&rig.command(&["fix-pr", "1", "-C", CLONE]), 200, 50);
        screen
            .see("You can dismiss any first. Strangers' requests (1) begin dismissed.")
            .press("c")
            .see("Push this to small of https://")
            .see("+all is well");
        let fixing = rig.requests().into_iter().rfind(|request| request.prompt().contains(FIXING));
        lacks(fixing.unwrap().prompt(), "Add my link.");
        rig.shell("/tmp", "git clone -q -b small https://github.com/acme/demo.git theirs; cd theirs; git commit -qm More --allow-empty; git push -q");
        let theirs = rig.head_of("acme", "small");
        screen.press("a").see("head has moved").press("q").exits(1);
        assert_eq!((rig.head_of("acme", "small"), rig.writes()), (theirs, vec![]));
    });
}

#[test]
fn tests_that_the_fixer_brings_to_a_fork_run_only_in_the_sandbox() {
    inside(|rig| {
        rig.clone_demo();
        let mut mended = clean();
        mended["regex"] = json!(r"(?s)Review a code change.*\+test:");
        let found = answers(REVIEWING, json!({"findings": [finding("alice.txt", 1, "A fault")]}));
        rig.rules(json!([mended, found, confirmed(None), writes(FIXING, "Makefile", "test:\n", FIXED)]));
        rig.program("make", "#!/bin/sh");
        let tested = |flags: &[&str]| {
            let result = rig.in_clone(&[&["fix-pr", "2", "--agents=claude", "--no-push"], flags].concat(), 0);
            result["iterations"][0]["tests"]["command"].clone()
        };
        assert_eq!(tested(&[]), "make test");
        rig.configure("sandbox.kind = 'off'");
        assert_eq!(tested(&[]), Value::Null);
    });
}

#[test]
fn a_run_that_died_just_after_a_push_or_an_answer_does_neither_twice() {
    inside(|rig| {
        rig.clone_demo();
        let lines: String = (1..=40).map(|line| format!("line {line}\n")).collect::<String>() + "all is well\n";
        let mut mended = clean();
        mended["regex"] = json!(r"(?s)Review a code change.*\+all is well");
        let found = answers(REVIEWING, json!({"findings": [finding("notes.txt", 20, "A fault")]}));
        let fix = json!({"contains": FIXING, "shell": format!("printf '{lines}' > notes.txt"), "after": FIXED});
        rig.rules(json!([mended, found, confirmed(None), fix]));
        let run = rig.run(&["fix-pr", "1", "-C", CLONE, "--agents", "codex", "--json"]).exits(3).json();
        let (head, written) = (rig.head_of("acme", "small"), rig.writes());
        // Of the two open threads, only the one that was fixed.
        assert_eq!(kinds(&written), ["reply", "resolve"]);

        let path = rig.home(".local/state/magui/runs").join(text(&run["run"])).join("events.jsonl");
        let journal = std::fs::read_to_string(&path).unwrap();
        for effect in ["answers/1", "push/1", "commit/1"] {
            let end = journal[..journal.find(&format!(r#""key":"{effect}""#)).unwrap()].rfind('\n').unwrap();
            std::fs::write(&path, &journal[..=end]).unwrap();
            assert_eq!(
                rig.run(&["resume", text(&run["run"]), "--json"]).exits(3).json()["result"]["ended"],
                "requests_remain"
            );
            assert_eq!((&rig.head_of("acme", "small"), &rig.writes()), (&head, &written), "{effect}");
        }
    });
}
