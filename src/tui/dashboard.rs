//! What one viewer is looking at.

use std::collections::HashMap;
use std::rc::Rc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::Settings;
use super::announce::Announcer;
use super::diff::Review;
use super::input::{Answering, Keyboard, Search, Selection};
use super::jobs::Jobs;
use super::layout::Arrangement;
use super::overlay::Overlay;
use super::pages::Page;
use super::painter::{Cursor, Painter};
use super::table::TableView;
use super::view::{Lines, View, Window};
use crate::host::{ClientRequest, Control, ToClient};
use crate::journal::RunFolder;
use crate::model::{Event, Seat};
use crate::term::{Rgb, Terminal};
use crate::view_model::ViewModel;

/// The pane that a page is shown as, so that scrolling, searching and copying work on it too.
pub const PAGE: &str = "@page";

pub struct Dashboard {
    pub view_model: Rc<ViewModel>,
    pub folder: RunFolder,
    pub control: Control,
    pub jobs: Jobs,
    pub settings: Settings,
    pub view_state: ViewState,
    pub keyboard: Keyboard,
    pub announcer: Announcer,
    /// For the process at the user's terminal to do.
    pub requests: Vec<ClientRequest>,
    /// The last word for the terminal, once the user has asked to leave.
    pub leaving: Option<ToClient>,
    /// Something outside the panes' text has changed, so everything is drawn again.
    pub stale: bool,
    pub buffer: Buffer,
    /// The parts of it that were drawn since the last frame.
    pub changed: Vec<Rect>,
    /// The panes that are left for the later parts of a frame.
    pub undrawn: Vec<usize>,
    pub cursor: Option<Cursor>,
    /// The terminal's own foreground and background, once it has said.
    pub outer_colors: Option<(Rgb, Rgb)>,
    /// How many other runs wait for the user. The process at their terminal keeps count.
    pub others_in_need: usize,
    records_seen: usize,
    painter: Painter,
}

/// Where the user has turned their attention.
#[derive(Default)]
pub struct ViewState {
    /// The pane that the user chose. Until they do, the first has the focus.
    pub chosen: Option<String>,
    pub zoomed: bool,
    pub views: HashMap<String, View>,
    pub arrangement: Arrangement,
    pub overlay: Option<Overlay>,
    pub page: Option<Page>,
    /// Where the list of tool calls was last drawn, and the number of the call on its first row.
    pub call_rows: (Rect, usize),
    pub answering: Answering,
    pub table: TableView,
    pub review: Review,
    pub search: Option<Search>,
    pub selection: Option<Selection>,
    /// The step that every pane is turned back to.
    pub browsing: Option<String>,
    /// Shown until the next key.
    pub notice: Option<String>,
    /// If this is set, the notice also ends when a gate opens that is not among these.
    pub gates_at_notice: Option<Vec<String>>,
    pub sent: Vec<String>,
}

impl Dashboard {
    pub fn new(view_model: Rc<ViewModel>, folder: RunFolder, control: Control, settings: Settings) -> Self {
        let mut dashboard = Self {
            view_model: Rc::clone(&view_model),
            folder,
            control,
            jobs: Jobs::new(),
            painter: Painter::new(settings.colors),
            settings,
            view_state: ViewState::default(),
            keyboard: Keyboard::default(),
            announcer: Announcer::default(),
            requests: vec![],
            leaving: None,
            stale: true,
            buffer: Buffer::default(),
            changed: vec![],
            undrawn: vec![],
            cursor: None,
            outer_colors: None,
            others_in_need: 0,
            records_seen: view_model.records().len(),
        };
        let records = view_model.records();
        let last_table =
            records.iter().rposition(|record| matches!(&record.event, Event::Noted { note, .. } if note.is_table()));
        for record in &records[last_table.unwrap_or(records.len())..] {
            dashboard.follow_table(&record.event);
        }
        dashboard.load_comments();
        dashboard
    }

