use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::{Duration, Instant};

use tokio::net::UnixStream;

use super::wire::GREETING;
use super::{ClientLink, ClientRole, Launch, ToHost};
use crate::journal::RunFolder;
use crate::logging;
use crate::model::{Context, Error, Result};
use crate::open_files;

/// The hidden subcommand that runs a host.
pub const SUBCOMMAND: &str = "host";

/// A host has its lock before it listens, and a dead one's supervisor holds it a moment longer.
pub(super) const RETRY_INTERVAL: Duration = Duration::from_millis(10);
/// Far longer than a host takes to start, or to dismiss its agents and end.
const CLAIM_TIMEOUT: Duration = Duration::from_secs(30);

/// Joins the run's host, if it has one.
pub async fn join(folder: &RunFolder, role: ClientRole) -> Option<ClientLink> {
    greet(connect(folder).await?, role, None).await.ok()
}

/// Asks the run's host for its records from this number on. `None` once it is certain that there is no host.
pub async fn follow_from(folder: &RunFolder, from: usize) -> Option<ClientLink> {
    join_once_listening(folder, ClientRole::Tail { from }).await
}

/// As `join`, but it waits for a host that is still starting.
pub async fn join_once_listening(folder: &RunFolder, role: ClientRole) -> Option<ClientLink> {
    while folder.has_host() {
        if let Some(link) = join(folder, role.clone()).await {
            return Some(link);
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
    None
}

/// Has the run go on under the launch's terms, with the host that it has or with a new one.
pub async fn start_or_join(magui: &Path, folder: &RunFolder, role: ClientRole, launch: Launch) -> Result<ClientLink> {
    let stream = match claim(folder).await? {
        Claim::Hosted(stream) => stream,
        Claim::Locked(lock) => spawn(magui, folder, lock).cannot("start the run's host")?,
    };
    greet(stream, role, Some(launch)).await.cannot("reach the run's host")
}

pub enum Claim {
    /// A connection to the host that the run has.
    Hosted(UnixStream),
    /// The run's lock. Nothing else can host the run while it is held.
    Locked(File),
}

/// Waits out a host that is starting or ending, which holds the lock but does not listen.
pub async fn claim(folder: &RunFolder) -> Result<Claim> {
    let deadline = Instant::now() + CLAIM_TIMEOUT;
    while Instant::now() < deadline {
        if let Some(lock) = folder.try_lock()? {
            return Ok(Claim::Locked(lock));
        }
        if let Some(stream) = connect(folder).await {
            return Ok(Claim::Hosted(stream));
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
    Err(Error::failed("the run's background process does not answer")
        .hint("end its `magui host` process, and try again"))
}

async fn connect(folder: &RunFolder) -> Option<UnixStream> {
    UnixStream::connect(fs::read_link(folder.socket_link()).ok()?).await.ok()
}

/// The host's stdin is its first connection, so there is nothing to wait for. The lock travels as stdout, which is
/// inherited like no other descriptor, and for which the host has no use.
fn spawn(magui: &Path, folder: &RunFolder, lock: File) -> std::io::Result<UnixStream> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    let log = logging::open(&folder.log_file())?;
    let mut command = tokio::process::Command::new(magui);
    open_files::restore_limit(command.as_std_mut());
    // Whoever resumes the run may have these set too.
    folder.spec().iter().flat_map(|spec| &spec.withheld.variables).for_each(|name| _ = command.env_remove(name));
    command
        .arg(SUBCOMMAND)
        .arg(&folder.0)
        .current_dir("/")
        .stdin(OwnedFd::from(theirs))
        .stdout(lock)
        .stderr(log)
        .spawn()?;
    tracing::debug!(log = ?folder.log_file(), "started the run's host");
    ours.set_nonblocking(true)?;
    UnixStream::from_std(ours)
}

async fn greet(stream: UnixStream, role: ClientRole, launch: Option<Launch>) -> std::io::Result<ClientLink> {
    let mut link = ClientLink::new(stream);
    link.queue(&ToHost::Greeting(GREETING.to_owned())).await?;
    link.send(&ToHost::Hello { role, launch: launch.map(Box::new) }).await?;
    Ok(link)
}
