//! A pipeline's stages, checked and staffed before any call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::{StageTable, unknown};
use crate::model::{AgentSpec, Error, Result, template};
use crate::workflow::least_like;

const MAX_STEPS: usize = 64;

#[derive(Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    /// Each of them takes the stage, at once. They are ids once the chain is staffed.
    pub agents: Vec<String>,
    pub prompt: String,
    /// It runs beside the stage before it.
    pub parallel: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Chain(pub Vec<Stage>);

impl Chain {
    /// Write, review and synthesize, by the agents that are given.
    pub fn standard(agents: [Option<String>; 3], templates: &BTreeMap<String, String>) -> Result<Self> {
        let stage = |(name, agent): (&str, Option<String>)| Stage {
            name: name.to_owned(),
            agents: Vec::from_iter(agent),
            prompt: templates[&format!("pipeline-{name}")].clone(),
            parallel: false,
        };
        Self(["write", "review", "synthesize"].into_iter().zip(agents).map(stage).collect()).checked()
    }

    pub fn defined(tables: &[StageTable]) -> Result<Self> {
        let stage = |table: &StageTable| Stage {
            name: table.name.clone(),
            agents: table.agent.iter().chain(&table.agents).cloned().collect(),
            prompt: table.prompt.replace("\r\n", "\n"),
            parallel: table.parallel,
        };
        Self(tables.iter().map(stage).collect()).checked()
    }

    /// The runs of stages that go at once.
    pub fn groups(&self) -> impl Iterator<Item = &[Stage]> {
        self.0.chunk_by(|_, next| next.parallel)
    }

    /// Gives each stage that has no agent the one of the first `listed` that is least like the chain's others.
    pub fn staff(&mut self, agents: &[&AgentSpec], listed: usize) {
        let named = self.0.iter().flat_map(|stage| &stage.agents);
        let mut chosen: Vec<_> = named.filter_map(|id| agents.iter().copied().find(|agent| agent.id == *id)).collect();
        for stage in self.0.iter_mut().filter(|stage| stage.agents.is_empty()) {
            let agent = least_like(&chosen, agents[..listed].iter().copied()).expect("a roster is never empty");
            stage.agents.push(agent.id.clone());
            chosen.push(agent);
        }
    }

    fn checked(self) -> Result<Self> {
        let steps: usize = self.0.iter().map(|stage| stage.agents.len().max(1)).sum();
        if !(1..=MAX_STEPS).contains(&steps) {
            return Err(Error::usage(format!("the chain has {steps} steps, and must have from 1 to {MAX_STEPS}")));
        }
        let mut earlier = BTreeMap::new();
        for group in self.groups() {
            for stage in group {
                let placed = |error: Error| Error { message: format!("stage `{}`: {error}", stage.name), ..error };
                let namesakes = self.0.iter().filter(|other| other.name == stage.name).count();
                let is_word =
                    !stage.name.is_empty() && stage.name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
                if namesakes > 1 || !is_word {
                    return Err(placed(Error::usage("it needs a name of its own, of letters, digits, - and _")));
                }
                stage.check_prompt(&earlier).map_err(placed)?;
            }
            earlier.extend(group.iter().map(|stage| (stage.name.as_str(), "text".to_owned())));
        }
        let first = self.groups().next().unwrap_or_default();
        if !self.0.iter().any(|stage| stage.uses("task")) && !first.iter().any(|stage| stage.uses("previous")) {
            return Err(
                Error::usage("no stage is given the task").hint("put {{ task }} in a prompt, with double braces")
            );
        }
        Ok(self)
    }
}

impl Stage {
    pub fn prompt_with(&self, task: &str, previous: &str, stages: &BTreeMap<&str, String>) -> Result<String> {
        let mut values = json!({"task": task, "stages": stages});
        values["previous"] = if stages.is_empty() { Value::from(task) } else { previous.into() };
        template::fill(&self.prompt, values).map_err(template::unreadable)
    }

    fn uses(&self, value: &str) -> bool {
        template::variables(&self.prompt, false).is_ok_and(|used| used.iter().any(|name| name == value))
    }

    fn check_prompt(&self, earlier: &BTreeMap<&str, String>) -> Result<()> {
        let spelt =
            |name: &&str| if name.contains('-') { format!("stages[\"{name}\"]") } else { format!("stages.{name}") };
        let known: Vec<String> =
            ["task", "previous"].map(str::to_owned).into_iter().chain(earlier.keys().map(spelt)).collect();
        let used = template::variables(&self.prompt, true).map_err(template::unreadable)?;
        if let Some(name) = used.iter().find(|name| *name != "stages" && !known.contains(name)) {
            return Err(unknown("value", name, known));
        }
        if self.prompt_with("text", "text", earlier)?.trim().is_empty() {
            return Err(Error::usage("the prompt is empty"));
        }
        Ok(())
    }
}
