use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::watch;

use super::Rgb;
use super::pty::Pty;
use super::{Exit, Screen, Size, Terminal};

const SIZE_WITH_NO_VIEWER: Size = Size { rows: 40, cols: 120 };
/// A viewer, if there is one, lays out a new pane within a frame or two.
const VIEWER_TIMEOUT: Duration = Duration::from_millis(100);

/// A pane's place for a live terminal. Viewers set its size; whoever starts a program puts the terminal in.
pub struct TerminalSlot {
    terminal: RefCell<Option<Rc<Terminal>>>,
    size: watch::Sender<Option<Size>>,
    colors: Cell<Option<(Rgb, Rgb)>>,
    /// How many viewers have their keyboard here.
    focused_viewers: Cell<usize>,
    pub(super) wake: watch::Sender<()>,
}

impl TerminalSlot {
    pub fn new(wake: watch::Sender<()>) -> Self {
        Self {
            terminal: RefCell::default(),
            size: watch::Sender::new(None),
            colors: Cell::default(),
            focused_viewers: Cell::default(),
            wake,
        }
    }

    pub fn terminal(&self) -> Option<Rc<Terminal>> {
        self.terminal.borrow().clone()
    }

    pub fn set(&self, terminal: Option<Rc<Terminal>>) {
        self.terminal.replace(terminal);
        self.wake.send_replace(());
    }

    pub fn fit(&self, size: Size) {
        self.size.send_replace(Some(size));
        self.terminal().inspect(|terminal| terminal.resize(size));
    }

    pub fn set_colors(&self, colors: Option<(Rgb, Rgb)>) {
        self.colors.set(colors);
        self.terminal().inspect(|terminal| terminal.set_colors(colors));
    }

    pub fn count_typist(&self, arrives: bool) {
        self.focused_viewers.set(self.focused_viewers.get().saturating_add_signed(if arrives { 1 } else { -1 }));
    }

    pub fn has_typist(&self) -> bool {
        self.focused_viewers.get() > 0
    }

    /// Puts in a terminal with no process, which shows what it is given with `Terminal::display`.
    pub async fn open_display(&self) -> std::io::Result<Rc<Terminal>> {
        let screen = self.new_screen().await;
        let (pty, _) = Pty::open(screen.size())?;
        let terminal = Rc::new(Terminal::new(pty, screen, Some(self.wake.clone()), Exit::never()));
        self.set(Some(Rc::clone(&terminal)));
        Ok(terminal)
    }

    /// A blank screen of the pane's size, so that a program is right about its window from its first instruction.
    pub(super) async fn new_screen(&self) -> Screen {
        if self.wake.receiver_count() > 0 {
            let _ = tokio::time::timeout(VIEWER_TIMEOUT, self.size.subscribe().wait_for(Option::is_some)).await;
        }
        let mut screen = Screen::new(self.size.borrow().unwrap_or(SIZE_WITH_NO_VIEWER));
        screen.set_colors(self.colors.get());
        screen
    }
}
