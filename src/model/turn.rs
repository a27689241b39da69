use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::{Cause, Failure, Subscription, ToolCall};

/// One attempt by one seat at one step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub step: String,
    pub seat: String,
    pub agent: String,
    /// The exact answer, or as much of it as came before a failure.
    pub text: String,
    pub failure: Option<Failure>,
    pub seconds: f64,
    pub usage: Usage,
    pub tools: Vec<ToolCall>,
    /// The model that answered, where its CLI says.
    pub model: Option<String>,
    /// What paid for the turn, as in "subscription" or "ANTHROPIC_API_KEY", where its CLI says.
    pub login: Option<String>,
    /// What its CLI reported of that login's limits.
    #[serde(default, skip_serializing_if = "Subscription::is_empty")]
    pub subscription: Subscription,
    /// The CLI's own id for the conversation.
    pub conversation: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TurnStatus {
    Ok,
    Failed,
    Timeout,
    Cancelled,
}

impl Turn {
    pub fn status(&self) -> TurnStatus {
        match self.cause() {
            None => TurnStatus::Ok,
            Some(Cause::Timeout) => TurnStatus::Timeout,
            Some(Cause::Cancelled) => TurnStatus::Cancelled,
            Some(_) => TurnStatus::Failed,
        }
    }

    pub fn cause(&self) -> Option<Cause> {
        self.failure.as_ref().map(|failure| failure.cause)
    }

    pub fn answer(&self) -> Option<&str> {
        self.failure.is_none().then_some(&self.text)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input + self.output
    }
}

/// A figure that nobody reported stays `None`; it is never counted as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: Option<Tokens>,
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// CLIs report zeros for a request that they could not measure.
    pub fn reported(input: u64, output: u64, cost_usd: Option<f64>) -> Self {
        let tokens = (input + output > 0).then_some(Tokens { input, output });
        Self { tokens, cost_usd: cost_usd.filter(|&cost| cost > 0.0) }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        if let Some(more) = more.tokens {
            let tokens = self.tokens.get_or_insert_default();
            tokens.input += more.input;
            tokens.output += more.output;
        }
        if let Some(more) = more.cost_usd {
            *self.cost_usd.get_or_insert_default() += more;
        }
    }
}

/// What an agent does in mid-turn. It is shown at once and not journalled.
#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    /// The process is up and has the prompt.
    Asked,
    /// Only a person can move it on, for this reason.
    NeedsUser(&'static str),
    Text(String),
    Thinking(String),
    /// A tool call as it now stands. The `index` counts the turn's calls, so a new one is one past the last.
    Tool {
        index: usize,
        call: ToolCall,
    },
    /// The model that is answering.
    Model(String),
    /// The text since the last tool call is void, and the request is being made again.
    Retry {
        attempt: u32,
        reason: String,
    },
    /// All that the process has on its terminal now.
    Console(String),
}
