//! The files that users write.

use crate::sandbox::Sandbox;
use crate::support::{has, lacks};

#[test]
fn a_wrong_key_or_value_gives_the_file_the_line_and_the_nearest_name() {
    for (config, place, hint) in [
        ("\nmodertor = 'ann'", "config.toml:2: unknown key `modertor`", "`moderator`"),
        ("[agents.a]\ncomand = 'x'", "config.toml:2: unknown key `comand`", "`command`"),
        ("[agents.a]\n\ncli = 'claud'", "config.toml:3: unknown name `claud`", "`claude`"),
        ("theme = 'grubox'", "config.toml:1: unknown theme `grubox`", "`gruvbox`"),
        ("[keys]\nster = 'e'", "config.toml:2: unknown name `ster`", "`steer`"),
        ("[keys]\nsteer = 'hyper-e'", "config.toml:2: unknown key `hyper-e`", "ctrl-s"),
        ("timeout = -1", "config.toml:1: -1 is not between", "config.example.toml"),
        ("roster = 'ann'", "config.toml:1: invalid type", "config.example.toml"),
    ] {
        let sandbox = Sandbox::empty();
        sandbox.write_config(config);
        let ran = sandbox.run(&["round-table", "Tabs?"]).exits(2);
        has(&ran.stderr, place);
        has(&ran.stderr, hint);
    }
}

#[test]
fn a_file_reads_the_same_with_a_bom_and_crlf() {
    let sandbox = Sandbox::table();
    let saved = format!("\u{feff}{}", sandbox.read("home/.config/magui/config.toml").replace('\n', "\r\n\r\n"));
    sandbox.write("project/other.toml", saved);
    sandbox.write_config("not even toml");
    sandbox.round_table(&["--config", "other.toml", "--rounds", "1"]);
    assert_eq!(sandbox.calls().len(), 6);
}

#[test]
fn the_example_parses_and_shows_every_key() {
    let example = include_str!("../../config.example.toml");
    let sandbox = Sandbox::empty();
    sandbox.write_config(example);
    sandbox.run(&["config"]).exits(0);
    // The error for a wrong key lists the right ones.
    for wrong in
        ["zzz = 1", "agents.a.zzz = 1", "agents.a.price.zzz = 1", "agents.a.quota.zzz = 1", "pipelines.a = [{zzz = 1}]"]
    {
        sandbox.write_config(wrong);
        for key in sandbox.run(&["config"]).exits(2).stderr.rsplit("he choices are ").next().unwrap().trim().split(", ")
        {
            assert!(example.contains(&format!("{key} = ")) || example.contains(&format!("[{key}")), "{key}");
        }
    }
}

#[test]
fn config_shows_where_each_value_came_from_and_no_secret() {
    let sandbox = Sandbox::table();
    sandbox.configure("timeout = 5\nretries = 1\n[agents.keyed]\ncommand = 'ann'\nenv = { KEY = 'hunter2' }");
    sandbox.write("project/magui.toml", "\ntimeout = 7");
    let shown = sandbox.run(&["config"]).exits(0).stdout;
    for (setting, source) in [
        ("timeout = 7", "project/magui.toml:2"),
        ("retries = 1", "config.toml:5"),
        ("theme = \"terminal\"", "built-in"),
    ] {
        assert!(shown.lines().any(|line| line.starts_with(setting) && line.ends_with(source)), "{setting} in\n{shown}");
    }
    lacks(&shown, "hunter2");
}

