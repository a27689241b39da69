//! Who takes a follow-up: the agent that had the task last, with the least like it to review.

use super::{StoredParams, step_key, worktree_name};
use crate::model::{Outcome, Result, RunSpec, RunState};
use crate::workflow::code::follow_up::{Author, Builders};
use crate::workflow::{least_like, params_in};

pub fn read(spec: &RunSpec, state: &RunState, _: &Outcome) -> Result<Builders> {
    let StoredParams { params, scores, project_commands, .. } = params_in(spec)?;
    let attempts = (1..).map_while(|place| Some((place, state.steps.get(&step_key(place))?.step.seats.first()?)));
    let attempts: Vec<(usize, &String)> = attempts.collect();
    let Some(&(place, seat)) = attempts.last() else { return Ok(Builders::default()) };

    // Those before it in line have failed in this run.
    let sound =
        scores.iter().filter(|score| score.is_sound() && attempts.iter().all(|(_, seat)| **seat != score.agent));
    let reviewer = least_like(spec.agent(seat).as_slice(), sound.filter_map(|score| spec.agent(&score.agent)));
    Ok(Builders {
        task: params.task,
        project_commands: project_commands.with_test(params.test.as_deref()),
        apply: params.apply,
        issue: params.issue,
        pull_flags: params.pull_flags,
        test_changes: params.test_changes,
        authors: vec![Author::new(seat, worktree_name(place))],
        reviewers: vec![reviewer.map_or(seat, |agent| &agent.id).clone()],
        ..Builders::default()
    })
}
