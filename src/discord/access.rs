//! Who may do what. Nobody may do anything but the owners and those on the ACL.

use std::collections::BTreeSet;
use std::time::Duration;

use twilight_http::routing::Route;
use twilight_model::application::interaction::Interaction;
use twilight_model::channel::Message;
use twilight_model::guild::{PartialMember, Permissions};
use twilight_model::user::User;

use super::commands::Options;
use super::rest::Application;
use super::store::{AclEntry, Holder, Mode};
use super::{Bot, ChannelId, GuildId, UserId, settings};
use crate::model::{Error, Result, text};

const OWNERS_HOLD_FOR: Duration = Duration::from_secs(60);
/// The bot would need Manage Roles to do it.
const OLD_ROOMS: &str =
    "\n-# This does not change who can see existing rooms. Edit each channel's permissions for that.";

/// Someone in a server, and where they are.
pub struct Member {
    pub id: UserId,
    pub name: String,
    pub guild: GuildId,
    /// In a thread, the channel that the thread is in.
    pub channel: ChannelId,
    pub thread: Option<ChannelId>,
    pub category: Option<ChannelId>,
    roles: Vec<u64>,
    manages_channels: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Rank {
    Stranger,
    Member,
    /// On the ACL, and with Discord's Manage Channels.
    Manager,
    Owner,
}

impl Member {
    pub fn of_message(message: &Message) -> Option<Self> {
        if message.author.bot || message.webhook_id.is_some() {
            return None;
        }
        Some(Self::new(&message.author, message.member.as_ref(), message.guild_id?, message.channel_id))
    }

    pub fn of_interaction(interaction: &Interaction) -> Option<Self> {
        let channel = interaction.channel.as_ref()?;
        let member = Self::new(interaction.author()?, interaction.member.as_ref(), interaction.guild_id?, channel.id);
        Some(match channel.parent_id {
            Some(parent) if channel.kind.is_thread() => Self { channel: parent, thread: Some(channel.id), ..member },
            category => Self { category, ..member },
        })
    }

    fn new(user: &User, membership: Option<&PartialMember>, guild: GuildId, channel: ChannelId) -> Self {
        // Everyone has the role whose id is the server's, and Discord does not list it.
        let roles =
            membership.iter().flat_map(|member| &member.roles).map(|role| role.get()).chain([guild.get()]).collect();
        let permissions = membership.and_then(|member| member.permissions).unwrap_or(Permissions::empty());
        let manages_channels = permissions.intersects(Permissions::MANAGE_CHANNELS | Permissions::ADMINISTRATOR);
        let name = text::one_line(&user.name, 32);
        Self { id: user.id, name, guild, channel, thread: None, category: None, roles, manages_channels }
    }
}

impl Bot {
    pub(super) fn rank(&self, member: &Member) -> Result<Rank> {
        if self.is_owner(member) {
            return Ok(Rank::Owner);
        }
        let admits = |entry: &AclEntry| match entry.holder {
            Holder::User => member.id == entry.id,
            Holder::Role => member.roles.contains(&entry.id),
            Holder::Channel => member.channel == entry.id || member.thread.is_some_and(|thread| thread == entry.id),
        };
        Ok(match self.store.all()?.iter().any(admits) {
            false => Rank::Stranger,
            true if member.manages_channels => Rank::Manager,
            true => Rank::Member,
        })
    }

    pub(super) fn is_owner(&self, member: &Member) -> bool {
        self.owners().contains(&member.id)
    }

    pub(super) fn owners(&self) -> BTreeSet<UserId> {
        self.app_owners.borrow().iter().chain(&self.settings.owners).copied().collect()
    }

    pub(super) fn require(&self, member: &Member, needed: Rank) -> Result<()> {
        let error = match self.rank(member)? {
            rank if rank >= needed => return Ok(()),
            Rank::Stranger => {
                Error::usage("you are not allowed to use this bot").hint("an owner can let you in with `/acl add`")
            }
            _ if needed == Rank::Owner => Error::usage("only an owner of the bot may do that"),
            _ => Error::usage("that needs Discord's Manage Channels permission"),
        };
        self.log(format!("Refused {} ({}): {error}", member.name, member.id));
        Err(error)
    }

    /// The mode that a command names, if its user may choose it.
    pub(super) fn chosen_mode(&self, member: &Member, options: &Options) -> Result<Option<Mode>> {
        let mode = options.choice::<Mode>("mode")?;
        if mode == Some(Mode::BypassPermissions) {
            self.require(member, Rank::Owner)?;
        }
        Ok(mode)
    }

    /// An application can change hands while the bot runs.
    pub(super) async fn watch_owners<T>(&self) -> T {
        loop {
            tokio::time::sleep(OWNERS_HOLD_FOR).await;
            if let Ok(application) = self.rest.get::<Application>(Route::GetCurrentUserApplicationInfo).await {
                self.app_owners.replace(application.owners());
            }
        }
    }

    pub(super) async fn change_acl(&self, member: &Member, options: &Options<'_>, adds: bool) -> Result<String> {
        let holder = options.choice("type")?.ok_or_else(|| Error::usage("`type` is missing"))?;
        let value = options.required("value")?;
        let signs: &[&str] = match holder {
            Holder::User => &["<@!", "<@"],
            Holder::Role => &["<@&"],
            Holder::Channel => &["<#"],
        };
        let digits = signs.iter().find_map(|sign| value.strip_prefix(sign)?.strip_suffix('>')).unwrap_or(value);
        let id = settings::id::<()>("`value`", digits)
            .map_err(|error| error.hint(format!("mention a {holder}, or give its id")))?
            .get();
        let who = mention(holder, id);
        Ok(if adds {
            self.store.put(&AclEntry { holder, id, added_by: member.id }).await?;
            match holder {
                Holder::User => format!("{who} may now drive the agents on this machine.{OLD_ROOMS}"),
                Holder::Role => format!("Everyone with {who} may now drive the agents on this machine.{OLD_ROOMS}"),
                Holder::Channel => format!("Everyone who can write in {who} may now drive the agents from there."),
            }
        } else if self.store.remove::<AclEntry>(holder.key(id)).await? {
            format!("{who} is off the ACL.{OLD_ROOMS}")
        } else {
            format!("{who} was not on the ACL.")
        })
    }

    pub(super) fn list_acl(&self) -> Result<String> {
        let owners: Vec<String> = self.owners().iter().map(|owner| format!("<@{owner}>")).collect();
        let line = |entry: &AclEntry| {
            format!("\n- {} {}, added by <@{}>", entry.holder, mention(entry.holder, entry.id), entry.added_by)
        };
        let entries: String = self.store.all()?.iter().map(line).collect();
        Ok(format!(
            "Owners: {}\nThe ACL{}{entries}",
            owners.join(", "),
            if entries.is_empty() { " is empty." } else { ":" }
        ))
    }
}

fn mention(holder: Holder, id: u64) -> String {
    match holder {
        Holder::User => format!("<@{id}>"),
        Holder::Role => format!("<@&{id}>"),
        Holder::Channel => format!("<#{id}>"),
    }
}
