//! One seat's conversation with its agent, across turns, processes and resumes.

use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::{JoinHandle, spawn_local};
use tracing::warn;

use super::attachments::Sight;
use super::catalog::{self, LaunchOptions, Mode, NewConversation, UntestedCli};
use super::connection::Connection;
use super::native::Interface;
use super::{LaunchContext, Listener, Reply, Request, command, remote};
use crate::model::{Activity, Cause, Driver, Failure};
use crate::term::Exit;

/// A long-lived mode that is silent for this long is taken not to exist in the user's version.
const START_LIMIT: Duration = Duration::from_secs(60);
/// How many bytes of its history a conversation that has outgrown its context starts again with, at each try.
const SHORTER_HISTORY_BYTES: [usize; 2] = [200_000, 0];

pub struct Conversation {
    context: Rc<LaunchContext>,
    /// The CLI's id for the conversation. It is only a cache of the history.
    id: Option<String>,
    mode: Mode,
    idle: Option<Opened>,
    warming: Option<PendingOpen>,
    previous: Option<Exit>,
    /// The id that a turn which failed or was cancelled had.
    unfinished_id: Option<String>,
    /// The prompt of a turn that failed. The CLI has kept it, so its conversation is good only for another try of it.
    failed_prompt: Option<String>,
    /// The agent's own interface, where it takes its turns.
    interface: Option<Interface>,
}

struct Opened {
    connection: Connection,
    mode: Mode,
    remembers: bool,
    /// It has read an earlier process's conversation, and taken no turn yet.
    is_loaded: bool,
    preamble: Option<String>,
}

struct PendingOpen(JoinHandle<Result<Opened, Failure>>);

impl Drop for PendingOpen {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Conversation {
    pub fn new(context: LaunchContext, id: Option<String>) -> Self {
        let mode = context.cli().map_or(Mode::LongLived, |cli| cli.modes[0]);
        Self {
            context: Rc::new(context),
            id,
            mode,
            idle: None,
            warming: None,
            previous: None,
            unfinished_id: None,
            failed_prompt: None,
            interface: None,
        }
    }

    pub fn context(&self) -> &LaunchContext {
        &self.context
    }

    /// Whether the turns are taken in a pane that the user can type into.
    pub fn is_native(&self) -> bool {
        Interface::can_take_turns(&self.context)
    }

    /// Starts the process ahead of its first prompt.
    pub fn warm(&mut self) {
        let keeps_a_process = !matches!(self.context.agent.driver, Driver::Command | Driver::Remote)
            && self.mode == Mode::LongLived
            && !self.is_native();
        if keeps_a_process && self.idle.is_none() && self.warming.is_none() {
            self.warming =
                Some(PendingOpen(spawn_local(open(Rc::clone(&self.context), self.mode, self.id.clone(), None))));
        }
    }

    /// For a turn that failed or was cut off. One that the user cancelled stays in the conversation, as it does by hand.
    pub fn note_unfinished(&mut self, prompt: &str, reply: &Reply, cause: Cause) {
        self.unfinished_id = if reply.is_untouched() { None } else { reply.conversation.clone() };
        // After the reset, the agent should know what it has done already.
        if cause == Cause::UsageLimit && !reply.tools.is_empty() {
            self.id.clone_from(&reply.conversation);
        }
        if cause.spoils_conversation() {
            self.failed_prompt = Some(prompt.to_owned());
        }
    }

    /// Gives the user the agent's own interface, on this conversation, until they are `done` or it exits.
    /// Returns the conversation's id after that.
    pub async fn lend(&mut self, is_new: bool, done: impl Future) -> Result<Option<String>, Failure> {
        if self.is_native() {
            self.ensure_interface().await?;
            done.await;
            return Ok(self.id.clone());
        }
        let mut id = self.id.clone().or(self.unfinished_id.take());
        let needs_a_turn =
            self.context.cli().is_some_and(|cli| cli.new_conversation == NewConversation::MadeByFirstTurn);
        if id.is_none() && (!is_new || needs_a_turn) {
            return Err(Failure::other("this conversation cannot be opened until the agent's next turn"));
        }
        if id.is_none() && self.context.cli().is_some_and(|cli| cli.new_conversation == NewConversation::MadeByProtocol)
        {
            self.idle = Some(self.connect(None).await?);
            id = self.idle.as_ref().and_then(|idle| idle.connection.conversation());
        }
        self.close().await;
        let mut interface = Interface::open(&self.context, id.as_deref()).await?;
        self.previous = Some(interface.exit());
        interface.lend(done).await;
        self.id = interface.conversation(&self.context).or(id);
        self.failed_prompt = None;
        drop(interface);
        self.await_previous().await;
        self.warm();
        Ok(self.id.clone())
    }

    /// Lets the process end by itself, since a CLI may not have saved the last turn until then.
    /// Returns whether there was one, and it did. A remote has no process here, and nothing left to save.
    pub async fn close(&mut self) -> bool {
        let mut has_ended = self.context.agent.driver == Driver::Remote;
        self.warming = None;
        self.interface = None;
        if let Some(Opened { connection, .. }) = self.idle.take() {
            self.previous = Some(connection.exit());
            has_ended = connection.close().await;
        }
        self.await_previous().await;
        has_ended
    }

