//! Discord's REST API. Every message goes through `body`, so none can ping anyone or show a secret.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use twilight_http::api_error::ApiError;
use twilight_http::error::ErrorType;
use twilight_http::request::channel::reaction::RequestReactionType;
use twilight_http::request::{Form, Request, RequestBuilder};
use twilight_http::routing::Route;
use twilight_model::application::interaction::Interaction;
use twilight_model::channel::message::MessageFlags;
use twilight_model::guild::Permissions;
use twilight_model::http::interaction::InteractionResponseType;
use twilight_model::id::Id;

use super::buttons::{Button, rows};
use super::secrets::Secrets;
use super::{ChannelId, GuildId, MessageId, Settings, UserId, digest, split};
use crate::model::{Context, Error, Result, text};
use crate::workflow::room::outbox::{LARGEST_FILE_MIB, MOST_FILES};

/// A longer text goes as a file.
const MOST_PARTS: usize = 5;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(120);
const PERMISSIONS: Permissions = Permissions::VIEW_CHANNEL
    .union(Permissions::MANAGE_CHANNELS)
    .union(Permissions::SEND_MESSAGES)
    .union(Permissions::SEND_MESSAGES_IN_THREADS)
    .union(Permissions::CREATE_PUBLIC_THREADS)
    .union(Permissions::READ_MESSAGE_HISTORY)
    .union(Permissions::ATTACH_FILES)
    .union(Permissions::ADD_REACTIONS);

pub struct Rest {
    client: twilight_http::Client,
    files: legacy::Client<HttpsConnector<HttpConnector>, Empty<Bytes>>,
    application: u64,
    /// The routes that have no requests left, and until when.
    spent: RefCell<HashMap<String, Instant>>,
    pub secrets: Secrets,
}

#[derive(Default)]
pub struct Post {
    pub text: String,
    pub files: Vec<(String, Vec<u8>)>,
    pub buttons: Vec<Button>,
    pub reply: Option<MessageId>,
}

impl From<String> for Post {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// Why a request came to nothing.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("Discord does not know this token")]
    Token,
    #[error("the bot lacks a permission there ({0})")]
    Forbidden(String),
    #[error("the channel is gone")]
    NoChannel,
    #[error("Discord refused it: {0}")]
    Invalid(String),
    #[error("Discord did not answer: {0}")]
    Passing(String),
}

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

#[derive(Deserialize)]
struct Made<T> {
    id: T,
}

