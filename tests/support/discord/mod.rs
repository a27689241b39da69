//! A Discord on loopback: a gateway, a REST API and a file host, with the people of one server.
//!
//! It answers as Discord's documentation says, and refuses what that forbids. Each such refusal is also a fault,
//! which fails the test. What the bot sends is read with twilight's types and checked by twilight's validators.

mod gateway;
mod rest;
mod rules;

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::{eventually, text, until};

pub const TOKEN: &str = "OTAwMDAwMDAwMDAwMDAwMDAx.mock00.not-a-real-token-0123456789";
pub const APPLICATION: u64 = 900_000_000_000_000_001;
pub const GUILD: u64 = 900_000_000_000_000_002;
/// A channel that is there from the start, and is no room.
pub const LOBBY: u64 = 900_000_000_000_000_003;
pub const ROLE: u64 = 900_000_000_000_000_004;

#[derive(Clone, Copy)]
pub struct Person {
    pub id: u64,
    pub name: &'static str,
    pub has_role: bool,
    pub manages_channels: bool,
}

/// Owns the application.
pub const OLGA: Person = Person { id: 800_000_000_000_000_001, name: "olga", has_role: false, manages_channels: true };
pub const MAX: Person = Person { id: 800_000_000_000_000_002, name: "max", has_role: false, manages_channels: true };
pub const RITA: Person = Person { id: 800_000_000_000_000_003, name: "rita", has_role: true, manages_channels: false };

/// One of the bot's messages.
#[derive(Clone, Debug)]
pub struct Posted {
    pub id: u64,
    pub channel: u64,
    pub body: Value,
    pub files: Vec<(String, Vec<u8>)>,
}

struct Interaction {
    id: u64,
    sent: Instant,
    acknowledgement: Option<Value>,
    replies: Vec<String>,
}

#[derive(Default)]
pub struct World {
    pub channels: BTreeMap<u64, Value>,
    pub posted: Vec<Posted>,
    pub reactions: Vec<(u64, String)>,
    pub typed_in: Vec<u64>,
    pub commands: Vec<Value>,
    /// Every body that the bot has sent.
    pub heard: String,
    pub identifies: usize,
    pub resumes: usize,
    pub throttled: usize,
    /// The application's Message Content Intent is off.
    pub lacks_intent: bool,
    /// So many posts are kept, and yet answered with a 502.
    pub lose_answers: usize,
    /// So many posts get a global 429.
    pub throttle_globally: usize,
    /// The bot may post nowhere.
    pub is_muted: bool,
    faults: Vec<String>,
    ids: u64,
    interactions: HashMap<String, Interaction>,
    uploads: HashMap<String, Vec<u8>>,
    /// Everyone's messages, as the REST API gives them.
    history: BTreeMap<u64, Value>,
    limits: rules::Limits,
    gateway: gateway::Gateway,
}

type Shared = Arc<Mutex<World>>;

pub struct Discord {
    world: Shared,
    pub address: String,
    _running: oneshot::Sender<()>,
}

pub struct Bot {
    pub process: Child,
    log: NamedTempFile,
}

impl World {
    fn new_id(&mut self) -> u64 {
        self.ids += 1;
        910_000_000_000_000_000 + self.ids
    }

    /// Only the gateway adds the server and the member to a message.
    fn publish(&mut self, mut message: Value) {
        self.dispatch("MESSAGE_CREATE", message.clone());
        message.as_object_mut().unwrap().retain(|field, _| field != "guild_id" && field != "member");
        self.history.insert(text(&message["id"]).parse().unwrap(), message);
    }

    pub fn add_channel(&mut self, wanted: &Value) -> Value {
        let id = self.new_id();
        let channel = json!({
            "id": id.to_string(), "guild_id": GUILD.to_string(), "name": wanted["name"], "type": wanted["type"],
            "parent_id": wanted["parent_id"], "permission_overwrites": wanted["permission_overwrites"],
        });
        self.channels.insert(id, channel.clone());
        self.dispatch(if wanted["type"] == 11 { "THREAD_CREATE" } else { "CHANNEL_CREATE" }, channel.clone());
        channel
    }

