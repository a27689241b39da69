//! The chosen run: what it last said, and below that what it asks.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};

use super::{list, put};
use crate::app::inbox::Preview;
use crate::config::{Action, ThemeRole};
use crate::model::{Choice, Gate, text};
use crate::tui::available_actions::action_for;
use crate::tui::draw::question::{at_most, marked, option_rows};
use crate::tui::draw::{Frame, Words, bars, words};
use crate::tui::home::{Home, offers};
use crate::tui::markdown::render;

const MIN_NEWS_ROWS: usize = 4;

/// The list gives up a third of the room, and up to two thirds for a long question.
pub fn least_height(home: &Home, body: Rect) -> u16 {
    let Some(entry) = home.list.chosen() else { return 0 };
    let width = usize::from(body.width.saturating_sub(2));
    let asked = entry.preview.as_ref().map_or(0, |preview| question_rows(home, preview, width, usize::MAX).len());
    let third = body.height / 3;
    (asked + MIN_NEWS_ROWS + 2).clamp(third.into(), (third * 2).into()) as u16
}

pub fn draw(home: &Home, area: Rect, buffer: &mut Buffer) {
    let Some(entry) = home.list.chosen().filter(|_| !area.is_empty()) else { return };
    let theme = &home.settings.theme;
    let run = &entry.summary;
    let top = (words(text::one_line(&run.title, 200), ThemeRole::Heading), list::place(run));
    let bottom = (words(home.short_path(run.dir.as_ref()), ThemeRole::Muted), words(&run.run, ThemeRole::Muted));
    Frame { border: ThemeRole::Border, top, bottom }.draw(area, theme, buffer);

    let Some(preview) = &entry.preview else { return };
    let inside = area.inner(Margin::new(1, 1));
    let question = question_rows(home, preview, inside.width.into(), inside.height.into());
    let [news, asked] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(question.len() as u16)]).areas(inside);
    let news = news.inner(Margin::new(1, 0));
    put(&news_rows(&preview.news, news), news, theme, buffer);
    put(&question, asked, theme, buffer);
}

fn news_rows(markdown: &str, area: Rect) -> Vec<Words> {
    let rows = render(None, &text::printable(markdown), ThemeRole::Text, usize::from(area.width).max(2));
    let mut rows: Vec<Words> = rows
        .iter()
        .map(|row| {
            let runs = row.chunk_by(|one, other| one.1 == other.1);
            runs.map(|run| (run.iter().map(|&(c, _)| c).collect(), run[0].1.role)).collect()
        })
        .collect();
    if rows.len() > area.height.into() {
        rows.retain(|row| !row.is_empty());
    }
    if rows.len() > area.height.into() {
        rows.truncate(usize::from(area.height).saturating_sub(1));
        rows.push(words("…", ThemeRole::Muted));
    }
    rows
}

/// How the run stands, in at most this many rows.
fn question_rows(home: &Home, preview: &Preview, width: usize, most: usize) -> Vec<Words> {
    let room = width.saturating_sub(4).max(2);
    let open = home.settings.keymap.label(Action::Submit).unwrap_or_default();
    let hint = format!(": {open} opens the run");
    if let Some(gate) = &preview.gate {
        let options = options(home, gate, width);
        let keys = answer_keys(home, gate, width);
        let most = most.saturating_sub(keys.len());
        let question = marked("◆", &gate.question, ThemeRole::Heading, room);
        let question = at_most(question, most.saturating_sub(options.len()).max(most / 2), &hint);
        let options = at_most(options, most.saturating_sub(question.len()), &hint);
        return [question, options, keys].concat();
    }
    let mut rows = vec![];
    rows.extend(preview.needs.iter().flat_map(|need| marked("◆", need, ThemeRole::Heading, room)));
    rows.extend(preview.progress.iter().flat_map(|progress| marked("●", progress, ThemeRole::Busy, room)));
    if let Some(wait) = &preview.wait {
        let next = if preview.is_live { "The run then goes on by itself." } else { "Resume the run to have it go on." };
        rows.extend(marked("‖", &format!("{wait} {next}"), ThemeRole::Warning, room));
    }
    if let Some(error) = &preview.error {
        rows.extend(marked("✗", &text::one_line(&error.message, room * 4), ThemeRole::Error, room));
        rows.extend(error.hint.iter().flat_map(|hint| marked(" ", hint, ThemeRole::Muted, room)));
    }
    at_most(rows, most, &hint)
}

fn options(home: &Home, gate: &Gate, width: usize) -> Vec<Words> {
    let Some(question) = gate.kind.question() else { return vec![] };
    let digits = home.settings.keymap.keys(Action::Focus);
    let ticked = home.ticked();
    let rows = question.options.iter().enumerate().flat_map(|(index, option)| {
        let digit = digits.get(index).map_or(" ".to_owned(), ToString::to_string);
        let tick = match (question.multiple, ticked.contains(&index)) {
            (false, _) => "",
            (true, false) => "[ ] ",
            (true, true) => "[x] ",
        };
        option_rows(&format!("   {digit} {tick}"), option, false, width)
    });
    rows.collect()
}

/// No answer is left out, so they take as many rows as they need.
fn answer_keys(home: &Home, gate: &Gate, width: usize) -> Vec<Words> {
    let items = offers(gate).map(|(choice, label)| {
        let label = if *choice == Choice::Answer { "type an answer" } else { label };
        bars::keys(&[(action_for(*choice), label.to_owned())], &home.settings.keymap, width)
    });
    let rows = super::in_rows(items, width.saturating_sub(2));
    rows.into_iter().map(|row| [words("  ", ThemeRole::Text), row].concat()).collect()
}
