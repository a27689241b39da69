//! The dashboard. It runs beside the run's view model, and sends frames to a thin client that owns the terminal.

mod announce;
mod available_actions;
mod blocks;
mod calls;
mod dashboard;
mod diff;
mod draw;
mod editor;
mod folding;
mod follow_up;
mod forwarder;
mod free_panes;
pub mod home;
mod input;
mod jobs;
mod layout;
mod markdown;
mod mentions;
mod overlay;
mod pages;
mod painter;
mod palette;
mod probe;
mod session;
mod table;
pub mod terminal;
mod view;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use painter::Colors;
pub use session::serve;

use crate::config::{Keymap, Layout, Notify, Theme};

/// One terminal and its user's preferences.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub columns: u16,
    pub rows: u16,
    pub colors: Colors,
    /// The terminal has said that its background is light.
    pub light: bool,
    pub theme: Theme,
    pub themes_dir: PathBuf,
    /// What `~` stands for in a path.
    #[serde(default)]
    pub home: PathBuf,
    pub keymap: Keymap,
    pub layout: Layout,
    pub mouse: bool,
    pub notify: Notify,
    /// Nobody is there to press a key at the end.
    pub leave_when_done: bool,
    /// Leaving the run goes back to the inbox, and not to the shell.
    #[serde(default)]
    pub returns_to_inbox: bool,
}

impl Settings {
    /// Larger terminals are drawn to this size.
    const MAX_SIDE: u16 = 1000;

    /// The same, for the window as it is now.
    pub fn for_window(&self) -> Self {
        let (columns, rows) = terminal::size();
        Self { columns, rows, ..self.clone() }
    }

    fn area(&self) -> ratatui::layout::Rect {
        ratatui::layout::Rect::new(0, 0, self.columns.min(Self::MAX_SIDE), self.rows.min(Self::MAX_SIDE))
    }
}
