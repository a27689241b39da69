//! `magui route`: how each agent stands now, and the dry run.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::flags::WorkflowFlags;
use super::front::Front;
use super::start::{Plan, TITLE_COLUMNS, text_argument};
use super::{Invocation, SUCCESS, emit, emit_json, health, tell};
use crate::config::{Agent, Config, Lineup};
use crate::model::{Error, Result, text};
use crate::print::table::aligned;
use crate::workflow::route::{self, Condition, Pick, Score};

/// How long a failed call counts against an agent.
const GRUDGE: SignedDuration = SignedDuration::from_mins(15);

impl Invocation {
    pub async fn route(&self, mut params: route::Params, flags: &WorkflowFlags) -> Result<u8> {
        let config = self.config()?;
        let front = Front::choose(flags.terms.output, &config)?;
        params.task = text_argument("task", params.task)?;
        let lineup = self.lineup(&config, &flags.roster, &front)?.without_remotes()?;
        let (scores, can_consult) = self.score(&params.task, &lineup, &config).await?;
        let pick = Pick::by(&scores);
        if params.dry_run {
            lineup.notes.iter().for_each(|note| tell(&format!("! {}\n", text::printable(note))));
            return show(&scores, pick, matches!(front, Front::Json));
        }
        if pick.is_none() {
            let remarks: String =
                scores.iter().map(|score| format!("\n  {}: {}", score.name, score.remarks.join(" "))).collect();
            return Err(
                Error::failed(format!("no agent can take the task:{remarks}")).hint("name another with --agents")
            );
        }
        let title = text::one_line(&params.task, TITLE_COLUMNS);
        let params = route::Order { params, scores, can_consult, chores: config.chores() };
        self.start(Plan { workflow: route::NAME, title, params, lineup, demo: false }, &config, &front, &flags.terms)
            .await
    }

    /// The roster's scores, and whether the moderator is fit to be asked.
    async fn score(&self, task: &str, lineup: &Lineup, config: &Config) -> Result<(Vec<Score>, bool)> {
        let mut agents: Vec<Agent> = lineup.agents().cloned().collect();
        let mut seen = std::collections::HashSet::new();
        agents.retain(|agent| seen.insert(agent.spec.id.clone()));
        let (quotas, mut store) = (self.quota_use(&agents)?, self.store()?);
        let mut conditions = vec![];
        for (agent, problem) in agents.iter().zip(health::problems(&agents, config).await) {
            let quota = agent.quota.as_ref().and_then(|(name, _)| quotas.iter().find(|quota| quota.agent == *name));
            let is_failing = store.is_failing(&agent.spec.id, Timestamp::now() - GRUDGE)?;
            conditions.push(Condition { agent: &agent.spec, priority: agent.priority, problem, is_failing, quota });
        }
        let is_moderator = |condition: &&Condition| condition.agent.id == lineup.moderator.spec.id;
        let moderator: Vec<Condition> = conditions.iter().filter(is_moderator).cloned().collect();
        conditions.retain(|condition| lineup.roster.iter().any(|agent| agent.spec.id == condition.agent.id));
        Ok((route::scores(task, &conditions), route::scores(task, &moderator).iter().all(Score::is_sound)))
    }
}

fn show(scores: &[Score], pick: Option<Pick>, json: bool) -> Result<u8> {
    if json {
        let mut result = pick.map_or(json!({"picked": null}), |pick| json!(pick));
        result["scores"] = json!(scores);
        return emit_json(&json!({
            "run": null, "workflow": route::NAME, "status": "done", "transcript": null, "turns": [], "result": result,
        }));
    }
    let row = |score: &Score| {
        let why = [score.tags.join(", "), score.remarks.join(" ")].into_iter().filter(|part| !part.is_empty());
        let (total, fit) = (format!("{:.3}", score.score), format!("{:.2}", score.fit));
        [score.agent.clone(), total, fit, score.priority.to_string(), why.collect::<Vec<_>>().join(". ")]
    };
    let table = aligned(["AGENT", "SCORE", "FIT", "PRIORITY", "WHY"], scores.iter().map(row));
    let verdict = pick.map_or("No agent can take the task.".to_owned(), |pick| pick.in_words());
    emit(&format!("{table}\n{}\n", text::printable(&verdict))).map(|()| SUCCESS)
}
