//! Plain data and its rules. Nothing here does I/O.

pub mod a2a;
mod cli;
mod command;
pub mod dotenv;
mod error;
mod event;
mod execution;
mod failure;
mod family;
mod finding;
pub mod format;
#[cfg(test)]
pub mod fuzz;
mod gate;
mod spec;
mod state;
pub mod template;
pub mod text;
mod tool;
mod turn;

pub use cli::Cli;
pub use command::{Command, PaneCommand, Program, Steer};
pub use error::{Context, Error, ErrorKind, Result};
pub use event::{Event, Miss, Note, Outcome, Pause, Position, Positions, Record, Seat, Sent, Status, Step};
pub use execution::{Chores, Ending, Entrant, Execution};
pub use failure::{Cause, Failure};
pub use finding::{Finding, Severity, Standing};
pub use gate::{BadReply, Choice, Decision, Gate, GateKind, Question, QuestionOption};
pub use spec::{Access, AgentSpec, Budget, Driver, FORMAT, Price, QuotaUse, Remote, Retries, RunSpec, Withheld};
pub use state::{RunState, SeatState, StepState};
pub use tool::{ToolCall, ToolStatus};
pub use turn::{Activity, Tokens, Turn, TurnStatus, Usage};
