//! Testing the routed agent's changes, and sending a failure back to it.

use serde::Serialize;
use serde_json::json;

use super::Work;
use crate::model::{Ending, Execution, Miss, Result};
use crate::workflow::code::worktrees::{AgentWorktree, Job, MAX_REPAIRS, TestChanges, Worktrees};
use crate::workflow::prompts;

#[derive(Default, Serialize)]
pub struct Tests {
    /// `None` if there are no tests, or no changes.
    #[serde(rename = "tests")]
    pub last: Option<Execution>,
    pub repairs: u32,
    pub flags: Vec<String>,
    pub test_changes: TestChanges,
}

pub(super) async fn test_and_repair(
    worktrees: &Worktrees<'_>,
    agent_worktree: &mut AgentWorktree,
    task: &str,
    seat: &str,
    work: &mut Work,
) -> Result<()> {
    let run = worktrees.run;
    let mut tested = None;
    while !work.stopped && work.commit != worktrees.start.base {
        let tests = &mut work.tests;
        let key = &format!("test/{}", tests.repairs);
        tests.last = worktrees.test(key, "Tests", &work.commit).await?;
        tests.test_changes =
            worktrees.compare_tests(key, &worktrees.start.base, &work.commit, tests.last.as_ref()).await?;
        tests.flags.clone_from(&tests.test_changes.reasons);
        // A turn that changed nothing has repaired nothing.
        if tested.replace(work.commit.clone()).as_ref() == Some(&work.commit)
            && tests.last.as_ref().is_some_and(Execution::passed)
        {
            tests.repairs -= 1;
        }
        let Some(failed) = tests.last.as_ref().filter(|last| !last.passed()) else { break };
        if failed.ending == Ending::Stopped {
            work.stopped = true;
            break;
        }
        if tests.repairs == MAX_REPAIRS || !worktrees.can_be_repaired(failed).await? {
            run.miss("implement", Miss::Failed);
            break;
        }
        tests.repairs += 1;
        let key = &format!("repair/{}", tests.repairs);
        let values = json!({"task": task, "test": failed.command, "failure_before": null, "failure": failed});
        let ask = prompts::steered(run, key, seat, prompts::render(run, "route-task", values)?)?;
        let job = Job { key, title: "Repair", ask, message: "Repair", required: false };
        let closed = worktrees.edit(agent_worktree, job).await?;
        work.commit.clone_from(&agent_worktree.commit);
        work.stopped = closed.stopped;
        if let Some(turn) = closed.turns.into_iter().find(|turn| turn.answer().is_some()) {
            work.turn = Some(turn);
        }
    }
    Ok(())
}
