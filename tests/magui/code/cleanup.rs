use super::collab::team;
use crate::sandbox::Sandbox;
use crate::support::{has, lacks, text, until};

fn newest_id(sandbox: &Sandbox) -> String {
    text(&sandbox.newest()["run"]).to_owned()
}

#[test]
fn rm_first_saves_what_a_failed_agent_left() {
    let sandbox = team();
    sandbox.configure("copy = ['.env']");
    sandbox.write("project/.env", "KEY=secret\n");
    sandbox.all_cast(&[("implement", "echo x > new.txt; exit 1")]);
    sandbox.run(&["collab", "Build a shop"]).exits(1);
    let id = newest_id(&sandbox);
    let said = sandbox.run(&["rm", &id]).exits(0).stdout;
    let branch = format!("magui/collab-{id}-writer");
    has(&said, &branch);
    assert_eq!(sandbox.git(&["ls-tree", "--name-only", &branch]), "code.txt\nnew.txt");
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(sandbox.run(&["runs", "--json"]).stdout.trim(), "[]");
}

#[test]
fn pruning_leaves_live_runs() {
    let sandbox = team();
    sandbox.run(&["collab", "Build a shop", "--test", "echo x > litter"]).exits(0);
    sandbox.casts("mod", &[("plan", "hold never")]);
    let mut live = sandbox.spawn(&["collab", "Another"]);
    crate::support::until("the second plan", || sandbox.count("mod plan") == 2);
    has(&sandbox.run(&["rm", &newest_id(&sandbox)]).exits(2).stderr, "under way");

    has(&sandbox.run(&["rm", "--older-than", "30d"]).exits(0).stderr, "No run is that old");
    let said = sandbox.run(&["rm", "--older-than", "2999-01-01"]).exits(0).stdout;
    lacks(&said, "saved");
    assert_eq!(sandbox.run(&["runs", "--json"]).json().as_array().unwrap().len(), 1);
    live.kill().unwrap();
    live.wait().unwrap();
}

#[test]
fn work_in_a_folder_with_no_repository_outlives_its_run() {
    let sandbox = Sandbox::table().planning(&[]);
    let run = sandbox.run(&["collab", "Build a shop", "--json"]).exits(0).json();
    let saved = sandbox.path(&format!("home/.local/state/magui/saved/{}.git", text(&run["run"])));
    has(&sandbox.run(&["rm", text(&run["run"])]).exits(0).stdout, &saved.to_string_lossy());
    let file = format!("{}:ann.txt", text(&run["result"]["branch"]));
    assert_eq!(sandbox.git(&["--git-dir", &saved.to_string_lossy(), "show", &file]), "by ann");
}

#[test]
fn a_run_that_has_ended_leaves_no_worktree() {
    let sandbox = team();
    sandbox.collab(&["--test", "true"], 0);
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
    let trees = std::fs::read_dir(sandbox.run_folder().join("trees")).unwrap().flatten().map(|entry| entry.path());
    assert_eq!(trees.filter(|path| path.is_dir() && path.extension() != Some("turns".as_ref())).count(), 0);
    let names = || std::fs::read_dir(sandbox.run_folder()).unwrap().map(|entry| entry.unwrap().file_name());
    until("the trash is gone", || names().all(|name| !name.to_string_lossy().starts_with("trash")));
}

#[test]
fn an_edit_by_hand_in_a_worktree_is_saved_when_the_run_ends() {
    let sandbox = team();
    sandbox.casts(
        "ann",
        &[("implement", "echo x > ann.txt; echo Done."), ("review/*", "hold go; echo '{\"findings\": []}'")],
    );
    let mut run = sandbox.spawn(&["collab", "Build a shop"]);
    sandbox.called("ann review/1");
    std::fs::write(sandbox.run_folder().join("trees/role-web/by-hand.txt"), "mine\n").unwrap();
    sandbox.release("go");
    assert!(run.wait().unwrap().success());
    assert_eq!(sandbox.git(&["show", &format!("magui/saved-{}-role-web:by-hand.txt", newest_id(&sandbox))]), "mine");
}

#[test]
fn work_can_be_applied_after_git_has_collected_its_garbage_and_rm_frees_it() {
    let sandbox = team();
    sandbox.write("project/draft.txt", "uncommitted\n");
    sandbox.collab(&[], 0);
    sandbox.git(&["gc", "-q", "--prune=now"]);
    sandbox.run(&["apply"]).exits(0);
    assert_eq!(sandbox.read("project/bob.txt"), "by bob\n");
    sandbox.run(&["rm", &newest_id(&sandbox)]).exits(0);
    assert_eq!(sandbox.git(&["for-each-ref", "refs/magui-runs"]), "");
}
