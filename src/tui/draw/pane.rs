use std::ops::Range;
use std::rc::Rc;

use jiff::Timestamp;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Color, Modifier, Style};
use unicode_width::UnicodeWidthStr;

use super::{Frame, Words, cells, clear, cut, status, width, words};
use crate::config::ThemeRole;
use crate::model::{Miss, RunState, Seat, SeatState, format, text};
use crate::term::{Rgb, Screen, Size, Terminal};
use crate::tui::dashboard::{Dashboard, PAGE};
use crate::tui::input::matches;
use crate::tui::markdown::{glyphs, styled, wrap};
use crate::tui::painter::Cursor;
use crate::tui::view::{More, Shown};
use crate::view_model::{Doing, Kind, Pane};

/// Lines of prose longer than this are hard to read.
const MAX_LINE_COLUMNS: u16 = 140;
/// Less of a model's name than this would say nothing.
const MIN_MODEL_COLUMNS: usize = 8;
/// An arrow on a frame's edge, with the air around it.
const ARROW_COLUMNS: usize = 3;

/// The inside of a pane's frame. A wide one can spare a column of air on each side.
pub fn text_area(pane: Rect) -> Rect {
    let area = pane.inner(Margin::new(if pane.width >= 32 { 2 } else { 1 }, 1));
    Rect { width: area.width.min(MAX_LINE_COLUMNS), ..area }
}

/// What the frame holds of a pane, so that only what differs is drawn again.
#[derive(Default)]
pub struct Canvas {
    source: Option<Source>,
    rows: cells::Rows,
    frame: Option<Frame>,
}

/// Where a pane's rows come from. The rows of one source are of no use to another.
#[derive(PartialEq)]
enum Source {
    Feed,
    Terminal {
        is_held: bool,
        colors: (Option<Rgb>, Option<Rgb>),
    },
    /// There is more on it than rows, so all of it is drawn each time.
    Other,
}

impl Dashboard {
    pub fn draw_pane(&mut self, id: &str, index: usize, rect: Rect) {
        if let Some(title) = self.view_state.page.as_ref().map(|page| words(page.title.clone(), ThemeRole::Accent)) {
            let area = rect.inner(Margin::new(2, 1));
            let more =
                if self.call_list().is_some() { self.draw_calls(area) } else { self.draw_text(PAGE, area, None) };
            let room = usize::from(rect.width).saturating_sub(4);
            let frame = Frame {
                border: ThemeRole::Focus,
                top: edge(title, |_| self.call_counts(), more.above.then_some('↑'), room),
                bottom: edge(vec![], |_| vec![], more.below.then_some('↓'), room),
            };
            return frame.draw(rect, &self.settings.theme, &mut self.buffer);
        }
        let view_model = Rc::clone(&self.view_model);
        let focused = self.focus() == id;
        let inside = rect.inner(Margin::new(1, 1));
        let state = view_model.state();
        let panes = view_model.panes();
        let seat = &state.seats[id];
        let pane = &panes[id];
        let size = Size { rows: inside.height.max(1), cols: inside.width.max(2) };
        if self.view_state.views.entry(id.to_owned()).or_default().size.replace(size) != Some(size) {
            pane.slot.fit(size);
        }
        pane.slot.set_colors(self.own_colors());
        let terminal = self.terminal_of(id);
        let has_table = seat.seat.is_moderator() && self.view_state.table.is_shown;
        self.prepare_canvas(id, rect, terminal.as_deref(), has_table);
        let more = match terminal {
            None if has_table => self.draw_table(rect.inner(Margin::new(2, 1))),
            Some(terminal) => self.draw_terminal(id, &terminal, inside),
            None => self.draw_text(id, text_area(rect), placeholder(seat, pane, &state)),
        };
        self.view_state.views.entry(id.to_owned()).or_default().drawn = pane.revision();

        let is_typing = self.keyboard.seat() == Some(id) && self.typing_into().is_some();
        let mut status = vec![status::of_seat(seat, pane, &state, is_typing)];
        let mut title = title(seat, index, focused, &state, rect.width.saturating_sub(ARROW_COLUMNS as u16));
        let room = usize::from(rect.width).saturating_sub(4);
        if seat.seat.unconfined {
            mark_unconfined(&mut title, &mut status, room.saturating_sub(if more.below { ARROW_COLUMNS } else { 0 }));
        }
        let frame = Frame {
            border: if focused { ThemeRole::Focus } else { ThemeRole::Border },
            top: edge(title, |room| model(pane, room), more.above.then_some('↑'), room),
            bottom: edge(status, |room| figures(seat, pane, room), more.below.then_some('↓'), room),
        };
        let canvas = &mut self.view_state.views.entry(id.to_owned()).or_default().canvas;
        if canvas.frame.as_ref() != Some(&frame) {
            let edges = [rect.rows().next(), rect.rows().next_back()];
            edges.into_iter().flatten().for_each(|edge| clear(&mut self.buffer, edge, &self.settings.theme));
            canvas.frame.insert(frame).draw(rect, &self.settings.theme, &mut self.buffer);
            self.changed.extend(edges.into_iter().flatten());
        }
    }

