//! A seat's tool calls: how each looks on a row, and the page that lists them beside one's output.

use super::dashboard::{Dashboard, PAGE};
use super::pages::{Page, Subject};
use crate::config::{Action, ThemeRole};
use crate::model::text;
use crate::term::TerminalSlot;
use crate::view_model::{CallState, CallSummary, Kind, Pane, PaneCall, diff};

/// The list on the page. The page's own pane holds the chosen call's output.
pub struct CallList {
    pub seat: String,
    pub chosen: usize,
    /// The revisions of the chosen call and of the newest change to any, when the page was last written.
    chosen_revision: u64,
    latest_revision: u64,
}

pub fn mark(state: CallState) -> (String, ThemeRole) {
    let role = match state {
        CallState::Running => ThemeRole::Busy,
        CallState::Ok => ThemeRole::Ok,
        CallState::Failed => ThemeRole::Error,
        CallState::Unknown => ThemeRole::Muted,
    };
    (format!("{} ", state.mark()), role)
}

/// What follows a call's title, in its colours.
pub fn figures(summary: &CallSummary) -> Vec<(String, ThemeRole)> {
    let mut words = vec![];
    if let Some(ending) = &summary.ending {
        let role = if summary.state == CallState::Failed { ThemeRole::Error } else { ThemeRole::Muted };
        words.extend([(" · ".to_owned(), ThemeRole::Muted), (ending.clone(), role)]);
    }
    if let Some((added, removed)) = summary.changes {
        words.push((" · ".to_owned(), ThemeRole::Muted));
        words.extend([(format!("+{added}"), ThemeRole::Added), (format!(" -{removed}"), ThemeRole::Removed)]);
    }
    words
}

impl Dashboard {
    pub fn call_list(&self) -> Option<&CallList> {
        self.view_state.page.as_ref()?.calls.as_ref()
    }

    /// The page on one of a seat's calls, or on its last.
    pub fn calls_page(&self, seat: &str, wanted: Option<usize>) -> Option<Page> {
        let panes = self.view_model.panes();
        let calls = &panes.get(seat)?.calls;
        let chosen = wanted.unwrap_or(usize::MAX).min(calls.len().checked_sub(1)?);
        let PaneCall { call, revision, .. } = &calls[chosen];
        let list = CallList {
            seat: seat.to_owned(),
            chosen,
            chosen_revision: *revision,
            latest_revision: latest_revision(calls),
        };
        Some(Page {
            subject: Subject::Calls,
            title: format!("Tool calls · {}", self.view_model.state().label(seat)),
            diff: None,
            source: format!("{}{}", call.diff, call.output),
            pane: detail(&calls[chosen]),
            calls: Some(list),
            records: 0,
        })
    }

    pub fn show_call(&mut self, seat: &str, number: usize) {
        self.view_state.search = None;
        self.view_state.selection = None;
        self.view_state.views.remove(PAGE);
        self.view_state.page = self.calls_page(seat, Some(number));
    }

    pub fn move_in_calls(&mut self, by: isize) {
        if let Some(CallList { seat, chosen, .. }) = self.call_list() {
            self.show_call(&seat.clone(), chosen.saturating_add_signed(by));
        }
    }

    /// Returns whether the key was the list's.
    pub fn act_in_calls(&mut self, action: Action) -> bool {
        let Some(CallList { seat, chosen, .. }) = self.call_list() else { return false };
        let seat = seat.clone();
        let chosen = *chosen;
        match action {
            Action::ScrollUp => self.move_in_calls(-1),
            Action::ScrollDown => self.move_in_calls(1),
            Action::Top => self.show_call(&seat, 0),
            Action::Bottom => self.show_call(&seat, usize::MAX),
            Action::Earlier | Action::Later => match self.failed_call(&seat, chosen, action == Action::Later) {
                Some(number) => self.show_call(&seat, number),
                None if action == Action::Later => self.tell("No later call failed."),
                None => self.tell("No earlier call failed."),
            },
            _ => return false,
        }
        true
    }

    fn failed_call(&self, seat: &str, from: usize, later: bool) -> Option<usize> {
        let panes = self.view_model.panes();
        let calls = &panes.get(seat)?.calls;
        let has_failed = |number: &usize| calls[*number].summary.state == CallState::Failed;
        if later { (from + 1..calls.len()).find(has_failed) } else { (0..from).rfind(has_failed) }
    }

    /// Keeps the page up with a turn that goes on. The choice and the place in its output stay.
    pub fn follow_calls(&mut self) {
        let Some(list) = self.call_list() else { return };
        let latest = self.view_model.panes().get(&list.seat).map(|pane| latest_revision(&pane.calls));
        if latest == Some(list.latest_revision) {
            return;
        }
        let shown = list.chosen_revision;
        self.view_state.page = self.calls_page(&list.seat, Some(list.chosen));
        if self.call_list().is_none_or(|list| list.chosen_revision != shown) {
            self.view_state.views.entry(PAGE.to_owned()).or_default().cache = Default::default();
        }
        self.stale = true;
    }
}

fn latest_revision(calls: &[PaneCall]) -> u64 {
    calls.iter().map(|call| call.revision).max().unwrap_or(0)
}

fn detail(PaneCall { call, summary, .. }: &PaneCall) -> Pane {
    let mut pane = Pane::new(false, TerminalSlot::new(Default::default()));
    pane.bookmark = Some(0);
    // The whole title, since the list has room for only its start. The reason is in the output below.
    let heading = CallSummary { title: text::printable(&call.title).into_owned(), reason: None, ..summary.clone() };
    pane.feed.push(Kind::Call(0), &heading.line());
    pane.calls.push(PaneCall { call: Default::default(), summary: heading, revision: 0 });
    diff::fill(&mut pane.feed, &call.diff);
    let output = text::printable(&call.output);
    if !output.trim().is_empty() {
        pane.feed.push(Kind::Heading, "Output");
        output.trim_end().lines().for_each(|line| pane.feed.push_joined(Kind::Output, line.to_owned(), None));
    } else if call.diff.is_empty() {
        let is_running = summary.state == CallState::Running;
        pane.feed.push(Kind::Notice, if is_running { "It is still running." } else { "No output is on record." });
    }
    pane
}
