use crossterm::event::{KeyCode, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::Selection;
use crate::model::Seat;
use crate::term::input;
use crate::tui::dashboard::Dashboard;
use crate::tui::view::Scroll;
use crate::view_model::Kind;

pub const WHEEL_ROWS: isize = 3;

impl Dashboard {
    pub(super) fn take_mouse(&mut self, mouse: MouseEvent) {
        let seats = self.seats();
        let at = Position::new(mouse.column, mouse.row);
        if self.take_mouse_in_calls(mouse) || self.take_mouse_in_diff(mouse) {
            return;
        }
        if mouse.kind == MouseEventKind::Down(MouseButton::Left)
            && let Some((index, _)) = self.view_state.arrangement.lines.iter().find(|(_, rect)| rect.contains(at))
        {
            return self.choose(seats.get(*index).cloned());
        }
        let pointed = self
            .view_state
            .arrangement
            .panes
            .iter()
            .find(|(_, rect)| rect.contains(at))
            .and_then(|(index, _)| seats.get(*index).cloned());
        // A drag belongs to the pane that it began in.
        let dragged = self
            .view_state
            .selection
            .as_ref()
            .filter(|selection| selection.is_dragging)
            .map(|selection| selection.seat.clone());
        let Some(seat) = dragged.or(pointed) else { return };
        let area = self.view_state.views.get(&seat).map(|view| view.area).unwrap_or_default();
        if area.is_empty() || self.report_to_program(&seat, mouse, area) {
            return;
        }
        let row = at.y.clamp(area.y, area.bottom() - 1) - area.y;
        let column = at.x.clamp(area.x, area.right() - 1) - area.x;
        match mouse.kind {
            MouseEventKind::ScrollUp => self.scroll(&seat, Scroll::Rows(-WHEEL_ROWS)),
            MouseEventKind::ScrollDown => self.scroll(&seat, Scroll::Rows(WHEEL_ROWS)),
            MouseEventKind::Down(MouseButton::Left) => {
                self.choose(Some(seat.clone()));
                if self.view_model.state().free_panes && self.view_state.page.is_none() {
                    self.keyboard.give_to(&seat);
                }
                self.view_state.selection = self.point_at(&seat, row, column).map(|point| Selection {
                    seat,
                    from: point,
                    to: point,
                    is_dragging: true,
                });
            }
            MouseEventKind::Drag(MouseButton::Left) => {
                self.scroll(&seat, Scroll::Rows(isize::from(at.y >= area.bottom()) - isize::from(at.y < area.y)));
                let point = self.point_at(&seat, row, column);
                self.view_state.selection.iter_mut().for_each(|selection| selection.to = point.unwrap_or(selection.to));
            }
            MouseEventKind::Up(MouseButton::Left) => {
                let is_click =
                    self.view_state.selection.as_ref().is_some_and(|selection| selection.from == selection.to);
                if is_click
                    && area.contains(at)
                    && let Some(number) = self.call_at(&seat, row)
                {
                    return self.show_call(&seat, number);
                }
                let selection = self
                    .view_state
                    .selection
                    .take()
                    .filter(|selection| selection.is_dragging && selection.from != selection.to);
                self.view_state.selection = selection.map(|selection| Selection { is_dragging: false, ..selection });
                if self.view_state.selection.is_some() {
                    self.copy();
                }
            }
            _ => {}
        }
    }

    /// The number of the tool call on a row of a seat's pane.
    fn call_at(&mut self, seat: &str, row: u16) -> Option<usize> {
        if self.terminal_of(seat).is_some() || seat == Seat::MODERATOR && self.view_state.table.is_shown {
            return None;
        }
        let shown = self.with_lines(seat, |window, lines| window.show(lines))?;
        let row = usize::from(row);
        if shown.rows.get(row)?.is_empty() {
            return None;
        }
        match self.view_model.panes().get(seat)?.feed.blocks().get(shown.places[row].block)?.kind {
            Kind::Call(number) => Some(number),
            _ => None,
        }
    }

    /// Returns whether the event was for the list of tool calls.
    fn take_mouse_in_calls(&mut self, mouse: MouseEvent) -> bool {
        let Some(seat) = self.call_list().map(|list| list.seat.clone()) else { return false };
        let (list, first) = self.view_state.call_rows;
        if !list.contains(Position::new(mouse.column, mouse.row)) {
            return false;
        }
        match mouse.kind {
            MouseEventKind::ScrollUp => self.move_in_calls(-WHEEL_ROWS),
            MouseEventKind::ScrollDown => self.move_in_calls(WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) => self.show_call(&seat, first + usize::from(mouse.row - list.y)),
            _ => return false,
        }
        true
    }

    /// Returns whether the program in the pane took the event.
    fn report_to_program(&mut self, seat: &str, mouse: MouseEvent, area: Rect) -> bool {
        let is_wheel = matches!(mouse.kind, MouseEventKind::ScrollUp | MouseEventKind::ScrollDown);
        let is_its_turn = self.keyboard.seat() == Some(seat) || is_wheel && self.view_model.state().free_panes;
        let is_inside = area.contains(Position::new(mouse.column, mouse.row))
            && self.view_state.selection.as_ref().is_none_or(|selection| !selection.is_dragging);
        let Some(terminal) =
            self.terminal_of(seat).filter(|terminal| is_its_turn && is_inside && !terminal.exit.happened())
        else {
            return false;
        };
        let within = MouseEvent { column: mouse.column - area.x, row: mouse.row - area.y, ..mouse };
        // A full-screen program has no scrollback, so for it the wheel is the arrow keys.
        let as_arrows = || {
            let arrow = if mouse.kind == MouseEventKind::ScrollUp { KeyCode::Up } else { KeyCode::Down };
            let screen = terminal.screen();
            (is_wheel && screen.cells().alternate_screen())
                .then(|| input::key(arrow.into(), &screen).repeat(WHEEL_ROWS.cast_unsigned()).into_bytes())
        };
        let report = input::mouse(within, &terminal.screen()).or_else(as_arrows);
        report.map(|bytes| terminal.send(bytes)).is_some()
    }
}
