//! What one viewer is looking at.

use std::collections::HashMap;
use std::rc::Rc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::Settings;
use super::layout::Arrangement;
use super::overlay::Overlay;
use super::painter::Painter;
use super::view::View;
use crate::board::Board;
use crate::host::Control;
use crate::model::Seat;

/// Larger terminals are drawn to this size.
const LARGEST: u16 = 1000;

pub struct Dashboard {
    pub board: Rc<Board>,
    pub control: Control,
    pub settings: Settings,
    /// The pane that the user chose. Until they do, the focus follows the run.
    pub chosen: Option<String>,
    pub zoomed: bool,
    pub views: HashMap<String, View>,
    pub overlay: Option<Overlay>,
    pub arrangement: Arrangement,
    pub leaving: bool,
    /// Something outside the panes' text has changed, so everything is drawn again.
    pub stale: bool,
    pub buffer: Buffer,
    records_drawn: usize,
    painter: Painter,
}

impl Dashboard {
    pub fn new(board: Rc<Board>, control: Control, settings: Settings) -> Self {
        let painter = Painter::new(settings.colors);
        let (chosen, views, overlay, arrangement, buffer) = Default::default();
        Self {
            board,
            control,
            settings,
            chosen,
            zoomed: false,
            views,
            overlay,
            arrangement,
            leaving: false,
            stale: true,
            buffer,
            records_drawn: 0,
            painter,
        }
    }

    pub fn is_over(&self) -> bool {
        let wants_to_leave = self.settings.leave_when_done || matches!(self.overlay, Some(Overlay::Leave));
        self.leaving || wants_to_leave && !self.board.state().is_live()
    }

    /// The panes in the order of their numbers, with the moderator last.
    pub fn seats(&self) -> Vec<String> {
        let mut seats: Vec<String> = self.board.panes().keys().cloned().collect();
        seats.sort_by_key(|seat| seat == Seat::MODERATOR);
        seats
    }

    pub fn focus(&self) -> String {
        let panes = self.board.panes();
        let chosen = self.chosen.as_ref().filter(|seat| panes.contains_key(*seat));
        chosen.or(panes.keys().next()).cloned().unwrap_or_default()
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        (self.settings.columns, self.settings.rows) = (columns, rows);
        self.painter.forget();
    }

    /// The bytes that bring the terminal up to date.
    pub fn frame(&mut self) -> Vec<u8> {
        let records = self.board.records().len();
        let changed = if self.stale || self.overlay.is_some() || records != self.records_drawn {
            let area = Rect::new(0, 0, self.settings.columns.min(LARGEST), self.settings.rows.min(LARGEST));
            self.buffer.resize(area);
            self.draw_everything();
            vec![area]
        } else {
            self.draw_changed_panes()
        };
        (self.stale, self.records_drawn) = (false, records);
        self.painter.paint(&self.buffer, &changed)
    }
}
