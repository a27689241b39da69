//! The thin client: it owns the user's terminal, forwards input, and writes the frames that come back.

use std::io::{self, Write};
use std::sync::Arc;

use crossterm::event::Event;
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use futures_util::{Stream, StreamExt};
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
    /// The user left.
    Left,
    /// The terminal went away, or a signal came.
    Closed,
    /// The dashboard went away without a word.
    Dropped,
    /// The user wants the run to be carried on.
    Resume,
    /// The user asks this of a run that has ended.
    FollowUp(Vec<Steer>),
    /// The user wants the discussion to be built.
    Build,
    Inbox,
    /// The user wants the next run that needs them.
    NextRun,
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

/// The window's columns and rows. A terminal that does not say has the usual ones.
pub fn size() -> (u16, u16) {
    let size = crossterm::terminal::window_size().ok().filter(|size| size.columns > 0 && size.rows > 0);
    size.map_or((80, 24), |size| (size.columns, size.rows))
}

/// The user's terminal. It is taken for the first view and kept for the next, so that the shell never shows in between.
#[derive(Default)]
pub struct UserTerminal {
    input: Option<Forwarder>,
    modes: Option<ModeGuard>,
    was_used: bool,
}

impl UserTerminal {
    /// Gives the terminal and all of its input back, until the next view.
    pub fn release(&mut self) {
        self.input = None;
        self.modes = None;
    }

    /// Shows a view until it ends, or until `signalled` returns. The view is also told whatever comes from `news`.
    pub async fn show(
        &mut self,
        link: ClientLink,
        signalled: impl Future,
        news: impl Stream<Item = ToHost>,
        handle_request: &dyn Fn(ClientRequest) -> Result<String, String>,
    ) -> Result<ExitReason> {
        let shown = self.relay(link, signalled, news, handle_request).await;
        // The view sees its link close only when this copy of it does.
        self.input.iter().for_each(|input| input.redirect(None));
        shown
    }

    fn take(&mut self, host: &Arc<BlockingSender>) -> Result<()> {
        if self.modes.is_none() {
            self.modes = Some(ModeGuard::new().cannot("use the terminal")?);
        }
        match &self.input {
            Some(input) => input.redirect(Some(Arc::clone(host))),
            None => self.input = Some(Forwarder::start(Arc::clone(host)).cannot("read the terminal")?),
        }
        Ok(())
    }

    async fn relay(
        &mut self,
        mut link: ClientLink,
        signalled: impl Future,
        news: impl Stream<Item = ToHost>,
        handle_request: &dyn Fn(ClientRequest) -> Result<String, String>,
    ) -> Result<ExitReason> {
        let host = Arc::new(BlockingSender::of(&link).cannot("reach the dashboard")?);
        let tell = async |message| {
            let host = Arc::clone(&host);
            let _ = tokio::task::spawn_blocking(move || host.send(&message)).await;
        };
        let redraw = async || {
            let (columns, rows) = size();
            tell(ToHost::Input(Event::Resize(columns, rows))).await;
        };
        let mut continued = signal(SignalKind::from_raw(Signal::CONT.as_raw())).cannot("catch signals")?;
        let is_reused = std::mem::replace(&mut self.was_used, true);
        self.take(&host)?;
        write(QUERY.as_bytes()).cannot("use the terminal")?;
        // The window may have changed its size while no view was told.
        if is_reused {
            redraw().await;
        }
        let news = news.fuse();
        tokio::pin!(signalled, news);
        loop {
            let message = tokio::select! {
                biased;
                _ = &mut signalled => return Ok(ExitReason::Closed),
                Some(_) = async { Some((&mut self.input.as_mut()?.ended).await) } => return Ok(ExitReason::Closed),
                // Whatever stopped magui, the shell has used the terminal since.
                _ = continued.recv() => {
                    self.modes = None;
                    self.take(&host)?;
                    redraw().await;
                    continue;
                }
                Some(message) = news.next() => {
                    tell(message).await;
                    continue;
                }
                message = link.receive() => message,
            };
            match message {
                Some(ToClient::Frame(bytes)) if write(&bytes).is_ok() => {}
                Some(ToClient::Frame(_)) => return Ok(ExitReason::Closed),
                Some(ToClient::ClientRequest(request @ (ClientRequest::Edit(_) | ClientRequest::OpenFile(_)))) => {
                    // The editor needs the terminal, and all of its input.
                    self.release();
                    let done = handle_request(request);
                    self.modes = Some(ModeGuard::new().cannot("use the terminal")?);
                    redraw().await;
                    tell(ToHost::Done(done)).await;
                    self.take(&host)?;
                }
                Some(ToClient::ClientRequest(ClientRequest::Suspend)) => {
                    self.modes = None;
                    let done = handle_request(ClientRequest::Suspend);
                    self.take(&host)?;
                    redraw().await;
                    if let Err(notice) = done {
                        tell(ToHost::Notice(notice)).await;
                    }
                }
                Some(ToClient::ClientRequest(request)) => {
                    let (Ok(notice) | Err(notice)) = handle_request(request);
                    tell(ToHost::Notice(notice)).await;
                }
                Some(ToClient::Resume) => return Ok(ExitReason::Resume),
                Some(ToClient::FollowUp(steers)) => return Ok(ExitReason::FollowUp(steers)),
                Some(ToClient::Build) => return Ok(ExitReason::Build),
                Some(ToClient::Inbox) => return Ok(ExitReason::Inbox),
                Some(ToClient::NextRun) => return Ok(ExitReason::NextRun),
                Some(ToClient::Refused(error)) => return Err(error),
                Some(_) => return Ok(ExitReason::Left),
                None => return Ok(ExitReason::Dropped),
            }
        }
    }
}
