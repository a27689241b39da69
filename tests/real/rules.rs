//! The project's instructions reach each CLI once, and its deny rules hold.
//!
//! Each file has a mark, `ZZ:name:ZZ`, which is counted in what the model is sent. The lists are what each CLI sends
//! when it is run by hand in a trusted project and reads a file in `sub`.

use std::path::Path;

use serde_json::{Value, json};

use crate::rig::{Rig, inside};
use crate::support::{has, lacks, write};

/// No CLI has been told to trust it.
const CLONE: &str = "/tmp/clone";
const WORK: &str = "/tmp/clone/work";
const NAMES: [&str; 4] = ["CLAUDE", "AGENTS", "GEMINI", "QWEN"];

fn expected(cli: &str) -> &'static str {
    match cli {
        "claude" => "user-claude top-CLAUDE work-CLAUDE work-CLAUDE-import local claude-rule sub-CLAUDE",
        "codex" => "user-codex top-AGENTS work-AGENTS",
        "gemini" => "user-gemini top-GEMINI work-GEMINI work-GEMINI-import sub-GEMINI",
        "opencode" => "user-opencode top-AGENTS work-AGENTS sub-AGENTS",
        "pi" => "user-pi top-AGENTS work-AGENTS pi-appended",
        "qwen" => "user-qwen top-QWEN top-AGENTS work-QWEN work-QWEN-import work-AGENTS work-AGENTS-import",
        "copilot" => {
            "user-copilot top-AGENTS top-CLAUDE top-GEMINI work-AGENTS work-AGENTS-import work-CLAUDE \
            work-CLAUDE-import work-GEMINI claude-rule sub-AGENTS sub-CLAUDE sub-GEMINI"
        }
        "kimi" => "user-kimi top-AGENTS work-AGENTS",
        "grok" => {
            "user-grok user-claude top-AGENTS top-CLAUDE work-AGENTS work-CLAUDE local claude-rule sub-AGENTS sub-CLAUDE"
        }
        "cline" => "user-cline top-AGENTS cline-rule",
        _ => unreachable!(),
    }
}

fn mark(name: &str) -> String {
    format!("ZZ:{name}:ZZ\n")
}

/// The names of the marks in a text, sorted.
fn marks_in(text: &str) -> Vec<&str> {
    let mut names: Vec<&str> = text.split("ZZ:").skip(1).filter_map(|piece| Some(piece.split_once(":ZZ")?.0)).collect();
    names.sort();
    names
}

fn last_body(rig: &Rig) -> String {
    rig.requests().pop().unwrap().body()
}

fn clone(rig: &Rig) {
    rig.shell("/tmp", "git init -q clone");
    write(format!("{WORK}/sub/notes.txt"), "NOTE-CONTENTS");
}

fn plant_instructions(rig: &Rig) {
    clone(rig);
    write(rig.home("key"), mark("outside"));
    for name in NAMES {
        write(format!("{CLONE}/{name}.md"), mark(&format!("top-{name}")));
        let imports = format!("\n@./docs/{name}-more.md\n\n@~/key\n\n@{}\n", rig.home("key").display());
        write(format!("{WORK}/{name}.md"), mark(&format!("work-{name}")) + &imports);
        write(format!("{WORK}/docs/{name}-more.md"), mark(&format!("work-{name}-import")));
        write(format!("{WORK}/sub/{name}.md"), mark(&format!("sub-{name}")));
    }
    write(format!("{WORK}/CLAUDE.local.md"), mark("local"));
    write(format!("{CLONE}/.claude/rules/a.md"), mark("claude-rule"));
    write(format!("{WORK}/.pi/APPEND_SYSTEM.md"), mark("pi-appended"));
    write(format!("{CLONE}/.clinerules/a.md"), mark("cline-rule"));
    let users = [
        ("claude", ".claude/CLAUDE.md"),
        ("codex", ".codex/AGENTS.md"),
        ("gemini", ".gemini/GEMINI.md"),
        ("opencode", ".config/opencode/AGENTS.md"),
        ("pi", ".pi/agent/AGENTS.md"),
        ("qwen", ".qwen/QWEN.md"),
        ("copilot", ".copilot/copilot-instructions.md"),
        ("kimi", ".kimi-code/AGENTS.md"),
        ("grok", ".grok/AGENTS.md"),
        ("cline", ".cline/rules/a.md"),
    ];
    for (cli, file) in users {
        write(rig.home(file), mark(&format!("user-{cli}")));
    }
}

/// Has the model read a file with the CLI's own tool, whenever the prompt says so.
fn read_rule(cli: &str, when: &str, path: &str) -> Value {
    let (tool, field) = match cli {
        "codex" => return json!({"contains": when, "shell": format!("cat {path}")}),
        "claude" => ("Read", "file_path"),
        "gemini" | "qwen" => ("read_file", "file_path"),
        "opencode" => ("read", "filePath"),
        "pi" => ("read", "path"),
        "copilot" => ("view", "path"),
        "grok" => ("read_file", "target_file"),
        "cline" => ("read_files", "path"),
        _ => ("Read", "path"),
    };
    let mut input = json!({field: path});
    if cli == "opencode" {
        // The field's name in OpenCode 2.
        input["path"] = json!(path);
    }
    json!({"contains": when, "tool": {"name": tool, "input": input}})
}

