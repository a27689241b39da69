//! What a finding's check proves, and what a fix then owes it.

use serde_json::{Value, json};

use super::collab::team;
use super::fix::{MEND, fix, mending, with_fixer};
use super::review::review;
use super::{CLEAN, confirms, finding, finds, numbered, says};
use crate::sandbox::Sandbox;
use crate::support::{has, text};

const NO_BUG: &str = "case $(cat code.txt) in *BUG*) echo 'the bug is there'; exit 1; esac";
const SUITE: &str = "--test=for test in tests/*.sh; do [ ! -e $test ] || sh $test || exit 1; done";

fn verified(sandbox: Sandbox, verifier: &str) -> Sandbox {
    sandbox.all_cast(&[("verify/*", verifier)]);
    sandbox.casts("ann", &[("review/*", &finds(&[finding("major", 20, "The bug")]))]);
    sandbox
}

/// The base has the bug, and the change adds a line elsewhere.
fn with_old_bug() -> Sandbox {
    let sandbox = Sandbox::with_bug();
    sandbox.commit();
    sandbox.write("project/code.txt", numbered(20, "BUG") + "more\n");
    verified(sandbox, &confirms(Some(NO_BUG)))
}

fn state(result: &Value) -> &str {
    text(&result["findings"][0]["state"])
}

#[test]
fn a_check_that_fails_for_another_reason_proves_nothing() {
    let sandbox = verified(Sandbox::with_bug(), &confirms(Some("echo 'the disk is full'; exit 1")));
    assert_eq!(state(&review(&sandbox, &[], 3)), "confirmed");
}

#[test]
fn a_check_that_comes_with_no_expected_words_proves_nothing() {
    for expect in [Value::Null, json!(" ")] {
        let verdict = json!({"id": 1, "verdict": "confirmed", "check": NO_BUG, "expect": expect});
        let sandbox = verified(Sandbox::with_bug(), &says(json!({"verdicts": [verdict]})));
        assert_eq!(state(&review(&sandbox, &[], 3)), "confirmed");
    }
}

#[test]
fn a_fault_that_the_base_has_too_is_older_and_does_not_block() {
    let sandbox = with_old_bug();
    has(&sandbox.run(&["review"]).exits(0).stdout, "no blocking findings, 1 older than the change");
    assert_eq!(state(&sandbox.newest()["result"]), "older");
}

#[test]
fn the_user_can_make_an_older_fault_block() {
    let sandbox = with_old_bug();
    let mut screen = sandbox.open(&["review"]);
    screen
        .see("G make it block")
        .press("G")
        .see("1 blocking finding.")
        .press("c")
        .see("! unresolved")
        .press("q")
        .exits(3);
}

#[test]
fn an_older_fault_is_not_given_to_the_fixer() {
    let sandbox = with_old_bug();
    assert_eq!(fix(&sandbox, &[], 0)["iterations"], json!([]));
}

#[test]
fn a_check_that_fails_on_the_base_for_another_reason_still_proves() {
    let check = format!("{NO_BUG}; echo 'something else'; exit 1");
    let sandbox = verified(Sandbox::with_bug(), &confirms(Some(&check)));
    assert_eq!(state(&review(&sandbox, &[], 3)), "proven");
}

#[test]
fn a_fault_in_a_new_file_is_never_older() {
    let sandbox = Sandbox::repository();
    sandbox.write("project/new.txt", "BUG\n");
    let check = "[ \"$(cat new.txt 2>/dev/null)\" = fine ] || { echo 'the bug is there'; exit 1; }";
    sandbox.all_cast(&[("verify/*", &confirms(Some(check)))]);
    sandbox.casts("ann", &[("review/*", &finds(&[json!({"path": "new.txt", "line": 1, "title": "The bug"})]))]);
    assert_eq!(state(&review(&sandbox, &[], 3)), "proven");
}

/// The first review of a collab proves a fault that the base has too, and the second review finds nothing.
fn collab_with_fix(fix: &str) -> Sandbox {
    let sandbox = team();
    sandbox.write("project/code.txt", numbered(20, "BUG"));
    sandbox.commit();
    let found = finds(&[finding("major", 20, "The bug")]);
    for name in ["ann", "bob", "cy"] {
        let review = if name == "bob" { &found } else { CLEAN };
        sandbox.member(name, &[("review/1", review), ("verify/*", &confirms(Some(NO_BUG))), ("fix/*", fix)]);
    }
    sandbox
}

#[test]
fn a_collab_is_unresolved_while_a_proven_check_fails_whatever_the_next_review_says() {
    let result = collab_with_fix("echo more >> code.txt; echo Fixed.").collab(&[], 3);
    assert_eq!(state(&result), "proven");
}

#[test]
fn a_collab_is_clean_once_the_proven_check_passes() {
    assert_eq!(collab_with_fix(MEND).collab(&[], 0)["verdict"], "clean");
}

#[test]
fn a_later_fix_may_not_bring_a_proven_fault_back() {
    let sandbox =
        with_fixer(&format!("case $MAGUI_STEP in fix/1) {MEND} ;; *) echo BUG >> code.txt; echo Fixed. ;; esac"));
    let another = finds(&[finding("major", 3, "A stale cache")]);
    sandbox.casts("ann", &[("review/1", &finds(&[finding("major", 20, "The bug")])), ("review/2", &another)]);
    sandbox.casts("bob", &[("verify/1", &confirms(Some(NO_BUG))), ("verify/2", &confirms(None))]);
    assert_eq!(fix(&sandbox, &[], 3)["ended"], "tests_failed");
    has(&sandbox.prompt("mod", "fix/2"), "the bug is there");
}

/// The fixer mends the bug, and writes this test if it is asked to keep the check.
fn keeping(test: &str) -> Sandbox {
    let prompt = r#"$(cat "$SANDBOX/prompts/$name")"#;
    let sandbox = with_fixer(&format!(
        "case {prompt} in *'regression test'*) cat > tests/bug.sh <<'END'\n{test}\nEND\n;; esac; {MEND}"
    ));
    sandbox.write("project/tests/old.sh", "true\n");
    sandbox
}

#[test]
fn keep_checks_has_the_check_delivered_as_a_test() {
    let sandbox = keeping(NO_BUG);
    let result = fix(&sandbox, &["--keep-checks", "--apply", SUITE], 0);
    assert_eq!(result["iterations"][0]["flags"], json!([]));
    has(&sandbox.read("project/tests/bug.sh"), NO_BUG);
}

#[test]
fn a_kept_test_that_passes_without_the_fix_is_flagged() {
    let result = fix(&keeping("true"), &["--keep-checks", SUITE], 0);
    has(text(&result["iterations"][0]["flags"][0]), "pass without the fix");
}

#[test]
fn a_fixer_that_keeps_no_check_is_flagged() {
    let result = fix(&mending(), &["--keep-checks"], 0);
    has(text(&result["iterations"][0]["flags"][0]), "changed no test file");
}

#[test]
fn a_key_keeps_the_checks_of_a_fix_that_has_passed() {
    let sandbox = keeping(NO_BUG);
    let mut screen = sandbox.open(&["fix", SUITE]);
    screen.see("Fix 1 item?").press("c").see("r keep checks as tests").press("r");
    screen
        .see("review again? 2 files")
        .press("c")
        .see("Apply this to your files?")
        .press("a")
        .see("s follow up")
        .see("✓ done · ");
    has(&sandbox.read("project/tests/bug.sh"), NO_BUG);
}
