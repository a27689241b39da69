use serde::{Deserialize, Serialize};

pub const NAME: &str = "supervise";

#[derive(Serialize, Deserialize, clap::Args)]
pub struct Params {
    /// What to do, or - to read it from stdin
    pub task: String,
    /// How often a subtask that did not pass is tried again
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=10))]
    pub max_retries: u8,
}
