//! The connection over which Discord tells what happens. twilight keeps it alive and resumes it.

use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::{FutureExt, StreamExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use twilight_gateway::queue::InMemoryQueue;
use twilight_gateway::{ConfigBuilder, Intents, Message as Frame, Shard, ShardId};
use twilight_http::routing::Route;
use twilight_model::gateway::CloseCode;
use twilight_model::gateway::connection_info::BotConnectionInfo;
use twilight_model::gateway::event::GatewayEventDeserializer;
use twilight_model::gateway::payload::incoming::{MessageDelete, ThreadDelete};

use super::Bot;
use super::rest::{back_off, bad_token};
use super::store::Room;
use crate::model::{Context, Error, Result};

/// A connection that lasted this long is reopened at once.
const HEALTHY: Duration = Duration::from_secs(60);

impl Bot {
    pub(super) async fn listen(self: &Rc<Self>) -> Result<()> {
        let BotConnectionInfo { url, session_start_limit: limit, .. } =
            self.rest.get(Route::GetGatewayBot).await.cannot("find Discord's gateway")?;
        // Past its day's sessions, Discord resets the bot's token.
        let reset = Duration::from_millis(limit.reset_after);
        let queue = InMemoryQueue::new(1, limit.remaining.min(limit.total), reset, limit.total);
        let intents = Intents::GUILDS | Intents::GUILD_MESSAGES | Intents::MESSAGE_CONTENT;
        let config = ConfigBuilder::new(self.settings.token.clone(), intents).proxy_url(url).queue(queue).build();
        let mut shard = Shard::with_config(ShardId::ONE, config);
        let mut opened = Instant::now();
        let mut pause = Duration::ZERO;
        while let Some(frame) = shard.next().await {
            match frame {
                Ok(Frame::Text(json)) => self.receive(&json).unwrap_or_else(|error| self.log(error.message)),
                Ok(Frame::Close(frame)) => {
                    if let Some(code) = frame
                        .and_then(|frame| CloseCode::try_from(frame.code).ok())
                        .filter(|code| !code.can_reconnect())
                    {
                        return Err(turned_away(code));
                    }
                    self.log("The connection to Discord closed; opening it again.");
                    if opened.elapsed() > HEALTHY {
                        pause = Duration::ZERO;
                    }
                    back_off(&mut pause).await;
                    opened = Instant::now();
                }
                Err(error) => self.log(format!("Trouble with Discord's gateway: {error}")),
            }
        }
        Err(Error::failed("Discord closed the connection for good"))
    }

    /// Only these events are decoded, so that the code for the rest stays out of the program.
    fn receive(self: &Rc<Self>, json: &str) -> Result<()> {
        let bot = Rc::clone(self);
        let kind = GatewayEventDeserializer::from_json(json).and_then(|event| event.into_parts().2);
        let work = match kind.as_deref().unwrap_or_default() {
            "READY" => {
                self.user.set(data::<Value>(json)?["user"]["id"].as_str().and_then(|id| id.parse().ok()));
                self.log(format!("Connected. Workspaces are under {}.", self.settings.root.display()));
                let rooms = self.store.all::<Room>()?;
                rooms.iter().for_each(|room| self.spawn(Rc::clone(self).catch_up(room.channel)));
                return Ok(());
            }
            "INTERACTION_CREATE" => bot.on_interaction(data(json)?).boxed_local(),
            "MESSAGE_CREATE" => bot.on_message(data(json)?).boxed_local(),
            "MESSAGE_UPDATE" => bot.on_edit(data(json)?).boxed_local(),
            "MESSAGE_DELETE" => {
                let MessageDelete { channel_id, id, .. } = data(json)?;
                bot.on_retraction(channel_id, id).boxed_local()
            }
            "CHANNEL_CREATE" => bot.on_new_channel(data(json)?).boxed_local(),
            "CHANNEL_DELETE" => bot.on_lost_channel(data::<twilight_model::channel::Channel>(json)?.id).boxed_local(),
            "THREAD_DELETE" => bot.on_lost_channel(data::<ThreadDelete>(json)?.id).boxed_local(),
            _ => return Ok(()),
        };
        self.spawn(work);
        Ok(())
    }

    fn spawn(self: &Rc<Self>, work: impl Future<Output = Result<()>> + 'static) {
        let bot = Rc::clone(self);
        tokio::task::spawn_local(work.map(move |done| done.unwrap_or_else(|error| bot.log(error.message))));
    }
}

fn data<T: DeserializeOwned>(json: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Dispatch<T> {
        d: T,
    }
    serde_json::from_str(json).map(|Dispatch { d }| d).cannot("read an event")
}

fn turned_away(code: CloseCode) -> Error {
    match code {
        CloseCode::DisallowedIntents => Error::usage("Discord does not let this bot read messages").hint(
            "in the Developer Portal, open the application's Bot page, switch on Message Content Intent under \
             Privileged Gateway Intents, save, and start the bot again",
        ),
        CloseCode::AuthenticationFailed => bad_token(),
        other => Error::failed(format!("Discord closed the connection for good: {other}")),
    }
}
