//! An agent in its own interface, in its pane: lent to the user, or taking the workflow's turns.

pub mod claude;
pub mod codex;
pub mod gemini;
mod interactive;
pub mod pane;
pub mod records;
mod repaint;
pub mod screen_state;
mod tui_driver;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use self::records::Records;
use self::screen_state::State;
use super::catalog::{self, LaunchOptions, Mode, NewConversation};
use super::command::exit_failure;
use super::launch_context::InPane;
use super::protocol::Out;
use super::{LaunchContext, Listener, Reply, UserEnv};
use crate::model::{Driver, Failure};
use crate::term::{Exit, Screen};

/// What is done by watching a file or the clock, and not the screen, is looked at this often.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A CLI writes its record of a turn a moment after it shows the turn.
const SAVING: Duration = Duration::from_millis(500);

/// How to take turns in a CLI's own interface.
pub struct NativeSpec {
    state: fn(&Screen) -> State,
    /// Whether its input line is on the screen with nothing in it. A menu can be open while a CLI calls itself idle,
    /// but a menu's marked row is never blank.
    input_is_empty: fn(&Screen) -> bool,
    /// Keeps a pasted prompt from attaching files.
    escape: fn(&str) -> String,
    /// Where it records its conversations, and how many folders down.
    records_folder: fn(&UserEnv) -> PathBuf,
    records_depth: usize,
    /// How many bytes of a conversation's id are in its record's name.
    id_in_file_name: usize,
    /// Reads a turn from the record. It ends with `Effect::End` only if the turn has ended.
    read_turn: fn(&[Value], &mut Out),
}

pub struct Interface {
    pane: InPane,
    spec: Option<&'static NativeSpec>,
    /// The conversation's id, if magui gave one.
    id: Option<String>,
    /// It has the seat's earlier turns.
    pub remembers: bool,
    /// What the first message of a conversation begins with.
    pub preamble: Option<String>,
    /// An interactive program's prompt, as it last showed it.
    known_prompt: Option<String>,
    /// What an interactive program answered last.
    last_answer: String,
}

impl Interface {
    pub fn can_take_turns(context: &LaunchContext) -> bool {
        let is_readable =
            context.cli().is_some_and(|cli| cli.native.is_some()) && catalog::has_interface(&context.agent);
        context.agent.driver == Driver::Interactive || context.native && is_readable
    }

    pub async fn open(context: &LaunchContext, resume: Option<&str>) -> Result<Self, Failure> {
        let cli = context.cli();
        let options = LaunchOptions::new(context, Mode::Interface, resume);
        let (spawn, preamble) = match cli {
            Some(_) => catalog::launch(&options).await.map(|launch| (launch.spawn, launch.preamble))?,
            None => (context.command(catalog::plain_interface(&context.agent).0, []), None),
        };
        let is_named = cli.is_some_and(|cli| cli.new_conversation != NewConversation::ShownInTitle);
        Ok(Self {
            pane: context.spawn_in_pane(&spawn).await?,
            spec: cli.and_then(|cli| cli.native),
            id: resume.map(str::to_owned).or(is_named.then_some(options.fresh)),
            remembers: resume.is_some(),
            preamble,
            known_prompt: None,
            last_answer: String::new(),
        })
    }

    pub fn exit(&self) -> Exit {
        self.pane.process.exit.clone()
    }

    /// The conversation's id, once there is one to come back to.
    pub fn conversation(&self, context: &LaunchContext) -> Option<String> {
        if self.spec.is_some() { Some(self.records(context)?.id) } else { self.id.clone() }
    }

    /// Returns when the program exits, or when the user is `done` and it has finished any answer.
    pub async fn lend(&mut self, done: impl Future) {
        let handed_back = async {
            done.await;
            let _ = self.until(|screen| (self.state(screen) != State::Working).then_some(())).await;
            // Those that give no sign of their state are done when their screen is still.
            let mut changes = self.pane.process.terminal.changes();
            let _ = timeout(20 * SAVING, async { while timeout(SAVING, changes.changed()).await.is_ok() {} }).await;
        };
        tokio::select! { _ = self.pane.process.exit.wait() => {}, () = handed_back => {} }
    }

    pub async fn turn(
        &mut self,
        context: &LaunchContext,
        prompt: &str,
        reply: &mut Reply,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        let mut changes = self.pane.process.terminal.changes();
        let taking = async {
            match self.spec {
                Some(spec) => self.cli_turn(spec, context, prompt, reply, listener).await,
                None => self.interactive_turn(context, prompt, listener).await.map(|answer| reply.text = answer),
            }
        };
        let listening = async {
            while changes.changed().await.is_ok() {
                listener.heard();
            }
            std::future::pending().await
        };
        tokio::select! { ending = taking => ending?, never = listening => never }
        self.remembers = true;
        Ok(())
    }

    fn state(&self, screen: &Screen) -> State {
        self.spec.map_or(State::Unknown, |spec| (spec.state)(screen))
    }

    fn records(&self, context: &LaunchContext) -> Option<Records> {
        let title = self.pane.process.terminal.screen().title().trim_end_matches(['.', '…']).to_owned();
        Records::find(self.spec?, &context.user_env, self.id.as_deref().unwrap_or(&title))
    }

    /// Waits until `found` gives something, looking at each change of the screen and now and then besides.
    async fn until<T>(&self, mut found: impl FnMut(&Screen) -> Option<T>) -> Result<T, Failure> {
        let process = &self.pane.process;
        let mut changes = process.terminal.changes();
        loop {
            if let Some(value) = found(&process.terminal.screen()) {
                return Ok(value);
            }
            if let Some(status) = process.exit.status() {
                return Err(exit_failure(process, status, ""));
            }
            let _ = timeout(POLL_INTERVAL, changes.changed()).await;
        }
    }

    /// As `until`, but `None` once the time is up.
    async fn within<T>(&self, limit: Duration, found: impl FnMut(&Screen) -> Option<T>) -> Result<Option<T>, Failure> {
        timeout(limit, self.until(found)).await.ok().transpose()
    }
}