#[test]
fn config_set_keeps_the_files_comments_and_writes_nothing_wrong() {
    let sandbox = Sandbox::empty();
    let file = "home/.config/magui/config.toml";
    sandbox.write_config("# mine\r\ntimeout = 5 # short\r\n\r\n[agents.Claude] # the good one\r\nmodel = 'opus'\r\n");
    let changes = [
        ("timeout", "90"),
        ("moderator", "codex"),
        ("roster", "claude,codex"),
        ("agents.claude.model", "4.5"),
        ("agents.claude.tags.rust", "0.9"),
        ("agents.pi.enabled", "false"),
        ("agents.pi.priority", "2"),
    ];
    changes.iter().for_each(|(key, value)| _ = sandbox.run(&["config", "set", key, value]).exits(0));
    sandbox.run(&["config", "unset", "agents.pi.priority"]).exits(0);
    let expected = "# mine\ntimeout = 90 # short\nmoderator = \"codex\"\nroster = [\"claude\", \"codex\"]\n\n[agents.Claude] # the good one\nmodel = \"4.5\"\ntags = { rust = 0.9 }\n\n[agents.pi]\nenabled = false\n";
    assert_eq!(sandbox.read(file), expected.replace('\n', "\r\n"));

    for (key, value, told) in [
        ("timout", "5", "`timeout`"),
        ("timeout", "soon", "invalid type"),
        ("moderator", "codx", "`codex`"),
        ("agents.claude.tags.go", "7", "between 0 and 1"),
    ] {
        has(&sandbox.run(&["config", "set", key, value]).exits(2).stderr, told);
    }
    assert_eq!(sandbox.read(file), expected.replace('\n', "\r\n"));
    sandbox.run(&["config", "set", "--project", "agents.codex.model", "o3"]).exits(0);
    assert_eq!(sandbox.read("project/magui.toml"), "[agents.codex]\nmodel = \"o3\"\n");
}

#[test]
fn config_unset_keeps_the_comments_above() {
    let sandbox = Sandbox::empty();
    sandbox.write_config("# My file\nroster = [\n  'pi',\n]\n# Slow\ntimeout = 5 # s\n\n# Agents\n[agents.pi]\nmodel = 'x'\n[agents.qwen]\ntags = { a = 1, b = 1 }\n");
    for key in ["roster", "timeout", "agents.pi", "agents.qwen.tags.a"] {
        sandbox.run(&["config", "unset", key]).exits(0);
    }
    assert_eq!(
        sandbox.read("home/.config/magui/config.toml"),
        "# My file\n# Slow\n\n# Agents\n[agents.qwen]\ntags = { b = 1 }\n"
    );
}

#[test]
fn errors_suggest_only_what_is_near_and_use_plain_words() {
    let sandbox = Sandbox::empty();
    let refusal = |key, value| sandbox.run(&["config", "set", key, value]).exits(2).stderr;
    lacks(&refusal("moderator", "banana"), "did you mean");
    has(&refusal("agents.cladue.model", "opus"), "did you mean `claude`?");
    lacks(&refusal("agents.cladue.model", "opus"), "config.toml:");
    has(&refusal("timeout", "soon"), "expected a number");
}

#[test]
fn a_command_with_a_pipe_is_noted_and_one_that_lacks_its_model_is_refused() {
    let sandbox = Sandbox::table();
    sandbox.configure("[agents.piped]\ncommand = 'ann | cat'\n[agents.blank]\ncommand = 'ann -m {model}'");
    has(&sandbox.run(&["send", "piped", "Hi"]).exits(0).stderr, "its `|` is a plain argument");
    has(&sandbox.run(&["send", "blank", "Hi"]).exits(2).stderr, "no model is set");
}

#[test]
fn config_says_who_is_left_out_of_the_roster() {
    let sandbox = Sandbox::table();
    sandbox.write("project/magui.toml", "roster = ['ann', 'bob', 'codex']\nagents.bob.enabled = false");
    let shown = sandbox.run(&["config"]).exits(0).stdout;
    ["# Skipped Codex: `codex` is not on PATH", "# Skipped bob: it has enabled = false"]
        .iter()
        .for_each(|note| has(&shown, note));
    has(&sandbox.run(&["config", "--json"]).exits(0).json()[0]["notes"].to_string(), "Skipped Codex");
}
