//! What a run asks of an agent that the agent cannot do.

use super::catalog;
use crate::model::{AgentSpec, Driver, RunSpec};

/// A sentence for each agent that will have less than the user asked for.
pub fn missing_abilities(run: &RunSpec) -> Vec<String> {
    let mut notes = vec![];
    for agent in run.agents().filter(|agent| agent.driver != Driver::Demo) {
        let name = &agent.name;
        let no_web = run.web && agent.cli().is_some_and(|cli| !catalog::spec(cli).has_web_tools);
        let no_effort = agent.effort.is_some() && !takes_effort(agent);
        let is_untested = catalog::UntestedCli::of(agent).is_some();
        let missing = [
            is_untested.then(|| format!("{name} is untested: magui has never been run with the real program.")),
            no_web.then(|| format!("{name} has no tool for the web, so it works without it.")),
            no_effort.then(|| format!("magui cannot set the effort of {name}, so it keeps its own.")),
        ];
        for note in missing.into_iter().flatten() {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
    }
    notes
}

fn takes_effort(agent: &AgentSpec) -> bool {
    match agent.cli() {
        Some(cli) => catalog::is_here(agent) || !catalog::spec(cli).takes_effort_from_file,
        None => agent.driver == Driver::Acp,
    }
}
