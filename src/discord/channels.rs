//! The channels and categories that the bot makes, and who can see them.

use std::collections::BTreeMap;

use serde::Serialize;
use twilight_http::routing::Route;
use twilight_model::channel::ChannelType;
use twilight_model::guild::Permissions;
use twilight_model::http::permission_overwrite::PermissionOverwrite;
use twilight_model::http::permission_overwrite::PermissionOverwriteType::{self, Role};
use twilight_model::id::Id;

use super::access::Member;
use super::commands::Options;
use super::rest::Refusal;
use super::store::{AclEntry, Holder};
use super::{Bot, ChannelId};
use crate::model::{Context, Result};

const ARCHIVE_MINUTES: u32 = 1440;

/// The body of a request that makes or changes a channel, a category or a thread.
#[derive(Default, Serialize)]
pub(super) struct ChannelFields {
    name: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<ChannelType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_id: Option<ChannelId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_overwrites: Option<Vec<PermissionOverwrite>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    auto_archive_duration: Option<u32>,
}

impl ChannelFields {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn text_channel(name: &str, category: Option<ChannelId>) -> Self {
        Self { kind: Some(ChannelType::GuildText), parent_id: category, ..Self::named(name) }
    }

    pub fn category(name: &str) -> Self {
        Self { kind: Some(ChannelType::GuildCategory), ..Self::named(name) }
    }

    pub fn thread(name: &str) -> Self {
        Self {
            kind: Some(ChannelType::PublicThread),
            auto_archive_duration: Some(ARCHIVE_MINUTES),
            ..Self::named(name)
        }
    }
}

impl Bot {
    pub(super) async fn make_channel(
        &self,
        maker: &Member,
        mut wanted: ChannelFields,
        options: &Options<'_>,
    ) -> Result<ChannelId> {
        if !options.flag("inherit") {
            wanted.permission_overwrites = Some(self.audience(maker)?);
        }
        self.rest.make(Route::CreateChannel { guild_id: maker.guild.get() }, &wanted).await.cannot("make the channel")
    }

    /// An agent may quote any file of its workspace, so only those who could ask it to may read along.
    fn audience(&self, maker: &Member) -> Result<Vec<PermissionOverwrite>> {
        let view = Permissions::VIEW_CHANNEL;
        let nothing = Permissions::empty();
        // Everyone's role has the server's id.
        let mut overwrites = BTreeMap::from([(maker.guild.get(), (Role, nothing, view))]);
        for user in self.owners().into_iter().chain([maker.id]).chain(self.user.get()) {
            overwrites.insert(user.get(), (PermissionOverwriteType::Member, view, nothing));
        }
        for entry in self.store.all::<AclEntry>()? {
            let kind = match entry.holder {
                Holder::User => PermissionOverwriteType::Member,
                Holder::Role => Role,
                Holder::Channel => continue,
            };
            overwrites.insert(entry.id, (kind, view, nothing));
        }
        let overwrite = |(id, (kind, allow, deny))| PermissionOverwrite {
            id: Id::new(id),
            kind,
            allow: Some(allow),
            deny: Some(deny),
        };
        Ok(overwrites.into_iter().map(overwrite).collect())
    }

    pub(super) async fn delete_channel(&self, channel: ChannelId) -> Result<()> {
        match self.rest.touch(Route::DeleteChannel { channel_id: channel.get() }).await {
            Err(Refusal::NoChannel) => Ok(()),
            deleted => deleted.cannot("delete the channel"),
        }
    }
}
