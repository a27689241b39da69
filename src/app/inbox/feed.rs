//! The thread behind an inbox. It sleeps until it is told of a run, and then reads what that run's journal has gained.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::watch;

use super::{Entries, Entry, Preview};
use crate::app::is_under_way;
use crate::journal::{Changed, JournalTail, Listener, RunFolder, Runs};
use crate::model::{Context, Event, Gate, News, Pause, Result, RunSpec, RunState, Status};
use crate::store::{RunSummary, Store};
use crate::workflow::follow_up;

/// Changes that come sooner than this after the last are taken together.
const MIN_INTERVAL: Duration = Duration::from_millis(20);
/// More than any screen shows.
const MAX_NEWS_BYTES: usize = 12_000;
const WAITER_STACK_BYTES: usize = 128 << 10;

pub(super) struct Feed {
    state_dir: PathBuf,
    listener: Listener,
    publisher: watch::Sender<Option<Result<Entries>>>,
    /// Always in their order, so that sorting after a change is quick.
    entries: Vec<Arc<Entry>>,
    /// The runs that are live.
    followed: HashMap<String, Followed>,
    /// The runs for whose host's end a thread waits.
    awaited: Arc<Mutex<HashSet<String>>>,
}

impl Feed {
    pub fn new(state_dir: &Path, listener: Listener, publisher: watch::Sender<Option<Result<Entries>>>) -> Self {
        Self {
            state_dir: state_dir.to_owned(),
            listener,
            publisher,
            entries: vec![],
            followed: HashMap::new(),
            awaited: Arc::default(),
        }
    }

    pub fn run(mut self) {
        if let Err(error) = self.follow() {
            self.publisher.send_replace(Some(Err(error)));
        }
    }

    fn follow(&mut self) -> Result<()> {
        let mut changed = Changed::Unknown;
        while !self.publisher.is_closed() {
            let is_new = match changed {
                Changed::Unknown => self.read_all().map(|()| true)?,
                Changed::Runs(runs) => runs.iter().filter(|run| self.read(run)).count() > 0,
            };
            if is_new {
                self.entries.sort_by_key(|entry| (entry.group, Reverse(entry.summary.created)));
                self.publisher.send_replace(Some(Ok(self.entries.as_slice().into())));
            }
            std::thread::sleep(MIN_INTERVAL);
            changed = self.listener.wait().cannot("hear of changes to runs")?;
        }
        Ok(())
    }

    fn folder(&self, run: &str) -> RunFolder {
        Runs::in_state_dir(&self.state_dir).folder(run)
    }

    fn read_all(&mut self) -> Result<()> {
        let mut entries = vec![];
        for summary in Store::open(&self.state_dir)?.runs()? {
            let folder = self.folder(&summary.run);
            // If its host is gone already, the wait ends at once and the run is read again.
            if is_under_way(&summary) {
                self.await_end_of_host(&summary.run);
            }
            entries.push(Arc::new(Entry::new(summary, &folder, None)));
        }
        self.entries = entries;
        self.followed.clear();
        Ok(())
    }

    /// Returns whether its entry has changed.
    fn read(&mut self, run: &str) -> bool {
        let place = self.entries.iter().position(|entry| entry.summary.run == run);
        match (self.entry(run), place) {
            (Ok(entry), Some(place)) if entry == *self.entries[place] => return false,
            (Ok(entry), Some(place)) => self.entries[place] = Arc::new(entry),
            (Ok(entry), None) => self.entries.push(Arc::new(entry)),
            // It was removed, or it cannot be read, which `magui show` explains.
            (Err(_), Some(place)) => _ = self.entries.remove(place),
            (Err(_), None) => return false,
        }
        true
    }

