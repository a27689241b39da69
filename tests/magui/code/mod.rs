//! The workflows that read and change code, with stand-in agents and the real git.

mod agents_git;
mod applying;
mod base_tests;
mod cleanup;
mod collab;
mod dependencies;
mod diff;
mod dismissals;
mod fix;
mod follow_up;
mod from_discussion;
mod hidden;
mod large_files;
mod matching;
mod pane_worktrees;
mod proof;
mod race;
mod race_grid;
mod repositories;
mod review;
mod review_base;
mod rules;
mod screens;
mod space;
mod test_changes;
mod testing;
mod verdicts;
mod worktrees;

use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::support::Ran;

const CLEAN: &str = r#"echo '{"findings": []}'"#;

impl Sandbox {
    /// A repository with one commit, in which `code.txt` has forty lines.
    pub fn repository() -> Self {
        let sandbox = Self::table();
        sandbox.write("project/code.txt", numbered(0, ""));
        sandbox.git(&["init", "-q", "-b", "main"]);
        sandbox.commit();
        sandbox
    }

    /// A repository in which line 20 is a bug, uncommitted.
    fn with_bug() -> Self {
        let sandbox = Self::repository();
        sandbox.write("project/code.txt", numbered(20, "BUG"));
        sandbox
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new(self.path("bin/git"));
        git.env_clear().env("HOME", self.path("home")).env("GIT_OPTIONAL_LOCKS", "0").current_dir(self.path("project"));
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(args);
        Ran::from(git.output().unwrap()).exits(0).stdout.trim_end().to_owned()
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "-m", "Change"]);
    }

    /// Commits all, with a copy of the project as the submodule `lib`.
    fn add_submodule(&self) {
        self.git(&["clone", "-q", ".", "../lib"]);
        self.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", "../lib"]);
        self.commit();
    }

    /// Gives an agent a script for each pattern of steps. With any other review it finds nothing.
    fn casts(&self, name: &str, cases: &[(&str, &str)]) {
        let cases: String = cases.iter().map(|(steps, script)| format!("{steps}) {script}\n;;\n")).collect();
        self.agent(name, &format!("case $MAGUI_STEP in\n{cases}review/*) {CLEAN} ;;\n*) echo Done. ;;\nesac"));
    }

    pub fn all_cast(&self, cases: &[(&str, &str)]) {
        ["ann", "bob", "cy", "mod"].iter().for_each(|name| self.casts(name, cases));
    }

    /// All of the user's that a run must leave alone.
    fn users_state(&self) -> [String; 4] {
        let status = self.git(&["status", "--porcelain"]);
        [
            status,
            self.git(&["diff", "HEAD"]),
            self.git(&["ls-files", "--stage"]),
            self.git(&["rev-parse", "HEAD", "main"]),
        ]
    }
}

/// Forty lines, with one replaced.
fn numbered(number: usize, text: &str) -> String {
    (1..=40).map(|line| if line == number { format!("{text}\n") } else { format!("line {line}\n") }).collect()
}

/// A script that prints an object.
fn says(value: Value) -> String {
    format!("cat <<'END'\n{value}\nEND")
}

fn finding(severity: &str, line: u32, title: &str) -> Value {
    json!({"severity": severity, "path": "code.txt", "line": line, "title": title, "detail": "In detail."})
}

fn finds(findings: &[Value]) -> String {
    says(json!({"findings": findings}))
}

/// A reviewer that finds the bug for as long as it is there.
fn finds_bug() -> String {
    format!("case $(cat code.txt) in *BUG*) {}\n;; *) {CLEAN} ;; esac", finds(&[finding("critical", 20, "The bug")]))
}

/// A check proves the finding if it fails and prints "the bug is there".
fn confirms(check: Option<&str>) -> String {
    let verdict =
        json!({"id": 1, "verdict": "confirmed", "reason": "Traced.", "check": check, "expect": "the bug is there"});
    says(json!({"verdicts": [verdict]}))
}

fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[key]).collect()
}
