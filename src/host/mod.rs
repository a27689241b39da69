//! One process per run. It owns the agents and the journal; every front end is only a client of it.

mod client;
mod handle;
mod notifier;
mod server;
mod supervisor;
mod wire;

pub use client::{Claim, SUBCOMMAND, claim, follow_from, join, join_once_listening, start_or_join};
pub use handle::{Handle, Update};
pub use notifier::NotifyCommand;
pub use server::{Control, main};
pub use supervisor::{SUPERVISED_FLAG, supervise};
pub use wire::{BlockingSender, ClientLink, ClientRequest, ClientRole, FileLine, HostLink, Launch, ToClient, ToHost};
