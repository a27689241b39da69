//! The dashboard. It runs beside the run's board, and sends frames to a thin client that owns the terminal.

mod blocks;
mod dashboard;
mod draw;
mod editor;
mod input;
mod layout;
mod markdown;
mod offers;
mod overlay;
mod painter;
mod session;
pub mod terminal;
mod view;

use serde::{Deserialize, Serialize};

pub use painter::Colors;
pub use session::serve;

use crate::config::{Keymap, Theme};

/// One terminal and its user's preferences.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub columns: u16,
    pub rows: u16,
    pub colors: Colors,
    pub theme: Theme,
    pub keymap: Keymap,
    /// Nobody is there to press a key at the end.
    pub leave_when_done: bool,
}
