use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

/// An agent CLI that magui knows how to drive and confine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter, EnumString, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Cli {
    Claude,
    Codex,
    Gemini,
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
        };
        About { title, package, login }
    }

    pub fn install_command(self) -> String {
        format!("npm install -g {}", self.about().package)
    }
}
