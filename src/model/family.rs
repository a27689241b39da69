//! Whose model an agent runs. Models of one family share their blind spots, so their agreement counts for less.

use super::AgentSpec;

/// Each family with the names of its models.
const FAMILIES: [(&str, &str); 14] = [
    ("deepseek", "deepseek"),
    ("claude", "claude opus sonnet haiku"),
    ("gpt", "gpt chatgpt codex"),
    ("gemini", "gemini gemma"),
    ("qwen", "qwen qwq"),
    ("kimi", "kimi"),
    ("glm", "glm"),
    ("doubao", "doubao"),
    ("minimax", "minimax"),
    ("mimo", "mimo"),
    ("stepfun", "stepfun"),
    ("llama", "llama codellama"),
    ("mistral", "mistral mixtral codestral devstral"),
    ("grok", "grok"),
];

impl AgentSpec {
    /// `None` where nothing says whose model it is.
    pub fn family(&self) -> Option<&str> {
        let is_redirected = self.env_names.iter().any(|name| name.ends_with("_BASE_URL"));
        let by_default = || match self.cli() {
            _ if let Some(variable) = &self.model_variable => named_in(variable),
            Some(_) if is_redirected => named_in(&self.base),
            Some(cli) => named_in(cli.program()),
            None => self.command.iter().rev().find_map(|word| named_in(word)),
        };
        self.family.as_deref().or_else(|| named_in(self.model.as_deref()?)).or_else(by_default)
    }

    /// Whether the two may run much the same model.
    pub fn is_kin_of(&self, other: &Self) -> bool {
        self.base == other.base && self.model == other.model
            || self.family().is_some_and(|own| other.family() == Some(own))
    }
}

/// Only the last part of a path counts: before it stands a provider, or a folder.
fn named_in(path: &str) -> Option<&'static str> {
    let name = path.rsplit('/').next()?.to_lowercase();
    let is_named = |model| name.split(|c: char| !c.is_alphabetic()).any(|word| word == model);
    FAMILIES.into_iter().find(|(_, models)| models.split(' ').any(is_named)).map(|(family, _)| family)
}
