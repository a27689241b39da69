//! The flags that several commands share.

use crate::config::{Positive, Wanted};
use crate::model::Budget;

#[derive(clap::Args)]
pub struct WhichRun {
    /// A run's id, or its start or end [default: the newest that fits]
    #[arg(value_name = "RUN")]
    pub id: Option<String>,
}

#[derive(clap::Args)]
pub struct WorkflowFlags {
    #[command(flatten)]
    pub roster: RosterFlags,
    #[command(flatten)]
    pub terms: Terms,
}

#[derive(Default, clap::Args)]
pub struct Terms {
    /// Take the turns in the own interfaces of claude, codex and gemini
    #[arg(long)]
    pub native: bool,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Agents")]
pub struct RosterFlags {
    /// Who takes part, as in claude,codex:gpt-5
    #[arg(long, value_name = "A,B:MODEL", value_delimiter = ',')]
    pub agents: Vec<String>,
    /// Use a team from `magui team`
    #[arg(long, value_name = "NAME", conflicts_with = "agents")]
    pub team: Option<String>,
    /// Leave out a CLI, a model or a display name; may be repeated
    #[arg(long, value_name = "NAME")]
    pub skip: Vec<String>,
    /// Choose models, as in claude:opus,codex:gpt-5
    #[arg(long, value_name = "AGENT:MODEL", value_delimiter = ',', value_parser = agent_and_model)]
    pub models: Vec<(String, String)>,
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
    pub timeout: Option<Positive>,
}

impl RosterFlags {
    pub fn wanted(&self) -> Wanted {
        let by_flag = [("claude", &self.claude), ("codex", &self.codex), ("gemini", &self.gemini)];
        let models = self
            .models
            .iter()
            .cloned()
            .chain(by_flag.into_iter().filter_map(|(cli, model)| Some((cli.to_owned(), model.clone()?))));
        let (agents, skip, moderator) = (self.agents.clone(), self.skip.clone(), self.moderator.clone());
        Wanted { agents, skip, moderator, models: models.collect(), timeout: self.timeout.map(f64::from) }
    }
}

fn agent_and_model(text: &str) -> Result<(String, String), &'static str> {
    let (agent, model) = text.split_once(':').ok_or("write it as AGENT:MODEL")?;
    Ok((agent.trim().to_owned(), model.trim().to_owned()))
}

#[derive(Clone, Copy, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Never wait for a key
    #[arg(long)]
    pub auto: bool,
    /// No dashboard: progress on stderr, the result on stdout
    #[arg(long, conflicts_with = "json")]
    pub plain: bool,
    /// No dashboard: progress on stderr, one JSON object on stdout
    #[arg(long)]
    pub json: bool,
}

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Budget")]
pub struct Limits {
    /// Make at most this many calls, failed ones included
    #[arg(long, value_name = "N")]
    pub max_calls: Option<u32>,
    /// Start no call once this much is spent
    #[arg(long, value_name = "USD")]
    max_cost: Option<Positive>,
}

impl Limits {
    pub fn budget(&self) -> Budget {
        Budget { calls: self.max_calls, cost_usd: self.max_cost.map(f64::from) }
    }
}
