//! Who may turn the web on, and what is said of an agent that cannot do as it is asked.

use crate::sandbox::Sandbox;
use crate::support::has;

#[test]
fn the_header_says_when_the_web_is_on() {
    Sandbox::table().open(&["ask", "Why?", "--web"]).see("web on");
}

#[test]
fn a_project_cannot_turn_the_web_on_without_trust() {
    let sandbox = Sandbox::table();
    sandbox.write("project/magui.toml", "web = true");
    has(&sandbox.run(&["ask", "Why?"]).exits(2).stderr, "web = true");
}

#[test]
fn an_agent_whose_effort_cannot_be_set_is_named() {
    let sandbox = Sandbox::table();
    sandbox.write_config("[agents.ann]\ncommand = 'ann'\neffort = 'High'");
    has(&sandbox.run(&["send", "ann", "Why?"]).exits(0).stderr, "magui cannot set the effort of ann");
}
