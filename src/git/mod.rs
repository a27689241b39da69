//! Git, as a program. Nothing here runs a hook, or changes the user's index or the branch that they are on.

mod apply;
mod attributes;
mod blame;
mod blobs;
mod command;
mod diff;
mod diff_reader;
mod disposable;
mod filters;
mod history;
mod hooks;
mod hunk;
mod listing;
mod remote;
mod repo;
mod sandbox_files;
mod scratch;
mod snapshotter;
mod submodules;
mod trees;
mod unseen;
mod untracked;
mod worktree;

use std::path::Path;

pub use apply::Presence;
pub use command::version;
pub use diff::{Change, Diff, FileDiff};
pub use diff_reader::counts_in_cut_mark;
pub use history::Upstream;
pub use hooks::{Hook, Hooks};
pub use hunk::LineNumbers;
pub use listing::{find_files, is_ignored};
pub use remote::Remote;
pub use repo::{Repo, Signing, Snapshot};
pub use sandbox_files::{is_worktree, repository_files, worktree_files};
pub use snapshotter::Snapshotter;
pub use trees::{Entry, Merged};
pub use unseen::Unseen;
pub use untracked::{LeftOut, LeftOutReason};
pub use worktree::{Links, Worktree};

/// The top of the repository that a folder is in, found without running git.
pub fn top_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| dir.join(".git").exists())
}

/// The branch that is checked out in a folder, if it is in a repository.
pub async fn branch_at(dir: &Path) -> Option<String> {
    command::Git::at(top_of(dir)?).current_branch().await
}

/// A folder and those above it, as far as the repository's top. Outside a repository, it is the folder alone.
pub fn dirs_up_to_top(dir: &Path) -> impl Iterator<Item = &Path> {
    let top = top_of(dir).unwrap_or(dir);
    dir.ancestors().take_while(move |dir| dir.starts_with(top))
}
