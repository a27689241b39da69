//! How a seat is doing, as a glyph and a word: never by colour alone.

use jiff::Timestamp;

use crate::config::ThemeRole;
use crate::model::{AgentStatus, Ending, RunState, Seat, SeatState, Status, TurnStatus, UsageWindow, format};
use crate::view_model::{Doing, Pane};

pub fn of_seat(seat: &SeatState, pane: &Pane, state: &RunState, is_typing: bool) -> (String, ThemeRole) {
    let call = state.latest_call(&seat.seat.id);
    let copies = || state.seats.values().filter(|copy| copy.seat.helps.as_ref() == Some(&seat.seat.id));
    let is_waiting = copies().chain([seat]).any(|held| state.waits_for_user(&held.seat.id));
    match pane.slot.terminal().map(|terminal| terminal.exit.status()) {
        Some(None) if let Some(status) = &seat.status => return of_free_agent(status, is_typing),
        _ if is_typing => return ("▸ typing".to_owned(), ThemeRole::Focus),
        _ if seat.taken_over => return ("◆ taken over".to_owned(), ThemeRole::Accent),
        _ if is_waiting => return ("◆ needs you".to_owned(), ThemeRole::Accent),
        _ if seat.seat.id == Seat::TESTS => return of_tests(state),
        _ if !state.free_panes || seat.seat.is_moderator() => {}
        Some(None) => return ("● running".to_owned(), ThemeRole::Busy),
        Some(Some(status)) if status.success() => return ("✓ exited".to_owned(), ThemeRole::Ok),
        Some(Some(status)) => {
            return (status.code().map_or("✗ killed".to_owned(), |code| format!("✗ exited {code}")), ThemeRole::Error);
        }
        None => return ("○ not running".to_owned(), ThemeRole::Muted),
    }
    if let Some(until) = seat.waits_until {
        return (format!("‖ until {}", format::upcoming(until)), ThemeRole::Warning);
    }
    if seat.parked.is_some() {
        return ("‖ parked".to_owned(), ThemeRole::Warning);
    }
    if let Some(since) = call.and_then(|call| call.running_since) {
        let time = format::duration(Timestamp::now().duration_since(since).as_secs_f64());
        let doing = match pane.doing {
            Doing::Retrying(attempt) => return (format!("↻ retry {attempt} · {time}"), ThemeRole::Warning),
            Doing::NeedsUser(_) => return ("◆ needs you".to_owned(), ThemeRole::Accent),
            Doing::Starting => "starting",
            Doing::Asked => "asked",
            Doing::Thinking => "thinking",
            Doing::Writing => "writing",
            Doing::UsingTool => "working",
        };
        if let Some(status) = state.steer_status(&seat.seat.id) {
            return (format!("● steer {status} {time}"), ThemeRole::Key);
        }
        return (format!("● {doing} {time}"), ThemeRole::Busy);
    }
    let drafting = copies().filter(|copy| state.is_running(&copy.seat.id)).count();
    if drafting > 0 {
        return (format!("● {drafting} drafting"), ThemeRole::Busy);
    }
    let due = state
        .open_steps()
        .any(|step| step.step.seats.contains(&seat.seat.id) && step.calls[&seat.seat.id].last.is_none());
    let last = if due { None } else { call.and_then(|call| call.last.as_ref()) };
    let (text, role) = match last {
        None if due && state.is_live() => ("○ waiting", ThemeRole::Muted),
        None if due => ("○ interrupted", ThemeRole::Muted),
        None if state.is_live() => ("○ ready", ThemeRole::Muted),
        None => ("○ not asked", ThemeRole::Muted),
        Some(turn) => match turn.status() {
            TurnStatus::Ok if turn.seconds < 9.95 => return (format!("✓ done {:.1}s", turn.seconds), ThemeRole::Ok),
            TurnStatus::Ok => return (format!("✓ done {}", format::duration(turn.seconds)), ThemeRole::Ok),
            TurnStatus::Failed => ("✗ failed", ThemeRole::Error),
            TurnStatus::Timeout => ("✗ timed out", ThemeRole::Error),
            TurnStatus::Cancelled => ("○ cancelled", ThemeRole::Muted),
        },
    };
    (text.to_owned(), role)
}

pub fn role_of_window(window: &UsageWindow) -> ThemeRole {
    if window.mark().is_some() { ThemeRole::Warning } else { ThemeRole::Muted }
}

fn of_free_agent(status: &AgentStatus, is_typing: bool) -> (String, ThemeRole) {
    let (text, role) = match status {
        AgentStatus::Working => ("● working", ThemeRole::Busy),
        AgentStatus::Idle => ("○ idle", if is_typing { ThemeRole::Focus } else { ThemeRole::Muted }),
        AgentStatus::NeedsUser(_) => ("◆ needs you", ThemeRole::Accent),
    };
    (format!("{text}{}", if is_typing { " ▸ typing" } else { "" }), role)
}

fn of_tests(state: &RunState) -> (String, ThemeRole) {
    match (state.executing_since, state.executions.last().map(|(_, last)| last.ending)) {
        (Some(since), _) => (
            format!("● running {}", format::duration(Timestamp::now().duration_since(since).as_secs_f64())),
            ThemeRole::Busy,
        ),
        (_, Some(Ending::Exit(0))) => ("✓ passed".to_owned(), ThemeRole::Ok),
        (_, Some(Ending::Exit(code))) => (format!("✗ exited {code}"), ThemeRole::Error),
        (_, Some(Ending::Timeout)) => ("✗ timed out".to_owned(), ThemeRole::Error),
        (_, Some(Ending::Stopped)) => ("○ stopped".to_owned(), ThemeRole::Muted),
        (_, None | Some(Ending::NotAllowed)) => ("○ not run".to_owned(), ThemeRole::Muted),
    }
}

pub fn of_run(status: Status, is_unresolved: bool) -> (String, ThemeRole) {
    let (glyph, role) = match status {
        Status::Running => ('●', ThemeRole::Busy),
        Status::Waiting => return ("◆ your turn".to_owned(), ThemeRole::Accent),
        Status::Interrupted => ('‖', ThemeRole::Warning),
        Status::Done if is_unresolved => return ("! unresolved".to_owned(), ThemeRole::Warning),
        Status::Done => ('✓', ThemeRole::Ok),
        Status::Stopped => ('■', ThemeRole::Warning),
        Status::Failed => ('✗', ThemeRole::Error),
    };
    (format!("{glyph} {status}"), role)
}

/// What an empty pane is waiting for.
pub fn awaited(state: &RunState) -> String {
    match state.open_steps().next() {
        _ if state.free_panes => {
            if state.is_live() { "Starting…" } else { "A terminal's contents are not kept." }.to_owned()
        }
        _ if !state.is_live() => "The run ended before this agent was asked.".to_owned(),
        _ if !state.gates.is_empty() => "Waiting for your go-ahead.".to_owned(),
        Some(step) => format!("Waiting for this step: {}.", step.step.title.to_lowercase()),
        None if state.phases.is_empty() => "Waiting for the run to start.".to_owned(),
        None => "Waiting for its turn.".to_owned(),
    }
}
