//! `collab`: plan roles, agree on a contract, build in parallel, merge, test, review and deliver.

mod builders;
mod crew;
mod definition;
mod discussion;
mod draft;
mod halt;
mod implement;
mod merge;
mod plan;
mod report;
mod role;
mod verify;
mod whole;

pub use self::definition::*;
pub use self::report::is_opinion;

use self::crew::{Crew, Part};
use self::discussion::Discussion;
use self::halt::Going;
use self::plan::Plan;
use self::whole::Whole;
use super::worktrees::{Delivery, FinishedWork, Steers, Worktrees};
use crate::engine::Run;
use crate::model::{Outcome, ProjectCommands, Result, Seat};

const DEFAULT_ROUNDS: u32 = 3;

/// All that has been done, for the report however the run ends.
#[derive(Default)]
struct Progress {
    plan: Plan,
    discussion: Discussion,
    parts: Vec<Part>,
    whole: Whole,
}

pub async fn run(run: &Run, params: Params, project_commands: ProjectCommands) -> Result<Outcome> {
    run.reserve(Seat::MODERATOR, &run.spec().moderator);
    let worktrees = Worktrees::open(run, project_commands.with_test(params.test.as_deref())).await?;
    let worktrees = worktrees.with_detected_tests().await?.with_test_changes(params.test_changes);
    let worktrees = worktrees.with_task(&params.task, &params.issue).with_pull_flags(&params.pull_flags);
    let mut progress = Progress::default();
    let mut ended = worktrees.while_testing_base(collaborate(&worktrees, &params, &mut progress)).await;

    let delivery = match &progress.whole.commit {
        Some(commit) if ended.is_ok() => {
            run.phase("deliver", &[]);
            let whole = &progress.whole;
            worktrees.ask_about_test_changes("deliver", &whole.test_changes, Steers::Taken).await?;
            let work = FinishedWork {
                commit,
                caveat: &whole.caveat(),
                apply: params.apply && whole.is_sound(),
                is_sound: whole.is_sound(),
            };
            let delivery = worktrees.deliver(work).await?;
            Delivery { error: delivery.error.or(whole.why_inconclusive()), ..delivery }
        }
        Some(commit) => worktrees.save_to_branch(commit).await?,
        None => save_parts(&worktrees, &progress).await?,
    };
    if let Some(error) = delivery.error.clone() {
        ended = Err(error.into());
    }
    Ok(progress.outcome(&worktrees, params.from.headline(&params.task), ended, &delivery))
}

async fn collaborate(worktrees: &Worktrees<'_>, params: &Params, progress: &mut Progress) -> Going {
    let Progress { plan, discussion, parts, whole } = progress;
    *plan = Plan::agree(worktrees, &params.task).await?;
    if !plan.is_opinion {
        worktrees.require_runnable_tests().await?;
    }
    let reviewers = plan.seat_everyone(worktrees);
    if plan.is_discussed() {
        discussion.hold(worktrees, &params.task, plan, params.rounds.unwrap_or(DEFAULT_ROUNDS)).await?;
    }
    if plan.is_opinion {
        return Ok(());
    }
    let crew = Crew::new(worktrees, &params.task, &discussion.contract);
    *parts = plan.roles.iter().cloned().map(Part::new).collect();
    crew.implement(parts).await?;
    whole.merge(&crew, parts).await?;
    whole.verify(&crew, parts, reviewers, params.run_checks).await
}

/// Work that was never merged is kept role by role.
async fn save_parts(worktrees: &Worktrees<'_>, progress: &Progress) -> Result<Delivery> {
    let mut places = vec![];
    for part in progress.parts.iter().filter(|part| !part.files.is_empty()) {
        let branch = worktrees.save_to_own_branch(&part.role.name, &part.commit).await?;
        places.push(format!("The work of {} is on {}.", part.role.name, worktrees.branch_in_words(&branch)));
    }
    Ok(Delivery { report: places.join(" "), ..Delivery::default() })
}
