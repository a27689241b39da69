//! Git, as a program. Nothing here runs a hook, or changes the user's index or the branch that they are on.

mod apply;
mod attributes;
mod camera;
mod command;
mod diff;
mod listing;
mod remote;
mod repo;
mod scratch;
mod submodules;
mod trees;
mod unseen;
mod worktree;

pub use camera::Camera;
pub use command::version;
pub use diff::{Change, Diff, FileDiff};
pub use listing::{find_files, is_ignored};
pub use remote::Remote;
pub use repo::Repo;
pub use trees::{Entry, Merged};
pub use unseen::Unseen;
pub use worktree::Worktree;
