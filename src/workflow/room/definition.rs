//! The parameters of a Discord room, and how a run of it is planned.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::INSTRUCTIONS;
use crate::engine::Run;
use crate::model::{Outcome, Result};
use crate::workflow::{Definition, Effect, Plan, Planned, Planner, Workflow, stored_params};

pub const NAME: &str = "room";

#[derive(Serialize, Deserialize)]
pub struct Params {
    /// The id of the room's channel
    pub channel: String,
    /// The path of `discord-send`
    pub helper: PathBuf,
}

pub struct Request {
    pub agent: String,
    /// The name of the room's channel.
    pub name: String,
    pub params: Params,
}

impl Workflow for Request {
    const DEFINITION: Definition = Definition {
        name: NAME,
        about: "Have one agent answer a Discord channel's messages",
        subject: None,
        takes_roster: false,
        demo: None,
        effect: Effect::Changes,
        remote: None,
        prompts: &[],
    };

    async fn plan(self, planner: Planner<'_>) -> Result<Planned> {
        let mut lineup = planner.trusted(|| planner.config.soloist(&self.agent, None)).await?;
        let agent = &mut lineup.roster[0].spec;
        let environment = &planner.config.environment;
        let own_prompt = format!("AGENT_{}_PROMPT", agent.base.to_uppercase());
        let prompt = environment.var(&own_prompt).or(environment.var("CLAUDE_SYSTEM_PROMPT")).unwrap_or(INSTRUCTIONS);
        if agent.instructions.is_none() && !prompt.trim().eq_ignore_ascii_case("off") {
            agent.instructions = Some(prompt.to_owned());
        }
        Ok(Plan::new(NAME, format!("#{}", self.name), &self.params, lineup)?.into())
    }

    async fn run(run: &Run) -> Result<Outcome> {
        super::run(run, stored_params(run)?).await
    }
}
