//! Who takes a follow-up: each agent for its own result, with its rivals to review.

use super::Params;
use super::runner::{step_key, worktree_name};
use crate::model::{Outcome, Result, RunSpec, RunState};
use crate::workflow::code::follow_up::{Author, Builders};
use crate::workflow::code::planning;

pub fn read(spec: &RunSpec, state: &RunState, outcome: &Outcome) -> Result<Builders> {
    let (params, project_commands): (Params, _) = planning::stored_in(spec)?;
    let mut authors = vec![];
    for (lane, seat) in (1..).zip(state.agent_panelists()).filter(|(_, seat)| outcome.deliverable(Some(seat)).is_some())
    {
        let heat = (1..).take_while(|&heat| state.steps.contains_key(&step_key(heat, seat))).last();
        authors.push(Author::new(seat, worktree_name(heat.unwrap_or(1), lane)));
    }
    Ok(Builders {
        task: params.task,
        project_commands: project_commands.with_test(params.test.as_deref()),
        apply: params.apply,
        issue: params.issue,
        pull_flags: params.pull_flags,
        test_changes: params.test_changes,
        reviewers: authors.iter().map(|author| author.seat.clone()).collect(),
        authors,
        ..Builders::default()
    })
}
