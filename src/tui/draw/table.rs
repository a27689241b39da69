//! Draws the table in the moderator's pane, with the chosen row's detail beside or below it.

use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{Words, line, words};
use crate::config::ThemeRole;
use crate::model::{Cell, Emphasis, Mark, Seat, Table, text};
use crate::tui::dashboard::Dashboard;

/// In less than this, the detail goes below the table.
const SIDE_BY_SIDE: u16 = 104;
/// So it does if the table would then have less than this for its marker and its last column.
const MIN_LAST_WIDTH: usize = 10;
const MAX_TEXT_COLUMNS: usize = 200;

impl Dashboard {
    /// Returns whether the detail has more below.
    pub(super) fn draw_table(&mut self, area: Rect) -> bool {
        let Some((rows, emphasis)) = self.view_model.state().table.as_ref().map(|table| (rows(table), table.emphasis))
        else {
            return false;
        };
        let chosen = self.view_state.table.row;
        let width_of = |column: usize| {
            let widths = rows.iter().filter_map(|row| row.get(column)).map(|(cell, _)| cell.width());
            widths.max().unwrap_or(0).min(Table::MAX_CELL_WIDTH)
        };
        let widths: Vec<usize> = (0..rows[0].len()).map(width_of).collect();
        let needed =
            widths[..widths.len().saturating_sub(1)].iter().map(|width| width + 2).sum::<usize>() + MIN_LAST_WIDTH;
        let (table, rule, detail) = if area.width >= SIDE_BY_SIDE && needed <= usize::from(area.width / 2) {
            let table = Rect { width: area.width / 2, ..area };
            let detail = Rect { x: table.right() + 3, width: area.width - table.width - 3, ..area };
            (table, Rect { x: table.right() + 1, width: 1, ..area }, detail)
        } else {
            let max_height = match emphasis {
                Emphasis::Rows => area.height,
                Emphasis::Detail => (area.height / 2).max(2).min(area.height),
            };
            let table = Rect { height: (rows.len().min(99) as u16).min(max_height), ..area };
            let rule = Rect { y: table.bottom(), height: 1, ..area }.intersection(area);
            (table, rule, Rect { y: rule.bottom(), height: area.height - table.height - rule.height, ..area })
        };
        let theme = &self.settings.theme;
        let stroke = if rule.width == 1 { "│" } else { "─" };
        rule.positions().for_each(|at| _ = self.buffer[at].set_symbol(stroke).set_style(theme[ThemeRole::Border]));

        let first = (chosen + 2).saturating_sub(table.height.into());
        let shown = rows.iter().enumerate().filter(|(index, _)| *index == 0 || *index > first);
        for ((index, row), area) in shown.zip(table.rows()) {
            let mut cells = words(if index == chosen + 1 { "▸ " } else { "  " }, ThemeRole::Key);
            for (column, ((cell, role), &width)) in row.iter().zip(&widths).enumerate() {
                let fitted = text::fit(cell, width);
                let padded = format!("{fitted}{}", " ".repeat((width + 2).saturating_sub(fitted.width())));
                cells.push((if column + 1 == row.len() { cell.clone() } else { padded }, *role));
            }
            line(&cells, area.width.into(), theme).render(area, &mut self.buffer);
        }
        self.draw_text(Seat::MODERATOR, detail, None)
    }
}

/// The headings, and then each row.
fn rows(table: &Table) -> Vec<Words> {
    let headings = table.columns.iter().map(|name| (name.clone(), ThemeRole::Muted)).collect();
    let cell = |cell: &Cell| (text::one_line(&cell.text, MAX_TEXT_COLUMNS), role(cell.mark));
    let rows = table.rows.iter().map(|row| row.cells.iter().map(cell).collect());
    std::iter::once(headings).chain(rows).collect()
}

fn role(mark: Mark) -> ThemeRole {
    match mark {
        Mark::Plain => ThemeRole::Text,
        Mark::Muted => ThemeRole::Muted,
        Mark::Code => ThemeRole::Code,
        Mark::Ok => ThemeRole::Ok,
        Mark::Warning => ThemeRole::Warning,
        Mark::Error => ThemeRole::Error,
    }
}
