//! What an agent in a free pane is doing, by the signs that its own interface gives.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AgentStatus {
    Working,
    Idle,
    /// What the user has to do, as the end of "Claude needs you to …".
    NeedsUser(String),
}
