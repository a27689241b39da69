//! Drives agent programs: how each is started, how it is spoken to, and what counts as an answer.

mod catalog;
mod command;
mod connection;
mod conversation;
pub mod demo;
mod protocol;
mod reply;

pub use catalog::is_confined;
pub use conversation::{Conversation, Exchange, Request, Site};
pub use reply::{Listener, Reply};

/// The variable that marks every process of a run.
pub const RUN_VARIABLE: &str = "MAGUI_RUN";
