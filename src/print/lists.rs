//! Tables of runs, teams, reviewers and dismissals.

use jiff::Timestamp;

use crate::model::columns::aligned;
use crate::model::{format, text};
use crate::store::{RunSummary, Score, StoredDismissal, Team};

pub fn runs(runs: &[RunSummary]) -> String {
    let row = |run: &RunSummary| {
        let age = format::duration(Timestamp::now().duration_since(run.created).as_secs_f64());
        let phase = match run.phase.as_deref() {
            Some(phase) if run.resumable => Some(phase),
            _ => run.unresolved.then_some("unresolved"),
        };
        let phase = phase.map(|phase| format!(" ({phase})")).unwrap_or_default();
        let until = run.awaited_reset().map(|until| format!(" until {}", format::upcoming(until))).unwrap_or_default();
        let resume = if run.details.needs_resume { ", needs a resume" } else { "" };
        [
            run.run.clone(),
            run.workflow.clone(),
            format!("{}{until}{resume}{phase}", run.status),
            format!("{age} ago"),
            text::one_line(&run.title, 50),
        ]
    };
    aligned(["RUN", "WORKFLOW", "STATUS", "STARTED", "TITLE"], runs.iter().map(row))
}

/// A table for each repository.
pub fn scorecard(scores: &[Score]) -> String {
    let tables = scores.chunk_by(|one, next| one.repository == next.repository).map(|scores| {
        let rows = scores.iter().map(|score| {
            let [runs, confirmed, only, refuted] =
                [score.runs, score.confirmed, score.only, score.refuted].map(|count| count.to_string());
            [
                score.agent.clone(),
                runs,
                confirmed,
                only,
                refuted,
                score.cost_usd.map_or("-".to_owned(), format::dollars),
            ]
        });
        let table = aligned(["REVIEWER", "RUNS", "CONFIRMED", "ONLY IT", "REFUTED", "COST"], rows);
        format!("\nReviews of {}\n{table}", text::one_line(&scores[0].repository, 200))
    });
    tables.collect()
}

/// A table for each repository.
pub fn dismissals(dismissals: &[StoredDismissal]) -> String {
    let row = |dismissal: &StoredDismissal| {
        let line = dismissal.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = text::one_line(dismissal.path.as_deref().unwrap_or("-"), 200) + &line;
        [dismissal.id.to_string(), place, text::one_line(&dismissal.title, 50), text::one_line(&dismissal.reason, 80)]
    };
    let tables = dismissals.chunk_by(|one, next| one.repository == next.repository).map(|dismissals| {
        let table = aligned(["ID", "PLACE", "FINDING", "REASON"], dismissals.iter().map(row));
        format!("Dismissed in {}\n{table}", text::one_line(&dismissals[0].repository, 200))
    });
    tables.collect::<Vec<_>>().join("\n")
}

pub fn teams(teams: Vec<Team>) -> String {
    let row = |team: Team| [team.name, team.members.join(", "), team.moderator.unwrap_or_else(|| "-".to_owned())];
    aligned(["TEAM", "MEMBERS", "MODERATOR"], teams.into_iter().map(row))
}
