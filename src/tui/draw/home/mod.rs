//! Draws the home screen.

mod form;
mod list;
mod preview;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::widgets::Widget;

use super::question::marked;
use super::{Words, bars, boxes, clear, draw_text_box, line, mentions, status, width, words};
use crate::app::inbox::{Entry, Group};
use crate::config::{Action, Theme, ThemeRole};
use crate::model::{UsageWindow, format, text};
use crate::tui::editor::COMPLETION_ACTIONS;
use crate::tui::home::form::Part;
use crate::tui::home::{Ending, Home, Mode, run_actions};
use crate::tui::painter::Cursor;

const MAX_NOTICE_ROWS: usize = 6;
const BOX_HEIGHT: u16 = 8;

pub fn draw_home(home: &mut Home, buffer: &mut Buffer) -> Option<Cursor> {
    let whole = buffer.area;
    let theme = home.settings.theme.clone();
    clear(buffer, whole, &theme);
    let notice = notice_rows(home, whole.width.into());
    let heights =
        [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(notice.len() as u16), Constraint::Length(1)];
    let [header, body, above_footer, footer] = Layout::vertical(heights).areas(whole);
    let figures = header_words(home);
    let room = usize::from(whole.width).saturating_sub(width(&figures));
    put(&[[figures, subscription_words(home, room)].concat()], header, &theme, buffer);
    put(&notice, above_footer, &theme, buffer);
    put(&[footer_words(home, whole.width.into())], footer, &theme, buffer);
    if matches!(home.mode, Mode::Form) {
        return form::draw(&home.form, body, &theme, buffer);
    }

    let has_filter = matches!(home.mode, Mode::Filter) || !home.list.filter.text().is_empty();
    let [filter, body] = Layout::vertical([Constraint::Length(has_filter.into()), Constraint::Fill(1)]).areas(body);
    let list_height = list::height(&home.list, body.width).min(body.height - preview::least_height(home, body));
    let [runs, preview] = Layout::vertical([Constraint::Length(list_height), Constraint::Fill(1)]).areas(body);
    list::draw(home, runs, buffer);
    preview::draw(home, preview, buffer);
    let cursor = draw_filter(home, filter, buffer);
    draw_box(home, body, buffer).or(cursor)
}

fn put(rows: &[Words], area: Rect, theme: &Theme, buffer: &mut Buffer) {
    for (row, area) in rows.iter().zip(area.rows()) {
        line(row, area.width.into(), theme).render(area, buffer);
    }
}

fn header_words(home: &Home) -> Words {
    let count = |group| home.list.all.iter().filter(|entry| entry.group == group).count();
    let needy = count(Group::NeedsYou);
    let idle = home.list.all.iter().filter(|entry| entry.group == Group::Working && entry.summary.details.idle).count();
    let is_held = |entry: &Entry| entry.group == Group::Working && entry.summary.awaited_reset().is_some();
    let waiting = home.list.all.iter().filter(|entry| is_held(entry)).count();
    let figures = [
        (needy, '◆', if needy == 1 { "needs you" } else { "need you" }, ThemeRole::Accent),
        (count(Group::Working) - idle - waiting, '●', "working", ThemeRole::Busy),
        (waiting, '‖', "waiting", ThemeRole::Warning),
        (idle, '○', "idle", ThemeRole::Muted),
        (count(Group::ReadyToReview), '✓', "ready to review", ThemeRole::Ok),
    ];
    let figures = figures.into_iter().filter(|(count, ..)| *count > 0);
    let mut header = words(" magui ", ThemeRole::Bar);
    header.extend(figures.map(|(count, glyph, label, role)| (format!("  {glyph} {count} {label}"), role)));
    if header.len() == 1 {
        header.push(("  Nothing needs you".to_owned(), ThemeRole::Muted));
    }
    header
}

/// Each login's fullest window, at the right end of the room. The reset times give way first, and then the last logins.
fn subscription_words(home: &Home, room: usize) -> Words {
    let fullest = home.subscriptions.iter().filter_map(|login| Some((&login.agent, login.windows.fullest(None)?)));
    let item = |(agent, window): (&String, &UsageWindow), has_reset: bool| {
        let reset = if has_reset { format!(", resets {}", format::upcoming(window.resets_at)) } else { String::new() };
        (format!("  {} {}{reset} ", text::printable(agent), window.share()), status::role_of_window(window))
    };
    let mut items: Words = fullest.clone().map(|login| item(login, true)).collect();
    if width(&items) > room {
        items = fullest.map(|login| item(login, false)).collect();
    }
    while width(&items) > room {
        items.pop();
    }
    [words(" ".repeat(room - width(&items)), ThemeRole::Text), items].concat()
}

fn notice_rows(home: &Home, width: usize) -> Vec<Words> {
    let Some((notice, role)) = &home.notice else { return vec![] };
    let mark = |index: usize| if index == 0 && *role == ThemeRole::Error { "✗" } else { " " };
    let lines = notice.lines().enumerate();
    let rows = lines.flat_map(|(index, line)| marked(mark(index), line, *role, width.saturating_sub(4).max(2)));
    rows.take(MAX_NOTICE_ROWS).collect()
}

