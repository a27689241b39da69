//! `magui remote`: agents on other machines.

use serde_json::Value;

use super::output::{SUCCESS, emit, emit_json, tell};
use super::secret;
use crate::app::{AddRemote, App, RemoteSummary};
use crate::model::columns::aligned;
use crate::model::{Result, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give an A2A agent a name, under which it can take a seat
    #[command(after_help = "The token is read from stdin. An empty one means that the agent needs none.")]
    Add(AddRemote),
    /// List the remotes
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Forget a remote and its token
    Remove {
        /// The remote's name
        name: String,
    },
    /// Fetch an agent's card
    Card {
        /// A remote's name, or any A2A agent's URL
        remote: String,
        /// Print the card as it is
        #[arg(long)]
        json: bool,
    },
}

pub async fn remote(app: &App, command: Command) -> Result<u8> {
    match command {
        Command::Add(remote) => {
            emit(&app.add_remote(remote, || secret::read("Token (not shown; Enter for none): ")).await?)?
        }
        Command::List { json: true } => return emit_json(&app.remotes()?),
        Command::List { json: false } => list(app.remotes()?)?,
        Command::Remove { name } => emit(&app.remove_remote(&name)?)?,
        Command::Card { remote, json: true } => return emit_json(&app.remote_card(&remote).await?),
        Command::Card { remote, json: false } => emit(&describe(&app.remote_card(&remote).await?))?,
    }
    Ok(SUCCESS)
}

fn list(remotes: Vec<RemoteSummary>) -> Result<()> {
    if remotes.is_empty() {
        tell("No remotes yet. `magui remote add NAME URL` adds one.\n");
        return Ok(());
    }
    let row =
        |remote: RemoteSummary| [remote.name, remote.url, if remote.has_token { "yes" } else { "none" }.to_owned()];
    emit(&aligned(["NAME", "URL", "TOKEN"], remotes.into_iter().map(row)))
}

fn describe(card: &Value) -> String {
    let field = |object: &Value, name: &str| text::one_line(object[name].as_str().unwrap_or_default(), 200);
    let rows =
        card["skills"].as_array().into_iter().flatten().map(|skill| [field(skill, "id"), field(skill, "description")]);
    format!("{}\n{}\n\n{}", field(card, "name"), field(card, "description"), aligned(["SKILL", "DESCRIPTION"], rows))
}
