//! The bot's own settings. They have the names that a .env of claude-tmux-discord gives them.

use std::net::SocketAddr;
use std::path::PathBuf;

use twilight_model::id::Id;

use super::{GuildId, UserId};
use crate::config::Environment;
use crate::model::{Context, Error, Result, Withheld};

pub struct Settings {
    pub token: String,
    pub(super) guild: Option<GuildId>,
    pub(super) owners: Vec<UserId>,
    pub(super) root: PathBuf,
    pub(super) agent: Option<String>,
    /// A stand-in for Discord's REST API.
    pub(super) proxy: Option<SocketAddr>,
    pub withheld: Withheld,
}

impl Settings {
    pub const TOKEN: &str = "DISCORD_TOKEN";
    /// The variables that are the bot's or its predecessor's, and would only mislead a workspace's own programs.
    pub const OWN_VARIABLES: &str = "DISCORD_TOKEN DISCORD_APP_ID DISCORD_AGENT DISCORD_API_PROXY REGISTER_GUILD_ID \
        BOT_OWNER_IDS WORKSPACE_ROOT DATABASE_URL TMUX_SESSION_PREFIX LOG_LEVEL DEFAULT_CHANNEL_ID";

    /// `dotenv` is the file that some of the variables came from, with all of its values.
    pub fn read<'a>(
        environment: &Environment,
        dotenv: PathBuf,
        mut values: impl Iterator<Item = &'a String>,
    ) -> Result<Self> {
        let var = |name| environment.var(name).map(str::trim);
        let token = var(Self::TOKEN).filter(|token| !token.is_empty()).map(|token| token.trim_start_matches("Bot ").to_owned()).ok_or_else(|| {
            Error::usage("DISCORD_TOKEN is not set").hint("run this in a terminal, which asks for it, or set DISCORD_TOKEN=- and give it on stdin; docs/discord.md has the steps")
        })?;
        if !token.chars().all(|c| c.is_ascii_graphic()) {
            return Err(Error::usage("DISCORD_TOKEN is not a token").hint("copy it from the application's Bot page"));
        }
        let owners = var("BOT_OWNER_IDS").unwrap_or_default().split([',', ' ']).filter(|id| !id.is_empty());
        let owners = owners.map(|owner| id("BOT_OWNER_IDS", owner)).collect::<Result<_>>()?;
        let guild = var("REGISTER_GUILD_ID").map(|guild| id("REGISTER_GUILD_ID", guild)).transpose()?;
        // The token goes there unencrypted.
        let proxy = var("DISCORD_API_PROXY").map(|address| {
            address.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback()).ok_or_else(|| {
                Error::usage("DISCORD_API_PROXY is not a loopback address").hint("write it as in 127.0.0.1:8080")
            })
        });
        let proxy = proxy.transpose()?;

        let root =
            super::workspace::joined(&environment.dir, &environment.home, var("WORKSPACE_ROOT").unwrap_or("workspace"));
        let root = std::fs::create_dir_all(&root)
            .and_then(|()| root.canonicalize())
            .cannot(format_args!("use {} as WORKSPACE_ROOT", root.display()))?;
        let variables =
            environment.vars.iter().filter(|(_, value)| value.contains(&token)).map(|(name, _)| name.clone());
        let file = values.any(|value| value.contains(&token)).then(|| dotenv.canonicalize().unwrap_or(dotenv));
        let withheld = Withheld { variables: variables.collect(), files: file.into_iter().collect() };
        Ok(Self { token, guild, owners, root, agent: var("DISCORD_AGENT").map(str::to_owned), proxy, withheld })
    }
}

/// Discord's ids have 17 to 20 digits.
pub fn id<T>(what: &str, text: &str) -> Result<Id<T>> {
    match text.parse() {
        Ok(id) if (17..=20).contains(&text.len()) => Ok(id),
        _ => Err(Error::usage(format!("{what} has `{text}`, which is not a Discord id"))
            .hint("switch on Developer Mode in Discord's settings, then right-click it and choose Copy ID")),
    }
}
