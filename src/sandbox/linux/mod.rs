//! Landlock and seccomp, which confine a sandbox by themselves or from within bubblewrap.

mod connections;
mod files;
mod listeners;
mod syscalls;

use std::io;
use std::os::fd::OwnedFd;

use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

pub use connections::{OwnListeners, supervise};
pub use files::limit_writing;

use super::Rule;

/// Confines this thread and all that it starts. Returns the descriptor on which their connections are reported.
pub fn confine(grants: &[Rule], has_namespaces: bool) -> io::Result<Option<OwnedFd>> {
    files::restrict(grants, has_namespaces)?;
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    // Otherwise a command could read the server's memory, and with it its way to the host.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    syscalls::restrict(has_namespaces, files::covers_sockets())
}
