//! Agents that use git, though they are told not to commit.

use rustix::process::Signal;

use crate::sandbox::{Sandbox, signal};
use crate::support::{has, lacks, text};

const GIT: &str = "git() { command git -c user.name=Agent -c user.email=agent@example.com \"$@\" >/dev/null; }";

impl Sandbox {
    /// A file's text on the one branch whose name has this in it.
    #[track_caller]
    fn on_branch(&self, part: &str, path: &str) -> String {
        let branch = self.git(&["branch", "--list", "--format=%(refname)", &format!("*{part}*")]);
        self.git(&["show", &format!("{branch}:{path}")])
    }

    fn refs_but_maguis(&self) -> Vec<String> {
        self.git(&["for-each-ref"]).lines().filter(|line| !line.contains("/magui")).map(str::to_owned).collect()
    }
}

#[test]
fn an_agents_commits_are_delivered_and_its_branches_tags_and_settings_stay_with_it() {
    let sandbox = Sandbox::repository();
    sandbox.git(&["branch", "old"]);
    let (refs, config) = (sandbox.refs_but_maguis(), sandbox.read("project/.git/config"));
    let said = sandbox.route(&format!(
        "{GIT}; git checkout -qb feature; echo one > a.txt; git add -A; git commit -m One; git tag v1; git branch spare
        echo two > a.txt; git commit -a --amend -m Two; git branch -D old spare; git config core.editor ed
        command git log --format=%s > log.txt; command git -C \"$SANDBOX/project\" branch meanwhile"
    ));
    lacks(&said.stderr, "aside");
    assert_eq!([sandbox.read("project/a.txt"), sandbox.read("project/log.txt")], ["two\n", "Two\nChange\n"]);
    sandbox.run(&["rm", text(&sandbox.newest()["run"])]).exits(0);
    sandbox.git(&["branch", "-d", "meanwhile"]);
    assert_eq!((sandbox.refs_but_maguis(), sandbox.read("project/.git/config")), (refs, config));
}

#[test]
fn work_that_an_agent_leaves_behind_is_kept_and_the_users_own_is_not_undone() {
    for leaving in [
        "git checkout -qb feature; git add -A; git commit -m Work; git checkout -q main",
        "git add -A; git commit -m Work; git checkout -q --detach HEAD^",
        "git add -A; git commit -m Work; git reset --hard HEAD^",
        "git add -A; git commit -m Work; git reset --hard main",
        "git stash -u",
    ] {
        let sandbox = Sandbox::with_bug();
        sandbox.configure("copy = ['.env']");
        sandbox.write("project/.env", "KEY=secret\n");
        let refs = sandbox.refs_but_maguis();
        has(&sandbox.route(&format!("{GIT}; echo work > a.txt; {leaving}; echo later > b.txt")).stderr, "-aside-");
        assert_eq!((sandbox.on_branch("aside", "a.txt"), sandbox.refs_but_maguis()), ("work".to_owned(), refs));
        assert_eq!(sandbox.git(&["log", "--branches", "--oneline", "--", ".env"]), "");
        assert_eq!(sandbox.git(&["status", "--short"]), " M code.txt\n?? .env\n?? b.txt", "{leaving}");
    }
}

#[test]
fn the_users_uncommitted_work_outlives_an_agent_that_undoes_it() {
    let sandbox = Sandbox::with_bug();
    sandbox.write("project/draft.txt", "precious\n");
    for how in ["hard", "soft", "mixed"] {
        sandbox.route(&format!("{GIT}; git reset --{how} main; echo x > {how}.txt"));
        assert_eq!(
            [sandbox.read("project/draft.txt"), sandbox.read(&format!("project/{how}.txt"))],
            ["precious\n", "x\n"]
        );
        has(&sandbox.read("project/code.txt"), "BUG");
    }
    sandbox.route("rm draft.txt");
    sandbox.run(&["rm", "--older-than=2999-01-01"]).exits(0);
    assert!(!sandbox.path("project/draft.txt").exists());
    sandbox.git(&["restore", "-s", "magui/before-apply", "draft.txt"]);
    assert_eq!(sandbox.read("project/draft.txt"), "precious\n");
}

#[test]
fn rm_keeps_what_was_committed_and_left_in_an_interrupted_turn() {
    let sandbox = Sandbox::repository();
    let script = format!(
        r#"{GIT}; git checkout -qb feature; echo work > a.txt; git add -A; git commit -m Work; git checkout -q main
        echo "ann left" >> "$SANDBOX/calls"; hold never"#
    );
    sandbox.casts("ann", &[("implement", &script)]);
    let mut run = sandbox.spawn(&["route", "Do it", "--agents=ann"]);
    sandbox.called("ann left");
    sandbox.processes().into_iter().for_each(|(pid, _)| signal(pid, Signal::KILL));
    run.wait().unwrap();
    sandbox.falls_silent();
    has(&sandbox.run(&["rm", text(&sandbox.newest()["run"])]).exits(0).stdout, "-aside");
    assert_eq!(sandbox.on_branch("aside", "a.txt"), "work");
}

#[test]
fn an_edit_to_a_copied_file_is_not_delivered_and_outlives_the_run() {
    let sandbox = Sandbox::repository();
    sandbox.configure("copy = ['local.env']");
    sandbox.write("project/local.env", "A=1\n");
    has(&sandbox.route("echo B=2 >> local.env").stderr, "local.env. They are kept in");
    let id = text(&sandbox.newest()["run"]).to_owned();
    sandbox.run(&["rm", &id]).exits(0);
    let saved = sandbox.read(&format!("home/.local/state/magui/saved/{id}/work/local.env"));
    assert_eq!([sandbox.read("project/local.env"), saved], ["A=1\n", "A=1\nB=2\n"]);
}

#[test]
fn what_each_routed_agent_left_unfinished_is_on_a_branch() {
    let sandbox = Sandbox::repository();
    sandbox.all_cast(&[("implement", r#"echo "half of $MAGUI_AGENT" >> a.txt; exit 1"#)]);
    sandbox.configure("retries = 0");
    let said = sandbox.run(&["route", "Do it", "--agents=ann,bob"]).exits(1).stderr;
    for agent in ["ann", "bob"] {
        has(&said, &format!("What {agent} left unfinished is on the branch"));
        assert_eq!(sandbox.on_branch(&format!("-{agent}"), "a.txt"), format!("half of {agent}"));
    }
    sandbox.casts("bob", &[]);
    assert_eq!(
        super::each(&sandbox.run(&["resume", "--json"]).exits(0).json()["result"]["unfinished"], "agent"),
        ["ann"]
    );
}

#[test]
fn an_agents_git_works_in_a_linked_worktree_of_a_shallow_sha256_clone() {
    let sandbox = Sandbox::table();
    sandbox.git(&["init", "-q", "--object-format=sha256"]);
    for version in ["one\n", "two\n"] {
        sandbox.write("project/code.txt", version);
        sandbox.commit();
    }
    let (origin, clone) = (format!("file://{}", sandbox.path("project").display()), "../a \"clone\" #1");
    sandbox.git(&["clone", "-q", "--depth=1", &origin, clone]);
    sandbox.git(&["-C", clone, "worktree", "add", "-q", "../linked"]);
    let looking = "seen=$(git status --short; git log --format=%s; git remote); echo \"$seen\" > seen.txt; echo Done.";
    sandbox.casts("ann", &[("implement", looking)]);
    sandbox.run(&["route", "Do it", "--agents=ann", "--apply", "-C", "../linked"]).exits(0);
    assert_eq!(sandbox.read("linked/seen.txt"), "Change\norigin\n");
}
