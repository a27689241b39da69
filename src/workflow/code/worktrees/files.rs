//! What a file is for, by its name.

use std::sync::LazyLock;

use regex_lite::Regex;

const AGENT_FILES: &str = "claude.md claude.local.md agents.md agents.override.md agent.md gemini.md qwen.md context.md .claude .codex .gemini \
    .opencode opencode.json opencode.jsonc .pi .qwen .kimi .kimi-code .agents .copilot .cursor .cursorrules .mcp.json .env magui.toml \
    .grok .cline .clinerules copilot-instructions.md .geminiignore .qwenignore .ignore .rgignore .aider.conf.yml .goosehints .magui-base";
const AGENT_FOLDERS: [&str; 6] = ["instructions", "agents", "hooks", "skills", "prompts", "copilot"];

pub fn name_of(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

pub fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

pub fn configures_agents(path: &str) -> bool {
    let path = format!("/{}/", path.to_lowercase());
    path.split('/').any(|part| is_among(part, AGENT_FILES))
        || AGENT_FOLDERS.iter().any(|folder| path.contains(&format!("/.github/{folder}/")))
        // A link, which can stand for all of those folders.
        || path.ends_with("/.github/")
}

pub fn is_test_path(path: &str) -> bool {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i:(^|[/_.-])(tests?|specs?|conftest)([/_.-]|$))|[a-z](Tests?|Spec)\.\w+$")
            .expect("a valid pattern")
    });
    PATH.is_match(path)
}
