//! What real repositories and real agents' habits do to a worktree.

use rustix::process::Signal;
use serde_json::json;

use super::fix::{mending, with_fixer};
use super::{confirms, each, finding, finds};
use crate::sandbox::{Sandbox, signal};
use crate::support::{Ran, has, lacks, text};

impl Sandbox {
    #[track_caller]
    pub(super) fn route(&self, script: &str) -> Ran {
        self.casts("ann", &[("implement", &format!("{script}; echo Done."))]);
        self.run(&["route", "Do it", "--agents=ann", "--apply"]).exits(0)
    }
}

#[test]
fn a_repository_that_an_agent_makes_within_is_delivered_as_files() {
    let sandbox = Sandbox::repository();
    let said =
        sandbox.route("git init -q app; echo code > app/main.rs; echo KEY=1 > app/.env; echo K > app/tls.key").stderr;
    has(&said, "app/.env, app/tls.key. They are kept");
    assert_eq!(sandbox.read("project/app/main.rs"), "code\n");
    assert_eq!(std::fs::read_dir(sandbox.path("project/app")).unwrap().count(), 1);
}

#[test]
fn what_git_ignores_a_secret_and_an_edit_to_a_submodule_are_named_and_outlive_the_run() {
    let sandbox = Sandbox::repository();
    sandbox.write("project/.gitignore", "*.gen\n");
    sandbox.add_submodule();
    let before = sandbox.git(&["-C", "lib", "status", "--porcelain"]);
    let said = sandbox
        .route("head -1 lib/code.txt > seen.txt; echo x > a.gen; echo KEY=1 > prod.env; echo x >> lib/code.txt")
        .stderr;
    has(&said, "a.gen, lib/code.txt, prod.env.");
    assert_eq!(
        (sandbox.read("project/seen.txt"), sandbox.git(&["-C", "lib", "status", "--porcelain"])),
        ("line 1\n".into(), before)
    );
    let id = text(&sandbox.newest()["run"]).to_owned();
    has(&sandbox.run(&["rm", &id]).exits(0).stdout, "git leaves out are in");
    assert_eq!(sandbox.read(&format!("home/.local/state/magui/saved/{id}/work/a.gen")), "x\n");
}

#[test]
fn applying_keeps_a_files_line_ends_and_a_second_time_changes_nothing() {
    let sandbox = Sandbox::repository();
    sandbox.write("project/.gitattributes", "* text=auto\n");
    sandbox.write("project/dos.txt", "one\r\ntwo\r\n");
    sandbox.commit();
    sandbox.route("echo three >> dos.txt");
    has(&sandbox.run(&["apply"]).exits(0).stdout, "already");
    assert_eq!(sandbox.read("project/dos.txt"), "one\r\ntwo\r\nthree\r\n");
}

