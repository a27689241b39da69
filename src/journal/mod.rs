//! A run's folder: its spec, its journal of events, and its lock.

mod folder;
mod migrate;
mod tail;
mod writer;

pub use folder::{RunFolder, Runs, StoredRun};
pub use tail::JournalTail;
pub use writer::Journal;
