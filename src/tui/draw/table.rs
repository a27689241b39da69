//! Draws the table in the moderator's pane, with the chosen row's detail beside or below it.

use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{Words, line, words};
use crate::config::ThemeRole;
use crate::model::{Cell, Emphasis, Mark, Seat, Table, text};
use crate::tui::dashboard::Dashboard;
use crate::tui::view::More;

/// Beside the table, the detail needs this much, and two fifths of the width.
const MIN_DETAIL_COLUMNS: usize = 50;
/// Optional columns are left out until the last one, such as a finding's title, is whole or has this much.
const WANTED_LAST_COLUMNS: usize = 60;
/// In fewer rows than this, half of them would show too little of either the list or the detail.
const MIN_SHARED_ROWS: u16 = 8;
const MAX_TEXT_COLUMNS: usize = 200;
/// Before each column there is a gap, or the chosen row's marker.
const GAP: usize = 2;

impl Dashboard {
    pub(super) fn draw_table(&mut self, area: Rect) -> More {
        let state = self.view_model.state();
        let Some(table) = &state.table else { return More::default() };
        let rows = rows(table);
        let columns = columns(table, &rows, area.width.into());
        let (list, rule, detail) = split(area, total_width(&columns), rows.len(), table.emphasis);
        drop(state);
        let theme = &self.settings.theme;
        super::rule(rule, theme, &mut self.buffer);

        let chosen = self.view_state.table.row;
        let first = (chosen + 2).saturating_sub(list.height.into());
        let shown = rows.iter().enumerate().filter(|(index, _)| *index == 0 || *index > first);
        for ((index, row), area) in shown.zip(list.rows()) {
            let mut cells = words(if index == chosen + 1 { "▸ " } else { "  " }, ThemeRole::Key);
            for column in &columns {
                let Some((cell, role)) = row.get(column.index) else { continue };
                let fitted = text::fit(cell, column.width);
                let padded = format!("{fitted}{}", " ".repeat((column.width + GAP).saturating_sub(fitted.width())));
                cells.push((if column.index + 1 == row.len() { cell.clone() } else { padded }, *role));
            }
            line(&cells, area.width.into(), theme).render(area, &mut self.buffer);
        }
        let more = self.draw_text(Seat::MODERATOR, detail, None);
        More { above: more.above || first > 0, below: more.below || first + usize::from(list.height) < rows.len() }
    }
}

struct Column {
    index: usize,
    width: usize,
}

/// The columns to show, each as wide as its text.
fn columns(table: &Table, rows: &[Words], room: usize) -> Vec<Column> {
    let count = table.columns.len();
    let column = |index: usize| {
        let widest = rows.iter().filter_map(|row| row.get(index)).map(|(cell, _)| cell.width()).max().unwrap_or(0);
        Column { index, width: if index + 1 == count { widest } else { widest.min(Table::MAX_CELL_WIDTH) } }
    };
    let mut columns: Vec<Column> = (0..count).map(column).collect();
    let can_be_cut = columns.last().map_or(0, |last| last.width.saturating_sub(WANTED_LAST_COLUMNS));
    for optional in &table.optional_columns {
        if total_width(&columns) - can_be_cut > room {
            columns.retain(|column| table.columns[column.index] != *optional);
        }
    }
    columns
}

fn total_width(columns: &[Column]) -> usize {
    columns.iter().map(|column| GAP + column.width).sum()
}

/// The list, the rule and the detail. They are side by side only if none of the list is cut for that.
fn split(area: Rect, list_width: usize, list_height: usize, emphasis: Emphasis) -> (Rect, Rect, Rect) {
    let width = usize::from(area.width);
    if list_width + 3 + MIN_DETAIL_COLUMNS.max(width * 2 / 5) <= width {
        let list = Rect { width: list_width as u16, ..area };
        let detail = Rect { x: list.right() + 3, width: area.width - list.width - 3, ..area };
        return (list, Rect { x: list.right() + 1, width: 1, ..area }, detail);
    }
    let max_height = match emphasis {
        Emphasis::Detail if area.height >= MIN_SHARED_ROWS => area.height / 2,
        Emphasis::Detail | Emphasis::Rows => area.height,
    };
    let list = Rect { height: list_height.min(max_height.into()) as u16, ..area };
    let rule = Rect { y: list.bottom(), height: 1, ..area }.intersection(area);
    (list, rule, Rect { y: rule.bottom(), height: area.height - list.height - rule.height, ..area })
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Row;

    #[test]
    fn optional_columns_give_way_to_the_last_one_in_their_order() {
        let cells = ["critical", "tui_driver.rs:48", "claude,codex,gemini", &"title ".repeat(15)];
        let table = Table {
            columns: ["severity", "place", "who", "title"].map(str::to_owned).into(),
            optional_columns: ["who", "place"].map(str::to_owned).into(),
            rows: vec![Row { cells: cells.map(|text| Cell::new(text, Mark::Plain)).into(), ..Row::default() }],
            ..Table::default()
        };
        let shown = |room| columns(&table, &rows(&table), room).iter().map(|column| column.index).collect::<Vec<_>>();
        assert_eq!([196, 100, 76].map(shown), [vec![0, 1, 2, 3], vec![0, 1, 3], vec![0, 3]]);
    }
}