    pub fn remove_channel(&mut self, id: u64) -> Option<Value> {
        let channel = self.channels.remove(&id)?;
        self.dispatch(if channel["type"] == 11 { "THREAD_DELETE" } else { "CHANNEL_DELETE" }, channel.clone());
        Some(channel)
    }
}

impl Person {
    fn user(self) -> Value {
        json!({"id": self.id.to_string(), "username": self.name, "discriminator": "0", "avatar": null, "global_name": null})
    }

    fn member(self) -> Value {
        let roles: Vec<String> = self.has_role.then(|| ROLE.to_string()).into_iter().collect();
        json!({"roles": roles, "deaf": false, "mute": false, "flags": 0, "joined_at": "2026-01-01T00:00:00.000000+00:00"})
    }
}

fn message(id: u64, channel: u64, author: Value, content: &str) -> Value {
    json!({
        "id": id.to_string(), "channel_id": channel.to_string(), "guild_id": GUILD.to_string(), "type": 0, "author": author,
        "content": content, "attachments": [], "embeds": [], "mentions": [], "mention_roles": [], "mention_everyone": false,
        "pinned": false, "tts": false, "timestamp": "2026-01-01T00:00:00.000000+00:00", "edited_timestamp": null,
    })
}

impl Posted {
    pub fn text(&self) -> &str {
        self.body["content"].as_str().unwrap_or_default()
    }

    fn buttons(&self) -> impl Iterator<Item = &Value> {
        self.body["components"].as_array().into_iter().flatten().flat_map(|row| row["components"].as_array().unwrap())
    }

    pub fn labels(&self) -> Vec<&str> {
        self.buttons().map(|button| text(button.get("placeholder").unwrap_or(&button["label"]))).collect()
    }
}

impl Discord {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let [api, gateway] = [(); 2].map(|()| runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap());
        let (world, address) = (Shared::default(), api.local_addr().unwrap().to_string());
        let (_running, stopped) = oneshot::channel();
        let discord = Self { world: Arc::clone(&world), address, _running };
        discord.world().gateway.url = format!("ws://{}", gateway.local_addr().unwrap());
        discord.world().channels.insert(LOBBY, json!({"id": LOBBY.to_string(), "name": "lobby", "type": 0}));
        runtime.spawn(rest::serve(api, Arc::clone(&world)));
        runtime.spawn(gateway::serve(gateway, world));
        std::thread::spawn(move || runtime.block_on(stopped));
        discord
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Starts `magui discord`, pointed at this Discord, and returns once it listens.
    pub fn connect(&self, mut command: Command) -> Bot {
        // A bot cannot know what was asked of the one before it.
        self.world().limits = rules::Limits::default();
        let (log, before) = (NamedTempFile::new().unwrap(), self.world().identifies);
        command.env("DISCORD_API_PROXY", &self.address).stderr(File::options().append(true).open(&log).unwrap());
        let mut bot = Bot { process: command.spawn().unwrap(), log };
        until("the bot's connection", || {
            assert!(bot.process.try_wait().unwrap().is_none(), "the bot ended");
            self.world().identifies > before
        });
        bot
    }

    pub fn say(&self, who: Person, channel: u64, content: &str) -> u64 {
        self.attach(who, channel, content, &[])
    }

    pub fn attach(&self, who: Person, channel: u64, content: &str, files: &[(&str, &[u8])]) -> u64 {
        let attachments = files.iter().map(|(name, contents)| self.upload(name, contents)).collect();
        let mut world = self.world();
        let id = world.new_id();
        let mut message = message(id, channel, who.user(), content);
        message["member"] = who.member();
        message["attachments"] = attachments;
        world.publish(message);
        id
    }

