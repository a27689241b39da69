//! One process per run. It owns the agents and the journal; every front end is only a client of it.

mod client;
mod handle;
mod keeper;
mod server;
mod wire;

pub use client::{SUBCOMMAND, join, start_or_join};
pub use handle::{Handle, Update};
pub use keeper::{KEPT_FLAG, keep};
pub use server::{Control, main};
pub use wire::{BlockingSender, ClientLink, Favor, HostLink, Launch, Role, ToClient, ToHost};
