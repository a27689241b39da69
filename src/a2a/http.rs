//! HTTP: cards for anyone, calls for whoever has the token, and a limit on everything that a caller can make large.

use std::convert::Infallible;
use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, LocalBoxStream};
use http_body_util::{BodyExt, Either, Full, LengthLimitError, Limited, StreamBody};
use hyper::body::{Body as _, Frame, Incoming};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::uri::Authority;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either as Stream;

use super::catalog::Endpoint;
use super::fault::{Code, Fault};
use super::rpc::{self, Answer, Call};
use super::task_manager::TaskManager;
use super::token::TokenFile;
use super::wire::{RpcBody, RpcResponse};
use crate::model::a2a::{CARD_PATH, JSON_RPC, OLD_CARD_PATH, VERSION_HEADER, Version};
use crate::model::format;

const MAX_BODY_MIB: usize = 2;
const MAX_CONNECTIONS: usize = 2048;
const TOO_MANY_CONNECTIONS: &[u8] =
    b"HTTP/1.1 503 Too Many Connections\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";
const MAX_HEAD: usize = 64 << 10;
/// For a handshake, a request's head, and its body. An idle connection is closed after it too.
const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// Proxies and clients close a stream that is silent; Python's httpx after five seconds.
const HEARTBEAT: Duration = Duration::from_secs(3);
/// A card changes only when the server is started again.
const CARD_CACHING: &str = "max-age=300";

type Events = StreamBody<LocalBoxStream<'static, Result<Frame<Bytes>, Infallible>>>;
type Response = hyper::Response<Either<Full<Bytes>, Events>>;

pub struct HttpServer {
    pub manager: Rc<TaskManager>,
    pub token: TokenFile,
    pub tls: Option<TlsAcceptor>,
    /// The address that cards give, if it is not the one that a caller used.
    pub public_url: Option<String>,
    pub own_url: String,
}

impl HttpServer {
    pub async fn serve(self, listener: TcpListener) -> Infallible {
        let http = Rc::new(self);
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let Ok((socket, _)) = listener.accept().await else {
                // Out of files, most likely, until some connection ends.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (http, Ok(place)) = (Rc::clone(&http), Arc::clone(&room).try_acquire_owned()) else {
                let _ = socket.into_std().and_then(|mut socket| socket.write(TOO_MANY_CONNECTIONS));
                continue;
            };
            let _ = socket.set_nodelay(true);
            spawn_local(async move {
                let stream = match &http.tls {
                    Some(tls) => Stream::Left(timeout(READ_TIMEOUT, tls.accept(socket)).await.ok()?.ok()?),
                    None => Stream::Right(socket),
                };
                http.converse(stream).await;
                Some(place)
            });
        }
    }

    async fn converse(&self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let service = service_fn(|request| async { Ok::<_, Infallible>(self.answer(request).await) });
        let mut settings = http1::Builder::new();
        settings.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(MAX_HEAD);
        let _ = settings.serve_connection(TokioIo::new(stream), service).await;
    }

    async fn answer(&self, request: Request<Incoming>) -> Response {
        let (head, mut body) = request.into_parts();
        let header = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok());
        let catalog = &self.manager.catalog;
        let path = head.uri.path();
        let card_of = path.strip_suffix(CARD_PATH).or_else(|| path.strip_suffix(OLD_CARD_PATH));
        let endpoint =
            catalog.endpoints().find(|&one| catalog.path(one) == card_of.unwrap_or(path).trim_end_matches('/'));
        let in_query = head.uri.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let in_query =
            in_query.filter(|(name, _)| name.eq_ignore_ascii_case(VERSION_HEADER)).map(|(_, value)| value).next();
        let version = header(VERSION_HEADER).or(in_query).filter(|version| !version.is_empty());

        let refusal = |status, why: &str| {
            let error = Code::Refused.because(why).to_wire(Version::V03);
            reply(status, &RpcResponse::new(&Value::Null, RpcBody::Error(error)))
        };
        let too_large =
            || refusal(StatusCode::PAYLOAD_TOO_LARGE, &format!("the body is past the limit of {MAX_BODY_MIB} MiB"));
        let refused = match endpoint {
            Some(endpoint) if card_of.is_some() && matches!(head.method, Method::GET | Method::HEAD) => {
                return card_reply(&catalog.card(endpoint, &self.base(header("host"))), header("if-none-match"));
            }
            _ if card_of.is_none() && !header("authorization").is_some_and(|given| self.token.admits(given)) => with(
                refusal(StatusCode::UNAUTHORIZED, "the bearer token is missing or wrong"),
                header::WWW_AUTHENTICATE,
                "Bearer",
            ),
            None => refusal(StatusCode::NOT_FOUND, &format!("nothing is served here; see {CARD_PATH}")),
            _ if card_of.is_some() || head.method != Method::POST => {
                let allowed = if card_of.is_some() { "GET" } else { "POST" };
                with(refusal(StatusCode::METHOD_NOT_ALLOWED, &format!("use {allowed}")), header::ALLOW, allowed)
            }
            _ if body.size_hint().lower() > (MAX_BODY_MIB as u64) << 20 => too_large(),
            Some(endpoint) => {
                match timeout(READ_TIMEOUT, Limited::new(&mut body, MAX_BODY_MIB << 20).collect()).await {
                    Ok(Ok(body)) => return self.call(endpoint, version, &body.to_bytes()).await,
                    Ok(Err(error)) if error.is::<LengthLimitError>() => too_large(),
                    _ => refusal(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in full"),
                }
            }
        };
        // A client that is still sending would see its connection break, and not the reason.
        if header("expect").is_none() {
            spawn_local(timeout(HEARTBEAT, async move { while let Some(Ok(_)) = body.frame().await {} }));
        }
        refused
    }

    async fn call(&self, endpoint: Endpoint<'_>, version: Option<&str>, body: &[u8]) -> Response {
        let call: Result<Value, _> = serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body));
        let id = call.as_ref().ok().map(|call| &call["id"]).filter(|id| id.is_string() || id.is_number());
        let id = id.cloned().unwrap_or_default();
        let mut spoken = version.map_or(Some(Version::V03), Version::read).unwrap_or(Version::V1);
        let answering = async {
            let call =
                call.as_ref().map_err(|error| Code::ParseError.because(format!("the body is not JSON: {error}")))?;
            let name = match call["method"].as_str() {
                Some(name) if call["jsonrpc"] == JSON_RPC && !id.is_null() => name,
                _ => return Err(Code::InvalidRequest.because("send one JSON-RPC 2.0 request, with an id")),
            };
            let unknown = || Code::VersionNotSupported.because("the versions are 0.3 and 1.0");
            let method;
            (method, spoken) =
                rpc::method(name, version.map(|number| Version::read(number).ok_or_else(unknown)).transpose()?)?;
            if !call["params"].is_object() && !call["params"].is_null() {
                return Err(Code::InvalidParams.because("`params` must be an object"));
            }
            Call { manager: &self.manager, endpoint, version: spoken, params: &call["params"] }.answer(method).await
        };
        let answer: Result<Answer, Fault> = answering.await;
        let success = |id: &Value, result| RpcResponse::new(id, RpcBody::Result(Box::new(result)));
        match answer {
            Ok(Answer::One(result)) => reply(StatusCode::OK, &success(&id, *result)),
            Ok(Answer::Stream(results)) => event_stream(results.map(move |result| success(&id, result)).boxed_local()),
            Err(fault) => {
                let failure = RpcResponse::new(&id, RpcBody::Error(fault.to_wire(spoken)));
                if fault.code == Code::Refused {
                    with(reply(StatusCode::TOO_MANY_REQUESTS, &failure), header::RETRY_AFTER, "5")
                } else {
                    reply(StatusCode::OK, &failure)
                }
            }
        }
    }

    fn base(&self, host: Option<&str>) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let used = host.and_then(|host| host.parse::<Authority>().ok()).map(|host| format!("{scheme}://{host}"));
        self.public_url.clone().or(used).unwrap_or_else(|| self.own_url.clone())
    }
}

