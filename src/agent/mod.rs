//! Drives agent programs: how each is started, how it is spoken to, and what counts as an answer.

mod catalog;
mod command;
mod connection;
mod conversation;
pub mod demo;
pub mod health;
mod native;
mod protocol;
pub mod remote;
mod reply;
mod request;
pub mod rules;
mod site;

pub use catalog::{has_interface, is_confined, plain_interface, reads_unasked};
pub use conversation::Conversation;
pub use reply::{Listener, Reply};
pub use request::{Exchange, Request};
pub use site::{Helper, Homes, Site};

/// The variable that marks every process of a run.
pub const RUN_VARIABLE: &str = "MAGUI_RUN";
/// The variable that says how many runs a process is inside of.
pub const DEPTH_VARIABLE: &str = "MAGUI_DEPTH";
