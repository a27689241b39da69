//! How each agent is started: its arguments, what confines it, and the protocol that it then speaks.

mod claude;
mod cline;
mod codex;
mod copilot;
mod gemini;
mod grok;
mod kimi;
mod opencode;
mod pi;
mod qwen;
mod remote_wrapper;
mod spec;
mod untested;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::io::AsyncReadExt;

pub use self::spec::{CliSpec, LoginState, Mode, ModelListing, NewConversation};
pub use self::untested::{UNTESTED_CLIS, UntestedCli};

use self::remote_wrapper::RemoteWrapper;
use self::spec::ConfinedBy;
use super::LaunchContext;
use super::attachments::Image;
use super::mcp_servers::{self, Servers};
use super::protocol::Protocol;
use super::protocol::acp::{Acp, Dialect, ModelChoice};
use super::rules::Project;
use super::run_tool::{self, RunTool};
use crate::model::{Access, AgentSpec, Cli, Driver, Effort, Failure, format};
use crate::term::Spawn;

/// The CLIs run git outside the sandbox. These keep it from the settings of a repository that a command has made.
const GIT_SETTINGS: &str = "'core.fsmonitor=false' 'core.hooksPath=/dev/null' 'diff.ignoreSubmodules=dirty'";

pub fn spec(cli: Cli) -> &'static CliSpec {
    match cli {
        Cli::Claude => &claude::SPEC,
        Cli::Codex => &codex::SPEC,
        Cli::Gemini => &gemini::SPEC,
        Cli::Opencode => &opencode::SPEC,
        Cli::Pi => &pi::SPEC,
        Cli::Qwen => &qwen::SPEC,
        Cli::Copilot => &copilot::SPEC,
        Cli::Kimi => &kimi::SPEC,
        Cli::Grok => &grok::SPEC,
        Cli::Cline => &cline::SPEC,
    }
}

pub struct LaunchOptions<'a> {
    pub context: &'a LaunchContext,
    pub mode: Mode,
    pub resume: Option<&'a str>,
    /// The id to give a new conversation, where the CLI takes one.
    pub fresh: String,
    /// For a CLI that takes a turn's images on its command line.
    pub images: Vec<&'a Image>,
}

/// What a CLI's entry adds to the agent's own command.
#[derive(Default)]
struct Line {
    args: Vec<String>,
    env: Vec<(String, String)>,
    /// Where to start it, if not in the working folder.
    dir: Option<PathBuf>,
    /// What pays for the turns, where the CLI does not say.
    login: Option<String>,
    /// The project's rules, for a CLI that can be given them only in a conversation's first message.
    preamble: Option<String>,
}

/// A process to start, and how to talk to it.
pub struct Launch {
    pub spawn: Spawn,
    pub protocol: Box<dyn Protocol>,
    pub login: Option<String>,
    pub preamble: Option<String>,
}

/// Whether magui can keep this agent from writing.
pub fn is_confined(agent: &AgentSpec) -> bool {
    match agent.driver {
        Driver::Acp | Driver::Command | Driver::Interactive => agent.writable.is_some(),
        // A remote is given none of this machine's files, and the demo is magui's own program.
        Driver::Remote | Driver::Demo => true,
        Driver::Cli(cli) => RemoteWrapper::of(agent).is_none_or(|wrapper| match spec(cli).confined_by {
            ConfinedBy::Arguments => true,
            ConfinedBy::Variables => wrapper.carries_variables,
            ConfinedBy::File => false,
        }),
    }
}

/// Whether its shell can be replaced with the `run` tool.
pub fn takes_run_tool(agent: &AgentSpec) -> bool {
    agent.cli().is_some() && is_here(agent)
}

/// Whether no file can be hidden from its shell.
pub fn reads_unasked(agent: &AgentSpec) -> bool {
    agent.cli().is_some_and(|cli| spec(cli).reads_unasked)
}

/// Whether the agent sees the files that magui sees.
pub(super) fn is_here(agent: &AgentSpec) -> bool {
    RemoteWrapper::of(agent).is_none()
}

/// Whether the agent has an interface of its own that can open its conversation.
pub fn has_interface(agent: &AgentSpec) -> bool {
    agent.driver == Driver::Interactive || agent.cli().is_some() && RemoteWrapper::of(agent).is_none()
}

