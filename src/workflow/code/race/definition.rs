use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct Params {
    /// What to do, or - to read it from stdin
    pub task: String,
    /// The shell command that runs the tests [default: the configured or the usual one]
    #[arg(long, value_name = "CMD", value_parser = crate::workflow::code::test_command)]
    pub test: Option<String>,
    /// Put the winner's result into your files without asking, unless it fails the tests
    #[arg(long)]
    pub apply: bool,
}
