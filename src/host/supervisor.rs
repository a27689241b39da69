//! The host's parent. It does nothing until the host is gone, and then ends whatever the host left running.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::process::Command;

use super::SUBCOMMAND;
use crate::agent::RUN_VARIABLE;
use crate::journal::RunFolder;
use crate::logging;
use crate::model::{Context, Result};
use crate::term::reap;

/// The last argument of a host, which tells it from its supervisor.
pub const SUPERVISED_FLAG: &str = "--kept";

/// The whole life of a supervisor, whose stdin is the host's first client and whose stdout is the run's lock.
/// Returns the host's exit code.
pub fn supervise(magui: &Path, folder: &RunFolder) -> Result<u8> {
    let _ = rustix::process::setsid();
    logging::to_file(&folder.log_file()).cannot("open the run's log")?;
    reap::adopt_orphans();
    // The host inherits the lock, so a free lock means that both are gone.
    let mut command = Command::new(magui);
    command.arg(SUBCOMMAND).arg(&folder.0).arg(SUPERVISED_FLAG);
    let mut host = command.spawn().cannot("start the host")?;
    // The first client must see its connection close when the host dies.
    let _ = File::open("/dev/null").map(rustix::stdio::dup2_stdin);

    let status = host.wait().cannot("wait for the host")?;
    reap::end_orphans(|_| false);
    if !status.success() {
        tracing::error!("the host ended with {status}");
        if !cfg!(target_os = "linux") {
            reap::end_marked(&mark(folder));
        }
    }
    Ok(status.code().map_or(1, |code| code as u8))
}

/// In the host, takes the lock that the supervisor passed on. No program that the host starts will inherit it.
pub(super) fn take_lock() -> io::Result<File> {
    let lock = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?;
    Ok(lock.into())
}

/// What every process of the run has in its environment.
pub(super) fn mark(folder: &RunFolder) -> String {
    format!("{RUN_VARIABLE}={}", folder.0.file_name().unwrap_or_default().display())
}
