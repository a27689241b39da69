//! The keys of config.toml and magui.toml. config.example.toml shows each of them.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use indexmap::IndexMap;
use jiff::{SignedDuration, SpanRelativeTo};
use serde::{Deserialize, Serialize};

use super::Action;
use super::notify::{self, NotifyTable};
use crate::model::{Cli, Effort, OnLimit, SandboxSettings};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub roster: Option<Vec<String>>,
    pub moderator: Option<String>,
    pub web: Option<bool>,
    pub timeout: Option<Positive>,
    pub silence_timeout: Option<Positive>,
    pub retries: Option<u32>,
    pub retry_delay: Option<Amount>,
    pub max_calls: Option<u32>,
    pub max_cost: Option<Positive>,
    pub on_limit: Option<OnLimit>,
    pub idle_timeout: Option<Positive>,
    pub test: Option<String>,
    pub test_timeout: Option<Positive>,
    pub setup: Option<String>,
    pub copy: Option<Vec<String>>,
    pub review_guidelines: Option<String>,
    pub transcript_dir: Option<PathBuf>,
    pub theme: Option<String>,
    pub layout: Option<Layout>,
    pub mouse: Option<bool>,
    #[serde(deserialize_with = "notify::read")]
    pub notify: NotifyTable,
    pub sandbox: Option<SandboxSettings>,
    pub agents: IndexMap<String, AgentTable>,
    pub pipelines: IndexMap<String, Vec<StageTable>>,
    pub keys: IndexMap<Action, KeyNames>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Layout {
    /// In the shape that reads best.
    #[default]
    Grid,
    Columns,
    /// The focused pane large, and the rest small beside it.
    Main,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentTable {
    pub cli: Option<Cli>,
    pub command: Option<String>,
    pub protocol: Option<Protocol>,
    pub ready: Option<String>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub images: Option<bool>,
    pub mcp_servers: Option<Vec<String>>,
    pub name: Option<String>,
    pub instructions: Option<String>,
    pub enabled: Option<bool>,
    pub priority: Option<Bounded<0, 10_000>>,
    pub timeout: Option<Positive>,
    pub silence_timeout: Option<Positive>,
    pub copies: Option<Bounded<2000, 3000>>,
    pub remote_dir: Option<String>,
    pub writable: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
    pub tags: BTreeMap<String, Bounded<0, 1000>>,
    pub family: Option<String>,
    pub context: Option<NonZeroU32>,
    pub price: Option<PriceTable>,
    pub quota: Option<Quota>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StageTable {
    pub name: String,
    pub agent: Option<String>,
    #[serde(default)]
    pub agents: Vec<String>,
    pub prompt: String,
    #[serde(default)]
    pub parallel: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Acp,
    Interactive,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PriceTable {
    pub input: Amount,
    pub output: Amount,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quota {
    pub requests: NonZeroU32,
    pub window: Span,
}

/// A length of time such as "5h" or "7d".
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub String, pub SignedDuration);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let length = text
            .to_lowercase()
            .parse::<jiff::Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        match length.ok().filter(|length| length.is_positive() && length.as_hours() < 1_000_000) {
            Some(length) => Ok(Self(text, length)),
            None => Err(format!("\"{text}\" is not a length of time such as \"90m\", \"5h\" or \"7d\"")),
        }
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.0
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a key such as \"ctrl-s\", or a list of keys")]
pub enum KeyNames {
    One(String),
    Many(Vec<String>),
}

/// A number within bounds that are given in thousandths.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Bounded<const MIN: u64, const MAX: u64>(f64);

pub type Amount = Bounded<0, 10_000_000_000>;
pub type Positive = Bounded<1, 10_000_000_000>;

impl<const MIN: u64, const MAX: u64> TryFrom<f64> for Bounded<MIN, MAX> {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let min = MIN as f64 / 1e3;
        let max = MAX as f64 / 1e3;
        if (min..=max).contains(&number) {
            Ok(Self(number))
        } else {
            Err(format!("{number} is not between {min} and {max}"))
        }
    }
}

impl<const MIN: u64, const MAX: u64> From<Bounded<MIN, MAX>> for f64 {
    fn from(bounded: Bounded<MIN, MAX>) -> Self {
        bounded.0
    }
}

impl<const MIN: u64, const MAX: u64> std::str::FromStr for Bounded<MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<f64>().map_err(|_| format!("`{text}` is not a number"))?.try_into()
    }
}
