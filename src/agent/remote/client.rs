//! JSON-RPC to one Agent2Agent server. Every request goes to the origin that the user named: no redirect is followed,
//! and a card may choose only the path.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, LocalBoxStream};
use futures_util::{StreamExt, TryStreamExt};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION};
use hyper::{Request, Response, StatusCode, Uri};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;
use sse_stream::SseStream;

use super::params::{Params, RpcRequest};
use crate::model::a2a::{self, CARD_PATH, KEEPS_CONTEXTS, Method, OLD_CARD_PATH, VERSION_HEADER, Version};
use crate::model::{Cause, Failure, Remote};

const NETWORK_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CARD: usize = 1 << 20;
const MAX_REPLY: usize = 128 << 20;

#[derive(Clone)]
pub struct Client {
    http: legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    url: Uri,
    token: Option<String>,
}

/// A server whose card has been read.
#[derive(Clone)]
pub struct Server {
    client: Client,
    endpoint: String,
    pub version: Version,
    pub streams: bool,
    pub keeps_contexts: bool,
}

impl Client {
    pub fn new(remote: &Remote) -> Result<Self, Failure> {
        let is_usable = |url: &Uri| {
            matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some_and(|host| !host.is_empty())
        };
        let url = remote.url.parse().ok().filter(is_usable);
        let url = url.ok_or_else(|| Failure::other("the URL must be like http://HOST:PORT/PATH or https://…"))?;
        if url.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err(Failure::other("the URL must not hold a user or a password"));
        }
        let tls =
            tls_settings(&url, remote.authority.as_deref()).map_err(|error| failure("cannot set up TLS", &*error))?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(NETWORK_TIMEOUT));
        // Without these, a machine that drops off the network is silent until the turn's deadline.
        tcp.set_keepalive(Some(NETWORK_TIMEOUT));
        tcp.set_keepalive_interval(Some(NETWORK_TIMEOUT));
        tcp.set_keepalive_retries(Some(3));
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1();
        let http = legacy::Client::builder(TokioExecutor::new()).build(connector.wrap_connector(tcp));
        Ok(Self { http, url, token: remote.token.clone() })
    }

    /// Whether what is sent can be read on the way.
    pub fn is_exposed(&self) -> bool {
        let host = self.url.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_here = host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback());
        self.url.scheme_str() == Some("http") && !is_here
    }

    pub async fn card(&self) -> Result<Value, Failure> {
        let fetching = async {
            let mut response = self.send(&self.at(&(self.base().to_owned() + CARD_PATH)), None).await?;
            if response.status() == StatusCode::NOT_FOUND {
                response = self.send(&self.at(&(self.base().to_owned() + OLD_CARD_PATH)), None).await?;
            }
            let card = self.json(response, MAX_CARD).await?;
            let is_card = card["name"].is_string();
            is_card.then_some(card).ok_or_else(|| Failure::other(format!("{} has no agent card", self.url)))
        };
        let silent =
            |_| Failure::new(Cause::Transient, format!("{} did not reply within {NETWORK_TIMEOUT:?}", self.url));
        tokio::time::timeout(NETWORK_TIMEOUT, fetching).await.map_err(silent)?
    }

    pub fn server(self, card: &Value) -> Result<Server, Failure> {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let mut interfaces: Vec<_> = list(&card["supportedInterfaces"]).iter().filter_map(json_rpc_interface).collect();
        if let Some(url) = card["url"].as_str()
            && is_json_rpc(card["preferredTransport"].as_str())
        {
            interfaces.push((Version::V03, url.to_owned()));
        }
        interfaces.extend(list(&card["additionalInterfaces"]).iter().filter_map(json_rpc_interface));
        let Some((version, url)) = interfaces.into_iter().min_by_key(|&(version, _)| version != Version::V1) else {
            return Err(Failure::other(format!("{} offers neither A2A 0.3 nor 1.0 over JSON-RPC", self.url)));
        };
        // A server behind a proxy often does not know its public address.
        let named: Uri = url.parse().unwrap_or_default();
        let is_lost = named.path().len() <= 1 && named.authority() != self.url.authority();
        let path = named.path_and_query().map(|path| path.as_str()).filter(|path| path.starts_with('/') && !is_lost);
        let endpoint = self.at(&path.map_or(self.base().to_owned() + "/", str::to_owned));
        let keeps_contexts = list(&card["capabilities"]["extensions"]).iter().any(|one| one["uri"] == KEEPS_CONTEXTS);
        Ok(Server {
            client: self,
            endpoint,
            version,
            streams: card["capabilities"]["streaming"] == true,
            keeps_contexts,
        })
    }

    /// The agent's path. The URL may also be that of its card.
    fn base(&self) -> &str {
        self.url.path().trim_end_matches(CARD_PATH).trim_end_matches(OLD_CARD_PATH).trim_end_matches('/')
    }

    fn at(&self, path: &str) -> String {
        let authority = self.url.authority().map_or("", |authority| authority.as_str());
        format!("{}://{authority}{path}", self.url.scheme_str().unwrap_or_default())
    }

    async fn send(&self, url: &str, call: Option<(Version, &str, String)>) -> Result<Response<Incoming>, Failure> {
        let mut request = Request::builder().uri(url);
        if let Some(token) = &self.token {
            request = request.header(AUTHORIZATION, format!("Bearer {token}"));
        }
        let request = match call {
            None => request.body(Full::default()),
            Some((version, accepted, body)) => request
                .method(hyper::Method::POST)
                .header(CONTENT_TYPE, "application/json")
                .header(ACCEPT, accepted)
                .header(VERSION_HEADER, version.number())
                .body(body.into()),
        };
        let request = request.map_err(|error| failure("cannot make the request", &error))?;
        self.http.request(request).await.map_err(|error| {
            let failure =
                failure(&format!("cannot reach {}", self.url), std::error::Error::source(&error).unwrap_or(&error));
            let remedy = match &failure.message {
                said if said.contains("CaUsedAsEndEntity") => "make its certificate with basicConstraints=CA:FALSE",
                said if said.contains("UnknownIssuer") => "add the remote with --ca FILE",
                said if said.contains("certificate") => "give it a certificate that is valid for that address",
                said if said.contains("corrupt message") => "check that it serves TLS",
                _ => return Failure { cause: Cause::Transient, ..failure },
            };
            Failure { remedy: Some(remedy.to_owned()), ..failure }
        })
    }

    async fn json(&self, response: Response<Incoming>, limit: usize) -> Result<Value, Failure> {
        let (head, body) = response.into_parts();
        let body = Limited::new(body, limit).collect().await.map_err(|error| self.cut_off(&*error))?.to_bytes();
        let value = self.parse(&encoding_rs::UTF_8.decode(&body).0);
        let said = value.as_ref().ok().and_then(|value| value["error"]["message"].as_str());
        let message = format!(
            "{} answered {}{}",
            self.url,
            head.status,
            said.map(|said| format!(": {said}")).unwrap_or_default()
        );
        let remedied = |cause, remedy: String| Failure { remedy: Some(remedy), ..Failure::new(cause, &message) };
        match head.status.as_u16() {
            200..=299 => value,
            300..=399 => {
                let place =
                    head.headers.get(LOCATION).and_then(|place| place.to_str().ok()).unwrap_or("its new address");
                Err(remedied(Cause::Other, format!("add the remote as {}, if you trust that", self.hide(place))))
            }
            401 | 403 => Err(remedied(Cause::Login, "give `magui remote add` its current token".to_owned())),
            408 | 429 | 500.. => Err(Failure::new(Cause::Transient, &message)),
            _ => Err(Failure::other(&message)),
        }
    }

    fn parse(&self, text: &str) -> Result<Value, Failure> {
        serde_json::from_str(&self.hide(text))
            .map_err(|_| Failure::other(format!("{} did not answer in JSON", self.url)))
    }

    /// What a server says is journalled, and some quote the request in their errors.
    fn hide(&self, text: &str) -> String {
        const MIN_SECRET_BYTES: usize = 12;
        let token = self.token.as_deref().filter(|token| token.len() >= MIN_SECRET_BYTES);
        token.map_or_else(|| text.to_owned(), |token| text.replace(token, "[token]"))
    }

    fn cut_off(&self, error: &dyn std::error::Error) -> Failure {
        let failure = failure(&format!("the reply from {} was cut off", self.url), error);
        if failure.message.contains("length limit") { failure } else { Failure { cause: Cause::Transient, ..failure } }
    }
}

