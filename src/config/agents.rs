//! Turns a roster entry into an agent.

use strum::IntoEnumIterator;

use super::file::AgentTable;
use super::{Config, unknown};
use crate::model::{AgentSpec, Cli, Driver, Error, Result};

#[derive(Clone)]
pub struct Agent {
    pub spec: AgentSpec,
    pub env: Vec<(String, String)>,
}

impl Config {
    /// The agent for `name` or `name:model`.
    pub fn agent(&self, entry: &str) -> Result<Agent> {
        let entry = entry.trim();
        let (name, model) = entry.split_once(':').map_or((entry, None), |(name, model)| (name, Some(model)));
        let table = self.file.agents.iter().find(|(id, _)| id.eq_ignore_ascii_case(name));
        let cli = name.parse().ok();
        if table.is_none() && cli.is_none() {
            return Err(unknown(
                "agent",
                name,
                Cli::iter().map(|cli| cli.to_string()).chain(self.file.agents.keys().cloned()),
            ));
        }
        let (id, table) = table.map_or((name, AgentTable::default()), |(id, table)| (id.as_str(), table.clone()));
        let blame = |message: String| self.blame(&["agents", id], Error::usage(message));
        let cli = table.cli.or(cli.filter(|_| table.command.is_none()));
        let command = match (&table.command, cli) {
            (Some(command), _) => {
                shell_words::split(command).map_err(|error| blame(format!("the command of `{id}`: {error}")))?
            }
            (None, Some(cli)) => vec![cli.to_string()],
            (None, None) => vec![],
        };
        if command.is_empty() {
            return Err(blame(format!("`{id}` needs a `command` or a `cli`")));
        }
        let title = table.name.as_deref().or(cli.map(|cli| cli.about().title)).unwrap_or(id);
        let mut spec = AgentSpec::new(
            if model.is_some() { entry } else { id },
            title,
            cli.map_or(Driver::Command, Driver::Cli),
            command,
        );
        spec.model = model.map(str::to_owned).or(table.model);
        spec.timeout = table.timeout.or(self.file.timeout).map_or(spec.timeout, f64::from);
        (spec.price, spec.env_names) = (table.price, table.env.keys().cloned().collect());
        Ok(Agent { spec, env: table.env.into_iter().collect() })
    }
}
