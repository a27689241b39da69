//! The bot against a mock Discord, with stand-in agents.

mod connection;
mod crashes;
mod faults;
mod files;
mod guards;
mod questions;
mod rooms;
mod stored;
mod threads;

use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, signal};
use crate::support::discord::{Bot, Discord, GUILD, LOBBY, OLGA, TOKEN};
use crate::support::until;

/// Answers with the last line that it was sent; or runs the rest of that line, if it begins with `run`.
const PARROT: &str = r#"while IFS= read -r line || [ -n "$line" ]; do last=$line; done < "$SANDBOX/prompts/$name"
case $last in run*) eval "${last#run}" ;; *) echo "$MAGUI_AGENT heard: $last" ;; esac"#;

struct Server {
    bot: Option<Bot>,
    discord: Discord,
    sandbox: Sandbox,
}

impl Server {
    /// A round table's agents, and the parrots polly and pete for rooms.
    fn prepared() -> Self {
        let mut sandbox = Sandbox::table();
        // Hosts that are killed leave their outboxes behind.
        sandbox.vars.push(("TMPDIR".to_owned(), sandbox.path("released").display().to_string()));
        ["polly", "pete"].iter().for_each(|name| sandbox.agent(name, PARROT));
        let dotenv = format!(
            "DISCORD_TOKEN={TOKEN}\nREGISTER_GUILD_ID={GUILD}\nAGENT_POLLY=polly\nAGENT_PETE=pete\nDISCORD_AGENT=polly\n"
        );
        sandbox.write("project/.env", dotenv);
        Self { bot: None, discord: Discord::start(), sandbox }
    }

    fn running() -> Self {
        let mut server = Self::prepared();
        server.restart();
        server
    }

    /// The old bot is killed, with no time to tidy up.
    fn restart(&mut self) {
        self.restart_as(self.sandbox.command(&["discord"]));
    }

    fn restart_as(&mut self, command: Command) {
        self.bot = None;
        self.bot = Some(self.discord.connect(command));
    }

    /// As if the machine had gone down.
    fn kill_all(&mut self) {
        self.bot = None;
        until("the end of every process", || {
            let left = self.sandbox.processes();
            left.iter().for_each(|&(pid, _)| signal(pid, Signal::KILL));
            left.is_empty()
        });
    }

    fn journal(&self) -> PathBuf {
        self.sandbox.run_folder().join("events.jsonl")
    }

    fn room(&self, mut options: Value) -> u64 {
        options.as_object_mut().unwrap().entry("name").or_insert(json!("den"));
        let room = self.discord.open(OLGA, LOBBY, "new", options);
        self.discord.posted(room, "This is a room");
        room
    }

    fn workspace(&self, name: impl std::fmt::Display) -> PathBuf {
        self.sandbox.path(&format!("project/workspace/{name}"))
    }

    /// Sends a message, and returns the post that has these words.
    #[track_caller]
    fn exchange(&self, room: u64, message: &str, expected: &str) -> String {
        self.discord.enter(OLGA, room, message);
        self.discord.posted(room, expected).text().to_owned()
    }
}
