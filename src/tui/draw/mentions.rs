//! Draws what a box has attached, and the paths that `@` offers.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{Frame, Words, boxes, clear, line, words};
use crate::config::{Theme, ThemeRole};
use crate::tui::editor::Editor;

const MIN_LIST_WIDTH: usize = 40;

/// `inside` is the inside of the box, which has been drawn.
pub fn draw<P>(editor: &Editor<P>, inside: Rect, body: Rect, theme: &Theme, buffer: &mut Buffer) {
    let Some(mentions) = editor.mentions.as_ref().filter(|_| !inside.is_empty()) else { return };
    let attached = editor.attached();
    let names: Vec<_> = attached.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy())).collect();
    if mentions.attaches {
        let note = match &names[..] {
            [] => words(" @ or drop a file to attach it ", ThemeRole::Muted),
            names => words(format!(" Attached: {} ", names.join(", ")), ThemeRole::Accent),
        };
        let edge = Rect { x: inside.x - 1, y: inside.bottom(), height: 1, ..inside };
        let note = line(&note, edge.width.into(), theme);
        let edge = Rect { width: note.width() as u16, ..edge };
        clear(buffer, edge, theme);
        note.render(edge, buffer);
    }
    if mentions.matches.is_empty() {
        return;
    }

    let longest = mentions.matches.iter().map(|path| path.width()).max().unwrap_or(0);
    let area = list_area(inside.outer(Margin::new(2, 1)), body, longest + 6, mentions.matches.len() + 2);
    if area.height < 3 {
        return;
    }
    clear(buffer, area, theme);
    let keys = words("↑↓ point  Tab choose", ThemeRole::Muted);
    Frame { border: ThemeRole::Focus, bottom: (keys, vec![]), ..Frame::default() }.draw(area, theme, buffer);
    let list = area.inner(Margin::new(2, 1));
    let row = |(index, path): (usize, &String)| {
        let (mark, role) = if index == mentions.selected { ('▸', ThemeRole::Key) } else { (' ', ThemeRole::Text) };
        words(format!("{mark} {}", end_of(path, list.width.saturating_sub(2).into())), role)
    };
    let rows: Vec<Words> = mentions.matches.iter().enumerate().map(row).collect();
    boxes::draw_rows(&rows, mentions.selected, list, theme, buffer);
}

/// Under the box if the list fits there, and else on the side with more room.
fn list_area(text_box: Rect, body: Rect, width: usize, height: usize) -> Rect {
    let above = text_box.y.saturating_sub(body.y);
    let below = body.bottom().saturating_sub(text_box.bottom());
    let width = width.max(MIN_LIST_WIDTH).min(text_box.width.into()) as u16;
    let height = (height as u16).min(above.max(below));
    let y = if height <= below { text_box.bottom() } else { text_box.y - height };
    Rect { x: text_box.x, y, width, height }
}

/// The end of a path says most.
fn end_of(path: &str, columns: usize) -> String {
    if path.width() <= columns {
        return path.to_owned();
    }
    let mut ends = path.char_indices().map(|(start, _)| &path[start..]);
    format!("…{}", ends.find(|end| end.width() < columns).unwrap_or_default())
}
