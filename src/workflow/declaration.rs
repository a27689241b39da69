//! What a workflow declares about itself. The command line, MCP and A2A are all derived from this.

use std::ops::RangeInclusive;

use super::code::follow_up::ReadBuilders;
use super::planner::{Planned, Planner};
use crate::engine::Run;
use crate::model::{Error, Outcome, Result};

/// A workflow's parameters implement this.
pub trait Workflow: Sized + 'static {
    const DEFINITION: Definition;
    const FOLLOW_UPS: FollowUps = FollowUps::Never;
    /// Scripts take its exit code 0 to mean that the work is done and has passed, so a run that is stopped does not exit 0.
    const GIVES_VERDICT: bool = false;

    /// Checks the parameters, and settles who takes part and what the run stores. No agent is called yet.
    ///
    /// Parameters from MCP, A2A and Discord have not passed clap, so every rule about them is checked here.
    async fn plan(self, planner: Planner<'_>) -> Result<Planned>;

    /// Does the work, in the run's host.
    async fn run(run: &Run) -> Result<Outcome>;
}

/// How a run goes on when the user asks for more of its result.
#[derive(Clone, Copy)]
pub enum FollowUps {
    Never,
    /// The workflow is replayed to its end, and then takes each of `Run::follow_ups` itself.
    Replayed,
    /// Those who built the result change it. The function reads who they are from the run and its first outcome.
    Change(ReadBuilders),
}

pub struct Definition {
    pub name: &'static str,
    /// One line, for the help, the MCP tool and the A2A card.
    pub about: &'static str,
    pub subject: Option<Subject>,
    /// It takes `--agents`, `--moderator` and the other options that choose a roster.
    pub takes_roster: bool,
    pub demo: Option<Demo>,
    pub effect: Effect,
    /// `None` if it is never served over A2A.
    pub remote: Option<Remote>,
    /// Each template's name and source.
    pub prompts: &'static [(&'static str, &'static str)],
}

/// The required parameter that says what a run is about.
#[derive(Clone, Copy)]
pub enum Subject {
    /// Prose, to which earlier messages of a conversation can be added.
    Text(&'static str),
    /// The name of something, such as a pull request.
    Reference(&'static str),
}

impl Subject {
    pub fn parameter(self) -> &'static str {
        match self {
            Self::Text(name) | Self::Reference(name) => name,
        }
    }
}

/// Where the scripted agents of `--demo` work.
#[derive(Clone, Copy, PartialEq)]
pub enum Demo {
    WorkingFolder,
    ScratchRepository,
}

/// The most that a call can do, besides adding to magui's own record of its runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    ReadOnly,
    /// It adds a file or a record, and replaces nothing.
    Adds,
    /// It can run commands, change files, push or post.
    Changes,
    /// As `Changes`, and its purpose is work that `magui apply` puts into the user's files.
    LeavesWork,
}

impl Effect {
    pub fn is_destructive(self) -> bool {
        match self {
            Self::ReadOnly | Self::Adds => false,
            Self::Changes | Self::LeavesWork => true,
        }
    }
}

/// How a workflow is served over A2A.
pub struct Remote {
    /// All that a caller may set besides the subject. Never a path, a command, a budget, or a switch that adds rights.
    pub fields: &'static [RemoteField],
    /// Whether its gates wait for a caller that has not said.
    pub attended: bool,
}

#[derive(Clone, Copy)]
pub enum RemoteField {
    Value(&'static str),
    /// It names agents, and a caller may name only those that are served.
    Agents(&'static str),
}

impl RemoteField {
    pub const AGENTS: Self = Self::Agents("agents");
    pub const MODERATOR: Self = Self::Agents("moderator");

    pub fn name(self) -> &'static str {
        match self {
            Self::Value(name) | Self::Agents(name) => name,
        }
    }
}

pub fn check_range(name: &str, value: Option<impl Into<i64>>, range: RangeInclusive<i64>) -> Result<()> {
    if value.is_some_and(|value| !range.contains(&value.into())) {
        return Err(Error::usage(format!("`{name}` must be from {} to {}", range.start(), range.end())));
    }
    Ok(())
}

pub fn conflict(one: &str, other: &str) -> Error {
    Error::usage(format!("`{one}` cannot be used with `{other}`")).hint("leave out one of the two")
}
