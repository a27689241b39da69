//! The user's own MCP servers, of which an agent gets only those that its table names.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::{LaunchContext, UserEnv, catalog, run_tool};
use crate::model::secrets::MIN_SECRET_BYTES;
use crate::model::{AgentSpec, Failure, text};

/// Each server's definition, by its name.
pub type Servers = Map<String, Value>;

/// Where a CLI keeps the user's servers. A project's files are never read for them.
pub struct McpSpec {
    /// The settings file, and its table of servers.
    pub read: fn(&UserEnv) -> (PathBuf, Value),
    /// It prints every server's definition as it starts, whether or not that server is on.
    pub prints_definitions: bool,
}

/// The definitions of the servers that an agent's table names. `env` includes the agent's own variables.
pub fn named_servers(agent: &AgentSpec, env: &UserEnv) -> Result<Servers, Failure> {
    if agent.mcp_servers.is_empty() {
        return Ok(Servers::new());
    }
    let id = &agent.id;
    let spec = agent.cli().and_then(|cli| catalog::spec(cli).mcp.as_ref()).filter(|_| catalog::is_here(agent));
    let Some(spec) = spec else {
        let failure = Failure::other(format!("magui cannot choose the MCP servers of `{id}`"));
        return Err(failure.with_remedy("take `mcp_servers` out of its table"));
    };
    let (file, all) = (spec.read)(env);
    let all = all.as_object().cloned().unwrap_or_default();
    let find = |name: &String| Ok((name.clone(), definition(id, name, &all, &file)?));
    agent.mcp_servers.iter().map(find).collect()
}

fn definition(agent: &str, name: &str, all: &Servers, file: &Path) -> Result<Value, Failure> {
    let file = file.display();
    let refuse = |why: String, remedy: String| {
        Err(Failure::other(format!("`{agent}` cannot have the MCP server `{name}`: {why}")).with_remedy(remedy))
    };
    if name == run_tool::SERVER {
        return refuse("magui uses that name for its own".to_owned(), format!("give it another name in {file}"));
    }
    let Some(server) = all.get(name).filter(|server| server.is_object()) else {
        let names: Vec<&str> = all.keys().map(String::as_str).collect();
        let remedy = match text::nearest(name, &names) {
            Some(nearest) => format!("write `{nearest}`, if that is the one you meant"),
            None if names.is_empty() => "set it up there, since a project's own servers do not count".to_owned(),
            None => format!("set it up there, or choose from {}", names.join(", ")),
        };
        return refuse(format!("{file} has no such server"), remedy);
    };
    // A name goes into patterns and lists of tools.
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') || name.contains("__") {
        let why = "a name may have only letters, digits, `-` and single `_`".to_owned();
        return refuse(why, format!("give it another name in {file}"));
    }
    if server["enabled"] == false || server["disabled"] == true {
        return refuse("it is switched off".to_owned(), format!("switch it on in {file}"));
    }
    Ok(server.clone())
}

/// The folder of a run that holds copies of definitions while its agents are running.
pub fn server_copies(run_folder: &Path) -> PathBuf {
    run_folder.join("mcp-servers")
}

impl LaunchContext {
    /// The words of the servers' definitions that could be secrets, as they would stand in a JSON text.
    pub(super) fn server_secrets(&self) -> Vec<String> {
        let mut secrets = vec![];
        if let Some(spec) = self.cli().and_then(|cli| cli.mcp.as_ref())
            && (spec.prints_definitions || !self.agent.mcp_servers.is_empty())
        {
            collect_secrets(&(spec.read)(&self.user_env).1, &mut secrets);
        }
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets
    }
}

/// A key may be in a variable, a header, an argument or the address.
fn collect_secrets(value: &Value, secrets: &mut Vec<String>) {
    match value {
        Value::String(word) if word.len() >= MIN_SECRET_BYTES => {
            let quoted = value.to_string();
            secrets.push(quoted[1..quoted.len() - 1].to_owned());
        }
        Value::Array(items) => items.iter().for_each(|item| collect_secrets(item, secrets)),
        Value::Object(fields) => fields.values().for_each(|field| collect_secrets(field, secrets)),
        _ => {}
    }
}
