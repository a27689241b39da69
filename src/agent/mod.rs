//! Drives agent programs: how each is started, how it is spoken to, and what counts as an answer.

mod abilities;
mod attachments;
mod catalog;
mod command;
mod confinement;
mod connection;
mod conversation;
pub mod demo;
pub mod health;
mod helper;
mod launch_context;
mod mcp_servers;
mod models;
mod native;
mod permissions;
mod protocol;
pub mod remote;
mod reply;
mod request;
mod retired;
pub mod rules;
pub mod run_tool;
mod steering;
mod stream_log;
mod subscriptions;
mod tool_log;
mod user_env;

pub use abilities::missing_abilities;
pub use attachments::AttachedFile;
pub use catalog::{
    LoginState, UNTESTED_CLIS, UntestedCli, has_interface, is_confined, reads_unasked, spec, takes_run_tool,
};
pub use confinement::{Confinement, PendingConfinement};
pub use conversation::Conversation;
pub use helper::Helper;
pub use launch_context::LaunchContext;
pub use mcp_servers::{named_servers, server_copies};
pub use models::{can_list_models, list_models};
pub use native::pane::PaneAgent;
pub use reply::{Listener, Reply};
pub use request::{Exchange, Request};
pub use retired::RetiredLogins;
pub use steering::{SteerSource, Steers, with_steers};
pub use subscriptions::Subscriptions;
pub use user_env::UserEnv;

/// The variable that marks every process of a run.
pub const RUN_VARIABLE: &str = "MAGUI_RUN";
/// The variable that says how many runs a process is inside of.
pub const DEPTH_VARIABLE: &str = "MAGUI_DEPTH";

fn new_uuid() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string()
}
