//! What keys do when no box is open.

use crossterm::event::{Event, KeyEventKind};

use super::blocks::FeedLines;
use super::dashboard::Dashboard;
use super::editor::{Editor, Purpose};
use super::offers::action_for;
use super::overlay::{Overlay, Picker};
use super::view::Scroll;
use crate::config::{Action, Key};
use crate::model::{Choice, Command, Seat};

impl Dashboard {
    pub fn take(&mut self, event: Event) {
        self.stale = true;
        match event {
            Event::Resize(columns, rows) => self.resize(columns, rows),
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            event if self.overlay.is_some() => self.take_in_overlay(event),
            Event::Key(key) => {
                if let Some(action) = self.settings.keymap.action(key.into()) {
                    self.act(action, key.into());
                }
            }
            _ => {}
        }
    }

    fn act(&mut self, action: Action, key: Key) {
        match action {
            Action::NextPane => self.move_focus(1),
            Action::PreviousPane => self.move_focus(-1),
            Action::FocusModerator => self.chosen = Some(Seat::MODERATOR.to_owned()),
            Action::Focus => {
                let number = self.settings.keymap.keys(action).iter().position(|&bound| bound == key);
                self.chosen = number.and_then(|number| self.seats().get(number).cloned()).or(self.chosen.take());
            }
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::ScrollUp => self.scroll(Scroll::Rows(-1)),
            Action::ScrollDown => self.scroll(Scroll::Rows(1)),
            Action::PageUp => self.scroll(Scroll::Pages(-1)),
            Action::PageDown => self.scroll(Scroll::Pages(1)),
            Action::Top => self.scroll(Scroll::Top),
            Action::Bottom => self.scroll(Scroll::Bottom),
            Action::Help => self.overlay = Some(Overlay::Help),
            Action::Leave if self.board.state().is_live() => self.overlay = Some(Overlay::Leave),
            Action::Leave | Action::Detach => self.leaving = true,
            _ if self.offers().iter().any(|(offered, _)| *offered == action) => self.act_on_run(action),
            _ => {}
        }
    }

    fn act_on_run(&mut self, action: Action) {
        let board = std::rc::Rc::clone(&self.board);
        let (gate, troubled) = (board.state().gates.first().cloned(), self.troubled_seat(&board.state()));
        let chosen =
            gate.and_then(|gate| Some((gate.offers.iter().find(|(choice, _)| action_for(*choice) == action)?.0, gate)));
        match (action, chosen, troubled) {
            (_, Some((Choice::Edit, gate)), _) => {
                let editor = Editor::new("Edit", Purpose::Draft { gate: gate.key }, &gate.draft.unwrap_or_default());
                self.overlay = Some(Overlay::Editor(editor.into()));
            }
            (_, Some((choice, gate)), _) => (self.control)(Command::Decide { gate: gate.key, decision: choice.into() }),
            (Action::Steer | Action::SteerOne, ..) => {
                let to = (action == Action::SteerOne).then(|| self.focus());
                let title =
                    to.as_ref().map_or("Steer".to_owned(), |seat| format!("Steer {}", board.state().label(seat)));
                self.overlay = Some(Overlay::Editor(Editor::new(&title, Purpose::Steer { to }, "").into()));
            }
            (Action::Stop, ..) => (self.control)(Command::Stop),
            (Action::GoOn, ..) => (self.control)(Command::GoOn),
            (Action::Retry, _, Some(seat)) => (self.control)(Command::Retry { seat }),
            (Action::HandOver, _, Some(seat)) => {
                let choices = self
                    .stand_ins(&seat)
                    .into_iter()
                    .map(|(agent, name)| (name, Command::HandOver { seat: seat.clone(), agent }));
                self.overlay = Some(Overlay::Picker(Picker::new(
                    format!("Hand {} to", board.state().label(&seat)),
                    choices.collect(),
                )));
            }
            _ => {}
        }
    }

    fn move_focus(&mut self, by: isize) {
        let (seats, focus) = (self.seats(), self.focus());
        if let Some(index) = seats.iter().position(|seat| *seat == focus) {
            self.chosen = Some(seats[(index + seats.len()).saturating_add_signed(by) % seats.len()].clone());
        }
    }

    fn scroll(&mut self, scroll: Scroll) {
        let focus = self.focus();
        if let Some((pane, view)) = self.board.panes().get(&focus).zip(self.views.get_mut(&focus)) {
            view.window.scroll(&mut FeedLines::new(pane, &mut view.cache), scroll);
        }
    }
}
