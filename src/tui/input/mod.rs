//! What keys and the mouse do.

mod commands;
mod copy;
mod keyboard;
mod mouse;
mod question;
mod search;

use crossterm::event::{Event, KeyEventKind};

pub use copy::Selection;
pub use keyboard::Keyboard;
pub use mouse::WHEEL_ROWS;
pub use question::Answering;
pub use search::{Search, matches};

use super::dashboard::{Dashboard, PAGE};
use super::editor::Purpose;
use super::overlay::{Overlay, Pick, Picker};
use super::pages::Subject;
use super::view::Scroll;
use crate::config::{Action, Key, Layout, Theme};
use crate::host::{ClientRequest, ToClient};
use crate::model::{Seat, layouts};
use crate::view_model::Kind;

impl Dashboard {
    pub fn take(&mut self, event: Event) {
        if event.as_key_event().is_some_and(|key| key.kind == KeyEventKind::Release) || self.give_to_pane(&event) {
            return;
        }
        self.stale = true;
        if event.is_key() {
            self.view_state.notice = None;
        }
        match event {
            Event::Resize(columns, rows) => self.resize(columns, rows),
            Event::Key(key) if self.settings.keymap.is(key.into(), Action::Suspend) => {
                self.act(Action::Suspend, None);
            }
            event if self.view_state.overlay.is_some() => self.take_in_overlay(event),
            Event::Mouse(mouse) => self.take_mouse(mouse),
            Event::Key(_) | Event::Paste(_) if self.holds_for_diff(&event) => {}
            Event::Key(key) if self.take_in_diff(key.into()) => {}
            Event::Key(key) if self.take_in_question(key.into()) => {}
            Event::Key(key) if let Some(action) = self.settings.keymap.action(key.into()) => {
                self.act(action, Some(key.into()));
            }
            Event::Key(key) if key.code.as_char().is_some_and(is_of_unknown_layout) => {
                self.tell("That letter is not one of magui's keys. Switch your keyboard to Latin letters.")
            }
            _ => {}
        }
    }

    /// Returns whether the action can be done now.
    pub(super) fn act(&mut self, action: Action, key: Option<Key>) -> bool {
        if self.act_in_calls(action) {
            return true;
        }
        match action {
            Action::NextPane => self.move_focus(1),
            Action::PreviousPane => self.move_focus(-1),
            Action::FocusModerator => self.choose(Some(Seat::MODERATOR.to_owned())),
            Action::Focus => {
                self.view_state.page = None;
                let number = self.settings.keymap.keys(action).iter().position(|&bound| Some(bound) == key);
                self.choose(number.and_then(|number| self.seats().get(number).cloned()));
            }
            Action::Zoom => self.view_state.zoomed = !self.view_state.zoomed,
            Action::Layout => self.next_layout(),
            Action::ScrollUp if self.is_in_table() => self.move_in_table(-1),
            Action::ScrollDown if self.is_in_table() => self.move_in_table(1),
            Action::Table => {
                self.show_table(!self.view_state.table.is_shown);
                self.view_state.page = None;
                self.choose(Some(Seat::MODERATOR.to_owned()));
            }
            Action::ScrollUp => self.scroll(&self.focus(), Scroll::Rows(-1)),
            Action::ScrollDown => self.scroll(&self.focus(), Scroll::Rows(1)),
            Action::PageUp => self.scroll(&self.focus(), Scroll::Pages(-1)),
            Action::PageDown => self.scroll(&self.focus(), Scroll::Pages(1)),
            Action::Top => self.scroll(&self.focus(), Scroll::Top),
            Action::Bottom => self.scroll_all(Scroll::Bottom),
            Action::Earlier | Action::Later if self.view_state.page.is_some() => {
                self.scroll(PAGE, Scroll::Heading { later: action == Action::Later })
            }
            Action::Earlier | Action::Later => self.browse(action == Action::Later),
            Action::Search => self.open_editor("Search", Purpose::Search, ""),
            Action::NextMatch | Action::PreviousMatch => self.next_match(action == Action::NextMatch),
            Action::Copy => self.copy(),
            Action::Save => self.save(),
            Action::Palette => self.open_palette(),
            Action::Suspend => self.requests.push(ClientRequest::Suspend),
            Action::Help => self.turn_page(Subject::Help),
            Action::Log => self.turn_page(Subject::Log),
            Action::Positions => self.turn_page(Subject::Positions),
            Action::Diff => self.turn_page(Subject::Diff),
            Action::Question => self.turn_page(Subject::Question),
            Action::ToolCalls => self.turn_page(Subject::Calls),
            Action::Theme => self.pick_theme(),
            Action::Mouse => {
                self.settings.mouse = !self.settings.mouse;
                self.tell(if self.settings.mouse {
                    "The mouse is on."
                } else {
                    "The mouse is off, so your terminal handles it."
                });
            }
            Action::Cancel if self.view_state.search.is_some() || self.view_state.selection.is_some() => {
                (self.view_state.search, self.view_state.selection) = (None, None)
            }
            Action::Cancel | Action::Leave if self.view_state.page.is_some() => self.view_state.page = None,
            Action::Cancel => self.scroll_all(Scroll::Rest),
            Action::Leave if self.view_model.state().is_live() => self.view_state.overlay = Some(Overlay::Leave),
            Action::Inbox => self.leaving = Some(ToClient::Inbox),
            Action::NextRun if self.others_in_need == 0 => self.tell("No other run needs you."),
            Action::NextRun => self.leaving = Some(ToClient::NextRun),
            Action::Leave | Action::Detach => self.leaving = Some(ToClient::Bye),
            Action::Retry if !self.view_model.state().is_live() && self.view_model.state().is_resumable() => {
                self.leaving = Some(ToClient::Resume)
            }
            Action::Build if self.can_build() => self.leaving = Some(ToClient::Build),
            Action::Steer if self.can_follow_up() => self.begin_steer(action),
            _ if self.available_actions().iter().any(|(offered, _)| *offered == action) => self.command(action),
            _ => return false,
        }
        true
    }