/// The command that starts an agent as its user would start it by hand, with any variable that it needs.
pub fn plain_interface(agent: &AgentSpec) -> (Vec<String>, Vec<(String, String)>) {
    let mut line = Line::default();
    match (agent.cli(), agent.model_variable.as_deref().zip(agent.model.as_deref())) {
        (_, Some((variable, model))) => line.env(variable, model),
        (Some(_), None) => line.option("--model", agent.model.as_deref()),
        (None, None) => &mut line,
    };
    if let Some(cli) = agent.cli() {
        line.args.extend(spec(cli).pane.arguments.iter().map(|&word| word.to_owned()));
    }
    let filled = agent.command.iter().map(|word| word.replace("{model}", agent.model.as_deref().unwrap_or_default()));
    (filled.chain(line.args).collect(), line.env)
}

pub async fn launch(options: &LaunchOptions<'_>) -> Result<Launch, Failure> {
    options.context.settle_confinement().await?;
    // The user's settings may have changed since the run began.
    options.users_servers()?;
    if let Some((tool, cli)) = options.run_tool().zip(options.context.cli()) {
        tool.reset((cli.command_rules)(&options.project())?);
    }
    let (mut line, protocol) = match options.context.cli() {
        Some(cli) => (cli.launch)(options).await?,
        None => other_server(options),
    };
    if options.run_tool().is_some() {
        line.env("GIT_CONFIG_PARAMETERS", GIT_SETTINGS);
    }
    let login = line.login.take();
    let preamble = line.preamble.take();
    Ok(Launch { spawn: options.spawn(line), protocol, login, preamble })
}

/// The servers of a JSON file that has them under `mcpServers`, as most CLIs do.
fn servers_in(file: PathBuf) -> (PathBuf, Value) {
    let servers = super::user_env::read_json(&file)["mcpServers"].clone();
    (file, servers)
}

fn other_server(options: &LaunchOptions) -> (Line, Box<dyn Protocol>) {
    let dialect = UntestedCli::of(&options.context.agent).map_or(Dialect::Generic, |cli| cli.dialect);
    let mut line = Line::default();
    let mut acp = *options.acp(dialect, options.model());
    if dialect == Dialect::Cursor {
        line.env("NO_OPEN_BROWSER", "1");
        // It edits without asking. `plan` is the second choice, since it may wait for a plan to be approved.
        let may_edit = matches!(options.context.access, Access::Edit | Access::Bypass);
        acp = acp.in_mode(if may_edit { &["agent"] } else { &["ask", "plan"] }).logging_in_with("cursor_login");
    }
    (line, Box::new(acp))
}

/// Settings with others on top of them. Objects are merged, and anything else is replaced.
fn merged(under: Value, over: Value) -> Value {
    match (under, over) {
        (Value::Object(mut under), Value::Object(over)) => {
            for (key, value) in over {
                let old = under.remove(&key).unwrap_or_default();
                under.insert(key, merged(old, value));
            }
            Value::Object(under)
        }
        (under, Value::Null) => under,
        (_, over) => over,
    }
}

impl<'a> LaunchOptions<'a> {
    pub fn new(context: &'a LaunchContext, mode: Mode, resume: Option<&'a str>) -> Self {
        Self { context, mode, resume, fresh: super::new_uuid(), images: vec![] }
    }

    /// The option that opens the old conversation, or else names the new one.
    fn session(&self, resume_flag: &'static str) -> (&'static str, &str) {
        self.resume.map_or(("--session-id", &self.fresh), |id| (resume_flag, id))
    }

    fn is_interface(&self) -> bool {
        self.mode == Mode::Interface
    }

    fn read_only(&self) -> bool {
        self.context.access.is_read_only()
    }

    fn hidden(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        self.context.hidden.iter().map(|file| file.to_string_lossy())
    }

    fn run_tool(&self) -> Option<&RunTool> {
        self.context.run_tool()
    }

    /// The `run` tool as an entry of a CLI's `mcpServers`, with that CLI's own fields.
    fn mcp_config(&self, fields: Value) -> Option<String> {
        let (command, args) = self.run_tool()?.mcp_server();
        Some(
            json!({"mcpServers": {run_tool::SERVER: merged(fields, json!({"command": command, "args": args}))}})
                .to_string(),
        )
    }

