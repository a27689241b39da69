//! One seat's conversation with its agent, across turns, processes and resumes.

use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::{JoinHandle, spawn_local};

use super::catalog::{self, Mode, Wish};
use super::connection::Connection;
use super::native::Interface;
use super::{Listener, Reply, Request, Site, command, remote};
use crate::model::{Cause, Cli, Driver, Failure};
use crate::term::Exit;

/// A long-lived mode that is silent for this long is taken not to exist in the user's version.
const START_LIMIT: Duration = Duration::from_secs(60);

pub struct Conversation {
    site: Rc<Site>,
    /// The CLI's id for the conversation. It is only a cache of the history.
    id: Option<String>,
    mode: Mode,
    idle: Option<Opened>,
    warming: Option<Warming>,
    previous: Option<Exit>,
    /// The id that a turn which failed or was cancelled had.
    unfinished_id: Option<String>,
    /// The agent's own interface, where it takes its turns.
    interface: Option<Interface>,
}

struct Opened {
    connection: Connection,
    mode: Mode,
    remembers: bool,
    /// It has read an earlier process's conversation, and taken no turn yet.
    is_loaded: bool,
}

struct Warming(JoinHandle<Result<Opened, Failure>>);

impl Drop for Warming {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Conversation {
    pub fn new(site: Site, id: Option<String>) -> Self {
        let mode = catalog::first_mode(&site.agent);
        Self {
            site: Rc::new(site),
            id,
            mode,
            idle: None,
            warming: None,
            previous: None,
            unfinished_id: None,
            interface: None,
        }
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    /// Whether the turns are taken in a pane that the user can type into.
    pub fn is_native(&self) -> bool {
        Interface::can_take_turns(&self.site)
    }

    /// Starts the process ahead of its first prompt.
    pub fn warm(&mut self) {
        let keeps_a_process = !matches!(self.site.agent.driver, Driver::Command | Driver::Remote)
            && self.mode == Mode::LongLived
            && !self.is_native();
        if keeps_a_process && self.idle.is_none() && self.warming.is_none() {
            self.warming = Some(Warming(spawn_local(open(Rc::clone(&self.site), self.mode, self.id.clone()))));
        }
    }

    pub fn note_unfinished(&mut self, reply: &Reply) {
        self.unfinished_id = reply.conversation.clone().filter(|_| !reply.is_untouched());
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
        if id.is_none() && !is_new {
            return Err(Failure::other("it will not have this conversation until its next turn"));
        }
        // These two cannot be told a new conversation's id, so one is made for them first.
        if id.is_none() && matches!(self.site.agent.cli(), Some(Cli::Opencode | Cli::Kimi)) {
            self.idle = Some(self.connect().await?);
            id = self.idle.as_ref().and_then(|idle| idle.connection.conversation());
        }
        self.close().await;
        let mut interface = Interface::open(&self.site, id.as_deref()).await?;
        self.previous = Some(interface.exit());
        interface.lend(done).await;
        self.id = interface.conversation(&self.site).or(id);
        drop(interface);
        self.await_previous().await;
        self.warm();
        Ok(self.id.clone())
    }

    /// Lets the process end by itself, since a CLI may not have saved the last turn until then.
    /// Returns whether there was one, and it did. A remote has no process here, and nothing left to save.
    pub async fn close(&mut self) -> bool {
        let mut has_ended = self.site.agent.driver == Driver::Remote;
        (self.warming, self.interface) = (None, None);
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
            let interface = Interface::open(&self.site, self.id.as_deref()).await?;
            (self.previous, self.interface) = (Some(interface.exit()), Some(interface));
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
        let prompt = request.text(&self.site.agent, interface.remembers);
        let ending = interface.turn(&self.site, &prompt, reply, listener).await;
        // If it could not open the conversation, the next one starts anew.
        reply.conversation = interface.conversation(&self.site).filter(|_| !interface.exit().happened());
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
        let ending = if self.site.agent.driver == Driver::Command {
            let spawn = self
                .site
                .command(self.site.agent.command.clone(), [("MAGUI_STEP".to_owned(), request.step.to_owned())]);
            command::turn(&self.site, spawn, &request.text(&self.site.agent, false), reply, listener).await
        } else if self.site.agent.driver == Driver::Remote {
            let ending = remote::turn(&self.site, self.id.as_deref(), request, reply, listener).await;
            ending.inspect(|()| self.id.clone_from(&reply.conversation))
        } else if self.is_native() {
            self.native_turn(request, reply, listener).await
        } else {
            self.structured_turn(request, reply, listener).await
        };
        match ending {
            Ok(()) if reply.text.trim().is_empty() && !listener.accepts_silence(reply) => {
                Err(Failure::other("the answer was empty"))
            }
            Ok(()) => Ok(()),
            Err(failure) => Err(self.with_remedy(failure)),
        }
    }

    async fn structured_turn(
        &mut self,
        request: &Request<'_>,
        reply: &mut Reply,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        loop {
            let mut opened = self.connect().await?;
            (self.mode, self.previous) = (opened.mode, Some(opened.connection.exit()));
            if opened.is_loaded
                && catalog::saves_late(&self.site.agent)
                && !request.ends_in(&opened.connection.replayed)
            {
                self.id = None;
                continue;
            }
            match opened
                .connection
                .turn(&self.site, request.step, &request.text(&self.site.agent, opened.remembers), reply, listener)
                .await
            {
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
                    self.id = None;
                }
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn connect(&mut self) -> Result<Opened, Failure> {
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
        open(Rc::clone(&self.site), self.mode, self.id.clone()).await
    }

    fn with_remedy(&self, failure: Failure) -> Failure {
        let agent = &self.site.agent;
        let remedy = match (failure.cause, agent.cli(), &agent.model) {
            (Cause::Login, Some(cli), _) if agent.command != [cli.program()] => {
                Some(format!("check the key or the login that `{}` uses", agent.command[0]))
            }
            (Cause::Login, Some(cli), _) => Some(cli.about().login.to_owned()),
            (Cause::UnknownModel, _, Some(model)) => Some(format!("choose a model other than `{model}`")),
            _ => None,
        };
        Failure { remedy: failure.remedy.or(remedy), ..failure }
    }
}

/// Opens the best connection to be had: long-lived before one-shot, the old conversation before a new one.
async fn open(site: Rc<Site>, mode: Mode, id: Option<String>) -> Result<Opened, Failure> {
    let attempt = async |mode, resume: Option<&str>| {
        let opening = async {
            let (spawn, protocol) = catalog::launch(&Wish::new(&site, mode, resume)).await?;
            Connection::open(&site, &spawn, protocol).await
        };
        let silent = |_| Failure::other(format!("it did not start within {} s", START_LIMIT.as_secs()));
        let connection = tokio::time::timeout(START_LIMIT, opening).await.map_err(silent)??;
        Ok(Opened { connection, mode, remembers: resume.is_some(), is_loaded: resume.is_some() })
    };
    let can_try_otherwise = |opened: &Result<Opened, Failure>| {
        opened.as_ref().is_err_and(|failure| !matches!(failure.cause, Cause::Login | Cause::UnknownModel))
    };

    let mut opened = attempt(mode, id.as_deref()).await;
    // opencode's copies race to create its database the first time that it ever runs.
    if can_try_otherwise(&opened) && (id.is_some() || site.agent.cli() == Some(Cli::Opencode)) {
        opened = attempt(mode, None).await;
    }
    if can_try_otherwise(&opened) && mode == Mode::LongLived && catalog::has_one_shot_mode(&site.agent) {
        opened = attempt(Mode::OneShot, id.as_deref()).await;
    }
    opened
}
