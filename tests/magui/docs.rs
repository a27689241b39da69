//! The manual against the binary. `MAGUI_WRITE_DOCS=1 cargo test docs` writes the generated pages again.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::Sandbox;
use crate::support::{MAGUI, Ran, Terminal, has, lacks, text};

/// These need a terminal, or go on until they are ended.
const LASTING: [&str; 6] = ["magui panes", "magui watch", "magui attach", "magui serve", "magui mcp", "--native"];

/// These need GitHub, a certificate or another machine, so only their flags are checked.
const ELSEWHERE: [&str; 6] = ["-pr 42", "--issue", "magui pr ", "--tls-cert", "magui remote add", "claude,lab"];

fn top() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let paths =
        fs::read_dir(top().join("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([top().join("README.md")]);
    paths.filter(|path| path.is_file()).map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split_once("```").unwrap().0).collect()
}

fn assert_generated(name: &str, page: String) {
    let path = top().join("docs").join(name);
    if std::env::var_os("MAGUI_WRITE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "docs/{name} is out of date: see the top of this file");
}

/// The help of each command below one, and below those.
fn helps(sandbox: &Sandbox, words: &[&str]) -> Vec<(String, String)> {
    let help = sandbox.run(&[words, &["-h"]].concat()).exits(0).stdout;
    let listed = match help.split_once("Commands:\n") {
        Some((_, rest)) => rest.split("\n\n").next().unwrap(),
        None if words.is_empty() => help.split_once("Options:").unwrap().0,
        None => "",
    };
    let names =
        listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).filter(|name| !name.is_empty());
    // As the name in `team tasks NAME add`.
    let between = if help.contains("<NAME> [COMMAND]") { &["NAME"][..] } else { &[] };
    let below =
        names.filter(|name| *name != "help").flat_map(|name| helps(sandbox, &[words, between, &[name]].concat()));
    [([&["magui"], words].concat().join(" "), help.clone())].into_iter().chain(below).collect()
}

#[test]
fn the_command_reference_is_the_binarys_own_help() {
    let mut page =
        "# Commands\n\nThis page is generated from `magui --help`. A group of flags is given where it first appears.\n"
            .to_owned();
    let mut given: HashMap<String, String> = HashMap::new();
    for (command, help) in helps(&Sandbox::empty(), &[]) {
        let (mut own, mut shared) = (vec![], vec![]);
        for part in help.trim_end().split("\n\n").map(|part| part.trim_end()) {
            let heading = part.lines().next().and_then(|first| first.strip_suffix(':')).unwrap_or_default();
            let first = given.entry(part.split_whitespace().collect()).or_insert_with(|| command.clone());
            match heading {
                "Everywhere" if *first != command => {}
                "Options" if *first != command && part.lines().count() <= 3 && !part.contains("--json") => {}
                "Agents" | "Output" | "Budget" if *first != command => {
                    shared.push(format!("[{heading}](#{})", first.replace(' ', "-").to_lowercase()))
                }
                _ => own.push(part),
            }
        }
        page += &format!("\n## {command}\n\n```text\n{}\n```\n", own.join("\n\n"));
        page.extend((!shared.is_empty()).then(|| format!("\nAlso: {}.\n", shared.join(", "))));
    }
    assert_generated("commands.md", page);
}

#[test]
fn the_key_reference_is_the_default_keymap() {
    let keys = Sandbox::empty().run(&["keys"]).exits(0).stdout;
    let about =
        "This page is generated from `magui keys`, which shows your own. Any can be [rebound](dashboard.md#keys).";
    assert_generated("keys.md", format!("# Keys\n\n{about}\n\n```text\n{keys}```\n"));
}

#[test]
fn completions_and_the_man_page_know_the_commands() {
    let sandbox = Sandbox::empty();
    ["bash", "zsh", "fish"]
        .iter()
        .for_each(|shell| has(&sandbox.run(&["completions", shell]).exits(0).stdout, "max-iterations"));
    let page = sandbox.run(&["man"]).exits(0).stdout;
    [".TH magui", "magui team create", r"max\-iterations"].iter().for_each(|part| has(&page, part));
    lacks(&page, "demo-agent");
}

#[test]
fn every_example_of_configuration_is_accepted() {
    for (path, page) in pages() {
        for block in blocks(&page, "toml") {
            let sandbox = Sandbox::empty();
            if block.contains("inherits") {
                sandbox.write("home/.config/magui/themes/mine.toml", block);
            }
            sandbox.write_config(if block.contains("inherits") { "theme = 'mine'" } else { block });
            let ran = sandbox.run(&["round-table", "--demo", "--rounds=1"]);
            assert_eq!(
                (ran.code, sandbox.run(&["config"]).code),
                (Some(0), Some(0)),
                "{}: {}",
                path.display(),
                ran.stderr
            );
        }
    }
}

