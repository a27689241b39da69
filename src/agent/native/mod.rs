//! An agent in its own interface, in its pane: lent to the user, or taking the workflow's turns.

mod interactive;
mod records;
mod repaint;
mod signs;
mod typist;

use std::time::Duration;

use tokio::time::timeout;

use self::records::Records;
use self::signs::State;
use super::catalog::{self, Mode, Wish};
use super::command::exit_failure;
use super::site::InPane;
use super::{Listener, Reply, Site};
use crate::model::{Cli, Driver, Failure};
use crate::term::{Exit, Screen};

/// What is done by watching a file or the clock, and not the screen, is looked at this often.
const GLANCE: Duration = Duration::from_millis(100);
/// A CLI writes its record of a turn a moment after it shows the turn.
const SAVING: Duration = Duration::from_millis(500);

pub struct Interface {
    pane: InPane,
    cli: Option<Cli>,
    /// The conversation's id, if magui gave one.
    id: Option<String>,
    /// It has the seat's earlier turns.
    pub remembers: bool,
    /// An interactive program's prompt, as it last showed it.
    known_prompt: Option<String>,
    /// What an interactive program answered last.
    last_answer: String,
}

impl Interface {
    pub fn can_take_turns(site: &Site) -> bool {
        let is_readable = matches!(site.agent.cli(), Some(Cli::Claude | Cli::Codex | Cli::Gemini))
            && catalog::has_interface(&site.agent);
        site.agent.driver == Driver::Interactive || site.native && is_readable
    }

    pub async fn open(site: &Site, resume: Option<&str>) -> Result<Self, Failure> {
        let (cli, wish) = (site.agent.cli(), Wish::new(site, Mode::Interface, resume));
        let spawn = match cli {
            Some(_) => catalog::launch(&wish).await?.0,
            None => site.command(catalog::plain_interface(&site.agent).0, []),
        };
        let id = resume.map(str::to_owned).or_else(|| cli.filter(|&cli| cli != Cli::Codex).map(|_| wish.fresh.clone()));
        Ok(Self {
            pane: site.spawn_in_pane(&spawn).await?,
            cli,
            id,
            remembers: resume.is_some(),
            known_prompt: None,
            last_answer: String::new(),
        })
    }

    pub fn exit(&self) -> Exit {
        self.pane.process.exit.clone()
    }

    /// The conversation's id, once there is one to come back to.
    pub fn conversation(&self, site: &Site) -> Option<String> {
        match self.cli? {
            Cli::Claude | Cli::Codex | Cli::Gemini => Some(self.records(site)?.id),
            _ => self.id.clone(),
        }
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
        site: &Site,
        prompt: &str,
        reply: &mut Reply,
        listener: &dyn Listener,
    ) -> Result<(), Failure> {
        match self.cli {
            Some(cli) => self.cli_turn(cli, site, prompt, reply, listener).await?,
            None => reply.text = self.interactive_turn(site, prompt, listener).await?,
        }
        self.remembers = true;
        Ok(())
    }

    fn state(&self, screen: &Screen) -> State {
        self.cli.map_or(State::Unknown, |cli| signs::state(cli, screen))
    }

    fn records(&self, site: &Site) -> Option<Records> {
        let title = self.pane.process.terminal.screen().title().trim_end_matches(['.', '…']).to_owned();
        Records::find(self.cli?, site, self.id.as_deref().unwrap_or(&title))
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
            let _ = timeout(GLANCE, changes.changed()).await;
        }
    }

    /// As `until`, but `None` once the time is up.
    async fn within<T>(&self, limit: Duration, found: impl FnMut(&Screen) -> Option<T>) -> Result<Option<T>, Failure> {
        timeout(limit, self.until(found)).await.ok().transpose()
    }
}
