//! What spans runs, in one SQLite file beside them.

mod choices;
mod dismissals;
mod documents;
mod items;
mod removal;
mod runs;
mod scorecard;
pub mod served;
mod sessions;
mod shared;
mod spending;
mod summary;

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior};

pub use choices::Team;
pub use dismissals::StoredDismissal;
pub use items::{Item, ItemStatus, Worker};
pub use removal::Losses;
pub use scorecard::Score;
pub use sessions::Said;
pub use shared::SharedStore;
pub use spending::{Grouping, Spending};
pub use summary::RunSummary;

use crate::journal::Runs;
use crate::model::{Context, Error, Result};

/// Each entry takes the file from one version to the next. A released entry never changes.
const MIGRATIONS: [&str; 3] =
    [include_str!("schema-1.sql"), include_str!("schema-2.sql"), include_str!("schema-3.sql")];

pub struct Store {
    db: Connection,
    runs: Runs,
}

impl Store {
    pub fn open(state_dir: &Path) -> Result<Self> {
        let path = state_dir.join("magui.db");
        let opening = format!("open {}", path.display());
        DirBuilder::new().recursive(true).mode(0o700).create(state_dir).cannot(&opening)?;
        let mut db = Connection::open(&path).cannot(&opening)?;
        if migrate(&mut db).cannot(&opening)? > MIGRATIONS.len() {
            return Err(Error::failed(format!("{} was written by a newer magui", path.display())).hint("upgrade magui"));
        }
        Ok(Self { db, runs: Runs::in_state_dir(state_dir) })
    }

    fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        self.db.prepare(query)?.query_map(values, read)?.collect()
    }

    /// No other process writes between what `change` reads and what it writes.
    fn exclusively<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate).cannot("lock magui.db")?;
        let changed = change()?;
        transaction.commit().map(|()| changed).cannot("write to magui.db")
    }
}

/// Returns the version that the file had.
fn migrate(db: &mut Connection) -> rusqlite::Result<usize> {
    db.busy_timeout(Duration::from_secs(30))?;
    db.pragma_update(None, "foreign_keys", true)?;
    // Otherwise deleted text stays in the file's free pages.
    db.pragma_update(None, "secure_delete", true)?;
    let version = |db: &Connection| {
        db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).map(|found| found as usize)
    };
    let found = version(db)?;
    if found < MIGRATIONS.len() {
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have got there first.
        for (done, migration) in (1u32..).zip(MIGRATIONS).skip(version(&transaction)?) {
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", done)?;
        }
        transaction.commit()?;
    }
    Ok(found)
}
