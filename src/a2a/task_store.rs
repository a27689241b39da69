//! The tasks of one server, in a file of its own.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use rusqlite::{Connection, Params, params};
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;

use super::task::Task;
use crate::blocking::unblock;
use crate::model::a2a::State;
use crate::model::{Context, Error, Result, format};
use crate::store::served::{FOLDER, UNDER_WAY, connect};

const FILTER: &str =
    "?1 IN ('', endpoint) AND (?2 IS NULL OR context = ?2) AND (?3 IS NULL OR state = ?3) AND updated >= ?4";

type Job = Box<dyn FnOnce(&TaskFile) + Send>;

/// SQLite may wait for `magui rm`, so a thread of its own makes the calls, in the order in which they were asked for.
pub struct TaskStore {
    jobs: Option<mpsc::Sender<Job>>,
    thread: Option<JoinHandle<()>>,
}

pub struct TaskFile {
    db: Connection,
    /// Keeps out a second server.
    _lock: File,
}

/// Times are in microseconds.
pub struct Filter {
    /// The team's, which is empty, sees every task.
    pub endpoint: String,
    pub context: Option<String>,
    pub state: Option<State>,
    pub since: i64,
    /// The time and id of the last task of the page before.
    pub after: (i64, String),
    pub size: u32,
}

impl TaskStore {
    /// There is one for each team in each working folder.
    pub async fn open(state_dir: &Path, dir: &Path, team: &str) -> Result<Self> {
        let scope = Sha256::digest(format!("{}\0{}", dir.display(), team.to_lowercase()));
        let folder = state_dir.join(FOLDER);
        let name = format::hex(&scope[..8]) + ".db";
        let file = unblock(move || TaskFile::open(&folder, &name)).await?;
        let (jobs, queue) = mpsc::channel::<Job>();
        let work = move || queue.into_iter().for_each(|job| job(&file));
        let thread = thread::Builder::new().spawn(work).cannot("open the tasks")?;
        Ok(Self { jobs: Some(jobs), thread: Some(thread) })
    }

    /// The work is queued at once, and is done even if the future is dropped.
    pub fn call<T, W>(&self, work: W) -> impl Future<Output = Result<T>> + use<T, W>
    where
        T: Send + 'static,
        W: FnOnce(&TaskFile) -> Result<T> + Send + 'static,
    {
        let (reply, replied) = oneshot::channel();
        if let Some(jobs) = &self.jobs {
            let _ = jobs.send(Box::new(move |file| _ = reply.send(work(file))));
        }
        async { replied.await.cannot("reach the stored tasks")? }
    }

    pub fn save(&self, task: &Task) -> impl Future<Output = Result<()>> + use<> {
        let task = task.clone();
        self.call(move |file| file.save(&task))
    }
}

/// What is queued is stored before the server ends.
impl Drop for TaskStore {
    fn drop(&mut self) {
        self.jobs = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl TaskFile {
    fn open(folder: &Path, name: &str) -> Result<Self> {
        let path = folder.join(name);
        let opening = format!("open {}", path.display());
        DirBuilder::new().recursive(true).mode(0o700).create(folder).cannot(&opening)?;
        let lock = File::create(path.with_extension("lock")).cannot(&opening)?;
        if lock.try_lock().is_err() {
            return Err(Error::usage("this team is being served from this folder already")
                .hint("end that `magui serve`, or serve another --team or folder"));
        }
        Ok(Self { db: connect(&path).cannot(&opening)?, _lock: lock })
    }

    fn save(&self, task: &Task) -> Result<()> {
        let json = serde_json::to_string(task).cannot("store the task")?;
        let row =
            params![task.id, task.endpoint, task.context, task.state.to_string(), task.updated.as_microsecond(), json];
        let upsert = "INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET state = ?4, updated = ?5, task = ?6";
        self.db.prepare_cached(upsert).and_then(|mut upsert| upsert.execute(row)).map(drop).cannot("store the task")
    }

    pub fn get(&self, id: &str) -> Result<Option<Task>> {
        Ok(self.select("id = ?", [id])?.pop())
    }

    /// In the order in which they came.
    pub fn under_way(&self) -> Result<Vec<Task>> {
        self.select(&format!("{UNDER_WAY} ORDER BY rowid"), [])
    }

    /// The ids of the tasks that are not under way, but for the `kept` latest of them.
    pub fn all_but_latest(&self, kept: u32) -> Result<Vec<String>> {
        let query =
            format!("SELECT id FROM tasks WHERE NOT {UNDER_WAY} ORDER BY updated DESC, id DESC LIMIT -1 OFFSET ?");
        let mut query = self.db.prepare_cached(&query).cannot("read the tasks")?;
        query.query_map([kept], |row| row.get(0)).and_then(Iterator::collect).cannot("read the tasks")
    }

    /// Returns whether the task had a run.
    pub fn remove(&self, id: &str) -> Result<bool> {
        let removed =
            self.db.query_row("DELETE FROM tasks WHERE id = ? RETURNING task ->> 'has_run'", [id], |row| row.get(0));
        removed.cannot("delete a task")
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
        let total = self.db.query_row(&count, (&endpoint, &context, &state, since), |row| row.get(0));
        let page = format!("{FILTER} AND (updated, id) < (?5, ?6) ORDER BY updated DESC, id DESC LIMIT ?7");
        let page = self.select(&page, (&endpoint, &context, &state, since, after.0, after.1, size))?;
        Ok((page, total.cannot("count the tasks")?))
    }

    fn select(&self, condition: &str, params: impl Params) -> Result<Vec<Task>> {
        let mut query =
            self.db.prepare_cached(&format!("SELECT task FROM tasks WHERE {condition}")).cannot("read the tasks")?;
        let rows = query.query_map(params, |row| row.get::<_, String>(0)).cannot("read the tasks")?;
        rows.map(|json| serde_json::from_str(&json.cannot("read a task")?).cannot("read a task")).collect()
    }
}
