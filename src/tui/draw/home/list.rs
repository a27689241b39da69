//! The inbox's rows. Only those in sight are laid out.

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::put;
use crate::app::inbox::{Entry, Group};
use crate::app::is_under_way;
use crate::config::ThemeRole;
use crate::model::{DiffSize, Verdict, format, text};
use crate::store::RunSummary;
use crate::tui::draw::{Words, status, width, words};
use crate::tui::home::Home;
use crate::tui::home::list::RunList;

/// In a narrower window a run takes two rows.
const ONE_ROW_COLUMNS: u16 = 150;
const POINTER_COLUMNS: usize = 3;
const PHASE_COLUMNS: usize = 15;
/// The agents keep this much of a second row, however long the branch is.
const AGENT_COLUMNS: usize = 24;

fn rows_per_run(columns: u16) -> usize {
    if columns < ONE_ROW_COLUMNS { 2 } else { 1 }
}

/// The rows that the whole list would take.
pub fn height(list: &RunList, columns: u16) -> u16 {
    let headings = list.shown.chunk_by(|one, other| one.group == other.group).count();
    (headings + list.shown.len() * rows_per_run(columns)).max(1).try_into().unwrap_or(u16::MAX)
}

pub fn draw(home: &mut Home, area: Rect, buffer: &mut Buffer) {
    let theme = &home.settings.theme;
    let list = &mut home.list;
    list.places.clear();
    if list.shown.is_empty() {
        let nothing = if list.all.is_empty() { " No runs yet." } else { " No run has those words." };
        return put(&[words(nothing, ThemeRole::Muted)], area, theme, buffer);
    }
    scroll(list, area);
    let now = Timestamp::now();
    let mut rows: Vec<Words> = vec![];
    for (index, entry) in list.shown.iter().enumerate().skip(list.top) {
        let has_heading = index == list.top || list.shown[index - 1].group != entry.group;
        let height = rows_per_run(area.width);
        if rows.len() + usize::from(has_heading) + height > area.height.into() && index > list.top {
            break;
        }
        if has_heading {
            rows.push(heading(entry.group, list.shown.iter().filter(|other| other.group == entry.group).count()));
        }
        list.places.push((Rect { y: area.y + rows.len() as u16, height: height as u16, ..area }, index));
        rows.extend(run_rows(entry, index == list.index, area.width, now));
    }
    put(&rows, area, theme, buffer);
}

/// Moves the top as little as keeps the chosen run in sight, and leaves no room unused.
fn scroll(list: &mut RunList, area: Rect) {
    let first_that_fits = |last: usize| {
        let mut first = last;
        let mut rows = 1 + rows_per_run(area.width);
        while first > 0 {
            rows += rows_per_run(area.width) + usize::from(list.shown[first - 1].group != list.shown[first].group);
            if rows > area.height.into() {
                break;
            }
            first -= 1;
        }
        first
    };
    list.top = list.top.min(first_that_fits(list.shown.len() - 1)).clamp(first_that_fits(list.index), list.index);
}

fn heading(group: Group, count: usize) -> Words {
    let name = match group {
        Group::NeedsYou => "Needs you",
        Group::Working => "Working",
        Group::ReadyToReview => "Ready to review",
        Group::Done => "Done",
    };
    vec![(format!(" {name}"), ThemeRole::Heading), (format!(" {count}"), ThemeRole::Muted)]
}

