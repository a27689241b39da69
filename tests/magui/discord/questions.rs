//! An agent's multiple-choice question in a room.

use serde_json::json;

use super::Server;
use crate::support::discord::{OLGA, Posted};
use crate::support::has;

fn asked(multiple: bool) -> (Server, Posted) {
    let mut server = Server::prepared();
    server.sandbox.add_asker(multiple);
    server.restart();
    let room = server.room(json!({"agent": "asker"}));
    server.discord.enter(OLGA, room, "Choose");
    let question = server.discord.posted(room, "Which store?");
    (server, question)
}

#[test]
fn options_are_chosen_from_a_menu() {
    let (server, question) = asked(true);
    has(question.text(), "- Postgres: a server");
    server.discord.choose(OLGA, &question, &["SQLite", "Redis"]);
    server.discord.posted(question.channel, "Noted.");
    assert_eq!(server.sandbox.answer_given(), "SQLite, Redis");
}

#[test]
fn an_answer_is_typed_in_a_form_and_may_not_be_empty() {
    let (server, question) = asked(false);
    let token = server.discord.fill_in(OLGA, &question, "Type an answer", |_| " ".to_owned());
    has(&server.discord.reply_to(&token), "the answer is empty");
    server.discord.fill_in(OLGA, &question, "Type an answer", |_| "Flat files".to_owned());
    server.discord.posted(question.channel, "Noted.");
    assert_eq!(server.sandbox.answer_given(), "Flat files");
}

#[test]
fn a_reply_to_the_question_answers_it() {
    let (server, question) = asked(false);
    // Nobody replies before Discord has even told the bot the id of its message.
    server.discord.plain(OLGA, question.channel, "rooms");
    server.discord.reply(OLGA, &question, "Flat files");
    server.discord.posted(question.channel, "Noted.");
    assert_eq!(server.sandbox.answer_given(), "Flat files");
}
