//! What the panes' worktrees come to: a branch for each that has changes.

use serde::Serialize;

use super::{all_seats, shipping, unseat};
use crate::model::{Deliverable, Event, Outcome, Result, Seat, Status};
use crate::workflow::code::wording::tests_in_words;
use crate::workflow::code::worktrees::Worktrees;

#[derive(Serialize)]
struct Work {
    seat: String,
    name: String,
    branch: String,
    commit: String,
    /// As in "3 files, +20 -4".
    size: String,
    unresolved: bool,
}

/// Puts the work of a pane whose program has ended on a branch. `None` if there is none.
async fn save(worktrees: &Worktrees<'_>, seat: &Seat) -> Result<Option<Work>> {
    let Some(commit) = worktrees.commit_pane_work(&seat.id).await? else { return Ok(None) };
    let diff = worktrees.repo().diff(&worktrees.start.base, &commit).await?;
    if diff.0.is_empty() {
        return Ok(None);
    }
    // This stands only if the commit was not tested when it was shipped.
    worktrees.record_standing(&commit, &tests_in_words(None, &[])).await?;
    Ok(Some(Work {
        seat: seat.id.clone(),
        name: seat.name.clone(),
        branch: worktrees.save_to_own_branch(&seat.id, &commit).await?,
        unresolved: shipping::has_failed_tests(worktrees.run, &commit),
        commit,
        size: diff.summary(),
    }))
}

/// Saves the work of a pane that is being closed, and says where it is.
pub(super) async fn keep_closed(worktrees: &Worktrees<'_>, seat: &str) {
    let run = worktrees.run;
    let seat = run.state().seats[seat].seat.clone();
    match save(worktrees, &seat).await {
        Ok(Some(work)) => {
            run.warn(format!("The work of {} is on {}.", work.name, worktrees.branch_in_words(&work.branch)))
        }
        Ok(None) => {}
        Err(error) => run.warn(format!("The work of {} is on no branch yet: {}.", seat.name, error.message)),
    }
}

pub(super) async fn conclude(worktrees: &Worktrees<'_>, status: Status) -> Result<Outcome> {
    let run = worktrees.run;
    unseat(run, Seat::TESTS);
    let mut all = vec![];
    for seat in all_seats(run) {
        let Some(work) = save(worktrees, &seat).await? else { continue };
        all.push(work);
        // The dashboard shows the diffs of the seats that the run has.
        if !run.state().seats.contains_key(&seat.id) {
            run.record(Event::Seated(seat));
        }
    }
    let report = report(worktrees, &all);
    run.say_result(&report);
    // Each agent had a task of its own, so none of several results is the run's.
    let only = match &all[..] {
        [only] => Some(only.commit.clone()),
        _ => None,
    };
    let unresolved = all.iter().any(|work| work.unresolved);
    let mut outcome = Outcome::of(Ok(status), report, serde_json::json!({"work": all})).with_work(only, unresolved);
    for Work { seat, commit, unresolved, .. } in all {
        outcome.deliverables.push(Deliverable { seat: Some(seat), commit, unresolved });
    }
    Ok(outcome)
}

fn report(worktrees: &Worktrees<'_>, all: &[Work]) -> String {
    let id = &worktrees.run.spec().id;
    let Some(first) = all.first() else { return "No file was changed.".to_owned() };
    let lines = all.iter().map(|work| {
        let tests = if work.unresolved { " Its tests fail." } else { "" };
        let place = worktrees.branch_in_words(&work.branch);
        format!("- {} (`{}`): {}, on {place}.{tests}\n", work.name, work.seat, work.size)
    });
    let which = if all.len() > 1 { format!(" --agent {}", first.seat) } else { String::new() };
    format!(
        "{}\n`magui attach {id}` shows the changes.\n`magui apply {id}{which}` puts that work into your files.\n\
         `magui pr {id}{which}` opens a pull request for it.",
        lines.collect::<String>()
    )
}
