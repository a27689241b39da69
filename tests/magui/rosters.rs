//! Where a roster comes from, and who is left in it.

use serde_json::{Value, json};

use crate::sandbox::{PANELIST, Sandbox};
use crate::support::{has, lacks, text, turn};

/// A sandbox with programs under the names of real CLIs. They answer only `--version`.
pub fn with_clis(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::empty();
    names.iter().for_each(|name| sandbox.program(name, "#!/bin/sh\n[ \"$1\" = --version ] && echo 'version 1.2.3'"));
    sandbox
}

/// The names at the table, moderator first. A budget of no calls ends the run as soon as they are seated.
fn seated(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let run = sandbox.run(&[&["round-table", "Tabs?", "--json", "--max-calls=0"], flags].concat()).exits(1).json();
    run["seats"].as_array().unwrap().iter().map(|seat| text(&seat["name"]).to_owned()).collect()
}

fn roster(sandbox: &Sandbox) -> Value {
    sandbox.run(&["status", "--json"]).exits(0).json()["roster"].take()
}

fn set(sandbox: &mut Sandbox, vars: &[(&str, &str)]) {
    sandbox.vars.extend(vars.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
}

#[test]
fn each_source_of_a_roster_gives_way_to_the_one_before_it() {
    let mut sandbox = with_clis(&["codex", "gemini", "pi", "qwen", "kimi", "copilot"]);
    sandbox.write("project/.git/HEAD", "");
    sandbox.write("project/deep/file", "");
    assert_eq!(roster(&sandbox), json!(["codex", "gemini", "pi", "qwen", "copilot", "kimi"]));
    set(&mut sandbox, &[("AGENT_MINE", "kimi --yolo")]);
    assert_eq!(roster(&sandbox), json!(["mine"]));
    for (file, contents, agent) in [
        ("home/.claude/CLAUDE.md", "## Multi-Agents\n- copilot", "copilot"),
        ("home/.config/magui/config.toml", "roster = ['qwen']", "qwen"),
        ("project/AGENTS.md", "## Multi-Agents\n- pi", "pi"),
        ("project/CLAUDE.md", "\u{feff}## MULTI-AGENTS\r\n\r\n* `Gemini` # cheap\r\n", "gemini"),
        ("project/magui.toml", "roster = ['codex']", "codex"),
    ] {
        sandbox.write(file, contents);
        assert_eq!(
            sandbox.run(&["-C", "deep", "status", "--json"]).exits(0).json()["roster"],
            json!([agent]),
            "{file}"
        );
    }
    assert_eq!(seated(&sandbox, &["--agents", "kimi,pi"]), ["Kimi", "Kimi", "Pi"]);
}

#[test]
fn a_claude_md_list_seats_claude_too_and_a_missing_cli_is_skipped_with_a_note() {
    let sandbox = with_clis(&["claude", "opencode", "qwen"]);
    let list =
        "## Multi-Agents\n- opencode: zai/glm-5\n- opencode: kimi-k2.5\n- qwen: qwen3.5-plus\n- codex\n- aider\n";
    sandbox.write("project/CLAUDE.md", list);
    assert_eq!(
        seated(&sandbox, &[]),
        ["Claude", "Claude", "OpenCode (GLM-5)", "OpenCode (Kimi-K2.5)", "Qwen (Qwen3.5-Plus)"]
    );
    let warnings = sandbox.newest()["warnings"].to_string();
    ["Skipped Codex: `codex` is not on PATH", "unknown agent `aider`"].iter().for_each(|note| has(&warnings, note));

    for (skip, left) in
        [("CLAUDE", 3), ("opencode", 2), ("GLM-5", 3), ("zai/glm-5", 3), ("opencode (kimi-k2.5)", 3), ("codex", 4)]
    {
        assert_eq!(seated(&sandbox, &["--skip", skip]).len(), 1 + left, "{skip}");
    }
    has(
        &sandbox.run(&["round-table", "Tabs?", "--skip", "gemini"]).exits(2).stderr,
        "opencode:zai/glm-5 (OpenCode (GLM-5))",
    );
    std::fs::rename(sandbox.path("project/CLAUDE.md"), sandbox.path("project/AGENTS.md")).unwrap();
    lacks(&roster(&sandbox).to_string(), "claude");
}

#[test]
fn a_skipped_agent_does_not_moderate_either() {
    let sandbox = with_clis(&["claude", "codex", "gemini"]);
    sandbox.write_config("moderator = 'claude'\nagents.gemini.priority = 9");
    assert_eq!(seated(&sandbox, &[])[0], "Claude");
    assert_eq!(seated(&sandbox, &["--skip", "claude"]), ["Gemini", "Codex", "Gemini"]);
    has(
        &sandbox.run(&["round-table", "Tabs?", "--skip=claude", "--skip=codex", "--skip=gemini"]).exits(2).stderr,
        "no agent in the roster from",
    );
}

#[test]
fn entries_and_model_flags_of_other_tools_work() {
    let sandbox = with_clis(&["claude", "codex", "opencode", "cc-kimi"]);
    let entries = "kimi:kimi-code,fast:codex:gpt-5,opencode:ollama/qwen3:8b";
    assert_eq!(seated(&sandbox, &["--agents", entries])[1..], ["kimi", "fast (GPT-5)", "OpenCode (Qwen3:8b)"]);
    assert_eq!(sandbox.newest()["seats"][3]["agent"], "opencode:ollama/qwen3:8b");
    assert_eq!(
        seated(&sandbox, &["--claude=opus", "--models=codex:o3"]),
        ["Claude (Opus)", "Claude (Opus)", "Codex (O3)"]
    );
    has(&sandbox.run(&["round-table", "Tabs?", "--agents", "claud"]).exits(2).stderr, "did you mean `claude`");
    has(&sandbox.run(&["round-table", "Tabs?", "--agents", "claude:--yolo"]).exits(2).stderr, "not a model's name");
    has(&sandbox.run(&["round-table", "Tabs?", "--agents", "a:claude,a:codex"]).exits(2).stderr, "is taken");
}

#[test]
fn only_the_clis_that_are_set_up_are_seated_by_default() {
    let sandbox = with_clis(&["claude", "codex", "opencode"]);
    assert_eq!(roster(&sandbox), json!(["claude", "codex"]));
    sandbox.write("home/.codex/auth.json", r#"{"tokens": {}}"#);
    assert_eq!(roster(&sandbox), json!(["codex"]));
}

#[test]
fn unrelated_variables_never_become_agents() {
    let mut sandbox = with_clis(&["claude", "test"]);
    sandbox.agent("mine", PANELIST);
    let noise = [
        ("AGENT_ID", "12"),
        ("AGENT_TOOLSDIRECTORY", "/opt"),
        ("AGENT_NAME", "claude"),
        ("AGENT_JOBNAME", "test it"),
        ("AGENT_SHELL", "sh"),
        ("AGENT_X", "/bin/cat"),
        ("AGENT_", "mine"),
        ("AGENT_PROVIDER", "claude"),
        ("AGENT_BACKEND", "codex"),
        ("AGENT_CLI", "claude"),
        ("AGENT_DEFAULT_ENGINE", "claude"),
    ];
    set(&mut sandbox, &noise);
    assert_eq!(roster(&sandbox), json!(["claude"]));

    set(
        &mut sandbox,
        &[("AGENT_HELPER", "mine --fast"), ("AGENT_HELPER_PROMPT", "Be brief."), ("AGENT_HELPER_RESUME", "mine")],
    );
    assert_eq!(turn(&sandbox.round_table(&["--rounds=1"]), "round/1", "helper")["status"], "ok");
    assert!(sandbox.whole_prompt("helper", "cast").starts_with("<instructions>\nBe brief.\n"));
}

#[test]
fn a_team_is_a_named_roster() {
    let sandbox = Sandbox::table();
    sandbox.run(&["team", "create", "pair", "bob,cy", "--moderator", "ann"]).exits(0);
    has(&sandbox.run(&["team", "create", "PAIR", "ann"]).exits(2).stderr, "--force");
    has(&sandbox.run(&["team", "create", "typo", "bbo"]).exits(2).stderr, "`bob`");
    assert_eq!(sandbox.run(&["team", "show", "Pair", "--json"]).exits(0).json()["members"], json!(["bob", "cy"]));
    has(&sandbox.run(&["team", "list"]).exits(0).stdout, "pair  bob, cy  ann");
    assert_eq!(seated(&sandbox, &["--team", "pair"]), ["ann", "bob", "cy"]);
    sandbox.run(&["team", "destroy", "pair"]).exits(0);
    has(&sandbox.run(&["round-table", "Tabs?", "--team", "pair"]).exits(2).stderr, "unknown team");
}

#[test]
fn doctor_says_how_to_mend_each_problem_and_runs_no_command_agent() {
    let sandbox = Sandbox::table();
    has(&sandbox.run(&["doctor"]).exits(0).stdout, "No problems found.");
    sandbox.program("pi", "#!/bin/sh\necho 'needs a newer Node' >&2; exit 1");
    sandbox.write("project/magui.toml", "roster = ['ann', 'codex', 'pi']");
    let told = sandbox.run(&["doctor"]).exits(1).stdout;
    [
        "Codex is not installed\n  To fix it: run `npm install -g @openai/codex`",
        "Pi does not start: needs a newer Node\n  To fix it: put a current Node",
    ]
    .iter()
    .for_each(|part| has(&told, part));
    sandbox.write("project/magui.toml", "rooster = []");
    let told = sandbox.run(&["doctor"]).exits(1).stdout;
    has(&told, "magui.toml:1: unknown key `rooster`");
    assert_eq!(told.matches("To fix it").count(), 1, "{told}");
    sandbox.write("project/magui.toml", "");
    sandbox.configure("[agents.zed]\ncommand = 'olama run q'");
    has(&sandbox.run(&["doctor"]).exits(1).stdout, "zed is not installed");
    assert_eq!(sandbox.calls(), [""; 0]);
}

#[test]
fn the_checks_run_in_parallel() {
    let sandbox = Sandbox::empty();
    for (name, other) in [("pi", "qwen"), ("qwen", "pi")] {
        sandbox.program(
            name,
            &format!("#!/bin/sh\n: > $SANDBOX/{name}; until [ -e $SANDBOX/{other} ]; do sleep 0.01; done; echo 4.5.6"),
        );
    }
    assert_eq!(sandbox.run(&["agents"]).exits(0).stdout.matches("4.5.6").count(), 2);
}

#[test]
fn a_list_is_read_as_people_write_it_or_else_reported() {
    let sandbox = with_clis(&["codex", "gemini", "pi"]);
    let status = |list: &str| {
        sandbox.write("project/CLAUDE.md", format!("## Multi-Agents\n{list}"));
        sandbox.run(&["status", "--json"]).exits(0).json()
    };
    assert_eq!(status("- codex, gemini")["roster"], json!(["codex", "gemini"]));
    assert_eq!(status("- Gemini CLI")["roster"], json!(["gemini"]));
    has(&status("- Be brief at all times")["roster_notes"].to_string(), "CLAUDE.md names no agent");
    assert_eq!(status("- Never use codex, gemini")["roster"], json!([]));
    has(&sandbox.run(&["round-table", "Tabs?"]).exits(2).stderr, "Skipped \"Never use codex, gemini\"");
}

#[test]
fn doctor_finds_a_script_that_cannot_be_run() {
    let sandbox = Sandbox::table();
    sandbox.program("ann", "#!/bin/sh\r\necho hello\r\n");
    std::fs::remove_file(sandbox.path("bin/bob")).unwrap();
    sandbox.write("bin/bob", "#!/bin/sh\necho hello");
    let told = sandbox.run(&["doctor"]).exits(1).stdout;
    ["ann is a script saved with CRLF", "bob is not executable\n  To fix it: run `chmod +x /"]
        .iter()
        .for_each(|part| has(&told, part));
}

#[test]
fn a_sentence_in_the_wrong_place_gets_a_tip() {
    let sandbox = Sandbox::table();
    has(&sandbox.run(&["round-table", "Tabs", "or", "spaces"]).exits(2).stderr, "in quotes");
    has(&sandbox.run(&["Is 91 prime?"]).exits(2).stderr, "`magui ask`");
}

#[test]
fn json_prints_one_object_for_a_workflow_that_cannot_start() {
    let sandbox = Sandbox::table();
    for (flag, told) in
        [("--agents=nobody", "unknown agent"), ("--rounds=x", "invalid value"), ("--config=gone", "no file")]
    {
        let run = sandbox.run(&["round-table", "Tabs?", "--json", flag]).exits(2).json();
        assert_eq!(
            (text(&run["workflow"]), text(&run["status"]), &run["turns"]),
            ("round-table", "failed", &json!([]))
        );
        has(text(&run["error"]), told);
    }
}
