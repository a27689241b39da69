//! Ends the processes that outlive the agent that started them.

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// Makes orphans below this process its children, so that leaving a process group hides nothing. Linux only.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
}

/// Kills the adopted orphans: the children that are in another session and are not `ours`.
pub fn end_orphans(ours: impl Fn(Pid) -> bool) {
    let list = format!("/proc/self/task/{}/children", getpid().as_raw_nonzero());
    let session = session_of(0);
    // Killing one orphan hands us its children in turn.
    loop {
        let children = std::fs::read_to_string(&list).unwrap_or_default();
        let children = children.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?));
        let orphans = children.filter(|&pid| !ours(pid) && session_of(pid.as_raw_nonzero().get()) != session);
        let killed: Vec<Pid> = orphans.filter(|&pid| kill_process(pid, Signal::KILL).is_ok()).collect();
        if killed.is_empty() {
            return;
        }
        for pid in killed {
            tracing::info!(%pid, "killed a process that outlived its parent");
            let _ = waitpid(Some(pid), WaitOptions::empty());
        }
    }
}

/// rustix's `getsid` panics on the 0 that stands for a session led from outside this PID namespace.
fn session_of(pid: i32) -> i32 {
    // SAFETY: it takes and returns plain numbers.
    unsafe { libc::getsid(pid) }
}

/// Kills every other process that has this entry in its environment, and whatever shares a session with one.
/// It reads every process, so it is only for after a crash.
pub fn end_marked(entry: &str) {
    let Ok(mut system) = System::new() else { return };
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let us = sysinfo::Pid::from_u32(std::process::id());
    let our_session = system.process(us).and_then(sysinfo::Process::session_id);
    let marked = system.processes().values().filter(|process| process.environ().iter().any(|found| found == entry));
    let sessions: Vec<_> =
        marked.filter_map(sysinfo::Process::session_id).filter(|&id| Some(id) != our_session).collect();
    for process in system.processes().values() {
        if process.session_id().is_some_and(|id| sessions.contains(&id)) {
            process.kill();
        }
    }
}
