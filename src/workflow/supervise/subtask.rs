//! One subtask: its attempts, and another agent's review of each.

use serde::Serialize;
use serde_json::{Value, json};

use super::Crew;
use super::plan::{Review, read_review};
use crate::engine::Ask;
use crate::model::{Access, AgentSpec, Note, Result, Turn};
use crate::workflow::{is_too_late_for, least_like, prompts};

const PASS_MARK: f64 = 7.0;
/// How many reviewers are tried before a result is left unreviewed.
const MAX_REVIEWERS: usize = 2;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    #[default]
    Skipped,
    Failed,
    Unreviewed,
    Rejected,
    Passed,
    /// It has a result, and the user asked for no review.
    Unscored,
}

#[derive(Default, Serialize)]
pub struct Progress {
    pub status: Standing,
    attempts: u8,
    /// The last result, with who gave it and what it was given.
    pub text: Option<String>,
    agent: Option<String>,
    review: Option<Review>,
}

impl Progress {
    pub fn is_accepted(&self) -> bool {
        matches!(self.status, Standing::Passed | Standing::Unscored)
    }

    pub fn in_words(&self) -> String {
        match (self.status, &self.review) {
            (Standing::Passed | Standing::Rejected, Some(Review { reviewer, score, .. })) => {
                let verdict = if self.status == Standing::Passed { "passes" } else { "does not pass" };
                format!("Attempt {} got {score} of 10 from {reviewer}, which {verdict}.", self.attempts)
            }
            (Standing::Skipped, _) => "It was skipped.".to_owned(),
            (Standing::Failed, _) => format!("Attempt {} gave no result.", self.attempts),
            _ => "Its result got no readable review.".to_owned(),
        }
    }
}

impl Crew<'_> {
    pub(super) async fn see_to(&self, index: usize, inputs: &[Value], progress: &mut Progress) -> Result<()> {
        let run = self.run;
        let seat = &self.seats[index];
        let subtask = &self.subtasks[index];
        let mut values = json!({"task": self.params.task, "subtask": subtask.task, "inputs": inputs, "rejected": null});
        let mut failed: Vec<&AgentSpec> = vec![];
        for attempt in 1..=self.params.max_retries + 1 {
            let key = format!("subtask/{}#{attempt}", index + 1);
            if is_too_late_for(run, &key) {
                break;
            }
            if progress.status == Standing::Failed {
                self.relieve(&key, index, &failed);
            }
            // The prompt has all that an attempt needs, whoever takes it.
            run.sit(&key, seat, run.at_home(Access::ReadOnly)).await;
            let ask = prompts::steered(run, &key, seat, prompts::render(run, "supervise-work", values.clone())?)?;
            let closed = run.consult(&key, &format!("Attempt {attempt}"), ask).await?;
            progress.attempts = attempt;
            progress.status = Standing::Failed;
            let Some(turn) = closed.turns.first().filter(|turn| turn.answer().is_some()) else {
                failed.extend(closed.turns.first().and_then(|turn| run.spec().agent(&turn.agent)));
                continue;
            };

            progress.text = Some(turn.text.clone());
            progress.agent = Some(turn.agent.clone());
            if self.params.no_review {
                progress.status = Standing::Unscored;
                break;
            }
            progress.status = Standing::Unreviewed;
            progress.review = None;
            progress.review =
                self.review(&format!("review/{}#{attempt}", index + 1), values.clone(), turn, &failed).await?;
            if let Some(Review { score, feedback, .. }) = &progress.review {
                progress.status = if *score >= PASS_MARK { Standing::Passed } else { Standing::Rejected };
                values["rejected"] = json!({"text": turn.text, "score": score.to_string(), "feedback": feedback});
            }
            run.say(&key, &subtask.id, progress.in_words());
            if progress.status != Standing::Rejected {
                break;
            }
        }
        Ok(())
    }

    /// Gives the subtask to an agent that has not failed at it, if there is one.
    fn relieve(&self, key: &str, index: usize, failed: &[&AgentSpec]) {
        let fresh = self.run.spec().roster.iter().filter(|agent| failed.iter().all(|other| other.id != agent.id));
        if let Some(agent) = least_like(failed, fresh) {
            let why = format!("{} takes over the subtask {}.", agent.name, self.subtasks[index].id);
            self.run.hand_over(&format!("{key}/relief"), &self.seats[index], agent, why);
        }
    }

    /// `None` if no review could be read.
    async fn review(&self, key: &str, mut values: Value, work: &Turn, failed: &[&AgentSpec]) -> Result<Option<Review>> {
        let run = self.run;
        let author = run.spec().agent(&work.agent).expect("a turn is by one of the run's agents");
        values["result"] = json!(work.text);
        values["pass"] = json!(PASS_MARK.to_string());
        let prompt = prompts::render(run, "supervise-review", values)?;
        let mut barred = vec![&author.id];
        for turn in 1..=MAX_REVIEWERS {
            let key = &format!("{key}#{turn}");
            let others = || run.spec().agents().filter(|agent| !barred.contains(&&agent.id));
            let sound = others().filter(|agent| failed.iter().all(|other| other.id != agent.id));
            let reviewer = least_like(&[author], sound).or_else(|| others().next());
            let Some(reviewer) = reviewer else { break };
            barred.push(&reviewer.id);

            let seat = &format!("{}#review", reviewer.id);
            let mut is_seated = self.reviewer_locks[reviewer.id.as_str()].lock().await;
            if is_too_late_for(run, key) {
                break;
            }
            if !std::mem::replace(&mut *is_seated, true) {
                run.reserve(seat, reviewer);
            }
            run.note(format!("roles/{seat}"), Note::Roles(vec![(seat.clone(), "reviews".to_owned())]));
            run.sit(key, seat, run.at_home(Access::ReadOnly)).await;
            let result = work.text.clone();
            let ask = Ask::new(seat, prompt.as_str())
                .returning(&["score", "feedback"])
                .checked_by(move |answer| read_review(answer, &result).map(drop));
            let title = format!("Review of {}", run.state().label(&work.seat));
            let closed = run.consult(key, &title, ask).await?;
            // The user may have handed the seat to the author.
            let given = closed.turns.first().filter(|turn| turn.agent != author.id);
            if let Some((turn, Ok((score, feedback)))) =
                given.and_then(|turn| Some((turn, read_review(turn.answer()?, &work.text))))
            {
                return Ok(Some(Review { reviewer: turn.agent.clone(), score, feedback }));
            }
        }
        Ok(None)
    }
}
