//! Reading the diff, and reading it again as the run goes on. git and the parsing run off the dashboard's task.

use std::rc::Rc;
use std::time::{Duration, Instant};

use crossterm::event::Event;

use super::DiffView;
use crate::blocking::unblock;
use crate::config::Action;
use crate::model::Result;
use crate::tui::dashboard::Dashboard;
use crate::view_model::patch::Patch;
use crate::workflow::code::changes::{Changes, Source, Version};

/// In mid-turn the files are read again after this long, or after several times as long as reading them took.
const MIN_PAUSE: Duration = Duration::from_millis(900);

struct Request {
    source: Source,
    /// It is `None` if it has yet to be looked up.
    last_look: Option<Option<String>>,
    news_only: bool,
    shown: Rc<Patch>,
}

struct Reply {
    version: Version,
    patch: Rc<Patch>,
    last_look: Option<String>,
    has_news: bool,
}

impl Dashboard {
    fn sources(&self) -> Vec<Source> {
        let open_turns = self.view_model.open_turns();
        self.changes().sources(&self.view_model.state(), |seat| open_turns.get(seat).cloned())
    }

    /// Starts on the work of the table's chosen row, or else of the focused seat, or else on the newest.
    pub fn new_diff(&self) -> Option<DiffView> {
        let mut sources = self.sources();
        sources.retain(|source| source.is_current);
        let of_row = self.chosen_row(&self.view_model.state()).and_then(|row| Some(row.diff.as_ref()?.seat.clone()));
        let focus = Some(self.focused_seat());
        let wanted = sources.into_iter().min_by_key(|source| {
            (!source.is_mid_turn(), of_row.is_none() || source.seat != of_row, source.seat != focus)
        })?;
        let mut view = DiffView { title: wanted.title, seat: wanted.seat, ..DiffView::default() };
        view.reading.is_wanted = true;
        Some(view)
    }

    /// Goes on to another seat's work, or to the whole.
    pub(super) fn next_source(&mut self, by: isize) {
        let mut sources = self.sources();
        let count = sources.len();
        if count < 2 {
            return self.tell("There is no other work to show.");
        }
        let Some(view) = self.diff_mut() else { return };
        let shown = sources.iter().position(|source| source.seat == view.seat).unwrap_or(0);
        let next = sources.swap_remove((shown + count).saturating_add_signed(by) % count);
        *view = DiffView { title: next.title, seat: next.seat, ..DiffView::default() };
        view.reading.is_wanted = true;
    }

    pub(super) fn toggle_news(&mut self) {
        let Some(view) = self.diff_mut() else { return };
        if view.version.as_ref().is_some_and(|version| version.commits.is_none()) {
            return self.tell("This diff has no commit, so it cannot be compared with an earlier one.");
        }
        if view.last_look.is_none() {
            // What comes from now on is news.
            view.last_look = view.version.as_ref().and_then(|version| Some(version.commits.as_ref()?.to.clone()));
        }
        view.shows_news_only = !view.shows_news_only;
        view.cursor.anchor = None;
        view.reading.is_wanted = true;
    }

    /// Starts a reading if the page may be out of date.
    pub fn follow_diff(&mut self) {
        let records = self.view_model.records().len();
        let Some(view) = self.diff().filter(|view| view.reading.under_way.is_none() && !self.is_choosing_lines())
        else {
            return;
        };
        let is_due = view.reading.is_wanted || view.reading.next_due.is_some_and(|due| due <= Instant::now());
        if !is_due && view.reading.records == records {
            return;
        }
        let mut sources = self.sources();
        let count = sources.len();
        let number = self.view_state.review.readings + 1;
        let changes = self.changes();
        let Some(view) = self.diff_mut().filter(|_| count > 0) else { return };
        let source = sources.swap_remove(sources.iter().position(|source| source.seat == view.seat).unwrap_or(0));
        let fingerprint = source.fingerprint().map(|(name, size)| (name.to_owned(), size));
        view.sources = count;
        view.reading.records = records;
        if !is_due && view.reading.fingerprint == fingerprint {
            return;
        }
        view.reading.fingerprint = fingerprint;
        view.reading.is_wanted = false;
        view.reading.under_way = Some(number);
        view.is_mid_turn = source.is_mid_turn();
        view.title.clone_from(&source.title);
        let last_look = view.version.is_some().then(|| view.last_look.clone());
        let request = Request { source, last_look, news_only: view.shows_news_only, shown: Rc::clone(&view.patch) };
        let since = Instant::now();
        self.view_state.review.readings = number;
        self.jobs.start(read(changes, request), move |dashboard, reply| dashboard.show_reading(number, since, reply));
    }

