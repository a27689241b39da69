//! What a file is for, by its name and its lines.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::git::{Change, FileDiff};

const AGENT_FILES: &str = "claude.md claude.local.md agents.md agents.override.md agent.md gemini.md qwen.md context.md .claude .codex .gemini \
    .opencode opencode.json opencode.jsonc .pi .qwen .kimi .kimi-code .agents .copilot .cursor .cursorrules .mcp.json .env magui.toml \
    copilot-instructions.md .geminiignore .qwenignore .ignore .rgignore .aider.conf.yml .goosehints .magui-base";
const AGENT_FOLDERS: [&str; 6] = ["instructions", "agents", "hooks", "skills", "prompts", "copilot"];
/// Each program with the files that tell it what "test" means.
const RUNNERS: [(&str, &str); 3] =
    [("make", "makefile gnumakefile"), ("just", "justfile"), ("pytest", "pytest.ini tox.ini")];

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

pub fn is_old_test(file: &FileDiff, command: &str) -> bool {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^-\s*(#\[(\w+::)?test|assert_(eq|ne)!|"test"\s*:)|^\+\s*#\[ignore"#).expect("a valid pattern")
    });
    let name = name_of(&file.path);
    let words = command.split_whitespace().collect::<Vec<_>>();
    let script = match words[..] {
        ["sh" | "bash" | "python" | "python3" | "node", script, ..] | [script, ..] => name_of(script),
        [] => String::new(),
    };
    let is_run =
        name == script || RUNNERS.iter().any(|(runner, files)| words.contains(runner) && is_among(&name, files));
    let is_test = is_run && file.removed > 0
        || file.paths().any(is_test_path)
        || file.lines().any(|line| LINE.is_match(line.text));
    is_test && file.change != Change::New
}
