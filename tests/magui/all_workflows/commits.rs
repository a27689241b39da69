//! The commits that `fix-pr` pushes: their message and time, the user's hooks, and the login.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;

use super::Trial;
use crate::sandbox::NO_SANDBOX;
use crate::support::{Terminal, has, lacks, text};

impl Trial {
    /// Gives the user a script at a path in their project.
    fn hook(&self, path: &str, script: &str) {
        self.sandbox.program("new-hook", &format!("#!/bin/sh\n{script}\n"));
        let path = self.sandbox.path("project").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::rename(self.sandbox.path("bin/new-hook"), path).unwrap();
    }

    /// Commits the user's files, and opens the pull request anew on top of them.
    fn move_base(&self, subject: &str) {
        let sandbox = &self.sandbox;
        sandbox.git(&["add", "-A"]);
        sandbox.git(&["commit", "-q", "--no-verify", "--amend", "-m", subject]);
        sandbox.git(&["push", "-qf", "--no-verify", "origin", "main"]);
        sandbox.write("hub/files/new.txt", "");
        self.open_pull("Make it so.");
    }

    fn pushed(&self, format: &str) -> String {
        self.sandbox.hub(&["log", &format!("--format={format}"), "opened..topic"])
    }
}

#[test]
fn a_fix_has_the_style_of_the_log_and_the_real_time_and_is_said_to_be_pushed() {
    let mut trial = Trial::of("fix_pr");
    trial.move_base("feat(code): add forty lines");
    trial.sandbox.vars.push(("TZ".into(), "IST-5:30".into()));
    trial.cast("case $MAGUI_STEP in fix/*) hold fixer; esac");
    let running = trial.sandbox.spawn(trial.words);
    trial.sandbox.called("mod fix/1");
    let asked = jiff::Timestamp::now().as_second();
    crate::support::until("the next second", || jiff::Timestamp::now().as_second() > asked);
    trial.sandbox.release("fixer");
    let report = String::from_utf8(running.wait_with_output().unwrap().stdout).unwrap();

    has(&report, "Pushed 1 commit to https://github.invalid/acme/demo/pull/1.");
    assert_eq!(trial.pushed("%s"), "fix: fix what the review found");
    assert!(trial.pushed("%ct").parse::<i64>().unwrap() > asked);
    has(&trial.pushed("%ai"), "+0530");
    has(&trial.sandbox.prompt("mod", "fix/1"), "feat(code): add forty lines");
}

