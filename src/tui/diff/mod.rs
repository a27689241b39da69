//! The page on which a run's changes are reviewed.

mod comments;
mod cursor;
mod editing;
mod input;
mod loading;

use std::rc::Rc;
use std::time::Instant;

use crossterm::event::Event;
use ratatui::layout::Rect;

pub use self::comments::Draft;
pub use self::cursor::Cursor;
use super::dashboard::Dashboard;
use crate::view_model::patch::Patch;
use crate::workflow::code::changes::{Changes, Comment, Version};

#[derive(Default)]
pub struct DiffView {
    pub title: String,
    pub patch: Rc<Patch>,
    /// `None` until the first reading has ended.
    pub version: Option<Version>,
    pub cursor: Cursor,
    pub is_mid_turn: bool,
    /// The commit that the user had seen before they opened this.
    last_look: Option<String>,
    /// Something has changed since then.
    pub has_news: bool,
    pub shows_news_only: bool,
    /// How many diffs there are to choose from.
    pub sources: usize,
    /// The seat whose work is wanted, unless that is the whole.
    pub seat: Option<String>,
    reading: Reading,
    /// What was typed before the first reading had ended.
    typed_ahead: Vec<Event>,
    pub drawn: Drawn,
}

/// What the page was last read from, to tell when it has to be read again.
#[derive(Default)]
struct Reading {
    records: usize,
    fingerprint: Option<(String, usize)>,
    /// The user has asked for something that needs it.
    is_wanted: bool,
    /// The number of the reading that is under way.
    under_way: Option<usize>,
    /// When a turn's files are due to be read again.
    next_due: Option<Instant>,
}

/// Where things were last drawn, for the mouse.
#[derive(Default)]
pub struct Drawn {
    /// Each line of the patch, and each file of the list, with its place.
    pub lines: Vec<(Rect, usize)>,
    pub files: Vec<(Rect, usize)>,
}

/// What outlasts the page.
#[derive(Default)]
pub struct Review {
    /// Those that have not been sent.
    pub comments: Vec<Comment>,
    /// The user's choice. Until they make one, the width decides.
    pub side_by_side: Option<bool>,
    pub hides_files: bool,
    /// The user's editor has the terminal.
    pub is_editing: bool,
    readings: usize,
}

impl Dashboard {
    pub fn diff(&self) -> Option<&DiffView> {
        self.view_state.page.as_ref()?.diff.as_deref()
    }

    pub fn diff_mut(&mut self) -> Option<&mut DiffView> {
        self.view_state.page.as_mut()?.diff.as_deref_mut()
    }

    fn changes(&self) -> Changes {
        Changes::new(&self.view_model.spec, &self.view_model.state(), &self.folder.0)
    }
}
