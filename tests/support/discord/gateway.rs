//! The gateway: one session at a time, which can be resumed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_websockets::{CloseCode, Message, ServerBuilder};

use super::{APPLICATION, GUILD, Shared, TOKEN, World};

const MESSAGE_CONTENT: u64 = 1 << 15;
const GUILDS_AND_THEIR_MESSAGES: u64 = 1 | 1 << 9;

#[derive(Default)]
pub struct Gateway {
    pub url: String,
    /// The session's id, and all that it has been told.
    session: Option<(String, Vec<Value>)>,
    line: Option<mpsc::UnboundedSender<Message>>,
}

impl World {
    pub(super) fn dispatch(&mut self, kind: &str, data: Value) {
        if let Some((_, events)) = &mut self.gateway.session {
            events.push(json!({"op": 0, "t": kind, "s": events.len() + 1, "d": data}));
            let frame = Message::text(events[events.len() - 1].to_string());
            self.gateway.line.iter().for_each(|line| _ = line.send(frame.clone()));
        }
    }

    /// Closes the connection. What happens from now on is kept for a resume.
    pub fn hang_up(&mut self) {
        self.gateway.line.take().iter().for_each(|line| _ = line.send(closing(4000)));
    }

    pub fn forget_session(&mut self) {
        self.gateway.session = None;
        self.hang_up();
    }

    fn hear(&mut self, payload: &Value, line: &mpsc::UnboundedSender<Message>) {
        let (data, send) = (&payload["d"], |value: Value| _ = line.send(Message::text(value.to_string())));
        let has_token = data["token"].as_str().is_some_and(|token| token.trim_start_matches("Bot ") == TOKEN);
        let intents = data["intents"].as_u64().unwrap_or(0);
        match payload["op"].as_u64() {
            Some(1) => send(json!({"op": 11, "d": null})),
            Some(2 | 6) if !has_token => _ = line.send(closing(4004)),
            Some(2) if self.lacks_intent && intents & MESSAGE_CONTENT != 0 => _ = line.send(closing(4014)),
            Some(2) => {
                if intents != MESSAGE_CONTENT | GUILDS_AND_THEIR_MESSAGES {
                    self.faults.push(format!("with the intents {intents}, the bot gets other events than it needs"));
                }
                let session = format!("session-{}", self.new_id());
                (self.gateway.session, self.gateway.line) = (Some((session.clone(), vec![])), Some(line.clone()));
                let user =
                    json!({"id": APPLICATION.to_string(), "username": "magui", "discriminator": "0", "bot": true});
                let ready = json!({
                    "v": 10, "user": user, "session_id": session, "resume_gateway_url": self.gateway.url,
                    "guilds": [{"id": GUILD.to_string(), "unavailable": true}], "application": {"id": APPLICATION.to_string(), "flags": 0},
                });
                self.dispatch("READY", ready);
                self.identifies += 1;
            }
            Some(6) => match self.gateway.session.as_ref().filter(|(id, _)| data["session_id"] == *id) {
                Some((_, events)) => {
                    events[data["seq"].as_u64().unwrap() as usize..].iter().cloned().for_each(send);
                    (self.gateway.line, self.resumes) = (Some(line.clone()), self.resumes + 1);
                    self.dispatch("RESUMED", json!({}));
                }
                None => send(json!({"op": 9, "d": false})),
            },
            _ => self.faults.push(format!("an unknown opcode in {payload}")),
        }
    }
}

fn closing(code: u16) -> Message {
    Message::close(Some(CloseCode::try_from(code).unwrap()), "")
}

pub async fn serve(listener: TcpListener, world: Shared) {
    while let Ok((stream, _)) = listener.accept().await {
        tokio::spawn(converse(stream, Arc::clone(&world)));
    }
}

async fn converse(stream: TcpStream, world: Shared) -> Option<()> {
    let (_, mut socket) = ServerBuilder::new().accept(stream).await.ok()?;
    let ((line, mut outgoing), mut heard) = (mpsc::unbounded_channel(), Vec::<Instant>::new());
    line.send(Message::text(json!({"op": 10, "d": {"heartbeat_interval": 41250}}).to_string())).ok()?;
    loop {
        tokio::select! {
            frame = outgoing.recv() => socket.send(frame?).await.ok()?,
            frame = socket.next() => if let Some(payload) = frame?.ok()?.as_text() {
                let mut world = world.lock().unwrap();
                heard.retain(|at| at.elapsed() < Duration::from_secs(60));
                heard.push(Instant::now());
                if heard.len() > 120 || payload.len() > 4096 {
                    world.faults.push("the gateway takes 120 events a minute, of 4,096 bytes each".to_owned());
                }
                world.hear(&serde_json::from_str(payload).unwrap(), &line);
            },
        }
    }
}
