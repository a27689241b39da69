//! `apply` when the user's repository is no longer as the run found it.

use std::fs;

use super::follow_up::routed_to_ann;
use crate::sandbox::Sandbox;
use crate::support::{Ran, has};

fn finished() -> Sandbox {
    let sandbox = routed_to_ann(&[]);
    sandbox.write("project/mine.txt", "uncommitted\n");
    sandbox.result_of(&["route", "Write it"], 0);
    sandbox
}

#[test]
fn on_another_branch_it_refuses_unless_told() {
    let sandbox = finished();
    sandbox.git(&["checkout", "-qb", "other"]);
    has(&sandbox.run(&["apply"]).exits(1).stderr, "began on the branch `main` and you are on `other`");
    sandbox.git(&["checkout", "-q", "--detach"]);
    has(&sandbox.run(&["apply"]).exits(1).stderr, "on no branch");
    assert_eq!(sandbox.read("project/work.txt"), "");
    sandbox.run(&["apply", "--here"]).exits(0);
    assert_eq!(sandbox.read("project/work.txt"), "one\n");
}

#[test]
fn a_switch_of_branch_during_the_run_keeps_the_work_out() {
    let sandbox = routed_to_ann(&[("implement", "hold go; echo one > work.txt; echo Done.")]);
    sandbox.git(&["checkout", "-qb", "feature"]);
    let run = sandbox.spawn(&["route", "Write it", "--apply"]);
    sandbox.called("ann implement");
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.release("go");
    has(&Ran::from(run.wait_with_output().unwrap()).exits(1).stderr, "began on the branch `feature`");
    assert_eq!(sandbox.read("project/work.txt"), "");

    sandbox.git(&["checkout", "-q", "feature"]);
    sandbox.run(&["apply"]).exits(0);
    assert_eq!(sandbox.read("project/work.txt"), "one\n");
}

/// The last release kept a run's commits on no ref.
#[test]
fn work_that_git_has_collected_is_taken_from_its_branch() {
    let sandbox = finished();
    for name in sandbox.git(&["for-each-ref", "--format=%(refname)", "refs/magui-runs"]).lines() {
        sandbox.git(&["update-ref", "-d", name]);
    }
    sandbox.git(&["gc", "-q", "--prune=now"]);
    sandbox.run(&["apply"]).exits(0);
    assert_eq!(["work", "mine"].map(|name| sandbox.read(&format!("project/{name}.txt"))), ["one\n", "uncommitted\n"]);

    sandbox.result_of(&["continue", "Make it two"], 0);
    sandbox.run(&["apply"]).exits(0);
    assert_eq!(["work", "extra"].map(|name| sandbox.read(&format!("project/{name}.txt"))), ["two\n", ""]);
}

#[test]
fn a_repository_that_has_moved_is_applied_to_and_continued_in_its_new_place() {
    let sandbox = finished();
    let id = sandbox.newest()["run"].take();
    fs::rename(sandbox.path("project"), sandbox.path("moved")).unwrap();
    let run_in =
        |dir: &str, words: &[&str]| Ran::from(sandbox.command(words).current_dir(sandbox.path(dir)).output().unwrap());
    has(&run_in("home", &["apply", id.as_str().unwrap()]).exits(2).stderr, "if you have moved the project");

    has(&run_in("moved", &["apply"]).exits(0).stdout, "/moved: 2 files");
    assert_eq!(sandbox.read("moved/work.txt"), "one\n");
    run_in("moved", &["continue", "Make it two"]).exits(0);
    run_in("moved", &["apply"]).exits(0);
    assert_eq!(sandbox.read("moved/work.txt"), "two\n");
}

#[test]
fn a_follow_up_goes_on_top_of_the_result_that_was_applied_and_edited() {
    let sandbox = routed_to_ann(&[("amend/*", "rm extra.txt; echo Deleted.")]);
    sandbox.result_of(&["route", "Write it", "--apply"], 0);
    sandbox.write("project/work.txt", "edited by hand\n");
    sandbox.result_of(&["continue", "Delete the extra"], 0);
    assert_eq!(["work", "extra"].map(|name| sandbox.read(&format!("project/{name}.txt"))), ["edited by hand\n", ""]);
}

#[test]
fn a_follow_up_is_applied_whole_where_the_earlier_result_was_taken_out_again() {
    let sandbox = routed_to_ann(&[("amend/*", "echo more > more.txt; echo Added.")]);
    sandbox.result_of(&["route", "Write it", "--apply"], 0);
    sandbox.git(&["clean", "-qf"]);
    sandbox.result_of(&["continue", "Add more"], 0);
    assert_eq!(["work", "more"].map(|name| sandbox.read(&format!("project/{name}.txt"))), ["one\n", "more\n"]);
}

#[test]
fn a_run_that_stored_no_branch_is_refused_where_its_first_commit_is_missing() {
    let sandbox = routed_to_ann(&[]);
    sandbox.git(&["checkout", "-qb", "feature"]);
    sandbox.write("project/helper.txt", "needed\n");
    sandbox.commit();
    sandbox.git(&["checkout", "-q", "--detach"]);
    sandbox.result_of(&["route", "Write it"], 0);
    sandbox.git(&["checkout", "-q", "main"]);
    has(&sandbox.run(&["apply"]).exits(1).stderr, "`feature`");
    sandbox.git(&["checkout", "-q", "feature"]);
    sandbox.run(&["apply"]).exits(0);
}
