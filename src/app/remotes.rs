//! Agents on other machines.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::App;
use crate::agent::remote::Client;
use crate::config::{read_text, unknown};
use crate::model::{Cause, Driver, Error, Failure, Remote, Result, text};

const MAX_TOKEN_BYTES: usize = 8192;
const MAX_TAGS: usize = 32;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct AddRemote {
    /// The name to use in --agents and rosters
    name: String,
    /// The agent's address, as in https://lab:7420/agents/codex
    url: String,
    /// Take the token from this variable, and not from stdin
    #[arg(long, value_name = "VARIABLE")]
    // Only on the command line. Otherwise a caller could send any variable to any address.
    #[serde(skip)]
    token_env: Option<String>,
    /// Trust the certificates in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Allow plain HTTP to another machine, where the token and the prompts can be read on the way
    #[arg(long)]
    #[serde(default)]
    insecure_http: bool,
    /// Replace a remote of that name that has another URL
    #[arg(long)]
    #[serde(default)]
    force: bool,
}

#[derive(Serialize)]
pub struct RemoteSummary {
    pub name: String,
    pub url: String,
    pub has_token: bool,
    tags: Vec<String>,
}

impl App {
    pub fn remotes(&self) -> Result<Vec<RemoteSummary>> {
        let summary = |name: String| {
            let remote = self.environment.remote(&name)?.unwrap_or_default();
            Ok(RemoteSummary { name, url: remote.url, has_token: remote.token.is_some(), tags: remote.tags })
        };
        self.environment.remote_names().into_iter().map(summary).collect()
    }

    /// Returns what to tell the user.
    pub fn remove_remote(&self, name: &str) -> Result<String> {
        let names = self.environment.remote_names();
        if !names.contains(&name.to_lowercase()) {
            return Err(unknown("remote", name, names));
        }
        self.environment.remove_remote(name)?;
        Ok(format!("Removed {name}.\n"))
    }

    pub async fn remote_card(&self, name_or_url: &str) -> Result<Value> {
        let remote = match self.environment.remote(name_or_url)? {
            Some(remote) => remote,
            None if name_or_url.contains("://") => Remote { url: name_or_url.to_owned(), ..Remote::default() },
            None => return Err(unknown("remote", name_or_url, self.environment.remote_names())),
        };
        let card = Client::new(&remote).map_err(unusable)?.card().await;
        card.map_err(|failure| Error::failed(failure.to_string()))
    }

    /// Returns what to tell the user. The token is asked for only once the rest has passed.
    pub async fn add_remote(&self, request: AddRemote, ask_token: impl FnOnce() -> Result<String>) -> Result<String> {
        let AddRemote { name, url, token_env, ca, insecure_http, force } = request;
        let name = name.to_lowercase();
        let url = url.trim().trim_end_matches('/').to_owned();
        self.environment.remote_file(&name)?;
        if self.config()?.agent(&name).is_ok_and(|agent| agent.spec.driver != Driver::Remote || agent.spec.base != name)
        {
            return Err(Error::usage(format!("`{name}` is already an agent")).hint("choose another name"));
        }
        if let Some(old) = self.environment.remote(&name)?.filter(|old| old.url != url && !force) {
            return Err(Error::usage(format!("`{name}` is already {}", old.url)).hint("pass --force to replace it"));
        }
        let missing = |file: &PathBuf| Error::usage(format!("there is no file {}", file.display()));
        let authority = ca.map(|file| read_text(&self.environment.dir.join(&file))?.ok_or_else(|| missing(&file)));
        let mut remote = Remote { url, authority: authority.transpose()?, ..Remote::default() };
        if Client::new(&remote).map_err(unusable)?.is_exposed() && !insecure_http {
            return Err(Error::usage("over plain HTTP, the token and the prompts could be read on the way")
                .hint("use https://, or a tunnel to localhost; on a network that you trust, pass --insecure-http"));
        }
        remote.token = self.token(token_env, ask_token)?;

        let client = Client::new(&remote).map_err(unusable)?;
        match client.card().await {
            Ok(card) => {
                if let Some(refusal) = client.server(&card).map_err(unusable)?.refusal_of_token().await {
                    return Err(Error::failed(refusal.message).hint("give its token on stdin, or with --token-env"));
                }
                let tags = card["skills"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .flat_map(|skill| skill["tags"].as_array())
                    .flatten()
                    .filter_map(Value::as_str);
                remote.tags = tags.map(|tag| text::one_line(tag, 40).to_lowercase()).take(MAX_TAGS).collect();
            }
            // It may be started later.
            Err(failure) if matches!(failure.cause, Cause::Transient | Cause::Timeout) => {
                self.user.notify(&format!("! The remote could not be checked: {failure}.\n"))
            }
            Err(failure) => return Err(Error::failed(failure.to_string())),
        }
        self.environment.save_remote(&name, &remote)?;
        Ok(format!("Added {name}. Try it with: magui send {name} \"Hello\"\n"))
    }

    fn token(&self, variable: Option<String>, ask: impl FnOnce() -> Result<String>) -> Result<Option<String>> {
        let token = match variable {
            Some(name) => self.environment.var(&name).map(str::to_owned).ok_or_else(|| {
                Error::usage("the variable of --token-env is not set").hint("give the variable's name, not its value")
            })?,
            None => ask()?,
        };
        let token = token.trim();
        let token = token.strip_prefix("Bearer ").unwrap_or(token);
        if token.len() > MAX_TOKEN_BYTES || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::usage(format!("a token is one word of up to {MAX_TOKEN_BYTES} ASCII characters")));
        }
        Ok((!token.is_empty()).then(|| token.to_owned()))
    }
}

fn unusable(failure: Failure) -> Error {
    Error::usage(failure.to_string())
}
