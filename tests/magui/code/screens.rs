use serde_json::json;

use super::{collab, confirms, each, finding, finds, fix, numbered, race};
use crate::dashboard::screens::{small, snapshot};
use crate::sandbox::Sandbox;
use crate::support::has;

#[test]
fn findings_are_a_table_in_which_keys_dismiss_and_regrade() {
    let sandbox = Sandbox::with_bug();
    sandbox.all_cast(&[("verify/*", &confirms(None))]);
    sandbox
        .casts("ann", &[("review/*", &finds(&[finding("critical", 20, "The bug"), finding("major", 22, "A race")]))]);
    let mut screen = sandbox.open(&["review"]);
    screen.see("2 blocking findings.").see("code.txt:20").see("confirmed").see("+BUG").see("Traced.");
    screen.press("D").see("With a reason").press("\r").see("dismissed").see("1 blocking finding.");
    screen.press("j").see("▸ major").press("G").see("▸ minor").see("0 blocking findings.");
    screen.press("c").see("Clean").press("q").exits(0);
    assert_eq!(each(&sandbox.newest()["result"]["findings"], "dismissed"), [true, false]);
}

#[test]
fn a_fix_shows_the_check_the_list_and_the_diff_before_each_is_acted_on() {
    let sandbox = fix::mending();
    sandbox.configure(crate::sandbox::NO_SANDBOX);
    let mut screen = sandbox.open(&["fix", "--test", "echo tests ran"]);
    screen.see("offers this check").see("the bug is there").press("a").see("proven").see("Fix 1 item?");
    assert_eq!(sandbox.count("mod fix/1"), 0);
    screen.press("s").press("Keep it short\r").see("Keep this, and review again?").see("✓ passed");
    has(&sandbox.prompt("mod", "fix/1"), "Keep it short");
    screen.press("v").see("+mended").press("c").see("Apply this to your files?").press("a").see("in your files");
    screen.press("q").exits(0);
    assert_eq!(sandbox.read("project/code.txt"), numbered(20, "mended"));
}

#[test]
fn the_user_edits_the_plan_decides_what_is_open_and_applies_with_a_key() {
    let sandbox = collab::team();
    sandbox.casts(
        "bob",
        &[
            ("discuss/*", r#"echo '{"agree": false, "questions": ["Which port?"]}'"#),
            ("implement", "echo b > bob.txt; echo Built."),
        ],
    );
    let mut screen = sandbox.open(&["collab", "Build a shop", "--rounds", "1"]);
    screen
        .see("3 roles. Go on")
        .press("e")
        .see("role: docs")
        .paste("role: extra\nagent: dee\n")
        .press("\r")
        .see("none of ann, bob, cy");
    screen.press("e").see("agent: dee").press("\x1b[B\x1b[F\x7f\x7f\x7fann\r").see("4 roles. Go on").press("c");
    screen.see("No consensus: 1 point open").press("e").see("Decision:").paste("Port 8080.").press("\r");
    screen.see("Build to this contract?").press("c").see("Merge, test and review the parts?");
    has(&sandbox.prompt("cy", "implement"), "Port 8080.");
    screen
        .press("c")
        .see("Apply this to your files?")
        .see("Not tested.")
        .press("a")
        .see("in your files")
        .press("q")
        .exits(0);
    assert_eq!(
        (sandbox.read("project/bob.txt"), &sandbox.newest()["result"]["discussion"]["settled_by"]),
        ("b\n".into(), &json!("user"))
    );
}

#[test]
fn a_stop_in_mid_build_keeps_each_role_on_a_branch() {
    let sandbox = collab::team();
    sandbox.casts(
        "bob",
        &[("discuss/*", r#"echo '{"agree": true}'"#), ("implement", "echo half > bob.txt; echo begun; hold never")],
    );
    let mut screen = sandbox.open(&["collab", "Build a shop"]);
    screen.see("Go on with this plan?").press("c").see("Build to this contract?").press("c").see("begun").press("x");
    screen.see("You stopped the run.").press("q").exits(1);
    let branch = sandbox.git(&["branch", "--list", "*-web", "--format=%(refname)"]);
    assert_eq!(sandbox.git(&["show", &format!("{branch}:bob.txt")]), "half");
}

#[test]
fn a_race_shows_the_results_side_by_side_and_applies_the_chosen_one() {
    let sandbox = race::field();
    let mut screen = sandbox.open(&[&["race", "Answer"], &race::TEST[..]].concat());
    screen.see("cy comes first").see("+shiny").see("+good-short").see("+good-long").see("a apply cy");
    screen.press("j").see("a apply bob").press("a").see("is your choice").press("q").exits(0);
    assert_eq!(sandbox.read("project/answer.txt"), "good-short\n");
}

#[test]
fn each_table_fits_the_smallest_screen() {
    let sandbox = fix::mending();
    snapshot("findings", small(&sandbox, &["review", "--run-checks"]).see("1 blocking finding.").see("The bug"));
    let sandbox = race::field();
    snapshot(
        "race",
        small(&sandbox, &[&["race", "Answer"], &race::TEST[..]].concat())
            .see("cy comes first")
            .press("z")
            .see("4 hidden"),
    );
}
