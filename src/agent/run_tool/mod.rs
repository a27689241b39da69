//! The `run` tool, which takes the place of a CLI's own shell.
//!
//! The CLI starts a forwarder, which passes each call to the host over the seat's socket. The host runs the command in
//! a sandbox. If any part of that route is missing, the agent has no way to run a command at all.

mod forwarder;

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;
use tokio::task::{JoinSet, spawn_local};
use tokio_util::task::AbortOnDropHandle;

pub use forwarder::run_forwarder;

use super::rules::{CommandRules, Verdict};
use crate::sandbox::SUBCOMMAND;

/// The MCP server's name, and its one tool's.
pub const SERVER: &str = "magui";
pub const TOOL: &str = "run";
/// What the CLIs call the tool.
const NAMES: [&str; 5] = ["mcp__magui__run", "magui__run", "magui_run", "magui-run", TOOL];
/// How the result of a command that has ended begins.
const EXIT_CODE: &str = "Exit code ";
/// What a CLI is told to wait for one call. magui has its own, shorter limit.
pub const CALL_TIMEOUT_MS: u32 = 86_400_000;
pub const DEFAULT_TIMEOUT_SECONDS: u64 = 600;
pub const MAX_TIMEOUT_SECONDS: u64 = 7200;
const MAX_CALL_BYTES: u64 = 1 << 20;

/// What an agent asks to have run.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    pub command: String,
    pub timeout_seconds: Option<f64>,
    pub outside_sandbox: bool,
    /// Where to run it, if not in the seat's working folder.
    pub dir: Option<PathBuf>,
    /// A rule of the user's or the project's says that they are to be asked first.
    #[serde(skip)]
    pub needs_consent: bool,
}

#[derive(Serialize, Deserialize)]
pub struct CallResult {
    /// `None` if it did not run, or was ended. The output then says why.
    pub exit_code: Option<i32>,
    pub output: String,
}

impl CallResult {
    pub fn not_run(why: impl std::fmt::Display) -> Self {
        Self { exit_code: None, output: format!("The command was not run: {why}.") }
    }

    /// As the model gets it.
    fn text(&self) -> String {
        self.exit_code.map_or_else(|| self.output.clone(), |code| format!("{EXIT_CODE}{code}\n{}", self.output))
    }

    /// Reads that text back from a CLI's account of the call.
    pub fn from_text(text: &str) -> Self {
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        match first.strip_prefix(EXIT_CODE).and_then(|code| code.trim().parse().ok()) {
            Some(code) => Self { exit_code: Some(code), output: rest.to_owned() },
            None => Self { exit_code: None, output: text.to_owned() },
        }
    }
}

/// What a forwarder sends. Each connection has one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Message {
    /// The reply is the tool's `Definition`.
    Describe,
    Call(Call),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Definition {
    pub description: String,
    pub parameters: Value,
}

/// Runs a call. Dropping the future ends the command.
pub type Runner = Rc<dyn Fn(Call) -> LocalBoxFuture<'static, CallResult>>;

/// One seat's tool. It is served until it is dropped.
pub struct RunTool {
    /// magui's own program.
    program: PathBuf,
    socket: PathBuf,
    shared: Rc<Shared>,
    _serving: AbortOnDropHandle<()>,
}

const LISTING_TIMEOUT: Duration = Duration::from_secs(10);
/// Nothing says when a CLI has taken in the list of tools.
const LISTING_DELAY: Duration = Duration::from_millis(300);

struct Shared {
    definition: Definition,
    runner: Runner,
    rules: RefCell<CommandRules>,
    is_connected: watch::Sender<bool>,
}

impl RunTool {
    pub fn serve(program: PathBuf, socket: PathBuf, is_read_only: bool, runner: Runner) -> io::Result<Self> {
        let listener = UnixListener::bind(&socket)?;
        let definition = Definition::new(is_read_only);
        let shared =
            Rc::new(Shared { definition, runner, rules: RefCell::default(), is_connected: Default::default() });
        let _serving = AbortOnDropHandle::new(spawn_local(accept(listener, Rc::clone(&shared))));
        Ok(Self { program, socket, shared, _serving })
    }

    /// For a new process of the CLI, which has yet to connect.
    pub(super) fn reset(&self, rules: CommandRules) {
        self.shared.rules.replace(rules);
        self.shared.is_connected.send_replace(false);
    }