    async fn ensure_interface(&mut self) -> Result<(), Failure> {
        if self.interface.as_ref().is_none_or(|interface| interface.exit().happened()) {
            self.await_previous().await;
            let interface = Interface::open(&self.context, self.id.as_deref()).await?;
            self.previous = Some(interface.exit());
            self.interface = Some(interface);
        }
        Ok(())
    }

    /// Two processes must not hold one conversation.
    async fn await_previous(&self) {
        if let Some(previous) = &self.previous {
            previous.wait().await;
        }
    }

    async fn native_turn(
        &mut self,
        request: &Request<'_>,
        reply: &mut Reply,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        self.ensure_interface().await?;
        let mut interface = self.interface.take().expect("it was just ensured");
        let request = request.for_sight(Sight::InInterface, interface.remembers, listener);
        let prompt = request.text_after(interface.preamble.as_deref(), &self.context.agent, interface.remembers);
        let ending = interface.turn(&self.context, &prompt, reply, listener).await;
        // If it could not open the conversation, the next one starts anew.
        reply.conversation = if interface.exit().happened() { None } else { interface.conversation(&self.context) };
        self.id.clone_from(&reply.conversation);
        self.interface = ending.is_ok().then_some(interface);
        ending
    }

    /// Dropping the future ends the agent's process; the next turn starts another on the same conversation.
    pub async fn turn(
        &mut self,
        request: &Request<'_>,
        reply: &mut Reply,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        self.unfinished_id = None;
        if self.failed_prompt.take().is_some_and(|failed| !request.prompt.starts_with(&failed)) {
            self.start_anew();
        }
        let mut ending = self.ask(request, reply, listener).await;
        let mut kept = request.history.len();
        for limit in SHORTER_HISTORY_BYTES {
            let is_full = ending.as_ref().is_err_and(|failure| failure.cause == Cause::ContextFull);
            if !is_full || kept == 0 {
                break;
            }
            warn!(seat = self.context.seat, "the conversation outgrew its context, and goes on in a new one");
            let history = request.shorter_history(limit);
            kept = history.len();
            let left_out = request.history.len() - kept;
            listener.warn(&format!(
                "outgrew its context, and goes on in a new conversation without {left_out} of its {} earlier turns",
                request.history.len()
            ));
            reply.discard_text();
            reply.show(&Activity::Retry { attempt: 1, reason: "its context is full".to_owned() }, listener)?;
            self.start_anew();
            ending = self.ask(&Request { history: &history, left_out, ..*request }, reply, listener).await;
        }
        match ending {
            Ok(()) if reply.answer().trim().is_empty() && !listener.accepts_silence(reply) => {
                Err(Failure::other("the answer was empty"))
            }
            Ok(()) => Ok(()),
            Err(failure) => Err(self.with_remedy(failure)),
        }
    }

    /// The next turn tells a new conversation the history.
    fn start_anew(&mut self) {
        self.id = None;
        self.idle = None;
        self.warming = None;
        self.interface = None;
    }

    async fn ask(&mut self, request: &Request<'_>, reply: &mut Reply, listener: &dyn Listener) -> Result<(), Failure> {
        let context = &self.context;
        context.settle_confinement().await?;
        match context.agent.driver {
            Driver::Command => {
                let spawn = context
                    .command(context.agent.command.clone(), [("MAGUI_STEP".to_owned(), request.step.to_owned())]);
                let request = request.for_sight(Sight::Blind, false, listener);
                command::turn(context, spawn, &request.text(&context.agent, false), reply, listener).await
            }
            Driver::Remote => {
                remote::turn(context, self.id.as_deref(), request, reply, listener).await?;
                self.id.clone_from(&reply.conversation);
                Ok(())
            }
            _ if self.is_native() => self.native_turn(request, reply, listener).await,
            _ => self.structured_turn(request, reply, listener).await,
        }
    }