fn to_json(body: &impl Serialize) -> String {
    serde_json::to_string(body).expect("every key of a reply is a string")
}

fn reply(status: StatusCode, body: &impl Serialize) -> Response {
    let mut response = Response::new(Either::Left(to_json(body).into()));
    *response.status_mut() = status;
    with(response, header::CONTENT_TYPE, "application/json")
}

/// `known` has the tags of the copies that the caller holds.
fn card_reply(card: &impl Serialize, known: Option<&str>) -> Response {
    let tag = format!("\"{}\"", format::hex(&Sha256::digest(to_json(card))[..16]));
    let is_this = |known: &str| known == "*" || known.trim_start_matches("W/") == tag;
    let mut response = reply(StatusCode::OK, card);
    if known.is_some_and(|known| known.split(',').map(str::trim).any(is_this)) {
        *response.status_mut() = StatusCode::NOT_MODIFIED;
        *response.body_mut() = Either::Left(Full::default());
    }
    response.headers_mut().insert(header::ETAG, tag.parse().expect("it is quoted hex digits"));
    with(response, header::CACHE_CONTROL, CARD_CACHING)
}

fn event_stream(replies: LocalBoxStream<'static, RpcResponse>) -> Response {
    let frames = stream::unfold(replies, |mut replies| async {
        let event = match timeout(HEARTBEAT, replies.next()).await {
            // Python's clients also end a line at these.
            Ok(reply) => ['\u{85}', '\u{2028}', '\u{2029}']
                .into_iter()
                .fold(format!("data: {}\n\n", to_json(&reply?)), |event, c| {
                    event.replace(c, &format!("\\u{:04x}", u32::from(c)))
                }),
            Err(_) => ": waiting\n".to_owned(),
        };
        Some((Ok(Frame::data(event.into())), replies))
    });
    let response = Response::new(Either::Right(StreamBody::new(frames.boxed_local())));
    with(with(response, header::CONTENT_TYPE, "text/event-stream"), header::CACHE_CONTROL, "no-store")
}

fn with(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
