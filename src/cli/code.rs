//! The commands that read and change code.

use super::Invocation;
use crate::model::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Invocation {
    pub async fn code(&self, command: Command) -> Result<u8> {
        match command {}
    }
}