    /// The user's servers that the agent's table names.
    fn users_servers(&self) -> Result<Servers, Failure> {
        mcp_servers::named_servers(&self.context.agent, &self.context.user_env)
    }

    fn server_names(&self) -> &[String] {
        &self.context.agent.mcp_servers
    }

    /// A file with these servers and the `run` tool, if there are any such servers. They may hold keys, and other users
    /// of the machine can read a command line.
    fn servers_file(&self, servers: Servers, run_tool: Option<&str>) -> Result<Option<String>, Failure> {
        if servers.is_empty() {
            return Ok(None);
        }
        let config = merged(json!({"mcpServers": servers}), super::user_env::parse_json(run_tool.unwrap_or("{}")));
        let folder = mcp_servers::server_copies(&self.context.scratch);
        file_in(&folder, "servers.json", &config.to_string()).map(Some)
    }

    fn loses_shell(&self) -> bool {
        let could_read_secrets = reads_unasked(&self.context.agent) && !self.context.hidden.is_empty();
        self.run_tool().is_some() || could_read_secrets && self.context.access != Access::Bypass
    }

    fn model(&self) -> Option<&str> {
        self.context.agent.model.as_deref()
    }

    fn effort(&self) -> Option<Effort> {
        self.context.agent.effort
    }

    fn effort_name(&self) -> Option<&'static str> {
        self.effort().map(Into::into)
    }

    /// The model that magui's settings name, or else the one that the user's files do.
    fn model_or(&self, usual: fn(&LaunchContext) -> Option<String>) -> Option<String> {
        match self.model() {
            Some(model) => Some(model.to_owned()),
            None if self.is_here() => usual(self.context),
            None => None,
        }
    }

    fn dir(&self) -> String {
        self.context.dir_as_seen()
    }

    fn project(&self) -> Project {
        Project::of(self.context)
    }

    fn is_here(&self) -> bool {
        is_here(&self.context.agent)
    }

    /// `model` is for an agent that has no flag for one.
    fn acp(&self, dialect: Dialect, model: Option<&str>) -> Box<Acp> {
        let choice = model.map_or(ModelChoice::Made, |model| ModelChoice::Named(model.to_owned()));
        Box::new(Acp::new(dialect, &self.dir(), self.resume, choice).with_effort(self.effort()))
    }

    /// Runs the CLI with these arguments, and returns its stdout.
    pub async fn output_of(&self, arguments: &str) -> Result<String, Failure> {
        let mut line = Line::default();
        line.words(arguments);
        let (mut process, mut stdout) = self.context.spawn(&self.spawn(line))?;
        process.close_input();
        let mut output = Vec::new();
        let _ = stdout.read_to_end(&mut output).await;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    fn spawn(&self, line: Line) -> Spawn {
        let command = &self.context.agent.command;
        let argv = match RemoteWrapper::of(&self.context.agent) {
            Some(wrapper) => wrapper.command_line(command, self.context.marks().iter().chain(&line.env), line.args),
            None => [command.clone(), line.args].concat(),
        };
        let mut spawn = self.context.command(argv, line.env);
        spawn.dir = line.dir.unwrap_or(spawn.dir);
        spawn
    }

    /// Puts a file where the agent can be pointed to it. Its name says what it holds, so seats share only equal ones.
    fn file(&self, name: &str, contents: &str) -> Result<String, Failure> {
        file_in(&self.context.scratch, name, contents)
    }
}

fn file_in(folder: &Path, name: &str, contents: &str) -> Result<String, Failure> {
    let path = path_for(folder, name, contents);
    write_if_changed(&path, contents)?;
    Ok(path.to_string_lossy().into_owned())
}

/// The same for a folder that holds one file.
fn folder_in(parent: &Path, name: &str, file: &str, contents: &str) -> Result<PathBuf, Failure> {
    let folder = path_for(parent, name, contents);
    write_if_changed(&folder.join(file), contents)?;
    Ok(folder)
}

fn path_for(folder: &Path, name: &str, contents: &str) -> PathBuf {
    folder.join(format!("{}-{name}", format::hex(&Sha256::digest(contents)[..6])))
}

fn write_if_changed(path: &Path, contents: &str) -> Result<(), Failure> {
    if fs::read_to_string(path).is_ok_and(|found| found == contents) {
        return Ok(());
    }
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, contents));
    written.map_err(|error| Failure::other(format!("cannot write {}: {error}", path.display())))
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
