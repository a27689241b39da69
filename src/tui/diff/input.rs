//! What keys and the mouse do in the diff. The run's own keys still work there, unless the diff has a use for them.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use crate::config::{Action, Key, Scope};
use crate::tui::dashboard::{Dashboard, PAGE};
use crate::tui::input::{Search, WHEEL_ROWS};
use crate::tui::view::Place;
use crate::view_model::patch::{LineKind, Patch};

/// How many rows are left in sight above a change or a match that is jumped to.
const ROWS_ABOVE: usize = 4;

impl Dashboard {
    /// Returns whether the key was the diff's.
    pub fn take_in_diff(&mut self, key: Key) -> bool {
        let keymap = &self.settings.keymap;
        keymap.action_in(Scope::Diff, key).or(keymap.action(key)).is_some_and(|action| self.act_in_diff(action))
    }

    /// Returns whether the action was the diff's.
    pub fn act_in_diff(&mut self, action: Action) -> bool {
        let Some(view) = self.diff() else { return false };
        match action {
            Action::NextPane => self.next_source(1),
            Action::PreviousPane => self.next_source(-1),
            Action::Zoom => self.view_state.review.hides_files ^= true,
            Action::Layout => self.view_state.review.side_by_side = Some(!view.cursor.is_side_by_side),
            Action::SendComments => self.send_comments(),
            Action::SinceLastLook if view.version.is_some() => self.toggle_news(),
            _ if view.patch.lines.is_empty() => return action.scope() == Scope::Diff,
            Action::Comment => self.begin_comment(),
            Action::DeleteComment => self.delete_comment(),
            Action::OpenLine => self.open_line(),
            _ => return self.move_in_diff(action),
        }
        true
    }

    fn move_in_diff(&mut self, action: Action) -> bool {
        let commented: Vec<usize> = self.placed_comments().into_iter().map(|(line, _)| line).collect();
        let Some(view) = self.diff_mut() else { return false };
        let patch = &*view.patch;
        let cursor = &mut view.cursor;
        let page = (view.drawn.lines.chunk_by(|one, next| one.0.y == next.0.y).count().max(2) - 1).cast_signed();
        match action {
            Action::ScrollUp => cursor.step(patch, -1),
            Action::ScrollDown => cursor.step(patch, 1),
            Action::PageUp => cursor.scroll(patch, -page),
            Action::PageDown => cursor.scroll(patch, page),
            Action::Top => cursor.go_to(patch, 0),
            Action::Bottom => cursor.go_to(patch, patch.lines.len() - 1),
            Action::OldSide | Action::NewSide => {
                cursor.prefers_left = action == Action::OldSide;
                cursor.step(patch, 0);
            }
            Action::Earlier | Action::Later => {
                let is_heading = |line: usize| patch.lines[line].kind == LineKind::Heading;
                if let Some(line) = cursor.next_where(patch, action == Action::Later, is_heading) {
                    cursor.jump_to(patch, line, 0);
                }
            }
            Action::PreviousChange | Action::NextChange => {
                let is_stop = |line: usize| begins_change(patch, line) || commented.contains(&line);
                if let Some(line) = cursor.next_where(patch, action == Action::NextChange, is_stop) {
                    cursor.jump_to(patch, line, ROWS_ABOVE);
                }
            }
            Action::SelectLines => cursor.anchor = cursor.anchor.xor(Some(cursor.line)),
            Action::Cancel if cursor.anchor.is_some() => cursor.anchor = None,
            _ => return false,
        }
        true
    }

    /// Goes to a match, which may be the cursor's own line only while the needle is being typed.
    pub fn search_in_diff(&mut self, needle: String, onward: bool, is_typing: bool) {
        let Some(view) = self.diff_mut() else { return };
        let start = view.cursor.line + usize::from(onward && !is_typing);
        let found = view.patch.find(&needle, start, !onward);
        if let Some(line) = found {
            let is_in_sight = view.drawn.lines.iter().any(|(_, drawn)| *drawn == line);
            view.cursor.anchor.take_if(|anchor| view.patch.lines[*anchor].file != view.patch.lines[line].file);
            if is_in_sight {
                view.cursor.go_to(&view.patch, line)
            } else {
                view.cursor.jump_to(&view.patch, line, ROWS_ABOVE)
            }
        }
        let current = found.map(|line| (Place { block: line, row: 0 }, 0));
        self.view_state.search = Some(Search { seat: PAGE.to_owned(), needle, current });
    }

    /// The code of the selected lines, or else the whole patch.
    pub fn diff_to_copy(&self) -> Option<String> {
        let view = self.diff()?;
        if view.cursor.anchor.is_none() {
            return Some(view.patch.source.clone());
        }
        Some(view.cursor.selection().map(|line| view.patch.text(line)).collect::<Vec<_>>().join("\n"))
    }

    /// Returns whether the diff is open.
    pub fn take_mouse_in_diff(&mut self, mouse: MouseEvent) -> bool {
        let Some(view) = self.diff_mut() else { return false };
        let patch = &*view.patch;
        if patch.lines.is_empty() {
            return true;
        }
        let at = Position::new(mouse.column, mouse.row);
        let pointed = |places: &[(Rect, usize)]| places.iter().find(|(area, _)| area.contains(at)).map(|place| place.1);
        let line = pointed(&view.drawn.lines).filter(|&line| line < patch.lines.len());
        let file = pointed(&view.drawn.files).and_then(|file| patch.files.get(file));
        let cursor = &mut view.cursor;
        match mouse.kind {
            MouseEventKind::ScrollUp => cursor.scroll(patch, -WHEEL_ROWS),
            MouseEventKind::ScrollDown => cursor.scroll(patch, WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) => {
                cursor.anchor = None;
                match file {
                    Some(file) => cursor.jump_to(patch, file.lines.start, 0),
                    None => cursor.line = line.unwrap_or(cursor.line),
                }
            }
            MouseEventKind::Drag(MouseButton::Left) if let Some(line) = line.filter(|&line| line != cursor.line) => {
                cursor.anchor.get_or_insert(cursor.line);
                cursor.go_to(patch, line);
            }
            _ => {}
        }
        true
    }
}

fn begins_change(patch: &Patch, line: usize) -> bool {
    patch.lines[line].kind.is_change() && !patch.lines[line - 1].kind.is_change()
}
