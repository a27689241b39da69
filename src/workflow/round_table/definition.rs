use serde::{Deserialize, Serialize};

pub const NAME: &str = "round-table";

#[derive(Serialize, Deserialize, clap::Args)]
pub struct Params {
    /// What to discuss, or - to read it from stdin
    #[arg(required_unless_present = "demo", default_value = "", hide_default_value = true)]
    pub topic: String,
    /// End after this many rounds [default: when you stop it, or 2 if unattended]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub rounds: Option<u32>,
}
