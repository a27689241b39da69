//! Draws the page of tool calls: the list, with the chosen call's output beside or below it.

use ratatui::layout::Rect;
use ratatui::widgets::Widget;

use super::{Words, line, width, words};
use crate::config::ThemeRole;
use crate::model::text;
use crate::tui::calls::{figures, mark};
use crate::tui::dashboard::{Dashboard, PAGE};
use crate::tui::view::More;
use crate::view_model::{CallState, CallSummary, PaneCall};

/// In fewer columns than this, the output goes below the list.
const SIDE_BY_SIDE: u16 = 104;

impl Dashboard {
    pub(super) fn draw_calls(&mut self, area: Rect) -> More {
        let panes = self.view_model.panes();
        let Some((calls, chosen)) =
            self.call_list().and_then(|list| Some((&panes.get(&list.seat)?.calls, list.chosen)))
        else {
            return More::default();
        };
        let (list, rule, detail) = split(area, calls.len());
        let theme = &self.settings.theme;
        super::rule(rule, theme, &mut self.buffer);

        let height = usize::from(list.height);
        let first = chosen.saturating_sub(height / 2).min(calls.len().saturating_sub(height));
        for ((number, call), area) in calls.iter().enumerate().skip(first).zip(list.rows()) {
            let room = area.width.into();
            line(&row(&call.summary, number == chosen, room), room, theme).render(area, &mut self.buffer);
        }
        drop(panes);
        self.view_state.call_rows = (list, first);
        self.draw_text(PAGE, detail, None)
    }

    /// As in "3 of 40 · 2 failed".
    pub(super) fn call_counts(&self) -> Words {
        let panes = self.view_model.panes();
        let Some((list, pane)) = self.call_list().and_then(|list| Some((list, panes.get(&list.seat)?))) else {
            return vec![];
        };
        let mut counts = words(format!("{} of {}", list.chosen + 1, pane.calls.len()), ThemeRole::Muted);
        let has_failed = |call: &&PaneCall| call.summary.state == CallState::Failed;
        let failed = pane.calls.iter().filter(has_failed).count();
        if failed > 0 {
            counts.extend([(" · ".to_owned(), ThemeRole::Muted), (format!("{failed} failed"), ThemeRole::Error)]);
        }
        counts
    }
}

/// The list, the rule and the output.
fn split(area: Rect, calls: usize) -> (Rect, Rect, Rect) {
    if area.width >= SIDE_BY_SIDE {
        let list = Rect { width: (area.width * 2 / 5).min(60), ..area };
        let rule = Rect { x: list.right() + 1, width: 1, ..area };
        let detail = Rect { x: list.right() + 3, width: area.width - list.width - 3, ..area };
        return (list, rule, detail);
    }
    let list = Rect { height: calls.min(area.height.div_ceil(3).into()) as u16, ..area };
    let rule = Rect { y: list.bottom(), height: 1, ..area }.intersection(area);
    let detail = Rect { y: rule.bottom(), height: area.height - list.height - rule.height, ..area };
    (list, rule, detail)
}

/// The title gives way, so that how the call ended is always in sight.
fn row(summary: &CallSummary, is_chosen: bool, room: usize) -> Words {
    let mut row = words(if is_chosen { "▸ " } else { "  " }, ThemeRole::Key);
    row.push(mark(summary.state));
    let figures = figures(summary);
    let title = text::fit(&summary.title, room.saturating_sub(width(&row) + width(&figures)));
    row.push((title.into_owned(), if is_chosen { ThemeRole::Key } else { ThemeRole::Text }));
    row.extend(figures);
    row
}
