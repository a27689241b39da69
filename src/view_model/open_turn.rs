//! The turns in which agents are changing files now. The journal has such work only once its turn has ended.

use std::cell::Ref;
use std::collections::HashSet;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::ViewModel;
use crate::git::Snapshotter;

/// Where a turn's changes can be read. `before` is the tree of the files when it began.
#[derive(Clone)]
pub enum OpenTurn {
    InWorktree { root: PathBuf, commit: String, before: String, copied_paths: HashSet<String> },
    InOwnFolder { snapshotter: Snapshotter, before: String },
}

/// The turn counts as open until this is dropped.
pub struct OpenTurnGuard<'a> {
    view_model: &'a ViewModel,
    seat: String,
}

impl Drop for OpenTurnGuard<'_> {
    fn drop(&mut self) {
        self.view_model.open_turns.borrow_mut().shift_remove(&self.seat);
    }
}

impl ViewModel {
    pub fn open_turn(&self, seat: &str, turn: OpenTurn) -> OpenTurnGuard<'_> {
        self.open_turns.borrow_mut().insert(seat.to_owned(), turn);
        OpenTurnGuard { view_model: self, seat: seat.to_owned() }
    }

    /// Each under its seat.
    pub fn open_turns(&self) -> Ref<'_, IndexMap<String, OpenTurn>> {
        self.open_turns.borrow()
    }
}
