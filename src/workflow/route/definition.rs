//! The parameters of `route`, and how a run of it is planned.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Condition, Pick, Score, scores};
use crate::config::{Agent, Lineup};
use crate::engine::Run;
use crate::model::columns::aligned;
use crate::model::{Error, Outcome, ProjectCommands, Result, text};
use crate::workflow::code::ship::{IssueFlag, PullFlags};
use crate::workflow::code::worktrees::TestChangesFlag;
use crate::workflow::code::{check_test, test_command};
use crate::workflow::conclusions::FromFlag;
use crate::workflow::{
    Definition, Effect, FollowUps, Plan, Planned, Planner, Preview, Remote, RemoteField, Subject, Workflow, conflict,
    stored_params,
};

pub const NAME: &str = "route";
/// How long a failed call counts against an agent.
const FAILURE_WINDOW: SignedDuration = SignedDuration::from_mins(15);

#[derive(Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Params {
    /// What to do, or - to read it from stdin
    #[arg(required_unless_present_any = ["issue", "from"], default_value = "", hide_default_value = true)]
    pub task: String,
    /// Show every agent's score, and call none
    #[arg(long)]
    pub dry_run: bool,
    /// The shell command that runs the tests [default: the configured or the usual one]
    #[arg(long, value_name = "CMD", value_parser = test_command)]
    pub test: Option<String>,
    /// Put any changes into your files without asking, if they pass the tests
    #[arg(long, conflicts_with = "dry_run")]
    pub apply: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub issue: IssueFlag,
    #[command(flatten)]
    #[serde(flatten)]
    pub from: FromFlag,
    #[command(flatten)]
    #[serde(flatten)]
    pub pull_flags: PullFlags,
    #[command(flatten)]
    #[serde(flatten)]
    pub test_changes: TestChangesFlag,
}

/// What a run stores: the task, and the agents and settings as they were.
#[derive(Serialize, Deserialize)]
pub struct StoredParams {
    pub params: Params,
    pub scores: Vec<Score>,
    /// The moderator is healthy and has quota left.
    pub can_consult: bool,
    #[serde(rename = "chores")]
    pub project_commands: ProjectCommands,
}

impl Workflow for Params {
    const DEFINITION: Definition = Definition {
        name: NAME,
        about: "Give a task to the best-suited agent",
        subject: Some(Subject::Text("task")),
        takes_roster: true,
        demo: None,
        effect: Effect::LeavesWork,
        remote: Some(Remote { fields: &[RemoteField::AGENTS, RemoteField::MODERATOR], attended: true }),
        prompts: &[
            ("route-pick", include_str!("prompts/route-pick.md")),
            ("route-task", include_str!("prompts/route-task.md")),
        ],
    };
    const GIVES_VERDICT: bool = true;
    const FOLLOW_UPS: FollowUps = FollowUps::Change(super::builders::read);

    async fn plan(mut self, planner: Planner<'_>) -> Result<Planned> {
        if self.apply && self.dry_run {
            return Err(conflict("apply", "dry_run"));
        }
        check_test(self.test.as_deref())?;
        self.task = self.from.task(self.task, &planner).await?;
        self.task = self.issue.task(self.task, &planner).await?;
        self.pull_flags.check(&planner).await?;
        let lineup = planner.lineup().await?.without_remotes()?;
        let (scores, can_consult) = score_roster(&self.task, &lineup, &planner).await?;
        let pick = Pick::by(&scores);
        if self.dry_run {
            return Ok(Planned::Preview(preview(&scores, pick, lineup.notes)));
        }
        if pick.is_none() {
            let remarks: String =
                scores.iter().map(|score| format!("\n  {}: {}", score.name, score.remarks.join(" "))).collect();
            return Err(
                Error::failed(format!("no agent can take the task:{remarks}")).hint("name another with --agents")
            );
        }
        let title = self.issue.title(self.from.headline(&self.task));
        let stored =
            StoredParams { params: self, scores, can_consult, project_commands: planner.config.project_commands() };
        Ok(Plan::new(NAME, title, &stored, lineup)?.into())
    }

    async fn run(run: &Run) -> Result<Outcome> {
        super::run(run, stored_params(run)?).await
    }
}

/// The roster's scores, and whether the moderator is fit to be asked.
async fn score_roster(task: &str, lineup: &Lineup, planner: &Planner<'_>) -> Result<(Vec<Score>, bool)> {
    let mut agents: Vec<Agent> = lineup.agents().cloned().collect();
    let mut seen = HashSet::new();
    agents.retain(|agent| seen.insert(agent.spec.id.clone()));
    let quotas = planner.services.quota_use(&agents).await?;
    let problems = planner.services.problems(&agents, planner.config).await;
    let store = planner.services.store().await?;
    let mut conditions = vec![];
    for (agent, problem) in agents.iter().zip(problems) {
        let quota = agent.quota.as_ref().and_then(|(name, _)| quotas.iter().find(|quota| quota.agent == *name));
        let id = agent.spec.id.clone();
        let is_failing = store.call(move |store| store.is_failing(&id, Timestamp::now() - FAILURE_WINDOW)).await?;
        let window = planner.config.fullest_window(agent);
        conditions.push(Condition { agent: &agent.spec, priority: agent.priority, problem, is_failing, quota, window });
    }
    let is_moderator = |condition: &&Condition| condition.agent.id == lineup.moderator.spec.id;
    let moderator: Vec<Condition> = conditions.iter().filter(is_moderator).cloned().collect();
    conditions.retain(|condition| lineup.roster.iter().any(|agent| agent.spec.id == condition.agent.id));
    Ok((scores(task, &conditions), scores(task, &moderator).iter().all(Score::is_sound)))
}

fn preview(scores: &[Score], pick: Option<Pick>, warnings: Vec<String>) -> Preview {
    let mut result = pick.as_ref().map_or(json!({"picked": null}), |pick| json!(pick));
    result["scores"] = json!(scores);
    let row = |score: &Score| {
        let why = [score.tags.join(", "), score.remarks.join(" ")].into_iter().filter(|part| !part.is_empty());
        let total = format!("{:.3}", score.score);
        let fit = format!("{:.2}", score.fit);
        [score.agent.clone(), total, fit, score.priority.to_string(), why.collect::<Vec<_>>().join(". ")]
    };
    let table = aligned(["AGENT", "SCORE", "FIT", "PRIORITY", "WHY"], scores.iter().map(row));
    let verdict = pick.map_or("No agent can take the task.".to_owned(), |pick| pick.in_words());
    Preview { workflow: NAME, result, text: format!("{table}\n{}\n", text::printable(&verdict)), warnings }
}
