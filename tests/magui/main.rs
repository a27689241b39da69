//! Drives the built binary with stand-in agents. No real agent CLI can be found from here.

mod abilities;
mod acp_servers;
mod agents;
mod all_workflows;
mod attachments;
mod budget;
mod code;
mod config;
#[cfg(target_os = "linux")]
mod confinement;
mod dashboard;
mod discord;
mod docs;
mod doctor;
mod layers;
mod lifecycle;
mod logging;
mod mcp_servers;
mod notify;
mod open_files;
mod quick;
mod repaint;
mod report;
mod retired_logins;
mod rosters;
mod round_table;
mod sandbox;
mod scripted;
mod servers;
mod steering;
mod store;
#[path = "../support/mod.rs"]
mod support;
mod tool_calls;
mod trust;
mod turn_limits;
mod upgrade;
mod usage_limits;
