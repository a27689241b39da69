//! Plain data and its rules. Nothing here does I/O.

pub mod a2a;
mod agent_status;
pub mod answer;
pub mod attachment;
mod cli;
pub mod columns;
mod command;
mod dismissal;
pub mod dotenv;
mod entrant;
mod error;
mod event;
mod execution;
mod facts;
mod failure;
mod family;
mod finding;
mod findings;
pub mod format;
#[cfg(test)]
pub mod fuzz;
mod gate;
pub mod layouts;
mod news;
mod outcome;
mod sandbox;
pub mod secrets;
mod spec;
mod state;
mod steering;
mod step;
mod subscription;
mod suggestion;
mod table;
pub mod template;
pub mod test_report;
pub mod text;
mod tool;
mod turn;

pub use agent_status::AgentStatus;
pub use attachment::{Attachment, FileKind, NewFile};
pub use cli::{Cli, ListedModel};
pub use command::{Command, Destination, PaneCommand, Program, Steer};
pub use dismissal::{CodeStamp, Dismissal};
pub use entrant::{Entrant, Tally};
pub use error::{Context, Error, ErrorKind, Result};
pub use event::{
    Checkpoint, Commits, Event, FollowUp, Miss, Note, Pause, Position, Positions, Record, RecordedDiff, Resource, Seat,
    Sent,
};
pub use execution::{Ending, Execution, ProjectCommands};
pub use facts::{DiffSize, Fact, Facts, Origin, Verdict};
pub use failure::{Cause, Failure};
pub use finding::{Comparison, Finding, Severity, Standing};
pub use findings::Findings;
pub use gate::{BadReply, Choice, Decision, Gate, GateKind, Question, QuestionOption};
pub use news::News;
pub use outcome::{Deliverable, Outcome, Status};
pub use sandbox::{Denial, Need, SandboxChoice, SandboxSettings};
pub use spec::{
    Access, AgentSpec, Budget, Driver, Effort, FORMAT, Price, QuotaUse, Remote, Retries, RunSpec, Withheld,
};
pub use state::{RunState, SeatState, StepState};
pub use steering::{SteerStatus, SteersGiven};
pub use step::{Step, StepKind, StepOutput};
pub use subscription::{OnLimit, Subscription, SubscriptionUse, UsageLimit, UsageWindow};
pub use suggestion::Suggestion;
pub use table::{Cell, Detail, Emphasis, Mark, Row, RowAction, RowDiff, RowKey, RowQuestion, Table};
pub use tool::{ToolCall, ToolStatus};
pub use turn::{Activity, Tokens, Turn, TurnStatus, Usage};