    pub fn tell(&mut self, notice: impl Into<String>) {
        self.view_state.notice = Some(notice.into());
        self.view_state.gates_at_notice = None;
    }

    /// For a notice after which the user waits, and must then see the next gate's keys.
    pub fn tell_until_next_gate(&mut self, notice: String) {
        self.tell(notice);
        let open = self.view_model.state().gates.iter().map(|gate| gate.key.clone()).collect();
        self.view_state.gates_at_notice = Some(open);
    }

    fn choose(&mut self, seat: Option<String>) {
        self.view_state.chosen =
            seat.filter(|seat| self.view_model.panes().contains_key(seat)).or(self.view_state.chosen.take());
    }

    fn move_focus(&mut self, by: isize) {
        let seats = self.seats();
        let focus = self.focus();
        let next = seats
            .iter()
            .position(|seat| *seat == focus)
            .map(|index| (index + seats.len()).saturating_add_signed(by) % seats.len());
        self.choose(next.map(|index| seats[index].clone()));
    }

    fn next_layout(&mut self) {
        self.settings.layout = match self.settings.layout {
            Layout::Grid => Layout::Columns,
            Layout::Columns => Layout::Main,
            Layout::Main => Layout::Grid,
        };
        self.view_state.zoomed = false;
        self.tell(format!("Layout: {}", self.settings.layout));
    }

    fn scroll(&mut self, seat: &str, scroll: Scroll) {
        self.with_lines(seat, |window, lines| window.scroll(lines, scroll));
    }

    fn scroll_all(&mut self, scroll: Scroll) {
        self.view_state.browsing = None;
        self.seats().iter().for_each(|seat| self.scroll(seat, scroll));
    }

    /// Turns every pane to the start of one round.
    fn browse(&mut self, later: bool) {
        let view_model = std::rc::Rc::clone(&self.view_model);
        let state = view_model.state();
        let rounds: Vec<_> = state
            .steps
            .values()
            .map(|step| &step.step)
            .filter(|step| !step.aside && step.seats != [Seat::MODERATOR])
            .collect();
        let shown = rounds.iter().position(|step| Some(&step.key) == self.view_state.browsing.as_ref());
        let wanted = if later {
            shown.map(|index| index + 1)
        } else {
            Some(shown.unwrap_or(rounds.len().saturating_sub(1)).saturating_sub(1))
        };
        let Some(round) = wanted.and_then(|index| rounds.get(index)) else { return self.scroll_all(Scroll::Rest) };
        self.view_state.browsing = Some(round.key.clone());
        for (seat, pane) in view_model.panes().iter() {
            if let Some(block) =
                pane.feed.blocks().iter().position(|block| block.kind == Kind::Heading && block.text == round.title)
            {
                self.scroll(seat, Scroll::Block(block));
            }
        }
    }

    fn pick_theme(&mut self) {
        let dir = self.settings.themes_dir.clone();
        let now = self.settings.theme.clone();
        let load = |name: String| match Theme::load(&name, &dir).and_then(|theme| theme) {
            Ok(theme) => (name, Pick::Theme(theme)),
            Err(error) => (format!("{name} (has an error)"), Pick::Tell(error.message)),
        };
        let mut picker = Picker::new("Theme", Theme::names(&dir).into_iter().map(load).collect());
        picker.selected = picker.choices.iter().position(|(name, _)| name.eq_ignore_ascii_case(&now.name)).unwrap_or(0);
        picker.theme_before = Some(now);
        self.view_state.overlay = Some(Overlay::Picker(picker));
    }
}

fn is_of_unknown_layout(letter: char) -> bool {
    // The Latin alphabets end here.
    letter > '\u{24f}' && letter.is_alphabetic() && layouts::latin(letter).is_none()
}
