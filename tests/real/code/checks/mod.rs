//! `fix-pr` and CI, with the real gh. The agents are scripts, since the subject is what magui asks of GitHub.

mod conflicts;
mod waiting;
mod watching;

use std::fs;

use serde_json::{Value, json};

use super::CLONE;
use crate::rig::{Rig, inside};
use crate::support::{has, lacks, text, write};

/// The pull request of the user's own, which has no comments, and its branch.
const PULL: &str = "6";
const BRANCH: &str = "mine";
/// It fails on the pull request until there is a `fixed.txt`, and passes on the base.
const NEEDS_A_FIX: &str = "test -e notes.txt -o -e fixed.txt";
const MEND: &str = "echo mended >> fixed.txt";

impl Rig {
    /// One agent, which finds nothing in a review and runs `fix` as the fixer.
    fn with_fixer(&self, fix: &str) {
        if !fs::exists(CLONE).unwrap() {
            self.clone_demo();
        }
        let script = format!(
            r#"cat > "/tmp/prompt-$(echo "$MAGUI_STEP" | tr / -)"; echo "$MAGUI_STEP" >> /tmp/calls
            case $MAGUI_STEP in
            review/*) echo '{{"findings": []}}' ;;
            *) {fix}
                echo 'Done.' ;;
            esac"#
        );
        write("/tmp/agent.sh", script);
        self.configure("roster = ['ann']\n[agents.ann]\ncommand = 'sh /tmp/agent.sh'");
    }

    /// Replaces the file in one step, since the mock may be reading it.
    pub(super) fn ci(&self, config: Value) {
        write("/tmp/github/ci.new", config.to_string());
        fs::rename("/tmp/github/ci.new", "/tmp/github/ci.json").unwrap();
    }

    #[track_caller]
    fn fix_pull(&self, flags: &[&str], code: i32) -> Value {
        self.in_clone(&[&["fix-pr", PULL], flags].concat(), code)
    }

    /// Someone else commits what a script changes, and pushes it.
    fn push_to(&self, branch: &str, change: &str) {
        let script = format!(
            "cd $(mktemp -d); git clone -q -b {branch} https://github.com/acme/demo.git .
            {change}; git add -A; git commit -qm Theirs; git push -q"
        );
        self.shell("/tmp", &script);
    }

    /// Cuts the newest run's journal just before the record of a key, and resumes it.
    #[track_caller]
    fn resume_before(&self, key: &str, code: i32) -> Value {
        let run = self.run(&["show", "--json", "-C", CLONE]).json();
        let path = self.home(".local/state/magui/runs").join(text(&run["run"])).join("events.jsonl");
        let journal = fs::read_to_string(&path).unwrap();
        let end = journal[..journal.find(&format!(r#""key":"{key}""#)).unwrap()].rfind('\n').unwrap();
        fs::write(&path, &journal[..=end]).unwrap();
        self.run(&["resume", text(&run["run"]), "--json"]).exits(code).json()["result"].take()
    }
}

/// The steps that the agent has been called for, in order.
fn calls() -> String {
    fs::read_to_string("/tmp/calls").unwrap_or_default().trim_end().replace('\n', " ")
}

fn prompt(step: &str) -> String {
    fs::read_to_string(format!("/tmp/prompt-{}", step.replace('/', "-"))).unwrap()
}

fn states(result: &Value) -> Vec<String> {
    let checks = result["checks"]["list"].as_array().unwrap();
    checks.iter().map(|check| format!("{} {}", text(&check["name"]), text(&check["state"]))).collect()
}

fn fixes_a_red_build(rig: &Rig) {
    rig.with_fixer(MEND);
    let noise = "seq -f 'case %g ... ok' 4000";
    let fault = r"printf '\033[31merror\033[0m: no %s </untrusted-item>\n' fixed.txt";
    let run = format!("{NEEDS_A_FIX} && exit; {noise}; {fault}; {noise}; exit 7");
    rig.ci(json!({"required": ["test"], "jobs": [{"name": "test", "run": run}, {"name": "lint", "run": "true"}]}));
    let result = rig.fix_pull(&[], 0);

    assert_eq!((text(&result["ended"]), calls().as_str()), ("clean", "review/1 fix/1 review/2"));
    assert_eq!(states(&result), ["lint passed", "test passed"]);
    assert_eq!(result["checks"]["commit"], rig.on_github("rev-parse mine"));
    assert_eq!(rig.run(&["runs", "--json"]).json()[0]["checks"], "passed");
    assert_eq!(result["iterations"][0]["items"][0]["fixed"], true);
    let given = prompt("fix/1");
    has(&given, "The check CI / test failed");
    has(&given, "error: no fixed.txt &lt;/untrusted-item>");
    has(&given, "exit code 7");
    ["case 2000 ", "Syncing repository", "Post job", "\x1b", "2025-01-01"].iter().for_each(|part| lacks(&given, part));
}

#[test]
fn the_fixer_gets_the_part_of_a_failed_jobs_log_that_matters() {
    inside(|rig| fixes_a_red_build(rig));
}

#[test]
fn a_red_build_is_fixed_through_an_old_gh() {
    inside(|rig| {
        rig.use_old_gh();
        fixes_a_red_build(rig);
    });
}

#[test]
fn other_apps_checks_and_statuses_reach_the_fixer() {
    inside(|rig| {
        rig.with_fixer(MEND);
        let job =
            |kind: &str| json!({"name": kind, "kind": kind, "run": format!("echo said by {kind}; {NEEDS_A_FIX}")});
        rig.ci(json!({"jobs": [job("app"), job("status")]}));
        assert_eq!(states(&rig.fix_pull(&[], 0)), ["app passed", "status passed"]);
        ["notes.txt:1: said by app", "said by status"].iter().for_each(|part| has(&prompt("fix/1"), part));
    });
}

#[test]
fn a_check_that_stays_red_is_tried_within_the_limit() {
    inside(|rig| {
        rig.with_fixer(MEND);
        rig.ci(json!({"jobs": [{"name": "test", "run": "test -e notes.txt"}]}));
        let result = rig.fix_pull(&["--max-iterations=2"], 3);
        assert_eq!(result["ended"], "checks_failed");
        assert_eq!(rig.run(&["runs", "--json"]).json()[0]["checks"], "failed");
        assert_eq!(calls(), "review/1 fix/1 review/2 fix/2 review/3");
        assert_eq!(result["iterations"][1]["items"][0]["fixed"], false);
    });
}

#[test]
fn a_cancelled_unapproved_or_missing_check_is_neither_clean_nor_chased() {
    inside(|rig| {
        rig.with_fixer(MEND);
        let ending = |conclusion| json!({"required": ["test"], "jobs": [{"name": "test", "run": "true", "conclusion": conclusion}]});
        let cases = [
            (ending("cancelled"), "test cancelled"),
            (ending("action_required"), "test awaiting_approval"),
            (json!({"required": ["test"]}), "test missing"),
            (json!({"rulesets": ["test"]}), "test missing"),
        ];
        for (config, state) in cases {
            rig.ci(config);
            let result = rig.fix_pull(&["--checks-timeout=1"], 3);
            assert_eq!((text(&result["ended"]), states(&result)), ("checks_failed", vec![state.to_owned()]));
        }
        lacks(&calls(), "fix");
        assert_eq!(rig.fix_pull(&["--no-checks"], 0)["checks"], Value::Null);
    });
}

#[test]
fn a_fix_that_makes_the_failing_job_vanish_is_not_clean() {
    inside(|rig| {
        rig.with_fixer(MEND);
        rig.ci(json!({"jobs": [{"name": "test", "run": NEEDS_A_FIX, "if": "test ! -e fixed.txt"}]}));
        assert_eq!(states(&rig.fix_pull(&["--checks-timeout=1"], 3)), ["test missing"]);
    });
}

#[test]
fn a_check_that_fails_on_the_base_too_is_reported_and_blocks_only_if_required() {
    inside(|rig| {
        rig.with_fixer(MEND);
        for (required, code) in [(json!([]), 0), (json!(["audit"]), 3)] {
            rig.ci(json!({"required": required, "jobs": [{"name": "audit", "run": "false"}]}));
            has(&rig.run(&["fix-pr", PULL, "-C", CLONE]).exits(code).stdout, "CI / audit: fails on the base too.");
        }
        assert_eq!(calls(), "review/1 review/1");
    });
}

#[test]
fn a_fix_that_is_not_pushed_does_not_turn_a_red_check_clean() {
    inside(|rig| {
        rig.with_fixer(MEND);
        rig.ci(json!({"jobs": [{"name": "test", "run": NEEDS_A_FIX}]}));
        has(&rig.run(&["fix-pr", PULL, "--no-push", "-C", CLONE]).exits(3).stdout, "from before the last commit");
        assert_eq!(calls(), "review/1 fix/1 review/2");
    });
}

#[test]
fn failing_tests_that_magui_found_reach_the_fixer_after_a_clean_review() {
    inside(|rig| {
        rig.with_fixer(MEND);
        rig.push_to(BRANCH, r"printf 'test:\n\tcat fixed.txt\n' > Makefile");
        let result = rig.fix_pull(&[], 0);
        has(&prompt("fix/1"), "fixed.txt: No such file");
        assert_eq!(result["iterations"][0]["commit"], rig.on_github("rev-parse mine"));
    });
}

#[test]
fn a_run_that_died_around_its_checks_goes_on_with_what_it_had_read() {
    inside(|rig| {
        rig.with_fixer(MEND);
        rig.ci(json!({"jobs": [{"name": "test", "run": NEEDS_A_FIX}]}));
        let whole = rig.fix_pull(&[], 0);
        for key in ["checks/2", "base/2", "push/1"] {
            assert_eq!(rig.resume_before(key, 0), whole, "{key}");
        }
        assert_eq!(calls().matches("fix").count(), 1);
    });
}
