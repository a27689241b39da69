//! Processes on pseudo-terminals, and the screens that they draw on.

mod history;
mod process;
mod pty;
mod queries;
pub mod reap;
mod screen;

pub use process::{Exit, Process, Processes, Spawn};
pub use screen::{Screen, Size};
