//! Which of a repository's files are rules for any of the CLIs, for those who prepare a checkout.

use super::{codex, gemini, opencode};

const INSTRUCTION_FILES: [&str; 11] = [
    ".clinerules",
    "agent.md",
    "agents.md",
    "agents.override.md",
    "append_system.md",
    "claude.local.md",
    "claude.md",
    "context.md",
    "copilot-instructions.md",
    "gemini.md",
    "qwen.md",
];
const INSTRUCTION_FOLDERS: [&str; 7] = [
    "/.claude/rules/",
    "/.cline/rules/",
    "/.clinerules/",
    "/.cursor/rules/",
    "/.grok/rules/",
    "/.github/instructions/",
    "/.qwen/rules/",
];

pub fn is_instruction_file(path: &str) -> bool {
    let path = format!("/{}", path.to_lowercase());
    let is_in_folder = INSTRUCTION_FOLDERS.iter().any(|folder| path.contains(folder)) && path.ends_with(".md");
    let is_named = INSTRUCTION_FILES.iter().any(|name| path.ends_with(&format!("/{name}")));
    is_in_folder || is_named || path.ends_with("/.qwen/qwen.local.md")
}

/// Whether it lists files that a CLI must not read.
pub fn is_ignore_file(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some(".geminiignore" | ".qwenignore"))
}

/// If a settings file at this path can name more instruction files, the function that reads their globs from its text.
pub fn declared_files(path: &str) -> Option<fn(&str) -> Vec<String>> {
    let path = std::path::Path::new(path);
    if opencode::SETTINGS.iter().any(|name| path.ends_with(name)) {
        Some(opencode::declared_files)
    } else if path.ends_with(gemini::SETTINGS) || path.ends_with(super::qwen::SETTINGS) {
        Some(gemini::declared_files)
    } else if path.ends_with(codex::SETTINGS) {
        Some(codex::declared_files)
    } else {
        None
    }
}
