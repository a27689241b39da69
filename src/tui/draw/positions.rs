//! Who holds what, round by round.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Widget, Wrap};
use unicode_width::UnicodeWidthStr;

use super::pane::text_area;
use super::{Frame, Words, line, width, words};
use crate::config::{Action, Theme, ThemeRole};
use crate::model::{Positions, RunState, text};
use crate::tui::Settings;
use crate::tui::layout::Shape;

const MIN_LABEL_COLUMNS: usize = 14;

/// A line will do while there is one position, or one round with no remarks, and it fits.
pub fn shape(state: &RunState, columns: u16) -> Option<Shape> {
    let rounds = rounds(state);
    let last = rounds.last()?;
    let has_remarks = last.dissent.is_some() || last.held.iter().any(|held| held.moved_because.is_some());
    let has_history = rounds.len() > 1 && labels(&rounds).len() > 1;
    let fits = width(&in_a_line(state)) + 4 <= columns.into();
    Some(if fits && !has_remarks && !has_history { Shape::Line } else { Shape::Box })
}

pub fn draw(state: &RunState, rect: Rect, settings: &Settings, buffer: &mut Buffer) {
    let theme = &settings.theme;
    if rect.height == 1 {
        let area = rect.inner(Margin::new(2, 0));
        return line(&in_a_line(state), area.width.into(), theme).render(area, buffer);
    }
    let area = text_area(rect);
    let text = Paragraph::new(lines(state, area.width.into(), theme)).wrap(Wrap { trim: false });
    // Drawn one row taller first, to see whether it all fits.
    let mut trial = Buffer::empty(Rect { height: area.height + 1, ..area });
    (&text).render(trial.area, &mut trial);
    let is_cut = trial.content.iter().rev().take(area.width.into()).any(|cell| cell.symbol() != " ");
    let more = if is_cut { settings.keymap.label(Action::Positions).map(|key| format!("{key} more")) } else { None };
    let bottom = (vec![], words(more.unwrap_or_default(), ThemeRole::Key));
    Frame { border: ThemeRole::Border, top: (words("Positions", ThemeRole::Accent), vec![]), bottom }
        .draw(rect, theme, buffer);
    text.render(area, buffer);
}

fn rounds(state: &RunState) -> Vec<&Positions> {
    state.positions.iter().filter(|round| !round.held.is_empty()).collect()
}

fn labels<'a>(rounds: &[&'a Positions]) -> Vec<&'a str> {
    let mut labels: Vec<&str> = vec![];
    for held in rounds.iter().flat_map(|round| &round.held) {
        if !labels.iter().any(|label| label.eq_ignore_ascii_case(&held.position)) {
            labels.push(&held.position);
        }
    }
    labels
}

fn index_of(state: &RunState, seat: &str) -> usize {
    state.agent_panelists().position(|panelist| panelist == seat).unwrap_or(0)
}

/// The numbers of the seats that hold a position, each after a space.
fn holders(state: &RunState, round: &Positions, label: &str) -> Words {
    let held = round.held.iter().filter(|held| held.position.eq_ignore_ascii_case(label));
    let indexes = held.map(|held| index_of(state, &held.seat));
    indexes.map(|index| (format!(" {}", index + 1), ThemeRole::of_seat(index))).collect()
}

/// As in "Positions  For: 1 3 · Against: 2".
fn in_a_line(state: &RunState) -> Words {
    let mut row = words("Positions", ThemeRole::Accent);
    let Some(last) = rounds(state).pop() else { return row };
    for (number, label) in labels(&[last]).into_iter().enumerate() {
        row.push((if number == 0 { "  " } else { " · " }.to_owned(), ThemeRole::Muted));
        row.push((format!("{label}:"), ThemeRole::Text));
        row.extend(holders(state, last, label));
    }
    row
}

fn lines(state: &RunState, room: usize, theme: &Theme) -> Vec<Line<'static>> {
    let column = |round: &Positions| {
        round.held.iter().map(|held| width(&holders(state, round, &held.position))).max().unwrap_or(0).max(3) + 1
    };

    // The first round is the blind one, so it stays beside the last ones.
    let mut rounds = rounds(state);
    let columns = |rounds: &[&Positions]| rounds.iter().map(|round| column(round)).sum::<usize>();
    while rounds.len() > 1 && columns(&rounds) + MIN_LABEL_COLUMNS > room {
        rounds.remove(usize::from(rounds.len() > 2));
    }
    let labels = labels(&rounds);

    let label_width = room
        .saturating_sub(columns(&rounds))
        .max(MIN_LABEL_COLUMNS.min(room / 2))
        .min(labels.iter().map(|label| label.width() + 1).max().unwrap_or(0));
    let row = |label: &str, cell: &dyn Fn(&Positions) -> Words| {
        let mut row = words(text::fit(label, label_width), ThemeRole::Text);
        let mut edge = label_width;
        for round in &rounds {
            row.push((" ".repeat((edge + 1).saturating_sub(width(&row))), ThemeRole::Text));
            row.extend(cell(round));
            edge += column(round);
        }
        line(&row, room, theme)
    };
    let mut lines = vec![row("", &|round| words(format!(" R{}", round.round), ThemeRole::Muted))];
    lines.extend(labels.iter().map(|label| row(label, &|round| holders(state, round, label))));

    let Some(last) = rounds.last() else { return lines };
    for (index, reason) in
        last.held.iter().filter_map(|held| Some((index_of(state, &held.seat), held.moved_because.as_ref()?)))
    {
        lines.push(line(
            &vec![
                ((index + 1).to_string(), ThemeRole::of_seat(index)),
                (format!(" moved: {reason}"), ThemeRole::Muted),
            ],
            usize::MAX,
            theme,
        ));
    }
    let dissent = last
        .dissent
        .iter()
        .map(|dissent| vec![("Dissent: ".to_owned(), ThemeRole::Warning), (dissent.clone(), ThemeRole::Muted)]);
    lines.extend(dissent.map(|dissent| line(&dissent, usize::MAX, theme)));
    lines
}
