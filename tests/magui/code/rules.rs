//! The rule files that a worktree has.

use serde_json::json;

use super::says;
use crate::sandbox::Sandbox;

/// What a reviewer of the user's changes sees when it runs a command in its checkout.
fn seen_by_a_reviewer(sandbox: &Sandbox, command: &str) -> String {
    let seen = sandbox.path("seen");
    let script = format!("({command}) > {}\n{}", seen.display(), says(json!({"findings": []})));
    sandbox.casts("ann", &[("review/*", &script)]);
    sandbox.run(&["review", "--agents", "ann"]).exits(0);
    std::fs::read_to_string(seen).unwrap()
}

#[test]
fn a_linked_instruction_file_has_its_text_for_reviewers() {
    let sandbox = Sandbox::with_bug();
    sandbox.write("project/docs/rules.md", "Use tabs. @style.md\n");
    sandbox.write("project/docs/style.md", "Be brief.\n");
    std::os::unix::fs::symlink("docs/rules.md", sandbox.path("project/CLAUDE.md")).unwrap();
    assert_eq!(seen_by_a_reviewer(&sandbox, "cat CLAUDE.md"), "Use tabs. @./docs/style.md\n");
}

#[test]
fn of_the_files_that_git_ignores_only_rules_are_copied() {
    let sandbox = Sandbox::with_bug();
    sandbox.write("project/.gitignore", "CLAUDE.local.md\n.claude/\nnode_modules/\n");
    for name in ["CLAUDE.local.md", ".claude/rules/a.md", ".claude/settings.local.json", "node_modules/x/CLAUDE.md"] {
        sandbox.write(&format!("project/{name}"), "Mine.\n");
    }
    let seen = seen_by_a_reviewer(&sandbox, "git ls-files --others");
    assert_eq!(seen, ".claude/rules/a.md\nCLAUDE.local.md\n");
}
