//! What people write in a room, from the channel to the agent.

use std::rc::Rc;

use twilight_model::channel::message::MessageType;
use twilight_model::channel::{Attachment, Message};

use super::access::{Member, Rank};
use super::files::images_among;
use super::render::{error_text, verbatim};
use super::rest::Post;
use super::store::{Buffered, Room, Upload};
use super::workspace::remove_upload;
use super::{Bot, ChannelId, MessageId, split};
use crate::model::format::plural;
use crate::model::{Context, Error, Result, SteerStatus, text};
use crate::workflow::room::messages;

const MAX_UPLOAD_MIB: usize = 25;
const MAX_BUFFERED: usize = 200;
const MAX_PREVIEW: usize = 1500;

impl Bot {
    pub(super) async fn on_message(self: Rc<Self>, message: Message) -> Result<()> {
        let turn = self.lock_channel(message.channel_id).await;
        let is_new = self.fetched.borrow().get(&message.channel_id).is_none_or(|last| message.id > *last);
        let receipt = if is_new { self.hear(&message).await } else { Ok(None) };
        drop(turn);
        match receipt.transpose() {
            Some(receipt) => self.confirm(&message, receipt).await,
            None => Ok(()),
        }
    }

    /// Returns the reaction for a message that was taken.
    pub(super) async fn hear(self: &Rc<Self>, message: &Message) -> Result<Option<&'static str>> {
        if !matches!(message.kind, MessageType::Regular | MessageType::Reply) {
            return Ok(None);
        }
        let Some(member) = Member::of_message(message) else { return Ok(None) };
        let Some(room) = self.store.get::<Room>(member.channel)? else { return Ok(None) };
        // A stranger gets no answer, so the bot cannot be made to flood a channel.
        let taken = match self.require(&member, Rank::Member) {
            Ok(()) => self.take(&room, &member, message).await,
            Err(_) => Ok(None),
        };
        if !matches!(taken, Ok(Some(_))) {
            self.store.change(room.channel, |room: &mut Room| room.heard = room.heard.max(message.id)).await?;
        }
        taken
    }

    /// Marks a message as taken, or says why it was not.
    pub(super) async fn confirm(&self, message: &Message, receipt: Result<&str>) -> Result<()> {
        match receipt {
            Ok(mark) => self.rest.react(message.channel_id, message.id, mark).await.cannot("mark a message"),
            Err(error) => {
                let post = Post { reply: Some(message.id), ..error_text(&error).into() };
                let posted = self.rest.post(message.channel_id, &message.id.to_string(), &post).await;
                posted.map(drop).cannot("answer a message")
            }
        }
    }

    /// Takes all of a message or none of it, and returns the reaction that says so.
    async fn take(self: &Rc<Self>, room: &Room, member: &Member, message: &Message) -> Result<Option<&'static str>> {
        let replied_to = message.reference.as_ref().and_then(|reference| reference.message_id);
        if let Some((run, replied_to)) = room.run.as_ref().zip(replied_to)
            && self.answer_by_reply(member, run, replied_to, &message.content).await?
        {
            self.store.change(room.channel, |room: &mut Room| room.heard = room.heard.max(message.id)).await?;
            return Ok(Some("📨"));
        }
        if room.buffer.len() >= MAX_BUFFERED {
            return Err(Error::usage(format!("the buffer is full, at {MAX_BUFFERED} messages"))
                .hint("`/enter` sends it, and `/cancel` empties it"));
        }
        let forwarded = message.message_snapshots.iter().flat_map(|snapshot| &snapshot.message.attachments);
        let mut files: Vec<Upload> = vec![];
        for attachment in message.attachments.iter().chain(forwarded) {
            files.push(self.upload(room, attachment).await.map_err(|error| {
                files.iter().for_each(|file| remove_upload(&file.path));
                Error {
                    message: format!("this message was left out, because of `{}`: {error}", attachment.filename),
                    ..error
                }
            })?);
        }
        let text = words_of(message);
        let mark = if files.is_empty() { "📥" } else { "📎" };
        if text.is_empty() && files.is_empty() {
            return Ok(None);
        }
        self.store
            .change(room.channel, |room: &mut Room| {
                room.uploads.extend(files.iter().map(|file| file.path.clone()));
                room.buffer.push(Buffered { message: message.id, author: member.name.clone(), text, files });
                room.heard = room.heard.max(message.id);
            })
            .await?;
        if room.autosend {
            return self.enter(&self.room_of(member)?).await.map(|_| Some("📨"));
        }
        Ok(Some(mark))
    }

    async fn upload(&self, room: &Room, attachment: &Attachment) -> Result<Upload> {
        let limit = MAX_UPLOAD_MIB << 20;
        if attachment.size > limit as u64 {
            return Err(Error::usage(format!("it is larger than the limit of {MAX_UPLOAD_MIB} MiB")));
        }
        let contents = self.rest.download(&attachment.url, limit).await?;
        let path = room.workspace.save_upload(attachment.id, &attachment.filename, &contents)?;
        let is_image = attachment.content_type.as_ref().is_some_and(|kind| kind.starts_with("image/"));
        Ok(Upload { path, bytes: contents.len(), is_image })
    }

    pub(super) async fn on_edit(self: Rc<Self>, message: Message) -> Result<()> {
        let Some(member) = Member::of_message(&message) else { return Ok(()) };
        let _lock = self.lock_channel(member.channel).await;
        if self.rank(&member)? > Rank::Stranger {
            self.store
                .change(member.channel, |room: &mut Room| {
                    room.buffer
                        .iter_mut()
                        .filter(|old| old.message == message.id)
                        .for_each(|old| old.text = words_of(&message));
                })
                .await?;
        }
        Ok(())
    }

    pub(super) async fn on_retraction(self: Rc<Self>, channel: ChannelId, message: MessageId) -> Result<()> {
        let _lock = self.lock_channel(channel).await;
        self.discard(channel, |buffered| buffered.message == message).await
    }

    /// The buffer is emptied only once the run has it.
    pub(super) async fn enter(self: &Rc<Self>, room: &Room) -> Result<String> {
        if room.buffer.is_empty() {
            return Err(Error::usage("the buffer is empty").hint("write something in this channel first"));
        }
        let unsent =
            |error: Error| Error { message: format!("nothing was sent, and the buffer is kept: {error}"), ..error };
        let before = self.messages_in(room).await.map_err(unsent)?.len();
        self.store.change(room.channel, |room: &mut Room| room.sending = Some(before)).await?;
        let images = images_among(room.files().map(|file| file.path.clone()).collect(), &room.workspace.dir).await;
        let said = self.say_to_agent(room, room.prompt(), images).await;
        self.store.change(room.channel, |room: &mut Room| room.end_sending(said.is_ok())).await?;
        let when = match said.map_err(unsent)? {
            Some(SteerStatus::Sent) => " The agent gets that in this turn.",
            Some(SteerStatus::Queued) => " The agent gets that when this turn ends; `/interrupt` ends it now.",
            None => "",
        };
        Ok(format!("Sent {}.{when}", room.counts()))
    }

    /// After a crash in the middle of `enter`, empties the buffer if the run has it.
    pub(super) async fn finish_sending(&self, room: &Room) -> Result<()> {
        if let Some(before) = room.sending {
            let has_arrived =
                self.messages_in(room).await?.iter().skip(before).any(|text| text.starts_with(&room.prompt()));
            self.store.change(room.channel, |room: &mut Room| room.end_sending(has_arrived)).await?;
        }
        Ok(())
    }

    async fn messages_in(&self, room: &Room) -> Result<Vec<String>> {
        let conversation = self.conversation_of(room).await?;
        Ok(conversation.iter().flat_map(|handle| messages(&handle.state)).map(str::to_owned).collect())
    }

    pub(super) async fn cancel(&self, room: &Room) -> Result<String> {
        self.discard(room.channel, |_| true).await?;
        Ok(if room.buffer.is_empty() { room.describe_buffer() } else { format!("Discarded {}.", room.counts()) })
    }

    async fn discard(&self, channel: ChannelId, unwanted: impl Fn(&Buffered) -> bool) -> Result<()> {
        let discard = |room: &mut Room| {
            for file in room.buffer.extract_if(.., |buffered| unwanted(buffered)).flat_map(|buffered| buffered.files) {
                remove_upload(&file.path);
                room.uploads.retain(|upload| *upload != file.path);
            }
        };
        self.store.change(channel, discard).await.map(drop)
    }
}

