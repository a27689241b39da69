//! Who takes a follow-up to `fix`: the fixer, with the same reviewers reading the whole change again.

use super::{FIXER, LocalParams};
use crate::model::{Outcome, Result, RunSpec, RunState};
use crate::workflow::code::follow_up::{Author, Builders};
use crate::workflow::code::planning;
use crate::workflow::code::subject::comparison_in;

pub fn read(spec: &RunSpec, state: &RunState, _: &Outcome) -> Result<Builders> {
    let (LocalParams { apply, options, pull_flags, .. }, project_commands) = planning::stored_in(spec)?;
    let Some((base, description)) = comparison_in(state) else { return Ok(Builders::default()) };
    // The files are the user's own, so the fixer's agent may review them as it did before.
    let fixer = Author { works_at_top: true, files: Some(vec![]), ..Author::new(FIXER, "fix".to_owned()) };
    Ok(Builders {
        task: format!("Fix what a review of the user's changes found.\n\n{description}").trim_end().to_owned(),
        project_commands: project_commands.with_test(options.test.as_deref()),
        apply,
        pull_flags,
        test_changes: options.test_changes,
        run_checks: options.run_checks,
        authors: vec![fixer],
        reviewers: state.agent_panelists().filter(|seat| *seat != FIXER).map(str::to_owned).collect(),
        review_base: Some(base),
        ..Builders::default()
    })
}
