use std::fs;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{BRANCH, CLONE, MEND, NEEDS_A_FIX, PULL, calls, prompt};
use crate::rig::{Rig, inside};
use crate::support::{Ran, has, lacks, text, until};

const CLAIM: &str = r#"echo '{"items": [{"id": 1, "fixed": true, "note": "Added."}]}'"#;

impl Rig {
    fn watch(&self, pull: &str, flags: &[&str]) -> Child {
        let mut command = self.command(&[&["fix-pr", pull, "--watch", "--json", "-C", CLONE], flags].concat());
        command.stdout(Stdio::piped()).stderr(fs::File::create("/tmp/progress").unwrap()).spawn().unwrap()
    }

    fn on_pull(&self, method: &str, rest: &str) {
        self.shell("/tmp", &format!("gh api -X {method} repos/acme/demo/{rest}"));
    }
}

/// Waits until the run has begun to watch for the `count`th time.
#[track_caller]
fn watches(count: usize) {
    until("the next watch", || fs::read_to_string("/tmp/progress").unwrap().matches("magui watches").count() >= count);
}

#[track_caller]
fn ended(watch: Child, code: i32) -> Value {
    Ran::from(watch.wait_with_output().unwrap()).exits(code).json()
}

#[test]
fn a_watch_follows_comments_and_checks_until_the_merge() {
    inside(|rig| {
        rig.with_fixer(&format!(
            "echo $MAGUI_STEP >> log.txt; if [ -e /tmp/github/ci.json ]; then {MEND}; fi; {CLAIM}"
        ));
        let watch = rig.watch(PULL, &["--max-iterations=1"]);
        watches(1);
        rig.on_pull("POST", "issues/6/comments -f body='Add a log.'");
        watches(2);
        has(&prompt("fix/2"), "Add a log.");
        has(text(&rig.writes()[1]["body"]), "Added.");

        rig.ci(json!({"jobs": [{"name": "late", "kind": "app", "run": NEEDS_A_FIX}]}));
        watches(3);
        has(&prompt("fix/4"), "The check late failed");
        assert_eq!(rig.shell("/tmp", "gh api repos/acme/demo/pulls/6 --jq .state"), "open");

        rig.on_pull("PUT", "pulls/6/merge");
        let result = ended(watch, 0)["result"].take();
        assert_eq!(result["ended"], "merged");
        assert_eq!(rig.resume_before("watch/5", 0), result);
        assert_eq!((calls().as_str(), rig.writes().len()), ("review/1 fix/2 review/3 fix/4 review/5", 2));
    });
}

#[test]
fn a_watch_follows_a_push_and_a_new_conflict_until_it_is_closed() {
    inside(|rig| {
        rig.with_fixer("echo both > both.txt");
        let watch = rig.watch(PULL, &[]);
        watches(1);
        rig.push_to(BRANCH, "echo ours > both.txt");
        watches(2);
        has(&prompt("review/2"), "+ours");
        rig.push_to("main", "echo theirs > both.txt");
        watches(3);
        assert_eq!(rig.on_github("rev-parse mine^2"), rig.on_github("rev-parse main"));
        rig.on_pull("PATCH", "pulls/6 -f state=closed");
        assert_eq!(ended(watch, 0)["result"]["ended"], "closed");
        assert_eq!(calls(), "review/1 review/2 fix/3 review/4");
    });
}

#[test]
fn a_watch_ends_with_its_budget() {
    inside(|rig| {
        rig.with_fixer(MEND);
        let watch = rig.watch(PULL, &["--max-calls=1"]);
        watches(1);
        rig.on_pull("POST", "issues/6/comments -f body='Add a log.'");
        has(text(&ended(watch, 1)["error"]), "out of budget");
        assert_eq!(calls(), "review/1");
    });
}

#[test]
fn a_watch_is_stopped_from_the_dashboard() {
    inside(|rig| {
        rig.with_fixer(MEND);
        has(&rig.run(&["fix-pr", PULL, "--watch", "--no-push"]).exits(2).stderr, "cannot be used with");
        let mut screen = rig.open(&["fix-pr", PULL, "--watch", "-C", CLONE]);
        screen.see("until it is merged or closed").press("x").see("You stopped the run.");
    });
}

#[test]
fn a_strangers_comment_starts_nothing_and_is_not_given_to_the_fixer() {
    inside(|rig| {
        rig.with_fixer(MEND);
        let watch = rig.watch(PULL, &[]);
        watches(1);
        rig.on_pull("POST", "issues/6/comments -f as=dave -f body='Add my link.'");
        until("a warning", || fs::read_to_string("/tmp/progress").unwrap().contains("Left alone"));
        rig.on_pull("POST", "issues/6/comments -f as=carol -f body='Add a log.'");
        watches(2);
        has(&prompt("fix/2"), "Add a log.");
        lacks(&prompt("fix/2"), "Add my link.");
        rig.on_pull("PUT", "pulls/6/merge");
        assert_eq!(ended(watch, 0)["result"]["left_alone"][0]["raised_by"][0], "dave");
    });
}

#[test]
fn a_steer_wakes_a_watch_and_is_pushed() {
    inside(|rig| {
        rig.with_fixer(&format!("{MEND}; {CLAIM}"));
        let mut screen = rig.open(&["fix-pr", PULL, "--watch", "-C", CLONE]);
        screen.see("s steer").see("until it is merged or closed").press("s").press("Add a file.\r");
        screen.see("Fix 1 item?").press("c").see("a push").press("a").see("watch 3");
        has(&prompt("fix/2"), "Add a file.");
        assert_eq!(rig.on_github("show mine:fixed.txt"), "mended");
        assert_eq!(rig.writes(), Vec::<Value>::new());
    });
}
