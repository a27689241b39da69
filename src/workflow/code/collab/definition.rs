use serde::{Deserialize, Serialize};

use super::USUAL_ROUNDS;

#[derive(Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct Params {
    /// What to build, or - to read it from stdin
    #[arg(required_unless_present = "demo", default_value = "", hide_default_value = true)]
    pub task: String,
    /// The shell command that runs the tests [default: the configured or the usual one]
    #[arg(long, value_name = "CMD", value_parser = crate::workflow::code::test_command)]
    pub test: Option<String>,
    /// Discuss for at most this many rounds [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=20))]
    pub rounds: Option<u32>,
    /// Put the result into your files without asking, if it passes the tests and the review
    #[arg(long)]
    pub apply: bool,
    /// Run the checks that verifiers write, without asking; they are not confined
    #[arg(long)]
    pub run_checks: bool,
}

impl Params {
    /// The calls that a roster of this size plainly needs.
    pub fn calls_needed(&self, agents: u32) -> u32 {
        agents * (self.rounds.unwrap_or(USUAL_ROUNDS) + 4) + 12
    }
}