/// With whatever the message forwards.
fn words_of(message: &Message) -> String {
    let forwarded = message.message_snapshots.iter().map(|snapshot| &snapshot.message.content);
    let texts: Vec<&str> = forwarded.chain([&message.content]).map(String::as_str).collect();
    text::printable(&texts.join("\n")).trim().to_owned()
}

impl Room {
    fn end_sending(&mut self, has_arrived: bool) {
        self.sending = None;
        if has_arrived {
            self.buffer.clear();
        }
    }

    fn files(&self) -> impl Iterator<Item = &Upload> {
        self.buffer.iter().flat_map(|buffered| &buffered.files)
    }

    fn prompt(&self) -> String {
        let texts = self.buffer.iter().map(|buffered| buffered.text.clone()).filter(|text| !text.is_empty());
        let files = self.files().map(|Upload { path, bytes, is_image }| {
            let kind = if *is_image { "image; open it to see it" } else { "file" };
            format!("[Attached {kind}: {} ({bytes} bytes)]", path.display())
        });
        texts.chain(files).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn counts(&self) -> String {
        let characters = self.buffer.iter().map(|buffered| buffered.text.chars().count()).sum();
        format!(
            "{} ({}, {})",
            plural(self.buffer.len(), "message"),
            plural(characters, "character"),
            plural(self.files().count(), "file")
        )
    }

    pub(super) fn describe_buffer(&self) -> String {
        if self.buffer.is_empty() {
            return "The buffer is empty.".to_owned();
        }
        let line = |Buffered { author, text, files, .. }: &Buffered| {
            let names =
                files.iter().filter_map(|file| file.path.file_name()).map(|name| format!(" [{}]", name.display()));
            format!("{author}: {text}{}\n", names.collect::<String>())
        };
        let whole: String = self.buffer.iter().map(line).collect();
        let shown = split::head(&whole, MAX_PREVIEW);
        let more = if shown.len() < whole.len() { "…" } else { "" };
        format!("The buffer has {}.\n{}", self.counts(), verbatim(&format!("{shown}{more}")))
    }
}
