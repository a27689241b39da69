//! What a front end with no terminal needs: magui's own commands, and the runs that they start.

use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};

use super::Handle;
use crate::model::{Error, Result, Withheld};

/// A command line, put together so that no value can be read as a flag. A `-` is text too, and never stdin.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Request {
    command: Vec<String>,
    options: Vec<String>,
    arguments: Vec<String>,
    /// The working folder, if it is not the server's own.
    pub dir: Option<PathBuf>,
    /// Whether gates wait for a decision.
    pub attended: bool,
    /// The id of the task from another machine that the run is for. The run gets the same id.
    pub task: Option<String>,
    /// For a command that takes a secret on stdin.
    pub secret: Option<String>,
    #[serde(skip)]
    pub withheld: Withheld,
}

impl Request {
    /// The command's words, as in `send` or `team list`.
    pub fn new(command: &str) -> Self {
        Self { command: command.split(' ').map(str::to_owned).collect(), ..Self::default() }
    }

    pub(super) fn before_last_word(mut self, name: String) -> Self {
        self.command.insert(self.command.len() - 1, name);
        self
    }

    pub fn flag(mut self, name: &str) -> Self {
        self.options.push(format!("--{name}"));
        self
    }

    pub fn option(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.options.push(format!("--{name}={value}"));
        self
    }

    pub fn argument(mut self, text: impl Into<String>) -> Self {
        self.arguments.push(text.into());
        self
    }

    pub fn dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: Some(dir.into()), ..self }
    }

    pub fn attended(self, attended: bool) -> Self {
        Self { attended, ..self }
    }

    /// The command's first word, which is all of it that is safe to log.
    pub fn name(&self) -> &str {
        self.command.first().map_or("", String::as_str)
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        let flagged = self.command.iter().chain(&self.options).map(String::as_str);
        flagged.chain(["--"]).chain(self.arguments.iter().map(String::as_str))
    }
}

pub enum Response {
    /// The command started a run or carried one on. The run outlives both the handle and this process.
    Run(Box<Handle>),
    /// What any other command would have written to stdout and to stderr.
    Printed { output: String, remarks: String },
}

pub trait Service {
    fn call(&self, request: Request) -> LocalBoxFuture<'_, Result<Response>>;

    /// Looks on at a run without changing it.
    fn open<'a>(&'a self, run: &'a str) -> LocalBoxFuture<'a, Result<Handle>>;
}

impl dyn Service {
    pub async fn start(&self, request: Request) -> Result<Handle> {
        match self.call(request).await? {
            Response::Run(handle) => Ok(*handle),
            Response::Printed { .. } => Err(Error::usage("that command starts no run")),
        }
    }

    /// Carries the run on if there is more to do, and else only opens it.
    pub async fn resume(&self, run: &str, attended: bool) -> Result<Handle> {
        self.act_on(run, Request::new("resume").attended(attended)).await
    }

    /// Asks the run to end with a summary of what there is, whether or not it has a host.
    pub async fn stop(&self, run: &str) -> Result<Handle> {
        self.act_on(run, Request::new("stop")).await
    }

    async fn act_on(&self, run: &str, request: Request) -> Result<Handle> {
        match self.call(request.argument(run)).await? {
            Response::Run(handle) => Ok(*handle),
            Response::Printed { .. } => self.open(run).await,
        }
    }
}
