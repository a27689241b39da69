//! The project's rules for agents: its instruction files, and the deny rules in its CLI settings.
//!
//! The switches that keep a folder's hooks and servers off also keep several CLIs from reading its rules. For those,
//! magui reads the same files and hands them over. Each CLI's file here says which.

pub mod claude;
pub mod cline;
pub mod codex;
mod commands;
pub mod copilot;
pub mod gemini;
pub mod grok;
mod imports;
mod instructions;
pub mod kimi;
mod names;
pub mod opencode;
pub mod pi;
mod project;
pub mod qwen;
mod settings;
#[cfg(test)]
mod tests;

pub use commands::{CommandRules, Verdict};
pub use imports::{Import, MAX_IMPORT_DEPTH, imports};
pub use names::{declared_files, is_ignore_file, is_instruction_file};
pub use project::Project;
