use serde::{Deserialize, Serialize};

use super::USUAL_ITERATIONS;

#[derive(Serialize, Deserialize, clap::Args)]
pub struct PullParams {
    /// The pull request's number or URL
    #[arg(value_name = "NUMBER|URL", value_parser = crate::github::Pull::reference, required_unless_present = "demo")]
    pub pull: Option<String>,
    /// Keep the commits on a local branch: push nothing and answer nobody
    #[arg(long)]
    #[serde(default)]
    pub no_push: bool,
    /// Run the set-up and the tests on a fork's code without asking
    #[arg(long)]
    #[serde(default)]
    pub run_fork_tests: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct LocalParams {
    /// Review what has changed since this branch or commit [default: the main branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Put the fixes into your files without asking, if the tests pass
    #[arg(long)]
    pub apply: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct Options {
    /// The shell command that runs the tests [default: the configured or the usual one]
    #[arg(long, value_name = "CMD", value_parser = crate::workflow::code::test_command)]
    pub test: Option<String>,
    /// Fix at most this many times [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    pub max_iterations: Option<u32>,
    /// Run the checks that verifiers write, without asking; they are not confined
    #[arg(long)]
    pub run_checks: bool,
}

impl Options {
    /// The calls that a roster of this size plainly needs.
    pub fn calls_needed(&self, agents: u32) -> u32 {
        (self.max_iterations.unwrap_or(USUAL_ITERATIONS) + 1) * (2 * agents + 3)
    }
}
