use std::cell::{Cell, Ref, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};

use super::pty::Pty;
use super::{Exit, Rgb, Screen, Size};

/// A program that begins a synchronized update and never ends it is shown all the same.
const LONGEST_UPDATE: Duration = Duration::from_millis(250);
/// Input past this is dropped while a program is not reading.
const MOST_QUEUED: usize = 16 << 20;

/// A PTY and the screen that it draws on.
pub struct Terminal {
    pty: Pty,
    screen: RefCell<Screen>,
    queued: RefCell<VecDeque<u8>>,
    has_queued: Notify,
    revision: Cell<u64>,
    changed: watch::Sender<()>,
    /// Whoever shows the terminal.
    wake: Option<watch::Sender<()>>,
    pub exit: Exit,
}

impl Terminal {
    pub(super) fn new(pty: Pty, screen: Screen, wake: Option<watch::Sender<()>>, exit: Exit) -> Self {
        let (queued, has_queued, revision, changed) = Default::default();
        Self { pty, screen: RefCell::new(screen), queued, has_queued, revision, changed, wake, exit }
    }

    pub fn screen(&self) -> Ref<'_, Screen> {
        self.screen.borrow()
    }

    pub fn revision(&self) -> u64 {
        self.revision.get()
    }

    /// Wakes on output, and at the program's exit.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn send(&self, bytes: impl AsRef<[u8]>) {
        let (bytes, mut queued) = (bytes.as_ref(), self.queued.borrow_mut());
        let written = if queued.is_empty() && !bytes.is_empty() { self.pty.write_now(bytes) } else { 0 };
        if written < bytes.len() && queued.len() < MOST_QUEUED {
            queued.extend(&bytes[written..]);
            self.has_queued.notify_one();
        }
    }

    pub fn is_sending(&self) -> bool {
        !self.queued.borrow().is_empty()
    }

    /// Whether the program gets its input a line at a time.
    pub fn reads_lines(&self) -> bool {
        self.pty.is_canonical()
    }

    pub fn resize(&self, size: Size) {
        if self.screen().size() != size {
            self.change(|screen| screen.resize(size));
            self.pty.resize(self.screen().size());
        }
    }

    pub(super) fn set_colors(&self, colors: Option<(Rgb, Rgb)>) {
        self.screen.borrow_mut().set_colors(colors);
    }

    pub fn change(&self, change: impl FnOnce(&mut Screen)) {
        let mut screen = self.screen.borrow_mut();
        change(&mut screen);
        self.send(screen.take_replies());
        self.revision.set(self.revision.get() + 1);
        [&self.changed].into_iter().chain(&self.wake).for_each(|watchers| watchers.send_replace(()));
    }

    /// Moves bytes both ways for as long as it is polled.
    pub(super) async fn serve(&self) -> ! {
        tokio::join!(self.read(), self.write());
        std::future::pending().await
    }

    async fn read(&self) {
        let mut buffer = [0; 4096];
        let mut update_due = None;
        loop {
            update_due =
                self.screen().is_updating().then(|| update_due.unwrap_or_else(|| Instant::now() + LONGEST_UPDATE));
            tokio::select! {
                biased;
                () = async { sleep_until(update_due.unwrap_or_else(Instant::now)).await }, if update_due.is_some() => {
                    self.change(Screen::end_update);
                    update_due = None;
                }
                count = self.pty.read(&mut buffer) => {
                    if count == 0 {
                        return;
                    }
                    self.change(|screen| screen.process(&buffer[..count]));
                    // One flooding pane must not keep the keys, or the other panes, waiting.
                    tokio::task::yield_now().await;
                }
            }
        }
    }

    async fn write(&self) {
        loop {
            self.has_queued.notified().await;
            while self.is_sending() {
                let piece: Vec<u8> = self.queued.borrow().iter().take(4096).copied().collect();
                let written = self.pty.write(&piece).await;
                let mut queued = self.queued.borrow_mut();
                let done = written.unwrap_or(queued.len());
                queued.drain(..done);
            }
        }
    }

    /// Takes in what the program wrote just before it ended.
    pub(super) fn drain(&self) {
        let mut buffer = [0; 4096];
        // Bounded, since without a subreaper a stray writer may live on.
        for _ in 0..64 {
            match self.pty.read_now(&mut buffer) {
                0 => break,
                count => self.change(|screen| screen.process(&buffer[..count])),
            }
        }
        self.change(Screen::end_update);
    }
}