fn footer_words(home: &Home, room: usize) -> Words {
    let mut hint = "";
    let actions = match &home.mode {
        Mode::Form if home.form.topic.is_completing() => COMPLETION_ACTIONS.to_vec(),
        Mode::Write(editor) if editor.is_completing() => COMPLETION_ACTIONS.to_vec(),
        Mode::Form if home.form.models.is_some() => vec![(Action::Submit, "choose"), (Action::Cancel, "cancel")],
        Mode::Form => {
            hint = match home.form.part {
                Part::Workflow | Part::Repository => " ←→ choose",
                Part::Agents => " ←→ point, Space ticks, m model",
                Part::Topic => "",
            };
            vec![(Action::Submit, "start"), (Action::NextPane, "next box"), (Action::Cancel, "inbox")]
        }
        Mode::Filter => vec![(Action::Submit, "keep"), (Action::Cancel, "clear")],
        Mode::Confirm(_, Ending::Stop) => vec![(Action::Submit, "stop it"), (Action::Cancel, "cancel")],
        Mode::Confirm(_, Ending::Remove) => vec![(Action::Submit, "remove it"), (Action::Cancel, "cancel")],
        Mode::Write(_) => vec![
            (Action::Submit, "send"),
            (Action::Cancel, "cancel"),
            (Action::NewLine, "new line"),
            (Action::Recall, "history"),
        ],
        Mode::List => {
            let chosen = home.list.chosen();
            let submit = if home.ticked().is_empty() { "open" } else { "send" };
            let mut actions = Vec::from_iter(chosen.map(|_| (Action::Submit, submit)));
            actions.extend([(Action::NewRun, "new run"), (Action::Search, "filter")]);
            actions.extend((!home.list.filter.text().is_empty()).then_some((Action::Cancel, "clear")));
            actions.extend(chosen.into_iter().flat_map(|entry| run_actions(entry)));
            actions.push((Action::Leave, "leave"));
            actions
        }
    };
    let actions: Vec<_> = actions.into_iter().map(|(action, label)| (action, label.to_owned())).collect();
    [bars::keys(&actions, &home.settings.keymap, room), words(hint, ThemeRole::Muted)].concat()
}

fn draw_filter(home: &Home, area: Rect, buffer: &mut Buffer) -> Option<Cursor> {
    let theme = &home.settings.theme;
    let count = format!(" {} of {} ", home.list.shown.len(), home.list.all.len());
    let widths = [Constraint::Length(3), Constraint::Fill(1), Constraint::Length(count.len() as u16)];
    let [prompt, typed, figures] = Layout::horizontal(widths).areas(area);
    put(&[words(" /", ThemeRole::Key)], prompt, theme, buffer);
    put(&[words(count, ThemeRole::Muted)], figures, theme, buffer);
    if matches!(home.mode, Mode::Filter) && !typed.is_empty() {
        return draw_text_box(&home.list.filter.area, typed, buffer);
    }
    put(&[words(home.list.filter.text(), ThemeRole::Text)], typed, theme, buffer);
    None
}

/// The box that is open over the bottom of the preview, if any.
fn draw_box(home: &Home, body: Rect, buffer: &mut Buffer) -> Option<Cursor> {
    let theme = &home.settings.theme;
    let at_bottom = |height: u16| Layout::vertical([Constraint::Fill(1), Constraint::Max(height)]).areas::<2>(body)[1];
    match &home.mode {
        _ if body.is_empty() => None,
        Mode::List | Mode::Filter | Mode::Form => None,
        Mode::Write(editor) => {
            let inside = boxes::open(&editor.title, at_bottom(BOX_HEIGHT), theme, buffer);
            mentions::draw(editor, inside, body, theme, buffer);
            if inside.is_empty() { None } else { draw_text_box(&editor.area, inside, buffer) }
        }
        Mode::Confirm(run, ending) => {
            let (title, consequence) = match ending {
                Ending::Stop => ("Stop this run?", "It ends with what it has so far, and cannot be resumed."),
                Ending::Remove => ("Remove this run?", "Its record and its worktrees are deleted for good."),
            };
            let name = format!("{} · {}", run.details.repository, text::one_line(&run.title, 200));
            let inside = boxes::open(title, at_bottom(4), theme, buffer);
            put(&[words(name, ThemeRole::Heading), words(consequence, ThemeRole::Text)], inside, theme, buffer);
            None
        }
    }
}

/// Fills one row after another with whole items.
fn in_rows(items: impl Iterator<Item = Words>, room: usize) -> Vec<Words> {
    let mut rows: Vec<Words> = vec![];
    for item in items {
        match rows.last_mut() {
            Some(row) if width(row) + width(&item) <= room => row.extend(item),
            _ => rows.push(item),
        }
    }
    rows
}
