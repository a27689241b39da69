//! The front end for pipes and logs: progress on one stream, the result on another.

mod envelope;
pub mod health;
mod json;
pub mod lists;
mod progress;

use std::io::Write;

pub use envelope::Envelope;
pub use json::{run_object, to_terminal_safe};

use crate::host::{ClientLink, ToClient, ToHost};
use crate::model::{Command, Result, RunSpec, RunState};
pub use crate::view_model::markdown::{error, result, whole_run};

/// Follows a run to its end, telling of the records from `first_new` on. When `interrupted` returns, so is the run.
pub async fn follow(
    mut link: ClientLink,
    spec: &RunSpec,
    first_new: usize,
    mut log: impl Write,
    interrupted: impl Future,
) -> Result<RunState> {
    let mut state = RunState::default();
    let mut asked_to_end = false;
    tokio::pin!(interrupted);
    loop {
        let message = tokio::select! {
            message = link.receive() => message,
            _ = &mut interrupted, if !asked_to_end => {
                asked_to_end = true;
                let _ = link.send(&ToHost::Command(Command::Interrupt)).await;
                continue;
            }
        };
        match message {
            Some(ToClient::Record(record)) => {
                state.apply(&record);
                if record.seq >= first_new
                    && let Some(line) = progress::describe(&record.event, spec, &state)
                {
                    // Nobody reading the progress is no reason to lose the result.
                    let _ = log.write_all((line + "\n").as_bytes());
                }
            }
            Some(ToClient::Refused(error)) => return Err(error),
            _ => {
                state.abandon();
                return Ok(state);
            }
        }
    }
}
