//! Writing to Discord. Every message goes through `safe` and `body`, so none can show a secret or ping anyone.

use serde_json::{Value, json};
use twilight_http::request::channel::reaction::RequestReactionType;
use twilight_http::request::{Form, Request};
use twilight_http::routing::Route;
use twilight_model::application::interaction::Interaction;
use twilight_model::channel::message::MessageFlags;
use twilight_model::http::interaction::InteractionResponseType;

use super::{FIRST_PAUSE, Made, Refusal, Rest, back_off, read};
use crate::discord::buttons::{Button, rows};
use crate::discord::{ChannelId, MessageId, digest, split};
use crate::model::text;
use crate::workflow::room::outbox::{MAX_FILE_MIB, MAX_FILES};

/// A longer text goes as a file.
const MAX_PARTS: usize = 5;

/// A name and its contents.
type File = (String, Vec<u8>);

#[derive(Default)]
pub struct Post {
    pub text: String,
    pub files: Vec<File>,
    pub buttons: Vec<Button>,
    pub reply: Option<MessageId>,
}

impl From<String> for Post {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl Rest {
    pub async fn react(&self, channel: ChannelId, message: MessageId, name: &str) -> Result<(), Refusal> {
        let emoji = &RequestReactionType::Unicode { name };
        self.touch(Route::CreateReaction { channel_id: channel.get(), emoji, message_id: message.get() }).await
    }

    /// Posts in as many messages as it takes, and returns the last, which has the buttons. It waits out an outage.
    /// Discord drops a post that comes again soon under the same `name`.
    pub async fn post(&self, channel: ChannelId, name: &str, post: &Post) -> Result<MessageId, Refusal> {
        let (texts, files) = self.parts(post);
        let uploads = batches(&files);
        let count = (texts.len() + uploads.len().saturating_sub(1)).max(uploads.len());
        let mut last = Err(Refusal::Invalid("the message is empty".to_owned()));
        for index in 0..count {
            let mut body = body(texts.get(index).map_or("", String::as_str), MessageFlags::empty());
            (body["nonce"], body["enforce_nonce"]) = (json!(digest(&format!("{name}/{index}"))), json!(true));
            if let Some(reply) = post.reply.filter(|_| index == 0) {
                body["message_reference"] = json!({"message_id": reply, "fail_if_not_exists": false});
            }
            if index + 1 == count {
                body["components"] = rows(&post.buttons);
            }
            let files = (index + uploads.len()).checked_sub(count).map_or(&[][..], |batch| uploads[batch]);
            last = Ok(self.post_part(channel, body, files).await?);
        }
        last
    }

    fn parts(&self, post: &Post) -> (Vec<String>, Vec<File>) {
        let (mut whole, mut files) = (self.safe(&post.text), vec![]);
        for (name, contents) in &post.files {
            let name = self.safe(name);
            match str::from_utf8(contents) {
                _ if !self.secrets.are_in(contents) => files.push((name, contents.clone())),
                Ok(text) => {
                    whole += &format!("\n⚠️ The secrets in {name} are masked.");
                    files.push((name, self.secrets.masked(text).into_bytes()));
                }
                Err(_) => whole += &format!("\n⚠️ {name} was not posted: it holds a secret."),
            }
        }
        let mut texts = split::messages(&whole);
        if texts.len() > MAX_PARTS {
            texts.truncate(1);
            texts.push("-# That was only the start. All of it is in this file.".to_owned());
            let pieces = whole.as_bytes().chunks(MAX_FILE_MIB << 20);
            files.splice(..0, pieces.map(|piece| ("message.md".to_owned(), piece.to_vec())));
        }
        (texts, files)
    }

    async fn post_part(&self, channel: ChannelId, mut body: Value, files: &[File]) -> Result<MessageId, Refusal> {
        let plain = |name: &str| name.replace(|c: char| c.is_control() || "\"\\".contains(c), "_");
        body["attachments"] =
            files.iter().enumerate().map(|(id, file)| json!({"id": id, "filename": plain(&file.0)})).collect();
        let mut pause = FIRST_PAUSE;
        loop {
            let request = Request::builder(&Route::CreateMessage { channel_id: channel.get() });
            let form = Form::new().json_part(b"payload_json", body.to_string().as_bytes());
            let form = files.iter().enumerate().fold(form, |form, (id, (name, contents))| {
                form.file_part(format!("files[{id}]").as_bytes(), plain(name).as_bytes(), contents)
            });
            match self.send(if files.is_empty() { request.json(&body) } else { request.form(form) }).await {
                Err(Refusal::Passing(_)) => back_off(&mut pause).await,
                answer => return read(&answer?).map(|Made { id }| id),
            }
        }
    }

    /// With no text, only the buttons change.
    pub async fn edit(
        &self,
        channel: ChannelId,
        message: MessageId,
        text: Option<&str>,
        buttons: &[Button],
    ) -> Result<(), Refusal> {
        let mut body =
            body(split::head(&self.safe(text.unwrap_or_default()), split::MAX_MESSAGE), MessageFlags::empty());
        body["components"] = rows(buttons);
        if let Some(body) = body.as_object_mut().filter(|_| text.is_none()) {
            body.remove("content");
        }
        self.act(Route::UpdateMessage { channel_id: channel.get(), message_id: message.get() }, &body).await
    }

    /// An interaction's first answer, which Discord wants within three seconds.
    pub async fn acknowledge(
        &self,
        to: &Interaction,
        kind: InteractionResponseType,
        data: Value,
    ) -> Result<(), Refusal> {
        let route = Route::InteractionCallback {
            interaction_id: to.id.get(),
            interaction_token: &to.token,
            with_response: false,
        };
        self.act(route, &json!({"type": kind, "data": data})).await
    }

    /// Answers an acknowledged interaction, for its user's eyes only. A command's answer takes the place of "thinking".
    pub async fn reply(&self, to: &Interaction, text: &str, is_command: bool) -> Result<(), Refusal> {
        let (application_id, token) = (self.application, &*to.token);
        for (index, part) in split::messages(&self.safe(text)).iter().enumerate() {
            let (route, flags) = if is_command && index == 0 {
                (Route::UpdateInteractionOriginal { application_id, interaction_token: token }, MessageFlags::empty())
            } else {
                let route = Route::ExecuteWebhook {
                    webhook_id: application_id,
                    token,
                    thread_id: None,
                    wait: None,
                    with_components: None,
                };
                (route, MessageFlags::EPHEMERAL)
            };
            self.act(route, &body(part, flags)).await?;
        }
        Ok(())
    }

    fn safe(&self, text: &str) -> String {
        self.secrets.masked(&text::printable(text))
    }
}

/// Links get no preview: Discord would fetch an address that an agent was talked into writing.
fn body(content: &str, flags: MessageFlags) -> Value {
    json!({"content": content, "allowed_mentions": {"parse": []}, "flags": flags | MessageFlags::SUPPRESS_EMBEDS})
}

/// The files in runs that each fit in one request.
fn batches(mut files: &[File]) -> Vec<&[File]> {
    let mut batches = vec![];
    while !files.is_empty() {
        let mut bytes = 0;
        let fits = |file: &&File| {
            bytes += file.1.len();
            bytes <= MAX_FILE_MIB << 20
        };
        let (batch, rest) = files.split_at(files.iter().take(MAX_FILES).take_while(fits).count().max(1));
        batches.push(batch);
        files = rest;
    }
    batches
}
