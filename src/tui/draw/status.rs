//! How a seat is doing, as a glyph and a word: never by colour alone.

use jiff::Timestamp;

use crate::board::{Doing, Pane};
use crate::config::Role;
use crate::model::{RunState, SeatState, TurnStatus, format};

pub fn of_seat(seat: &SeatState, pane: &Pane, state: &RunState) -> (String, Role) {
    let call = state.latest_call(&seat.seat.id);
    if seat.parked.is_some() {
        return ("‖ parked".to_owned(), Role::Warning);
    }
    if let Some(since) = call.and_then(|call| call.running_since) {
        let time = format::duration(Timestamp::now().duration_since(since).as_secs_f64());
        let doing = match pane.doing {
            Doing::Retrying(attempt) => return (format!("↻ retry {attempt} · {time}"), Role::Warning),
            Doing::Starting => "starting",
            Doing::Asked => "asked",
            Doing::Thinking => "thinking",
            Doing::Writing => "writing",
            Doing::UsingTool => "working",
        };
        return (format!("● {doing} {time}"), Role::Busy);
    }
    let copies = state.seats.values().filter(|copy| copy.seat.helps.as_ref() == Some(&seat.seat.id));
    let drafting =
        copies.filter(|copy| state.latest_call(&copy.seat.id).is_some_and(|call| call.running_since.is_some())).count();
    if drafting > 0 {
        return (format!("● {drafting} drafting"), Role::Busy);
    }
    let due = state
        .open_steps()
        .any(|step| step.step.seats.contains(&seat.seat.id) && step.calls[&seat.seat.id].last.is_none());
    let (text, role) = match call.and_then(|call| call.last.as_ref()).filter(|_| !due) {
        None if due && state.is_live() => ("○ waiting", Role::Muted),
        None if due => ("○ interrupted", Role::Muted),
        None if state.is_live() => ("○ ready", Role::Muted),
        None => ("○ not asked", Role::Muted),
        Some(turn) => match turn.status() {
            TurnStatus::Ok if turn.seconds < 9.95 => return (format!("✓ done {:.1}s", turn.seconds), Role::Ok),
            TurnStatus::Ok => return (format!("✓ done {}", format::duration(turn.seconds)), Role::Ok),
            TurnStatus::Failed => ("✗ failed", Role::Error),
            TurnStatus::Timeout => ("✗ timed out", Role::Error),
            TurnStatus::Cancelled => ("○ cancelled", Role::Muted),
        },
    };
    (text.to_owned(), role)
}

/// What an empty pane is waiting for.
pub fn awaited(state: &RunState) -> String {
    match state.open_steps().next() {
        _ if !state.is_live() => "The run ended before this seat was asked.".to_owned(),
        _ if !state.gates.is_empty() => "Waiting for your go-ahead.".to_owned(),
        Some(step) => format!("Waiting for this step: {}.", step.step.title.to_lowercase()),
        None => "Waiting for the run to start.".to_owned(),
    }
}