    pub fn is_over(&self) -> bool {
        let state = self.view_model.state();
        let wants_to_leave = self.settings.leave_when_done || matches!(self.view_state.overlay, Some(Overlay::Leave));
        // Free panes that have ended while watched leave nothing to read.
        self.leaving.is_some() || !state.is_live() && (wants_to_leave || state.free_panes && self.keyboard.has_begun)
    }

    /// The panes in the order of their numbers, with the tests and then the moderator last.
    pub fn seats(&self) -> Vec<String> {
        if self.view_state.page.is_some() {
            return vec![PAGE.to_owned()];
        }
        let mut seats: Vec<String> = self.view_model.panes().keys().cloned().collect();
        seats.sort_by_key(|seat| (seat == Seat::MODERATOR, seat == Seat::TESTS));
        seats
    }

    pub fn focus(&self) -> String {
        if self.view_state.page.is_some() { PAGE.to_owned() } else { self.focused_seat() }
    }

    pub fn focused_seat(&self) -> String {
        let panes = self.view_model.panes();
        let chosen = self.view_state.chosen.as_ref().filter(|seat| panes.contains_key(*seat));
        chosen.or(panes.keys().min_by_key(|seat| *seat == Seat::TESTS)).cloned().unwrap_or_default()
    }

    /// The live terminal that a pane shows. Earlier rounds are in its feed instead, and so is what a moderator
    /// has concluded, which its own interface shows as raw data.
    pub fn terminal_of(&self, seat: &str) -> Option<Rc<Terminal>> {
        let state = self.view_model.state();
        let has_concluded = seat == Seat::MODERATOR && !state.is_running(seat) && !state.seats.get(seat)?.taken_over;
        if has_concluded || self.view_state.browsing.is_some() {
            return None;
        }
        self.view_model.panes().get(seat)?.slot.terminal()
    }

    /// Gives `read` a pane's text and this viewer's window onto it.
    pub fn with_lines<T>(&mut self, seat: &str, read: impl FnOnce(&mut Window, &mut dyn Lines) -> T) -> Option<T> {
        let terminal = self.terminal_of(seat);
        let panes = self.view_model.panes();
        let stand_in = match seat {
            PAGE => self.view_state.page.as_ref().map(|page| &page.pane),
            Seat::MODERATOR => self.view_state.table.detail.as_ref(),
            _ => None,
        };
        let pane = stand_in.or(panes.get(seat))?;
        Some(self.view_state.views.entry(seat.to_owned()).or_default().with_lines(pane, terminal.as_deref(), read))
    }

    pub fn learn_colors(&mut self, colors: (Rgb, Rgb)) {
        self.outer_colors = Some(colors);
        self.stale = true;
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.settings.columns = columns;
        self.settings.rows = rows;
        self.painter.forget();
        self.announcer.forget();
    }

    /// The bytes that bring the terminal up to date. For an echo, the other panes' text can wait.
    pub fn frame(&mut self, is_echo: bool) -> Vec<u8> {
        let view_model = Rc::clone(&self.view_model);
        for record in &view_model.records()[self.records_seen..] {
            self.keyboard.hear_of(&record.event, &mut self.view_state.chosen);
            self.follow_table(&record.event);
            self.follow_free_panes(&record.event);
            if matches!(record.event, Event::Steered(_)) {
                self.forget_sent_comments();
            }
            self.records_seen += 1;
            self.stale = true;
        }
        self.settle_keyboard();
        self.follow_calls();
        self.follow_diff();
        if self.stale || self.view_state.overlay.is_some() {
            self.buffer.resize(self.settings.area());
            self.draw_everything();
            self.changed = vec![self.buffer.area];
        } else {
            self.draw_changed_panes(is_echo);
        }
        self.stale = false;
        let announced = self.announcements();
        self.painter.paint(&self.buffer, &std::mem::take(&mut self.changed), self.cursor, announced.as_bytes())
    }
}
