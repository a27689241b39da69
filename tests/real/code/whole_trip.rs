//! From an issue to a green pull request, with the real claude, codex and gh.

use serde_json::json;

use super::{CLONE, answers, clean, writes};
use crate::rig::inside;
use crate::support::{has, text, write};

const END: &str = "\x1b[F";

#[test]
fn an_issue_becomes_a_green_pull_request_with_a_line_comment_and_a_red_build() {
    inside(|rig| {
        rig.clone_demo();
        let news = "test ! -e greeting.txt || test -e NEWS.txt || { echo 'error: NEWS.txt is missing'; exit 1; }";
        write(
            "/tmp/github/ci.json",
            json!({"required": ["news"], "jobs": [{"name": "news", "run": news}]}).to_string(),
        );
        let words = json!({"title": "Add a greeting", "body": "It greets the world.", "commit": "Add a greeting"});
        let amend = json!({"contains": "On greeting.txt:1: Greet the world", "shell": "echo 'hello, world' > greeting.txt", "after": "Changed."});
        let mend = json!({"regex": "(?s)Fix the items below.*NEWS.txt is missing", "shell": "echo Greets. > NEWS.txt",
            "after": r#"{"items": [{"id": 1, "fixed": true}], "commit": "Add the news"}"#});
        let build = writes("(?s)should be a greeting.txt.*Do this task", "greeting.txt", "hello\n", "Done.");
        rig.rules(json!([clean(), answers("Describe the change below", words), amend, mend, build]));

        let flags = ["--agents=claude", "--moderator=codex", "--test=grep hello greeting.txt"];
        let mut screen = rig.open(&[&["route", "--issue=8", "-C", CLONE], &flags[..]].concat());
        screen.see("Apply this to your files?").press("v").see("▸greeting.txt").press(END);
        let is_at_line = |line: &str| line.contains("+hello") && line.contains('▸');
        screen.until("the cursor on the line", |screen| screen.contents().lines().any(is_at_line));
        screen.press("\r").see("Comment on greeting.txt:1").press("Greet the world\r").see("S send 1").press("S");
        screen.see("passed. The review is clean.").press("O").see("It greets the world.").see("a push");
        screen.press("a").see("opened the pull request").press("q").exits(0);

        let result = rig.in_clone(&[&["fix-pr", "9"], &flags[..]].concat(), 0);
        assert_eq!([&result["ended"], &result["checks"]["list"][0]["state"]], ["clean", "passed"]);
        assert_eq!(result["checks"]["commit"], rig.on_github("rev-parse refs/pull/9/head"));
        assert_eq!(rig.on_github("log --format=%s main..refs/pull/9/head"), "Add the news\nAdd a greeting");
        assert_eq!(rig.on_github("diff --name-only main refs/pull/9/head"), "NEWS.txt\ngreeting.txt");
        assert_eq!(rig.on_github("show refs/pull/9/head:greeting.txt"), "hello, world");
        has(text(&rig.writes()[0]["body"]), "Closes https://github.com/acme/demo/issues/8");
    });
}
