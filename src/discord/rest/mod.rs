//! Discord's REST API: sending a request within the rate limits, and why one came to nothing.

mod application;
mod messages;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use twilight_http::api_error::ApiError;
use twilight_http::error::ErrorType;
use twilight_http::request::{Request, RequestBuilder};
use twilight_http::routing::Route;

pub use self::application::{Application, bad_token};
pub use self::messages::Post;

use super::{ChannelId, Settings};
use crate::model::secrets::Secrets;
use crate::model::{Context, Result, text};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(60);
const DOWNLOAD_COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Rest {
    client: twilight_http::Client,
    files: legacy::Client<HttpsConnector<HttpConnector>, Empty<Bytes>>,
    application: u64,
    /// The routes that have no requests left, and until when.
    spent: RefCell<HashMap<String, Instant>>,
    pub secrets: Secrets,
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
        let mut client = twilight_http::Client::builder().token(settings.token.clone()).timeout(MAX_PAUSE);
        if let Some(proxy) = settings.proxy {
            client = client.proxy(proxy.to_string(), true);
        }
        Ok(Self { client: client.build(), files, application: 0, spent: RefCell::default(), secrets })
    }

    pub async fn get<T: DeserializeOwned>(&self, route: Route<'_>) -> Result<T, Refusal> {
        read(&self.send(Request::builder(&route)).await?)
    }

    pub async fn touch(&self, route: Route<'_>) -> Result<(), Refusal> {
        self.send(Request::builder(&route)).await.map(drop)
    }

    pub async fn act(&self, route: Route<'_>, body: &impl Serialize) -> Result<(), Refusal> {
        self.send(Request::builder(&route).json(body)).await.map(drop)
    }

    /// Makes a channel or a thread.
    pub async fn make(&self, route: Route<'_>, body: &impl Serialize) -> Result<ChannelId, Refusal> {
        read(&self.send(Request::builder(&route).json(body)).await?).map(|Made { id }| id)
    }

    pub async fn download(&self, url: &str, most_bytes: usize) -> Result<Bytes> {
        let fetching = async {
            let response = self.files.get(url.parse()?).await?;
            if !response.status().is_success() {
                return Err(response.status().to_string().into());
            }
            Limited::new(response.into_body(), most_bytes).collect().await.map(|body| body.to_bytes())
        };
        timeout(DOWNLOAD_COMMAND_TIMEOUT, fetching).await.cannot("download it")?.cannot("download it")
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
            let mut sending = self.client.request::<()>(request.clone());
            let last_try = Mutex::new(None::<Instant>);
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

pub async fn back_off(pause: &mut Duration) {
    sleep(*pause).await;
    *pause = (*pause * 2).clamp(FIRST_PAUSE, MAX_PAUSE);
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
