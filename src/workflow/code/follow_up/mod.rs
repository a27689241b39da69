//! A change that the user asks of a result: its authors make it, and it is tested, reviewed and delivered again.

mod builders;
mod change;
mod report;
mod verify;

pub use self::builders::{Author, Builders, ReadBuilders};

use self::change::Change;
use super::worktrees::{FinishedWork, KeptWork, Start, Steers, TestChangesFlag, Worktrees};
use crate::engine::Run;
use crate::model::{Attachment, Deliverable, Error, FollowUp, Outcome, Result, Steer};
use crate::workflow::Flow;

/// After an error the run still has the result that it had, and a resume goes on with the change.
pub async fn run(run: &Run, read: ReadBuilders, follow_up: &FollowUp) -> Outcome {
    change_and_deliver(run, read, follow_up).await.unwrap_or_else(|error| {
        let report = "The follow-up ended early, so the result is as it was before.".to_owned();
        let Outcome { result, deliverables, unresolved, .. } = follow_up.after.clone();
        Outcome { deliverables, unresolved, ..Outcome::of(Err(error), report, result) }
    })
}

async fn change_and_deliver(run: &Run, read: ReadBuilders, follow_up: &FollowUp) -> Result<Outcome> {
    let builders = Builders::of(read, run.spec(), &run.state(), &follow_up.after)?;
    let number = run.state().follow_ups.len();
    run.recall_seats();
    run.phase(&format!("change {number}"), &["review", "deliver"]);
    let kept: KeptWork = run.effect(&run.result_key("kept"), find_work(run, &follow_up.after)).await?;
    kept.start.replace_in(run)?;
    let worktrees = Worktrees::at(run, builders.project_commands.clone(), async { Ok(kept.start.clone()) }).await?;
    let worktrees = worktrees.with_detected_tests().await?;
    let worktrees =
        worktrees.with_task(&builders.task_so_far(run), &builders.issue).with_pull_flags(&builders.pull_flags);
    let allow_test_changes =
        builders.test_changes.allow_test_changes || follow_up.steers.iter().any(|steer| steer.allows_test_changes);
    let worktrees = worktrees.with_test_changes(TestChangesFlag { allow_test_changes });
    worktrees.reserve_tests();

    let mut changes = vec![];
    let mut flow = Flow::GoOn;
    for (rival, steers) in by_result(&kept, &follow_up.steers) {
        let mut change = Change::new(&worktrees, &builders, &kept, rival, &follow_up.after).await?;
        flow = change.make(&steers).await?;
        let message = worktrees.commit_style().await.subject(&Attachment::without_labels(&Steer::joined(steers)));
        let delivery = worktrees.add_to_branch(&change.earlier, &change.commit, &message).await?;
        changes.push((change, delivery));
        if flow.is_stopped() {
            break;
        }
    }

    let (first, delivery) = &mut changes[0];
    if !flow.is_stopped() {
        run.phase(&format!("deliver {}", number + 1), &[]);
        worktrees.ask_about_test_changes("deliver", &first.test_changes, Steers::Taken).await?;
        let is_sound = first.is_sound(&follow_up.after);
        // A question is no reason to write to the user's files.
        let apply = builders.apply && is_sound && first.is_changed();
        let work = FinishedWork { commit: &first.commit, caveat: &first.caveat(), apply, is_sound };
        *delivery = worktrees.offer(std::mem::take(delivery), work, first.rival).await?;
    }
    Ok(report::outcome(run, follow_up, &kept, &changes, flow))
}

async fn find_work(run: &Run, outcome: &Outcome) -> Result<KeptWork> {
    let spec = run.spec();
    let start = Start::of(&run.state())
        .ok_or_else(|| Error::failed("the run has no record of the commit that it started on"))?;
    let resources = run.state().resources.clone();
    let mut kept = KeptWork::find(start, &outcome.deliverables, &resources, &spec.dir).await?;
    if outcome.deliverable(None).is_some() && kept.result(None).is_none() {
        return Err(KeptWork::gone(&spec.id));
    }
    // With no work on top of them, git may have collected the uncommitted changes that the run began from.
    if kept.start.repo.resolve(&kept.start.base).await.is_none() {
        kept.start = Start::here(run, Some(kept.start.repo)).await?;
    }
    Ok(kept)
}

/// The steers for each result that is to change. Only a race has more than one, and each is then named by its seat.
fn by_result<'a>(kept: &'a KeptWork, steers: &'a [Steer]) -> Vec<(Option<&'a str>, Vec<&'a Steer>)> {
    let rivals: Vec<&Deliverable> =
        kept.results.iter().map(|(result, _)| result).filter(|result| result.seat.is_some()).collect();
    let is_chosen = |rival: &&&Deliverable| kept.result(None).is_some_and(|(chosen, _)| chosen.commit == rival.commit);
    let mut groups: Vec<(Option<&str>, Vec<&Steer>)> = vec![];
    for steer in steers {
        let named = rivals.iter().find(|rival| rival.seat == steer.to);
        let rival = named.or(rivals.iter().find(is_chosen)).or(rivals.first());
        let seat = rival.and_then(|rival| rival.seat.as_deref());
        match groups.iter_mut().find(|(other, _)| *other == seat) {
            Some((_, group)) => group.push(steer),
            None => groups.push((seat, vec![steer])),
        }
    }
    groups
}
