use serde::{Deserialize, Serialize};

use super::Chain;

pub const NAME: &str = "pipeline";

#[derive(Serialize, Deserialize, clap::Args)]
pub struct Params {
    /// What to write, or - to read it from stdin
    pub task: String,
    /// Who writes the draft [default: the roster's first]
    #[arg(long, value_name = "AGENT")]
    pub writer: Option<String>,
    /// Who reviews it [default: one of another model family]
    #[arg(long, value_name = "AGENT")]
    pub reviewer: Option<String>,
    /// Who writes the final answer [default: one of a third]
    #[arg(long, value_name = "AGENT")]
    pub synth: Option<String>,
    /// Run a chain from your configuration in place of those three
    #[arg(long, value_name = "NAME", conflicts_with_all = ["writer", "reviewer", "synth"])]
    pub chain: Option<String>,
}

/// What a run stores: the task, and the chain as it was.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub task: String,
    pub chain: Chain,
}
