//! Sends the user's input to the dashboard from the thread that reads it, which saves a wake-up on each key.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use rustix::process::{Signal, getpid, kill_process};
use tokio::sync::oneshot;

use super::probe::Probe;
use crate::host::{BlockingSender, ToHost};
use crate::model::layouts;

static KEYS_PRESSED: AtomicUsize = AtomicUsize::new(0);

/// In all views so far.
pub fn keys_pressed() -> usize {
    KEYS_PRESSED.load(Ordering::Relaxed)
}

/// Where input goes. Between two views it goes nowhere, since a key is meant for what the user can see.
type Target = Arc<Mutex<Option<Arc<BlockingSender>>>>;

/// It stops when this is dropped.
pub struct Forwarder {
    /// Closes when the terminal has no more input.
    pub ended: oneshot::Receiver<()>,
    target: Target,
}

impl Forwarder {
    pub fn start(host: Arc<BlockingSender>) -> io::Result<Self> {
        // crossterm hears of signals only from its first call on.
        event::poll(Duration::ZERO)?;
        let (running, ended) = oneshot::channel();
        let target = Target::new(Mutex::new(Some(host)));
        let shared = Arc::clone(&target);
        std::thread::Builder::new().spawn(move || {
            let mut probe = Probe::default();
            while !running.is_closed()
                && let Ok(event) = event::read()
                && !running.is_closed()
            {
                for message in probe.sift(with_latin_chord(event)) {
                    if matches!(message, ToHost::Input(Event::Key(_))) {
                        KEYS_PRESSED.fetch_add(1, Ordering::Relaxed);
                    }
                    let host = shared.lock().unwrap_or_else(PoisonError::into_inner).clone();
                    let _ = host.map(|host| host.send(&message));
                }
            }
        })?;
        Ok(Self { ended, target })
    }

    pub fn redirect(&self, host: Option<Arc<BlockingSender>>) {
        *self.target.lock().unwrap_or_else(PoisonError::into_inner) = host;
    }
}

/// Terminals that report keys in full give Ctrl-C on a Russian layout as Ctrl with the Cyrillic letter.
fn with_latin_chord(mut event: Event) -> Event {
    if let Event::Key(KeyEvent { code: KeyCode::Char(letter), modifiers, .. }) = &mut event
        && modifiers.contains(KeyModifiers::CONTROL)
    {
        *letter = layouts::latin(*letter).unwrap_or(*letter);
    }
    event
}

impl Drop for Forwarder {
    fn drop(&mut self) {
        self.ended.close();
        // A change of size is the one event that ends the thread's wait without taking any input.
        let _ = kill_process(getpid(), Signal::WINCH);
    }
}
