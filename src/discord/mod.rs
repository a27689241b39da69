//! The Discord front end: a bot in which a channel is a room with an agent, and a thread shows a workflow.
//!
//! The bot holds no agent. Each room's conversation is a run with a host of its own, so it outlives the bot; a
//! `relay` posts what that run's journal says, and remembers how far it has got.

mod access;
mod buffer;
mod buttons;
mod catch_up;
mod channels;
mod commands;
mod files;
mod gateway;
mod interactions;
mod projects;
mod relay;
mod render;
mod rest;
mod rooms;
mod runs;
mod secrets;
mod settings;
mod split;
mod store;
mod threads;
mod workspace;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use tokio::sync::{Mutex, Notify, OwnedMutexGuard};
use twilight_model::id::{Id, marker};

pub use self::secrets::masked_command;
pub use self::settings::Settings;

use self::rest::Rest;
use self::store::{BotStore, Feed};
use crate::app::App;
use crate::config::{Config, Environment};
use crate::model::{Context, Error, Result, format};
use crate::store::SharedStore;

type ChannelId = Id<marker::ChannelMarker>;
type GuildId = Id<marker::GuildMarker>;
type MessageId = Id<marker::MessageMarker>;
type UserId = Id<marker::UserMarker>;

/// The program that a room's agent can post with, and magui's subcommand behind it.
pub const HELPER: &str = "discord-send";

/// What the bot needs from the process that it runs in.
pub struct Hosting {
    pub app: App,
    pub magui: PathBuf,
    pub log: fn(&str),
}

struct Bot {
    settings: Settings,
    hosting: Hosting,
    rest: Rest,
    store: BotStore,
    helper: PathBuf,
    /// The bot itself, once it is connected.
    user: Cell<Option<UserId>>,
    /// Those who own the application on Discord.
    app_owners: RefCell<HashSet<UserId>>,
    queues: RefCell<HashMap<ChannelId, Arc<Mutex<()>>>>,
    /// Held while a room's channel is made, so that the news of that channel does not make a second room.
    creating_room: Mutex<()>,
    /// What wakes each run's relay.
    relays: RefCell<HashMap<String, Rc<Notify>>>,
    /// Who has pressed a button, by its run and gate.
    deciders: RefCell<HashMap<(String, String), String>>,
    /// The last message that each room has caught up with. The gateway may bring it too.
    fetched: RefCell<HashMap<ChannelId, MessageId>>,
}

/// Runs the bot until Discord turns it away for good.
pub async fn serve(settings: Settings, hosting: Hosting) -> Result<()> {
    let config = hosting.app.config()?;
    let agents_variables = config.installed_agents().into_iter().flat_map(|agent| agent.env);
    let secrets =
        secrets::known(&settings.token, hosting.app.environment.vars.clone().into_iter().chain(agents_variables));
    let mut rest = Rest::new(&settings, secrets)?;
    let application = rest.sign_in().await?;
    let store = SharedStore::open(&hosting.app.environment.state_dir).await?;
    let folder = hosting.app.environment.state_dir.join(format!("discord/{}", application.id));
    let (_lock, helper) = claim_folder(&folder, &hosting.magui)?;
    let store = BotStore::open(store, application.id).await?;

    let bot = Rc::new(Bot {
        settings,
        hosting,
        rest,
        store,
        helper,
        app_owners: RefCell::new(application.owners()),
        user: Cell::default(),
        queues: RefCell::default(),
        creating_room: Mutex::default(),
        relays: RefCell::default(),
        deciders: RefCell::default(),
        fetched: RefCell::default(),
    });
    bot.log(format!("To add {} to a server: {}", application.name, bot.rest.invitation()));
    bot.rest.register(bot.settings.guild, &commands::definitions()).await?;
    bot.store.all::<Feed>()?.iter().for_each(|feed| bot.wake_relay(&feed.run));
    tokio::select! { ending = bot.listen() => ending, never = bot.watch_owners() => never }
}

/// Locks the bot's own folder, and puts the helper there.
fn claim_folder(folder: &Path, magui: &Path) -> Result<(File, PathBuf)> {
    let writing = format!("write to {}", folder.display());
    let lock =
        fs::create_dir_all(folder.join("bin")).and_then(|()| File::create(folder.join("lock"))).cannot(&writing)?;
    if lock.try_lock().is_err() {
        return Err(Error::usage("this bot is running already").hint("end the other `magui discord` first"));
    }
    let new = folder.join(HELPER);
    let helper = folder.join("bin").join(HELPER);
    let script = format!("#!/bin/sh\nexec {} {HELPER} \"$@\"\n", shell_words::quote(&magui.to_string_lossy()));
    fs::write(&new, script)
        .and_then(|()| fs::set_permissions(&new, fs::Permissions::from_mode(0o700)))
        .and_then(|()| fs::rename(&new, &helper))
        .cannot(&writing)?;
    Ok((lock, helper))
}

impl Bot {
    fn log(&self, line: impl AsRef<str>) {
        (self.hosting.log)(&self.rest.secrets.masked(line.as_ref()));
    }

    /// The settings that a run in this folder gets.
    fn config_in(&self, dir: &Path) -> Result<Config> {
        let environment = Environment { dir: dir.to_owned(), ..self.hosting.app.environment.clone() };
        Config::load(environment, self.hosting.app.config_file.as_deref())
    }

    /// A channel's messages and commands are dealt with one by one, in the order in which they came.
    async fn lock_channel(&self, channel: ChannelId) -> OwnedMutexGuard<()> {
        let queue = Arc::clone(self.queues.borrow_mut().entry(channel).or_default());
        queue.lock_owned().await
    }
}

/// A short name for any text.
fn digest(text: &str) -> String {
    format::hex(&Sha256::digest(text)[..12])
}
