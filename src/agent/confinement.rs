//! How magui's sandbox applies to one agent.

use std::io;
use std::path::PathBuf;
use std::rc::Rc;

use futures_util::future::{LocalBoxFuture, Shared};

use super::LaunchContext;
use super::run_tool::RunTool;
use crate::git;
use crate::model::{Access, Failure};
use crate::sandbox::{self, Mechanism};
use crate::term::Spawn;

/// What magui's sandbox does for an agent.
#[derive(Clone)]
pub enum Confinement {
    /// Nothing. A CLI keeps its own shell, and asks before it uses it.
    None,
    /// Its commands go to the sandbox.
    RunTool(Rc<RunTool>),
    /// Its whole process can write only to some folders. `program` is magui's own.
    WriteLimit { mechanism: Mechanism, program: PathBuf },
    /// It should have had the tool, and cannot, for this reason.
    Broken(String),
}

/// The sandbox is proved when the first agent that needs it starts.
pub type PendingConfinement = Shared<LocalBoxFuture<'static, Confinement>>;

impl LaunchContext {
    /// Call it before a process is started.
    pub(super) async fn settle_confinement(&self) -> Result<(), Failure> {
        match self.confinement.clone().await {
            Confinement::Broken(why) => Err(Failure::other(format!("it cannot be given the sandbox: {why}"))),
            Confinement::None if self.agent.writable.is_some() && self.access != Access::Bypass => {
                let failure = Failure::other("its `writable` setting needs a sandbox, and this machine has none");
                Err(failure.with_remedy("see `magui doctor`, or remove `writable` from your configuration"))
            }
            Confinement::None | Confinement::RunTool(_) | Confinement::WriteLimit { .. } => Ok(()),
        }
    }

    pub(super) fn run_tool(&self) -> Option<&RunTool> {
        match self.confinement.peek()? {
            Confinement::RunTool(tool) => Some(tool),
            Confinement::None | Confinement::WriteLimit { .. } | Confinement::Broken(_) => None,
        }
    }

    /// The same process, held to the folders that its table names.
    pub(super) fn with_write_limit(&self, spawn: &Spawn) -> io::Result<Spawn> {
        let mut spawn = spawn.clone();
        let mut writable = match &self.agent.writable {
            Some(writable) if self.access != Access::Bypass => writable.clone(),
            _ => return Ok(spawn),
        };
        let Some(Confinement::WriteLimit { mechanism, program }) = self.confinement.peek() else {
            return Err(io::Error::other("it has no sandbox"));
        };
        let temp = self.scratch.join("tmp").join(self.seat.replace('/', "%"));
        writable.iter().filter(|path| !path.exists()).chain([&temp]).try_for_each(std::fs::create_dir_all)?;
        spawn.env.push(("TMPDIR".to_owned(), temp.to_string_lossy().into_owned()));
        writable.push(temp);
        writable.extend(self.helper.as_ref().map(|helper| helper.folder.clone()));
        if !self.access.is_read_only() {
            let worktree = git::top_of(&self.dir).filter(|top| git::is_worktree(top));
            writable.push(worktree.unwrap_or(&self.dir).to_owned());
        }
        spawn.argv = sandbox::with_write_limit(mechanism, program, &writable, spawn.argv);
        Ok(spawn)
    }
}
