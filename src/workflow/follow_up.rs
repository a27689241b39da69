//! Which runs can be followed up, and going from one result to the next.

use super::code::follow_up::{self as change, Builders};
use super::code::worktrees::unheard_steers;
use super::{Entry, FollowUps, find};
use crate::engine::Run;
use crate::model::{Error, Event, FollowUp, Outcome, Result, RunSpec, RunState, Status, Steer, text};

fn of(workflow: &str) -> FollowUps {
    find(workflow).map_or(FollowUps::Never, |entry| entry.follow_ups)
}

pub fn is_offered_by(workflow: &str) -> bool {
    !matches!(of(workflow), FollowUps::Never)
}

pub fn check_workflow(spec: &RunSpec) -> Result<()> {
    if is_offered_by(&spec.workflow) {
        return Ok(());
    }
    let offering = super::REGISTRY.iter().map(|entry| entry.definition.name).filter(|name| is_offered_by(name));
    let error = Error::usage(format!("run {} is a `{}` run, which cannot be continued", spec.id, spec.workflow));
    Err(error.hint(format!("these can be: {}", offering.collect::<Vec<_>>().join(", "))))
}

/// Says why a run that came to this outcome cannot be followed up.
pub fn check(spec: &RunSpec, state: &RunState, outcome: &Outcome) -> Result<()> {
    check_workflow(spec)?;
    // Work that could not be applied, or reviewed in full, is a result all the same.
    let has_result = outcome.deliverable(None).is_some() && state.open_steps().next().is_none();
    if outcome.error.is_some() && !has_result {
        let error = Error::usage(format!("run {} ended before it had a result", spec.id));
        return Err(error.hint(format!("`magui resume {}` finishes it", spec.id)));
    }
    match of(&spec.workflow) {
        FollowUps::Change(read) => Builders::of(read, spec, state, outcome).map(drop),
        FollowUps::Never | FollowUps::Replayed => Ok(()),
    }
}

/// The seats that a follow-up can be for.
pub fn seats(spec: &RunSpec, state: &RunState) -> Vec<String> {
    if let (FollowUps::Change(read), Some(outcome)) = (of(&spec.workflow), &state.outcome)
        && let Ok(builders) = Builders::of(read, spec, state, outcome)
    {
        return builders.authors.into_iter().map(|author| author.seat).collect();
    }
    state.agent_panelists().map(str::to_owned).collect()
}

/// Runs a workflow, and then each change that is asked of its result.
///
/// A follow-up has the outcome before it, so only the latest is replayed. The commits that the earlier steps would
/// need may be gone, and an earlier magui may have taken other steps.
pub(super) async fn perform(entry: &Entry, run: &Run) -> Result<Outcome> {
    let FollowUps::Change(read) = entry.follow_ups else {
        let outcome = (entry.run)(run).await?;
        warn_of_late_steers(run);
        return Ok(outcome);
    };
    loop {
        let latest = run.state().follow_ups.last().cloned();
        let outcome = match latest {
            Some(follow_up) => Box::pin(change::run(run, read, &follow_up)).await,
            None => (entry.run)(run).await?,
        };
        let steers = unheard_steers(run, outcome.deliverable(None).and_then(|result| result.seat.as_deref()));
        let is_stopped = outcome.status == Status::Stopped || run.state().stops > 0;
        if steers.is_empty() || is_stopped || check(run.spec(), &run.state(), &outcome).is_err() {
            return Ok(outcome);
        }
        run.record(Event::FollowedUp(FollowUp { steers, after: outcome }));
    }
}

/// A steer that was queued in the last step has nobody left to take it.
fn warn_of_late_steers(run: &Run) {
    let late = Steer::joined(run.state().waiting_steers());
    if !late.is_empty() && run.state().stops == 0 && !run.state().free_panes {
        run.warn(format!("This steer came too late for any agent: {}", text::one_line(&late, 200)));
    }
}