    async fn structured_turn(
        &mut self,
        request: &Request<'_>,
        reply: &mut Reply,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        loop {
            let mut opened = self.connect(Some(request)).await?;
            self.mode = opened.mode;
            self.previous = Some(opened.connection.exit());
            if opened.is_loaded
                && self.context.cli().is_some_and(|cli| cli.saves_late)
                && !request.ends_in(&opened.connection.replayed)
            {
                warn!(
                    seat = self.context.seat,
                    "the agent had not saved its last turn, so it is told the history again"
                );
                self.id = None;
                continue;
            }
            let request = request.for_sight(opened.connection.sight(&self.context.agent), opened.remembers, listener);
            let images = request.images(opened.remembers);
            let text = request.text_after(opened.preamble.as_deref(), &self.context.agent, opened.remembers);
            match opened.connection.turn(&self.context, request.step, &text, &images, reply, listener).await {
                Ok(()) => {
                    self.id.clone_from(&reply.conversation);
                    self.idle = Some(Opened { remembers: true, is_loaded: false, ..opened });
                    return Ok(());
                }
                // A one-shot process says only now that it has lost the conversation. Nothing was paid for.
                Err(failure)
                    if opened.mode == Mode::OneShot
                        && opened.remembers
                        && failure.cause == Cause::Other
                        && reply.is_untouched() =>
                {
                    warn!(seat = self.context.seat, "the conversation could not be continued, so a new one is started");
                    self.id = None;
                }
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn connect(&mut self, request: Option<&Request<'_>>) -> Result<Opened, Failure> {
        if let Some(mut warming) = self.warming.take() {
            match (&mut warming.0).now_or_never() {
                // An old failure may have been mended since.
                Some(opened) => self.idle = opened.ok().and_then(Result::ok),
                None => return (&mut warming.0).await.unwrap_or_else(|fault| Err(Failure::other(fault.to_string()))),
            }
        }
        if let Some(idle) = self.idle.take_if(|idle| idle.connection.takes_another_turn()) {
            return Ok(idle);
        }
        // A one-shot process may still be saving the turn that it has answered.
        if let Some(finished) = self.idle.take() {
            finished.connection.close().await;
        }
        self.await_previous().await;
        open(Rc::clone(&self.context), self.mode, self.id.clone(), request).await
    }

    fn with_remedy(&self, failure: Failure) -> Failure {
        let agent = &self.context.agent;
        if failure.cause == Cause::RetiredLogin
            && let Some(retired) = self.context.cli().and_then(|cli| cli.login.retired.as_ref())
        {
            return Failure::new(failure.cause, retired.problem).with_remedy(retired.remedy);
        }
        let remedy = match (failure.cause, agent.cli(), &agent.model) {
            (Cause::Login, Some(cli), _) if agent.command != [cli.program()] => {
                Some(format!("check the key or the login that `{}` uses", agent.command[0]))
            }
            (Cause::Login, Some(cli), _) => Some(catalog::spec(cli).login.remedy.to_owned()),
            (Cause::Login, None, _) => UntestedCli::of(agent).map(|cli| cli.login.to_owned()),
            (Cause::UnknownModel, _, Some(model)) => Some(format!("choose a model other than `{model}`")),
            (Cause::UnknownModel, Some(cli), None) => {
                Some(format!("choose another model in {cli}, or name one as in {}:MODEL", agent.base))
            }
            (Cause::ContextFull, ..) => Some("send less at once, or choose a model with a larger context".to_owned()),
            _ => None,
        };
        Failure { remedy: failure.remedy.or(remedy), ..failure }
    }
}

/// Opens the best connection to be had: long-lived before one-shot, the old conversation before a new one.
async fn open(
    context: Rc<LaunchContext>,
    mode: Mode,
    id: Option<String>,
    request: Option<&Request<'_>>,
) -> Result<Opened, Failure> {
    let attempt = async |mode, resume: Option<&str>| {
        let opening = async {
            let images = request.map(|request| request.images(resume.is_some())).unwrap_or_default();
            let mut launch =
                catalog::launch(&LaunchOptions { images, ..LaunchOptions::new(&context, mode, resume) }).await?;
            let preamble = launch.preamble.take();
            Connection::open(&context, launch).await.map(|connection| (connection, preamble))
        };
        let silent = |_| Failure::other(format!("it did not start within {} s", START_LIMIT.as_secs()));
        let (connection, preamble) = tokio::time::timeout(START_LIMIT, opening).await.map_err(silent)??;
        if context.cli().is_some_and(|cli| cli.lists_tools_late)
            && let Some(tool) = context.run_tool()
        {
            tool.wait_until_listed().await;
        }
        Ok(Opened { connection, mode, remembers: resume.is_some(), is_loaded: resume.is_some(), preamble })
    };
    let can_try_otherwise =
        |failure: &Failure| !matches!(failure.cause, Cause::Login | Cause::RetiredLogin | Cause::UnknownModel);

    let mut opened = attempt(mode, id.as_deref()).await;
    if let Err(failure) = &opened
        && can_try_otherwise(failure)
        && (id.is_some() || context.cli().is_some_and(|cli| cli.races_on_first_start))
    {
        warn!(seat = context.seat, reason = failure.message, "it did not start, and is tried with a new conversation");
        opened = attempt(mode, None).await;
    }
    let fallbacks = context.cli().map_or(&[][..], |cli| cli.modes).iter().skip_while(|&&other| other != mode).skip(1);
    for &fallback in fallbacks {
        let Err(first) = &opened else { break };
        if !can_try_otherwise(first) {
            break;
        }
        warn!(seat = context.seat, reason = first.message, mode = ?fallback, "it did not start, and is tried in another mode");
        // If that cannot be done either, the first failure is the one that says what is wrong.
        let first = first.clone();
        opened = attempt(fallback, id.as_deref())
            .await
            .map_err(|second| Failure { message: format!("{}; {}", first.message, second.message), ..first });
    }
    opened
}
