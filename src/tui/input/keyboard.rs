//! Typing into a pane. While a pane has the keyboard, magui keeps one key.

use std::rc::Rc;
use std::time::Duration;

use crossterm::event::Event;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::config::Action;
use crate::model::{self, Command};
use crate::term::{Terminal, TerminalSlot, input};
use crate::tui::dashboard::Dashboard;
use crate::tui::view::Scroll;

/// An agent is handed back this long after the key, unless the key comes again to be sent instead.
const DOUBLE_PRESS: Duration = Duration::from_millis(400);
/// A program that takes an Enter right after a paste as part of it is given this long.
const AFTER_PASTE: Duration = Duration::from_millis(150);
/// Another key is likely for this long after one.
const BETWEEN_KEYS: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Keyboard {
    /// The pane that has it, or will once its terminal is up.
    seat: Option<String>,
    /// What was typed before then.
    early: Vec<Event>,
    /// The pane that it was just taken from, and when that is to be handed back.
    released: Option<(String, Option<Instant>)>,
    /// The user has asked for a pane, and gets the keyboard in it when it comes.
    pub expects_pane: bool,
    pub has_begun: bool,
    pub echo: Option<watch::Receiver<()>>,
    holding: Option<FocusGuard>,
    last_used: Option<Instant>,
}

/// Tells a pane that someone is typing in it, until this is dropped.
struct FocusGuard(Rc<TerminalSlot>);

impl FocusGuard {
    fn new(slot: Rc<TerminalSlot>) -> Self {
        let holding = Self(slot);
        holding.report(true);
        holding
    }

    fn report(&self, arrives: bool) {
        self.0.count_typist(arrives);
        if let Some(terminal) = self.0.terminal() {
            let report = input::focus(arrives, &terminal.screen());
            terminal.send(report);
        }
    }
}

impl Drop for FocusGuard {
    fn drop(&mut self) {
        self.report(false);
    }
}

impl Keyboard {
    pub fn give_to(&mut self, seat: &str) {
        self.seat = Some(seat.to_owned());
        self.released = None;
    }

    pub fn seat(&self) -> Option<&str> {
        self.seat.as_deref()
    }

    pub fn was_just_used(&self) -> bool {
        self.last_used.is_some_and(|used| used.elapsed() < BETWEEN_KEYS)
    }

    pub fn hand_back_due(&self) -> Option<Instant> {
        self.released.as_ref()?.1
    }

    pub fn hear_of(&mut self, event: &model::Event, chosen: &mut Option<String>) {
        match event {
            model::Event::HandedBack { seat, .. } | model::Event::Unseated { seat } if self.seat() == Some(seat) => {
                self.seat = None
            }
            model::Event::Seated(seat) if std::mem::take(&mut self.expects_pane) => {
                self.give_to(&seat.id);
                *chosen = Some(seat.id.clone());
            }
            _ => {}
        }
    }
}

impl Dashboard {
    pub fn typing_into(&self) -> Option<Rc<Terminal>> {
        self.terminal_of(self.keyboard.seat()?)
            .filter(|terminal| !terminal.exit.happened() && self.view_state.overlay.is_none())
    }

    /// Whether the keys are a pane's, or are about to be.
    pub fn pane_has_keyboard(&self) -> bool {
        let state = self.view_model.state();
        let panes = self.view_model.panes();
        let is_starting = |seat: &str| {
            let is_due = state
                .seats
                .get(seat)
                .is_some_and(|held| held.taken_over || state.free_panes && panes[seat].feed.blocks().is_empty());
            is_due && state.is_live() && self.terminal_of(seat).is_none()
        };
        self.typing_into().is_some()
            || self.view_state.overlay.is_none() && self.keyboard.seat().is_some_and(is_starting)
    }

