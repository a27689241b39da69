//! What a front end keeps for itself, as JSON under a shelf and a key.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::model::{Context, Result};

impl Store {
    /// All on the shelf, oldest first.
    pub fn documents<T: DeserializeOwned>(&self, shelf: &str) -> Result<Vec<T>> {
        let select = "SELECT json FROM documents WHERE shelf = ? ORDER BY rowid";
        let found = self.rows(select, [shelf], |row| row.get::<_, String>(0));
        let reading = format!("read {shelf}");
        found.cannot(&reading)?.iter().map(|json| serde_json::from_str(json).cannot(&reading)).collect()
    }

    pub fn put_document(&self, shelf: &str, key: &str, document: &impl Serialize) -> Result<()> {
        let saving = format!("save to {shelf}");
        let upsert = "INSERT INTO documents VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET json = ?3";
        self.db
            .execute(upsert, (shelf, key, serde_json::to_string(document).cannot(&saving)?))
            .map(drop)
            .cannot(&saving)
    }

    pub fn remove_document(&self, shelf: &str, key: &str) -> Result<()> {
        let removed = self.db.execute("DELETE FROM documents WHERE shelf = ? AND key = ?", (shelf, key));
        removed.map(drop).cannot(format_args!("remove from {shelf}"))
    }
}
