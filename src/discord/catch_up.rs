//! What happened in a room while the bot was down, or had lost its session.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use twilight_http::routing::Route;
use twilight_model::channel::Message;
use twilight_model::guild::PartialMember;

use super::rest::Refusal;
use super::store::Room;
use super::{Bot, ChannelId, UserId};
use crate::model::{Context, Result};

/// The most that Discord gives at once.
const PAGE: u16 = 100;

impl Bot {
    /// It takes the room's turn first, so what comes live waits behind what was missed.
    pub(super) async fn catch_up(self: Rc<Self>, channel: ChannelId) -> Result<()> {
        let _lock = self.lock_channel(channel).await;
        let Some(room) = self.store.get::<Room>(channel)? else { return Ok(()) };
        self.finish_sending(&room).await?;
        let missed = match self.missed_in(&room).await {
            Err(Refusal::NoChannel) => return self.forget(channel).await,
            missed => missed.cannot(format_args!("read what was written in #{} meanwhile", room.name))?,
        };
        for message in missed {
            self.fetched.borrow_mut().insert(channel, message.id);
            if let Some(receipt) = self.hear(&message).await.transpose() {
                self.confirm(&message, receipt).await.unwrap_or_else(|error| self.log(error.message));
            }
        }
        Ok(())
    }

    /// People's messages, oldest first, with the server and the roles that only the gateway adds.
    async fn missed_in(&self, room: &Room) -> Result<Vec<Message>, Refusal> {
        let mut missed: Vec<Message> = vec![];
        loop {
            let channel_id = room.channel.get();
            let after = missed.last().map_or(room.heard, |last| last.id);
            let route = Route::GetMessages {
                after: Some(after.get()),
                around: None,
                before: None,
                channel_id,
                limit: Some(PAGE),
            };
            let mut page: Vec<Message> = self.rest.get(route).await?;
            page.sort_by_key(|message| message.id);
            let is_last = page.len() < PAGE.into();
            missed.extend(page);
            if is_last {
                break;
            }
        }
        missed.retain(|message| !message.author.bot);
        let mut members: HashMap<UserId, Option<PartialMember>> = HashMap::new();
        for message in &mut missed {
            let author = message.author.id;
            if let Entry::Vacant(unknown) = members.entry(author) {
                // One who has left the server has no role.
                let member = self.rest.get(Route::GetMember { guild_id: room.guild.get(), user_id: author.get() });
                unknown.insert(member.await.ok());
            }
            message.guild_id = Some(room.guild);
            message.member = members[&author].clone();
        }
        Ok(missed)
    }
}
