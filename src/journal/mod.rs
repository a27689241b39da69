//! A run's folder: its spec, its journal of events, and its lock.

mod folder;
mod migrate;
mod writer;

pub use folder::{RunFolder, Runs, StoredRun};
pub use writer::Journal;