    /// Clears a pane unless what it holds can be built on.
    fn prepare_canvas(&mut self, id: &str, rect: Rect, terminal: Option<&Terminal>, has_table: bool) {
        let is_marked = self.is_marked(id);
        let view = self.view_state.views.entry(id.to_owned()).or_default();
        view.follow_kind(terminal.is_some());
        let colors = terminal.map(|terminal| terminal.screen().chosen_colors());
        let source = match colors {
            _ if is_marked || has_table => Source::Other,
            Some(colors) => Source::Terminal { is_held: view.window.is_held(), colors },
            None => Source::Feed,
        };
        if source == Source::Other || view.canvas.source.as_ref() != Some(&source) {
            // A pane with no source yet is in a frame that was just cleared.
            if std::mem::take(&mut view.canvas).source.is_some() {
                clear(&mut self.buffer, rect, &self.settings.theme);
            }
            let (fg, bg) = colors.map_or((None, None), |(fg, bg)| (fg.map(Color::from), bg.map(Color::from)));
            if fg.or(bg).is_some() {
                self.buffer.set_style(rect.inner(Margin::new(1, 1)), Style { fg, bg, ..Style::new() });
            }
            view.canvas.source = Some(source);
            self.changed.push(rect);
        }
    }

    fn is_marked(&self, id: &str) -> bool {
        self.view_state.search.as_ref().is_some_and(|search| search.seat == id)
            || self.view_state.selection.as_ref().is_some_and(|selection| selection.seat == id)
    }

    /// The colours that a program is told its terminal has.
    pub(super) fn own_colors(&self) -> Option<(Rgb, Rgb)> {
        match self.settings.theme[ThemeRole::Text] {
            Style { fg: Some(Color::Rgb(r, g, b)), bg: Some(Color::Rgb(x, y, z)), .. } => Some(((r, g, b), (x, y, z))),
            _ => self.outer_colors.or(self.settings.light.then_some(((0, 0, 0), (255, 255, 255)))),
        }
    }

    fn draw_terminal(&mut self, id: &str, terminal: &Terminal, area: Rect) -> More {
        let is_marked = self.is_marked(id);
        let view = self.view_state.views.entry(id.to_owned()).or_default();
        view.area = area;
        view.window.height = area.height.into();
        let is_typing = self.keyboard.seat() == Some(id);
        if view.window.is_held() || is_marked {
            self.cursor.take_if(|_| is_typing);
            return self.draw_text(id, area, None);
        }
        let screen = terminal.screen();
        let texts = screen.cells().rows_formatted(0, screen.size().cols).collect();
        let draw = |row, _: &str, cells: &mut _| cells::copy(screen.cells(), row, None, cells);
        view.canvas.rows.update(texts, area, (&mut self.buffer, &mut self.changed), draw);
        if is_typing {
            let (row, column) = screen.cells().cursor_position();
            let is_shown =
                !screen.cells().hide_cursor() && self.typing_into().is_some() && row < area.height && area.width > 0;
            self.cursor = is_shown.then(|| Cursor {
                x: area.x + column.min(area.width - 1),
                y: area.y + row,
                style: screen.cells().cursor_style() as u8,
            });
        }
        More { above: !screen.cells().alternate_screen() && !screen.history().is_empty(), below: false }
    }

