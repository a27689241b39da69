use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, clap::Args)]
pub struct PullParams {
    /// The pull request's number or URL
    #[arg(value_name = "NUMBER|URL", value_parser = crate::github::Pull::reference)]
    pub pull: String,
    /// Print the review, and post nothing
    #[arg(long)]
    #[serde(default)]
    pub no_post: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Default, Serialize, Deserialize, clap::Args)]
pub struct LocalParams {
    /// Review what has changed since this branch or commit [default: the main branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct Options {
    /// Run the checks that verifiers write, without asking; they are not confined
    #[arg(long)]
    pub run_checks: bool,
    /// Also write the findings to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
}
