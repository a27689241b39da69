//! The bot's application on Discord: signing in as it, its owners, its invitation and its commands.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use twilight_http::routing::Route;
use twilight_model::guild::Permissions;
use twilight_model::id::Id;

use super::{Refusal, Rest};
use crate::discord::{GuildId, UserId};
use crate::model::{Context, Error, Result};

const PERMISSIONS: Permissions = Permissions::VIEW_CHANNEL
    .union(Permissions::MANAGE_CHANNELS)
    .union(Permissions::SEND_MESSAGES)
    .union(Permissions::SEND_MESSAGES_IN_THREADS)
    .union(Permissions::CREATE_PUBLIC_THREADS)
    .union(Permissions::READ_MESSAGE_HISTORY)
    .union(Permissions::ATTACH_FILES)
    .union(Permissions::ADD_REACTIONS);

#[derive(Deserialize)]
pub struct Application {
    pub id: Id<twilight_model::id::marker::ApplicationMarker>,
    pub name: String,
    #[serde(default)]
    owner: Value,
    #[serde(default)]
    team: Value,
}

impl Application {
    /// Those of a team who could read the bot's token anyway, or else the one owner.
    pub fn owners(&self) -> HashSet<UserId> {
        const ACCEPTED: u8 = 2;
        let members = self.team["members"].as_array().into_iter().flatten();
        let members = members.filter(|member| member["membership_state"] == ACCEPTED && member["role"] != "read_only");
        let ids = members.map(|member| &member["user"]["id"]).chain([&self.team["owner_user_id"], &self.owner["id"]]);
        ids.filter_map(|id| id.as_str()?.parse().ok()).collect()
    }
}

impl Rest {
    pub async fn sign_in(&mut self) -> Result<Application> {
        let application: Application =
            self.get(Route::GetCurrentUserApplicationInfo).await.map_err(|refusal| match refusal {
                Refusal::Token => bad_token(),
                other => Error::failed(format!("cannot sign in: {other}")).hint("check the network, and try again"),
            })?;
        self.application = application.id.get();
        Ok(application)
    }

    pub fn invitation(&self) -> String {
        let id = self.application;
        let permissions = PERMISSIONS.bits();
        format!(
            "https://discord.com/oauth2/authorize?client_id={id}&scope=bot+applications.commands&permissions={permissions}"
        )
    }

    pub async fn register(&self, guild: Option<GuildId>, commands: &impl Serialize) -> Result<()> {
        let application_id = self.application;
        let route = guild.map_or(Route::SetGlobalCommands { application_id }, |guild| Route::SetGuildCommands {
            application_id,
            guild_id: guild.get(),
        });
        match self.act(route, commands).await {
            Err(Refusal::Forbidden(_)) => {
                Err(Error::usage("the bot is not in the server that REGISTER_GUILD_ID names")
                    .hint(format!("add it there: {}", self.invitation())))
            }
            registered => registered.cannot("register the commands"),
        }
    }
}

pub fn bad_token() -> Error {
    Error::usage("Discord does not accept DISCORD_TOKEN")
        .hint("make a new one with Reset Token, on the application's Bot page")
}
