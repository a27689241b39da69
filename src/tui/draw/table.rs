//! Draws the table in the moderator's pane, with the chosen row's detail beside or below it.

use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{Words, line, words};
use crate::config::Role;
use crate::model::{Entrant, Finding, RunState, Seat, Severity, Standing, format, text};
use crate::tui::dashboard::Dashboard;

/// In less than this, the detail goes below the table.
const SIDE_BY_SIDE: u16 = 104;
const WIDEST_CELL: usize = 24;

impl Dashboard {
    /// Returns whether the detail has more below.
    pub(super) fn draw_table(&mut self, area: Rect) -> bool {
        let (rows, chosen) = (rows(&self.board.state()), self.sight.table.row);
        // The agents' own panes have its diffs.
        let is_race = self.board.state().findings.is_none();
        let (table, rule, detail) = if area.width >= SIDE_BY_SIDE {
            let table = Rect { width: area.width / 2, ..area };
            let detail = Rect { x: table.right() + 3, width: area.width - table.width - 3, ..area };
            (table, Rect { x: table.right() + 1, width: 1, ..area }, detail)
        } else {
            let table = Rect {
                height: (rows.len().min(99) as u16)
                    .min(if is_race { area.height } else { (area.height / 2).max(2) })
                    .min(area.height),
                ..area
            };
            let rule = Rect { y: table.bottom(), height: 1, ..area }.intersection(area);
            (table, rule, Rect { y: rule.bottom(), height: area.height - table.height - rule.height, ..area })
        };
        let (theme, stroke) = (&self.settings.theme, if rule.width == 1 { "│" } else { "─" });
        rule.positions().for_each(|at| _ = self.buffer[at].set_symbol(stroke).set_style(theme[Role::Border]));

        let widths: Vec<usize> = (0..rows[0].len())
            .map(|column| rows.iter().map(|row| row[column].0.width()).max().unwrap_or(0).min(WIDEST_CELL))
            .collect();
        let first = (chosen + 2).saturating_sub(table.height.into());
        let shown = rows.iter().enumerate().filter(|(index, _)| *index == 0 || *index > first);
        for ((index, row), area) in shown.zip(table.rows()) {
            let mut cells = words(if index == chosen + 1 { "▸ " } else { "  " }, Role::Key);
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

/// The headings, and then a row for each.
fn rows(state: &RunState) -> Vec<Words> {
    let headings = |names: &[&str]| names.iter().map(|&name| (name.to_owned(), Role::Muted)).collect();
    match &state.findings {
        Some(findings) => {
            let count = format::plural(findings.len(), "finding");
            [headings(&["severity", "place", "who", "state", &count])]
                .into_iter()
                .chain(findings.iter().map(finding))
                .collect()
        }
        None => {
            let names = headings(&[
                &format::plural(state.standings.len(), "result"),
                "tests",
                "rank",
                "time",
                "cost",
                "changes",
            ]);
            [names].into_iter().chain(state.standings.iter().map(entrant)).collect()
        }
    }
}

fn finding(finding: &Finding) -> Words {
    let severity = match finding.severity {
        Severity::Critical => Role::Error,
        Severity::Major => Role::Warning,
        Severity::Minor => Role::Muted,
    };
    let state = match finding.state {
        Standing::Proven => Role::Error,
        Standing::Confirmed => Role::Warning,
        _ => Role::Text,
    };
    // The end of a path says more than its start.
    let place = finding.place();
    let place = place.rsplit('/').next().filter(|_| place.width() > WIDEST_CELL).unwrap_or(&place).to_owned();
    let cells = [
        (finding.severity.to_string(), severity),
        (place, Role::Code),
        (finding.raised_by.join(","), Role::Text),
        (finding.state_in_words(), state),
        (finding.title.clone(), Role::Text),
    ];
    cells.map(|(cell, role)| (text::one_line(&cell, 200), if finding.stands() { role } else { Role::Muted })).into()
}

fn entrant(entrant: &Entrant) -> Words {
    let role = match entrant.passed {
        Some(true) => Role::Ok,
        Some(false) => Role::Error,
        None => Role::Muted,
    };
    let mut cells: Words = entrant.cells().map(|cell| (cell, Role::Text)).into();
    cells[1].1 = role;
    cells
}
