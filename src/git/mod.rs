//! Git, as a program. Nothing here runs a hook, or changes the user's index or the branch that they are on.

mod apply;
mod camera;
mod command;
mod diff;
mod remote;
mod repo;
mod submodules;
mod worktree;

pub use camera::Camera;
pub use diff::{Change, Diff, FileDiff};
pub use remote::Remote;
pub use repo::{Merged, Repo};
pub use worktree::Worktree;
