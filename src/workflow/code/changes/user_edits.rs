//! The user's own edits to a run's work.
//!
//! They are made in a worktree of the user's own, which no agent writes to and no workflow resets. Each becomes a
//! commit on a branch, and the workflow merges it into the work when that is safe.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::notes::{LockedNotes, Notes};
use super::{Changes, Version};
use crate::engine::Run;
use crate::git::{self, Entry, Links, Worktree};
use crate::model::{Context, Error, Resource, Result, RunState};

/// The user's worktree, within the run's folder. It outlives the run, since their editor may.
const COPY: &str = "your-copy";

#[derive(Clone, Serialize, Deserialize)]
pub struct UserEdit {
    /// Its parent is what the user began from.
    commit: String,
    branch: String,
    /// The seat whose work was edited, unless that was the whole.
    seat: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct OpenCopy {
    seat: Option<String>,
}

/// A commit with the user's edits merged into it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merge {
    pub commit: String,
    pub onto: String,
    /// The commits of the edits, whether or not they fitted.
    edits: Vec<String>,
    /// The branches of those that did not.
    pub conflicting: Vec<String>,
}

impl Merge {
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    pub fn resource(&self) -> Option<Resource> {
        let Self { commit, onto, edits, .. } = self.clone();
        (!self.is_empty()).then_some(Resource::UserEdits { edits, onto, commit })
    }

    pub(super) fn used_edits(state: &RunState) -> Vec<String> {
        let used = state.resources.iter().filter_map(|resource| match resource {
            Resource::UserEdits { edits, .. } => Some(edits.clone()),
            _ => None,
        });
        used.flatten().collect()
    }

    /// A commit with all the edits that the workflow has merged into it.
    pub fn latest_after(state: &RunState, commit: &str) -> String {
        let latest = state.resources.iter().fold(commit, |latest, resource| match resource {
            Resource::UserEdits { onto, commit, .. } if onto == latest => commit,
            _ => latest,
        });
        latest.to_owned()
    }
}

impl Changes {
    /// A folder in which the user can edit the files of a version.
    pub async fn open_copy(&self, version: &Version) -> Result<PathBuf> {
        let Some(start) = &self.start else {
            return Ok(git::top_of(&self.working_dir).unwrap_or(&self.working_dir).to_owned());
        };
        let commits = version.commits.as_ref().ok_or_else(|| Error::usage("this diff can only be read"))?;
        let mut notes = Notes::lock(&self.folder).await?;
        self.collect(&mut notes).await?;
        notes.copy = None;
        notes.save().await?;
        let worktree = Worktree::open(&start.repo, &self.copy_dir()?, &commits.to).await?;
        // A link that an agent made must not lead the editor to another file.
        worktree.reset(&commits.to, Links::AsFiles).await?;
        worktree.show_changes(&commits.from, &commits.to, Links::AsFiles).await?;
        notes.copy = Some(OpenCopy { seat: version.seat.clone() });
        notes.save().await?;
        Ok(worktree.dir)
    }

    /// Commits what the user has changed in their copy. Returns its branch, if they changed anything.
    pub async fn keep_edit(&self) -> Result<Option<String>> {
        self.collect(&mut Notes::lock(&self.folder).await?).await
    }

    fn copy_dir(&self) -> Result<PathBuf> {
        Ok(self.folder.canonicalize().cannot("find the run's folder")?.join(COPY))
    }

    async fn collect(&self, notes: &mut LockedNotes) -> Result<Option<String>> {
        let Some(OpenCopy { seat }) = &notes.copy else { return Ok(None) };
        let seat = seat.clone();
        let repo = self.repo()?;
        let Some(worktree) = Worktree::find(repo, &self.copy_dir()?) else { return Ok(None) };
        let head = worktree.head()?;
        let mut entries = repo.entries(&head, &worktree.capture_without_links().await?).await?;
        entries.retain(|entry| !is_editors_own(entry));
        if entries.is_empty() {
            return Ok(None);
        }
        let commit = repo.amend(&head, &entries, "Edit during the review").await?;
        let branch = repo.keep(&self.edits_branch, &commit).await?;
        // After a crash here, the same commit is made again.
        if notes.edits.last().is_none_or(|last| last.commit != commit) {
            notes.edits.push(UserEdit { commit: commit.clone(), branch: branch.clone(), seat });
            notes.save().await?;
        }
        worktree.point_at(&commit).await?;
        Ok(Some(branch))
    }

    /// The edits that the workflow has yet to take. An editor may still be open, or may have outlived its dashboard.
    async fn unused_edits(&self) -> Result<Vec<UserEdit>> {
        if !self.folder.join(COPY).with_added_extension("json").exists() {
            return Ok(vec![]);
        }
        let mut notes = Notes::lock(&self.folder).await?;
        self.collect(&mut notes).await?;
        Ok(notes.edits.iter().filter(|edit| !self.used_edits.contains(&edit.commit)).cloned().collect())
    }

    /// Merges the unused edits into a commit. For a seat's work, those of other seats' work are left out.
    pub async fn merge_edits(&self, onto: &str, seat: Option<&str>) -> Result<Merge> {
        let mut merge = Merge { commit: onto.to_owned(), onto: onto.to_owned(), edits: vec![], conflicting: vec![] };
        for edit in self.unused_edits().await? {
            if edit.seat.as_deref().zip(seat).is_some_and(|(edited, wanted)| edited != wanted) {
                continue;
            }
            let repo = self.repo()?;
            let merged = repo.replay(&format!("{}^", edit.commit), &edit.commit, &merge.commit).await?;
            if !merged.conflicts.is_empty() {
                merge.conflicting.push(edit.branch);
            } else if merged.tree != repo.tree_of(&merge.commit).await? {
                merge.commit = repo.commit(&merged.tree, &[&merge.commit], "Edit during the review").await?;
            }
            merge.edits.push(edit.commit);
        }
        Ok(merge)
    }
}

/// The swap, backup and lock files of vim, nano and emacs.
fn is_editors_own(entry: &Entry) -> bool {
    let path = entry.name();
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_swap = name.starts_with('.') && (name.ends_with(".swp") || name.ends_with(".swo"));
    is_swap || name.ends_with('~') || name.starts_with(".#") || name.starts_with('#') && name.ends_with('#')
}

/// Says where the edits are that a run has ended without.
pub async fn warn_of_unused_edits(run: &Run) {
    let changes = Changes::new(run.spec(), &run.state(), run.folder());
    match changes.unused_edits().await {
        Ok(edits) => edits.iter().for_each(|edit| {
            run.warn(format!("An edit of yours is not in the result. It is on the branch `{}`.", edit.branch));
        }),
        Err(error) => run.warn(format!("Your edits cannot be read: {}.", error.message)),
    }
}
