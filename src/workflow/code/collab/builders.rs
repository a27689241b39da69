//! Who takes a follow-up: the roles, on the work as it was merged.

use std::cmp::Reverse;

use serde::Deserialize;

use super::Params;
use super::role::CollabRole;
use crate::git::FileDiff;
use crate::model::{Context, Outcome, Result, RunSpec, RunState};
use crate::workflow::code::follow_up::{Author, Builders};
use crate::workflow::code::planning;

/// The part of a collab's result that says who built what.
#[derive(Deserialize)]
struct Built {
    roles: Vec<BuiltRole>,
    contract: Option<String>,
}

#[derive(Deserialize)]
struct BuiltRole {
    name: String,
    changes: Vec<FileDiff>,
}

pub fn read(spec: &RunSpec, state: &RunState, outcome: &Outcome) -> Result<Builders> {
    if outcome.deliverable(None).is_none() {
        return Ok(Builders::default());
    }
    let (params, project_commands): (Params, _) = planning::stored_in(spec)?;
    let Built { mut roles, contract } = Built::deserialize(&outcome.result).cannot("read the run's result")?;
    roles.sort_by_key(|role| Reverse(role.changes.iter().map(|file| file.added + file.removed).sum::<usize>()));
    let author = |BuiltRole { name, changes }| {
        let role = CollabRole { name, ..CollabRole::default() };
        let files = Some(changes.into_iter().map(|file| file.path).collect());
        Author { files, ..Author::new(&role.seat(), role.worktree_name()) }
    };
    Ok(Builders {
        task: params.task,
        contract: contract.unwrap_or_default(),
        project_commands: project_commands.with_test(params.test.as_deref()),
        apply: params.apply,
        issue: params.issue,
        pull_flags: params.pull_flags,
        test_changes: params.test_changes,
        run_checks: params.run_checks,
        authors: roles.into_iter().map(author).collect(),
        reviewers: state.agent_panelists().map(str::to_owned).collect(),
        review_base: None,
    })
}
