//! The host's parent. It does nothing until the host is gone, and then ends whatever the host left running.

use std::fs::File;
use std::io;

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, waitpid};

use crate::term::{footprint, reap};

/// Forks, and returns only in the child. The keeper shares the run's lock, so a free lock means a clean slate.
/// Call it before any thread is started.
pub fn fork_host(mark: &str) -> io::Result<()> {
    reap::adopt_orphans();
    // SAFETY: the process has one thread, so the child is a whole copy of it.
    let host = match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {
            reap::adopt_orphans();
            return Ok(());
        }
        pid => Pid::from_raw(pid),
    };
    // The first client must see its connection close when the host dies.
    let _ = File::open("/dev/null").map(rustix::stdio::dup2_stdin);
    footprint::shed_start_up();
    let status = loop {
        match waitpid(host, WaitOptions::empty()) {
            Err(Errno::INTR) => {}
            waited => break waited.ok().flatten().and_then(|(_, status)| status.exit_status()),
        }
    };
    reap::end_orphans(|_| false);
    if status != Some(0) && !cfg!(target_os = "linux") {
        reap::end_marked(mark);
    }
    std::process::exit(status.unwrap_or(1));
}
