//! Which runs the inbox shows, and which one is chosen.

use std::sync::Arc;

use ratatui::layout::Rect;

use crate::app::inbox::{Entries, Entry};
use crate::store::RunSummary;
use crate::tui::editor::Editor;

pub struct RunList {
    pub all: Entries,
    /// Those that pass the filter.
    pub shown: Vec<Arc<Entry>>,
    pub filter: Editor<()>,
    /// The choice follows its run when the order changes, so that a key never reaches another one.
    chosen_run: Option<String>,
    pub index: usize,
    /// The first run in sight, and where each one in sight was last drawn.
    pub top: usize,
    pub places: Vec<(Rect, usize)>,
}

impl Default for RunList {
    fn default() -> Self {
        let filter = Editor::new("Filter", (), "", vec![]);
        Self { all: Entries::default(), shown: vec![], filter, chosen_run: None, index: 0, top: 0, places: vec![] }
    }
}

impl RunList {
    pub fn chosen(&self) -> Option<&Arc<Entry>> {
        self.shown.get(self.index)
    }

    pub fn update(&mut self, all: Entries) {
        self.all = all;
        self.apply_filter();
    }

    pub fn apply_filter(&mut self) {
        let filter = self.filter.text().to_lowercase();
        let words: Vec<&str> = filter.split_whitespace().collect();
        self.shown = self.all.iter().filter(|entry| has_all(&entry.summary, &words)).cloned().collect();
        let place = self.shown.iter().position(|entry| Some(&entry.summary.run) == self.chosen_run.as_ref());
        self.choose(place.unwrap_or(self.index));
    }

    pub fn choose(&mut self, index: usize) {
        self.index = index.min(self.shown.len().saturating_sub(1));
        self.chosen_run = self.chosen().map(|entry| entry.summary.run.clone());
    }

    /// It takes effect with the next update.
    pub fn choose_run(&mut self, run: &str) {
        self.chosen_run = Some(run.to_owned());
    }

    pub fn move_by(&mut self, rows: isize) {
        self.choose(self.index.saturating_add_signed(rows));
    }
}

/// The words are in lower case.
fn has_all(run: &RunSummary, words: &[&str]) -> bool {
    if words.is_empty() {
        return true;
    }
    let details = &run.details;
    let status = if run.unresolved { "unresolved".to_owned() } else { run.shown_status().to_string() };
    let fields = [&run.title, &details.repository, &run.workflow, &run.run, &status];
    let fields = fields.into_iter().chain(&details.branch).chain(&details.agents);
    let text = fields.map(String::as_str).collect::<Vec<_>>().join(" ").to_lowercase();
    words.iter().all(|word| text.contains(word))
}