    /// An attachment for a message, or for a command's option.
    pub fn upload(&self, name: &str, contents: &[u8]) -> Value {
        let mut world = self.world();
        let id = world.new_id().to_string();
        let url = format!("http://{}/attachments/{id}", self.address);
        let kind = if name.ends_with(".png") { "image/png" } else { "text/plain" };
        world.uploads.insert(id.clone(), contents.to_vec());
        json!({"id": id, "filename": name, "size": contents.len(), "url": url, "proxy_url": url, "content_type": kind})
    }

    pub fn reply(&self, who: Person, to: &Posted, content: &str) {
        let mut world = self.world();
        let mut message = message(world.new_id(), to.channel, who.user(), content);
        message["member"] = who.member();
        message["type"] = json!(19);
        message["message_reference"] = json!({"message_id": to.id.to_string()});
        world.publish(message);
    }

    pub fn edit(&self, who: Person, channel: u64, id: u64, content: &str) {
        self.world().dispatch("MESSAGE_UPDATE", message(id, channel, who.user(), content));
    }

    pub fn retract(&self, channel: u64, id: u64) {
        self.world().history.remove(&id);
        self.world().dispatch("MESSAGE_DELETE", json!({"id": id.to_string(), "channel_id": channel.to_string()}));
    }

    /// Uses a slash command as it was registered, and returns the bot's answer.
    #[track_caller]
    pub fn command(&self, who: Person, channel: u64, words: &str, given: Value) -> String {
        let (name, sub) = words.split_once(' ').map_or((words, None), |(name, sub)| (name, Some(sub)));
        let named =
            |all: &Value, name: &str| all.as_array().unwrap().iter().find(|one| one["name"] == name).unwrap().clone();
        let command = named(&json!(self.world().commands), name);
        let known = &sub.map_or(command.clone(), |sub| named(&command["options"], sub))["options"];
        let option = |(name, value): (&String, &Value)| json!({"name": name, "type": named(known, name)["type"], "value": value.get("id").unwrap_or(value)});
        let uploads =
            given.as_object().unwrap().values().filter_map(|value| Some((value["id"].as_str()?, value.clone())));
        let resolved = json!({"attachments": uploads.collect::<Value>()});
        let options: Value = given.as_object().unwrap().iter().map(option).collect();
        let options = sub.map_or(options.clone(), |sub| json!([{"name": sub, "type": 1, "options": options}]));
        let token = self.interact(
            who,
            channel,
            2,
            json!({"id": "900000000000000009", "type": 1, "name": name, "options": options, "resolved": resolved}),
        );
        self.reply_to(&token)
    }

    #[track_caller]
    pub fn plain(&self, who: Person, channel: u64, words: &str) -> String {
        self.command(who, channel, words, json!({}))
    }

    /// The channel that a command's answer points to.
    #[track_caller]
    pub fn open(&self, who: Person, channel: u64, words: &str, given: Value) -> u64 {
        let answer = self.command(who, channel, words, given);
        answer
            .split_once("<#")
            .and_then(|(_, rest)| rest.split('>').next()?.parse().ok())
            .unwrap_or_else(|| panic!("{answer}"))
    }

    /// Writes a message in a room, and sends the buffer.
    #[track_caller]
    pub fn enter(&self, who: Person, room: u64, content: &str) {
        self.say(who, room, content);
        super::has(&self.plain(who, room, "enter"), "Sent ");
    }

    /// Returns the interaction's token, once it is acknowledged.
    #[track_caller]
    pub fn press(&self, who: Person, on: &Posted, label: &str) -> String {
        let button = on.buttons().find(|button| button["label"] == label && button["disabled"] != true);
        let id = &button.unwrap_or_else(|| panic!("no {label} in {on:?}"))["custom_id"];
        self.interact(who, on.channel, 3, json!({"component_type": 2, "custom_id": id}))
    }

    /// Chooses the options with these labels from a message's menu.
    #[track_caller]
    pub fn choose(&self, who: Person, on: &Posted, labels: &[&str]) -> String {
        let menu = on.buttons().find(|menu| menu["type"] == 3).unwrap_or_else(|| panic!("no menu in {on:?}"));
        assert!(labels.len() as u64 <= menu["max_values"].as_u64().unwrap());
        let chosen =
            menu["options"].as_array().unwrap().iter().filter(|option| labels.contains(&text(&option["label"])));
        let values: Value = chosen.map(|option| option["value"].clone()).collect();
        self.interact(
            who,
            on.channel,
            3,
            json!({"component_type": 3, "custom_id": menu["custom_id"], "values": values}),
        )
    }

