//! Sends the user's input to the dashboard from the thread that reads it, which saves a wake-up on each key.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use crossterm::event;
use rustix::process::{Signal, getpid, kill_process};
use tokio::sync::oneshot;

use super::probe::Probe;
use crate::host::BlockingSender;
use crate::term::pace;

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
            pace::take_short_turns();
            let mut probe = Probe::default();
            while let Ok(event) = event::read()
                && !running.is_closed()
            {
                probe.sift(event).iter().for_each(|message| _ = host.send(message));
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
