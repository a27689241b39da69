use serde::{Deserialize, Serialize};

use super::Score;
use crate::model::Chores;

pub const NAME: &str = "route";

#[derive(Serialize, Deserialize, clap::Args)]
pub struct Params {
    /// What to do, or - to read it from stdin
    pub task: String,
    /// Show every agent's score, and call none
    #[arg(long)]
    pub dry_run: bool,
    /// Put any changes into your files without asking
    #[arg(long, conflicts_with = "dry_run")]
    pub apply: bool,
}

/// What a run stores: the task, and the agents and settings as they were.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub params: Params,
    pub scores: Vec<Score>,
    /// The moderator is healthy and has quota left.
    pub can_consult: bool,
    pub chores: Chores,
}
