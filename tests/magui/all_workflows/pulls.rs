//! What `review-pr` and `fix-pr` work on: a bare repository, and a stand-in for gh.

use super::Trial;
use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

const ORIGIN: &str = "hub/acme/demo.git";

impl Trial {
    pub(super) fn is_of_a_pull(&self) -> bool {
        self.name.ends_with("_pr")
    }

    /// Opens the pull request, with the task in its diff; or, for the same task, leaves it as it is.
    pub(super) fn open_pull(&self, task: &str) {
        let (sandbox, origin, change) = (&self.sandbox, self.sandbox.path(ORIGIN), format!("BUG {task}\n"));
        if !origin.exists() {
            sandbox.program("gh", include_str!("gh.sh"));
            sandbox.write("hub/writes", "");
            sandbox.git(&["clone", "-q", "--bare", ".", &origin.to_string_lossy()]);
            sandbox.git(&["remote", "add", "origin", &origin.to_string_lossy()]);
            sandbox.hub(&["symbolic-ref", "refs/pull/1/head", "refs/heads/topic"]);
        }
        if sandbox.read("hub/files/new.txt") != change {
            sandbox.write("hub/files/new.txt", change);
            sandbox.hub(&["read-tree", "main"]);
            sandbox.hub(&["--work-tree=../hub/files", "add", "new.txt"]);
            let commit = sandbox.hub(&["commit-tree", "-p", "main", "-m", "A change", &sandbox.hub(&["write-tree"])]);
            ["opened", "topic"].iter().for_each(|branch| _ = sandbox.hub(&["branch", "-f", branch, &commit]));
        }
    }

    /// Takes back from GitHub what a fix cannot have done if its journal is this short. A push that is not recorded
    /// yet stays, and so do answers wherever the run would not take them for someone else's work.
    pub(super) fn rewind_pull(&self, journal: &str) {
        let lacks = |effect: &str| self.name == "fix_pr" && !journal.contains(&format!(r#""key":"{effect}""#));
        if lacks("commit/1") {
            self.sandbox.hub(&["branch", "-f", "topic", "opened"]);
        }
        if lacks("feedback") {
            self.sandbox.write("hub/writes", "");
        }
    }

    /// Each thing that was posted, and each commit that was pushed.
    pub(super) fn published(&self) -> Vec<String> {
        if !self.is_of_a_pull() {
            return vec![];
        }
        let (writes, commits) =
            (self.sandbox.read("hub/writes"), self.sandbox.hub(&["log", "--format=%s", "opened..topic"]));
        let kinds = writes.lines().map(|write| write.split_once(' ').unwrap().0);
        kinds.chain(commits.lines()).map(str::to_owned).collect()
    }
}

impl Sandbox {
    #[track_caller]
    pub(super) fn hub(&self, args: &[&str]) -> String {
        self.git(&[&[format!("--git-dir=../{ORIGIN}").as_str()], args].concat())
    }
}

#[test]
fn a_second_run_posts_and_pushes_nothing_again() {
    for (name, once) in
        [("review_pr", &["reviews"][..]), ("fix_pr", &["replies", "graphql", "Fix what the review found"])]
    {
        let trial = Trial::of(name);
        for _ in 0..2 {
            trial.succeeds();
            assert_eq!(trial.published(), once);
        }
    }
}

#[test]
fn nothing_is_posted_or_pushed_when_every_reviewer_fails() {
    for trial in ["review_pr", "fix_pr"].map(Trial::of) {
        trial.cast(r#"echo '{"findings": [{"severity": '; exit"#);
        assert_eq!(trial.run(&[]).exits(1).json()["result"]["verdict"], "inconclusive");
        assert_eq!(trial.published(), [""; 0]);
    }
}

/// Joined at run time, so that no scanner takes this file for a leak.
pub fn token() -> String {
    ["ghp", "q7Lm2Xv9Rt4Kp8Wz3Nc6Hb5Jd1Fg0Ys7Ua2I"].join("_")
}

#[test]
fn a_secret_that_a_reviewer_quotes_is_not_posted() {
    let mut trial = Trial::of("review_pr");
    trial.sandbox.vars.push(("DEPLOY_PASSWORD".to_owned(), "swordfish".to_owned()));
    let finding = serde_json::json!({"severity": "minor", "title": "It has swordfish", "detail": token()});
    trial.cast(&format!(r#"echo '{{"findings": [{finding}]}}'; exit"#));
    trial.run(&[]).exits(0);
    let posted = trial.sandbox.read("hub/writes");
    has(&posted, "It has •••");
    ["swordfish", &token()].iter().for_each(|secret| lacks(&posted, secret));
}

#[test]
fn a_fix_that_adds_a_secret_is_not_pushed_unattended() {
    let trial = Trial::of("fix_pr");
    trial.cast(&format!("case $MAGUI_STEP in fix/*) echo {} > settings.txt; esac", token()));
    let ran = trial.run(&[]).exits(3);
    assert_eq!(ran.json()["result"]["ended"], "secret_found");
    has(&ran.stderr, "an access token to settings.txt");
    assert_eq!(trial.published(), [""; 0]);
}

#[test]
fn a_run_on_a_pull_request_is_listed_under_its_title_and_branch() {
    let trial = Trial::of("review_pr");
    trial.succeeds();
    let listed = &trial.sandbox.run(&["runs", "--json"]).exits(0).json()[0];
    assert_eq!([&listed["title"], &listed["branch"]], ["#1 A change", "topic"]);
}

#[test]
fn an_untested_cli_is_never_started_on_a_forks_pull_request() {
    for trial in ["review_pr", "fix_pr"].map(Trial::of) {
        let fork = r#""isCrossRepository": true, "headRefName""#;
        trial.sandbox.program("gh", &include_str!("gh.sh").replace(r#""headRefName""#, fork));
        trial.sandbox.program("cursor-agent", "#!/bin/sh\n: > \"$SANDBOX/started\"");
        let ran = trial.run(&["--agents=ann,cursor"]);
        has(&(ran.stdout + &ran.stderr), "may not work on a pull request from a fork");
        assert!(!trial.sandbox.path("started").exists() && trial.sandbox.calls().is_empty());
    }
}
