//! The options that workflows share.

use std::fmt::Display;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::declaration::conflict;
use super::files::Files;
use crate::config::{Positive, Wanted};
use crate::model::{Budget, Effort, OnLimit, Result};

#[derive(Default)]
pub struct RunOptions {
    pub roster: RosterOptions,
    pub abilities: Abilities,
    pub files: Files,
    pub limits: Limits,
    pub native: bool,
    pub demo: bool,
}

#[derive(Default, clap::Args, Deserialize, JsonSchema)]
#[command(next_help_heading = "Agents")]
#[serde(default)]
pub struct RosterOptions {
    /// Who takes part, as in claude,codex:gpt-5
    #[arg(long, value_name = "A,B:MODEL", value_delimiter = ',')]
    #[serde(deserialize_with = "comma_separated")]
    pub agents: Vec<String>,
    /// Use a team from `magui team`
    #[arg(long, value_name = "NAME", conflicts_with = "agents")]
    pub team: Option<String>,
    /// Leave out a CLI, a model or a display name; may be repeated
    #[arg(long, value_name = "NAME")]
    pub skip: Vec<String>,
    /// Choose models, as in claude:opus,codex:gpt-5
    #[arg(long, value_name = "AGENT:MODEL", value_delimiter = ',')]
    #[serde(deserialize_with = "comma_separated")]
    #[schemars(with = "Vec<String>")]
    pub models: Vec<ModelChoice>,
    /// The model for claude
    #[arg(long, value_name = "MODEL")]
    pub claude: Option<String>,
    /// The model for codex
    #[arg(long, value_name = "MODEL")]
    pub codex: Option<String>,
    /// The model for gemini
    #[arg(long, value_name = "MODEL")]
    pub gemini: Option<String>,
    /// Who moderates [default: one from the roster]
    #[arg(long, value_name = "AGENT")]
    pub moderator: Option<String>,
    /// A hard limit on one turn [default: none, while the agent keeps working]
    #[arg(long, value_name = "SECONDS")]
    #[schemars(with = "Option<f64>")]
    pub timeout: Option<Positive>,
}

impl RosterOptions {
    pub fn check(&self) -> Result<()> {
        if self.team.is_some() && !self.agents.is_empty() {
            return Err(conflict("team", "agents"));
        }
        Ok(())
    }

    pub fn wanted(&self) -> Wanted {
        let mut models: Vec<_> =
            self.models.iter().map(|choice| (choice.agent.clone(), choice.model.clone())).collect();
        for (cli, model) in [("claude", &self.claude), ("codex", &self.codex), ("gemini", &self.gemini)] {
            if let Some(model) = model {
                models.push((cli.to_owned(), model.clone()));
            }
        }
        Wanted {
            agents: self.agents.clone(),
            skip: self.skip.clone(),
            moderator: self.moderator.clone(),
            models,
            timeout: self.timeout.map(f64::from),
        }
    }
}

#[derive(Clone)]
pub struct ModelChoice {
    agent: String,
    model: String,
}

impl FromStr for ModelChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (agent, model) = text.split_once(':').ok_or("write it as AGENT:MODEL")?;
        Ok(Self { agent: agent.trim().to_owned(), model: model.trim().to_owned() })
    }
}

#[derive(Clone, Copy, Default, clap::Args, Deserialize, JsonSchema)]
#[command(next_help_heading = "Agents")]
#[serde(default)]
pub struct Abilities {
    /// Let the agents search the web and fetch pages, which can carry the project's text away
    #[arg(long)]
    pub web: bool,
    /// How hard the models reason [default: as each CLI is set]
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    pub effort: Option<Effort>,
}

#[derive(Default, clap::Args, Deserialize, JsonSchema)]
#[command(next_help_heading = "Budget")]
pub struct Limits {
    /// Make at most this many calls, failed ones included
    #[arg(long, value_name = "N")]
    pub max_calls: Option<u32>,
    /// Start no call once this much is spent
    #[arg(long, value_name = "USD")]
    #[schemars(with = "Option<f64>")]
    pub max_cost: Option<Positive>,
    /// What a seat does at its subscription's usage limit [default: ask, or with nobody to ask, park]
    #[arg(long, value_name = "WHAT", ignore_case = true)]
    pub on_limit: Option<OnLimit>,
}

impl Limits {
    pub fn budget(&self) -> Budget {
        Budget { calls: self.max_calls, cost_usd: self.max_cost.map(f64::from), on_limit: self.on_limit }
    }
}

/// Reads a list in which one string may hold several items, as on the command line.
pub fn comma_separated<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(source: D) -> Result<Vec<T>, D::Error> {
    let strings = Vec::<String>::deserialize(source)?;
    let items = strings.iter().flat_map(|string| string.split(','));
    items.map(|item| item.parse().map_err(serde::de::Error::custom)).collect()
}
