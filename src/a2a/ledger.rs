//! The tasks of one server, in a file that it alone has open.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, Params, params};

use super::task::Task;
use crate::model::a2a::State;
use crate::model::{Context, Error, Result};

/// A commit then survives a crash of magui without waiting for the disk, and the lock keeps out a second server.
const SCHEMA: &str = "
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS tasks (
        id TEXT PRIMARY KEY, endpoint TEXT NOT NULL, context TEXT NOT NULL, state TEXT NOT NULL,
        updated INTEGER NOT NULL, task TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS tasks_by_time ON tasks (updated, id);
    CREATE INDEX IF NOT EXISTS tasks_by_context ON tasks (context);";
const FILTER: &str =
    "?1 IN ('', endpoint) AND (?2 IS NULL OR context = ?2) AND (?3 IS NULL OR state = ?3) AND updated >= ?4";

pub struct Ledger(Connection);

/// Times are in microseconds.
pub struct Filter<'a> {
    /// The team's, which is empty, sees every task.
    pub endpoint: &'a str,
    pub context: Option<&'a str>,
    pub state: Option<State>,
    pub since: i64,
    /// The time and id of the last task of the page before.
    pub after: (i64, &'a str),
    pub size: u32,
}

impl Ledger {
    pub fn open(path: &Path) -> Result<Self> {
        let opening = format!("open {}", path.display());
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path)).cannot(&opening)?;
        let db = Connection::open(path).cannot(&opening)?;
        match db.busy_timeout(Duration::from_secs(1)).and_then(|()| db.execute_batch(SCHEMA)) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                Err(Error::usage("this team is being served from this folder already")
                    .hint("end that `magui serve`, or serve another --team or folder"))
            }
            made => made.map(|()| Self(db)).cannot(&opening),
        }
    }

    pub fn save(&self, task: &Task) -> Result<()> {
        let json = serde_json::to_string(task).cannot("store the task")?;
        let row =
            params![task.id, task.endpoint, task.context, task.state.to_string(), task.updated.as_microsecond(), json];
        let upsert = "INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET state = ?4, updated = ?5, task = ?6";
        self.0.prepare_cached(upsert).and_then(|mut upsert| upsert.execute(row)).map(drop).cannot("store the task")
    }

    pub fn get(&self, id: &str) -> Result<Option<Task>> {
        Ok(self.select("id = ?", [id])?.pop())
    }

    /// In the order in which they came.
    pub fn under_way(&self) -> Result<Vec<Task>> {
        self.select("state IN ('submitted', 'working') ORDER BY rowid", [])
    }

    /// The latest first.
    pub fn completed_in(&self, endpoint: &str, context: &str, most: u32) -> Result<Vec<Task>> {
        self.select(
            "endpoint = ? AND context = ? AND state = 'completed' ORDER BY rowid DESC LIMIT ?",
            (endpoint, context, most),
        )
    }

    /// A page, the latest first, and how many there are on all pages.
    pub fn list(&self, Filter { endpoint, context, state, since, after, size }: Filter) -> Result<(Vec<Task>, u32)> {
        let state = state.map(|state| state.to_string());
        let count = format!("SELECT count(*) FROM tasks WHERE {FILTER}");
        let total = self.0.query_row(&count, (endpoint, context, &state, since), |row| row.get(0));
        let page = format!("{FILTER} AND (updated, id) < (?5, ?6) ORDER BY updated DESC, id DESC LIMIT ?7");
        let page = self.select(&page, (endpoint, context, &state, since, after.0, after.1, size))?;
        Ok((page, total.cannot("count the tasks")?))
    }

    fn select(&self, condition: &str, params: impl Params) -> Result<Vec<Task>> {
        let mut query =
            self.0.prepare_cached(&format!("SELECT task FROM tasks WHERE {condition}")).cannot("read the tasks")?;
        let rows = query.query_map(params, |row| row.get::<_, String>(0)).cannot("read the tasks")?;
        rows.map(|json| serde_json::from_str(&json.cannot("read a task")?).cannot("read a task")).collect()
    }
}
