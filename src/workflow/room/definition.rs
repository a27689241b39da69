use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub const NAME: &str = "room";

#[derive(Serialize, Deserialize, clap::Args)]
pub struct Params {
    /// The id of the room's channel
    #[arg(long)]
    pub channel: String,
    /// The path of `discord-send`
    #[arg(long)]
    pub helper: PathBuf,
}
