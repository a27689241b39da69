//! The workflows that change code, with the real gh, the real git and real agents.

mod action;
mod building;
mod checks;
mod dependencies;
mod fix_pr;
mod follow_up;
mod issue_to_green;
mod review_pr;
mod ship;

use std::process::Command;

use serde_json::{Value, json};

use crate::rig::Rig;
use crate::support::Ran;

pub const CLONE: &str = "/tmp/clone";
const REVIEWING: &str = "Review a code change";

impl Rig {
    #[track_caller]
    pub fn shell(&self, dir: &str, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(dir).env_clear().envs(self.vars.iter().cloned());
        Ran::from(shell.output().unwrap()).exits(0).stdout.trim_end().to_owned()
    }

    /// The user's clone of the demo repository, with work of their own in it.
    pub fn clone_demo(&self) {
        let script = "git config --global user.name Test; git config --global user.email test@example.com
            git clone -q https://github.com/acme/demo.git clone; cd clone; echo mine >> notes.txt";
        self.shell("/tmp", script);
    }

    fn use_old_gh(&mut self) {
        self.program("gh", "#!/bin/sh\nexec gh-debian \"$@\"");
        assert!(self.shell("/tmp", "gh --version").contains("2.23"));
    }

    #[track_caller]
    fn in_clone(&self, args: &[&str], code: i32) -> Value {
        self.run(&[args, &["--json", "-C", CLONE]].concat()).exits(code).json()["result"].take()
    }

    /// What has been posted to GitHub.
    fn writes(&self) -> Vec<Value> {
        let log = std::fs::read_to_string("/tmp/github/writes.jsonl").unwrap_or_default();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn users_state(&self) -> String {
        self.shell(
            CLONE,
            "git status --porcelain; git diff HEAD; git for-each-ref refs/heads/main refs/remotes refs/magui",
        )
    }
}

/// A rule that answers a prompt with data.
fn answers(contains: &str, data: Value) -> Value {
    json!({"contains": contains, "text": format!("Here it is.\n\n```json\n{data}\n```")})
}

/// A rule that answers a prompt by writing a file with the CLI's own tool.
fn writes(regex: &str, path: &str, content: &str, after: &str) -> Value {
    json!({"regex": regex, "write": {"path": path, "content": content}, "after": after})
}

fn clean() -> Value {
    answers(REVIEWING, json!({"verdict": "approve", "findings": []}))
}

fn finding(path: &str, line: u32, title: &str) -> Value {
    json!({"severity": "major", "path": path, "line": line, "title": title, "detail": "Ask @alice. Fixes #1."})
}

fn confirmed(check: Option<&str>) -> Value {
    let verdict =
        |id| json!({"id": id, "verdict": "confirmed", "reason": "Traced.", "check": check, "expect": "twenty"});
    answers("Try to refute each one", json!({"verdicts": [verdict(1), verdict(2)]}))
}