    /// Presses a button that opens a form, and sends that with its text changed.
    #[track_caller]
    pub fn fill_in(&self, who: Person, on: &Posted, label: &str, change: impl FnOnce(&str) -> String) -> String {
        let token = self.press(who, on, label);
        let form = self.world().interactions[&token].acknowledgement.clone().unwrap();
        assert_eq!(form["type"], 9, "no form opened");
        let input = &form["data"]["components"][0]["component"];
        let typed = json!({"type": 4, "id": 2, "custom_id": input["custom_id"], "value": change(input["value"].as_str().unwrap_or_default())});
        self.interact(
            who,
            on.channel,
            5,
            json!({"custom_id": form["data"]["custom_id"], "components": [{"type": 18, "id": 1, "component": typed}]}),
        )
    }

    #[track_caller]
    fn interact(&self, who: Person, channel: u64, kind: u8, data: Value) -> String {
        let mut world = self.world();
        let (id, mut member) = (world.new_id(), who.member());
        let token = format!("token-{id}");
        (member["user"], member["permissions"]) =
            (who.user(), json!(if who.manages_channels { "3088" } else { "3072" }));
        let interaction = json!({
            "id": id.to_string(), "application_id": APPLICATION.to_string(), "type": kind, "data": data, "token": token,
            "guild_id": GUILD.to_string(), "channel": world.channels[&channel], "member": member, "version": 1, "entitlements": [],
            "authorizing_integration_owners": {"0": GUILD.to_string()}, "attachment_size_limit": 10 << 20, "context": 0,
        });
        world
            .interactions
            .insert(token.clone(), Interaction { id, sent: Instant::now(), acknowledgement: None, replies: vec![] });
        world.dispatch("INTERACTION_CREATE", interaction);
        drop(world);
        until("an acknowledgement", || self.world().interactions[&token].acknowledgement.is_some());
        token
    }

    #[track_caller]
    pub fn reply_to(&self, token: &str) -> String {
        eventually("an answer", || self.world().interactions[token].replies.first().cloned())
    }

    pub fn all_in(&self, channel: u64) -> Vec<Posted> {
        self.world().posted.iter().filter(|post| post.channel == channel).cloned().collect()
    }

    pub fn count(&self, channel: u64, part: &str) -> usize {
        self.all_in(channel).iter().filter(|post| post.text().contains(part)).count()
    }

    /// Waits for a message with these words, and returns the latest.
    #[track_caller]
    pub fn posted(&self, channel: u64, part: &str) -> Posted {
        eventually(part, || self.all_in(channel).into_iter().rfind(|post| post.text().contains(part)))
    }

    /// Waits for a message with this button, and returns the latest.
    #[track_caller]
    pub fn offered(&self, channel: u64, label: &str) -> Posted {
        eventually(label, || self.all_in(channel).into_iter().rfind(|post| post.labels().contains(&label)))
    }

    #[track_caller]
    pub fn reaction(&self, message: u64) -> String {
        eventually("a reaction", || {
            self.world().reactions.iter().find(|(to, _)| *to == message).map(|(_, mark)| mark.clone())
        })
    }
}

impl Drop for Discord {
    fn drop(&mut self) {
        let world = self.world();
        if std::thread::panicking() {
            world
                .posted
                .iter()
                .for_each(|post| eprintln!("{}: {:.300} {:?}", post.channel, post.text(), post.labels()));
            eprintln!("faults: {:#?}", world.faults);
        } else {
            assert!(world.faults.is_empty(), "{:#?}", world.faults);
        }
    }
}

impl Bot {
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Bot {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
        if std::thread::panicking() {
            eprintln!("the bot's log:\n{}", self.log());
        }
    }
}
