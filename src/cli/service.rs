//! Runs magui's own commands for a front end that has no terminal.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use clap::Parser;
use futures_util::future::LocalBoxFuture;

use super::args::Args;
use super::{Invocation, usage_error, working_folder};
use crate::config::Surroundings;
use crate::host::{Handle, Launch, Request, Response, Service};
use crate::journal::RunFolder;
use crate::model::{Error, Result, Withheld};

tokio::task_local! {
    static CALLER: Rc<Caller>;
}

/// Stands in for the terminal while a command runs: it takes what would be printed, and the run that would be shown.
#[derive(Default)]
pub struct Caller {
    attended: bool,
    pub task: Option<String>,
    pub secret: Option<String>,
    pub withheld: Withheld,
    pub output: RefCell<String>,
    pub remarks: RefCell<String>,
    run: RefCell<Option<Handle>>,
}

impl Caller {
    /// `None` for a command that was typed.
    pub fn current() -> Option<Rc<Self>> {
        CALLER.try_with(Rc::clone).ok()
    }

    /// Gives the run that a command starts, in place of showing it.
    pub async fn unattended_run(command: impl Future<Output = Result<u8>>) -> Result<Handle> {
        let caller = Rc::new(Self::default());
        CALLER.scope(Rc::clone(&caller), command).await?;
        caller.run.take().ok_or_else(|| Error::failed("no run was started"))
    }

    pub async fn take_run(&self, magui: &Path, folder: &RunFolder, known: usize, launch: Launch) -> Result<()> {
        let launch = Launch { attended: self.attended, ..launch };
        self.run.replace(Some(Handle::launch(magui, folder, known, launch).await?));
        Ok(())
    }
}

impl Service for Invocation {
    fn call(&self, request: Request) -> LocalBoxFuture<'_, Result<Response>> {
        Box::pin(async move {
            tracing::info!(command = request.name(), task = request.task, "serving a request");
            let args = Args::try_parse_from(["magui"].into_iter().chain(request.words()))
                .map_err(|error| usage_error(&error))?;
            let dir = working_folder(&self.around.dir.join(request.dir.unwrap_or_default()))?;
            let around = Surroundings { dir, ..self.around.clone() };
            let invocation = Self { around, config_file: self.config_file.clone() };
            let Request { attended, task, secret, withheld, .. } = request;
            let caller = Rc::new(Caller { attended, task, secret, withheld, ..Caller::default() });
            CALLER
                .scope(Rc::clone(&caller), invocation.dispatch(args.command))
                .await
                .inspect_err(|error| tracing::warn!(kind = ?error.kind, "the request failed"))?;
            Ok(match caller.run.take() {
                Some(handle) => Response::Run(handle.into()),
                None => Response::Printed { output: caller.output.take(), remarks: caller.remarks.take() },
            })
        })
    }

    fn open<'a>(&'a self, run: &'a str) -> LocalBoxFuture<'a, Result<Handle>> {
        Box::pin(async move { Handle::open(&self.find(Some(run), "open", &[])?.folder).await })
    }
}
