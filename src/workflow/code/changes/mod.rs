//! A run's changes as the user reviews them: what there is to see, comments on lines, and their own edits.

mod authors;
mod comments;
mod notes;
mod sources;
mod user_edits;

use std::path::{Path, PathBuf};

pub use self::comments::{Comment, steers, title_of};
pub use self::sources::{Source, Version};
pub use self::user_edits::{Merge, warn_of_unused_edits};
use super::worktrees::{EndedTurn, Start};
use crate::git::Repo;
use crate::model::{Error, Result, RunSpec, RunState};

/// What a review needs to know of a run. It borrows nothing, so the run can go on while git works.
pub struct Changes {
    /// The run's own folder.
    folder: PathBuf,
    working_dir: PathBuf,
    /// A run that edits the user's own folder has none.
    start: Option<Start>,
    turns: Vec<EndedTurn>,
    /// The branch for the user's edits.
    edits_branch: String,
    /// The commits of those that the workflow has taken into its work.
    used_edits: Vec<String>,
}

impl Changes {
    pub fn new(spec: &RunSpec, state: &RunState, folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            working_dir: spec.dir.clone(),
            start: Start::of(state),
            turns: EndedTurn::all(state),
            edits_branch: format!("magui/edited-{}", spec.id),
            used_edits: Merge::used_edits(state),
        }
    }

    /// For a repository that has moved since the run.
    pub fn in_repo(self, repo: Repo) -> Self {
        Self { start: self.start.map(|start| Start { repo, ..start }), ..self }
    }

    fn start(&self) -> Result<&Start> {
        self.start.as_ref().ok_or_else(|| Error::usage("this run keeps no commits"))
    }

    fn repo(&self) -> Result<&Repo> {
        Ok(&self.start()?.repo)
    }

    /// The seat that wrote everything, if there is only one.
    fn sole_writer(&self) -> Option<&str> {
        let first = &self.turns.first()?.seat;
        self.turns.iter().all(|turn| turn.seat == *first).then_some(first)
    }
}
