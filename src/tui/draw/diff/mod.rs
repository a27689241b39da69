//! Draws the diff: the list of files, and the rows around the cursor. Only rows in sight are laid out.

mod code;
mod files;
mod keys;
mod palette;
mod rows;

use ratatui::layout::{Margin, Rect};
use ratatui::widgets::Widget;

use self::palette::Palette;
use self::rows::Rows;
use super::{Frame, Words, line, words};
use crate::config::{Action, ThemeRole};
use crate::model::{format, text};
use crate::tui::dashboard::Dashboard;
use crate::tui::diff::{DiffView, Drawn};
use crate::tui::editor::Purpose;
use crate::tui::overlay::Overlay;
use crate::view_model::patch::Pair;

/// With this many columns for the code, its two sides are drawn beside each other.
const SIDE_BY_SIDE: u16 = 150;
/// With fewer, not even when the user asks.
const MIN_SIDE_BY_SIDE: u16 = 40;
/// The rows that are kept in sight on each side of the cursor.
const MARGIN: usize = 2;
/// The height of a box with a short text.
const BOX_ROWS: u16 = 4;

impl Dashboard {
    pub(super) fn draw_diff(&mut self, mut area: Rect) {
        if matches!(&self.view_state.overlay, Some(Overlay::Editor(editor)) if editor.purpose != Purpose::Search) {
            area.height = area.height.saturating_sub(BOX_ROWS);
        }
        let Some(view) = self.diff().filter(|_| area.height > 2 && area.width > 4) else { return };
        let frame = self.diff_frame(view);
        let inside = area.inner(Margin::new(1, 1));
        let empty = match view.version {
            _ if !view.patch.lines.is_empty() => None,
            None => Some("Reading the changes…"),
            Some(_) if view.shows_news_only => Some("Nothing has changed since your last look."),
            Some(_) => Some("No file has changed yet."),
        };
        frame.draw(area, &self.settings.theme, &mut self.buffer);
        if let Some(empty) = empty {
            let text = line(&words(format!(" {empty}"), ThemeRole::Muted), inside.width.into(), &self.settings.theme);
            return text.render(inside, &mut self.buffer);
        }
        let (files, code) = self.draw_file_list(inside);
        let wanted = self.view_state.review.side_by_side.unwrap_or(code.width >= SIDE_BY_SIDE);
        let Some(view) = self.diff_mut() else { return };
        view.cursor.is_side_by_side = wanted && code.width >= MIN_SIDE_BY_SIDE;
        view.drawn = Drawn { files, lines: vec![] };
        self.draw_code(code);
    }

    fn diff_frame(&self, view: &DiffView) -> Frame {
        let muted = |text: String| (text, ThemeRole::Muted);
        let mut title = words(view.title.clone(), ThemeRole::Accent);
        title.extend(view.is_mid_turn.then(|| (" · still working".to_owned(), ThemeRole::Busy)));
        title.extend(view.shows_news_only.then(|| (" · since your last look".to_owned(), ThemeRole::Warning)));
        let has_edits = view.version.as_ref().is_some_and(|version| version.has_user_edits);
        title.extend(has_edits.then(|| muted(" · with your edits".to_owned())));

        let files = &view.patch.files;
        let mut size = vec![];
        let mut place = vec![];
        if !files.is_empty() {
            size.push(muted(format!("{} ", format::plural(files.len(), "file"))));
            size.extend(counts(files.iter().map(|file| file.added).sum(), files.iter().map(|file| file.removed).sum()));
            let file = view.patch.lines[view.cursor.line].file;
            place.push(muted(format!("{}/{} {}", file + 1, files.len(), text::one_line(&files[file].path, 60))));
        }
        let key = self.settings.keymap.label(Action::SinceLastLook).filter(|_| view.has_news && !view.shows_news_only);
        let news = key.map(|key| words(format!("{key} shows what is new"), ThemeRole::Warning));
        Frame { border: ThemeRole::Focus, top: (title, size), bottom: (place, news.unwrap_or_default()) }
    }

    fn draw_code(&mut self, area: Rect) {
        let Some(view) = self.diff().filter(|_| !area.is_empty()) else { return };
        let palette = Palette::new(&self.settings, self.own_colors().map(|(_, background)| background));
        let state = self.view_model.state();
        let rows = Rows {
            patch: &view.patch,
            cursor: &view.cursor,
            comments: self.placed_comments(),
            needle: self.view_state.search.as_ref().map(|search| search.needle.as_str()),
            theme: &self.settings.theme,
            palette,
            state: &state,
            area,
        };
        let first = first_row(&rows);
        let mut drawn = vec![];
        let mut text = vec![];
        for row in first..view.cursor.rows(&view.patch) {
            if text.len() >= area.height.into() {
                break;
            }
            let laid_out = rows.lay_out(row);
            let place =
                Rect { y: area.y + text.len() as u16, height: laid_out.len() as u16, ..area }.intersection(area);
            match view.cursor.row(&view.patch, row) {
                pair if rows.is_full_width(pair) => drawn.extend(pair.right.or(pair.left).map(|line| (place, line))),
                Pair { left, right } => {
                    let half = Rect { width: area.width / 2, ..place };
                    drawn.extend(left.map(|line| (half, line)));
                    drawn.extend(right.map(|line| (Rect { x: half.right(), ..half }, line)));
                }
            }
            text.extend(laid_out);
        }
        let top = view.cursor.line_on(&view.patch, first);
        drop(state);
        text.into_iter().zip(area.rows()).for_each(|(text, row)| text.render(row, &mut self.buffer));
        if let Some(view) = self.diff_mut() {
            view.cursor.top = top;
            view.drawn.lines = drawn;
        }
    }
}

/// The row to draw first: the same as before, unless the cursor would then be out of sight.
fn first_row(rows: &Rows) -> usize {
    let Rows { patch, cursor, .. } = rows;
    let at = cursor.row_of(patch, cursor.line);
    let top = cursor.row_of(patch, cursor.top);
    // A file that was jumped to starts at the top.
    let top = if top == at && patch.file_of(cursor.line).lines.start == cursor.line {
        top
    } else {
        top.min(at.saturating_sub(MARGIN))
    };
    let mut room = usize::from(rows.area.height);
    let mut first = (at + MARGIN + 1).min(cursor.rows(patch));
    while first > top
        && let Some(left) = room.checked_sub(rows.lay_out(first - 1).len())
    {
        room = left;
        first -= 1;
    }
    first.min(at)
}

/// As in "+4 -1".
fn counts(added: usize, removed: usize) -> Words {
    vec![(format!("+{added}"), ThemeRole::Added), (format!(" -{removed}"), ThemeRole::Removed)]
}
