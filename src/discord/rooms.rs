//! A room's life: making it, changing it, and deleting it.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use twilight_http::routing::Route;

use super::access::Member;
use super::channels::ChannelFields;
use super::commands::Options;
use super::store::{Feed, Mode, Project, Room};
use super::workspace::Workspace;
use super::{Bot, ChannelId, GuildId};
use crate::agent::is_confined;
use crate::config::{Agent, Wanted};
use crate::model::{Command, Context, Error, Result, format};

const RENAME_COMMAND_TIMEOUT: Duration = Duration::from_secs(5);

impl Room {
    pub(super) fn new(channel: ChannelId, guild: GuildId, name: String, agent: String, workspace: Workspace) -> Self {
        Self {
            channel,
            guild,
            name,
            agent,
            workspace,
            mode: Mode::default(),
            project: None,
            autosend: false,
            created: Timestamp::now(),
            creator: None,
            run: None,
            buffer: vec![],
            sending: None,
            // Ids grow with time, so every message's is above its channel's.
            heard: channel.cast(),
            uploads: vec![],
            own_words: vec![],
        }
    }

    fn how_to_send(&self) -> &'static str {
        if self.autosend {
            "Each message goes to the agent at once."
        } else {
            "Messages collect in a buffer, and `/enter` sends it."
        }
    }
}

impl Bot {
    pub(super) fn room_of(&self, member: &Member) -> Result<Room> {
        let room = if member.thread.is_none() { self.store.get(member.channel)? } else { None };
        room.ok_or_else(|| Error::usage("this channel is not a room").hint("`/rooms` lists them, and `/new` makes one"))
    }

    /// The one named; or else DISCORD_AGENT, the roster's claude, or its first.
    pub(super) fn agent_in(&self, dir: &Path, named: Option<&str>) -> Result<Agent> {
        let config = self.config_in(dir)?;
        if let Some(entry) = named.or(self.settings.agent.as_deref()) {
            return Ok(config.soloist(entry, None)?.moderator);
        }
        let mut roster = config.lineup(&Wanted::default())?.roster;
        Ok(roster.swap_remove(roster.iter().position(|agent| agent.spec.id == "claude").unwrap_or(0)))
    }

    pub(super) async fn new_room(self: &Rc<Self>, member: &Member, options: &Options<'_>) -> Result<String> {
        let name = options.name()?;
        let mode = self.chosen_mode(member, options)?;
        let category = options.channel("category").or(member.category);
        let project = category.map(|category| self.store.get::<Project>(category)).transpose()?.flatten();
        let own_dir = options.text("path").map(|path| self.locate(path, self.is_owner(member))).transpose()?;
        // A project's mode was chosen for the project's folder.
        let mode = match (mode, &project) {
            (Some(mode), _) => mode,
            (None, Some(project)) if own_dir.is_none() => project.mode,
            (None, _) => Mode::default(),
        };
        let dir = own_dir.or(project.as_ref().map(|project| project.workspace.clone()));
        let agent = self.agent_in(dir.as_ref().unwrap_or(&self.settings.root), options.text("agent"))?.spec.entry;

        let _creating_room = self.creating_room.lock().await;
        let wanted = ChannelFields::text_channel(&name, category);
        let channel = self.make_channel(member, wanted, options).await?;
        let workspace = match dir.map_or_else(|| self.locate(&channel.to_string(), false), Ok).and_then(Workspace::make)
        {
            Ok(workspace) => workspace,
            Err(error) => return self.delete_channel(channel).await.and(Err(error)),
        };
        let project = project.map(|project| project.category);
        let autosend = options.flag("autosend");
        let room = Room::new(channel, member.guild, name, agent, workspace);
        self.add_room(Room { mode, project, autosend, creator: Some(member.id), ..room }).await?;
        Ok(format!("<#{channel}> is ready."))
    }