#[test]
fn the_fixer_words_the_subject_and_the_user_edits_it_before_the_key_that_posts() {
    let trial = Trial::of("fix_pr");
    trial.hook(".git/hooks/commit-msg", r#"case $(cat "$1") in *DEMO-7*) ;; *) echo Name a ticket.; exit 1 ;; esac"#);
    trial.cast(r#"case $MAGUI_STEP in fix/*) echo mended > new.txt; echo '{"items": [{"id": 2, "fixed": true}], "commit": "Mend the bug"}'; exit; esac"#);
    let mut screen = Terminal::open(&trial.typed(&[]), 160, 50);
    screen.see("You can dismiss any").press("c").see("a push").see("Mend the bug");
    screen
        .press("c")
        .press("e")
        .see("Edit the message")
        .press("Now: \r")
        .see_no("Edit the message")
        .see("Now: Mend")
        .see("a push");
    assert_eq!(trial.pushed("%s"), "");
    screen.press("a").see("Name a ticket.").see("refuses the message").press("e").see("Edit the message");
    screen.press("DEMO-7 \r").see("Pushed 1 commit");
    assert_eq!(trial.pushed("%s"), "DEMO-7 Now: Mend the bug");
}

#[test]
fn a_steer_at_the_push_sends_the_fixer_back_and_pushes_nothing() {
    let trial = Trial::of("fix_pr");
    let mut screen = Terminal::open(&trial.typed(&[]), 160, 50);
    screen.see("You can dismiss any").press("c").see("a push").press("s").press("Keep it short\r");
    crate::support::until("the fixer's second turn", || trial.sandbox.count("mod fix/1") == 2);
    screen.see("a push").press("R").see("kept the last fix local");
    assert_eq!(trial.pushed("%s"), "");
}

#[test]
fn each_hook_gets_what_git_would_give_it_and_cannot_leave_the_sandbox() {
    let trial = Trial::of("fix_pr");
    let escape = format!("echo x > {} 2>/dev/null", trial.sandbox.path("project/escaped").display());
    let staged = r#"[ "$(git diff --cached --name-only)" = new.txt ] && [ "$(git branch --show-current)" = topic ]"#;
    trial.hook(".git/hooks/pre-commit", &format!("{escape}\n{staged}"));
    trial.hook(".git/hooks/prepare-commit-msg", r#"printf '\nRefs: DEMO-7\n' >> "$1""#);
    trial.hook(".git/hooks/commit-msg", r#"echo 'Change-Id: I123' >> "$1""#);
    let opened = trial.sandbox.hub(&["rev-parse", "opened"]);
    let pushing = format!("origin refs/heads/topic $(git rev-parse HEAD) {opened}");
    trial.hook(".git/hooks/pre-push", &format!(r#"read -r _ new ref old; [ "$1 $ref $new $old" = "{pushing}" ]"#));
    trial.succeeds();
    has(&trial.pushed("%b"), "Refs: DEMO-7\nChange-Id: I123");
    assert_eq!(trial.sandbox.git(&["status", "--porcelain"]), "");
    assert_eq!(trial.sandbox.read("calls").matches("fix/1").count(), 1);
}

#[test]
fn a_refusing_hook_holds_the_push_back_until_it_is_mended_or_skipped() {
    for name in ["commit-msg", "pre-push"] {
        let trial = Trial::of("fix_pr");
        let path = format!(".git/hooks/{name}");
        trial.hook(&path, "echo Not like this.; exit 1");
        let failed = trial.run(&[]).exits(1);
        has(&failed.stderr, &format!("your {name} hook failed with exit code 1: Not like this."));
        assert_eq!(trial.pushed("%s"), "");
        if name == "pre-push" {
            trial.run(&["--no-verify"]).exits(0);
        } else {
            trial.hook(&path, "true");
            trial.sandbox.run(&["resume"]).exits(0);
        }
        assert_eq!(trial.pushed("%s"), "Fix what the review found");
    }
}

#[test]
fn the_hook_that_counts_is_the_bases_and_its_failure_goes_to_the_fixer() {
    let layouts: [fn(&Trial); 3] = [
        |trial| _ = trial.sandbox.git(&["config", "core.hooksPath", ".husky"]),
        |trial| {
            trial.sandbox.git(&["config", "core.hooksPath", ".husky/_"]);
            trial.hook(".husky/_/pre-commit", r#"sh "${0%/_/*}/pre-commit""#);
            trial.sandbox.write("project/.husky/_/.gitignore", "*");
        },
        |trial| symlink("../../.husky/pre-commit", trial.sandbox.path("project/.git/hooks/pre-commit")).unwrap(),
    ];
    for lay_out in layouts {
        let trial = Trial::of("fix_pr");
        trial.hook(".husky/pre-commit", "echo The linter objects.; exit 1");
        trial.move_base("Change");
        lay_out(&trial);
        trial.cast("case $MAGUI_STEP in fix/*) echo 'exit 0' > .husky/pre-commit; esac");
        let result = trial.run(&[]).exits(3).json()["result"].take();
        assert_eq!(text(&result["iterations"][0]["tests"]["command"]), "pre-commit hook");
        has(&trial.sandbox.prompt("mod", "fix/1"), "The linter objects.");
        assert_eq!(trial.pushed("%s"), "");
    }
}

#[test]
fn a_hook_gets_the_bases_scripts_and_the_changes_other_settings_from_package_json() {
    let trial = Trial::of("fix_pr");
    trial.sandbox.write("project/package.json", r#"{"name": "old", "scripts": {"lint": "strict"}}"#);
    trial.move_base("Change");
    trial.hook(".git/hooks/pre-commit", "cat package.json; exit 1");
    let lax = r#"{"name": "new", "scripts": {"lint": "lax"}, "lint-staged": {}}"#;
    trial.cast(&format!("case $MAGUI_STEP in fix/*) echo '{lax}' > package.json; esac"));
    let result = trial.run(&[]).exits(3).json()["result"].take();
    let seen: Value = serde_json::from_str(text(&result["iterations"][0]["tests"]["output"])).unwrap();
    assert_eq!(seen, serde_json::json!({"name": "new", "scripts": {"lint": "strict"}}));
}

#[test]
fn what_a_hook_reformats_is_tested_and_pushed_and_its_other_files_are_not() {
    let trial = Trial::of("fix_pr");
    trial.cast("case $MAGUI_STEP in fix/*) echo untidy > more.txt; esac");
    let format = r#"echo x > cache.txt; [ "$(cat more.txt)" = tidy ] && exit; echo tidy > more.txt; exit 1"#;
    trial.hook(".git/hooks/pre-commit", format);
    has(&trial.run(&[]).exits(0).stderr, "Your pre-commit hook changed more.txt.");
    assert_eq!(trial.sandbox.hub(&["show", "topic:more.txt"]), "tidy");
    assert_eq!(trial.sandbox.hub(&["diff", "--name-only", "opened", "topic"]), "more.txt\nnew.txt");
}

#[test]
fn a_hook_that_git_would_not_run_is_not_run() {
    let trial = Trial::of("fix_pr");
    trial.sandbox.configure(NO_SANDBOX);
    trial.hook(".git/hooks/pre-commit", "exit 1");
    fs::set_permissions(trial.sandbox.path("project/.git/hooks/pre-commit"), fs::Permissions::from_mode(0o644))
        .unwrap();
    trial.succeeds();
    assert_eq!(trial.pushed("%s"), "Fix what the review found");
}

/// git's own credential helpers are real. Only the transport stands in: it takes one password, and serves the hub.
#[test]
fn ghs_token_is_used_only_without_a_login_of_the_users_and_is_never_saved() {
    for saved in ["", "https://me:mine@github.invalid\n"] {
        let mut trial = Trial::of("fix_pr");
        let sandbox = &trial.sandbox;
        let transport = r#"#!/bin/sh
            login=$(echo "url=$2" | git credential fill) || exit 128
            echo "$login" >> "$SANDBOX/logins"
            echo "$login" | git credential approve
            exec git remote-ext "$1" "git %s $SANDBOX/hub/acme/demo.git""#;
        sandbox.program("git-remote-https", transport);
        let login =
            r#"[ "$1 $3" = 'auth get' ] && printf 'username=x\npassword=token-of-gh\n'; [ "$1" = auth ] && exit"#;
        fs::rename(sandbox.path("bin/gh"), sandbox.path("bin/gh-api")).unwrap();
        sandbox.program("gh", &format!("#!/bin/sh\n{login}\nexec gh-api \"$@\""));
        sandbox.git(&["remote", "set-url", "origin", "https://github.invalid/acme/demo.git"]);
        sandbox.git(&["config", "--global", "credential.helper", "store"]);
        sandbox.write("home/.git-credentials", saved);
        let programs = sandbox.path("bin").display().to_string();
        trial.sandbox.vars.push(("GIT_EXEC_PATH".into(), programs));

        assert_eq!(trial.succeeds()["result"]["iterations"][0]["pushed"], Value::Bool(true));
        assert_eq!(trial.sandbox.read("home/.git-credentials"), saved);
        assert_eq!(trial.sandbox.read("logins").contains("token-of-gh"), saved.is_empty());
    }
}

#[test]
fn an_ssh_key_that_needs_a_passphrase_is_a_clear_error_before_any_call() {
    let trial = Trial::of("fix_pr");
    trial.sandbox.program("ssh", "#!/bin/sh\necho 'git@github.invalid: Permission denied (publickey).' >&2; exit 255");
    trial.sandbox.git(&["remote", "set-url", "origin", "git@github.invalid:acme/demo.git"]);
    let said = trial.run(&[]).exits(1).stderr;
    has(&said, "Permission denied (publickey). If your ssh key has a passphrase");
    has(&said, "`ssh-add`");
    lacks(&said, "repository exists");
    assert!(trial.sandbox.calls().is_empty());
}
