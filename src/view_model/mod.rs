//! What a run has to show: its state, and a pane of text for each seat.

mod attention;
pub mod diff;
mod events;
mod feed;
pub mod markdown;
mod open_turn;
mod pane;
pub mod patch;
mod report;
mod tool_calls;

use std::cell::{Ref, RefCell};

use indexmap::IndexMap;
use tokio::sync::watch;

pub use attention::Attention;
pub use feed::{Block, Feed, Kind};
pub use open_turn::OpenTurn;
pub use pane::{Doing, Pane, PaneCall};
pub use tool_calls::{CallState, CallSummary, failed_calls};

use crate::model::{Activity, Record, RunSpec, RunState};

pub struct ViewModel {
    pub spec: RunSpec,
    state: RefCell<RunState>,
    records: RefCell<Vec<Record>>,
    panes: RefCell<IndexMap<String, Pane>>,
    open_turns: RefCell<IndexMap<String, OpenTurn>>,
    recorded: watch::Sender<()>,
    shown: watch::Sender<()>,
}

impl ViewModel {
    pub fn new(spec: RunSpec, records: Vec<Record>) -> Self {
        let view_model = Self {
            spec,
            state: RefCell::default(),
            records: RefCell::default(),
            panes: RefCell::default(),
            open_turns: RefCell::default(),
            recorded: watch::Sender::default(),
            shown: watch::Sender::default(),
        };
        records.into_iter().for_each(|record| view_model.apply(record));
        view_model
    }

    pub fn state(&self) -> Ref<'_, RunState> {
        self.state.borrow()
    }

    pub fn records(&self) -> Ref<'_, Vec<Record>> {
        self.records.borrow()
    }

    pub fn panes(&self) -> Ref<'_, IndexMap<String, Pane>> {
        self.panes.borrow()
    }

    /// Wakes on every record.
    pub fn watch_records(&self) -> watch::Receiver<()> {
        self.recorded.subscribe()
    }

    /// Wakes on anything that can be seen.
    pub fn watch_all(&self) -> watch::Receiver<()> {
        self.shown.subscribe()
    }

    pub async fn until<T>(&self, found: impl Fn(&RunState) -> Option<T>) -> T {
        let mut changes = self.watch_records();
        loop {
            if let Some(value) = found(&self.state()) {
                return value;
            }
            let _ = changes.changed().await;
        }
    }

    /// For a view model with no host behind it.
    pub fn abandon(&self) {
        self.state.borrow_mut().abandon();
    }

    pub fn apply(&self, record: Record) {
        self.state.borrow_mut().apply(&record);
        self.show_event(&record.event);
        self.records.borrow_mut().push(record);
        self.recorded.send_replace(());
        self.shown.send_replace(());
    }

    pub fn show(&self, seat: &str, activity: &Activity) {
        self.with_pane(seat, |pane| pane.show(activity));
        self.shown.send_replace(());
    }

    pub fn fail(&self, seat: &str, reason: &str) {
        self.with_pane(seat, |pane| {
            pane.tell(Kind::Failure, reason);
            pane.slot.set(None);
        });
    }

    fn with_pane(&self, seat: &str, change: impl FnOnce(&mut Pane)) {
        self.panes.borrow_mut().get_mut(seat).map(change);
    }
}
