//! One agent's result: made in its own worktree, tested, and put on a branch.

use serde::Serialize;
use serde_json::json;

use crate::engine::Ask;
use crate::model::{Access, Ending, Entrant, Execution, Result};
use crate::workflow::code::wording::tests_in_words;
use crate::workflow::code::worktrees::{Job, TestChanges, Worktrees, is_test_file};
use crate::workflow::prompts;

#[derive(Serialize)]
pub struct Runner {
    #[serde(flatten)]
    pub entrant: Entrant,
    pub commit: String,
    pub branch: Option<String>,
    pub test_changes: TestChanges,
    /// It passed tests that all results had to pass, and not only some of its own.
    #[serde(skip)]
    pub is_proven: bool,
    /// How many lines it adds and removes outside the tests, so that writing tests is not held against it.
    #[serde(skip)]
    pub code_lines: usize,
    /// How much of the others' new tests it fails. Less is better.
    #[serde(skip)]
    pub failed_share: usize,
    #[serde(skip)]
    pub tests: Option<Execution>,
    /// How it was tested, in words.
    #[serde(skip)]
    pub standing: String,
    #[serde(skip)]
    pub stopped: bool,
}

impl Runner {
    pub(super) fn is_unresolved(&self) -> bool {
        self.entrant.passed == Some(false) || self.test_changes.is_pending()
    }
}

pub(super) fn step_key(heat: u32, seat: &str) -> String {
    format!("implement#{heat}/{seat}")
}

pub(super) fn worktree_name(heat: u32, lane: usize) -> String {
    format!("heat-{heat}-lane-{lane}")
}

pub(super) async fn compete(
    worktrees: &Worktrees<'_>,
    task: &str,
    heat: u32,
    lane: usize,
    seat: &str,
) -> Result<Runner> {
    let run = worktrees.run;
    let key = step_key(heat, seat);
    let mut agent_worktree = worktrees.add_worktree(&worktree_name(heat, lane), &worktrees.start.base).await?;
    worktrees.require_runnable_tests().await?;
    run.sit(&key, seat, worktrees.place(&agent_worktree, Access::Edit)).await;
    let values =
        json!({"task": task, "test": worktrees.project_commands.test, "failure_before": worktrees.failure_before()});
    let ask = Ask::new(seat, prompts::render(run, "race", values)?);
    let closed = worktrees
        .edit(&mut agent_worktree, Job { key: &key, title: "Implement", ask, message: "Race", required: false })
        .await?;
    let diff = worktrees.repo().diff(&worktrees.start.base, &agent_worktree.commit).await?;

    let turn = closed.turns.first();
    let name = run.agent_at(seat).name.clone();
    let failure = match turn.map(|turn| &turn.failure) {
        None => Some("it was not asked".to_owned()),
        Some(Some(failure)) => Some(failure.to_string()),
        Some(None) => diff.0.is_empty().then(|| "it changed no file".to_owned()),
    };
    let is_tested = failure.is_none() && !closed.stopped;
    let tests = if is_tested {
        worktrees.test_apart(&format!("test/{key}"), &format!("Tests of {name}"), &agent_worktree.commit).await?
    } else {
        None
    };
    let was_cut_short = tests.as_ref().is_some_and(|tests| tests.ending == Ending::Stopped);
    let branch =
        if diff.0.is_empty() { None } else { Some(worktrees.save_to_own_branch(seat, &agent_worktree.commit).await?) };
    let base = &worktrees.start.base;
    let test_changes =
        worktrees.compare_tests(&format!("test/{key}"), base, &agent_worktree.commit, tests.as_ref()).await?;
    let flags = test_changes.reasons.clone();
    let standing = tests_in_words(tests.as_ref(), &flags);
    let entrant = Entrant {
        seat: seat.to_owned(),
        name: seat.rsplit_once('#').map_or(name.clone(), |(_, number)| format!("{name} {number}")),
        failure,
        passed: if was_cut_short { None } else { tests.as_ref().map(Execution::passed) },
        rivals_tests: None,
        score: None,
        seconds: turn.map_or(0.0, |turn| turn.seconds),
        cost_usd: run.state().call(&key, seat).and_then(|call| call.usage.cost_usd),
        flags,
        size: diff.summary(),
        diff: diff.short_patch(),
        why: None,
    };
    let is_proven = entrant.passed == Some(true) && worktrees.project_commands.test.is_some();
    let code = diff.0.iter().filter(|file| !is_test_file(&file.path));
    Ok(Runner {
        entrant,
        commit: agent_worktree.commit,
        branch,
        test_changes,
        is_proven,
        code_lines: code.map(|file| file.added + file.removed).sum(),
        failed_share: 0,
        tests,
        standing,
        stopped: closed.stopped || was_cut_short,
    })
}
