use serde::{Deserialize, Serialize};

use crate::model::Chores;

pub const NAME: &str = "team-work";

#[derive(Serialize, Deserialize, clap::Args)]
pub struct Params {
    pub name: String,
    /// Let the members change files, one after another, in a worktree
    #[arg(long)]
    pub edit: bool,
    /// Put the changes into your files without asking
    #[arg(long, requires = "edit")]
    pub apply: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub params: Params,
    pub chores: Chores,
}
