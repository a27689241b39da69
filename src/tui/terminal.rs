//! The thin client: it owns the user's terminal, forwards input, and writes the frames that come back.

use std::io::{self, Write};
use std::sync::Arc;

use crossterm::event::Event;
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

use super::forwarder::Forwarder;
pub use super::forwarder::keys_pressed;
use super::probe::QUERY;
use crate::host::{BlockingSender, ClientLink, ClientRequest, ToClient, ToHost};
use crate::model::{Context, Result, Steer};

/// The title saved, the alternate screen, no cursor, no wrapping, bracketed paste, focus reports, and keys told
/// apart that would otherwise look alike, such as Shift+Enter.
const ENTER_MODES: &str = "\x1b[22;2t\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[>1u";
/// Undoes that, and whatever a frame may have set.
const RESTORE_MODES: &str = "\x1b[?2026l\x1b[0m\x1b[0 q\x1b[<u\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l\x1b]2;\x1b\\\x1b[23;2t";

/// How a view ended.
#[derive(PartialEq)]
pub enum ExitReason {
    /// The user left, or the terminal did.
    Left,
    /// The dashboard went away without a word.
    Dropped,
    /// The user wants the run to be carried on.
    Resume,
    /// The user asks this of a run that has ended.
    FollowUp(Vec<Steer>),
    /// The user wants the discussion to be built.
    Build,
}

/// The terminal in the dashboard's modes, until this is dropped.
struct ModeGuard;

impl ModeGuard {
    fn new() -> io::Result<Self> {
        static HOOK: std::sync::Once = std::sync::Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            let client = std::thread::current().id();
            std::panic::set_hook(Box::new(move |panic| {
                if std::thread::current().id() == client {
                    give_back();
                }
                report(panic);
            }));
        });
        enable_raw_mode()?;
        let taken = Self;
        write(ENTER_MODES.as_bytes()).map(|()| taken)
    }
}

impl Drop for ModeGuard {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if crossterm::terminal::is_raw_mode_enabled().unwrap_or(true) {
        let _ = write(RESTORE_MODES.as_bytes());
        let _ = disable_raw_mode();
    }
}

fn write(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush())
}

/// Shows the dashboard until it ends, or until `signalled` returns.
pub async fn show(
    mut link: ClientLink,
    signalled: impl Future,
    handle_request: &dyn Fn(ClientRequest) -> Result<String, String>,
) -> Result<ExitReason> {
    let mut taken = ModeGuard::new().cannot("use the terminal")?;
    let host = Arc::new(BlockingSender::of(&link).cannot("reach the dashboard")?);
    let forward = || Forwarder::start(Arc::clone(&host)).cannot("read the terminal");
    let tell = |message| {
        let host = Arc::clone(&host);
        tokio::task::spawn_blocking(move || host.send(&message))
    };
    let mut input = forward()?;
    write(QUERY.as_bytes()).cannot("use the terminal")?;
    tokio::pin!(signalled);
    let mut continued = signal(SignalKind::from_raw(Signal::CONT.as_raw())).cannot("catch signals")?;
    let redraw = async || {
        let (columns, rows) = crossterm::terminal::size().cannot("use the terminal")?;
        let _ = tell(ToHost::Input(Event::Resize(columns, rows))).await;
        Result::<()>::Ok(())
    };
    loop {
        let message = tokio::select! {
            biased;
            _ = &mut signalled => return Ok(ExitReason::Left),
            _ = &mut input.ended => return Ok(ExitReason::Left),
            // Whatever stopped magui, the shell has used the terminal since.
            _ = continued.recv() => {
                drop(taken);
                taken = ModeGuard::new().cannot("use the terminal")?;
                redraw().await?;
                continue;
            }
            message = link.receive() => message,
        };
        match message {
            Some(ToClient::Frame(bytes)) if write(&bytes).is_ok() => {}
            Some(ToClient::ClientRequest(request @ (ClientRequest::Edit(_) | ClientRequest::OpenFile(_)))) => {
                // The editor needs the terminal, and all of its input.
                drop((input, taken));
                let done = handle_request(request);
                taken = ModeGuard::new().cannot("use the terminal")?;
                redraw().await?;
                let _ = tell(ToHost::Done(done)).await;
                input = forward()?;
            }
            Some(ToClient::ClientRequest(ClientRequest::Suspend)) => {
                drop(taken);
                let done = handle_request(ClientRequest::Suspend);
                taken = ModeGuard::new().cannot("use the terminal")?;
                redraw().await?;
                if let Err(notice) = done {
                    let _ = tell(ToHost::Notice(notice)).await;
                }
            }
            Some(ToClient::ClientRequest(request)) => {
                let (Ok(notice) | Err(notice)) = handle_request(request);
                let _ = tell(ToHost::Notice(notice)).await;
            }
            Some(ToClient::Resume) => return Ok(ExitReason::Resume),
            Some(ToClient::FollowUp(steers)) => return Ok(ExitReason::FollowUp(steers)),
            Some(ToClient::Build) => return Ok(ExitReason::Build),
            Some(ToClient::Refused(error)) => return Err(error),
            Some(_) => return Ok(ExitReason::Left),
            None => return Ok(ExitReason::Dropped),
        }
    }
}
