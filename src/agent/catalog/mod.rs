//! How each agent is started: its arguments, what confines it, and the protocol that it then speaks.

mod claude;
mod codex;
mod gemini;

use super::Site;
use super::protocol::Protocol;
use super::protocol::acp::Acp;
use crate::model::{Access, AgentSpec, Cli, Driver, Failure};
use crate::term::Spawn;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// One process for the whole conversation.
    LongLived,
    OneShot,
}

pub struct Wish<'a> {
    pub site: &'a Site,
    pub mode: Mode,
    pub resume: Option<&'a str>,
}

/// What a CLI's entry adds to the agent's own command.
#[derive(Default)]
struct Line {
    args: Vec<String>,
    env: Vec<(String, String)>,
}

type Launch = (Line, Box<dyn Protocol>);

pub fn first_mode(_: &AgentSpec) -> Mode {
    Mode::LongLived
}

pub fn has_one_shot_mode(agent: &AgentSpec) -> bool {
    agent.cli().is_some()
}

/// Whether magui can keep this agent from writing.
pub fn is_confined(agent: &AgentSpec) -> bool {
    matches!(agent.driver, Driver::Cli(_) | Driver::Demo)
}

pub async fn launch(wish: &Wish<'_>) -> Result<(Spawn, Box<dyn Protocol>), Failure> {
    let (line, protocol) = match wish.site.agent.cli() {
        Some(Cli::Claude) => claude::launch(wish),
        Some(Cli::Codex) => codex::launch(wish).await?,
        Some(Cli::Gemini) => gemini::launch(wish)?,
        None => (Line::default(), wish.acp(wish.model())),
    };
    Ok((wish.spawn(line), protocol))
}

impl Wish<'_> {
    fn read_only(&self) -> bool {
        self.site.access == Access::ReadOnly
    }

    fn model(&self) -> Option<&str> {
        self.site.agent.model.as_deref()
    }

    fn dir(&self) -> String {
        self.site.dir.to_string_lossy().into_owned()
    }

    fn acp(&self, model: Option<&str>) -> Box<dyn Protocol> {
        Box::new(Acp::new(&self.dir(), self.resume, model.map(str::to_owned)))
    }

    fn spawn(&self, line: Line) -> Spawn {
        self.site.command([self.site.agent.command.clone(), line.args].concat(), line.env)
    }

    /// Puts a file where the agent can be pointed to it. Other seats may be reading it already.
    fn file(&self, name: &str, contents: &str) -> Result<String, Failure> {
        let path = self.site.scratch.join(name);
        if !std::fs::read_to_string(&path).is_ok_and(|found| found == contents) {
            std::fs::write(&path, contents)
                .map_err(|error| Failure::other(format!("cannot write {}: {error}", path.display())))?;
        }
        Ok(path.to_string_lossy().into_owned())
    }
}

impl Line {
    /// Adds fixed arguments, separated by spaces.
    fn words(&mut self, words: &str) -> &mut Self {
        self.args.extend(words.split(' ').map(str::to_owned));
        self
    }

    fn option<'a>(&mut self, flag: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.args.extend(value.into().into_iter().flat_map(|value| [flag.to_owned(), value.to_owned()]));
        self
    }

    fn env(&mut self, name: &str, value: &str) -> &mut Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }
}
