//! `race`: every agent does the same task alone; the same tests and a blind ranking say whose result to take.

mod builders;
mod choice;
mod definition;
mod grid;
mod judging;
mod order;
mod runner;
mod standings;

use futures_util::future::join_all;
use serde::Serialize;

pub use self::definition::*;

use self::choice::deliver;
use self::grid::Grid;
use self::judging::Judgement;
use self::runner::{Runner, compete, step_key};
use self::standings::Standings;
use super::wording::cost_list;
use super::worktrees::{Delivery, Worktrees};
use crate::engine::Run;
use crate::model::{Deliverable, Entrant, Error, Note, Outcome, ProjectCommands, Result, Seat, Status};
use crate::workflow::name_seats;
use crate::workflow::transcript::Transcript;

#[derive(Serialize)]
struct RaceResult<'a> {
    winner: Option<&'a String>,
    entrants: &'a [Runner],
    grid: &'a Grid,
    ballots: &'a [Judgement],
    unresolved: bool,
    #[serde(flatten)]
    delivery: &'a Delivery,
}

pub async fn run(run: &Run, params: Params, project_commands: ProjectCommands) -> Result<Outcome> {
    let roster = &run.spec().roster;
    run.reserve(Seat::MODERATOR, &run.spec().moderator);
    // One agent can race itself.
    let seats = name_seats(roster.iter().cycle().take(roster.len().max(2)), |seat, agent| run.reserve(seat, agent));
    let worktrees = Worktrees::open(run, project_commands.with_test(params.test.as_deref())).await?;
    let worktrees = worktrees.with_detected_tests().await?.with_test_changes(params.test_changes);
    let worktrees = worktrees.with_task(&params.task, &params.issue).with_pull_flags(&params.pull_flags);
    worktrees.reserve_tests();
    run.phase("race", &["rank", "deliver"]);
    let tested = worktrees
        .project_commands
        .test
        .as_ref()
        .map_or("There is no test command, so only a result that adds tests is tested.".to_owned(), |test| {
            format!("`{test}` is run on each result.")
        });
    run.say("start", "Race", format!("Each agent works in its own copy of the project. {tested}"));

    // A heat in which every agent failed is run again by a resume.
    let has_failed = |key: String| {
        run.state()
            .steps
            .get(&key)
            .is_some_and(|step| step.closed && !step.stopped && !step.calls.values().any(|call| call.answered()))
    };
    let heat = (1..).find(|&heat| !seats.iter().all(|seat| has_failed(step_key(heat, seat)))).unwrap_or_default();
    let runners = join_all((1..).zip(&seats).map(|(lane, seat)| compete(&worktrees, &params.task, heat, lane, seat)));
    let (may_build, runners) = tokio::join!(worktrees.require_runnable_tests(), runners);
    may_build?;
    let mut runners = runners.into_iter().collect::<Result<Vec<_>>>()?;
    let mut stopped = runners.iter().any(|runner| runner.stopped);
    if !stopped && runners.iter().all(|runner| runner.entrant.failure.is_some()) {
        let reasons = runners.iter().map(|runner| {
            let Runner { entrant: Entrant { name, failure, .. }, branch, .. } = runner;
            let left =
                branch.as_ref().map(|branch| format!(" (what it left is on {})", worktrees.branch_in_words(branch)));
            format!("\n  {name}: {}{}", failure.as_deref().unwrap_or_default(), left.unwrap_or_default())
        });
        let error = Error::failed(format!("no agent has a result:{}", reasons.collect::<String>()));
        return Err(
            error.hint("`magui show` has what they said; if all of them failed, `magui resume` asks them again")
        );
    }
    let grid = if stopped || params.no_grid { Some(Grid::default()) } else { grid::run(&worktrees, &runners).await? };
    stopped |= grid.is_none();
    let grid = grid.unwrap_or_default();
    for runner in &mut runners {
        runner.entrant.rivals_tests = grid.tally(&runner.entrant.seat);
        runner.failed_share = grid.failed_share(&runner.entrant.seat);
    }
    let mut judgements = vec![];
    if !stopped {
        let flow;
        (judgements, flow) = judging::rank(&worktrees, &params.task, &grid, &mut runners).await?;
        stopped = flow.is_stopped();
    }
    runners.sort_by(order::compare);
    if !stopped {
        order::explain(&mut runners);
    }
    let standings = Standings { runners: &runners, grid: &grid, judgements: &judgements };
    run.note("standings", Note::Table(standings.table()));

    let (chosen, delivery) = deliver(&worktrees, &runners, params.apply, stopped).await?;
    let report = report(&worktrees, params.from.headline(&params.task), &standings, &delivery);

    let report = report + &chosen.map(|chosen| chosen.test_changes.markdown()).unwrap_or_default();

    let winner =
        runners.first().filter(|best| best.entrant.failure.is_none() && !stopped).map(|best| &best.entrant.seat);
    let unresolved = chosen.is_some_and(Runner::is_unresolved);
    let result =
        RaceResult { winner, entrants: &runners, grid: &grid, ballots: &judgements, unresolved, delivery: &delivery };
    if delivery.error.is_none() {
        Transcript::in_run_folder(run).add(&report);
        let why = runners[0].entrant.why.iter().map(|why| format!("\n\n{why}"));
        run.say_result(delivery.report.clone() + &why.collect::<String>());
    }
    let status = if stopped { Status::Stopped } else { Status::Done };
    let ending = delivery.error.clone().map_or(Ok(status), Err);
    let mut outcome = Outcome::of(ending, report, result).with_work(delivery.commit, unresolved);
    for runner in runners.into_iter().filter(|runner| runner.branch.is_some()) {
        let unresolved = runner.is_unresolved();
        let commit = worktrees.as_edited(&runner.commit);
        outcome.deliverables.push(Deliverable { seat: Some(runner.entrant.seat), commit, unresolved });
    }
    Ok(outcome)
}

fn report(worktrees: &Worktrees, task: &str, standings: &Standings, delivery: &Delivery) -> String {
    format!(
        "# {}\n\n{}{}\n\n{}\n\n## Cost\n\n{}",
        worktrees.heading(task),
        delivery.report,
        worktrees.baseline_in_words(),
        standings.markdown(),
        cost_list(worktrees.run)
    )
}