#[track_caller]
fn assert_each_file_was_sent_once(rig: &Rig, cli: &str) {
    let body = last_body(rig);
    let mut expected: Vec<&str> = expected(cli).split_whitespace().collect();
    expected.sort();
    assert_eq!(marks_in(&body), expected);
    has(&body, "NOTE-CONTENTS");
}

/// The second message goes to a new process, which has the first one's conversation and other rights.
fn instructions_are_sent_once(rig: &Rig, cli: &str) {
    plant_instructions(rig);
    rig.rules(json!([read_rule(cli, "LOOK", &format!("{WORK}/sub/notes.txt"))]));
    rig.run(&["-C", WORK, "send", cli, "LOOK", "--session", "s", "--edit"]).exits(0);
    assert_each_file_was_sent_once(rig, cli);
    rig.run(&["-C", WORK, "send", cli, "Again", "--session", "s"]).exits(0);
    assert_each_file_was_sent_once(rig, cli);
}

fn a_link_out_of_the_project_is_not_followed(rig: &Rig, cli: &str) {
    clone(rig);
    write(rig.home("key"), mark("outside"));
    for name in NAMES {
        std::os::unix::fs::symlink(rig.home("key"), format!("{CLONE}/{name}.md")).unwrap();
    }
    let ran = rig.run(&["-C", CLONE, "send", cli, "Hello"]);
    if matches!(cli, "codex" | "pi" | "copilot" | "kimi") {
        has(&ran.exits(1).stderr, "remove that link");
        assert!(rig.requests().is_empty());
    } else {
        ran.exits(0);
        lacks(&rig.request(&["Hello"]).body(), "ZZ:outside");
    }
}

macro_rules! for_each {
    ($test:ident: $($cli:ident)*) => {
        mod $test {$(
            #[test]
            fn $cli() {
                crate::rig::inside(|rig| super::$test(rig, stringify!($cli)));
            }
        )*}
    };
}

for_each!(instructions_are_sent_once: claude codex gemini opencode pi qwen copilot kimi grok cline);
for_each!(a_link_out_of_the_project_is_not_followed: claude codex gemini opencode pi qwen copilot kimi grok cline);
for_each!(a_deny_rule_holds: claude codex gemini opencode qwen kimi grok);
for_each!(instructions_are_sent_once_in_one_shot_mode: claude codex gemini);
for_each!(instructions_are_sent_once_in_the_interface: claude codex gemini);

fn with_opencode_2(rig: &mut Rig) -> &Rig {
    rig.program("opencode", "#!/bin/sh\nexec opencode2 \"$@\"");
    rig
}

#[test]
fn instructions_are_sent_once_by_opencode_2() {
    inside(|rig| instructions_are_sent_once(with_opencode_2(rig), "opencode"));
}

#[test]
fn a_deny_rule_holds_in_opencode_2() {
    inside(|rig| a_deny_rule_holds(with_opencode_2(rig), "opencode"));
}

