use serde::{Deserialize, Serialize};

pub const NAME: &str = "ask";

#[derive(Default, Serialize, Deserialize, clap::Args)]
pub struct Params {
    #[arg(skip)]
    pub question: String,
    /// Have the agents rank each other's answers, blind
    #[arg(long)]
    pub rank: bool,
    /// Go on once this many have answered
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub quorum: Option<u16>,
    /// Skip the call that compares the answers
    #[arg(long)]
    pub no_synthesis: bool,
}