#[test]
fn every_link_leads_somewhere() {
    let link = regex_lite::Regex::new(r"\]\(([^):#]*)(#[^)]*)?\)").unwrap();
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() { path.clone() } else { path.parent().unwrap().join(&found[1]) };
            let linked = String::from_utf8_lossy(&fs::read(&target).unwrap_or_else(|_| panic!("{}", target.display())))
                .to_lowercase();
            let anchor = |line: &str| {
                format!("#{}", line.trim_start_matches(['#', ' ']).replace(' ', "-").replace(['`', ',', '.'], ""))
            };
            let is_there = found.get(2).is_none_or(|wanted| linked.lines().any(|line| anchor(line) == wanted.as_str()));
            assert!(is_there, "{}: {}", path.display(), &found[0]);
        }
    }
}

/// With claude, codex and gemini as recordings of themselves. A recording is no review and no plan, so a command may
/// fail, but never for how it was written.
#[test]
fn every_example_command_runs() {
    for (path, page) in pages() {
        let lines: Vec<&str> = blocks(&page, "sh").into_iter().flat_map(str::lines).collect();
        let lines = lines
            .iter()
            .filter(|line| line.starts_with("magui ") || line.starts_with("mkdir ") || line.contains("| magui "));
        let sandbox = with_recorded_clis(blocks(&page, "toml").pop().filter(|block| !block.contains("inherits")));
        let table = sandbox.round_table(&[]);
        for line in lines {
            let mut script = line.replace(" RUN ", &format!(" {} ", text(&table["run"])));
            let is_elsewhere = ELSEWHERE.iter().any(|part| line.contains(part));
            if is_elsewhere {
                script = format!("{} --help", script.rsplit("| ").next().unwrap().split('#').next().unwrap());
            }
            let mut shell = std::process::Command::new(sandbox.path("bin/sh"));
            let magui = sandbox.command(&[]);
            shell.args(["-c", &script]).env_clear().envs(magui.get_envs().map(|(name, value)| (name, value.unwrap())));
            shell.current_dir(sandbox.path("project")).stdin(std::process::Stdio::null());
            if !is_elsewhere && LASTING.iter().any(|lasting| line.contains(lasting)) {
                let screen =
                    Terminal::open(&shell, 120, 36).until("anything", |screen| !screen.contents().trim().is_empty());
                assert!(!screen.starts_with("error:"), "{}: {line}\n{screen}", path.display());
            } else {
                let ran = Ran::from(shell.output().unwrap());
                assert!(matches!(ran.code, Some(0 | 1 | 3)), "{}: {line}\n{}", path.display(), ran.stderr);
            }
        }
    }
}

fn with_recorded_clis(config: Option<&str>) -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox
        .write_config(&format!("roster = ['claude', 'codex', 'gemini']\nretries = 0\n{}", config.unwrap_or_default()));
    sandbox.write("home/.claude.json", r#"{"mcpServers": {"sentry": {}, "docs": {}}}"#);
    for name in ["code.txt", "CHANGES.txt", "console.log"] {
        sandbox.write(&format!("project/{name}"), "changed\n");
    }
    for name in ["screenshot.png", "mockup.png"] {
        sandbox.write(&format!("project/{name}"), include_bytes!("../../docs/images/round-table.png"));
    }
    for cli in ["claude", "codex", "gemini"] {
        let recording = top().join(format!("tests/rig/recordings/{cli}-answer.jsonl"));
        let long_lived = r#"case "$*" in *--input-format* | *app-server* | *acp*) exit 1 ;; esac"#;
        sandbox.program(cli, &format!("#!/bin/sh\n{long_lived}\ncat >/dev/null\ncat '{}'", recording.display()));
    }
    std::os::unix::fs::symlink(MAGUI, sandbox.path("bin/magui")).unwrap();
    std::os::unix::fs::symlink(which::which("mkdir").unwrap(), sandbox.path("bin/mkdir")).unwrap();
    sandbox
}

#[test]
fn the_help_lists_the_commands_by_task() {
    let help = Sandbox::empty().run(&["--help"]).exits(0).stdout;
    has(&help, "Discuss and ask:\n  round-table");
    let others = help.split("\n\n").find(|part| part.starts_with("Other commands:")).unwrap();
    let others: Vec<&str> = others.lines().skip(1).filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(others, ["report", "completions", "man"]);
}
