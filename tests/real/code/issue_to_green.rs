//! The whole way with the real CLIs and the real gh: an issue, a line comment, a pull request, a red build, and green.

use serde_json::json;

use super::{CLONE, answers, clean, writes};
use crate::rig::inside;
use crate::support::{has, text};

const AT_DELIVERY: &str = "Apply this to your files?";
const END: &str = "\x1b[F";

#[test]
fn an_issue_becomes_a_green_pull_request_after_a_line_comment_and_a_red_build() {
    inside(|rig| {
        rig.clone_demo();
        // The fixer can learn of this rule only from the job's log.
        let style = "if grep -sv '!$' greeting.txt; then printf 'error: a greeting ends in %s\\n' '!'; exit 1; fi";
        rig.ci(json!({"required": ["style"], "jobs": [{"name": "style", "run": style}]}));
        let words = json!({"title": "Add a greeting", "body": "It greets.", "commit": "Add a greeting"});
        rig.rules(json!([
            answers("Describe the change below", words),
            clean(),
            writes("(?s)Fix the items below.*error: a greeting ends in !", "greeting.txt", "hello!\n", "Mended."),
            {"regex": r"(?s)On greeting.txt:1: Mind the spelling.*\+helo", "shell": "echo hello > greeting.txt",
                "after": "It has two of them now."},
            writes("There should be a greeting.txt", "greeting.txt", "helo\n", "Done."),
        ]));
        let flags = ["--agents", "claude", "--moderator", "codex", "--test", "test -s greeting.txt"];

        let mut screen = rig.open(&[&["route", "--issue", "8", "-C", CLONE], &flags[..]].concat());
        screen.see(AT_DELIVERY).press("v").see("Enter comment").see("1 file +1 -0").see("+helo").press(END);
        screen.until("the cursor on the line", |screen| {
            screen.contents().lines().any(|line| line.contains("+helo") && line.contains('▸'))
        });
        screen.press("\r").see("Comment on greeting.txt:1").press("Mind the spelling\r").see("S send 1").press("S");
        screen.see("It has two of them now.").see(AT_DELIVERY);
        screen.press("O").see("a push").press("a").see("opened the pull request").press("q").exits(0);
        assert_eq!(rig.on_github("show refs/pull/9/head:greeting.txt"), "hello");

        let result = rig.in_clone(&[&["fix-pr", "9"], &flags[..]].concat(), 0);
        assert_eq!(result["iterations"][0]["items"][0]["title"], "The check CI / style failed");
        assert_eq!([&result["ended"], &result["checks"]["list"][0]["state"]], ["clean", "passed"]);
        assert_eq!(result["checks"]["commit"], rig.on_github("rev-parse refs/pull/9/head"));
        assert_eq!(rig.on_github("show refs/pull/9/head:greeting.txt"), "hello!");
        assert_eq!(rig.on_github("diff --name-only main refs/pull/9/head"), "greeting.txt");
        assert_eq!(rig.on_github("rev-list --count main..refs/pull/9/head"), "2");
        let [pull] = &rig.writes()[..] else { panic!("{:?}", rig.writes()) };
        has(text(&pull["body"]), "Closes https://github.com/acme/demo/issues/8");
        assert_eq!(rig.shell("/tmp", "gh api repos/acme/demo/pulls/9 --jq .state"), "open");
        assert_eq!(rig.shell(CLONE, "git status --porcelain"), " M notes.txt");
    });
}
