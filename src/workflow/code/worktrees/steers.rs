//! Which of the user's steers have reached an agent that edits.

use crate::engine::Run;
use crate::model::{Event, RunState, Steer, Step};

/// Whether a step was a turn of `Worktrees::edit`.
fn is_edit(state: &RunState, step: &Step) -> bool {
    state.effects.contains_key(&format!("{}/before", step.key))
}

/// The keys of the steps at which a seat was asked to edit, oldest first.
pub fn edit_steps(state: &RunState, seat: &str) -> Vec<String> {
    let steps = state.steps.values().map(|held| &held.step);
    let own = steps.filter(|step| step.seats == [seat] && is_edit(state, step));
    own.map(|step| step.key.clone()).collect()
}

/// Whether an author took the steer of that number in the middle of an edit, and finished that edit.
fn was_built_in(state: &RunState, steer: usize, author: Option<&str>) -> bool {
    let mut calls = state.steps.values().filter(|held| is_edit(state, &held.step)).flat_map(|held| &held.calls);
    calls.any(|(seat, call)| author.is_none_or(|author| author == seat) && call.answered() && call.was_given(steer))
}

/// The steers that still ask for a change: those that no step has taken, and those for an author that has not
/// edited since. In a race, `rival` is the seat whose result a steer for everyone would change.
pub fn unheard_steers(run: &Run, rival: Option<&str>) -> Vec<Steer> {
    let state = run.state();
    let mut numbers = 0..;
    let mut unheard: Vec<Steer> = vec![];
    // How many at the end of the list no step has taken.
    let mut untaken = 0;
    for record in run.view_model.records().iter() {
        match &record.event {
            Event::Steered(steer) => {
                let number = numbers.next().unwrap_or_default();
                if was_built_in(&state, number, steer.to.as_deref().or(rival)) {
                    continue;
                }
                unheard.push(steer.clone());
                untaken += 1;
            }
            Event::SteeringTaken { .. } => {
                unheard.retain(|steer| steer.to.as_ref().is_some_and(|seat| !edit_steps(&state, seat).is_empty()));
                untaken = 0;
            }
            Event::StepOpened(step) if is_edit(&state, step) => {
                let taken = ..unheard.len() - untaken;
                unheard.extract_if(taken, |steer| step.seats.iter().any(|seat| steer.is_for(seat))).for_each(drop);
            }
            Event::FollowedUp(_) => {
                unheard.clear();
                untaken = 0;
            }
            _ => {}
        }
    }
    unheard
}
