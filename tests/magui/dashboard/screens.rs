//! A snapshot of each screen. `INSTA_UPDATE=always cargo test screens` writes them anew.

use regex_lite::{Captures, Regex};

use super::{AFTER_ROUND_1, AT_CAST, ESC, HAND_BACK};
use crate::sandbox::Sandbox;
use crate::support::Terminal;

const MARKDOWN: &str = "## Plan\n\nUse a **bounded** queue.\n\n1. Parse\n   - then `check`\n2. Draw 日本語\n\n```rust\nfn main() { run(1) }\n```\n\n| Option | Cost |\n|---|--:|\n| A | low |\n\n> Option A.";

pub fn small(sandbox: &Sandbox, args: &[&str]) -> Terminal {
    Terminal::open(&sandbox.command(args), 80, 24)
}

/// Times and paths are blanked, and keep their width.
#[track_caller]
pub fn snapshot(name: &str, terminal: &mut Terminal) {
    let screen: Vec<String> = terminal.screen().lines().map(|row| row.trim_end().to_owned()).collect();
    let times = Regex::new(r"\d\d:\d\d(:\d\d)?|\d+(\.\d)?s\b").unwrap();
    let screen =
        times.replace_all(&screen.join("\n"), |time: &Captures| time[0].replace(char::is_numeric, "0")).into_owned();
    let paths = Regex::new(r"(Transcript: |│ /).*").unwrap();
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, paths.replace_all(&screen, "$1…"));
    });
}

#[test]
fn a_round_table_from_start_to_end() {
    let sandbox = Sandbox::table();
    sandbox.write("project/answer", MARKDOWN);
    sandbox.agent("ann", "cat answer");
    sandbox.agent("bob", "hold bob; echo 'Spaces, always.'");
    sandbox.agent("cy", "hold cy; echo 'Tabs, for the sake of readers.'");
    let mut terminal = small(&sandbox, &["round-table", "Tabs or spaces?"]);
    snapshot("cast", terminal.see(AT_CAST));
    terminal
        .press("c")
        .see("g go on")
        .until("two that are asked", |screen| screen.contents().matches("● asked").count() == 2);
    snapshot("mid_round", &mut terminal);
    sandbox.release("bob");
    terminal
        .see("Spaces, always.")
        .see("✓ done")
        .until("one left", |screen| screen.contents().matches("✓ done").count() == 3);
    sandbox.release("cy");
    snapshot("between_rounds", terminal.see(AFTER_ROUND_1));
    for (name, keys, shown) in [
        ("steer", "sThink of\x1b[13;2uthe cost", "the cost"),
        ("message", "2t", "Message to bob"),
        ("search", "1/option", "/option"),
        ("help", "?", "Steer everyone"),
        ("log", "L", "Event log"),
        ("positions", "p", "Moved because"),
        ("themes", "T", "high-contrast"),
        ("leave", "q", "The run is live"),
    ] {
        snapshot(name, terminal.press(keys).see(shown));
        terminal.press(ESC).see_no(shown).press("\x1b[F");
    }
    snapshot("markdown_zoomed", terminal.press("z").see("3 hidden"));
    terminal.press("z");
    for (name, cols, rows) in [("cramped", 40, 12), ("wide", 140, 40)] {
        terminal
            .resize(cols, rows)
            .until("the new width", |screen| screen.cell(1, cols - 1).is_some_and(|cell| cell.contents() == "╮"));
        snapshot(name, terminal.see("? help"));
    }
    snapshot("ended", terminal.press("x").see("Transcript: "));
}

#[test]
fn panes_in_each_layout() {
    let sandbox = Sandbox::empty();
    let mut terminal =
        small(&sandbox, &["panes", "--cmd=echo one; cat", "--cmd=echo two", "--cmd=exit 3", "--cmd=cat"]);
    snapshot("panes_grid", terminal.see("│one").see("│two").see("✓ exited").see("✗ exited 3").see("● running"));
    snapshot("panes_columns", terminal.press(HAND_BACK).press("l").see("Layout: columns"));
    snapshot("panes_main", terminal.press("l").see("Layout: main"));
    snapshot("panes_add", terminal.press("o").see("New pane"));
}

#[test]
fn home() {
    let sandbox = Sandbox::table();
    snapshot("home", small(&sandbox, &[]).see("Workflow").press("A new topic").see("A new topic"));
}

#[test]
fn a_diff() {
    let sandbox = Sandbox::table();
    sandbox.write("project/main.rs", "fn main() {\n    old();\n}\n");
    sandbox.program(
        "setup",
        "#!/bin/sh\ngit init -q && git add . && git -c user.name=A -c user.email=a@b commit -qm first",
    );
    sandbox.agent("ann", r"printf 'fn main() {\n    new(1);\n}\n' > main.rs; echo notes > new.txt; echo Changed.");
    sandbox.configure("[agents.setup]\ncommand = 'sh -c \"setup; echo ok\"'");
    sandbox.run(&["send", "setup", "Go"]).exits(0);
    snapshot(
        "diff",
        small(&sandbox, &["send", "ann", "Change it", "--edit"])
            .see("q leave")
            .see_no("d detach")
            .press("v")
            .see("main.rs  +1 -1"),
    );
}
