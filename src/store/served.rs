//! The files in which A2A servers keep their tasks.

use std::fs;
use std::path::Path;

use rusqlite::Connection;

use crate::journal::Runs;
use crate::model::{Context, Result};

/// In the state folder.
pub const FOLDER: &str = "served";

/// A commit then survives a crash of magui without waiting for the disk.
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS tasks (
        id TEXT PRIMARY KEY, endpoint TEXT NOT NULL, context TEXT NOT NULL, state TEXT NOT NULL,
        updated INTEGER NOT NULL, task TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS tasks_by_time ON tasks (updated, id, state);
    CREATE INDEX IF NOT EXISTS tasks_by_context ON tasks (context);";
pub const UNDER_WAY: &str = "state IN ('submitted', 'working')";

/// Deletes each task whose run has been removed, also from the file of a server that is running.
pub fn forget_removed_runs(state_dir: &Path) -> Result<()> {
    let files = fs::read_dir(state_dir.join(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path());
    for file in files.filter(|file| file.extension().is_some_and(|kind| kind == "db")) {
        forget_in(&file, &Runs::in_state_dir(state_dir))
            .cannot(format_args!("delete tasks from {}", file.display()))?;
    }
    Ok(())
}

fn forget_in(file: &Path, runs: &Runs) -> rusqlite::Result<()> {
    let db = connect(file)?;
    let ids: Vec<String> =
        db.prepare("SELECT id FROM tasks")?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for id in ids.iter().filter(|id| !runs.folder(id).0.exists()) {
        // A queued task may get its run just now, so only one that is not under way goes.
        db.execute(&format!("DELETE FROM tasks WHERE id = ? AND NOT {UNDER_WAY} AND task ->> 'has_run'"), [id])?;
    }
    // The log of writes has the text too.
    db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
}

pub fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let db = Connection::open(path)?;
    db.execute_batch(SCHEMA).map(|()| db)
}
