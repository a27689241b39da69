//! Draws the box that is open over the panes.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{Frame, Words, clear, draw_text_box, line, mentions, width, words};
use crate::config::{Action, Theme, ThemeRole};
use crate::tui::dashboard::Dashboard;
use crate::tui::editor::Purpose;
use crate::tui::overlay::Overlay;
use crate::tui::painter::Cursor;
use crate::tui::palette::{Entry, Palette};

const PALETTE_SIZE: (u16, u16) = (100, 20);

impl Dashboard {
    pub fn draw_overlay(&mut self, body: Rect) {
        let theme = &self.settings.theme;
        let keymap = &self.settings.keymap;
        let buffer = &mut self.buffer;
        match &self.view_state.overlay {
            None => {}
            Some(Overlay::Leave) => {
                let choice = |action, text: &str| {
                    vec![
                        (keymap.label(action).unwrap_or_default(), ThemeRole::Key),
                        (format!("  {text}"), ThemeRole::Text),
                    ]
                };
                let choices = [
                    choice(
                        Action::Stop,
                        if self.view_model.state().upcoming.is_empty() { "Stop it" } else { "Stop it, with a summary" },
                    ),
                    choice(
                        Action::Detach,
                        if self.settings.returns_to_inbox {
                            "Leave it running"
                        } else {
                            "Detach; `magui attach` comes back to it"
                        },
                    ),
                ];
                list("The run is live", &choices, 0, body, theme, buffer);
            }
            Some(Overlay::Picker(picker)) => {
                let row = |(index, (label, _)): (usize, &(String, _))| {
                    if index == picker.selected {
                        words(format!("▸ {label}"), ThemeRole::Key)
                    } else {
                        words(format!("  {label}"), ThemeRole::Text)
                    }
                };
                list(
                    &picker.title,
                    &picker.choices.iter().enumerate().map(row).collect::<Vec<_>>(),
                    picker.selected,
                    body,
                    theme,
                    buffer,
                );
            }
            Some(Overlay::Palette(palette)) => {
                let key = |entry: &Entry| format!("{:9}", keymap.label(entry.value).unwrap_or_default());
                let remark = palette.matches().is_empty().then_some("No action has those words.");
                self.cursor = draw_palette(palette, key, remark, body, theme, buffer);
            }
            Some(Overlay::Editor(editor)) if editor.purpose == Purpose::Search => {
                let bar = Rect { y: body.bottom() - 1, height: 1, ..body };
                clear(buffer, bar, theme);
                let has_none = self.view_state.search.as_ref().is_some_and(|search| search.current.is_none());
                line(&words(" /", ThemeRole::Key), 2, theme).render(bar, buffer);
                self.cursor = draw_text_box(&editor.area, Rect { x: bar.x + 2, width: bar.width - 2, ..bar }, buffer);
                line(&words(if has_none { "no match " } else { "" }, ThemeRole::Warning), bar.width.into(), theme)
                    .right_aligned()
                    .render(bar, buffer);
            }
            Some(Overlay::Editor(editor)) => {
                let room = usize::from(body.width.saturating_sub(8)).max(1);
                let rows: usize = editor.area.lines().iter().map(|line| line.width() / room + 1).sum();
                let height = (rows.max(2) + 2).min((body.height * 2 / 3).max(3).min(body.height).into()) as u16;
                let inside = open(&editor.title, Rect { y: body.bottom() - height, height, ..body }, theme, buffer);
                if !inside.is_empty() {
                    self.cursor = draw_text_box(&editor.area, inside, buffer);
                }
                mentions::draw(editor, inside, body, theme, buffer);
            }
        }
    }
}

/// The box keeps its size while the list shrinks. `label` goes before an entry's words. Returns the caret.
pub fn draw_palette<T: Clone>(
    palette: &Palette<T>,
    label: impl Fn(&Entry<T>) -> String,
    remark: Option<&str>,
    body: Rect,
    theme: &Theme,
    buffer: &mut Buffer,
) -> Option<Cursor> {
    let area = body.centered(Constraint::Max(PALETTE_SIZE.0), Constraint::Max(PALETTE_SIZE.1));
    let inside = open(&palette.search.title, area, theme, buffer);
    let [search, results] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inside);
    let [prompt, search] = Layout::horizontal([Constraint::Length(2), Constraint::Fill(1)]).areas(search);
    line(&words(":", ThemeRole::Key), prompt.width.into(), theme).render(prompt, buffer);
    let row = |(index, entry): (usize, &Entry<T>)| {
        let (mark, role) = if index == palette.selected { ('▸', ThemeRole::Key) } else { (' ', ThemeRole::Text) };
        vec![(format!("{mark} {} ", label(entry)), ThemeRole::Key), (entry.words.clone(), role)]
    };
    let mut rows: Vec<Words> = palette.matches().into_iter().enumerate().map(row).collect();
    rows.extend(remark.map(|remark| words(format!("  {remark}"), ThemeRole::Muted)));
    draw_rows(&rows, palette.selected, results, theme, buffer);
    if search.is_empty() { None } else { draw_text_box(&palette.search.area, search, buffer) }
}

/// Returns the inside of the box.
pub fn open(title: &str, area: Rect, theme: &Theme, buffer: &mut Buffer) -> Rect {
    clear(buffer, area, theme);
    Frame { border: ThemeRole::Focus, top: (words(title, ThemeRole::Accent), vec![]), ..Frame::default() }
        .draw(area, theme, buffer);
    area.inner(Margin::new(2, 1))
}

/// A centred box of rows, scrolled so that one of them is in sight.
fn list(title: &str, rows: &[Words], in_sight: usize, body: Rect, theme: &Theme, buffer: &mut Buffer) {
    let wide = (rows.iter().map(width).max().unwrap_or(0).max(title.width()) + 4).min(body.width.into()) as u16;
    let high = (rows.len() + 2).min(body.height.into()) as u16;
    let inside = open(
        title,
        Rect::new(body.x + (body.width - wide) / 2, body.y + (body.height - high) / 2, wide, high),
        theme,
        buffer,
    );
    draw_rows(rows, in_sight, inside, theme, buffer);
}

pub fn draw_rows(rows: &[Words], in_sight: usize, inside: Rect, theme: &Theme, buffer: &mut Buffer) {
    for (row, area) in rows.iter().skip((in_sight + 1).saturating_sub(inside.height.into())).zip(inside.rows()) {
        line(row, area.width.into(), theme).render(area, buffer);
    }
}
