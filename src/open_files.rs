//! The limit on open files. Each agent takes several, and macOS allows a process only 256 unless it asks for more.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// This is `OPEN_MAX` on macOS, which may refuse more even when the hard limit reads as unlimited.
const WANTED: u64 = 10_240;

/// The limit that this process was started with, if it has been raised since.
static ORIGINAL: OnceLock<Rlimit> = OnceLock::new();

pub fn raise_limit() {
    let original = getrlimit(Resource::Nofile);
    let wanted = original.maximum.map_or(WANTED, |maximum| maximum.min(WANTED));
    if original.current.is_none_or(|current| current >= wanted) {
        return;
    }
    match setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..original }) {
        Ok(()) => _ = ORIGINAL.set(original),
        Err(error) => tracing::warn!(%error, wanted, "cannot raise the limit on open files"),
    }
}

/// Gives a program the limit that it would have if the user had started it. One that uses `select` relies on that.
pub fn restore_limit(command: &mut Command) {
    if let Some(&original) = ORIGINAL.get() {
        // SAFETY: between fork and exec this makes one system call.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, original)?)) };
    }
}
