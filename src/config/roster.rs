//! Who takes part in a run.

use strum::IntoEnumIterator;

use super::{Agent, Config};
use crate::model::{Cli, Error, Result};

/// What the command line asks for.
#[derive(Default)]
pub struct Wanted {
    pub agents: Vec<String>,
    pub moderator: Option<String>,
    pub timeout: Option<f64>,
}

pub struct Lineup {
    pub roster: Vec<Agent>,
    pub moderator: Agent,
    pub notes: Vec<String>,
}

impl Config {
    pub fn lineup(&self, wanted: &Wanted) -> Result<Lineup> {
        let on_path =
            || Cli::iter().map(|cli| cli.to_string()).filter(|cli| self.around.find_program(cli).is_some()).collect();
        let entries = Some(wanted.agents.clone())
            .filter(|agents| !agents.is_empty())
            .or(self.file.roster.clone())
            .unwrap_or_else(on_path);
        let agent = |entry: &String| {
            let mut agent = self.agent(entry)?;
            agent.spec.timeout = wanted.timeout.unwrap_or(agent.spec.timeout);
            Ok(agent)
        };
        let roster: Vec<Agent> = entries.iter().map(agent).collect::<Result<_>>()?;
        let first = roster.first().cloned().ok_or_else(nothing_installed)?;
        let moderator = wanted.moderator.as_ref().or(self.file.moderator.as_ref()).map_or(Ok(first), agent)?;
        Ok(Lineup { roster, moderator, notes: vec![] })
    }
}

fn nothing_installed() -> Error {
    let installs: String = Cli::iter().map(|cli| format!("  {}\n", cli.install_command())).collect();
    let hint = format!(
        "install one of these, and log in to it:\n{installs}or watch scripted agents, with no model: magui round-table --demo"
    );
    Error::usage("no agent CLI was found on PATH").hint(hint)
}
