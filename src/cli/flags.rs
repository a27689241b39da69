//! What the flags of several commands share.

use std::path::PathBuf;

use crate::model::{Context, Result};

#[derive(Clone, Copy, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Never wait for a key
    #[arg(long)]
    pub auto: bool,
    /// No dashboard: progress on stderr, the result on stdout
    #[arg(long, conflicts_with = "json")]
    pub plain: bool,
    /// No dashboard: progress on stderr, one JSON object on stdout
    #[arg(long)]
    pub json: bool,
}

pub fn absolute(path: PathBuf) -> Result<PathBuf> {
    std::path::absolute(&path).cannot(format_args!("find {}", path.display()))
}