    /// Keys wait for a diff that is being opened, since the letters of a comment would otherwise act as keys.
    /// Returns whether this one does.
    pub fn holds_for_diff(&mut self, event: &Event) -> bool {
        let action = event.as_key_event().and_then(|key| self.settings.keymap.action(key.into()));
        let Some(view) = self.diff_mut() else { return false };
        let is_opening = view.version.is_none() && (view.reading.is_wanted || view.reading.under_way.is_some());
        let is_way_out = match action {
            Some(Action::Cancel) => true,
            Some(Action::Leave | Action::Detach) => view.typed_ahead.is_empty(),
            _ => false,
        };
        if is_opening && !is_way_out {
            view.typed_ahead.push(event.clone());
        }
        is_opening && !is_way_out
    }

    /// The lines must stay as they are while the user selects some, or writes about them.
    fn is_choosing_lines(&self) -> bool {
        self.view_state.review.is_editing
            || self.view_state.overlay.is_some()
            || self.diff().is_some_and(|view| view.cursor.anchor.is_some())
    }

    fn show_reading(&mut self, number: usize, since: Instant, reply: Result<Reply>) {
        let must_wait = self.is_choosing_lines();
        let Some(view) = self.diff_mut().filter(|view| view.reading.under_way == Some(number)) else { return };
        view.reading.under_way = None;
        view.reading.next_due = view.is_mid_turn.then(|| Instant::now() + MIN_PAUSE.max(since.elapsed() * 4));
        let typed_ahead = std::mem::take(&mut view.typed_ahead);
        let reply = match reply {
            Ok(_) if must_wait && view.version.is_some() => return view.reading.is_wanted = true,
            Ok(reply) => reply,
            Err(error) => {
                view.shows_news_only = false;
                if view.version.is_none() && !view.is_mid_turn {
                    self.view_state.page = None;
                }
                return self.tell(format!("The changes cannot be read: {}.", error.message));
            }
        };
        if !Rc::ptr_eq(&view.patch, &reply.patch) {
            view.cursor.carry_over(&view.patch, &reply.patch);
            view.patch = reply.patch;
        }
        view.last_look = reply.last_look;
        view.has_news = reply.has_news;
        if view.version.replace(reply.version.clone()).is_none_or(|before| before != reply.version) {
            let changes = self.changes();
            // A run in a folder that cannot be written to can still be read.
            self.jobs.start(async move { _ = changes.record_look(&reply.version).await }, |_, ()| {});
        }
        typed_ahead.into_iter().for_each(|event| self.take(event));
    }
}

async fn read(changes: Changes, Request { source, last_look, news_only, shown }: Request) -> Result<Reply> {
    let last_look = match last_look {
        Some(known) => known,
        None => changes.last_look(source.seat.as_deref()).await.unwrap_or_default(),
    };
    let (version, mut text) = changes.read(source).await?;
    let mut has_news = false;
    if let Some(seen) = &last_look {
        has_news = changes.differs(seen, &version).await;
        if news_only {
            text = changes.since(seen, &version).await?;
        }
    }
    let patch = if text == shown.source { shown } else { Rc::new(unblock(move || Patch::parse(text)).await) };
    Ok(Reply { version, patch, last_look, has_news })
}