    pub(super) async fn add_room(self: &Rc<Self>, room: Room) -> Result<()> {
        self.store.put(&room).await?;
        let rights = self.rights(&room, room.mode);
        let how = room.how_to_send();
        self.announce(&room, format!("This is a room with **{}**. Its mode is {rights}.\n{how}", room.agent));
        Ok(())
    }

    /// What a mode comes to for the room's agent.
    fn rights(&self, room: &Room, mode: Mode) -> String {
        match self.agent_in(&room.workspace.dir, Some(&room.agent)) {
            Ok(agent) if !is_confined(&agent.spec) => format!("`{mode}`, but ⚠️ magui cannot confine this agent"),
            _ => format!("`{mode}`: it {}", mode.meaning()),
        }
    }

    /// Tells everyone in the room, and returns the same words for the one who asked.
    fn announce(self: &Rc<Self>, room: &Room, text: String) -> String {
        let bot = Rc::clone(self);
        let channel = room.channel;
        let post = text.clone().into();
        tokio::task::spawn_local(async move {
            if let Err(refusal) = bot.rest.post(channel, &fastrand::u64(..).to_string(), &post).await {
                bot.log(format!("Cannot post in channel {channel}: {refusal}"));
            }
        });
        text
    }

    pub(super) async fn set_autosend(self: &Rc<Self>, member: &Member, room: &Room, on: bool) -> Result<String> {
        self.store.change(room.channel, |room: &mut Room| room.autosend = on).await?;
        let waiting = if on && !room.buffer.is_empty() { " What is in the buffer goes with the next one." } else { "" };
        Ok(self.announce(room, format!("{}{waiting}", self.room_of(member)?.how_to_send())))
    }

    pub(super) async fn reset(self: &Rc<Self>, member: &Member, room: &Room) -> Result<String> {
        self.end_conversation(room).await?;
        Ok(self.announce(room, format!("<@{}> reset the room. The next message begins a new conversation.", member.id)))
    }

    pub(super) async fn set_agent(self: &Rc<Self>, member: &Member, room: &Room, name: &str) -> Result<String> {
        let agent = self.agent_in(&room.workspace.dir, Some(name))?.spec.entry;
        if agent.eq_ignore_ascii_case(&room.agent) {
            return Ok(format!("The agent is **{agent}** already."));
        }
        self.end_conversation(room).await?;
        self.store.change(room.channel, |room: &mut Room| room.agent.clone_from(&agent)).await?;
        let change = format!("<@{}> changed the agent: **{}** → **{agent}**.", member.id, room.agent);
        Ok(self.announce(room, change + " The next message begins a new conversation."))
    }

    pub(super) async fn set_mode(self: &Rc<Self>, member: &Member, room: &Room, mode: Mode) -> Result<String> {
        if mode == room.mode {
            return Ok(format!("The mode is `{mode}` already."));
        }
        self.store.change(room.channel, |room: &mut Room| room.mode = mode).await?;
        if let Some(old) = self.conversation_of(room).await? {
            let mut handle = self.awake(&old.spec.id).await?;
            handle.send(Command::Grant(mode.access())).await;
            handle.until(|state| state.granted == Some(mode.access())).await;
            // A turn that is under way has the old rights.
            let busy: Vec<_> = handle.state.open_steps().map(|open| open.step.key.clone()).collect();
            if !busy.is_empty() {
                handle.send(Command::GoOn).await;
                handle.until(|state| busy.iter().all(|key| state.steps[key].closed)).await;
            }
        }
        let change = format!("<@{}> changed the mode: `{}` → `{mode}`.", member.id, room.mode);
        Ok(self.announce(room, format!("{change} The conversation goes on, in {}.", self.rights(room, mode))))
    }

    pub(super) async fn rename(&self, room: &Room, name: String) -> Result<String> {
        let wanted = ChannelFields::named(&name);
        let renaming = self.rest.act(Route::UpdateChannel { channel_id: room.channel.get() }, &wanted);
        let too_often =
            |_| Error::failed("Discord lets a channel be renamed only now and then").hint("try again in ten minutes");
        tokio::time::timeout(RENAME_COMMAND_TIMEOUT, renaming)
            .await
            .map_err(too_often)?
            .cannot("rename the channel")?;
        self.store.change(room.channel, |room: &mut Room| room.name.clone_from(&name)).await?;
        Ok(format!("The room is now `{name}`."))
    }

