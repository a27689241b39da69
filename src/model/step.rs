//! A step, and what it says of itself. Nothing is to be read from its key, which a user may have chosen.

use serde::{Deserialize, Serialize};

/// Calls that run at once and close together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub key: String,
    pub title: String,
    pub seats: Vec<String>,
    pub kind: StepKind,
    pub output: StepOutput,
    /// The workflow can do without any answer.
    pub optional: bool,
    /// The user started it, and the workflow knows nothing of it.
    pub aside: bool,
    /// Its agents get steers in mid-turn, where their CLIs allow that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub steerable: bool,
}

/// What a step's answers are for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    /// The workflow uses them, and tells people what came of them.
    #[default]
    Work,
    /// People want to read each one, so a chat gets each as a message.
    Opinion,
    /// They raise or verify findings. The scorecard counts their cost.
    CodeReview,
}

/// What a step's answers hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepOutput {
    #[default]
    Prose,
    /// They end in a JSON object. A pane sums up these fields of it, in place of the object.
    Data { fields: Vec<String> },
}

impl Step {
    /// A key is the step's name, and after a `#` whatever tells it from others of that name.
    pub fn name(key: &str) -> &str {
        key.split_once('#').map_or(key, |(name, _)| name)
    }
}

impl StepOutput {
    pub fn data(fields: &[&str]) -> Self {
        Self::Data { fields: fields.iter().map(|&field| field.to_owned()).collect() }
    }
}
