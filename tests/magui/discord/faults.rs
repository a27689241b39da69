//! A room, held to the faults that `every` holds each other workflow to.

use rustix::process::Signal;
use serde_json::json;

use super::Server;
use crate::sandbox::signal;
use crate::support::discord::OLGA;
use crate::support::{has, text, until};

#[test]
fn a_failure_is_never_posted_as_an_answer() {
    let server = Server::running();
    let (discord, room) = (&server.discord, server.room(json!({})));
    discord.enter(OLGA, room, "run echo Fine.; exit 1");
    has(discord.offered(room, "Try again").text(), "gave no answer: exit code 1");
    server.exchange(room, "run exit 0", "gave no answer: the answer was empty");
    assert!(discord.all_in(room).iter().all(|post| post.text() != "Fine."));
}

#[test]
fn a_usage_limit_is_told_and_not_tried_again_unasked() {
    let server = Server::running();
    server.exchange(server.room(json!({})), "run echo 'usage limit reached' >&2; exit 1", "usage limit reached");
    assert_eq!(server.sandbox.calls(), ["polly turn/1"]);
}

#[test]
fn a_long_message_arrives_whole_and_stdin_ends() {
    let server = Server::running();
    server.sandbox.agent("polly", "cat > /dev/null; echo Read.");
    let long = "x語 ".repeat(60_000) + "end";
    server.exchange(server.room(json!({})), &long, "Read.");
    assert!(server.sandbox.whole_prompt("polly", "turn/1").ends_with(&long));
}

#[test]
fn quiet_is_not_done_and_the_last_turns_answer_is_not_given_again() {
    let server = Server::running();
    let (discord, room) = (&server.discord, server.room(json!({})));
    server.exchange(room, "one", "heard: one");
    discord.enter(OLGA, room, "run hold begin; echo Working; hold end; echo ANSWER");
    server.sandbox.called("polly turn/2");
    for moment in ["begin", "end"] {
        has(&discord.plain(OLGA, room, "status"), "Conversation: working");
        server.sandbox.release(moment);
    }
    assert_eq!(discord.posted(room, "ANSWER").text(), "Working\nANSWER");
    assert_eq!(["heard: one", "Working"].map(|words| discord.count(room, words)), [1, 1]);
}

#[test]
fn nothing_survives_an_interruption_a_reset_a_crash_or_a_timeout() {
    let server = Server::running();
    let (discord, sandbox, room) = (&server.discord, &server.sandbox, server.room(json!({})));
    let stubborn = "run trap '' TERM HUP; sleep 999 & wait";
    for ending in ["interrupt", "reset", "crash"] {
        discord.enter(OLGA, room, stubborn);
        until("an agent's child", || !sandbox.running("sleep 999").is_empty());
        match ending {
            "crash" => signal(sandbox.host().unwrap(), Signal::KILL),
            command => _ = discord.plain(OLGA, room, command),
        }
        until(ending, || sandbox.running("sleep 999").is_empty() && sandbox.running("bin/polly").is_empty());
        if ending == "reset" {
            until("the host's end", || sandbox.running(" host ").is_empty());
        }
    }
    sandbox.configure("retries = 0\ntimeout = 0.2");
    server.exchange(server.room(json!({"name": "hasty"})), stubborn, "gave no answer");
    until("the agent's end", || sandbox.running("sleep 999").is_empty());
}

#[test]
fn the_users_settings_and_a_failed_agents_files_outlive_the_run_and_its_removal_is_told() {
    let mut server = Server::prepared();
    let settings = [".claude/settings.json", ".codex/config.toml"].map(|name| format!("home/{name}"));
    settings.iter().for_each(|path| server.sandbox.write(path, "\n"));
    server.sandbox.configure("idle_timeout = 0.2");
    server.restart();
    let (sandbox, room) = (&server.sandbox, server.room(json!({})));
    server.exchange(room, "run echo my PIN > left.txt; exit 1", "gave no answer");
    until("the host's end", || sandbox.running(" host ").is_empty());

    sandbox.run(&["rm", text(&sandbox.newest()["run"])]).exits(0);
    server.discord.posted(room, "The conversation was deleted");
    assert_eq!(sandbox.files_with("my PIN"), [""; 0]);
    assert!(server.workspace(room).join("left.txt").exists());
    assert!(settings.iter().all(|path| sandbox.read(path) == "\n"));
    server.exchange(room, "anew", "heard: anew");
}
