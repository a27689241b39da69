//! Named conversations, which carry on from one run to the next.

use jiff::Timestamp;
use rusqlite::params;

use super::Store;
use crate::model::{Context, Result};

/// One message of a session, with its answer.
pub struct Said {
    pub run: String,
    /// Where the agent was, and what it could do there.
    pub place: String,
    pub prompt: String,
    pub answer: String,
    pub conversation: Option<String>,
}

impl Store {
    /// Oldest first.
    pub fn session(&self, name: &str, agent: &str) -> Result<Vec<Said>> {
        let query =
            "SELECT run, place, prompt, answer, conversation FROM sessions WHERE name = ? AND agent = ? ORDER BY rowid";
        let said = self.rows(query, (name, agent), |row| {
            let (run, place, prompt, answer, conversation) = row.try_into()?;
            Ok(Said { run, place, prompt, answer, conversation })
        });

        said.cannot("read the session")
    }

    /// A run adds to a session once, however often it is resumed.
    pub fn add_to_session(&self, name: &str, agent: &str, said: &Said) -> Result<()> {
        let row = params![name, agent, said.run, said.place, said.prompt, said.answer, said.conversation];
        self.db
            .execute("INSERT OR IGNORE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            .map(drop)
            .cannot("save the session")
    }

    /// The runs of each session that has had a message since then.
    pub fn runs_of_sessions_used_since(&self, since: Timestamp) -> Result<Vec<String>> {
        let query = "SELECT run FROM sessions WHERE (name, agent) IN \
            (SELECT name, agent FROM sessions JOIN runs ON id = run WHERE created >= ?)";
        self.rows(query, [since.as_millisecond()], |row| row.get(0)).cannot("read the sessions")
    }

    /// Forgets the CLI's ids for the conversation, but for one that this run has added.
    pub fn forget_conversation(&self, name: &str, agent: &str, run: &str) -> Result<()> {
        let update = "UPDATE sessions SET conversation = NULL WHERE name = ? AND agent = ? AND run != ?";
        self.db.execute(update, (name, agent, run)).map(drop).cannot("save the session")
    }

    pub fn forget_session(&self, name: &str, agent: &str) -> Result<()> {
        let forgotten = self.db.execute("DELETE FROM sessions WHERE name = ? AND agent = ?", (name, agent));
        forgotten.map(drop).cannot("clear the session")
    }
}
