//! One running process of an agent that speaks JSON lines.

use std::collections::{HashSet, VecDeque};
use std::path::Path;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tracing::{info, warn};

use super::attachments::{Image, Sight};
use super::catalog::Launch;
use super::command::exit_failure;
use super::protocol::{Effect, Out, Protocol};
use super::steering::{AfterEnd, Steering};
use super::stream_log::StreamLog;
use super::{LaunchContext, Listener, Reply};
use crate::model::{Activity, AgentSpec, Cause, Failure};
use crate::term::{Exit, Output, Process};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_LINE_MIB: usize = 64;
/// A CLI may mend one refusal by refreshing its token. After a second it would go on retrying for minutes.
const MAX_REFUSALS: u32 = 2;
/// How many places in a line are tried as the start of the first message.
const MAX_MESSAGE_STARTS: usize = 16;
/// How many kinds of message that are not understood are logged for one process.
const MAX_UNKNOWN_KINDS: usize = 50;

pub(super) fn lines() -> AnyDelimiterCodec {
    AnyDelimiterCodec::new_with_max_length(vec![b'\n'], vec![], MAX_LINE_MIB << 20)
}

pub struct Connection {
    seat: String,
    process: Process,
    lines: FramedRead<Output, AnyDelimiterCodec>,
    protocol: Box<dyn Protocol>,
    effects: VecDeque<Effect>,
    stream_log: Option<StreamLog>,
    conversation: Option<String>,
    /// What pays for the turns, unless the protocol says.
    login: Option<String>,
    /// The earlier answers that the agent repeated while it loaded its conversation, where they are needed.
    pub replayed: String,
    /// The protocol has begun. Until then, a wrapper may be printing anything.
    has_begun: bool,
    /// A message of this turn could not be read, so text joined from pieces may have a hole in it.
    garbled: bool,
    unknown_kinds: HashSet<String>,
}

impl Connection {
    /// Starts the process and returns once it can take a prompt.
    pub async fn open(context: &LaunchContext, Launch { spawn, protocol, login, .. }: Launch) -> Result<Self, Failure> {
        let (process, stdout) = context.spawn(&spawn)?;
        let mut connection = Self {
            seat: context.seat.clone(),
            process,
            lines: FramedRead::new(stdout, lines()),
            protocol,
            effects: VecDeque::new(),
            stream_log: StreamLog::open(&context.scratch, &context.seat)
                .map(|log| log.hiding(context.server_secrets()))
                .ok(),
            conversation: None,
            login,
            replayed: String::new(),
            has_begun: false,
            garbled: false,
            unknown_kinds: HashSet::new(),
        };
        let needs_replay = context.cli().is_some_and(|cli| cli.saves_late);
        connection.speak(|protocol, out| protocol.open(out));
        loop {
            match connection.next().await? {
                Effect::Ready => return Ok(connection),
                Effect::Read { request, path, own_folder } => {
                    connection.give_text(&request, &path, &own_folder, context)
                }
                Effect::Show(Activity::Text(text)) if needs_replay => connection.replayed += &text,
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
        tokio::time::timeout(CLOSE_TIMEOUT, async { while self.next().await.is_ok() {} }).await.is_ok()
    }

    pub fn sight(&self, agent: &AgentSpec) -> Sight {
        match (self.protocol.sees_images(), agent.images) {
            (false, _) | (_, Some(false)) => Sight::Blind,
            (true, None) if agent.cli().is_some() && self.protocol.may_drop_images() => Sight::Unknown,
            (true, _) => Sight::Sees,
        }
    }

    pub fn takes_another_turn(&self) -> bool {
        self.protocol.is_long_lived() && !self.process.exit.happened()
    }

    pub async fn turn(
        &mut self,
        context: &LaunchContext,
        step: &str,
        prompt: &str,
        images: &[&Image],
        reply: &mut Reply,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        self.skip_stale(reply, context)?;
        self.garbled = false;
        self.process.clear_console();
        let mut steering = Steering::new(listener.steers());
        let prompt = &if context.cli().is_some() { steering.add_to_prompt(prompt) } else { prompt.to_owned() };
        self.speak(|protocol, out| protocol.prompt(step, prompt, images, out));
        reply.login.clone_from(&self.login);
        listener.show(&Activity::Asked);
        let dir = context.dir_as_seen();
        let mut refusals = 0;
        loop {
            let Some(effect) = self.effects.pop_front() else {
                let is_line = tokio::select! {
                    biased;
                    message = steering.next_message(self.protocol.takes_steer()) => {
                        self.speak(|protocol, out| protocol.steer(&message, out));
                        continue;
                    }
                    is_line = self.read() => is_line,
                };
                reply.conversation.clone_from(&self.conversation);
                if is_line? {
                    listener.heard();
                }
                continue;
            };
            match &effect {
                Effect::Text(_) | Effect::Passage(_) | Effect::Passages(_) => self.garbled = false,
                Effect::Show(Activity::Retry { reason, .. }) => {
                    let failure = Failure::from_words(reason);
                    refusals += u32::from(failure.cause == Cause::Login);
                    if refusals == MAX_REFUSALS {
                        return Err(failure);
                    }
                }
                _ => {}
            }
            let next = match reply.apply(effect, &dir, listener)? {
                Some(Effect::End(Ok(()))) if self.garbled => {
                    return Err(Failure::other("part of the answer could not be read"));
                }
                Some(Effect::End(ending)) => ending.map(|()| steering.ended(reply))?,
                Some(Effect::SteerDeclined) => steering.declined(reply),
                Some(other) => {
                    match other {
                        Effect::SteerTaken => steering.taken(reply),
                        Effect::Unknown(kind) => reply.unknown_message = Some(kind),
                        request => self.serve(request, context, listener).await,
                    }
                    continue;
                }
                None => continue,
            };
            match next {
                AfterEnd::Wait => {}
                AfterEnd::Prompt(text) => self.speak(|protocol, out| protocol.prompt(step, &text, &[], out)),
                AfterEnd::Finish => {
                    if context.run_tool().is_some_and(|tool| !tool.is_connected()) {
                        listener.warn("did not connect to the sandbox, so none of its commands ran there");
                    }
                    return Ok(());
                }
            }
        }
    }

    /// Whatever came between turns, such as a replayed history, is no part of the next answer.
    fn skip_stale(&mut self, reply: &mut Reply, context: &LaunchContext) -> Result<(), Failure> {
        self.lines.get_mut().hurry();
        while let Some(stale) = self.next().now_or_never() {
            match stale? {
                Effect::Read { request, path, own_folder } => self.give_text(&request, &path, &own_folder, context),
                Effect::Permission { request, .. } => self.speak(|protocol, out| protocol.permit(&request, false, out)),
                Effect::Questions { request, .. } => {
                    self.speak(|protocol, out| protocol.answer_questions(&request, &[], out));
                }
                _ => {}
            }
        }
        reply.conversation.clone_from(&self.conversation);
        Ok(())
    }

    /// Gets the protocol what it has asked for.
    async fn serve(&mut self, request: Effect, context: &LaunchContext, listener: &dyn Listener) {
        match request {
            Effect::ReadAfterExit(path) => {
                self.process.exit.wait().await;
                let contents = std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
                self.speak(|protocol, out| protocol.file(&contents.unwrap_or_default(), out));
            }
            Effect::Read { request, path, own_folder } => self.give_text(&request, &path, &own_folder, context),
            Effect::Permission { request, action, subject } => {
                let allowed = context.allows(&subject) || listener.permit(action).await;
                self.speak(|protocol, out| protocol.permit(&request, allowed, out));
            }
            Effect::Questions { request, questions } => {
                let mut answers = vec![];
                for question in questions {
                    let text = question.text.clone();
                    answers.extend(listener.ask(question).await.map(|answer| (text, answer)));
                }
                self.speak(|protocol, out| protocol.answer_questions(&request, &answers, out));
            }
            _ => {}
        }
    }

    fn give_text(&mut self, request: &Value, path: &Path, own_folder: &Path, context: &LaunchContext) {
        self.speak(|protocol, out| protocol.give_text(request, context.read_for_agent(path, own_folder), out));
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
                Effect::Conversation(id) => {
                    self.has_begun = true;
                    self.conversation = Some(id);
                }
                Effect::Unknown(kind) => {
                    self.log_unknown(&kind);
                    self.effects.push_back(Effect::Unknown(kind));
                }
                other => self.effects.push_back(other),
            }
        }
    }