impl Server {
    /// The results of a call: one, or for a stream as many as come.
    pub async fn call(
        &self,
        method: Method,
        params: &Params,
    ) -> Result<LocalBoxStream<'_, Result<Value, Failure>>, Failure> {
        const EVENTS: &str = "text/event-stream";
        let accepted = if matches!(method, Method::Stream | Method::Subscribe) { EVENTS } else { "application/json" };
        let body = serde_json::to_string(&RpcRequest::new(self.version, method, params))
            .map_err(|error| failure("cannot make the request", &error))?;
        let client = &self.client;
        let response = client.send(&self.endpoint, Some((self.version, accepted, body))).await?;
        let is_stream =
            response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(EVENTS.as_bytes()));
        if !is_stream || !response.status().is_success() {
            return Ok(stream::iter([client.json(response, MAX_REPLY).await.and_then(result_of)]).boxed_local());
        }
        let body = Limited::new(response.into_body(), MAX_REPLY).map_err(std::io::Error::other);
        let events = SseStream::new(body).map_err(|error| client.cut_off(&error));
        let results = events.try_filter_map(async |event| {
            event.data.filter(|data| !data.is_empty()).map(|data| client.parse(&data).and_then(result_of)).transpose()
        });
        Ok(results.boxed_local())
    }

    pub async fn about_task(&self, method: Method, task: &str) -> Result<Value, Failure> {
        let params = Params::Task { id: task.to_owned() };
        Ok(self.call(method, &params).await?.try_next().await?.unwrap_or_default())
    }

    /// Asks after a task that does not exist, which costs nothing and needs the token.
    pub async fn refusal_of_token(&self) -> Option<Failure> {
        let asked = tokio::time::timeout(NETWORK_TIMEOUT, self.about_task(Method::Get, &a2a::new_id())).await.ok()?;
        asked.err().filter(|failure| failure.cause == Cause::Login)
    }
}

