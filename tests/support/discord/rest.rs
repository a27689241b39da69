//! The REST API, and the host of people's attachments.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::rules::{self, Limits};
use super::{APPLICATION, GUILD, MAX, OLGA, Posted, RITA, Shared, TOKEN, World};

type Files = Vec<(String, Vec<u8>)>;
/// The status and the body. An `Err` is a broken rule.
type Answer = Result<(u16, Value), String>;

pub async fn serve(listener: TcpListener, world: Shared) {
    while let Ok((stream, _)) = listener.accept().await {
        let world = Arc::clone(&world);
        let service = hyper::service::service_fn(move |request| respond(request, Arc::clone(&world)));
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn respond(request: Request<Incoming>, world: Shared) -> hyper::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let bytes = body.collect().await?.to_bytes();
    let header = |name| head.headers.get(name).map_or("", |value| value.to_str().unwrap());
    let mut world = world.lock().unwrap();
    if let Some(id) = head.uri.path().strip_prefix("/attachments/") {
        world
            .faults
            .extend((!header("authorization").is_empty()).then(|| "the token went to the file host".to_owned()));
        return Ok(Response::new(world.uploads[id].clone().into()));
    }
    let (body, files) = match header("content-type").strip_prefix("multipart/form-data; boundary=") {
        Some(boundary) => multipart(&bytes, boundary),
        None if head.method == "GET" => {
            let pairs = head.uri.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
            (pairs.map(|(name, value)| (name, value.parse::<u64>().ok())).collect(), vec![])
        }
        None => (serde_json::from_slice(&bytes).unwrap_or_default(), vec![]),
    };
    world.heard += &String::from_utf8_lossy(&bytes);
    let path: Vec<&str> = head.uri.path().strip_prefix("/api/v10/").unwrap().split('/').collect();
    let (method, name) = (head.method.as_str(), format!("{} {} {body:.200}", head.method, head.uri));

    let waited = world.limits.check_waited(&name);
    let mut admitted = world.limits.admit(method, &path);
    if world.throttle_globally > 0 && method == "POST" && path.last() == Some(&"messages") {
        (world.throttle_globally, admitted) =
            (world.throttle_globally - 1, Err(Limits::global(Duration::from_millis(900))));
    }
    let answer = waited.and_then(|()| match &admitted {
        _ if header("authorization") != format!("Bot {TOKEN}") => refusal(401, 0, "401: Unauthorized"),
        Ok(_) => world.route(method, &path, body, files),
        Err(headers) => {
            let wait: f64 = headers.last().unwrap().1.parse().unwrap();
            world.limits.bar(name.clone(), wait);
            world.throttled += 1;
            Ok((
                429,
                json!({"message": "You are being rate limited.", "retry_after": wait, "global": headers.len() == 3}),
            ))
        }
    });
    let (status, body) = answer.unwrap_or_else(|rule| {
        world.faults.push(format!("{rule}: {name:.400}"));
        (400, json!({"code": 50035, "message": "Invalid Form Body"}))
    });
    let headers = admitted.unwrap_or_else(|headers| headers).into_iter();
    let response =
        headers.fold(Response::builder().status(status), |response, (name, value)| response.header(name, value));
    Ok(response.body(if status == 204 { Full::default() } else { body.to_string().into() }).unwrap())
}

fn refusal(status: u16, code: u32, message: &str) -> Answer {
    Ok((status, json!({"code": code, "message": message})))
}

fn multipart(bytes: &[u8], boundary: &str) -> (Value, Files) {
    let marks: Vec<usize> = memchr::memmem::find_iter(bytes, &format!("--{boundary}")).collect();
    let (mut body, mut files) = (Value::Null, vec![]);
    for part in marks.windows(2).map(|marks| &bytes[marks[0]..marks[1] - 2]) {
        let (head, contents) = part.split_at(memchr::memmem::find(part, b"\r\n\r\n").unwrap() + 4);
        match String::from_utf8_lossy(head).split_once("filename=\"") {
            Some((_, name)) => files.push((name.split('"').next().unwrap().to_owned(), contents.to_vec())),
            None => body = serde_json::from_slice(contents).unwrap(),
        }
    }
    (body, files)
}

impl World {
    fn route(&mut self, method: &str, path: &[&str], body: Value, files: Files) -> Answer {
        let is_ours = |guild: &str| guild == GUILD.to_string();
        match (method, path) {
            ("GET", ["applications", "@me"] | ["oauth2", "applications", "@me"]) => {
                Ok((200, json!({"id": APPLICATION.to_string(), "name": "magui", "owner": OLGA.user(), "team": null})))
            }
            ("GET", ["gateway", "bot"]) => {
                let limit = json!({"total": 1000, "remaining": 1000 - self.identifies, "reset_after": 14_400_000, "max_concurrency": 1});
                Ok((200, json!({"url": self.gateway.url, "shards": 1, "session_start_limit": limit})))
            }
            ("PUT", ["applications", _, "guilds", guild, "commands"]) if !is_ours(guild) => {
                refusal(403, 50001, "Missing Access")
            }
            ("PUT", ["applications", .., "commands"]) => {
                rules::commands(&body)?;
                self.commands = body.as_array().unwrap().clone();
                Ok((200, body))
            }
            ("POST", ["guilds", guild, "channels"]) if is_ours(guild) => {
                rules::channel(&body).map(|()| (201, self.add_channel(&body)))
            }
            ("GET", ["guilds", guild, "members", id]) if is_ours(guild) => {
                let person = [OLGA, MAX, RITA].into_iter().find(|person| person.id.to_string() == *id);
                person.map_or_else(|| refusal(404, 10007, "Unknown Member"), |person| Ok((200, person.member())))
            }
            (_, ["channels", id, rest @ ..]) if self.channels.contains_key(&id.parse().unwrap()) => {
                self.in_channel(id.parse().unwrap(), method, rest, body, files)
            }
            (_, ["channels", ..]) => refusal(404, 10003, "Unknown Channel"),
            ("POST", ["interactions", id, token, "callback"]) => self.acknowledge(id, token, body),
            ("PATCH", ["webhooks", _, token, "messages", "@original"]) | ("POST", ["webhooks", _, token]) => {
                rules::message(&body, &files, true)?;
                let interaction = self.interactions.get_mut(*token).ok_or("no such interaction")?;
                let first = interaction.acknowledgement.as_ref().ok_or("it was answered before it was acknowledged")?;
                let flags = if method == "PATCH" { &first["data"]["flags"] } else { &body["flags"] };
                if flags.as_u64().unwrap_or(0) & 64 == 0 || interaction.sent.elapsed() > Duration::from_secs(15 * 60) {
                    return Err("an answer is for its user only, and comes within 15 minutes".to_owned());
                }
                interaction.replies.push(body["content"].as_str().unwrap().to_owned());
                Ok((200, json!({"id": self.new_id().to_string()})))
            }
            _ => Err("there is no such route".to_owned()),
        }
    }

    fn acknowledge(&mut self, id: &str, token: &str, body: Value) -> Answer {
        let interaction =
            self.interactions.get_mut(token).filter(|found| found.id.to_string() == id).ok_or("no such interaction")?;
        if interaction.acknowledgement.replace(body.clone()).is_some()
            || interaction.sent.elapsed() > Duration::from_secs(3)
        {
            return Err("an interaction is acknowledged once, and within three seconds".to_owned());
        }
        match body["type"].as_u64() {
            Some(5 | 6) => {}
            Some(9) => rules::form(&body["data"])?,
            _ => return Err("the mock does not know this kind of answer".to_owned()),
        }
        Ok((204, Value::Null))
    }

    fn in_channel(&mut self, channel: u64, method: &str, path: &[&str], mut body: Value, files: Files) -> Answer {
        match (method, path) {
            ("DELETE", []) => return Ok((200, self.remove_channel(channel).unwrap())),
            ("PATCH", []) => {
                rules::channel(&body)?;
                self.channels.get_mut(&channel).unwrap()["name"] = body["name"].take();
                return Ok((200, self.channels[&channel].clone()));
            }
            ("POST", ["threads"]) if self.channels[&channel]["type"] == 0 && body["type"] == 11 => {
                body["parent_id"] = json!(channel.to_string());
                return rules::channel(&body).map(|()| (201, self.add_channel(&body)));
            }
            ("GET", ["messages"]) => {
                let limit =
                    body["limit"].as_u64().filter(|limit| (1..=100).contains(limit)).ok_or("a page holds 1 to 100")?;
                let later = self.history.range(body["after"].as_u64().ok_or("the mock needs `after`")? + 1..);
                let here = later
                    .map(|(_, message)| message)
                    .filter(|message| message["channel_id"] == json!(channel.to_string()));
                let page: Vec<&Value> = here.take(limit as usize).collect();
                return Ok((200, page.into_iter().rev().cloned().collect()));
            }
            ("POST", ["messages"]) if self.is_muted => return refusal(403, 50013, "Missing Permissions"),
            ("POST", ["messages"]) => return self.post(channel, body, files),
            ("PATCH", ["messages", id]) => {
                rules::message(&body, &files, false)?;
                let post = self.posted.iter_mut().find(|post| post.id.to_string() == *id).ok_or("no such message")?;
                post.body.as_object_mut().unwrap().append(body.as_object_mut().unwrap());
                return Ok((200, json!({"id": id})));
            }
            ("POST", ["typing"]) => self.typed_in.push(channel),
            ("PUT", ["messages", id, "reactions", emoji, "@me"]) => {
                let bytes = emoji.split('%').skip(1).map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
                self.reactions.push((id.parse().unwrap(), String::from_utf8(bytes).unwrap()));
            }
            _ => return Err("there is no such route".to_owned()),
        }
        Ok((204, Value::Null))
    }

    fn post(&mut self, channel: u64, body: Value, files: Files) -> Answer {
        rules::message(&body, &files, true)?;
        let earlier =
            self.posted.iter().find(|post| body["enforce_nonce"] == true && post.body["nonce"] == body["nonce"]);
        let (is_new, id) = (earlier.is_none(), earlier.map(|post| post.id));
        let id = id.unwrap_or_else(|| self.new_id());
        let author = json!({"id": APPLICATION.to_string(), "username": "magui", "discriminator": "0", "bot": true});
        let message = super::message(id, channel, author, body["content"].as_str().unwrap_or_default());
        if is_new {
            self.posted.push(Posted { id, channel, body, files });
            self.publish(message.clone());
        }
        if self.lose_answers > 0 {
            self.lose_answers -= 1;
            return Ok((502, json!("Bad Gateway")));
        }
        Ok((200, message))
    }
}