    fn entry(&mut self, run: &str) -> Result<Entry> {
        let folder = self.folder(run);
        // Asked on both sides of the read, since a host may start or finish meanwhile.
        let had_host = folder.has_host();
        let mut followed = match self.followed.remove(run) {
            Some(followed) if !followed.tail.is_stale() => followed,
            _ => Followed::new(&folder)?,
        };
        followed.catch_up()?;
        if !had_host && !folder.has_host() {
            followed.state.abandon();
        }
        let summary = RunSummary::of(run, &followed.spec, &followed.state);
        let entry = Entry::new(summary, &folder, Some(followed.preview()));
        if followed.state.is_live() {
            self.followed.insert(run.to_owned(), followed);
            self.await_end_of_host(run);
        }
        Ok(entry)
    }

    /// A host that is killed announces nothing, but its lock comes free.
    fn await_end_of_host(&self, run: &str) {
        if !self.awaited.lock().unwrap_or_else(PoisonError::into_inner).insert(run.to_owned()) {
            return;
        }
        let awaited = Arc::clone(&self.awaited);
        let address = self.listener.address.clone();
        let folder = self.folder(run);
        let run = run.to_owned();
        let _ = std::thread::Builder::new().stack_size(WAITER_STACK_BYTES).spawn(move || {
            let _ = folder.outlive_host();
            awaited.lock().unwrap_or_else(PoisonError::into_inner).remove(&run);
            address.tell(&run);
        });
    }
}

/// A run, as far as its journal has been read.
struct Followed {
    spec: RunSpec,
    tail: JournalTail,
    state: RunState,
    news: News,
    /// The gate at which it last let its host go.
    left_at: Option<Gate>,
}

impl Followed {
    fn new(folder: &RunFolder) -> Result<Self> {
        let spec = folder.spec()?;
        let tail = JournalTail::new(folder, &spec);
        Ok(Self { spec, tail, state: RunState::default(), news: News::default(), left_at: None })
    }

    fn catch_up(&mut self) -> Result<()> {
        for record in self.tail.read_new()? {
            if record.event == Event::Paused(Pause::Idle) {
                self.left_at = self.state.gates.first().cloned();
            }
            self.news.apply(&record);
            self.state.apply(&record);
        }
        Ok(())
    }

    fn news(&self, gate: Option<&Gate>) -> String {
        let state = &self.state;
        let is_about_table =
            gate.is_some_and(|gate| gate.kind.takes_row_actions()) && state.steps_before_table == state.steps.len();
        match (&state.outcome, &state.table) {
            (Some(outcome), _) if !outcome.report.is_empty() => without_title(&outcome.report).to_owned(),
            (_, Some(table)) if is_about_table && !table.rows.is_empty() => table.markdown(),
            _ => self.news.prose(state),
        }
    }

    fn preview(&self) -> Preview {
        let Self { spec, state, .. } = self;
        let gate = if state.paused == Some(Pause::Idle) { self.left_at.as_ref() } else { state.gates.first() };
        let mut news = self.news(gate);
        news.truncate(news.floor_char_boundary(MAX_NEWS_BYTES));
        let takes_text = match (&state.outcome, gate) {
            (Some(outcome), _) => follow_up::check(spec, state, outcome).is_ok(),
            (None, Some(gate)) => gate.steerable,
            (None, None) => state.is_live() && state.takes_steers(),
        };
        Preview {
            gate: gate.cloned(),
            needs: state.pane_needs().map(|(seat, need)| format!("{} needs you to {need}.", seat.name)).collect(),
            progress: (state.status() == Status::Running && !state.free_panes).then(|| state.progress()),
            wait: state.wait_in_words(),
            error: state.outcome.as_ref().and_then(|outcome| outcome.error.clone()),
            news,
            is_live: state.is_live(),
            takes_text,
        }
    }
}

/// A preview has the run's title on its frame already.
fn without_title(report: &str) -> &str {
    match report.split_once('\n') {
        Some((first, rest)) if first.starts_with("# ") => rest.trim_start_matches('\n'),
        _ => report,
    }
}