    /// Whether the CLI's end of the route has been heard from.
    pub(super) fn is_connected(&self) -> bool {
        *self.shared.is_connected.borrow()
    }

    /// Waits until the CLI has asked for the tool, and has had a moment to offer it to its model.
    pub(super) async fn wait_until_listed(&self) {
        let mut is_connected = self.shared.is_connected.subscribe();
        if tokio::time::timeout(LISTING_TIMEOUT, is_connected.wait_for(|is| *is)).await.is_ok() {
            tokio::time::sleep(LISTING_DELAY).await;
        }
    }

    pub(super) fn socket(&self) -> &Path {
        &self.socket
    }

    pub(super) fn definition(&self) -> &Definition {
        &self.shared.definition
    }

    /// The program of the MCP server, and its arguments.
    pub(super) fn mcp_server(&self) -> (String, [String; 3]) {
        self.forwarder(forwarder::MCP)
    }

    /// The same for the stand-in for `bash`. The script to run follows the arguments.
    pub(super) fn shell(&self) -> (String, [String; 3]) {
        self.forwarder(forwarder::SHELL)
    }

    fn forwarder(&self, name: &str) -> (String, [String; 3]) {
        let arguments = [SUBCOMMAND, name, &self.socket.to_string_lossy()].map(str::to_owned);
        (self.program.to_string_lossy().into_owned(), arguments)
    }
}

impl Drop for RunTool {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.socket);
    }
}

pub fn is_its_name(name: &str) -> bool {
    NAMES.contains(&name)
}

impl Definition {
    fn new(is_read_only: bool) -> Self {
        let place = if is_read_only {
            "It runs in a throwaway copy of the project, so nothing that it changes reaches the real files."
        } else {
            "It can write only to the project and to $TMPDIR."
        };
        let description = format!(
            "Runs a bash command in the project's folder, and returns its exit code and output. Use it for every shell \
             command: builds, tests, git, searching and package installs. Use relative paths. {place} It cannot read \
             the user's other files. It can reach package registries and its own local servers; for any other host \
             the user is asked. Each call is a new shell. Start a server with `&`, and it stays up for later calls."
        );
        let timeout = format!("Seconds after which it is ended. The default is {DEFAULT_TIMEOUT_SECONDS}.");
        let mut fields = json!({
            "command": {"type": "string", "description": "The command."},
            "timeout_seconds": {"type": "number", "description": timeout},
        });
        if !is_read_only {
            let outside =
                "Asks the user to run it with all their rights. Only for a needed command that the sandbox blocked.";
            fields["outside_sandbox"] = json!({"type": "boolean", "description": outside});
        }
        Self { description, parameters: json!({"type": "object", "properties": fields, "required": ["command"]}) }
    }
}

async fn accept(listener: UnixListener, shared: Rc<Shared>) {
    let mut calls = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        while calls.try_join_next().is_some() {}
        calls.spawn_local(answer(stream, Rc::clone(&shared)));
    }
}

async fn answer(stream: UnixStream, shared: Rc<Shared>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut line = String::new();
    (&mut stream).take(MAX_CALL_BYTES).read_line(&mut line).await?;
    shared.is_connected.send_replace(true);
    let reply = match serde_json::from_str(&line) {
        Ok(Message::Describe) => serde_json::to_vec(&shared.definition)?,
        Ok(Message::Call(call)) => tokio::select! {
            result = shared.run(call) => serde_json::to_vec(&result)?,
            // The CLI has given up on the call.
            _ = stream.read_u8() => return Ok(()),
        },
        Err(error) => serde_json::to_vec(&CallResult::not_run(format_args!("the call cannot be read ({error})")))?,
    };
    stream.write_all(&reply).await
}

impl Shared {
    async fn run(&self, call: Call) -> CallResult {
        let verdict = self.rules.borrow().verdict(&call.command);
        match verdict {
            _ if call.command.trim().is_empty() => CallResult::not_run("`command` is empty"),
            Verdict::Deny => CallResult::not_run("the project's or the user's rules forbid it"),
            Verdict::Ask | Verdict::Allow => {
                (self.runner)(Call { needs_consent: verdict == Verdict::Ask, ..call }).await
            }
        }
    }
}
