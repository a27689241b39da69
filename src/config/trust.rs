//! What a project's files ask for that only the user can grant.

use std::path::PathBuf;

use sha2::{Digest, Sha256};
use toml::Table;

use super::document::{dotted, leaves};
use super::imported::Imports;
use super::{Config, Origin};
use crate::model::{Result, format};

/// The lines of one file that need trust. Trust is given to these lines, so changing any of them withdraws it.
pub struct Claim {
    pub path: PathBuf,
    pub lines: Vec<String>,
}

impl Claim {
    /// The lines may hold secrets, so only this is stored.
    pub fn digest(&self) -> String {
        format::hex(&Sha256::digest(self.lines.join("\0")))
    }
}

impl Config {
    /// What the project's magui.toml asks for, and its .env if `with_dotenv`.
    pub fn claims(&self, with_dotenv: bool) -> Result<Vec<Claim>> {
        let table_of = |origin| {
            self.layers
                .iter()
                .find(|layer| layer.origin == origin)
                .map(|layer| layer.document.parse::<Table>())
                .transpose()
        };
        let mut claims = vec![];
        if let Some(project) = table_of(Origin::Project)? {
            let user = table_of(Origin::User)?.unwrap_or_default();
            let user_keys: Vec<String> =
                leaves(&user).iter().map(|(key, _)| format!("{}.", dotted(key).to_lowercase())).collect();
            let user_sets =
                |key: &[&str]| user_keys.iter().any(|set| set.starts_with(&format!("{}.", dotted(key).to_lowercase())));
            let needs_trust = |key: &[&str]| match key {
                [
                    "agents",
                    _,
                    "command" | "protocol" | "ready" | "env" | "remote_dir" | "instructions" | "writable",
                    ..,
                ] => true,
                ["agents", _, "mcp_servers", ..] => true,
                // serde reads a list in a table's place as that table's fields, of which `command` is one.
                ["agents", _] => true,
                // These would send the user's variables to another CLI, or undo a choice that they made.
                ["agents", _, "cli"] => user_sets(&key[..2]),
                ["agents", _, "enabled" | "price" | "quota", ..] => user_sets(&key[..3]),
                ["test" | "setup" | "copy" | "sandbox" | "web" | "on_limit" | "transcript_dir", ..] => true,
                ["notify", "command", ..] => true,
                // A word in the table's place would drop the user's command.
                ["notify"] => user_sets(&["notify", "command"]),
                ["pipelines", _] => user_sets(key),
                ["max_calls" | "max_cost" | "retries"] => user_sets(key),
                _ => false,
            };
            let lines = leaves(&project)
                .into_iter()
                .filter(|(key, _)| needs_trust(key))
                .map(|(key, value)| format!("{} = {value}", dotted(&key)));
            claims.push(Claim { path: self.environment.project_file(), lines: lines.collect() });
        }
        if with_dotenv && let Some((path, lines)) = self.imports.dotenv.clone() {
            claims.push(Claim { path, lines });
        }
        claims.retain(|claim| !claim.lines.is_empty());
        claims.iter_mut().for_each(|claim| claim.lines.sort());
        Ok(claims)
    }

    /// The settings without the files that made these claims.
    pub fn without(mut self, untrusted: &[Claim]) -> Result<Self> {
        let is_untrusted = |path: &PathBuf| untrusted.iter().any(|claim| claim.path == *path);
        self.layers.retain(|layer| !is_untrusted(&layer.document.path));
        if self.imports.dotenv.as_ref().is_some_and(|(path, _)| is_untrusted(path)) {
            self.imports = Imports::read(&self.environment, false);
        }
        Self::from_layers(self.environment, self.layers, self.imports)
    }
}
