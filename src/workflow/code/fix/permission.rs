//! What a pull request allows, settled before any agent is called.

use super::PullParams;
use crate::engine::Run;
use crate::model::{Choice, Error, Gate, ProjectCommands, Result};
use crate::workflow::code::subject::{Hosted, Subject};

const FORK_GATE: &str = "fork-tests";

/// Finds out, before anything is paid for, whether a fix could be pushed.
pub(super) async fn check_push(Subject { worktrees, hosted, .. }: &Subject<'_>) -> Result<()> {
    let Some(Hosted { pull, head, .. }) = hosted else { return Ok(()) };
    let refusal = match head {
        _ if !pull.is_open => Some("it is no longer open".to_owned()),
        None => Some("its fork has been deleted".to_owned()),
        Some(fork) if !pull.takes_pushes().await => {
            Some(format!("its fork {} does not allow edits by maintainers", fork.path))
        }
        Some(remote) => worktrees
            .repo()
            .push(remote, &worktrees.start.base, &pull.head_branch, true)
            .await
            .err()
            .map(|error| error.message),
    };
    let error = |why| {
        Error::usage(format!("a fix cannot be pushed to {}: {why}", pull.url))
            .hint("--no-push keeps the fixes on a local branch")
    };
    refusal.map(error).map_or(Ok(()), Err)
}

/// With no sandbox, a fork's code runs only with the user's consent. `--test` is that consent for its own command.
/// Returns whether they were asked, and agreed.
pub(super) async fn ask_for_fork(
    run: &Run,
    project_commands: &mut ProjectCommands,
    params: &PullParams,
) -> Result<bool> {
    let test = if params.options.test.is_none() { project_commands.test.as_ref() } else { None };
    let commands: Vec<String> =
        project_commands.setup.iter().chain(test).map(|command| format!("`{command}`")).collect();
    let was_asked = run.state().decisions.contains_key(FORK_GATE);
    if commands.is_empty() || !was_asked && run.has_sandbox().await {
        return Ok(false);
    }
    let commands = commands.join(" and ");
    let gate = Gate::new(
        FORK_GATE,
        format!("This pull request is from a fork. Run {commands} on its code without a sandbox?"),
        Choice::Finish,
    );
    match run.gate(gate.offer(Choice::Allow, "run them").offer(Choice::Refuse, "go on without")).await.choice {
        Choice::Allow => return Ok(true),
        Choice::Finish if test.is_some() && !params.no_push => {
            let error =
                Error::usage(format!("a fix would be pushed untested, since {commands} would run a fork's code"));
            return Err(
                error.hint("allow that with --run-fork-tests or --test CMD, or keep the fixes local with --no-push")
            );
        }
        _ => run.warn(format!("Not run, since the code is a fork's: {commands}. --run-fork-tests allows it.")),
    }
    project_commands.setup = None;
    project_commands.test = params.options.test.clone();
    Ok(false)
}
