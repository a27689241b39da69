//! A list whose entries are found by their words. The command palette is one, with every action.

use crossterm::event::Event;
use strum::IntoEnumIterator;

use super::dashboard::Dashboard;
use super::editor::Editor;
use super::overlay::Overlay;
use crate::config::{Action, Keymap, Scope};

pub struct Palette<T = Action> {
    pub search: Editor<()>,
    entries: Vec<Entry<T>>,
    /// Counted among the matches.
    pub selected: usize,
}

pub struct Entry<T = Action> {
    pub value: T,
    pub name: String,
    pub words: String,
}

impl Entry {
    fn of(action: Action, words: String) -> Self {
        Self { value: action, name: <&str>::from(action).to_owned(), words }
    }
}

impl<T: Clone> Palette<T> {
    pub fn new(title: &str, entries: Vec<Entry<T>>) -> Self {
        Self { search: Editor::new(title, (), "", vec![]), entries, selected: 0 }
    }

    pub fn extend(&mut self, entries: impl Iterator<Item = Entry<T>>) {
        self.entries.extend(entries);
    }

    /// The entries that have every word that was typed.
    pub fn matches(&self) -> Vec<&Entry<T>> {
        let typed = self.search.text().to_lowercase();
        let is_match = |entry: &&Entry<T>| {
            let words = format!("{} {}", entry.name, entry.words).to_lowercase();
            typed.split_whitespace().all(|word| words.contains(word))
        };
        self.entries.iter().filter(is_match).collect()
    }

    pub fn chosen(&self) -> Option<T> {
        self.matches().get(self.selected).map(|entry| entry.value.clone())
    }

    pub fn take(&mut self, event: Event, keymap: &Keymap) {
        let is = |action| event.as_key_event().is_some_and(|key| keymap.is(key.into(), action));
        if is(Action::Recall) {
            self.selected = self.selected.saturating_sub(1);
        } else if is(Action::RecallLater) {
            self.selected = (self.selected + 1).min(self.matches().len().saturating_sub(1));
        } else if !is(Action::NewLine) {
            self.search.take(event, keymap);
            self.selected = 0;
        }
    }
}

impl Dashboard {
    /// What the run offers now comes first, in the footer's words.
    pub fn open_palette(&mut self) {
        let mut offered = [self.available_actions(), self.follow_up_actions()].concat();
        offered.retain(|(_, label)| !label.is_empty());
        let is_listed = |action: &Action| match action.scope() {
            Scope::Box | Scope::Inbox => false,
            Scope::Diff => self.diff().is_some(),
            Scope::Dashboard => !matches!(action, Action::Palette | Action::Focus | Action::HandBack | Action::Cancel),
        };
        let others = Action::iter().filter(is_listed).filter(|action| offered.iter().all(|(known, _)| known != action));
        let others: Vec<Entry> = others.map(|action| Entry::of(action, action.description().to_owned())).collect();
        let offered = offered.into_iter().map(|(action, mut words)| {
            words.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
            Entry::of(action, words)
        });
        let palette = Palette::new("Actions", offered.chain(others).collect());
        self.view_state.overlay = Some(Overlay::Palette(palette.into()));
    }

    pub fn choose_action(&mut self, action: Action) {
        if !self.act_in_diff(action) && !self.act(action, None) {
            self.tell("That cannot be done now.");
        }
    }
}