/// The version and URL of one of a card's interfaces, if magui speaks it.
fn json_rpc_interface(interface: &Value) -> Option<(Version, String)> {
    if !is_json_rpc(interface["protocolBinding"].as_str().or(interface["transport"].as_str())) {
        return None;
    }
    let version = interface["protocolVersion"].as_str().map_or(Some(Version::V03), Version::read)?;
    Some((version, interface["url"].as_str()?.to_owned()))
}

/// It is the default transport.
fn is_json_rpc(transport: Option<&str>) -> bool {
    transport.is_none_or(|name| name.eq_ignore_ascii_case("jsonrpc"))
}

/// An error's code is not read: mmteam gives the specified ones other meanings.
fn result_of(mut reply: Value) -> Result<Value, Failure> {
    if let Some(error) = reply.get("error").filter(|error| !error.is_null()) {
        let said = error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
        return Err(Failure::other(format!("the remote refused: {said}")));
    }
    reply.get_mut("result").map(Value::take).ok_or_else(|| Failure::other("the remote's reply is not JSON-RPC"))
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is small and builds with no more tools")]
pub fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn tls_settings(url: &Uri, authority: Option<&str>) -> Result<ClientConfig, Box<dyn std::error::Error>> {
    let builder = ClientConfig::builder_with_provider(cryptography()).with_safe_default_protocol_versions()?;
    if authority.is_none() && url.scheme_str() == Some("https") {
        return Ok(builder.try_with_platform_verifier()?.with_no_client_auth());
    }
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(authority.unwrap_or_default().as_bytes()) {
        roots.add(certificate?)?;
    }
    if authority.is_some() && roots.is_empty() {
        return Err("the file of --ca holds no PEM certificate".into());
    }
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

fn failure(what: &str, error: &dyn std::error::Error) -> Failure {
    let mut deepest = error;
    while let Some(cause) = deepest.source() {
        deepest = cause;
    }
    Failure::other(format!("{what}: {deepest}"))
}
