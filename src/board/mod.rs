//! What a run has to show: its state, and a pane of text for each seat.

pub mod diff;
mod feed;
mod pane;

use std::cell::{Ref, RefCell};

use indexmap::IndexMap;
use tokio::sync::watch;

pub use feed::{Block, Feed, Kind};
pub use pane::{Doing, Pane};

use crate::model::{Activity, Event, Note, Record, RunSpec, RunState, Seat};
use crate::term::Mount;

pub struct Board {
    pub spec: RunSpec,
    state: RefCell<RunState>,
    records: RefCell<Vec<Record>>,
    panes: RefCell<IndexMap<String, Pane>>,
    recorded: watch::Sender<()>,
    shown: watch::Sender<()>,
}

impl Board {
    pub fn new(spec: RunSpec, records: Vec<Record>) -> Self {
        let (state, panes) = Default::default();
        let (recorded, shown) = Default::default();
        let board = Self { spec, state, records: RefCell::default(), panes, recorded, shown };
        records.into_iter().for_each(|record| board.apply(record));
        board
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

    /// For a board with no host behind it.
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
            pane.mount.set(None);
        });
    }

    fn with_pane(&self, seat: &str, change: impl FnOnce(&mut Pane)) {
        self.panes.borrow_mut().get_mut(seat).map(change);
    }

    fn show_event(&self, event: &Event) {
        let state = self.state();
        // A workflow with no moderator speaks in its first pane.
        let chair = state.seats.get_key_value(Seat::MODERATOR).or(state.seats.first()).map_or("", |(id, _)| id);
        let tell = |kind, text: &str| self.with_pane(chair, |pane| pane.tell(kind, text));
        let helped = |seat: &str| state.seats.get(seat).and_then(|held| held.seat.helps.as_deref());
        let title = |step: &str| state.steps.get(step).map_or("", |step| &step.step.title);
        match event {
            Event::Seated(seat) if seat.helps.is_none() => {
                let mut panes = self.panes.borrow_mut();
                match panes.get_mut(&seat.id) {
                    Some(_) if state.free_panes => {}
                    Some(pane) => pane.tell(Kind::Notice, &format!("{} takes this seat.", seat.name)),
                    None => {
                        let mut pane = Pane::new(seat.is_moderator(), Mount::new(self.shown.clone()));
                        // Notes on the roster come before there is a pane to put them in.
                        state
                            .warnings
                            .iter()
                            .filter(|_| panes.is_empty())
                            .for_each(|warning| pane.tell(Kind::Warning, warning));
                        panes.insert(seat.id.clone(), pane);
                    }
                }
            }
            Event::CallStarted { step, seat } if let Some(team) = helped(seat) => {
                self.with_pane(team, |pane| pane.head(step, title(step)))
            }
            Event::CallEnded(turn) if let Some(team) = helped(&turn.seat) => {
                let how = turn
                    .failure
                    .as_ref()
                    .map_or("drafted an answer".to_owned(), |failure| format!("failed: {failure}"));
                self.with_pane(team, |pane| {
                    pane.tell(Kind::Tool, &format!("Copy {} {how}", turn.seat.rsplit('/').next().unwrap_or_default()))
                });
            }
            Event::CallStarted { step, seat } => self.with_pane(seat, |pane| pane.begin(step, title(step))),
            Event::CallEnded(turn) => self.with_pane(&turn.seat, |pane| pane.end(turn, title(&turn.step))),
            Event::ExecutionStarted { title, command } => self.with_pane(Seat::TESTS, |pane| {
                pane.feed.push(Kind::Heading, title);
                pane.feed.push(Kind::Tool, command);
            }),
            Event::Executed { execution, .. } => self.with_pane(Seat::TESTS, |pane| {
                execution.output.lines().for_each(|line| pane.feed.push_joined(Kind::Console, line.to_owned(), None));
                let kind = if execution.passed() { Kind::Notice } else { Kind::Failure };
                pane.feed.push(kind, &format!("It {}.", execution.verdict()));
            }),
            Event::Noted { note: Note::Standings(entrants), .. } => {
                entrants.iter().for_each(|entrant| self.with_pane(&entrant.seat, |pane| pane.show_diff(&entrant.diff)))
            }
            // A question that follows a diff is about it.
            Event::GateOpened(_)
                if let Some(Record { event: Event::Noted { note: Note::Diff { patch, .. }, .. }, .. }) =
                    self.records().last() =>
            {
                self.with_pane(chair, |pane| pane.show_diff(patch))
            }
            Event::Unseated { seat } => _ = self.panes.borrow_mut().shift_remove(seat),
            Event::HandedBack { seat, .. } => {
                self.with_pane(seat, |pane| pane.tell(Kind::Notice, "You took this seat over, and handed it back."))
            }
            Event::Noted { note: Note::Message { seat, text }, .. } => {
                self.with_pane(seat, |pane| pane.tell(Kind::Steer, &format!("You: {text}")))
            }
            Event::Forked { from } => tell(Kind::Notice, &format!("Forked here from run {from}.")),
            Event::Steered(steer) => {
                let to = steer.to.as_ref().map(|seat| format!(" to {}", state.label(seat))).unwrap_or_default();
                tell(Kind::Steer, &format!("You{to}: {}", steer.text));
            }
            Event::Noted { note: Note::Say { title, markdown }, .. } => {
                self.with_pane(chair, |pane| pane.say(title, markdown))
            }
            Event::Noted { note: Note::Sent(sent), .. } => {
                let files =
                    sent.files.iter().filter_map(|file| file.file_name()).map(|name| format!(" [{}]", name.display()));
                tell(Kind::Notice, &format!("Sent to the room: {}{}", sent.text, files.collect::<String>()));
            }
            Event::Noted { note: Note::Warning(warning), .. } => tell(Kind::Warning, warning),
            Event::Finished(outcome) => {
                if let Some(error) = &outcome.error {
                    self.with_pane(chair, |pane| pane.say("The run ended early", ""));
                    tell(Kind::Failure, &error.message);
                    error.hint.iter().for_each(|hint| tell(Kind::Notice, hint));
                }
            }
            _ => {}
        }
    }
}