    pub(super) fn draw_text(&mut self, id: &str, area: Rect, placeholder: Option<String>) -> More {
        let placeholder = placeholder.map(|text| glyphs(&text, ThemeRole::Muted.into()));
        let extra: Vec<String> =
            placeholder.iter().flat_map(|text| wrap(text, area.width.max(2).into())).map(styled).collect();
        let view = self.view_state.views.entry(id.to_owned()).or_default();
        view.cache.set_width(area.width);
        view.area = area;
        view.window.height = usize::from(area.height).saturating_sub(extra.len());
        let mut shown = self.with_lines(id, |window, lines| window.show(lines)).unwrap_or_default();
        if area.width < 2 || area.height < 1 {
            return More::default();
        }
        if !shown.more.below {
            shown.rows.extend(extra);
        }
        shown.rows.truncate(area.height.into());
        let roles = self.terminal_of(id).is_none().then_some(&self.settings.theme);
        let mut scratch = None;
        let draw = |_, text: &str, cells: &mut _| {
            let screen = scratch.get_or_insert_with(|| Screen::new(Size { rows: 1, cols: area.width }));
            screen.show_row(text);
            cells::copy(screen.cells(), 0, roles, cells);
        };
        let rows = &mut self.view_state.views.entry(id.to_owned()).or_default().canvas.rows;
        rows.update(shown.rows.clone(), area, (&mut self.buffer, &mut self.changed), draw);
        self.highlight(id, area, &shown);
        shown.more
    }

    fn highlight(&mut self, id: &str, area: Rect, shown: &Shown) {
        let theme = &self.settings.theme;
        let mut mark = |row: usize, columns: Range<u16>, style: Style| {
            let span = Rect {
                x: area.x + columns.start.min(area.width),
                y: area.y + row as u16,
                width: columns.end.saturating_sub(columns.start).min(area.width),
                height: 1,
            };
            self.buffer.set_style(span.intersection(area), style);
        };
        if let Some(search) = self.view_state.search.as_ref().filter(|search| search.seat == id) {
            for found in matches(&shown.rows, &search.needle) {
                let is_current = shown
                    .places
                    .get(found[0].0)
                    .is_some_and(|&place| search.current == Some((place, found[0].1.start)));
                // Underlined too, so that it shows without colour.
                let style = theme[ThemeRole::Found].add_modifier(if is_current {
                    Modifier::UNDERLINED | Modifier::BOLD | Modifier::REVERSED
                } else {
                    Modifier::UNDERLINED
                });
                found.into_iter().for_each(|(row, columns)| mark(row, columns, style));
            }
        }
        if let Some(selection) = self.view_state.selection.as_ref().filter(|selection| selection.seat == id) {
            shown
                .places
                .iter()
                .enumerate()
                .for_each(|(row, &place)| mark(row, selection.columns(place), theme[ThemeRole::Selection]));
        }
    }
}

/// The word goes beside the state, whose time gives way to it. Where that is too little, it takes the role's place.
fn mark_unconfined(title: &mut Words, status: &mut Words, room: usize) {
    let (state, role) = status[0].clone();
    let untimed = state.split(|c: char| c.is_ascii_digit()).next().filter(|words| words.contains(char::is_alphabetic));
    let ways =
        [(&*state, " · unconfined"), (&state, " unconfined"), (untimed.unwrap_or(&state).trim_end(), " unconfined")];
    let mut ways =
        ways.into_iter().map(|(state, label)| vec![(state.to_owned(), role), (label.to_owned(), ThemeRole::Warning)]);
    match ways.find(|words| width(words) <= room) {
        Some(words) => *status = words,
        None => *title = vec![title[0].clone(), (" unconfined".to_owned(), ThemeRole::Warning)],
    }
}

pub(super) fn placeholder(seat: &SeatState, pane: &Pane, state: &RunState) -> Option<String> {
    let is_new =
        state.is_running(&seat.seat.id) && pane.feed.blocks().last().is_some_and(|last| last.kind == Kind::Heading);
    match pane.doing {
        _ if seat.taken_over => Some(format!("Opening {}…", seat.seat.name)),
        _ if pane.feed.blocks().is_empty() && seat.seat.id == Seat::TESTS => {
            Some(if state.is_live() { "Waiting for something to test." } else { "Nothing was run." }.to_owned())
        }
        _ if pane.feed.blocks().is_empty() => Some(status::awaited(state)),
        _ if state.waits_for_user(&seat.seat.id) => is_new.then(|| "Waiting for your answer.".to_owned()),
        Doing::Starting if is_new => Some(format!("Starting {}…", seat.seat.name)),
        _ => is_new.then(|| "Waiting for its first words…".to_owned()),
    }
}

fn model(pane: &Pane, room: usize) -> Words {
    let Some(model) = &pane.model else { return vec![] };
    // The provider, as in "anthropic/claude-sonnet-4", gives way first.
    let name = if model.width() > room { model.rsplit('/').next().unwrap_or(model) } else { model };
    words(text::fit(name, room.max(MIN_MODEL_COLUMNS)), ThemeRole::Muted)
}

