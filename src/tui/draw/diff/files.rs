//! The list of files: beside the code where there is room, and else above it.

use ratatui::layout::Rect;
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::counts;
use crate::config::ThemeRole;
use crate::git::Change;
use crate::model::text;
use crate::tui::dashboard::Dashboard;
use crate::tui::draw::{Words, line, rule, width, words};
use crate::view_model::patch::File;

const MIN_COLUMNS_FOR_SIDEBAR: u16 = 104;
/// What a row needs besides its path.
const MARKS_WIDTH: usize = 16;

impl Dashboard {
    /// Returns where each file in sight was drawn, and the room that is left for the code.
    pub(super) fn draw_file_list(&mut self, area: Rect) -> (Vec<(Rect, usize)>, Rect) {
        let Some(view) = self.diff() else { return (vec![], area) };
        let files = &view.patch.files;
        if self.view_state.review.hides_files || files.len() < 2 || area.height < 8 {
            return (vec![], area);
        }
        let (list, divider, code) = split(area, files);
        let chosen = view.patch.lines[view.cursor.line].file;
        let commented: Vec<usize> =
            self.placed_comments().iter().map(|(line, _)| view.patch.lines[*line].file).collect();
        let height = usize::from(list.height);
        let first = chosen.saturating_sub(height / 2).min(files.len().saturating_sub(height));
        let places: Vec<(Rect, usize)> = list.rows().zip(first..files.len()).collect();
        let room = usize::from(list.width);
        let rows = places.iter().map(|&(_, file)| row(&files[file], file == chosen, commented.contains(&file), room));
        for (row, (place, _)) in rows.collect::<Vec<_>>().iter().zip(&places) {
            line(row, room, &self.settings.theme).render(*place, &mut self.buffer);
        }
        rule(divider, &self.settings.theme, &mut self.buffer);
        (places, code)
    }
}

/// The list, the rule and the code.
fn split(area: Rect, files: &[File]) -> (Rect, Rect, Rect) {
    if area.width < MIN_COLUMNS_FOR_SIDEBAR {
        let list = Rect { height: files.len().min((area.height / 5).into()) as u16, ..area };
        let rule = Rect { y: list.bottom(), height: 1, ..area };
        return (list, rule, Rect { y: rule.bottom(), height: area.height - list.height - 1, ..area });
    }
    let longest = files.iter().map(|file| file.path.width()).max().unwrap_or(0);
    let list = Rect { width: (longest + MARKS_WIDTH).min((area.width / 4).min(40).into()) as u16, ..area };
    let rule = Rect { x: list.right(), width: 1, ..area };
    (list, rule, Rect { x: rule.right(), width: area.width - list.width - 1, ..area })
}

fn row(file: &File, is_chosen: bool, has_comment: bool, room: usize) -> Words {
    let mut row = words(if is_chosen { "▸" } else { " " }, ThemeRole::Key);
    row.extend(match file.change {
        Change::New => words("A ", ThemeRole::Added),
        Change::Deleted => words("D ", ThemeRole::Removed),
        Change::Renamed => words("R ", ThemeRole::Muted),
        Change::Edited => words("M ", ThemeRole::Muted),
    });
    let mut figures = words(if has_comment { " » " } else { " " }, ThemeRole::Accent);
    figures.extend(counts(file.added, file.removed));
    let room = room.saturating_sub(width(&row) + width(&figures) + 1);
    let path = fit_path(&text::one_line(&file.path, 400), room);
    let padding = " ".repeat(room.saturating_sub(path.width()));
    row.push((path + &padding, if is_chosen { ThemeRole::Key } else { ThemeRole::Text }));
    [row, figures].concat()
}

/// A file's name says the most, so its folders give way first.
pub fn fit_path(path: &str, room: usize) -> String {
    if path.width() <= room {
        return path.to_owned();
    }
    match path.match_indices('/').map(|(at, _)| &path[at..]).find(|end| end.width() < room) {
        Some(end) => format!("…{end}"),
        None => text::fit(path.rsplit('/').next().unwrap_or(path), room).into_owned(),
    }
}
