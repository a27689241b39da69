//! One running process of an agent that speaks JSON lines.

use std::collections::VecDeque;

use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::command::exit_failure;
use super::protocol::{Effect, Out, Protocol};
use super::{Listener, Reply, Site};
use crate::model::{Activity, Cause, Failure};
use crate::term::{Exit, Output, Process, Spawn};

const CLOSING: std::time::Duration = std::time::Duration::from_secs(3);
const LONGEST_LINE_MIB: usize = 64;
/// A CLI may mend one refusal by refreshing its token. After a second it would go on retrying for minutes.
const LOGIN_ATTEMPTS: u32 = 2;

pub(super) fn lines() -> AnyDelimiterCodec {
    AnyDelimiterCodec::new_with_max_length(vec![b'\n'], vec![], LONGEST_LINE_MIB << 20)
}

pub struct Connection {
    process: Process,
    lines: FramedRead<Output, AnyDelimiterCodec>,
    protocol: Box<dyn Protocol>,
    effects: VecDeque<Effect>,
    conversation: Option<String>,
    /// The earlier answers that the agent repeated while it loaded its conversation.
    pub replayed: String,
    /// A message of this turn could not be read, so text joined from pieces may have a hole in it.
    garbled: bool,
}

impl Connection {
    /// Starts the process and returns once it can take a prompt.
    pub async fn open(site: &Site, spawn: &Spawn, protocol: Box<dyn Protocol>) -> Result<Self, Failure> {
        let (process, stdout) = site.spawn(spawn)?;
        let lines = FramedRead::new(stdout, lines());
        let mut connection = Self {
            process,
            lines,
            protocol,
            effects: VecDeque::new(),
            conversation: None,
            replayed: String::new(),
            garbled: false,
        };
        connection.speak(|protocol, out| protocol.open(out));
        loop {
            match connection.next().await? {
                Effect::Ready => return Ok(connection),
                Effect::Show(Activity::Text(text)) => connection.replayed += &text,
                Effect::End(ending) => return Err(ending.err().unwrap_or_else(|| Failure::other("it ended unasked"))),
                _ => {}
            }
        }
    }

    pub fn exit(&self) -> Exit {
        self.process.exit.clone()
    }

    pub fn conversation(&self) -> Option<String> {
        self.conversation.clone()
    }

    /// Lets the process save its conversation and end by itself.
    /// Returns whether it ended in time.
    pub async fn close(mut self) -> bool {
        self.process.close_input();
        tokio::time::timeout(CLOSING, async { while self.next().await.is_ok() {} }).await.is_ok()
    }

    pub fn takes_another_turn(&self) -> bool {
        self.protocol.is_long_lived() && !self.process.exit.happened()
    }

    pub async fn turn(
        &mut self,
        site: &Site,
        step: &str,
        prompt: &str,
        reply: &mut Reply,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        // Whatever came between turns, such as a replayed history, is no part of this answer.
        self.lines.get_mut().hurry();
        while let Some(stale) = self.next().now_or_never() {
            stale?;
        }
        self.garbled = false;
        self.process.clear_console();
        self.speak(|protocol, out| protocol.prompt(step, prompt, out));
        listener.show(&Activity::Asked);
        let mut refusals = 0;
        loop {
            let effect = self.next().await;
            reply.conversation.clone_from(&self.conversation);
            match effect? {
                Effect::Show(mut activity) => {
                    if let Activity::Tool { index, .. } = &mut activity {
                        *index = reply.tools.len();
                    }
                    reply.note(&activity)?;
                    listener.show(&activity);
                    if let Activity::Retry { reason, .. } = activity {
                        let failure = Failure::from_words(reason);
                        refusals += u32::from(failure.cause == Cause::Login);
                        if refusals == LOGIN_ATTEMPTS {
                            return Err(failure);
                        }
                    }
                }
                Effect::Answer(text) => (reply.text, self.garbled) = (text, false),
                Effect::Usage(usage) => reply.usage += usage,
                Effect::ReadAfterExit(path) => {
                    self.process.exit.wait().await;
                    let contents = std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
                    self.speak(|protocol, out| protocol.file(&contents.unwrap_or_default(), out));
                }
                Effect::Permission { request, action, edits } => {
                    let allowed = site.may_edit(&edits) || listener.permit(action).await;
                    self.speak(|protocol, out| protocol.permit(&request, allowed, out));
                }
                Effect::End(Ok(())) if self.garbled => {
                    return Err(Failure::other("part of the answer could not be read"));
                }
                Effect::End(ending) => return ending,
                _ => {}
            }
        }
    }

    /// Lets the protocol act, does the writing that it asks for, and queues the rest.
    fn speak(&mut self, act: impl FnOnce(&mut dyn Protocol, &mut Out)) {
        let mut out = Out::default();
        act(&mut *self.protocol, &mut out);
        for effect in out.effects {
            match effect {
                Effect::Write(bytes) => {
                    self.process.write(bytes);
                    self.lines.get_mut().hurry();
                }
                Effect::CloseInput => self.process.close_input(),
                Effect::Conversation(id) => self.conversation = Some(id),
                other => self.effects.push_back(other),
            }
        }
    }

    async fn next(&mut self) -> Result<Effect, Failure> {
        loop {
            if let Some(effect) = self.effects.pop_front() {
                return Ok(effect);
            }
            let line = tokio::select! {
                biased;
                line = self.lines.next() => line,
                () = self.process.console_changed() => {
                    let console = self.process.console_text();
                    self.speak(|protocol, out| protocol.console(&console, out));
                    continue;
                }
            };
            match line {
                Some(Ok(line)) => match serde_json::from_slice::<Value>(&line) {
                    Ok(message) => self.speak(|protocol, out| protocol.receive(&message, out)),
                    // Banners and warnings are not messages.
                    Err(_) => self.garbled |= line.starts_with(b"{\""),
                },
                Some(Err(_)) => {
                    return Err(Failure::other(format!("a message passed the limit of {LONGEST_LINE_MIB} MiB")));
                }
                None => {
                    let status = self.process.exit.wait().await;
                    return Err(exit_failure(&self.process, status, "it stopped before the end of its turn"));
                }
            }
        }
    }
}
