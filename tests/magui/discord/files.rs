//! Uploads that become a run's attachments.

use serde_json::json;

use super::Server;
use crate::support::discord::{LOBBY, OLGA};
use crate::support::{PNG, has};

fn with_seer() -> Server {
    let mut server = Server::prepared();
    server.sandbox.add_seer();
    server.restart();
    server
}

#[test]
fn a_commands_image_reaches_the_agents() {
    let server = with_seer();
    let options = json!({"question": "What?", "agents": "seer", "file": server.discord.upload("shot.png", PNG)});
    let thread = server.discord.open(OLGA, LOBBY, "ask", options);
    server.discord.posted(thread, "Seen.");
    assert_eq!(server.sandbox.images_seen(), [1]);
}

#[test]
fn a_commands_file_of_an_unknown_kind_starts_nothing() {
    let server = Server::running();
    let options = json!({"question": "What?", "file2": server.discord.upload("a.zip", b"PK\0\0")});
    has(&server.discord.command(OLGA, LOBBY, "ask", options), "a.zip is not text");
    assert_eq!(server.sandbox.run(&["runs", "--json"]).json(), json!([]));
}

#[test]
fn a_rooms_image_is_shown_to_its_agent() {
    let server = with_seer();
    let room = server.room(json!({"agent": "seer", "autosend": true}));
    server.discord.attach(OLGA, room, "What?", &[("shot.png", PNG)]);
    server.discord.posted(room, "Seen.");
    assert_eq!(server.sandbox.images_seen(), [1]);
}

#[test]
fn an_upload_that_has_become_a_link_is_not_followed() {
    let server = with_seer();
    let room = server.room(json!({"agent": "seer"}));
    server.discord.reaction(server.discord.attach(OLGA, room, "What?", &[("shot.png", b"pixels")]));
    let upload = std::fs::read_dir(server.workspace(room).join(".uploads")).unwrap().next().unwrap().unwrap().path();
    server.sandbox.write("home/private.png", PNG);
    std::fs::remove_file(&upload).unwrap();
    std::os::unix::fs::symlink(server.sandbox.path("home/private.png"), upload).unwrap();
    server.discord.plain(OLGA, room, "enter");
    server.discord.posted(room, "Seen.");
    assert_eq!(server.sandbox.images_seen(), [0]);
}
