//! Drives the built binary with the real agent CLIs, inside the rig's sandbox and against its mock model.
//! `tests/real-clis` installs them and runs this.

mod abilities;
mod answers;
mod attachments;
mod code;
mod confinement;
mod discord;
mod doctor;
mod each_cli;
mod interfaces;
mod logins;
mod mcp_servers;
mod quick;
mod rig;
mod rosters;
mod round_table;
mod rules;
mod sandbox;
mod servers;
mod steering;
#[path = "../support/mod.rs"]
mod support;
mod usage_limits;
