//! `magui remote`: agents on other machines.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::service::Caller;
use super::{Invocation, SUCCESS, emit, emit_json, secret, tell};
use crate::agent::remote::Client;
use crate::config::{read_text, unknown};
use crate::model::{Cause, Driver, Error, Failure, Remote, Result, text};
use crate::print::table::aligned;

const LONGEST_TOKEN: usize = 8192;
const MOST_TAGS: usize = 32;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give an A2A agent a name, under which it can take a seat
    #[command(after_help = "The token is read from stdin. An empty one means that the agent needs none.")]
    Add(Addition),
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

#[derive(clap::Args)]
pub struct Addition {
    /// The name to use in --agents and rosters
    name: String,
    /// The agent's address, as in https://lab:7420/agents/codex
    url: String,
    /// Take the token from this variable, and not from stdin
    #[arg(long, value_name = "VARIABLE")]
    token_env: Option<String>,
    /// Trust the certificates in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Allow plain HTTP to another machine, where the token and the prompts can be read on the way
    #[arg(long)]
    insecure_http: bool,
    /// Replace a remote of that name that has another URL
    #[arg(long)]
    force: bool,
}

impl Invocation {
    pub async fn remote(&self, command: Command) -> Result<u8> {
        let around = &self.around;
        let no_such = |name: &str| unknown("remote", name, around.remote_names());
        match command {
            Command::Add(addition) => self.add_remote(addition).await?,
            Command::List { json } => {
                let named = |name: String| Ok((around.remote(&name)?.unwrap_or_default(), name));
                let remotes: Vec<_> = around.remote_names().into_iter().map(named).collect::<Result<_>>()?;
                if json {
                    let object = |(remote, name): &(Remote, String)| json!({"name": name, "url": remote.url, "has_token": remote.token.is_some(), "tags": remote.tags});
                    emit_json(&remotes.iter().map(object).collect::<Value>())?;
                } else if remotes.is_empty() {
                    tell("No remotes yet. `magui remote add NAME URL` adds one.\n");
                } else {
                    let row = |(remote, name): (Remote, String)| {
                        [name, remote.url, if remote.token.is_some() { "yes" } else { "none" }.to_owned()]
                    };
                    emit(&aligned(["NAME", "URL", "TOKEN"], remotes.into_iter().map(row)))?;
                }
            }
            Command::Remove { name } if around.remote_names().contains(&name.to_lowercase()) => {
                around.remove_remote(&name)?;
                emit(&format!("Removed {name}.\n"))?;
            }
            Command::Remove { name } => return Err(no_such(&name)),
            Command::Card { remote, json } => {
                let remote = match around.remote(&remote)? {
                    None if remote.contains("://") => Remote { url: remote, ..Remote::default() },
                    found => found.ok_or_else(|| no_such(&remote))?,
                };
                let card = Client::new(&remote).map_err(unusable)?.card().await;
                let card = card.map_err(|failure| Error::failed(failure.to_string()))?;
                if json { emit_json(&card).map(drop) } else { emit(&describe(&card)) }?;
            }
        }
        Ok(SUCCESS)
    }

    async fn add_remote(&self, Addition { name, url, token_env, ca, insecure_http, force }: Addition) -> Result<()> {
        let (name, url) = (name.to_lowercase(), url.trim().trim_end_matches('/').to_owned());
        self.around.remote_file(&name)?;
        if self.config()?.agent(&name).is_ok_and(|agent| agent.spec.driver != Driver::Remote || agent.spec.base != name)
        {
            return Err(Error::usage(format!("`{name}` is already an agent")).hint("choose another name"));
        }
        if let Some(old) = self.around.remote(&name)?.filter(|old| old.url != url && !force) {
            return Err(Error::usage(format!("`{name}` is already {}", old.url)).hint("pass --force to replace it"));
        }
        let missing = |file: &PathBuf| Error::usage(format!("there is no file {}", file.display()));
        let authority = ca.map(|file| read_text(&self.around.dir.join(&file))?.ok_or_else(|| missing(&file)));
        let mut remote = Remote { url, authority: authority.transpose()?, ..Remote::default() };
        if Client::new(&remote).map_err(unusable)?.is_exposed() && !insecure_http {
            return Err(Error::usage("over plain HTTP, the token and the prompts could be read on the way")
                .hint("use https://, or a tunnel to localhost; on a network that you trust, pass --insecure-http"));
        }
        remote.token = self.token(token_env)?;

        let client = Client::new(&remote).map_err(unusable)?;
        match client.card().await {
            Ok(card) => {
                if let Some(refusal) = client.server(&card).map_err(unusable)?.refusal_of_token().await {
                    return Err(Error::failed(refusal.message).hint("give its token on stdin, or with --token-env"));
                }
                let tags = skills(&card).flat_map(|skill| skill["tags"].as_array()).flatten().filter_map(Value::as_str);
                remote.tags = tags.map(|tag| text::one_line(tag, 40).to_lowercase()).take(MOST_TAGS).collect();
            }
            // It may be started later.
            Err(failure) if matches!(failure.cause, Cause::Transient | Cause::Timeout) => {
                tell(&format!("! It is not checked: {failure}.\n"))
            }
            Err(failure) => return Err(Error::failed(failure.to_string())),
        }
        self.around.save_remote(&name, &remote)?;
        emit(&format!("Added {name}. Try it with: magui send {name} \"Hello\"\n"))
    }

    fn token(&self, variable: Option<String>) -> Result<Option<String>> {
        let token = match (variable, Caller::current()) {
            (Some(name), _) => self.around.var(&name).map(str::to_owned).ok_or_else(|| {
                Error::usage("the variable of --token-env is not set").hint("give the variable's name, not its value")
            })?,
            (None, Some(caller)) => caller.secret.clone().unwrap_or_default(),
            (None, None) => secret::read("Token (not shown; Enter for none): ")?,
        };
        let token = token.trim();
        let token = token.strip_prefix("Bearer ").unwrap_or(token);
        if token.len() > LONGEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::usage(format!("a token is one word of up to {LONGEST_TOKEN} ASCII characters")));
        }
        Ok((!token.is_empty()).then(|| token.to_owned()))
    }
}

fn unusable(failure: Failure) -> Error {
    Error::usage(failure.to_string())
}

fn skills(card: &Value) -> impl Iterator<Item = &Value> {
    card["skills"].as_array().into_iter().flatten()
}

fn describe(card: &Value) -> String {
    let field = |object: &Value, name: &str| text::one_line(object[name].as_str().unwrap_or_default(), 200);
    let rows = skills(card).map(|skill| [field(skill, "id"), field(skill, "description")]);
    format!("{}\n{}\n\n{}", field(card, "name"), field(card, "description"), aligned(["SKILL", "DESCRIPTION"], rows))
}
