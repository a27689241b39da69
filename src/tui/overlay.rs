//! The boxes that open over the panes, and what keys do in them.

use crossterm::event::{Event, KeyModifiers};

use super::dashboard::Dashboard;
use super::editor::{Editor, Purpose};
use crate::config::Action;
use crate::model::{Choice, Command, Decision, Steer};

pub enum Overlay {
    Help,
    /// Stop or detach?
    Leave,
    Editor(Box<Editor>),
    Picker(Picker),
}

pub struct Picker {
    pub title: String,
    pub choices: Vec<(String, Command)>,
    pub selected: usize,
}

impl Picker {
    pub fn new(title: String, choices: Vec<(String, Command)>) -> Self {
        Self { title, choices, selected: 0 }
    }
}

impl Overlay {
    /// The keys for the footer.
    pub fn offers(&self) -> Vec<(Action, &'static str)> {
        match self {
            Self::Help => vec![(Action::Cancel, "close")],
            Self::Leave => vec![(Action::Stop, "stop"), (Action::Detach, "detach"), (Action::Cancel, "stay")],
            Self::Editor(_) => {
                vec![(Action::Submit, "send"), (Action::Cancel, "cancel"), (Action::NewLine, "new line")]
            }
            Self::Picker(_) => {
                vec![(Action::Submit, "choose"), (Action::ScrollDown, "next"), (Action::Cancel, "cancel")]
            }
        }
    }
}

impl Dashboard {
    pub fn take_in_overlay(&mut self, event: Event) {
        let Some(mut overlay) = self.overlay.take() else { return };
        let key = event.as_key_event();
        let is = |action| key.is_some_and(|key| self.settings.keymap.is(key.into(), action));
        let interrupt = is(Action::Leave) && key.is_some_and(|key| key.modifiers.contains(KeyModifiers::CONTROL));
        match &mut overlay {
            Overlay::Leave if is(Action::Stop) || interrupt => {
                self.settings.leave_when_done = true;
                return (self.control)(Command::Stop);
            }
            Overlay::Leave if is(Action::Detach) => return self.leaving = true,
            _ if is(Action::Cancel) || interrupt => return,
            Overlay::Help if key.is_some() => return,
            Overlay::Editor(editor) if is(Action::Submit) => return self.submit(editor),
            Overlay::Editor(editor) if is(Action::NewLine) => editor.new_line(),
            Overlay::Editor(editor) => editor.take(event),
            Overlay::Picker(picker) if is(Action::Submit) => {
                return (self.control)(picker.choices.swap_remove(picker.selected).1);
            }
            Overlay::Picker(picker) if is(Action::ScrollUp) => picker.selected = picker.selected.saturating_sub(1),
            Overlay::Picker(picker) if is(Action::ScrollDown) => {
                picker.selected = (picker.selected + 1).min(picker.choices.len() - 1)
            }
            _ => {}
        }
        self.overlay = Some(overlay);
    }

    fn submit(&self, editor: &Editor) {
        let text = editor.text();
        match editor.purpose.clone() {
            _ if text.is_empty() => {}
            Purpose::Steer { to } => (self.control)(Command::Steer(Steer { text, to })),
            Purpose::Draft { gate } => {
                (self.control)(Command::Decide { gate, decision: Decision { choice: Choice::Edit, text: Some(text) } })
            }
        }
    }
}