    /// The channel goes first, so that nothing is lost if Discord refuses.
    pub(super) async fn delete_room(self: &Rc<Self>, room: &Room, wipe: bool) -> Result<String> {
        self.delete_channel(room.channel).await?;
        self.forget(room.channel).await?;
        let files = if wipe { self.wipe(room).await? } else { format!("`{}` is kept.", room.workspace.dir.display()) };
        let told = format!("The room `{}` is deleted. {files}", room.name);
        self.log(&told);
        Ok(told)
    }

    pub(super) async fn on_lost_channel(self: Rc<Self>, channel: ChannelId) -> Result<()> {
        let _lock = self.lock_channel(channel).await;
        self.forget(channel).await
    }

    /// Ends whatever was shown in a channel that is gone. Its files stay.
    pub(super) async fn forget(self: &Rc<Self>, channel: ChannelId) -> Result<()> {
        let room = self.store.get::<Room>(channel)?;
        let mut feeds = self.store.all::<Feed>()?;
        self.store.remove::<Room>(channel).await?;
        self.store.remove::<Project>(channel).await?;
        feeds.retain(|feed| feed.channel == channel);
        for feed in &feeds {
            self.store.remove::<Feed>(&feed.run).await?;
        }
        if let Some(room) = room {
            return self.end_conversation(&room).await;
        }
        for feed in feeds {
            self.hosting.app.open(&feed.run).await?.send(Command::Interrupt).await;
        }
        Ok(())
    }

    pub(super) async fn status(&self, room: &Room) -> Result<String> {
        let Room { name, agent, mode, workspace, created, creator, .. } = room;
        // A command's arguments may hold secrets, so only its program is named.
        let program = match self.agent_in(&workspace.dir, Some(agent)) {
            Ok(Agent { spec, .. }) => format!("runs `{}`", spec.command[0].rsplit('/').next().unwrap_or_default()),
            Err(error) => format!("⚠️ {error}"),
        };
        let conversation = match self.conversation_of(room).await? {
            None => "none yet".to_owned(),
            Some(handle) => {
                let state = &handle.state;
                let doing = match (state.open_steps().next(), state.is_live(), state.gates.first()) {
                    (None, ..) => "idle",
                    (_, false, _) => "interrupted",
                    (_, _, Some(_)) => "waiting for a button",
                    _ => "working",
                };
                let figures =
                    [vec![doing.to_owned(), format::plural(state.steps.len(), "turn")], format::usage(state.usage)];
                format!("{} · `magui attach {}`", figures.concat().join(" · "), handle.spec.id)
            }
        };
        let by = creator.map(|creator| format!(" by <@{creator}>")).unwrap_or_default();
        Ok(format!(
            "**{name}**, made <t:{}:R>{by}\nAgent: **{agent}** ({program})\nMode: {}\nWorkspace: `{}`\n\
             Conversation: {conversation}\nBuffer: {}. {}",
            created.as_second(),
            self.rights(room, *mode),
            workspace.dir.display(),
            room.counts(),
            room.how_to_send(),
        ))
    }

    pub(super) fn list_rooms(&self, member: &Member) -> Result<String> {
        let line = |Room { channel, agent, mode, creator, .. }: &Room| {
            let by = creator.map(|creator| format!(" · made by <@{creator}>")).unwrap_or_default();
            format!("- <#{channel}> · {agent} · `{mode}`{by}\n")
        };
        let rooms: String =
            self.store.all::<Room>()?.iter().filter(|room| room.guild == member.guild).map(line).collect();
        Ok(if rooms.is_empty() { "There is no room yet. `/new` makes one.".to_owned() } else { rooms })
    }
}