fn run_rows(entry: &Entry, is_chosen: bool, columns: u16, now: Timestamp) -> Vec<Words> {
    let run = &entry.summary;
    let room = usize::from(columns);
    let pointer = words(if is_chosen { " ▸ " } else { "   " }, ThemeRole::Key);
    let lead = [pointer, padded(phase(entry), PHASE_COLUMNS)].concat();
    let title = words(text::one_line(&run.title, room), if is_chosen { ThemeRole::Selection } else { ThemeRole::Text });
    let agents =
        words(format!("{}: {}", run.workflow, run.details.agents.join(", ")).trim_end_matches(": "), ThemeRole::Muted);
    let age = format::age(now.duration_since(run.created).as_secs_f64());
    let cost = run.cost_usd.map(format::dollars).unwrap_or_default();
    let age_and_cost = words(format!("{cost:>8}{age:>5} "), ThemeRole::Muted);
    let [size, tests, checks] = results(run);
    if rows_per_run(columns) == 1 {
        let place = padded(place(run), room / 5);
        let agents = padded(agents, room / 6);
        let rest = [place, agents, padded(size, 13), padded(tests, 8), padded(checks, 5), age_and_cost].concat();
        let title = padded(title, room.saturating_sub(width(&lead) + width(&rest)));
        return vec![[lead, title, rest].concat()];
    }
    let title = padded(title, room.saturating_sub(width(&lead) + width(&age_and_cost)));
    let gap = || words("  ", ThemeRole::Muted);
    let results = [size, tests, checks].into_iter().filter(|result| !result.is_empty());
    let results: Words = results.flat_map(|result| [gap(), result].concat()).collect();
    // Where the window is narrow, the second row has better uses for the room than an indent.
    let indent = POINTER_COLUMNS + if columns < 100 { 2 } else { PHASE_COLUMNS };
    let spare = room.saturating_sub(indent + width(&results) + 2);
    let place = fitted(place(run), spare.saturating_sub(width(&agents).min(AGENT_COLUMNS) + 2));
    let about = padded([place, gap(), agents].concat(), spare + 1);
    vec![[lead, title, age_and_cost].concat(), [words(" ".repeat(indent), ThemeRole::Text), about, results].concat()]
}

fn phase(entry: &Entry) -> Words {
    let run = &entry.summary;
    let (text, role) = match (entry.group, run.phase.as_deref()) {
        (Group::NeedsYou, _) if run.details.needs_resume => ("◆ resume it".to_owned(), ThemeRole::Accent),
        (Group::Working, _) if let Some(until) = run.awaited_reset() => {
            (format!("‖ {}", format::upcoming(until)), ThemeRole::Warning)
        }
        (Group::NeedsYou, Some(phase)) => (format!("◆ {phase}"), ThemeRole::Accent),
        (Group::Working, _) if run.details.idle => ("○ idle".to_owned(), ThemeRole::Muted),
        (Group::Working, Some(phase)) => (format!("● {phase}"), ThemeRole::Busy),
        (Group::Done, _) if is_under_way(run) => ("○ idle".to_owned(), ThemeRole::Muted),
        _ => status::of_run(run.shown_status(), run.unresolved),
    };
    words(text, role)
}

pub fn place(run: &RunSummary) -> Words {
    let mut place = words(&run.details.repository, ThemeRole::Code);
    place.extend(run.details.branch.iter().map(|branch| (format!(" {branch}"), ThemeRole::Muted)));
    place
}

/// The size of the diff, the tests and CI. Each is empty where it is not known.
fn results(run: &RunSummary) -> [Words; 3] {
    let size = |DiffSize { added, removed }| {
        vec![(format!("+{added}"), ThemeRole::Added), (format!(" -{removed}"), ThemeRole::Removed)]
    };
    let verdict = |name: &str, verdict: Option<Verdict>| match verdict {
        None => vec![],
        Some(Verdict::Passed) => words(format!("✓ {name}"), ThemeRole::Ok),
        Some(Verdict::Failed) => words(format!("✗ {name}"), ThemeRole::Error),
        Some(Verdict::Pending) if is_under_way(run) => words(format!("● {name}"), ThemeRole::Busy),
        // Nobody will learn how they end.
        Some(Verdict::Pending) => words(format!("○ {name}"), ThemeRole::Muted),
    };
    let details = &run.details;
    [details.diff.map(size).unwrap_or_default(), verdict("tests", details.tests), verdict("CI", details.checks)]
}

fn fitted(words: Words, mut room: usize) -> Words {
    let fit = |(piece, role): (String, ThemeRole)| {
        let piece = text::printable(&piece);
        let fitted = text::fit(&piece, room).into_owned();
        room = room.saturating_sub(piece.width());
        (fitted, role)
    };
    words.into_iter().map(fit).collect()
}

/// Exactly this wide, with at least one space at its end.
fn padded(words: Words, columns: usize) -> Words {
    let mut words = fitted(words, columns.saturating_sub(1));
    words.push((" ".repeat(columns.saturating_sub(width(&words))), ThemeRole::Text));
    words
}
