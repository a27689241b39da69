//! The parameters of `ask`, and how a run of it is planned.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Lineup;
use crate::engine::Run;
use crate::model::{Error, Outcome, Result};
use crate::workflow::{
    Definition, Effect, FollowUps, Plan, Planned, Planner, Remote, RemoteField, Subject, Workflow, check_range,
    conflict, stored_params,
};

pub const NAME: &str = "ask";
const QUORUM: RangeInclusive<i64> = 1..=u16::MAX as i64;

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
#[command(visible_alias = "fanout", override_usage = "magui ask [OPTIONS] [AGENT] <QUESTION>")]
pub struct Params {
    /// What to ask, or - to read it from stdin. With an agent's name before it, only that agent is asked
    #[arg(value_name = "QUESTION")]
    pub question: String,
    // In `magui ask AGENT QUESTION` this is the question, and the field above is the agent.
    #[arg(value_name = "QUESTION", hide = true)]
    #[serde(skip)]
    pub second: Option<String>,
    /// Who compares the answers [default: the moderator]
    #[arg(long, value_name = "AGENT", conflicts_with_all = ["moderator", "no_synthesis"])]
    #[serde(skip_serializing)]
    pub judge: Option<String>,
    /// Have the agents rank each other's answers, blind
    #[arg(long)]
    pub rank: bool,
    /// Go on once this many have answered
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(QUORUM))]
    pub quorum: Option<u16>,
    /// Skip the call that compares the answers
    #[arg(long, alias = "no-synth")]
    pub no_synthesis: bool,
}

impl Workflow for Params {
    const DEFINITION: Definition = Definition {
        name: NAME,
        about: "Have everyone answer a question, and see where they agree",
        subject: Some(Subject::Text("question")),
        takes_roster: true,
        demo: None,
        effect: Effect::ReadOnly,
        remote: Some(Remote {
            fields: &[
                RemoteField::Agents("judge"),
                RemoteField::Value("rank"),
                RemoteField::Value("quorum"),
                RemoteField::Value("no_synthesis"),
                RemoteField::AGENTS,
                RemoteField::MODERATOR,
            ],
            // Its one gate is for follow-ups, which over A2A are new tasks in the same context.
            attended: false,
        }),
        prompts: &[("ask-synthesis", include_str!("prompts/ask-synthesis.md"))],
    };
    const FOLLOW_UPS: FollowUps = FollowUps::Replayed;

    async fn plan(mut self, mut planner: Planner<'_>) -> Result<Planned> {
        check_range("quorum", self.quorum, QUORUM)?;
        if let Some(judge) = self.judge.take() {
            if self.no_synthesis {
                return Err(conflict("judge", "no_synthesis"));
            }
            if planner.options.roster.moderator.is_some() {
                return Err(conflict("judge", "moderator"));
            }
            planner.options.roster.moderator = Some(judge);
        }
        let first = std::mem::take(&mut self.question);
        let (agent, question) = match self.second.take() {
            Some(question) => (Some(first), question),
            None if planner.config.agent_names().contains(&first) => {
                return Err(Error::usage(format!("there is no question for `{first}`"))
                    .hint("give it in quotes after the name, or as - to read it from stdin"));
            }
            None => (None, first),
        };
        let (title, question) = planner.text_with_files("question", question)?;
        self.question = question;
        let lineup = match agent {
            Some(name) => narrowed_to(&name, &mut planner).await?,
            None => planner.lineup().await?,
        };
        if let Some(quorum) = self.quorum
            && usize::from(quorum) > lineup.roster.len()
        {
            return Err(Error::usage(format!("--quorum is {quorum}, and the roster has {}", lineup.roster.len()))
                .hint("lower it, or name more with --agents"));
        }
        Ok(Plan::new(NAME, title, &self, lineup)?.into())
    }

    async fn run(run: &Run) -> Result<Outcome> {
        super::run(run, stored_params(run)?).await
    }
}

/// Those on the roster that go by a name, or else the agent of that name.
async fn narrowed_to(name: &str, planner: &mut Planner<'_>) -> Result<Lineup> {
    if let Ok(mut lineup) = planner.lineup().await
        && lineup.roster.iter().any(|agent| agent.goes_by(name))
    {
        lineup.roster.retain(|agent| agent.goes_by(name));
        if planner.options.roster.moderator.is_none() {
            lineup.moderator = lineup.roster[0].clone();
        }
        return Ok(Lineup { notes: vec![], ..lineup });
    }
    planner.config.agent(name).map_err(|error| {
        let hint = error.hint.iter().map(|hint| format!("{hint}. ")).collect::<String>();
        error.hint(hint + "If it is part of the question, put the whole question in quotes")
    })?;
    planner.options.roster.agents = vec![name.to_owned()];
    planner.options.roster.team = None;
    planner.lineup().await
}
