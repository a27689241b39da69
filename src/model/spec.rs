use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::{Timestamp, ZonedDateTime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{Attachment, Cli, OnLimit, Tokens};

/// The version of a run's folder. Raise it when an older build could misread one.
pub const FORMAT: u32 = 2;

/// Everything fixed when a run starts, so that a resume replays the same run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunSpec {
    pub format: u32,
    pub id: String,
    pub workflow: String,
    pub title: String,
    pub params: serde_json::Value,
    pub dir: PathBuf,
    /// The branch that was checked out there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    pub created: Timestamp,
    pub local_time: DateTime,
    pub seed: u64,
    pub roster: Vec<AgentSpec>,
    pub moderator: AgentSpec,
    pub retries: Retries,
    pub templates: BTreeMap<String, String>,
    /// The `--config` file, from which a resume reads the agents' variables again.
    pub config: Option<PathBuf>,
    pub demo: bool,
    /// Turns are taken in the agents' own interfaces.
    pub native: bool,
    /// Seats may search the web and fetch pages.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub web: bool,
    /// The files that every conversation is given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// It was started from another machine, so its transcript stays out of the working folder.
    pub served: bool,
    /// How many runs this one is inside of.
    pub depth: u32,
    #[serde(default)]
    pub withheld: Withheld,
}

impl RunSpec {
    pub fn new_id(now: &ZonedDateTime, random_digits: usize) -> String {
        let suffix: String = std::iter::repeat_with(|| fastrand::digit(36)).take(random_digits).collect();
        format!("{}-{suffix}", now.strftime("%Y%m%d-%H%M%S"))
    }

    pub fn agents(&self) -> impl Iterator<Item = &AgentSpec> {
        self.roster.iter().chain([&self.moderator])
    }

    pub fn agent(&self, id: &str) -> Option<&AgentSpec> {
        self.agents().find(|agent| agent.id == id)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentSpec {
    pub id: String,
    /// The roster entry that it was made from.
    pub entry: String,
    /// The agent that it is built on: `claude`, for `claude-team:opus`.
    pub base: String,
    pub name: String,
    pub driver: Driver,
    /// The program and its first arguments.
    pub command: Vec<String>,
    pub model: Option<String>,
    /// The variable that takes the model, in place of a flag.
    pub model_variable: Option<String>,
    /// With none, the CLI's own setting holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    /// Whether its model can see images, as the user gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub images: Option<bool>,
    /// The names of the user's own MCP servers that it may use. Their definitions may hold keys, and are not stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mcp_servers: Vec<String>,
    /// A system prompt to add.
    pub instructions: Option<String>,
    /// The working folder as the agent sees it, behind ssh or in a container.
    pub remote_dir: Option<String>,
    /// The pattern of an interactive program's prompt.
    pub ready: Option<String>,
    /// The user's hard limit on one turn, in seconds.
    pub timeout: Option<f64>,
    /// A turn ends after this many seconds with no output and no command running.
    pub silence_timeout: f64,
    /// Only the names: the values may be secrets, and are never stored.
    pub env_names: Vec<String>,
    pub price: Option<Price>,
    /// How many copies answer alone before this agent merges their answers.
    pub team: Option<u8>,
    /// What it is good at, each from 0 to 1.
    pub tags: BTreeMap<String, f64>,
    /// As the user gave it. `family()` also knows the usual ones.
    pub family: Option<String>,
    /// How many tokens its model can take in, as the user gave it.
    pub context: Option<u32>,
    /// The only folders, beside its working one, that a program which magui does not know may write to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub writable: Option<Vec<PathBuf>>,
}

impl AgentSpec {
    pub const DEFAULT_SILENCE_TIMEOUT: f64 = 600.0;

    pub fn new(id: &str, name: &str, driver: Driver, command: Vec<String>) -> Self {
        Self {
            id: id.to_owned(),
            entry: id.to_owned(),
            base: id.to_owned(),
            name: name.to_owned(),
            driver,
            command,
            model: None,
            model_variable: None,
            effort: None,
            images: None,
            mcp_servers: vec![],
            instructions: None,
            remote_dir: None,
            ready: None,
            timeout: None,
            silence_timeout: Self::DEFAULT_SILENCE_TIMEOUT,
            env_names: vec![],
            price: None,
            team: None,
            tags: BTreeMap::new(),
            family: None,
            context: None,
            writable: None,
        }
    }

    /// What kind of program it is, for reports.
    pub fn cli_name(&self) -> &'static str {
        match self.driver {
            Driver::Cli(cli) => cli.program(),
            Driver::Acp => "acp",
            Driver::Command => "command",
            Driver::Interactive => "interactive",
            Driver::Demo => "demo",
            Driver::Remote => "a2a",
        }
    }

    /// A wrapper, or an agent with variables of its own, is taken not to use its CLI's usual login.
    pub fn brings_own_login(&self) -> bool {
        self.cli().is_none_or(|cli| !self.env_names.is_empty() || self.command != [cli.program()])
    }

    pub fn cli(&self) -> Option<Cli> {
        match self.driver {
            Driver::Cli(cli) => Some(cli),
            _ => None,
        }
    }
}

/// How hard a model reasons. The CLIs share these words, though not every model has each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Effort {
    #[serde(alias = "Low", alias = "LOW")]
    Low,
    #[serde(alias = "Medium", alias = "MEDIUM")]
    Medium,
    #[serde(alias = "High", alias = "HIGH")]
    High,
    #[serde(alias = "Max", alias = "MAX")]
    Max,
}

