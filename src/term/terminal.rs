use std::cell::{Cell, Ref, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};

use super::emulator::END_OF_UPDATE;
use super::pace::ECHO_PAUSE;
use super::pty::{CAPACITY, Pty};
use super::{Exit, Rgb, Screen, Size, footprint};

/// A program that begins a synchronized update and never ends it is shown all the same.
const UPDATE_TIMEOUT: Duration = Duration::from_millis(250);
/// Input past this is dropped while a program is not reading.
const MAX_QUEUED_BYTES: usize = 16 << 20;
/// History is compressed once it has grown by less than this many lines in this time. In a flood that would be waste.
const IDLE_GROWTH: (usize, Duration) = (100, Duration::from_millis(50));

thread_local! {
    /// The terminal that was last typed in, and until when the others wait for it.
    static TYPED: Cell<Option<(*const Terminal, Instant)>> = const { Cell::new(None) };
}

/// A PTY and the screen that it draws on.
pub struct Terminal {
    pty: Pty,
    screen: RefCell<Screen>,
    queued: RefCell<VecDeque<u8>>,
    has_queued: Notify,
    was_sent_to: Notify,
    update_due: Cell<Option<Instant>>,
    update_began: Notify,
    has_history_to_pack: Notify,
    revision: Cell<u64>,
    changed: watch::Sender<()>,
    /// Whoever shows the terminal.
    wake: Option<watch::Sender<()>>,
    pub exit: Exit,
}

impl Terminal {
    pub(super) fn new(pty: Pty, screen: Screen, wake: Option<watch::Sender<()>>, exit: Exit) -> Self {
        Self {
            pty,
            screen: RefCell::new(screen),
            queued: Default::default(),
            has_queued: Default::default(),
            was_sent_to: Default::default(),
            update_due: Default::default(),
            update_began: Default::default(),
            has_history_to_pack: Default::default(),
            revision: Default::default(),
            changed: Default::default(),
            wake,
            exit,
        }
    }

    pub fn screen(&self) -> Ref<'_, Screen> {
        if !self.screen.borrow().is_settled() {
            self.screen.borrow_mut().settle();
        }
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
        let bytes = bytes.as_ref();
        let mut queued = self.queued.borrow_mut();
        if bytes.is_empty() {
            return;
        }
        self.was_sent_to.notify_one();
        let written = if queued.is_empty() { self.pty.write_now(bytes) } else { 0 };
        if written < bytes.len() && queued.len() < MAX_QUEUED_BYTES {
            queued.extend(&bytes[written..]);
            self.has_queued.notify_one();
        }
    }

    /// Sends what a user has typed.
    pub fn type_in(&self, bytes: impl AsRef<[u8]>) {
        self.send(bytes);
        TYPED.set(Some((self, Instant::now() + ECHO_PAUSE)));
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

    /// Shows output that may have come down a pipe, where a line ends with no carriage return.
    pub fn display(&self, bytes: &[u8]) {
        let mut lines = Vec::with_capacity(bytes.len() + bytes.len() / 16);
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            match line.strip_suffix(b"\n") {
                Some(text) if !text.ends_with(b"\r") => lines.extend(text.iter().chain(b"\r\n")),
                _ => lines.extend(line),
            }
        }
        self.change(|screen| screen.process(&lines));
    }

    /// Moves bytes both ways for as long as it is polled.
    pub(super) async fn serve(&self) -> ! {
        tokio::join!(self.read(), self.write(), self.end_late_updates(), self.pack_history());
        std::future::pending().await
    }

    async fn read(&self) {
        let (Ok(mut output), mut buffer) = (self.pty.output(), [0; CAPACITY]) else { return };
        loop {
            tokio::select! {
                biased;
                () = self.was_sent_to.notified() => output.hurry(),
                read = output.read(&mut buffer) => {
                    let Ok(count @ 1..) = read else { return };
                    self.take(&buffer[..count]);
                    // One flooding pane must not keep the keys, or the other panes, waiting.
                    tokio::task::yield_now().await;
                    if let Some((typed_in, until)) = TYPED.get() && !std::ptr::eq(typed_in, self) && Instant::now() < until {
                        sleep_until(until).await;
                    }
                }
            }
        }
    }

    fn take(&self, output: &[u8]) {
        self.change(|screen| screen.defer(output));
        if self.screen.borrow().can_pack() {
            self.has_history_to_pack.notify_waiters();
        }
        let is_the_same = |_: &Instant| memchr::memmem::find(output, END_OF_UPDATE).is_none();
        let due = self.screen.borrow().is_updating().then(|| self.update_due.get().filter(is_the_same));
        let due = due.map(|due| due.unwrap_or_else(|| Instant::now() + UPDATE_TIMEOUT));
        if self.update_due.replace(due).is_none() && due.is_some() {
            self.update_began.notify_waiters();
        }
    }

    async fn end_late_updates(&self) {
        loop {
            match self.update_due.get() {
                None => self.update_began.notified().await,
                Some(due) if Instant::now() < due => sleep_until(due).await,
                Some(_) => {
                    self.change(Screen::end_update);
                    self.update_due.set(self.screen().is_updating().then(|| Instant::now() + UPDATE_TIMEOUT));
                }
            }
        }
    }

    async fn pack_history(&self) {
        let lines = || self.screen.borrow().history().end;
        loop {
            self.has_history_to_pack.notified().await;
            while self.screen.borrow().can_pack() {
                let before = lines();
                tokio::time::sleep(IDLE_GROWTH.1).await;
                let mut packed = 0;
                while lines() < before + IDLE_GROWTH.0 && self.screen.borrow().can_pack() {
                    self.screen.borrow_mut().pack();
                    packed += 1;
                    tokio::task::yield_now().await;
                }
                if packed > 2 {
                    footprint::release_free_heap();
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
        let mut buffer = [0; CAPACITY];
        // Bounded, since without a subreaper a stray writer may live on.
        for _ in 0..64 {
            match self.pty.read_now(&mut buffer) {
                0 => break,
                count => self.take(&buffer[..count]),
            }
        }
        self.change(Screen::end_update);
    }
}
