//! Terminals side by side: the agents' own interfaces, and shell commands.

mod definition;

use std::collections::HashMap;

pub use self::definition::*;

use crate::engine::Run;
use crate::model::{Command, Event, Note, Outcome, PaneCommand, Result, Status};

pub const MAX_PANES: usize = 64;

pub async fn run(run: &Run, Params { programs }: Params) -> Result<Outcome> {
    let mut commands = run.commands();
    if !run.state().free_panes {
        (1..).zip(&programs).for_each(|(number, program)| run.seat_program(&format!("pane/{number}"), program));
        run.note("free-panes", Note::FreePanes);
    }
    let mut processes = HashMap::new();
    let seats: Vec<String> = run.state().seats.keys().cloned().collect();
    for seat in seats {
        processes.insert(seat.clone(), run.start_program(&seat).await);
    }
    while !processes.is_empty() {
        let command = tokio::select! {
            () = run.view_model.until(|state| state.stop_pending.then_some(())) => break,
            command = Run::next_command(&mut commands) => command,
        };
        let seat = match command {
            Command::Pane(PaneCommand::Close { seat }) if processes.remove(&seat).is_some() => {
                run.record(Event::Unseated { seat });
                continue;
            }
            Command::Pane(PaneCommand::Start { seat, program }) if seat.is_some() || processes.len() < MAX_PANES => {
                let seat = seat.unwrap_or_else(|| format!("pane/+{}", run.view_model.records().len()));
                run.seat_program(&seat, &program);
                seat
            }
            Command::Pane(PaneCommand::Restart { seat }) => seat,
            _ => continue,
        };
        // The old program goes first, since it may hold a port or a lock that the new one needs.
        if let Some(exit) = processes.remove(&seat).flatten().map(|old| old.exit.clone()) {
            exit.wait().await;
        }
        if run.state().seats.contains_key(&seat) {
            processes.insert(seat.clone(), run.start_program(&seat).await);
        }
    }
    let status = if processes.is_empty() { Status::Done } else { Status::Stopped };
    Ok(Outcome::empty(Ok(status)))
}
