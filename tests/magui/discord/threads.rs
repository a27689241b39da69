use serde_json::json;

use super::Server;
use crate::sandbox::PANELIST;
use crate::support::discord::{LOBBY, MAX, OLGA};
use crate::support::{has, until};

#[test]
fn a_round_table_is_steered_by_buttons_and_by_the_dashboard_at_once() {
    let mut server = Server::running();
    server.sandbox.agent("cy", &format!("[ $MAGUI_STEP = round/2 ] && hold second\n{PANELIST}"));
    let thread = server.discord.open(OLGA, LOBBY, "round-table", json!({"topic": "--help @everyone: tabs?"}));
    assert_eq!(server.discord.world().channels[&thread]["name"], "round-table: --help @everyone: tabs?");
    let cast = server.discord.posted(thread, "Start with these roles?");
    assert_eq!(cast.labels(), ["Continue", "Steer", "Edit", "Recast", "Stop"]);
    ["Continue", "Steer", "Stop"].iter().for_each(|label| {
        has(&server.discord.reply_to(&server.discord.press(MAX, &cast, label)), "not allowed");
    });
    server.discord.fill_in(OLGA, &cast, "Edit", |draft| draft.replace("Cook", "Baker"));
    server.discord.offered(thread, "Edited · olga");
    server.discord.press(OLGA, &server.discord.offered(thread, "Continue"), "Continue");
    has(server.discord.posted(thread, "words of ann in round/1").text(), "ann · Baker");
    let gate = server.discord.posted(thread, "Next: Question after synthesis/1?");
    assert_eq!(gate.labels(), ["Continue", "Steer", "Stop"]);

    server.restart();
    let (discord, sandbox) = (&server.discord, &server.sandbox);
    let mut terminal = sandbox.open(&["attach"]);
    terminal.see("Next: Question after synthesis/1?");
    discord.fill_in(OLGA, &gate, "Steer", |_| "Think of cost.".to_owned());
    terminal.see("Think of cost.");
    discord.posted(thread, "words of ann in round/2");
    has(&sandbox.prompt("ann", "round/2"), "Think of cost.");
    has(&discord.reply_to(&discord.press(OLGA, &gate, "Continue")), "out of date");
    discord.fill_in(OLGA, &discord.posted(thread, "⏳ **Round 2**"), "Steer", |_| "And of speed.".to_owned());
    discord.posted(thread, "And of speed.");
    sandbox.release("second");

    discord.posted(thread, "Next: Question after synthesis/2?");
    terminal.see("Next: Question after synthesis/2?");
    terminal.press("c");
    let last = discord.posted(thread, "Next: Question after synthesis/3?");
    assert_eq!(discord.posted(thread, "Next: Question after synthesis/2?").labels(), ["Continued"]);
    has(&sandbox.prompt("ann", "round/3"), "And of speed.");
    discord.press(OLGA, &last, "Stop");
    discord.posted(thread, "The final summary.");
    has(&String::from_utf8_lossy(&discord.posted(thread, "The run is stopped").files[0].1), "words of cy in round/3");
    discord.offered(thread, "Stopped · olga");
    assert_eq!(discord.count(thread, "words of bob in round/1"), 1);
}

#[test]
fn buttons_wake_a_run_that_was_let_go_and_stop_one_in_mid_round() {
    let mut server = Server::prepared();
    server.sandbox.configure("idle_timeout = 0.2");
    server.sandbox.agent("bob", "hold never");
    server.restart();
    let (discord, sandbox) = (&server.discord, &server.sandbox);
    let thread = discord.open(OLGA, LOBBY, "round-table", json!({"topic": "Tabs?", "agents": "ann, bob", "rounds": 3}));
    let cast = discord.offered(thread, "Continue");
    until("the host's end", || sandbox.running(" host ").is_empty());
    discord.press(OLGA, &cast, "Continue");
    discord.posted(thread, "words of ann in round/1");
    discord.press(OLGA, &discord.posted(thread, "⏳ **Round 1**"), "Stop");
    discord.posted(thread, "The run is stopped");
    assert_eq!((discord.count(thread, "Start with these roles?"), sandbox.count("cy round/1")), (1, 0));
}

#[test]
fn ask_takes_follow_ups_in_a_rooms_workspace_and_tells_of_failures() {
    let server = Server::running();
    server.sandbox.agent("ann", "echo \"ann is in $PWD at $MAGUI_STEP\"");
    server.sandbox.agent("cy", "echo 'cy broke' >&2; exit 1");
    let (discord, room) = (&server.discord, server.room(json!({"path": "app"})));
    has(&discord.command(OLGA, room, "ask", json!({"question": "Why?", "agents": "nobody"})), "unknown agent `nobody`");
    has(&discord.command(OLGA, room, "review-pr", json!({"pr": "--run-checks"})), "⚠️");
    assert_eq!(discord.world().channels.len(), 2);

    let thread = discord.open(OLGA, room, "ask", json!({"question": "-"}));
    discord.posted(thread, "workspace/app");
    has(discord.posted(thread, "cy gave no answer").text(), "cy broke");
    discord.fill_in(OLGA, &discord.offered(thread, "Follow up"), "Follow up", |_| "And then?".to_owned());
    until("the follow-up's gate", || discord.count(thread, "Finish here, or follow up?") == 2);
    has(&server.sandbox.prompt("bob", "answer"), "And then?");
    discord.press(OLGA, &discord.offered(thread, "Finish"), "Finish");
    assert_eq!(discord.posted(thread, "The run is done").files[0].0, "result.md");
}

#[test]
fn the_relay_does_not_read_again_what_it_has_read() {
    let server = Server::running();
    let (discord, sandbox) = (&server.discord, &server.sandbox);
    let thread = discord.open(OLGA, LOBBY, "round-table", json!({"topic": "Tabs?", "agents": "ann, bob"}));
    discord.offered(thread, "Continue");

    // Whoever reads the first line from now on fails.
    let mut journal = std::fs::File::options().write(true).open(server.journal()).unwrap();
    std::io::Write::write_all(&mut journal, b"!").unwrap();
    crate::sandbox::signal(sandbox.host().unwrap(), rustix::process::Signal::TERM);
    discord.offered(thread, "Resume");
}