impl Effort {
    /// The names that a model may have for this level or a near one, best first.
    pub fn nearest_names(self) -> &'static [&'static str] {
        match self {
            Self::Low => &["low", "minimal", "medium"],
            Self::Medium => &["medium", "high", "on"],
            Self::High => &["high", "xhigh", "medium", "on"],
            Self::Max => &["max", "xhigh", "high", "on"],
        }
    }
}

/// How magui talks to an agent's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Driver {
    Cli(Cli),
    /// Any Agent Client Protocol server.
    Acp,
    /// Any program: a prompt in, the answer on stdout.
    Command,
    /// Any program that shows a prompt and reads what is typed.
    Interactive,
    /// An Agent2Agent server. There is no program, and the `Remote` comes in a variable.
    Remote,
    Demo,
}

/// An agent on another machine.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Remote {
    pub url: String,
    pub token: Option<String>,
    /// The certificate to trust in place of the system's, as PEM.
    pub authority: Option<String>,
    /// What its card said that it is good at.
    pub tags: Vec<String>,
}

impl Remote {
    /// It travels as the agent's variable, since those reach a host and are never stored.
    pub const VARIABLE: &str = "MAGUI_REMOTE";
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    #[default]
    ReadOnly,
    /// Read-only, and in the CLI's planning mode where that is as safe.
    Plan,
    /// Every change is put to a person first.
    Ask,
    /// May change files in its working folder.
    Edit,
    /// Nothing is asked, and nothing is refused.
    Bypass,
}

impl Access {
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::ReadOnly | Self::Plan)
    }
}

/// The secrets of whoever started a run, which its agents must not come by.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Withheld {
    pub variables: Vec<String>,
    pub files: Vec<PathBuf>,
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

impl Price {
    pub fn of(self, tokens: Tokens) -> f64 {
        (self.input * tokens.input as f64 + self.output * tokens.output as f64) / 1e6
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retries {
    pub count: u32,
    /// Seconds before the first retry.
    pub delay: f64,
}

impl Default for Retries {
    fn default() -> Self {
        Self { count: 2, delay: 1.0 }
    }
}

impl Retries {
    const MAX_PAUSE_SECONDS: f64 = 60.0;

    pub fn pause_before(self, retry: u32) -> Duration {
        let doubled = self.delay * 2f64.powf(f64::from(retry - 1));
        Duration::from_secs_f64(doubled.min(Self::MAX_PAUSE_SECONDS.max(self.delay)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub calls: Option<u32>,
    pub cost_usd: Option<f64>,
    /// With none, an attended run asks and any other parks the seat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_limit: Option<OnLimit>,
}

impl Budget {
    pub fn or(self, other: Self) -> Self {
        Self {
            calls: self.calls.or(other.calls),
            cost_usd: self.cost_usd.or(other.cost_usd),
            on_limit: self.on_limit.or(other.on_limit),
        }
    }
}

/// How much of an agent's quota was used when a host took the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuotaUse {
    pub agent: String,
    pub used: u32,
    pub requests: u32,
    pub window: String,
}

impl QuotaUse {
    pub fn percent(&self) -> u64 {
        u64::from(self.used) * 100 / u64::from(self.requests.max(1))
    }

    /// The highest of the two marks that the use has reached.
    pub fn mark(&self) -> Option<u64> {
        [95, 80].into_iter().find(|&mark| self.percent() >= mark)
    }
}

impl std::fmt::Display for QuotaUse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} has used {}% of its quota: {} of {} requests in {}",
            self.agent,
            self.percent(),
            self.used,
            self.requests,
            self.window
        )
    }
}
