//! `magui dismissals`: findings that reviews do not raise again.

use super::output::{SUCCESS, emit, emit_json, tell};
use crate::app::{App, UndoDismissal};
use crate::model::Result;
use crate::print;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Let reviews raise a dismissed finding again
    Undo(UndoDismissal),
}

pub async fn dismissals(app: &App, Args { command, json }: Args) -> Result<u8> {
    if let Some(Command::Undo(which)) = command {
        return emit(&app.undo_dismissal(which).await?).map(|()| SUCCESS);
    }
    let dismissals = app.dismissals().await?;
    if json {
        return emit_json(&dismissals);
    }
    if dismissals.is_empty() {
        tell("No dismissals yet. Dismiss a finding in a review's dashboard, and give a reason.\n");
    }
    emit(&print::lists::dismissals(&dismissals)).map(|()| SUCCESS)
}
