//! How each agent is started: its arguments, what confines it, and the protocol that it then speaks.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod hop;
mod kimi;
mod opencode;
mod pi;
mod qwen;

use self::hop::Hop;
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
    /// The CLI's own interface.
    Interface,
}

pub struct Wish<'a> {
    pub site: &'a Site,
    pub mode: Mode,
    pub resume: Option<&'a str>,
    /// The id to give a new conversation, where the CLI takes one.
    pub fresh: String,
}

/// What a CLI's entry adds to the agent's own command.
#[derive(Default)]
struct Line {
    args: Vec<String>,
    env: Vec<(String, String)>,
    /// Where to start it, if not in the working folder.
    dir: Option<std::path::PathBuf>,
}

type Launch = (Line, Box<dyn Protocol>);

pub fn first_mode(agent: &AgentSpec) -> Mode {
    // Over ACP, copilot's errors arrive as ordinary answers.
    if agent.cli() == Some(Cli::Copilot) { Mode::OneShot } else { Mode::LongLived }
}

pub fn has_one_shot_mode(agent: &AgentSpec) -> bool {
    matches!(agent.cli(), Some(Cli::Claude | Cli::Codex | Cli::Gemini))
}

/// Whether it saves a turn only some time after answering. What it replays on loading shows whether it got to.
pub fn saves_late(agent: &AgentSpec) -> bool {
    agent.cli() == Some(Cli::Kimi)
}

/// Whether magui can keep this agent from writing.
pub fn is_confined(agent: &AgentSpec) -> bool {
    match (agent.driver, Hop::of(agent)) {
        (Driver::Acp | Driver::Command | Driver::Interactive, _) => false,
        // Its policy is a file on this side.
        (Driver::Cli(Cli::Gemini), Some(_)) => false,
        (Driver::Cli(Cli::Opencode | Cli::Kimi), Some(hop)) => hop.carries_variables,
        _ => true,
    }
}

/// Whether it runs a command that only reads without asking, wherever that reads. No file can be hidden from its shell.
pub fn reads_unasked(agent: &AgentSpec) -> bool {
    matches!(agent.cli(), Some(Cli::Qwen | Cli::Kimi))
}

/// Whether the agent has an interface of its own that can open its conversation.
pub fn has_interface(agent: &AgentSpec) -> bool {
    agent.driver == Driver::Interactive || agent.cli().is_some() && Hop::of(agent).is_none()
}

/// The command that starts an agent as its user would start it by hand, with any variable that it needs.
pub fn plain_interface(agent: &AgentSpec) -> (Vec<String>, Vec<(String, String)>) {
    let mut line = Line::default();
    match (agent.cli(), agent.model_variable.as_deref().zip(agent.model.as_deref())) {
        (_, Some((variable, model))) => line.env(variable, model),
        (Some(_), None) => line.option("--model", agent.model.as_deref()),
        (None, None) => &mut line,
    };
    // Its daemon would not outlive the pane, and others may be using it.
    if agent.cli() == Some(Cli::Codex) {
        line.words("--no-daemon");
    }
    let filled = agent.command.iter().map(|word| word.replace("{model}", agent.model.as_deref().unwrap_or_default()));
    (filled.chain(line.args).collect(), line.env)
}

pub async fn launch(wish: &Wish<'_>) -> Result<(Spawn, Box<dyn Protocol>), Failure> {
    let (line, protocol) = match wish.site.agent.cli() {
        Some(Cli::Claude) => claude::launch(wish),
        Some(Cli::Codex) => codex::launch(wish).await?,
        Some(Cli::Gemini) => gemini::launch(wish)?,
        Some(Cli::Opencode) => opencode::launch(wish)?,
        Some(Cli::Pi) => pi::launch(wish)?,
        Some(Cli::Qwen) => qwen::launch(wish),
        Some(Cli::Copilot) => copilot::launch(wish),
        Some(Cli::Kimi) => kimi::launch(wish),
        None => (Line::default(), wish.acp(wish.model())),
    };
    Ok((wish.spawn(line), protocol))
}

impl<'a> Wish<'a> {
    pub fn new(site: &'a Site, mode: Mode, resume: Option<&'a str>) -> Self {
        Self {
            site,
            mode,
            resume,
            fresh: uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string(),
        }
    }

    /// The option that opens the old conversation, or else names the new one.
    fn session(&self, resume_flag: &'static str) -> (&'static str, &str) {
        self.resume.map_or(("--session-id", &self.fresh), |id| (resume_flag, id))
    }

    fn is_interface(&self) -> bool {
        self.mode == Mode::Interface
    }

    fn read_only(&self) -> bool {
        self.site.access.is_read_only()
    }

    fn hidden(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        self.site.hidden.iter().map(|file| file.to_string_lossy())
    }

    fn loses_shell(&self) -> bool {
        reads_unasked(&self.site.agent) && !self.site.hidden.is_empty() && self.site.access != Access::Bypass
    }

    fn model(&self) -> Option<&str> {
        self.site.agent.model.as_deref()
    }

    fn dir(&self) -> String {
        let here = || if self.is_here() { self.site.dir.to_string_lossy().into_owned() } else { ".".to_owned() };
        self.site.agent.remote_dir.clone().unwrap_or_else(here)
    }

    /// Whether the agent sees the files that magui sees.
    fn is_here(&self) -> bool {
        Hop::of(&self.site.agent).is_none()
    }

    fn acp(&self, model: Option<&str>) -> Box<dyn Protocol> {
        Box::new(Acp::new(&self.dir(), self.resume, model.map(str::to_owned)))
    }

    fn spawn(&self, line: Line) -> Spawn {
        let command = &self.site.agent.command;
        let argv = match Hop::of(&self.site.agent) {
            Some(hop) => hop.command_line(command, self.site.marks().iter().chain(&line.env), line.args),
            None => [command.clone(), line.args].concat(),
        };
        let mut spawn = self.site.command(argv, line.env);
        spawn.dir = line.dir.unwrap_or(spawn.dir);
        spawn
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

    fn pair(&mut self, (flag, value): (&str, &str)) -> &mut Self {
        self.option(flag, value)
    }

    fn env(&mut self, name: &str, value: &str) -> &mut Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }
}
