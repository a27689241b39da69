//! What the user has told magui to remember: teams, and trust.

use std::path::Path;

use jiff::Timestamp;
use rusqlite::OptionalExtension;
use serde::Serialize;

use super::Store;
use crate::model::{Context, Result};

#[derive(Clone, Serialize)]
pub struct Team {
    pub name: String,
    pub members: Vec<String>,
    pub moderator: Option<String>,
    pub created: Timestamp,
}

impl Store {
    pub fn teams(&self) -> Result<Vec<Team>> {
        let teams = self.rows("SELECT name, members, lead, created FROM teams ORDER BY name", [], |row| {
            let (name, members, moderator, created): (_, String, _, _) = row.try_into()?;
            let members = members.lines().map(str::to_owned).collect();
            Ok(Team { name, members, moderator, created: Timestamp::from_millisecond(created).unwrap_or_default() })
        });
        teams.cannot("read the teams")
    }

    /// Returns false, and changes nothing, if the name is taken and `replace` is not set.
    pub fn save_team(&self, team: &Team, replace: bool) -> Result<bool> {
        let insert = format!("INSERT OR {} INTO teams VALUES (?, ?, ?, ?)", if replace { "REPLACE" } else { "IGNORE" });
        let saved = self
            .db
            .execute(&insert, (&team.name, team.members.join("\n"), &team.moderator, team.created.as_millisecond()));
        saved.map(|rows| rows > 0).cannot("save the team")
    }

    pub fn remove_team(&self, name: &str) -> Result<()> {
        let deletions = ["DELETE FROM items WHERE team = ?", "DELETE FROM teams WHERE name = ?"];
        deletions.into_iter().try_for_each(|delete| self.db.execute(delete, [name]).map(drop)).cannot("remove the team")
    }

    pub fn trusts(&self, file: &Path, digest: &str) -> Result<bool> {
        let found = self.db.query_row(
            "SELECT 1 FROM trust WHERE path = ? AND digest = ?",
            (file.to_string_lossy(), digest),
            |_| Ok(()),
        );
        found.optional().map(|found| found.is_some()).cannot("look up what is trusted")
    }

    /// With no digest, withdraws the trust.
    pub fn trust(&self, file: &Path, digest: Option<&str>) -> Result<()> {
        let changed = match digest {
            Some(digest) => {
                self.db.execute("INSERT OR REPLACE INTO trust VALUES (?, ?)", (file.to_string_lossy(), digest))
            }
            None => self.db.execute("DELETE FROM trust WHERE path = ?", [file.to_string_lossy()]),
        };
        changed.map(drop).cannot("record what is trusted")
    }
}