/// The two sides of a frame's edge. An arrow that points to more text always shows, and the rest makes room for it.
fn edge(left: Words, details: impl Fn(usize) -> Words, arrow: Option<char>, room: usize) -> (Words, Words) {
    let spare = room.saturating_sub(width(&left) + 2);
    let Some(arrow) = arrow else { return (left, details(spare)) };
    let more = words(format!("{arrow} more"), ThemeRole::Key);
    if width(&more) > spare {
        return (cut(&left, room.saturating_sub(ARROW_COLUMNS)), words(arrow, ThemeRole::Key));
    }
    let gap = words(" · ", ThemeRole::Muted);
    let spare = spare.saturating_sub(width(&more) + width(&gap));
    let details = details(spare);
    let right = if (1..=spare).contains(&width(&details)) { [details, gap, more].concat() } else { more };
    (left, right)
}

pub(super) fn title(seat: &SeatState, index: usize, focused: bool, state: &RunState, pane_width: u16) -> Words {
    let mark = if focused { "▸" } else { "" };
    if !seat.seat.is_moderator() {
        let role = seat.role.as_ref().map(|role| (format!(" · {role}"), ThemeRole::Text));
        return [(format!("{mark}{} {}", index + 1, seat.seat.name), ThemeRole::of_seat(index))]
            .into_iter()
            .chain(role)
            .collect();
    }
    let mut title =
        vec![(format!("{mark}Moderator"), ThemeRole::Accent), (format!(" · {}", seat.seat.name), ThemeRole::Text)];
    let mut phases = phases(state);
    let mut past = state.phases.len().saturating_sub(1);
    // The oldest phases give way first, and then the farthest.
    while phases.len() > 1
        && width(&title) + phases.iter().map(|(name, _)| name.chars().count() + 3).sum::<usize>() + 4
            > pane_width.into()
    {
        phases.remove(if past > 0 { 0 } else { phases.len() - 1 });
        past = past.saturating_sub(1);
    }
    for (number, phase) in phases.into_iter().enumerate() {
        title.extend([(if number == 0 { " ─ " } else { " › " }.to_owned(), ThemeRole::Border), phase]);
    }
    title
}

fn phases(state: &RunState) -> Words {
    let last = state.phases.len().saturating_sub(1);
    let is_blamed = state.missed.values().any(|&miss| miss == Miss::Failed);
    let reached = state.phases.iter().enumerate().map(|(index, name)| match &state.outcome {
        _ if state.missed.get(name) == Some(&Miss::Failed) => (format!("{name} ✗"), ThemeRole::Error),
        _ if state.missed.contains_key(name) => (format!("{name} ○"), ThemeRole::Muted),
        Some(outcome) if index == last && outcome.error.is_some() && !is_blamed => {
            (format!("{name} ✗"), ThemeRole::Error)
        }
        None if index == last && !state.is_live() => (format!("{name} ‖"), ThemeRole::Warning),
        None if index == last => (format!("{name} ●"), ThemeRole::Busy),
        _ => (format!("{name} ✓"), ThemeRole::Muted),
    });
    reached.chain(state.upcoming.iter().map(|name| (name.clone(), ThemeRole::Muted))).collect()
}

/// As many of the seat's figures as fit.
pub(super) fn figures(seat: &SeatState, pane: &Pane, room: usize) -> Words {
    let mut figures: Words = format::usage(seat.usage).into_iter().map(|figure| (figure, ThemeRole::Muted)).collect();
    if let Some(window) = seat.subscription.at(Timestamp::now()).fullest(pane.model.as_deref()) {
        let reset = format!("resets {}", format::upcoming(window.resets_at));
        // A subscription that is running out matters more than the tokens.
        let place = if window.mark().is_some() { 0 } else { figures.len() };
        let is_reset_shown = seat.waits_until.is_some();
        let shown = [window.share()].into_iter().chain((!is_reset_shown).then_some(reset));
        figures.splice(place..place, shown.map(|figure| (figure, status::role_of_window(window))));
    }
    let mut fitting = vec![];
    for figure in figures {
        let gap = if fitting.is_empty() { vec![] } else { words(" · ", ThemeRole::Muted) };
        let more = [gap, vec![figure]].concat();
        if width(&fitting) + width(&more) > room {
            break;
        }
        fitting.extend(more);
    }
    fitting
}
