//! The words of the Agent2Agent protocol, as its versions 0.3 and 1.0 spell them. Reading takes either.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoEnumIterator;

use super::Usage;

pub const CARD_PATH: &str = "/.well-known/agent-card.json";
/// Where cards were before 0.3.
pub const OLD_CARD_PATH: &str = "/.well-known/agent.json";
pub const JSON_RPC: &str = "2.0";
pub const VERSION_HEADER: &str = "a2a-version";
/// The protocol lets a server forget a context's messages. A card with this extension says that it does not.
pub const KEEPS_CONTEXTS: &str = "urn:magui:keeps-contexts";

#[derive(Clone, Copy, PartialEq, strum::EnumIter, strum::IntoStaticStr)]
pub enum Version {
    #[strum(serialize = "1.0")]
    V1,
    #[strum(serialize = "0.3")]
    V03,
}

#[derive(Clone, Copy, PartialEq, strum::EnumIter)]
pub enum Method {
    Send,
    Stream,
    Get,
    Cancel,
    Subscribe,
    List,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum State {
    #[default]
    Submitted,
    Working,
    InputRequired,
    AuthRequired,
    Completed,
    Failed,
    #[strum(to_string = "canceled", serialize = "cancelled")]
    Canceled,
    Rejected,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Data(Value),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: String,
    pub from_user: bool,
    pub parts: Vec<Part>,
}

/// A message as it is sent.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WireMessage {
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    message_id: String,
    role: &'static str,
    parts: Vec<WirePart>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct WirePart {
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    #[serde(flatten)]
    content: Part,
}

/// What a task has cost. This is magui's own addition to a task's metadata.
#[derive(Serialize)]
pub struct WireUsage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cost_usd: Option<f64>,
}

impl Version {
    /// A patch number makes no difference.
    pub fn read(number: &str) -> Option<Self> {
        let wanted = number.trim().split('.').take(2);
        Self::iter().find(|version| version.number().split('.').eq(wanted.clone()))
    }

    pub fn number(self) -> &'static str {
        self.into()
    }

    pub fn method(self, method: Method) -> &'static str {
        let (old, new) = match method {
            Method::Send => ("message/send", "SendMessage"),
            Method::Stream => ("message/stream", "SendStreamingMessage"),
            Method::Get => ("tasks/get", "GetTask"),
            Method::Cancel => ("tasks/cancel", "CancelTask"),
            Method::Subscribe => ("tasks/resubscribe", "SubscribeToTask"),
            Method::List => ("tasks/list", "ListTasks"),
        };
        if self == Self::V1 { new } else { old }
    }

    pub fn state(self, state: State) -> String {
        match self {
            Self::V03 => state.to_string(),
            Self::V1 => format!("TASK_STATE_{}", state.to_string().to_uppercase().replace('-', "_")),
        }
    }

    /// In 0.3 an object says what kind it is.
    pub fn kind(self, kind: &'static str) -> Option<&'static str> {
        (self == Self::V03).then_some(kind)
    }

    pub fn parts(self, parts: &[Part]) -> Vec<WirePart> {
        let on_wire = |part: &Part| {
            let kind = match part {
                Part::Text(_) => "text",
                Part::Data(_) => "data",
            };
            WirePart { kind: self.kind(kind), content: part.clone() }
        };
        parts.iter().map(on_wire).collect()
    }

    pub fn message(self, message: &Message) -> WireMessage {
        let role = match (self, message.from_user) {
            (Self::V03, true) => "user",
            (Self::V03, false) => "agent",
            (Self::V1, true) => "ROLE_USER",
            (Self::V1, false) => "ROLE_AGENT",
        };
        WireMessage {
            kind: self.kind("message"),
            message_id: message.id.clone(),
            role,
            parts: self.parts(&message.parts),
            task_id: None,
            context_id: None,
        }
    }
}

impl Method {
    /// A method's name tells the version too.
    pub fn read(name: &str) -> Option<(Self, Version)> {
        let mut all = Self::iter().flat_map(|method| Version::iter().map(move |version| (method, version)));
        all.find(|&(method, version)| version.method(method) == name)
    }
}

impl State {
    pub fn read(name: &str) -> Option<Self> {
        name.trim_start_matches("TASK_STATE_").to_lowercase().replace('_', "-").parse().ok()
    }

    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Canceled | Self::Rejected)
    }

    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Submitted | Self::Working)
    }
}

impl Part {
    /// `None` for a file or a URL, which magui never opens.
    pub fn read(part: &Value) -> Option<Self> {
        let text = part["text"].as_str().map(|text| Self::Text(text.to_owned()));
        text.or_else(|| part.get("data").filter(|data| !data.is_null()).cloned().map(Self::Data))
    }
}

impl Message {
    pub fn new(from_user: bool, parts: Vec<Part>) -> Self {
        Self { id: new_id(), from_user, parts }
    }
}

/// For a message or a context.
pub fn new_id() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string()
}

impl From<Usage> for WireUsage {
    fn from(usage: Usage) -> Self {
        Self {
            input_tokens: usage.tokens.map(|tokens| tokens.input),
            output_tokens: usage.tokens.map(|tokens| tokens.output),
            cost_usd: usage.cost_usd,
        }
    }
}

pub fn read_usage(usage: &Value) -> Usage {
    let count = |name: &str| usage[name].as_f64().map_or(0, |count| u64::from(count as u32));
    Usage::reported(count("input_tokens"), count("output_tokens"), usage["cost_usd"].as_f64())
}
