//! Writing to Discord. Every message goes through `safe` and `MessageFields::new`, so none can show a secret or ping anyone.

use serde::Serialize;
use twilight_http::request::channel::reaction::RequestReactionType;
use twilight_http::request::{Form, Request};
use twilight_http::routing::Route;
use twilight_model::application::interaction::Interaction;
use twilight_model::channel::message::{AllowedMentions, Component, MessageFlags};
use twilight_model::http::attachment::Attachment;
use twilight_model::http::interaction::{InteractionResponse, InteractionResponseData, InteractionResponseType};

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

/// The body of a request that posts or edits a message.
#[derive(Serialize)]
struct MessageFields {
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
    allowed_mentions: AllowedMentions,
    flags: MessageFlags,
    #[serde(skip_serializing_if = "Option::is_none")]
    components: Option<Vec<Component>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attachments: Option<Vec<Attachment>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message_reference: Option<ReplyTo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nonce: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    enforce_nonce: Option<bool>,
}

#[derive(Serialize)]
struct ReplyTo {
    message_id: MessageId,
    fail_if_not_exists: bool,
}

impl MessageFields {
    /// Links get no preview: Discord would fetch an address that an agent was talked into writing.
    fn new(content: Option<&str>, flags: MessageFlags) -> Self {
        Self {
            content: content.map(str::to_owned),
            allowed_mentions: AllowedMentions::default(),
            flags: flags | MessageFlags::SUPPRESS_EMBEDS,
            components: None,
            attachments: None,
            message_reference: None,
            nonce: None,
            enforce_nonce: None,
        }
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
            let text = texts.get(index).map_or("", String::as_str);
            let mut body = MessageFields::new(Some(text), MessageFlags::empty());
            body.nonce = Some(digest(&format!("{name}/{index}")));
            body.enforce_nonce = Some(true);
            if index == 0 {
                body.message_reference = post.reply.map(|message_id| ReplyTo { message_id, fail_if_not_exists: false });
            }
            if index + 1 == count {
                body.components = Some(rows(&post.buttons));
            }
            let files = (index + uploads.len()).checked_sub(count).map_or(&[][..], |batch| uploads[batch]);
            last = Ok(self.post_part(channel, body, files).await?);
        }
        last
    }

    fn parts(&self, post: &Post) -> (Vec<String>, Vec<File>) {
        let mut whole = self.safe(&post.text);
        let mut files = vec![];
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

    async fn post_part(
        &self,
        channel: ChannelId,
        mut body: MessageFields,
        files: &[File],
    ) -> Result<MessageId, Refusal> {
        let plain = |name: &str| name.replace(|c: char| c.is_control() || "\"\\".contains(c), "_");
        // The contents go in the form's other parts.
        let attachments = (0..).zip(files).map(|(id, (name, _))| Attachment::from_bytes(plain(name), vec![], id));
        body.attachments = Some(attachments.collect());
        let json = serde_json::to_vec(&body).map_err(|error| Refusal::Invalid(error.to_string()))?;
        let mut pause = FIRST_PAUSE;
        loop {
            let request = Request::builder(&Route::CreateMessage { channel_id: channel.get() });
            let form = Form::new().json_part(b"payload_json", &json);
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
        let text = text.map(|text| self.safe(text));
        let text = text.as_deref().map(|text| split::head(text, split::MAX_MESSAGE));
        let body = MessageFields { components: Some(rows(buttons)), ..MessageFields::new(text, MessageFlags::empty()) };
        self.act(Route::UpdateMessage { channel_id: channel.get(), message_id: message.get() }, &body).await
    }

    /// An interaction's first answer, which Discord wants within three seconds.
    pub async fn acknowledge(
        &self,
        to: &Interaction,
        kind: InteractionResponseType,
        data: Option<InteractionResponseData>,
    ) -> Result<(), Refusal> {
        let route = Route::InteractionCallback {
            interaction_id: to.id.get(),
            interaction_token: &to.token,
            with_response: false,
        };
        self.act(route, &InteractionResponse { kind, data }).await
    }

    /// Answers an acknowledged interaction, for its user's eyes only. A command's answer takes the place of "thinking".
    pub async fn reply(&self, to: &Interaction, text: &str, is_command: bool) -> Result<(), Refusal> {
        let application_id = self.application;
        let token = &*to.token;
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
            self.act(route, &MessageFields::new(Some(part), flags)).await?;
        }
        Ok(())
    }

    fn safe(&self, text: &str) -> String {
        self.secrets.masked(&text::printable(text))
    }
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
