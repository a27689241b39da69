//! Long reading, shown in place of the panes: the keys, the event log, the positions, a diff.

mod log;

use strum::IntoEnumIterator;

use super::dashboard::{Dashboard, PAGE};
use super::view::Scroll;
use crate::board::{Kind, Pane, diff};
use crate::config::{Action, Keymap};
use crate::model::RunState;
use crate::term::Mount;

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Help,
    Log,
    Positions,
    Diff,
}

pub struct Page {
    pub subject: Subject,
    pub title: String,
    /// What copying the whole page gives.
    pub source: String,
    pub pane: Pane,
    records: usize,
}

impl Dashboard {
    /// Opens a page, or closes it if it is the one that is open.
    pub fn turn_page(&mut self, subject: Subject) {
        (self.sight.search, self.sight.selection) = (None, None);
        self.sight.views.remove(PAGE);
        if self.sight.page.take().is_none_or(|open| open.subject != subject) {
            self.sight.page = self.write_page(subject);
            match subject {
                _ if self.sight.page.is_none() => self.tell(if subject == Subject::Diff {
                    "No changes to files are on record."
                } else {
                    "There are no positions yet."
                }),
                Subject::Log => {}
                _ => _ = self.with_lines(PAGE, |window, lines| window.scroll(lines, Scroll::Block(0))),
            }
        }
    }

    /// The log and the positions grow with the run.
    pub fn refresh_page(&mut self) {
        let is_behind = |page: &&Page| {
            page.records != self.board.records().len() && matches!(page.subject, Subject::Log | Subject::Positions)
        };
        if let Some(subject) = self.sight.page.as_ref().filter(is_behind).map(|page| page.subject) {
            self.sight.page = self.write_page(subject);
            self.sight.views.entry(PAGE.to_owned()).or_default().cache = Default::default();
        }
    }

    fn write_page(&self, subject: Subject) -> Option<Page> {
        let (state, records) = (self.board.state(), self.board.records());
        let (title, source) = match subject {
            Subject::Help => ("Keys".to_owned(), help(&self.settings.keymap)),
            Subject::Log => ("Event log".to_owned(), log::lines(&records, &state, &self.board.spec)),
            Subject::Positions => ("Positions".to_owned(), positions(&state)?),
            Subject::Diff => self
                .chosen_entrant(&state)
                .map(|entrant| (entrant.name.clone(), entrant.diff.clone()))
                .or(state.diff.clone())?,
        };
        let mut pane = Pane::new(false, Mount::new(Default::default()));
        match subject {
            Subject::Diff => diff::fill(&mut pane.feed, &source),
            Subject::Log | Subject::Help => {
                source.lines().for_each(|line| pane.feed.push_joined(Kind::Entry, line.to_owned(), None))
            }
            Subject::Positions => pane.feed.append(Kind::Markdown, &source),
        }
        Some(Page { subject, title, source, pane, records: records.len() })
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