#[test]
fn an_interrupted_turn_begins_again_from_the_same_files() {
    let sandbox = Sandbox::repository();
    sandbox.casts(
        "ann",
        &[("implement", r#"echo line >> x.txt; echo "ann wrote" >> "$SANDBOX/calls"; hold go; echo Done."#)],
    );
    let mut run = sandbox.spawn(&["route", "Do it", "--agents=ann", "--apply"]);
    sandbox.called("ann wrote");
    sandbox.processes().into_iter().for_each(|(pid, _)| signal(pid, Signal::KILL));
    run.wait().unwrap();
    sandbox.release("go");
    has(&sandbox.run(&["resume"]).exits(0).stderr, "git show refs/magui-interrupted/");
    assert_eq!(sandbox.read("project/x.txt"), "line\n");
}

#[test]
fn a_steer_while_the_routed_agent_works_sends_it_back() {
    let sandbox = Sandbox::repository();
    sandbox.casts("ann", &[("implement", "echo begun; hold go"), ("amend", "echo blue > x.txt; echo Done.")]);
    let mut screen = sandbox.open(&["route", "Do it", "--agents=ann"]);
    screen.see("begun").press("sMake it blue\r").see("Make it blue").see("s steer");
    crate::support::until("the steer", || {
        std::fs::read_to_string(sandbox.run_folder().join("events.jsonl")).unwrap().contains("steered")
    });
    sandbox.release("go");
    sandbox.called("ann amend");
    has(&sandbox.prompt("ann", "amend"), "Make it blue");

    // A clash with the user's own file leaves the question open.
    screen.see("Apply this to your files?");
    sandbox.write("project/x.txt", "red\n");
    screen.press("a").see("Not applied").see("a apply");
    std::fs::remove_file(sandbox.path("project/x.txt")).unwrap();
    screen.press("a").see("✓ done ·").press("q").exits(0);
    assert_eq!(sandbox.read("project/x.txt"), "blue\n");
}

#[test]
fn tests_see_only_what_will_be_delivered_and_an_emptied_recipe_is_flagged() {
    let sandbox = with_fixer("echo x > needed.gen; echo mended > code.txt; echo 'test: true' > Makefile; echo Fixed.");
    sandbox.write("project/.gitignore", "*.gen\n");
    sandbox.write("project/Makefile", "test: all\n");
    sandbox.program("make", "#!/bin/sh\nexit 2");
    let result =
        sandbox.run(&["fix", "--json", "--test", "cat needed.gen || make test"]).exits(3).json()["result"].take();
    assert_eq!(
        (&result["ended"], &result["iterations"][0]["flags"]),
        (&json!("tests_failed"), &json!(["tests edited: Makefile"]))
    );
    has(&sandbox.run(&["fix", "--test", " "]).exits(2).stderr, "the test command is empty");
}

#[test]
fn a_fix_that_undoes_the_whole_change_is_clean() {
    let sandbox = with_fixer("git checkout -q main code.txt; echo Undone.");
    assert_eq!(sandbox.run(&["fix", "--json", "--apply"]).exits(0).json()["result"]["verdict"], "clean");
    lacks(&sandbox.read("project/code.txt"), "BUG");
}

#[test]
fn a_review_names_secrets_that_it_left_accuses_nobody_of_a_link_and_proves_nothing_by_a_typo() {
    let sandbox = mending();
    std::os::unix::fs::symlink("code.txt", sandbox.path("project/link")).unwrap();
    sandbox.write("project/.envrc", "export KEY=secret\n");
    sandbox.all_cast(&[("verify/*", &confirms(Some("if then (")))]);
    sandbox.casts("ann", &[("review/*", &finds(&[finding("major", 20, "The bug")]))]);
    has(&sandbox.run(&["review", "--sarif", "no/such.sarif"]).exits(2).stderr, "--sarif");
    let run = sandbox.run(&["review", "--json", "--run-checks"]).exits(3).json();
    assert_eq!((each(&run["result"]["unread"], "what"), &run["warnings"]), (vec![&json!(".envrc")], &json!([])));
    assert_eq!(run["result"]["findings"][0]["state"], "confirmed");
}

#[test]
fn with_no_main_branch_a_review_asks_for_its_base() {
    let sandbox = mending();
    sandbox.git(&["branch", "-m", "mainline"]);
    sandbox.git(&["checkout", "-q", "-b", "topic"]);
    sandbox.commit();
    sandbox.write("project/more.txt", "more\n");
    has(&sandbox.run(&["review"]).exits(2).stderr, "--base");
}

#[test]
fn a_worktree_that_was_deleted_meanwhile_is_made_again() {
    let sandbox = Sandbox::repository();
    sandbox.agent("ann", "exit 1");
    sandbox.run(&["route", "Build it", "--agents=ann", "--apply"]).exits(1);
    std::fs::remove_dir_all(sandbox.run_folder().join("trees")).unwrap();
    sandbox.agent("ann", "echo x > new.txt; echo Done.");
    sandbox.run(&["resume"]).exits(0);
    assert_eq!(sandbox.read("project/new.txt"), "x\n");
}
