//! A room, held to the crashes that `every` holds each other workflow to, and to its bot's own.

use std::fs;
use std::time::Instant;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::Server;
use crate::all_workflows::crashes::{assert_no_answer_is_asked_for_again, with_files_up_to};
use crate::sandbox::signal;
use crate::support::discord::{MAX, OLGA, RITA, ROLE};
use crate::support::{has, lacks, until};

impl Server {
    /// A room that has had a turn for each message, with nothing of it left running.
    fn after(messages: &[&str]) -> (Self, u64) {
        let mut server = Self::running();
        let room = server.room(json!({}));
        messages.iter().for_each(|message| _ = server.exchange(room, message, &format!("heard: {message}")));
        server.sandbox.reaches("waiting");
        server.kill_all();
        (server, room)
    }

    /// Starts the bot on a disk that has room for so many more bytes of the journal.
    fn restart_with_room_for(&mut self, bytes: usize) {
        // Blank lines make the journal the one file that meets the limit.
        let padded = "\n".repeat(1 << 20) + &fs::read_to_string(self.journal()).unwrap();
        fs::write(self.journal(), &padded).unwrap();
        self.restart_as(with_files_up_to(padded.len() + bytes, self.sandbox.command(&["discord"])));
    }
}

#[test]
fn cut_at_any_line_it_answers_each_message_that_it_has_once() {
    let (server, _) = Server::after(&["one", "two"]);
    let (sandbox, journal) = (&server.sandbox, server.journal());
    let recorded = fs::read_to_string(&journal).unwrap();
    let lines: Vec<&str> = recorded.split_inclusive('\n').collect();
    for cut in 0..lines.len() {
        let kept = lines[..cut].concat();
        fs::write(&journal, format!("{kept}{}", &lines[cut][..20])).unwrap();
        sandbox.write("calls", "");
        let run = sandbox.run(&["resume", "--json"]).exits(2).json();
        let (messages, answered) = (kept.matches("\"steered\"").count(), kept.matches("\"call_ended\"").count());
        let answers: Vec<&Value> = run["turns"].as_array().unwrap().iter().map(|turn| &turn["text"]).collect();
        assert_eq!(answers, ["polly heard: one", "polly heard: two"][..messages], "cut at line {cut}");
        assert_eq!(sandbox.calls().len(), messages - answered, "cut at line {cut}");
    }
}

#[test]
fn a_journal_that_lost_what_was_posted_does_not_silence_the_room() {
    let (mut server, room) = Server::after(&["one", "two", "three"]);
    let recorded = fs::read_to_string(server.journal()).unwrap();
    fs::write(server.journal(), &recorded[..recorded.find("\"text\":\"two\"").unwrap()]).unwrap();
    server.restart();
    server.exchange(room, "four", "heard: four");
    assert_eq!(server.discord.count(room, "heard: one"), 1);
}

/// `tests/soak` asks for more kills.
#[test]
fn killed_at_random_moments_it_loses_and_repeats_nothing() {
    let undisturbed = Server::running();
    let (room, began) = (undisturbed.room(json!({})), Instant::now());
    undisturbed.exchange(room, "hello", "heard: hello");
    let usual = began.elapsed();
    for seed in 0..std::env::var("MAGUI_KILLS").map_or(4, |kills| kills.parse().unwrap()) {
        let (mut server, victim) = (Server::running(), ["host", "bot", "agent", "all"][seed % 4]);
        let (room, case) = (server.room(json!({"autosend": true})), format!("seed {seed}, killing the {victim}"));
        server.discord.say(OLGA, room, "hello");
        // The moment is the point of this test, so here alone it is a time and not a condition.
        std::thread::sleep(usual.mul_f64(fastrand::Rng::with_seed(seed as u64).f64()));
        match victim {
            "host" => server.sandbox.host().into_iter().for_each(|pid| signal(pid, Signal::KILL)),
            "agent" => server.sandbox.running("bin/polly").into_iter().for_each(|pid| signal(pid, Signal::KILL)),
            "bot" => server.restart(),
            _ => {
                server.kill_all();
                server.restart();
            }
        }

        // Olga does what the bot offers, and nothing else.
        let (discord, mut pressed) = (&server.discord, vec![]);
        discord.plain(OLGA, room, "enter");
        until(&case, || {
            for post in discord.all_in(room) {
                let offer = post.labels().into_iter().find(|label| ["Resume", "Try again"].contains(label));
                if let Some(label) = offer.filter(|_| !pressed.contains(&post.id)) {
                    discord.press(OLGA, &post, label);
                    pressed.push(post.id);
                }
            }
            discord.count(room, "heard: hello") > 0
        });
        discord.say(OLGA, room, "last");
        discord.posted(room, "heard: last");
        assert_eq!(discord.count(room, "heard: hello"), 1, "{case}");
        lacks(&server.sandbox.prompt("polly", &last_step(&server)), "hello");
        assert_no_answer_is_asked_for_again(&fs::read_to_string(server.journal()).unwrap(), &case);
    }
}

