//! A run's folder: its spec, its journal of events, and its lock.

mod attachments;
mod changes;
mod folder;
mod migrate;
mod tail;
mod writer;

pub use changes::{Address, Changed, Listener};
pub use folder::{RunFolder, Runs, StoredRun};
pub use tail::JournalTail;
pub use writer::Journal;
