//! Which reviewer earns its price, in each repository.

use std::collections::HashMap;

use rusqlite::{Connection, params};
use serde::Serialize;

use super::Store;
use crate::journal::StoredRun;
use crate::model::{Context, Event, Finding, Findings, Note, Resource, Result, RunState, Standing, StepKind};

#[derive(Serialize)]
pub struct Score {
    pub repository: String,
    pub agent: String,
    pub runs: u32,
    /// Findings that were confirmed or proven.
    pub confirmed: u32,
    /// Those of them that no other agent raised.
    pub only: u32,
    pub refuted: u32,
    /// Of its reviews and verifications.
    pub cost_usd: Option<f64>,
}

impl Store {
    pub fn scorecard(&mut self) -> Result<Vec<Score>> {
        self.refresh()?;
        let query = "SELECT repository, agent, count(*), sum(confirmed), sum(alone), sum(refuted), sum(cost_usd)
            FROM scores GROUP BY repository, agent ORDER BY repository, 4 DESC, agent";
        let scores = self.rows(query, [], |row| {
            let (repository, agent, runs, confirmed, only, refuted, cost_usd) = row.try_into()?;
            Ok(Score { repository, agent, runs, confirmed, only, refuted, cost_usd })
        });

        scores.cannot("read the scorecard")
    }
}

pub(super) fn insert(
    db: &Connection,
    id: &str,
    StoredRun { spec, records, .. }: &StoredRun,
    state: &RunState,
) -> rusqlite::Result<()> {
    let repository = state.resources.iter().find_map(|resource| match resource {
        Resource::Repository(name) => Some(name),
        Resource::Branch { .. } | Resource::CopiedFiles(_) | Resource::UserEdits { .. } | Resource::Checkpoint(_) => {
            None
        }
    });
    let Some(repository) = repository else { return Ok(()) };
    if spec.demo {
        return Ok(());
    }
    let is_review = |step: &str| state.steps.get(step).is_some_and(|step| step.step.kind == StepKind::CodeReview);
    // Each review as it ended.
    let mut reviews: Vec<&Findings> = vec![];
    let mut costs: HashMap<&str, Option<f64>> = HashMap::new();
    for record in records {
        match &record.event {
            Event::Noted { note: Note::Findings(findings), .. } => {
                reviews.pop_if(|last| last.review == findings.review);
                reviews.push(findings);
            }
            Event::CallEnded(turn) if is_review(&turn.step) => {
                let cost = costs.entry(&turn.agent).or_default();
                *cost = [*cost, turn.usage.cost_usd].into_iter().flatten().reduce(|sum, more| sum + more);
            }
            _ => {}
        }
    }
    // One that a later review repeats counts once.
    let findings = reviews.iter().rev().flat_map(|review| &review.list).filter(|finding| !finding.dismissed);
    let findings: HashMap<_, &Finding> = findings.map(|finding| ((&finding.path, &finding.title), finding)).collect();
    for (agent, cost) in costs {
        let own = || findings.values().filter(|finding| finding.raised_by.iter().any(|raiser| raiser == agent));
        let upheld = || {
            own().filter(|finding| matches!(finding.state, Standing::Proven | Standing::Older | Standing::Confirmed))
        };
        let alone = upheld().filter(|finding| finding.raised_by.len() == 1).count();
        let refuted = own().filter(|finding| finding.state == Standing::Refuted).count();
        let row = params![id, repository, agent, upheld().count() as i64, alone as i64, refuted as i64, cost];
        db.prepare_cached("INSERT INTO scores VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute(row)?;
    }
    Ok(())
}
