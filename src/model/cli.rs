use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

/// An agent CLI that magui knows how to drive and confine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter, EnumString, IntoStaticStr)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Cli {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Pi,
    Qwen,
    Copilot,
    Kimi,
}

/// What a person needs to know about a CLI.
pub struct About {
    pub title: &'static str,
    pub package: &'static str,
    pub login: &'static str,
}

impl Cli {
    pub fn program(self) -> &'static str {
        self.into()
    }

    pub fn about(self) -> About {
        let (title, package, login) = match self {
            Self::Claude => ("Claude", "@anthropic-ai/claude-code", "run `claude auth login`"),
            Self::Codex => ("Codex", "@openai/codex", "run `codex login`"),
            Self::Gemini => ("Gemini", "@google/gemini-cli", "run `gemini` and type /auth, or set GEMINI_API_KEY"),
            Self::Opencode => ("OpenCode", "opencode-ai", "run `opencode auth login`"),
            Self::Pi => ("Pi", "@earendil-works/pi-coding-agent", "run `pi` and type /login"),
            Self::Qwen => ("Qwen", "@qwen-code/qwen-code", "run `qwen` and type /auth"),
            Self::Copilot => ("Copilot", "@github/copilot", "run `copilot login`"),
            Self::Kimi => ("Kimi", "@moonshot-ai/kimi-code", "run `kimi login`"),
        };
        About { title, package, login }
    }

    pub fn install_command(self) -> String {
        format!("npm install -g {}", self.about().package)
    }
}

/// In any letter case. The error is worded as serde's own, which lists the choices.
impl TryFrom<String> for Cli {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let choices = || Self::iter().map(|cli| format!("`{cli}`")).collect::<Vec<_>>().join(", ");
        name.parse().map_err(|_| format!("unknown variant `{name}`, expected one of {}", choices()))
    }
}
