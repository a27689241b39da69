//! The user takes one result, or `--apply` takes the best.

use super::runner::Runner;
use crate::model::{Choice, Decision, Gate, Result};
use crate::workflow::code::worktrees::{Delivery, Steers, Worktrees};

pub(super) async fn deliver<'a>(
    worktrees: &Worktrees<'_>,
    runners: &'a [Runner],
    apply: bool,
    stopped: bool,
) -> Result<(Option<&'a Runner>, Delivery)> {
    let run = worktrees.run;
    let best = &runners[0];
    if stopped {
        return Ok(offered(worktrees, best, best));
    }
    run.phase("deliver", &[]);
    for runner in runners.iter().filter(|runner| runner.branch.is_some()) {
        worktrees.record_standing(&runner.commit, &runner.standing).await?;
    }
    let may_take = async |key: &str, runner: &Runner| {
        worktrees.ask_about_test_changes(key, &runner.test_changes, Steers::Taken).await
    };
    if (apply || worktrees.wants_pull()) && best.entrant.passed != Some(false) {
        may_take("deliver", best).await?;
    }
    let (chosen, mut shipped) = with_edits(worktrees, "deliver", best, best).await?;
    worktrees.open_wanted_pull(&mut shipped, !best.is_unresolved() && best.entrant.failure.is_none()).await;
    if shipped.pull.is_some() || shipped.error.is_some() {
        if apply && shipped.error.is_none() && !worktrees.is_stopped_before_apply() {
            worktrees.apply(&mut shipped).await;
        }
        if shipped.pull.is_some() {
            shipped.report = format!("{} {}", standing(best, best), shipped.report);
        }
        return Ok((chosen, shipped));
    }
    for showing in 1.. {
        let key = format!("deliver/{showing}");
        let question = format!("{} comes first. Apply a result to your files?", best.entrant.name);
        let gate = Gate::new(&key, question, Choice::Continue).offer(Choice::Allow, "apply");
        let gate = worktrees.with_pull_offer(gate).await.offer(Choice::Continue, "keep the branches");
        let named = |seat: Option<String>| {
            seat.map_or(Some(best), |seat| runners.iter().find(|runner| runner.entrant.seat == seat))
        };
        let wanted = match apply {
            true => Some(best).filter(|best| !best.is_unresolved()),
            false => match worktrees.ask_to_deliver(gate, Some(&best.entrant.seat)).await {
                Decision { choice: Choice::Allow, text } => named(text),
                Decision { choice: Choice::PullRequest, text } => {
                    let Some(wanted) = named(text) else { continue };
                    if !may_take(&key, wanted).await? {
                        continue;
                    }
                    let (chosen, mut delivery) = with_edits(worktrees, &key, wanted, best).await?;
                    worktrees.open_pull_at_gate(&key, &mut delivery).await?;
                    if delivery.pull.is_none() {
                        continue;
                    }
                    delivery.report = format!("{} {}", standing(wanted, best), delivery.report);
                    return Ok((chosen, delivery));
                }
                _ => None,
            },
        };
        let Some(wanted) = wanted else { break };
        if !may_take(&key, wanted).await? {
            continue;
        }
        if worktrees.is_stopped_before_apply() {
            break;
        }
        let (chosen, mut delivery) = with_edits(worktrees, &key, wanted, best).await?;
        if chosen.is_some() {
            worktrees.apply(&mut delivery).await;
        }
        match &delivery.error {
            Some(conflict) if !apply => worktrees.report_conflict(&key, conflict),
            None if delivery.applied => {
                delivery.report = format!("{} {}", standing(wanted, best), delivery.report);
                return Ok((chosen, delivery));
            }
            _ if apply => return Ok((chosen, delivery)),
            _ => {}
        }
    }
    with_edits(worktrees, "deliver/kept", best, best).await
}

/// A result on its branch, with what the user has changed in it.
async fn with_edits<'a>(
    worktrees: &Worktrees<'_>,
    key: &str,
    chosen: &'a Runner,
    best: &Runner,
) -> Result<(Option<&'a Runner>, Delivery)> {
    let (runner, mut delivery) = offered(worktrees, chosen, best);
    delivery.commit = delivery.commit.map(|commit| worktrees.as_edited(&commit));
    worktrees.deliver_user_edits(key, &mut delivery, Some(&chosen.entrant.seat)).await?;
    if let Some(commit) = &delivery.commit {
        worktrees.note_size_of(key, commit).await;
        worktrees.note_tests_of(key, commit).await;
    }
    Ok((runner, delivery))
}

/// A result as it lies on its branch, if it has one.
fn offered<'a>(worktrees: &Worktrees<'_>, chosen: &'a Runner, best: &Runner) -> (Option<&'a Runner>, Delivery) {
    let Some(branch) = &chosen.branch else {
        return (None, Delivery { report: "No result is finished.".to_owned(), ..Delivery::default() });
    };
    let standing = standing(chosen, best);
    let place = worktrees.branch_in_words(branch);
    let apply = worktrees.apply_command(&chosen.commit);
    let report = format!("{standing} It is on {place}. `{apply}` puts it into your files, and --agent picks another.");
    (
        Some(chosen),
        Delivery { branch: Some(branch.clone()), commit: Some(chosen.commit.clone()), report, ..Delivery::default() },
    )
}

fn standing(chosen: &Runner, best: &Runner) -> String {
    let tests = match chosen.entrant.passed {
        _ if chosen.entrant.failure.is_some() => "is unfinished",
        Some(true) if !chosen.entrant.flags.is_empty() => "passes the tests as it edited them",
        Some(true) if !chosen.is_proven => "passes its own tests",
        Some(true) => "passes the tests",
        Some(false) => "fails the tests",
        None => "is not tested",
    };
    let place = if std::ptr::eq(chosen, best) { "comes first" } else { "is your choice" };
    format!("The result of {} {place}, and {tests}.{}", chosen.entrant.name, chosen.test_changes.in_words())
}
