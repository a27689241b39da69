use std::path::PathBuf;

use crossterm::event::Event;
use ratatui::style::{Modifier, Style};
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use super::diff::Draft;
use super::mentions::Mentions;
use crate::config::{Action, Keymap};
use crate::model::{RowAction, text};

/// Marks the caret's cell until the terminal's own cursor is put there. No theme has it.
pub const CARET: Modifier = Modifier::RAPID_BLINK;

/// The footer's keys while `@` offers paths.
pub const COMPLETION_ACTIONS: [(Action, &str); 2] = [(Action::Submit, "choose"), (Action::Cancel, "close the list")];

#[derive(Clone, PartialEq)]
pub enum Purpose {
    Steer { to: Option<String> },
    Draft { gate: String },
    Answer { gate: String },
    Row { gate: String, action: RowAction },
    Message { seat: String },
    Command { seat: Option<String> },
    Comment(Draft),
    Broadcast,
    Search,
}

pub struct Editor<P = Purpose> {
    pub title: String,
    pub purpose: P,
    pub area: TextArea<'static>,
    /// In a box whose text is for agents.
    pub mentions: Option<Mentions>,
    /// Earlier texts and then the new one, each as it was left.
    history: Vec<String>,
    recalled: usize,
}

impl<P> Editor<P> {
    pub fn new(title: &str, purpose: P, text: &str, mut history: Vec<String>) -> Self {
        let mut area = TextArea::from(text.lines());
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(Style::new());
        area.set_cursor_style(CARET.into());
        history.push(String::new());
        Self { title: title.to_owned(), purpose, area, mentions: None, recalled: history.len() - 1, history }
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n").trim().to_owned()
    }

    pub fn replace(&mut self, text: &str) {
        self.area.clear();
        self.area.insert_str(text::printable(text).trim_end());
    }

    pub fn attached(&self) -> Vec<PathBuf> {
        self.mentions.as_ref().map(|mentions| mentions.attached(&self.text())).unwrap_or_default()
    }

    pub fn is_completing(&self) -> bool {
        self.mentions.as_ref().is_some_and(|mentions| !mentions.matches.is_empty())
    }

    /// Takes a dropped file, or a key for the list of paths. Call it before any other use of the event.
    pub fn intercept(&mut self, event: &Event, keymap: &Keymap) -> bool {
        self.mentions.as_mut().is_some_and(|mentions| mentions.intercept(event, &mut self.area, keymap))
    }

    /// Waits until the list of paths has to be drawn again.
    pub async fn find_paths(&mut self) -> Option<()> {
        self.mentions.as_mut()?.find().await;
        Some(())
    }

    pub fn take(&mut self, event: Event, keymap: &Keymap) {
        let is = |action| event.as_key_event().is_some_and(|key| keymap.is(key.into(), action));
        match &event {
            _ if is(Action::NewLine) => self.area.insert_newline(),
            _ if is(Action::Recall) => self.move_or_recall(CursorMove::Up, self.recalled.saturating_sub(1)),
            _ if is(Action::RecallLater) => {
                self.move_or_recall(CursorMove::Down, (self.recalled + 1).min(self.history.len() - 1))
            }
            Event::Paste(pasted) => _ = self.area.insert_str(text::printable(pasted)),
            Event::Key(key) => _ = self.area.input(*key),
            _ => {}
        }
        if let Some((mentions, key)) = self.mentions.as_mut().zip(event.as_key_event()) {
            mentions.follow(key, &self.area);
        }
    }

    fn move_or_recall(&mut self, movement: CursorMove, entry: usize) {
        let before = self.area.cursor();
        self.area.move_cursor(movement);
        if self.area.cursor() == before && entry != self.recalled {
            self.history[self.recalled] = self.text();
            self.recalled = entry;
            self.replace(&self.history[entry].clone());
        }
    }
}
