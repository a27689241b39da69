//! Each agent's score for a task, with no paid call.

use serde::{Deserialize, Serialize};

use crate::model::{AgentSpec, QuotaUse, UsageWindow, format};
use crate::workflow::tags;

/// What is left of the score of an agent that `magui doctor` faults. It is less than any healthy agent has.
const UNHEALTHY: f64 = 0.1;
const DEGRADED: f64 = 0.5;

/// An agent as it is now.
#[derive(Clone)]
pub struct Condition<'a> {
    pub agent: &'a AgentSpec,
    pub priority: f64,
    pub problem: Option<String>,
    /// Its last call failed, a short while ago.
    pub is_failing: bool,
    pub quota: Option<&'a QuotaUse>,
    /// The fullest window of its subscription.
    pub window: Option<UsageWindow>,
}

#[derive(Serialize, Deserialize)]
pub struct Score {
    pub agent: String,
    pub name: String,
    /// From 0 to 1. An agent with 0 is never given the task.
    pub score: f64,
    pub fit: f64,
    /// Those of its tags that the task calls for.
    pub tags: Vec<String>,
    pub priority: f64,
    /// What each of these leaves of the score.
    pub health: f64,
    pub quota: f64,
    #[serde(default = "whole")]
    pub subscription: f64,
    pub context: f64,
    /// Why any of them is below 1.
    pub remarks: Vec<String>,
}

#[derive(Serialize)]
pub struct Pick {
    #[serde(rename = "picked")]
    pub agent: String,
    pub reason: String,
    /// From 0 to 1, if it is known.
    pub confidence: Option<f64>,
    /// `moderator` or `scores`.
    pub picked_by: &'static str,
}

/// Best first, and equal ones in the roster's order.
pub fn scores(task: &str, conditions: &[Condition]) -> Vec<Score> {
    let fits = tags::fits(task, conditions.iter().map(|condition| condition.agent));
    let tokens = tokens_in(task);
    let score = |(condition, fit): (&Condition, tags::Fit)| {
        let Condition { agent, priority, .. } = *condition;
        let mut remarks = vec![];
        let mut factor = |hindrance: Option<(f64, String)>| {
            let (factor, remark) = hindrance.unzip();
            remarks.extend(remark.map(|remark| remark + "."));
            factor.unwrap_or(1.0)
        };
        let failing = condition.is_failing.then(|| (DEGRADED, "Its last call failed".to_owned()));
        let health = factor(condition.problem.clone().map(|problem| (UNHEALTHY, problem)).or(failing));
        let quota = condition
            .quota
            .and_then(|quota| Some((if quota.mark()? >= 95 { 0.0 } else { DEGRADED }, quota.to_string())));
        let quota = factor(quota);
        // It is never 0, so that a run with no other agent can still wait for the reset.
        let subscription =
            factor(
                condition.window.as_ref().filter(|window| window.mark().is_some()).map(|window| {
                    (if window.is_nearly_spent() { UNHEALTHY } else { DEGRADED }, format!("It {window}"))
                }),
            );
        let context = factor(tags::context_of(agent).map(u64::from).filter(|&size| tokens * 2 > size).map(|size| {
            let remark = format!("The task is about {} of its {} tokens", format::count(tokens), format::count(size));
            (if tokens > size { 0.0 } else { DEGRADED }, remark)
        }));
        let score = rounded((0.1 + 0.75 * fit.score + 0.015 * priority) * health * quota * subscription * context);
        let name = agent.name.clone();
        let agent = agent.id.clone();
        let tags = fit.tags;
        let fit = rounded(fit.score);
        Score { agent, name, score, fit, tags, priority, health, quota, subscription, context, remarks }
    };
    let mut scores: Vec<Score> = conditions.iter().zip(fits).map(score).collect();
    scores.sort_by(|a, b| b.score.total_cmp(&a.score));
    scores
}

impl Score {
    pub fn is_usable(&self) -> bool {
        self.score > 0.0
    }

    pub fn is_sound(&self) -> bool {
        self.is_usable() && self.health > UNHEALTHY && self.subscription > UNHEALTHY
    }
}

impl Pick {
    /// Its confidence is its share of the two best scores, so a tie gives one half.
    pub fn by(scores: &[Score]) -> Option<Self> {
        let best = scores.first().filter(|best| best.is_usable())?;
        let next = scores.get(1).map_or(0.0, |next| next.score);
        let reason = match (next > 0.0, best.tags.is_empty()) {
            (false, _) => "It is the only agent that can take the task.".to_owned(),
            _ if next == best.score => "It is the first of those that share the best score.".to_owned(),
            (true, true) => "None of its tags fits the task, but it has the best score.".to_owned(),
            (true, false) => format!("It has the best score, and its tags fit: {}.", best.tags.join(", ")),
        };
        let confidence = Some(rounded(best.score / (best.score + next)));
        Some(Self { agent: best.agent.clone(), reason, confidence, picked_by: "scores" })
    }

    pub fn in_words(&self) -> String {
        let confidence = self.confidence.map_or("unknown".to_owned(), |share| format!("{:.0}%", share * 100.0));
        format!("{}, picked by the {} with confidence {confidence}. {}", self.agent, self.picked_by, self.reason)
    }
}

/// About four ASCII characters make a token, and any other is about one.
fn tokens_in(text: &str) -> u64 {
    text.chars().map(|c| if c.is_ascii() { 1 } else { 4 }).sum::<u64>() / 4
}

fn whole() -> f64 {
    1.0
}

fn rounded(figure: f64) -> f64 {
    (figure * 1e3).round() / 1e3
}
