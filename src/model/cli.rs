use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

/// An agent CLI that magui knows how to drive and confine. `agent::spec` describes each.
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
    Grok,
    Cline,
}

/// A model that a CLI offers.
#[derive(Clone, Serialize)]
pub struct ListedModel {
    /// What follows the colon in `name:model`.
    pub id: String,
    pub description: String,
}

impl Cli {
    pub fn program(self) -> &'static str {
        self.into()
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
