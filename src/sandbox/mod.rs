//! Runs commands that can change only their own folder, and cannot read the user's other files.
//!
//! Each folder has one long-lived sandbox. In it a small server of magui's confines itself and starts the commands.
//! The server is not trusted: the host decides on every connection that leaves the sandbox.

mod bubblewrap;
mod channel;
mod client;
mod denials;
mod grants;
mod guard;
mod home;
#[cfg(target_os = "linux")]
mod linux;
mod policy;
mod probe;
mod proxy;
mod seatbelt;
mod server;
mod write_limit;

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

pub use channel::{Invocation, Window};
pub use client::{Running, Sandbox};
pub use grants::ProjectGrants;
pub use home::User;
pub use policy::{Right, Rule};
pub use probe::{Choice, choose};
pub use write_limit::with_write_limit;

use crate::model::Need;

/// The hidden subcommand under which magui's helper programs for the sandbox run.
pub const SUBCOMMAND: &str = "sandbox-helper";

/// What confines the commands.
#[derive(Clone, Debug, PartialEq)]
pub enum Mechanism {
    Bubblewrap(PathBuf),
    Landlock,
    Seatbelt,
}

impl Mechanism {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Landlock => "Landlock",
            Self::Seatbelt => "Seatbelt",
        }
    }

    /// Whether a folder can be shown at another path, and the network is the sandbox's own.
    fn has_namespaces(&self) -> bool {
        matches!(self, Self::Bubblewrap(_))
    }
}

/// Decides whether a connection may leave the sandbox. It may take as long as a person does.
pub type Permit = Rc<dyn Fn(Need) -> LocalBoxFuture<'static, bool>>;

/// A folder in which only this user can look. Its path is short, since that of a socket holds about 100 bytes.
pub fn new_private_folder() -> std::io::Result<PathBuf> {
    let mut folder = tempfile::Builder::new();
    folder.prefix("magui-").permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    folder.tempdir_in("/tmp").or_else(|_| folder.tempdir())?.keep().canonicalize()
}

pub async fn remove_private_folder(folder: PathBuf) {
    if let Err(error) = crate::blocking::unblock(move || crate::file_tree::remove(&folder)).await {
        tracing::warn!(%error, "a sandbox's folder could not be removed");
    }
}

/// Runs the helper program that the arguments after `SUBCOMMAND` name. `None` if they name none of these.
pub fn run_helper(arguments: &[OsString]) -> Option<std::io::Result<u8>> {
    let (name, rest) = arguments.split_first()?;
    match name.to_str()? {
        server::NAME => Some(server::main()),
        probe::NAME => Some(probe::attempt_escapes(rest)),
        write_limit::NAME => Some(write_limit::main(rest)),
        _ => None,
    }
}