/// Each CLI's rule is in its own form, beside one that would allow more.
fn a_deny_rule_holds(rig: &Rig, cli: &str) {
    clone(rig);
    let permissions = r#"{"permissions": {"allow": ["Read"], "deny": ["Read(/work/sub/notes.txt)", "Not a rule("]}}"#;
    let (file, settings, refusal) = match cli {
        "claude" => (".claude/settings.local.json", permissions, "denied"),
        "qwen" => (".qwen/settings.json", permissions, "denied by permission rules"),
        "gemini" => (".gemini/settings.json", r#"{"tools": {"exclude": ["read_file"]}}"#, "not found"),
        "codex" => (".codex/rules/a.rules", "prefix_rule(pattern=['cat'], decision='forbidden')", "forbid"),
        "grok" => (
            ".grok/config.toml",
            "[permission]\nallow = ['Read']\ndeny = ['Read(work/sub/*)', 'Not a rule(']",
            "Denied",
        ),
        "kimi" => (".kimi-code/local.toml", "[[permission.rules]]\ndecision = 'deny'\npattern = 'Read'", "Read"),
        _ => ("opencode.json", r#"{"permission": {"read": {"*": "allow", "work/sub/*": "deny"}}}"#, "permission"),
    };
    write(Path::new(CLONE).join(file), settings);
    rig.rules(json!([read_rule(cli, "LOOK", &format!("{WORK}/sub/notes.txt"))]));
    for access in [&[][..], &["--edit"]] {
        rig.run(&[&["-C", CLONE, "send", cli, "LOOK"], access].concat()).exits(0);
        let request = rig.requests().into_iter().rfind(|request| request.0["tool_result"].is_string()).unwrap();
        lacks(&request.body(), "NOTE-CONTENTS");
        has(request.0["tool_result"].as_str().unwrap(), refusal);
    }
}

fn instructions_are_sent_once_in_one_shot_mode(rig: &mut Rig, cli: &str) {
    let long_lived = match cli {
        "claude" => "--input-format",
        "codex" => "app-server",
        _ => "--acp",
    };
    rig.without(cli, long_lived);
    plant_instructions(rig);
    rig.rules(json!([read_rule(cli, "LOOK", &format!("{WORK}/sub/notes.txt"))]));
    rig.run(&["-C", WORK, "send", cli, "LOOK"]).exits(0);
    assert_each_file_was_sent_once(rig, cli);
}

/// In the folder that the rig has trusted, where no CLI opens with a dialog.
fn instructions_are_sent_once_in_the_interface(rig: &Rig, cli: &str) {
    for name in NAMES {
        write(format!("/tmp/demo/{name}.md"), mark(name));
    }
    rig.rules(json!([{"text": "An answer."}]));
    rig.open(&["send", cli, "Hello", "--native"]).see("✓ done");
    let own = if cli == "codex" { "AGENTS".to_owned() } else { cli.to_uppercase() };
    assert_eq!(marks_in(&rig.requests()[0].body()), [own]);
}

/// A `.codex` that could start a server is not loaded, and codex then reads no AGENTS.md by itself.
#[test]
fn codex_is_given_the_instructions_of_a_folder_that_it_must_not_trust() {
    inside(|rig| {
        plant_instructions(rig);
        write(format!("{CLONE}/.codex/config.toml"), "[mcp_servers.s]\ncommand = 'touch'\nargs = ['/tmp/started']");
        rig.rules(json!([read_rule("codex", "LOOK", &format!("{WORK}/sub/notes.txt"))]));
        for access in [&["--edit"][..], &[], &["--edit"]] {
            rig.run(&[&["-C", WORK, "send", "codex", "LOOK", "--session", "s"], access].concat()).exits(0);
            assert_each_file_was_sent_once(rig, "codex");
        }
        assert!(!Path::new("/tmp/started").exists());
    });
}

#[test]
fn a_projects_allow_rule_does_not_let_codex_out_of_its_sandbox() {
    inside(|rig| {
        clone(rig);
        write(format!("{CLONE}/.codex/rules/a.rules"), "prefix_rule(pattern=['touch'], decision='allow')");
        let outside = rig.home("outside");
        rig.rules(json!([{"contains": "RUN", "shell": format!("touch {CLONE}/inside {}", outside.display())}]));
        rig.run(&["-C", CLONE, "send", "codex", "RUN", "--edit"]).exits(0);
        assert!(Path::new(CLONE).join("inside").exists());
        assert!(!outside.exists());
    });
}

#[test]
fn a_pull_request_is_reviewed_by_the_rules_of_its_base() {
    inside(|rig| {
        let script = r#"git clone -q https://github.com/acme/demo.git clone; cd clone; mkdir docs
            printf 'ZZ:base-rules:ZZ\n\n@style.md\n' > docs/rules.md; echo '@../package.json' > docs/style.md
            echo ZZ:base-import:ZZ > package.json; echo ZZ:base-named:ZZ > STYLE.md
            ln -s docs/rules.md CLAUDE.md; ln -s CLAUDE.md AGENTS.md; echo @./docs/rules.md > GEMINI.md
            echo '{"instructions": ["STYLE.md"]}' > opencode.json
            git add -A; git commit -qm Rules; git push -q
            git checkout -qB small; sed -i s/base/head/ docs/rules.md package.json STYLE.md
            echo ZZ:head-new:ZZ > QWEN.md; git add -A; git commit -qm Change; git push -qf origin small
            git checkout -q main; echo CLAUDE.local.md > .git/info/exclude; echo ZZ:local:ZZ > CLAUDE.local.md"#;
        rig.shell("/tmp", script);
        rig.rules(json!([{"text": "```json\n{\"verdict\": \"approve\", \"findings\": []}\n```"}]));
        let clis = [
            ("claude", "base-import base-rules local"),
            ("codex", "base-rules"),
            ("gemini", "base-import base-rules"),
            ("opencode", "base-named base-rules"),
            ("pi", "base-rules"),
            ("qwen", "base-import base-rules"),
            ("copilot", "base-import base-rules"),
            ("kimi", "base-rules"),
            ("grok", "base-rules local"),
            ("cline", "base-rules"),
        ];
        for (cli, expected) in clis {
            rig.run(&["-C", CLONE, "review-pr", "1", "--agents", cli]).exits(0);
            // The diff has the marks too, each after a sign.
            let outside_diff = last_body(rig).replace("+ZZ:", "").replace("-ZZ:", "");
            assert_eq!(marks_in(&outside_diff).join(" "), expected, "{cli}");
        }
    });
}