    async fn next(&mut self) -> Result<Effect, Failure> {
        loop {
            if let Some(effect) = self.effects.pop_front() {
                return Ok(effect);
            }
            self.read().await?;
        }
    }

    /// Waits for output, and queues its effects. Returns whether it was a line on stdout.
    async fn read(&mut self) -> Result<bool, Failure> {
        let line = tokio::select! {
            biased;
            line = self.lines.next() => line,
            () = self.process.console_changed() => {
                let console = self.process.console_text();
                self.speak(|protocol, out| protocol.console(&console, out));
                return Ok(false);
            }
        };
        match line {
            Some(Ok(line)) => self.receive(&line),
            Some(Err(_)) => return Err(Failure::other(format!("a message passed the limit of {MAX_LINE_MIB} MiB"))),
            None => {
                let status = self.process.exit.wait().await;
                return Err(exit_failure(&self.process, status, "it stopped before the end of its turn"));
            }
        }
        Ok(true)
    }

    fn receive(&mut self, line: &[u8]) {
        self.keep(line);
        // What a wrapper printed may not end its line, so the first message can start anywhere.
        let whole = std::iter::once(0);
        let inner = memchr::memmem::find_iter(line, b"{\"").take(if self.has_begun { 0 } else { MAX_MESSAGE_STARTS });
        let message = whole.chain(inner).find_map(|start| serde_json::from_slice::<Value>(&line[start..]).ok());
        match message {
            Some(message) if message.is_object() => {
                let queued = self.effects.len();
                self.speak(|protocol, out| protocol.receive(&message, out));
                self.has_begun |= self.effects.range(queued..).any(|effect| !matches!(effect, Effect::Unknown(_)));
            }
            _ if self.has_begun && line.starts_with(b"{\"") => {
                warn!(seat = self.seat, bytes = line.len(), "a message is not valid JSON");
                self.garbled = true;
            }
            _ => self.log_unknown("a line that is not a message"),
        }
    }

    fn log_unknown(&mut self, kind: &str) {
        if self.unknown_kinds.len() < MAX_UNKNOWN_KINDS && self.unknown_kinds.insert(kind.to_owned()) {
            info!(seat = self.seat, kind, "a message was not understood");
        }
    }

    /// A log that cannot be written is no reason to lose the turn.
    fn keep(&mut self, line: &[u8]) {
        if let Some(Err(error)) = self.stream_log.as_mut().map(|log| log.add(line)) {
            warn!(seat = self.seat, %error, "its stream is no longer kept");
            self.stream_log = None;
        }
    }
}

/// The end of its stderr follows its stream, since that is where a CLI explains a crash.
impl Drop for Connection {
    fn drop(&mut self) {
        for line in self.process.console_text().lines() {
            self.keep(format!("stderr: {line}").as_bytes());
        }
    }
}
