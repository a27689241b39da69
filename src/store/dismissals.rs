//! Findings that the user dismissed with a reason.

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;

use super::Store;
use crate::model::{CodeStamp, Context, Result};

#[derive(Serialize)]
pub struct StoredDismissal {
    /// The store chooses it.
    pub id: i64,
    pub repository: String,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub title: String,
    pub detail: String,
    pub reason: String,
    pub created: Timestamp,
    #[serde(skip)]
    pub stamp: CodeStamp,
}

impl Store {
    /// By repository, and then oldest first.
    pub fn dismissals(&self) -> Result<Vec<StoredDismissal>> {
        let query = "SELECT id, repository, path, line, title, detail, reason, created, digest, length, lines_before
            FROM dismissals ORDER BY repository, id";
        let dismissals = self.rows(query, [], |row| {
            let (id, repository, path, line, title, detail, reason, created, digest, length, before) =
                row.try_into()?;
            let created = Timestamp::from_millisecond(created).unwrap_or_default();
            let stamp = CodeStamp { digest, length, before };
            Ok(StoredDismissal { id, repository, path, line, title, detail, reason, created, stamp })
        });
        dismissals.cannot("read the dismissed findings")
    }

    /// Returns its id. It replaces one of the same finding on the same code, which a crash may have left.
    pub fn add_dismissal(&self, dismissal: &StoredDismissal) -> Result<i64> {
        let StoredDismissal { repository, path, line, title, detail, reason, created, stamp, .. } = dismissal;
        let CodeStamp { digest, length, before } = stamp;
        let delete =
            "DELETE FROM dismissals WHERE repository = ? AND path IS ? AND line IS ? AND title = ? AND digest = ?";
        let insert = "INSERT INTO dismissals VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let row =
            params![repository, path, line, title, detail, reason, created.as_millisecond(), digest, length, before];
        self.exclusively(|| {
            self.db.execute(delete, (repository, path, line, title, digest)).cannot("store the dismissal")?;
            self.db.execute(insert, row).cannot("store the dismissal")?;
            Ok(self.db.last_insert_rowid())
        })
    }

    pub fn remove_dismissal(&self, id: i64) -> Result<()> {
        self.db.execute("DELETE FROM dismissals WHERE id = ?", [id]).map(drop).cannot("undo the dismissal")
    }
}
