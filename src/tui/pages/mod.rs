//! Long reading, shown in place of the panes: the keys, the event log, the positions, a diff, tool calls.

mod log;

use strum::IntoEnumIterator;

use super::calls::CallList;
use super::dashboard::{Dashboard, PAGE};
use super::diff::DiffView;
use super::view::Scroll;
use crate::config::{Action, Keymap};
use crate::model::{RunState, text};
use crate::term::TerminalSlot;
use crate::view_model::{Kind, Pane};

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Help,
    Log,
    Positions,
    Diff,
    Calls,
    /// The open question, which may not fit below the panes.
    Question,
}

pub struct Page {
    pub subject: Subject,
    pub title: String,
    /// What copying the whole page gives.
    pub source: String,
    pub pane: Pane,
    pub calls: Option<CallList>,
    pub diff: Option<Box<DiffView>>,
    /// How many records the run had when the page was written.
    pub records: usize,
}

impl Dashboard {
    /// Opens a page, or closes it if it is the one that is open.
    pub fn turn_page(&mut self, subject: Subject) {
        self.view_state.search = None;
        self.view_state.selection = None;
        self.view_state.views.remove(PAGE);
        if self.view_state.page.take().is_none_or(|open| open.subject != subject) {
            self.view_state.page = self.write_page(subject);
            match subject {
                Subject::Diff if self.view_state.page.is_none() => self.tell("No changes to files are on record."),
                Subject::Positions if self.view_state.page.is_none() => self.tell("There are no positions yet."),
                Subject::Calls if self.view_state.page.is_none() => {
                    let who = self.view_model.state().label(&self.focused_seat());
                    self.tell(format!("No tool calls by {who} are on record."))
                }
                Subject::Question if self.view_state.page.is_none() => self.tell("Nothing is being asked."),
                Subject::Log => {}
                _ => _ = self.with_lines(PAGE, |window, lines| window.scroll(lines, Scroll::Block(0))),
            }
        }
    }

    /// The log and the positions grow with the run.
    pub fn refresh_page(&mut self) {
        let is_behind = |page: &&Page| {
            page.records != self.view_model.records().len()
                && matches!(page.subject, Subject::Log | Subject::Positions | Subject::Question)
        };
        if let Some(subject) = self.view_state.page.as_ref().filter(is_behind).map(|page| page.subject) {
            self.view_state.page = self.write_page(subject);
            self.view_state.views.entry(PAGE.to_owned()).or_default().cache = Default::default();
        }
    }

    fn write_page(&self, subject: Subject) -> Option<Page> {
        let state = self.view_model.state();
        let records = self.view_model.records();
        let mut pane = Pane::new(false, TerminalSlot::new(Default::default()));
        let mut list = |entries: String| {
            entries.lines().for_each(|line| pane.feed.push_joined(Kind::Entry, line.to_owned(), None));
            entries
        };
        let mut diff = None;
        let (title, source) = match subject {
            Subject::Calls => return self.calls_page(&self.focused_seat(), None),
            Subject::Help => ("Keys".to_owned(), list(help(&self.settings.keymap))),
            Subject::Log => ("Event log".to_owned(), list(log::lines(&records, &state, &self.view_model.spec))),
            Subject::Question => {
                let question = text::printable(&state.gates.first()?.question_with_options()).into_owned();
                question.lines().for_each(|line| pane.feed.push_joined(Kind::Output, line.to_owned(), None));
                ("Question".to_owned(), question)
            }
            Subject::Positions => {
                let markdown = positions(&state)?;
                pane.feed.append(Kind::Markdown, &markdown);
                ("Positions".to_owned(), markdown)
            }
            Subject::Diff => {
                diff = Some(Box::new(self.new_diff()?));
                Default::default()
            }
        };
        Some(Page { subject, title, source, pane, calls: None, diff, records: records.len() })
    }
}

fn help(keymap: &Keymap) -> String {
    let keys = |action| match keymap.keys(action) {
        _ if action == Action::Focus => keymap.label(action).unwrap_or_default(),
        keys => keys.iter().take(2).map(ToString::to_string).collect::<Vec<_>>().join(" "),
    };
    let bound = Action::iter().filter(|&action| !keymap.keys(action).is_empty());
    bound.map(|action| format!("{:17}\t{}\n", keys(action), action.description())).collect()
}

fn positions(state: &RunState) -> Option<String> {
    let rounds = state.positions.iter().filter(|round| !round.held.is_empty()).map(|round| {
        let rows = round.held.iter().map(|held| {
            let cells =
                [state.label(&held.seat), held.position.clone(), held.moved_because.clone().unwrap_or_default()];
            format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
        });
        let dissent = round.dissent.as_ref().map(|dissent| format!("**Dissent:** {dissent}\n\n")).unwrap_or_default();
        format!(
            "## Round {}\n| Panelist | Position | Moved because |\n|---|---|---|\n{}\n{dissent}",
            round.round,
            rows.collect::<String>()
        )
    });
    Some(rounds.collect::<String>()).filter(|page| !page.is_empty())
}
