//! Sends the user's input to the dashboard from the thread that reads it, which saves a wake-up on each key.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crossterm::event;
use rustix::process::{Signal, getpid, kill_process};
use tokio::sync::oneshot;

use super::probe::Probe;
use crate::host::{BlockingSender, ToHost};

static KEYS_PRESSED: AtomicUsize = AtomicUsize::new(0);

/// In all views so far.
pub fn keys_pressed() -> usize {
    KEYS_PRESSED.load(Ordering::Relaxed)
}

/// It stops when this is dropped.
pub struct Forwarder {
    /// Closes when the terminal has no more input.
    pub ended: oneshot::Receiver<()>,
}

impl Forwarder {
    pub fn start(host: Arc<BlockingSender>) -> io::Result<Self> {
        // crossterm hears of signals only from its first call on.
        event::poll(Duration::ZERO)?;
        let (running, ended) = oneshot::channel();
        std::thread::Builder::new().spawn(move || {
            let mut probe = Probe::default();
            while let Ok(event) = event::read()
                && !running.is_closed()
            {
                for message in probe.sift(event) {
                    let _ = host.send(&message);
                    if matches!(message, ToHost::Input(event::Event::Key(_))) {
                        KEYS_PRESSED.fetch_add(1, Ordering::Relaxed);
                    }
                }
            }
        })?;
        Ok(Self { ended })
    }
}

impl Drop for Forwarder {
    fn drop(&mut self) {
        self.ended.close();
        // A change of size is the one event that ends the thread's wait without taking any input.
        let _ = kill_process(getpid(), Signal::WINCH);
    }
}
