//! What runs leave in the file goes when they do.

use rusqlite::Row;

use super::Store;
use crate::model::{Context, Result};

/// The rows of `sessions` or `items` whose run is not in the JSON array `?1`.
const GONE: &str = "run NOT IN (SELECT value FROM json_each(?1))";

/// What went with the runs.
pub struct Losses {
    pub sessions: Vec<SessionLoss>,
    /// Each team, and how many of its items lost their answer.
    pub answers: Vec<(String, usize)>,
}

pub struct SessionLoss {
    pub name: String,
    pub agent: String,
    pub lost: usize,
    pub left: usize,
}

impl Store {
    /// Deletes the text of every run whose folder is gone. A team's tasks and messages stay, with their status.
    pub fn forget_removed_runs(&mut self) -> Result<Losses> {
        self.refresh()?;
        // The runs are listed under the lock, so that a new one cannot have added a row since.
        self.exclusively(|| {
            let kept = serde_json::Value::from(self.runs.ids()?).to_string();
            self.forget_all_but(&kept).cannot("delete the text of removed runs")
        })
    }

    fn forget_all_but(&self, kept: &str) -> rusqlite::Result<Losses> {
        let count = |row: &Row, column: usize| row.get::<_, u32>(column).map(|count| count as usize);
        let query = format!(
            "SELECT name, agent, sum({GONE}) AS lost, count(*) - sum({GONE}) FROM sessions GROUP BY 1, 2 HAVING lost > 0"
        );
        let sessions = self.rows(&query, [kept], |row| {
            Ok(SessionLoss { name: row.get(0)?, agent: row.get(1)?, lost: count(row, 2)?, left: count(row, 3)? })
        })?;
        let query = format!("SELECT team, count(*) FROM items WHERE {GONE} AND result IS NOT NULL GROUP BY 1");
        let answers = self.rows(&query, [kept], |row| Ok((row.get(0)?, count(row, 1)?)))?;
        for change in [
            // The CLI's own conversation still has the message, so what is left is told to a new one.
            format!(
                "UPDATE sessions SET conversation = NULL WHERE (name, agent) IN (SELECT name, agent FROM sessions WHERE {GONE})"
            ),
            format!("DELETE FROM sessions WHERE {GONE}"),
            format!("DELETE FROM items WHERE reply_to IN (SELECT id FROM items WHERE {GONE})"),
            format!("UPDATE items SET result = NULL WHERE {GONE} AND result IS NOT NULL"),
        ] {
            self.db.execute(&change, [kept])?;
        }
        Ok(Losses { sessions, answers })
    }
}