impl Rest {
    pub fn new(settings: &Settings, secrets: Secrets) -> Result<Self> {
        // First, since twilight panics where this fails.
        #[expect(deprecated, reason = "twilight takes the default provider too")]
        let tls =
            rustls::ClientConfig::builder().try_with_platform_verifier().cannot("load the system's certificates")?;
        let tls = HttpsConnectorBuilder::new().with_tls_config(tls.with_no_client_auth());
        let files = legacy::Client::builder(TokioExecutor::new()).build(tls.https_or_http().enable_http1().build());
        let mut client = twilight_http::Client::builder().token(settings.token.clone()).timeout(LONGEST_PAUSE);
        if let Some(proxy) = settings.proxy {
            client = client.proxy(proxy.to_string(), true);
        }
        Ok(Self { client: client.build(), files, application: 0, spent: RefCell::default(), secrets })
    }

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
        let (id, permissions) = (self.application, PERMISSIONS.bits());
        format!(
            "https://discord.com/oauth2/authorize?client_id={id}&scope=bot+applications.commands&permissions={permissions}"
        )
    }

    pub async fn register(&self, guild: Option<GuildId>, commands: &Value) -> Result<()> {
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

    pub async fn get<T: DeserializeOwned>(&self, route: Route<'_>) -> Result<T, Refusal> {
        read(&self.send(Request::builder(&route)).await?)
    }

    pub async fn touch(&self, route: Route<'_>) -> Result<(), Refusal> {
        self.send(Request::builder(&route)).await.map(drop)
    }

    pub async fn act(&self, route: Route<'_>, body: &Value) -> Result<(), Refusal> {
        self.send(Request::builder(&route).json(body)).await.map(drop)
    }

    /// Makes a channel or a thread.
    pub async fn make(&self, route: Route<'_>, body: &Value) -> Result<ChannelId, Refusal> {
        read(&self.send(Request::builder(&route).json(body)).await?).map(|Made { id }| id)
    }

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

    fn parts(&self, post: &Post) -> (Vec<String>, Vec<(String, Vec<u8>)>) {
        let (withheld, mut files): (Vec<_>, Vec<_>) =
            post.files.iter().cloned().partition(|(_, contents)| self.secrets.has_token(contents));
        let mut whole = self.safe(&post.text);
        whole.extend(withheld.iter().map(|(name, _)| format!("\n⚠️ {name} was not posted: it holds the bot's token.")));
        let mut texts = split::messages(&whole);
        if texts.len() > MOST_PARTS {
            texts.truncate(1);
            texts.push("-# That was only the start. All of it is in this file.".to_owned());
            let pieces = whole.as_bytes().chunks(LARGEST_FILE_MIB << 20);
            files.splice(..0, pieces.map(|piece| ("message.md".to_owned(), piece.to_vec())));
        }
        (texts, files)
    }

    async fn post_part(
        &self,
        channel: ChannelId,
        mut body: Value,
        files: &[(String, Vec<u8>)],
    ) -> Result<MessageId, Refusal> {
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
            body(split::head(&self.safe(text.unwrap_or_default()), split::LONGEST_MESSAGE), MessageFlags::empty());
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

    pub async fn download(&self, url: &str, most_bytes: usize) -> Result<Bytes> {
        let fetching = async {
            let response = self.files.get(url.parse()?).await?;
            if !response.status().is_success() {
                return Err(response.status().to_string().into());
            }
            Limited::new(response.into_body(), most_bytes).collect().await.map(|body| body.to_bytes())
        };
        timeout(DOWNLOAD_PATIENCE, fetching).await.cannot("download it")?.cannot("download it")
    }

    fn safe(&self, text: &str) -> String {
        self.secrets.masked(&text::printable(text))
    }

    /// twilight keeps to 50 requests a second, and waits out a route's 429. It does not read the limits from other
    /// answers, and repeats a request at once after any other 429, so those two waits are here.
    async fn send(&self, request: RequestBuilder) -> Result<Vec<u8>, Refusal> {
        let request = request.build()?;
        let route = format!("{:?} {:?}", request.method(), request.path().split('/').take(3).collect::<Vec<_>>());
        let mut pause = FIRST_PAUSE;
        let response = loop {
            let spent = self.spent.borrow().get(&route).copied();
            if let Some(until) = spent {
                sleep_until(until).await;
            }
            let (mut sending, last_try) = (self.client.request::<()>(request.clone()), Mutex::new(None::<Instant>));
            sending.set_pre_flight(move || {
                last_try
                    .lock()
                    .is_ok_and(|mut last| last.replace(Instant::now()).is_none_or(|last| last.elapsed() >= pause))
            });
            match sending.await {
                Err(error) if matches!(error.kind(), ErrorType::RequestCanceled) => back_off(&mut pause).await,
                response => break response?,
            }
        };
        let header = |wanted| {
            let (_, value) = response.headers().find(|(name, _)| *name == wanted)?;
            Duration::try_from_secs_f64(str::from_utf8(value).ok()?.parse().ok()?).ok()
        };
        if let Some((Duration::ZERO, wait)) = header("x-ratelimit-remaining").zip(header("x-ratelimit-reset-after")) {
            let mut spent = self.spent.borrow_mut();
            spent.retain(|_, until| *until > Instant::now());
            spent.insert(route, Instant::now() + wait);
        }
        response.bytes().await.map_err(|error| Refusal::Passing(error.to_string()))
    }
}

pub fn bad_token() -> Error {
    Error::usage("Discord does not accept DISCORD_TOKEN")
        .hint("make a new one with Reset Token, on the application's Bot page")
}

pub async fn back_off(pause: &mut Duration) {
    sleep(*pause).await;
    *pause = (*pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
}

/// Links get no preview: Discord would fetch an address that an agent was talked into writing.
fn body(content: &str, flags: MessageFlags) -> Value {
    json!({"content": content, "allowed_mentions": {"parse": []}, "flags": flags | MessageFlags::SUPPRESS_EMBEDS})
}

/// The files in runs that each fit in one request.
fn batches(mut files: &[(String, Vec<u8>)]) -> Vec<&[(String, Vec<u8>)]> {
    let mut batches = vec![];
    while !files.is_empty() {
        let mut bytes = 0;
        let fits = |file: &&(String, Vec<u8>)| {
            bytes += file.1.len();
            bytes <= LARGEST_FILE_MIB << 20
        };
        let (batch, rest) = files.split_at(files.iter().take(MOST_FILES).take_while(fits).count().max(1));
        batches.push(batch);
        files = rest;
    }
    batches
}

fn read<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    serde_json::from_slice(body).map_err(|error| Refusal::Invalid(error.to_string()))
}

impl From<twilight_http::Error> for Refusal {
    fn from(error: twilight_http::Error) -> Self {
        const UNKNOWN_CHANNEL: u64 = 10003;
        match error.kind() {
            ErrorType::Unauthorized => Self::Token,
            ErrorType::Response { status, error, .. } => match (status.get(), error) {
                (401, _) => Self::Token,
                (403, _) => Self::Forbidden(error.to_string()),
                (_, ApiError::General(general)) if general.code == UNKNOWN_CHANNEL => Self::NoChannel,
                (500.., _) => Self::Passing(error.to_string()),
                _ => Self::Invalid(error.to_string()),
            },
            ErrorType::RequestError | ErrorType::RequestTimedOut | ErrorType::Parsing { .. } => {
                let cause =
                    std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source()).last();
                Self::Passing(text::one_line(&cause.unwrap_or(&error).to_string(), 200))
            }
            _ => Self::Invalid(error.to_string()),
        }
    }
}
