//! All that magui knows about one CLI. No field has a default, so a new CLI has to answer every question.

use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;

use super::{LaunchOptions, Line};
use crate::agent::UserEnv;
use crate::agent::mcp_servers::McpSpec;
use crate::agent::native::NativeSpec;
use crate::agent::native::pane::PaneSpec;
use crate::agent::protocol::Protocol;
use crate::agent::protocol::models::Query;
use crate::agent::rules::{CommandRules, Project};
use crate::model::{Failure, ListedModel};

pub struct CliSpec {
    pub title: &'static str,
    pub package: &'static str,
    /// The newest tested version of each major version that is supported.
    pub tested_versions: &'static [&'static str],
    pub login: LoginSpec,
    /// The mode to drive it in, and then any for a version that lacks that one.
    pub modes: &'static [Mode],
    /// Its arguments and variables, which confine it, and the decoder for what it then prints.
    pub(super) launch: for<'a> fn(&'a LaunchOptions<'a>) -> LocalBoxFuture<'a, Result<Invocation, Failure>>,
    pub model_listing: ModelListing,
    pub confined_by: ConfinedBy,
    /// Its own and the project's rules on commands, which magui applies to the `run` tool.
    pub command_rules: fn(&Project) -> Result<CommandRules, Failure>,
    /// It runs a command that only reads without asking, wherever that reads. No file can be hidden from its shell.
    pub reads_unasked: bool,
    /// `launch` gives it the agent's `instructions`, which otherwise go in the first prompt.
    pub takes_instructions: bool,
    /// It saves a turn only some time after answering. What it replays on loading shows whether it got to.
    pub saves_late: bool,
    /// Copies that start at once may fail, the first time that it ever runs.
    pub races_on_first_start: bool,
    /// It takes a prompt before its MCP servers have started, and then offers the model none of their tools.
    pub lists_tools_late: bool,
    pub has_web_tools: bool,
    /// `None` if `launch` cannot give it the user's MCP servers that its table names.
    pub mcp: Option<McpSpec>,
    /// So the effort cannot be set behind ssh or in a container.
    pub takes_effort_from_file: bool,
    pub new_conversation: NewConversation,
    pub pane: PaneSpec,
    /// How to take turns in its own interface, if that can be done.
    pub native: Option<&'static NativeSpec>,
}

pub(super) type Invocation = (Line, Box<dyn Protocol>);

#[derive(Clone, Copy)]
pub enum ModelListing {
    Asked(Query),
    Printed { arguments: &'static str, read: fn(&str) -> Vec<ListedModel> },
}

pub struct LoginSpec {
    /// How to log in, as the end of "To fix it, …".
    pub remedy: &'static str,
    /// Judges by its variables and files, since starting it would cost the first frame a second.
    pub state: fn(&UserEnv) -> LoginState,
    /// How to ask it without calling a model, if it can be asked.
    pub query: Option<LoginQuery>,
    pub retired: Option<RetiredLogin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoginState {
    /// It has a key or a provider that its `query` would not count as a login.
    NotNeeded,
    Found,
    NotFound,
    /// There is none, and with none it would send prompts to its makers' own service.
    NotFoundUsesHosted,
    Retired,
}

impl LoginState {
    pub(super) fn found_if(found: bool) -> Self {
        if found { Self::Found } else { Self::NotFound }
    }

    pub fn is_usable(self) -> bool {
        matches!(self, Self::NotNeeded | Self::Found)
    }
}

pub struct LoginQuery {
    pub arguments: &'static [&'static str],
    /// The reply has this, in lower case, if the question was understood. The exit code is then the answer.
    pub sign: &'static str,
}

/// A kind of login that the CLI's makers no longer serve.
pub struct RetiredLogin {
    pub problem: &'static str,
    pub remedy: &'static str,
    /// The file that changes when the user chooses another kind.
    pub settings: fn(&UserEnv) -> PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// One process for the whole conversation.
    LongLived,
    OneShot,
    /// The CLI's own interface.
    Interface,
}

/// What keeps it from writing. That decides whether it stays confined behind ssh or in a container.
#[derive(Clone, Copy)]
pub enum ConfinedBy {
    Arguments,
    Variables,
    /// A file on this machine.
    File,
}

/// How a conversation that begins in its interface gets its id.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NewConversation {
    NamedByMagui,
    /// It has to be made through the protocol first.
    MadeByProtocol,
    /// None can begin there, since it would have no id that magui could learn.
    MadeByFirstTurn,
    /// The window's title shows it.
    ShownInTitle,
}

impl CliSpec {
    pub fn install_command(&self) -> String {
        format!("npm install -g {}", self.package)
    }
}
