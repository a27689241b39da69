//! The channels and categories that the bot makes, and who can see them.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use twilight_http::routing::Route;
use twilight_model::guild::Permissions;
use twilight_model::http::permission_overwrite::PermissionOverwriteType::{self, Role};

use super::access::Member;
use super::commands::Options;
use super::rest::Refusal;
use super::store::{AclEntry, Holder};
use super::{Bot, ChannelId};
use crate::model::{Context, Result};

impl Bot {
    pub(super) async fn make_channel(
        &self,
        maker: &Member,
        mut wanted: Value,
        options: &Options<'_>,
    ) -> Result<ChannelId> {
        if !options.flag("inherit") {
            wanted["permission_overwrites"] = self.audience(maker)?;
        }
        self.rest.make(Route::CreateChannel { guild_id: maker.guild.get() }, &wanted).await.cannot("make the channel")
    }

    /// An agent may quote any file of its workspace, so only those who could ask it to may read along.
    fn audience(&self, maker: &Member) -> Result<Value> {
        let (view, nothing) = (Permissions::VIEW_CHANNEL, Permissions::empty());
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
        let overwrite = |(id, (kind, allow, deny)): (u64, _)| json!({"id": id.to_string(), "type": kind, "allow": allow, "deny": deny});
        Ok(overwrites.into_iter().map(overwrite).collect())
    }

    pub(super) async fn delete_channel(&self, channel: ChannelId) -> Result<()> {
        match self.rest.touch(Route::DeleteChannel { channel_id: channel.get() }).await {
            Err(Refusal::NoChannel) => Ok(()),
            deleted => deleted.cannot("delete the channel"),
        }
    }
}
