//! What the user is asked, and what is remembered.

use super::{Machine, Server, failed};
use crate::support::{Terminal, has, lacks};

fn open(machine: &Machine, scripts: &[&str]) -> Terminal {
    machine.give(scripts);
    machine.sandbox.open(&["send", "runner", "Go", "--edit"])
}

#[test]
fn allowing_a_port_this_time_covers_one_command() {
    let (machine, server) = (Machine::new("auto"), Server::start());
    let twice = format!("{0}; {0}", server.fetch());
    let mut terminal = open(&machine, &[&twice, &format!("true second; {}", server.fetch())]);
    terminal.see(&format!("wants to reach port {}", server.port)).see("needs you").press("a");
    terminal.see("true second").press("R").see("✓ done");
    assert_eq!(server.requests().len(), 2);
    failed(&machine.output(1));
}

#[test]
fn allowing_a_port_for_the_run_covers_later_commands_and_no_later_run() {
    let (machine, server) = (Machine::new("landlock"), Server::start());
    open(&machine, &[&server.fetch(), &server.fetch()]).see("A for this run").press("A").see("✓ done");
    assert_eq!(server.requests().len(), 2);
    machine.edit([&server.fetch()]);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn allowing_a_port_for_the_project_lasts_until_it_is_revoked() {
    let (machine, server) = (Machine::new("auto"), Server::start());
    open(&machine, &[&server.fetch()]).see("P for this project").press("P").see("✓ done");
    has(&machine.edit([&server.fetch()])[0], "served");
    has(&machine.sandbox.run(&["doctor"]).stdout, &format!("This project may reach port {}", server.port));
    machine.sandbox.run(&["trust", "--revoke"]).exits(0);
    failed(&machine.edit([&server.fetch()])[0]);
}

#[test]
fn a_refusal_is_asked_for_once() {
    let (machine, server) = (Machine::new("auto"), Server::start());
    open(&machine, &[&server.fetch(), &server.fetch()]).see("R refuse").press("R").see("✓ done");
    has(&machine.output(1), "did not let it reach");
}

#[test]
fn a_projects_sandbox_table_needs_trust() {
    let (machine, server) = (Machine::new("auto"), Server::start());
    machine.sandbox.write("project/magui.toml", format!("[sandbox]\nports = [{}]", server.port));
    has(&machine.sandbox.run(&["send", "runner", "Go"]).exits(2).stderr, "sandbox.ports");
    machine.sandbox.run(&["trust"]).exits(0);
    has(&machine.edit([&server.fetch()])[0], "served");
}

#[test]
fn a_forbidden_command_is_not_run() {
    let machine = Machine::new("auto");
    machine.sandbox.write("project/.claude/settings.json", r#"{"permissions": {"deny": ["Bash(touch:*)"]}}"#);
    has(&machine.edit(["true && touch made"])[0], "rules forbid it");
    assert!(!machine.sandbox.path("project/made").exists());
}

#[test]
fn a_long_command_can_be_read_to_its_end_before_it_is_allowed() {
    let machine = Machine::new("auto");
    machine.sandbox.write("project/.claude/settings.json", r#"{"permissions": {"ask": ["Bash(touch:*)"]}}"#);
    let mut terminal = open(&machine, &[&format!("{}touch the-last-line", "true\n".repeat(200))]);
    terminal.see("V shows all").press("V").see("Question").press("\x1b[F").see("touch the-last-line");
    assert!(!machine.sandbox.path("project/the-last-line").exists());
    terminal.press("a").see("✓ done");
    assert!(machine.sandbox.path("project/the-last-line").exists());
}

#[test]
fn a_long_command_that_wants_a_port_can_be_read_to_its_end() {
    let (machine, server) = (Machine::new("auto"), Server::start());
    let mut terminal = open(&machine, &[&format!("{}\n{}true the-last-line", server.fetch(), "true\n".repeat(200))]);
    terminal.see("V shows all").press("V").see("Question").press("\x1b[F").see("true the-last-line");
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn doctor_names_the_sandbox_and_how_to_get_the_stronger_one() {
    let machine = Machine::new("auto");
    let report = machine.sandbox.run(&["doctor"]).stdout;
    has(&report, "made with bubblewrap");
    lacks(&report, "stronger");
    std::fs::remove_file(machine.sandbox.path("bin/bwrap")).unwrap();
    let report = machine.sandbox.run(&["doctor"]).stdout;
    ["made with Landlock", "install the package `bubblewrap`"].iter().for_each(|part| has(&report, part));
}

#[test]
fn a_bubblewrap_that_confines_nothing_is_not_used() {
    let machine = Machine::new("bubblewrap");
    std::fs::remove_file(machine.sandbox.path("bin/bwrap")).unwrap();
    machine.sandbox.program("bwrap", "#!/bin/sh\nwhile [ \"$2\" != sandbox-helper ]; do shift; done\nexec \"$@\"");
    let report = machine.sandbox.run(&["doctor"]).stdout;
    ["There is no sandbox", "a command could read a file outside it"].iter().for_each(|part| has(&report, part));
}
