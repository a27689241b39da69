//! The parameters of `pipeline`, and how a run of it is planned.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Chain;
use crate::config::{Agent, Lineup};
use crate::engine::Run;
use crate::model::{Error, Outcome, Result};
use crate::workflow::{
    Definition, Effect, Plan, Planned, Planner, Remote, RemoteField, RosterOptions, Subject, Workflow, conflict,
    stored_params, templates,
};

pub const NAME: &str = "pipeline";

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Params {
    /// What to write, or - to read it from stdin
    pub task: String,
    /// Who writes the draft [default: the roster's first]
    #[arg(long, value_name = "AGENT")]
    pub writer: Option<String>,
    /// Who reviews it [default: one of another model family]
    #[arg(long, value_name = "AGENT")]
    pub reviewer: Option<String>,
    /// Who writes the final answer [default: one of a third]
    #[arg(long, value_name = "AGENT")]
    pub synth: Option<String>,
    /// Run a chain from your configuration in place of those three
    #[arg(long, value_name = "NAME", conflicts_with_all = ["writer", "reviewer", "synth"])]
    pub chain: Option<String>,
}

/// What a run stores: the task, and the chain as it was.
#[derive(Serialize, Deserialize)]
pub struct StoredParams {
    pub task: String,
    pub chain: Chain,
}

impl Workflow for Params {
    const DEFINITION: Definition = Definition {
        name: NAME,
        about: "Have one agent write, another review, and a third write the final answer",
        subject: Some(Subject::Text("task")),
        takes_roster: true,
        demo: None,
        effect: Effect::ReadOnly,
        remote: Some(Remote {
            fields: &[
                RemoteField::Agents("writer"),
                RemoteField::Agents("reviewer"),
                RemoteField::Agents("synth"),
                RemoteField::AGENTS,
                RemoteField::MODERATOR,
            ],
            attended: true,
        }),
        prompts: &[
            ("pipeline-review", include_str!("prompts/pipeline-review.md")),
            ("pipeline-synthesize", include_str!("prompts/pipeline-synthesize.md")),
            ("pipeline-write", include_str!("prompts/pipeline-write.md")),
        ],
    };
    const GIVES_VERDICT: bool = true;

    async fn plan(self, planner: Planner<'_>) -> Result<Planned> {
        let agents = [self.writer, self.reviewer, self.synth];
        if self.chain.is_some()
            && let Some(index) = agents.iter().position(Option::is_some)
        {
            return Err(conflict("chain", ["writer", "reviewer", "synth"][index]));
        }
        let (title, task) = planner.text_with_files("task", self.task)?;
        let mut lineup = planner.lineup().await?;
        let listed = lineup.roster.len();
        let mut chain = match &self.chain {
            Some(name) => planner.config.chain(name, Chain::defined)?,
            None => Chain::standard(agents, &planner.config.templates(templates())?)?,
        };
        for name in chain.0.iter_mut().flat_map(|stage| &mut stage.agents) {
            *name = enlist(name, &mut lineup, &planner).await.map_err(|error| match &self.chain {
                Some(chain) => planner.config.blame_chain(chain, error),
                None => error,
            })?;
        }
        chain.staff(&lineup.roster.iter().map(|agent| &agent.spec).collect::<Vec<_>>(), listed);
        Ok(Plan::new(NAME, title, &StoredParams { task, chain }, lineup)?.into())
    }

    async fn run(run: &Run) -> Result<Outcome> {
        super::run(run, stored_params(run)?).await
    }
}

/// The id of the agent of that name, which joins the roster if it is not on it.
async fn enlist(name: &str, lineup: &mut Lineup, planner: &Planner<'_>) -> Result<String> {
    let options = &planner.options.roster;
    if let Some(agent) = Agent::named(name, &lineup.roster) {
        return Ok(agent.spec.id.clone());
    }
    let alone = RosterOptions { agents: vec![name.to_owned()], timeout: options.timeout, ..RosterOptions::default() };
    let agent = planner.lineup_of(&alone).await?.roster.remove(0);
    let id = agent.spec.id.clone();
    if options.skip.iter().any(|skip| agent.goes_by(skip)) {
        return Err(Error::usage(format!("`{name}` has a stage, and --skip leaves it out")).hint("drop one of the two"));
    }
    if lineup.roster.iter().any(|other| other.spec.id == id) {
        return Err(Error::usage(format!("the id `{id}` is taken by another agent"))
            .hint("give each its own, as in id:cli:model"));
    }
    lineup.roster.push(agent);
    // A pipeline has no moderator, and one of the same id would lend the agent its variables.
    lineup.moderator = lineup.roster[0].clone();
    Ok(id)
}
