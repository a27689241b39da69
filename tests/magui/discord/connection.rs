use serde_json::json;

use super::Server;
use crate::support::discord::{OLGA, TOKEN};
use crate::support::{Ran, has, lacks, until};

impl Server {
    fn refused(&self, vars: &[(&str, &str)]) -> String {
        let mut command = self.sandbox.command(&["discord"]);
        command.env("DISCORD_API_PROXY", &self.discord.address).envs(vars.iter().copied());
        let told = Ran::from(command.output().unwrap()).exits(2).stderr;
        lacks(&told, TOKEN);
        told
    }
}

#[test]
fn a_bot_that_cannot_start_says_what_to_mend() {
    let mut server = Server::prepared();
    has(&server.refused(&[("DISCORD_TOKEN", "wrong")]), "Reset Token");
    has(&server.refused(&[("BOT_OWNER_IDS", "olga")]), "BOT_OWNER_IDS has `olga`");
    has(&server.refused(&[("REGISTER_GUILD_ID", "123456789012345678")]), "oauth2/authorize?client_id=");
    has(&server.refused(&[("DISCORD_API_PROXY", "no address")]), "not a loopback address");
    server.discord.world().lacks_intent = true;
    has(&server.refused(&[]), "switch on Message Content Intent");
    server.discord.world().lacks_intent = false;
    server.restart();
    has(&server.refused(&[]), "running already");
    server.sandbox.write("project/.env", "");
    has(&server.refused(&[]), "DISCORD_TOKEN is not set");
}

#[test]
fn a_dropped_connection_is_resumed_and_a_lost_session_begun_again() {
    let server = Server::running();
    let (discord, room) = (&server.discord, server.room(json!({"autosend": true})));
    discord.world().hang_up();
    discord.say(OLGA, room, "while it was down");
    discord.posted(room, "heard: while it was down");
    until("a resume", || discord.world().resumes == 1);
    assert_eq!(discord.world().identifies, 1);

    discord.world().forget_session();
    until("a new session", || discord.world().identifies == 2);
    discord.say(OLGA, room, "afterwards");
    discord.posted(room, "heard: afterwards");
    assert_eq!(server.sandbox.calls().len(), 2);
}

#[test]
fn rate_limits_outages_and_a_missing_permission_delay_posts_but_lose_and_double_none() {
    let server = Server::running();
    let (discord, room) = (&server.discord, server.room(json!({})));
    discord.world().throttle_globally = 1;
    discord.world().lose_answers = 1;
    server.exchange(room, "run for n in $(seq 14); do discord-send \"note $n.\"; done", "note 14.");
    let notes: Vec<String> = discord
        .all_in(room)
        .iter()
        .map(|post| post.text().to_owned())
        .filter(|text| text.starts_with("note"))
        .collect();
    assert_eq!(notes, (1..=14).map(|number| format!("note {number}.")).collect::<Vec<_>>());
    assert_eq!(discord.world().throttled, 1, "the routes' limits are kept to without a 429");

    discord.world().is_muted = true;
    discord.enter(OLGA, room, "muted");
    until("a word in the log", || server.bot.as_ref().unwrap().log().contains("lacks a permission"));
    discord.world().is_muted = false;
    discord.posted(room, "heard: muted");
}

#[test]
fn deleting_a_channel_by_hand_ends_its_agent_and_keeps_its_files() {
    let server = Server::running();
    let room = server.room(json!({}));
    server.discord.enter(OLGA, room, "run hold never");
    server.sandbox.called("polly turn/1");
    server.discord.world().remove_channel(room);
    server.sandbox.reaches("stopped");
    assert!(server.workspace(room).exists());
}