    /// Brings the keyboard's state up to date with the run's.
    pub fn settle_keyboard(&mut self) {
        if self.view_model.state().free_panes
            && self.view_model.state().is_live()
            && !std::mem::replace(&mut self.keyboard.has_begun, true)
        {
            let needy = self.view_model.state().pane_needs().next().map(|(seat, _)| seat.id.clone());
            self.view_state.chosen = needy.or(self.view_state.chosen.take());
            self.keyboard.give_to(&self.focused_seat());
        }
        if self.keyboard.hand_back_due().is_some_and(|due| due <= Instant::now()) {
            self.hand_back();
        }
        let terminal = self.typing_into();
        let slot =
            terminal.as_ref().and_then(|_| Some(Rc::clone(&self.view_model.panes().get(self.keyboard.seat()?)?.slot)));
        if self.keyboard.holding.as_ref().map(|holding| Rc::as_ptr(&holding.0)) != slot.as_ref().map(Rc::as_ptr) {
            self.keyboard.holding = None;
            self.keyboard.holding = slot.map(FocusGuard::new);
            self.stale = true;
        }
        if terminal.is_some() {
            std::mem::take(&mut self.keyboard.early).iter().for_each(|event| _ = self.give_to_pane(event));
        }
    }

    /// Returns whether the event was the pane's.
    pub(super) fn give_to_pane(&mut self, event: &Event) -> bool {
        let is_ours = event.as_key_event().is_some_and(|key| self.settings.keymap.is(key.into(), Action::HandBack));
        if event.is_key() && self.keyboard.released.is_some() {
            match self.keyboard.released.take_if(|_| is_ours) {
                Some((seat, _)) => (self.keyboard.seat, self.stale) = (Some(seat), true),
                None => self.hand_back(),
            }
        } else if is_ours && self.pane_has_keyboard() {
            let seat = self.keyboard.seat.take().unwrap_or_default();
            let due = self
                .view_model
                .state()
                .seats
                .get(&seat)
                .filter(|held| held.taken_over)
                .map(|_| Instant::now() + DOUBLE_PRESS);
            self.keyboard.released = Some((seat, due));
            self.stale = true;
            return true;
        }
        if !self.pane_has_keyboard() || matches!(event, Event::Resize(..) | Event::Mouse(_)) {
            return false;
        }
        let Some(terminal) = self.typing_into() else {
            self.keyboard.early.push(event.clone());
            return true;
        };
        let bytes = match event {
            Event::Key(key) => input::key(*key, &terminal.screen()),
            Event::Paste(text) => input::paste(text, &terminal.screen()),
            focus => input::focus(*focus == Event::FocusGained, &terminal.screen()).to_owned(),
        };
        terminal.type_in(bytes);
        self.keyboard.echo = Some(terminal.changes());
        self.keyboard.last_used = Some(Instant::now());
        if event.is_key() || event.is_paste() {
            self.return_to_live_screen();
        }
        true
    }

    fn return_to_live_screen(&mut self) {
        let seat = self.keyboard.seat().unwrap_or_default().to_owned();
        let view = self.view_state.views.get(&seat);
        // With two viewers, the one that types decides the pane's size.
        let is_resized = view
            .zip(self.terminal_of(&seat))
            .is_some_and(|(view, terminal)| view.size.is_some_and(|size| size != terminal.screen().size()));
        let is_away = view.is_some_and(|view| view.window.is_held());
        if is_away
            || is_resized
            || self.view_state.selection.is_some()
            || self.view_state.search.is_some()
            || self.view_state.notice.is_some()
        {
            self.scroll(&seat, Scroll::Bottom);
            self.view_state.views.entry(seat).or_default().size = None;
            self.view_state.selection = None;
            self.view_state.search = None;
            self.view_state.notice = None;
            self.stale = true;
        }
    }

    fn hand_back(&mut self) {
        if let Some((seat, Some(_))) = self.keyboard.released.take() {
            self.send(Command::HandBack { seat });
            self.stale = true;
        }
    }

    /// Types a line into every pane that is running, and then Enter.
    pub fn broadcast(&mut self, line: &str) {
        let terminals: Vec<_> = self
            .seats()
            .iter()
            .filter_map(|seat| self.terminal_of(seat))
            .filter(|terminal| !terminal.exit.happened())
            .collect();
        self.tell(format!("Sent to {}.", model::format::plural(terminals.len(), "pane")));
        for terminal in terminals {
            let pasted = input::paste(line, &terminal.screen());
            terminal.send(pasted);
            tokio::task::spawn_local(async move {
                tokio::time::sleep(AFTER_PASTE).await;
                terminal.send("\r");
            });
        }
    }
}
