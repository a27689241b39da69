//! Processes on pseudo-terminals, and the screens that they draw on.

mod backlog;
mod colors;
mod dcs;
mod emulator;
mod footprint;
mod history;
pub mod input;
mod line;
mod link;
mod marks;
pub mod pace;
mod piece;
mod process;
mod pty;
mod queries;
pub mod reap;
mod screen;
mod sgr;
mod slot;
mod terminal;

pub use colors::{Rgb, parse_color};
pub use link::Link;
pub use marks::{Marks, unmarked};
pub use pace::Output;
pub use process::{Exit, Process, Processes, Spawn, exit_code};
pub use pty::open_pty;
pub use screen::{Screen, Size};
pub use sgr::{plain, self_contained};
pub use slot::TerminalSlot;
pub use terminal::Terminal;