fn last_step(server: &Server) -> String {
    server.sandbox.calls().pop().unwrap().replace("polly ", "")
}

#[test]
fn a_buffer_that_reached_the_run_as_the_bot_died_is_not_sent_again() {
    let (mut server, room) = Server::after(&["one"]);
    let unsent = r#"[{"message": "1", "author": "olga", "text": "one", "files": []}]"#;
    for (before, counts) in [(0, "is empty"), (1, "has 1 message")] {
        let undo =
            "UPDATE documents SET json = json_set(json, '$.sending', ?, '$.buffer', json(?)) WHERE shelf LIKE '%/room'";
        server.sandbox.database().execute(undo, (before, unsent)).unwrap();
        server.restart();
        has(&server.discord.plain(OLGA, room, "buffer"), counts);
    }
}

#[test]
fn what_is_written_while_the_bot_is_down_is_taken_once_and_only_from_those_who_may() {
    let mut server = Server::running();
    let [room, deleted] = ["one", "two"].map(|name| server.room(json!({"name": name})));
    server.discord.command(OLGA, room, "acl add", json!({"type": "role", "value": ROLE.to_string()}));
    server.discord.reaction(server.discord.say(OLGA, room, "first"));
    server.bot = None;
    let with_file = server.discord.attach(OLGA, room, "second", &[("a.txt", b"a")]);
    (0..120).for_each(|_| _ = server.discord.say(MAX, room, "a stranger's"));
    server.discord.say(RITA, room, "third");
    server.discord.world().remove_channel(deleted);

    for _ in 0..2 {
        server.restart();
        let buffer = server.discord.plain(OLGA, room, "buffer");
        ["3 messages", "olga: first\nolga: second [", "a.txt]\nrita: third"].iter().for_each(|part| has(&buffer, part));
        server.discord.command(OLGA, room, "acl add", json!({"type": "user", "value": MAX.id.to_string()}));
    }
    assert_eq!(server.discord.reaction(with_file), "📎");
    until("the deleted room's end", || !server.discord.plain(OLGA, room, "rooms").contains(&deleted.to_string()));
}

#[test]
fn a_full_disk_is_a_clear_error_and_costs_no_message() {
    let (mut server, room) = Server::after(&["one"]);
    server.restart_with_room_for(2000);
    server.discord.say(OLGA, room, &("x".repeat(3000) + "\ntwo"));
    let refusal = server.discord.plain(OLGA, room, "enter");
    ["the buffer is kept", "cannot write to", "make room"].iter().for_each(|part| has(&refusal, part));

    server.kill_all();
    server.restart();
    has(&server.discord.plain(OLGA, room, "enter"), "Sent 1 message");
    server.discord.posted(room, "heard: two");
    has(&server.sandbox.whole_prompt("polly", "turn/2"), "heard: one");
    assert_eq!(server.sandbox.calls(), ["polly turn/1", "polly turn/2"]);
}

#[test]
fn a_turn_that_a_full_disk_cuts_short_can_be_resumed() {
    let (mut server, room) = Server::after(&["one"]);
    server.restart_with_room_for(4000);
    server.discord.enter(OLGA, room, "run [ -e roomy ] && echo At last. || seq 2000");
    let offer = server.discord.offered(room, "Resume");

    server.kill_all();
    fs::write(server.workspace(room).join("roomy"), "").unwrap();
    server.restart();
    server.discord.press(OLGA, &offer, "Resume");
    server.discord.posted(room, "At last.");
    assert_eq!(server.sandbox.count("polly turn/1"), 1);
}
