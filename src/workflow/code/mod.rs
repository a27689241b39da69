//! The workflows that read and change code.

mod base;
pub mod changes;
pub mod collab;
pub mod fix;
pub mod follow_up;
mod planning;
mod posted;
mod posting;
pub mod race;
mod review;
pub mod review_pr;
pub mod ship;
mod subject;
pub mod wording;
pub mod worktrees;

pub use self::planning::{DEMOS, check_test, test_command};
