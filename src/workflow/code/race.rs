//! `race`: every agent does the same task alone; the same tests and a blind ranking say whose result to take.

use std::cmp::Ordering;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::workshop::{APPLY, Delivery, Job, Workshop};
use super::{cost_list, extend, is_halted, review};
use crate::engine::{Ask, Run};
use crate::model::{
    Access, Choice, Chores, Decision, Ending, Entrant, Error, Gate, Note, Outcome, Result, Seat, Status, text,
};
use crate::workflow::transcript::Transcript;
use crate::workflow::{name_seats, prompts, ranking};

/// Every ranker is given all the other diffs.
const RANKED_BYTES: usize = 400_000;

#[derive(Default, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct Params {
    /// What to do, or - to read it from stdin
    pub task: String,
    /// The shell command that runs the tests [default: the configured or the usual one]
    #[arg(long, value_name = "CMD", value_parser = super::test_command)]
    pub test: Option<String>,
    /// Put the winner's result into your files without asking, unless it fails the tests
    #[arg(long)]
    pub apply: bool,
}

struct Runner {
    entrant: Entrant,
    commit: String,
    branch: Option<String>,
    /// It took lines out of the tests, which is one way to pass them.
    cut_tests: bool,
    /// It passed tests that all results had to pass, and not only some of its own.
    is_proven: bool,
    stopped: bool,
}

pub async fn run(run: &Run, params: Params, chores: Chores) -> Result<Outcome> {
    let roster = &run.spec().roster;
    run.reserve(Seat::MODERATOR, &run.spec().moderator);
    // One agent can race itself.
    let seats = name_seats(roster.iter().cycle().take(roster.len().max(2)), |seat, agent| run.reserve(seat, agent));
    let shop = Workshop::open(run, chores.with_test(params.test.as_deref())).await?;
    let shop = shop.with_usual_tests().await?;
    shop.reserve_tests();
    run.phase("race", &["rank", "deliver"]);
    let tested = shop
        .chores
        .test
        .as_ref()
        .map_or("There is no test command, so only a result that brings tests is tested.".to_owned(), |test| {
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
    let runners = join_all((1..).zip(&seats).map(|(lane, seat)| compete(&shop, &params.task, heat, lane, seat))).await;
    let mut runners = runners.into_iter().collect::<Result<Vec<_>>>()?;
    let mut stopped = runners.iter().any(|runner| runner.stopped);
    if !stopped && runners.iter().all(|runner| runner.entrant.failure.is_some()) {
        let reasons = runners.iter().map(|runner| {
            let Runner { entrant: Entrant { name, failure, .. }, branch, .. } = runner;
            let left = branch.as_ref().map(|branch| format!(" (what it left is on {})", shop.branch_in_words(branch)));
            format!("\n  {name}: {}{}", failure.as_deref().unwrap_or_default(), left.unwrap_or_default())
        });
        let error = Error::failed(format!("no agent has a result:{}", reasons.collect::<String>()));
        return Err(
            error.hint("`magui show` has what they said; if all of them failed, `magui resume` asks them again")
        );
    }
    if !stopped {
        stopped = rank(&shop, &params.task, &mut runners).await?;
    }
    runners.sort_by(Runner::against);
    shop.tidy_up();

    let (chosen, mut delivery) = deliver(&shop, &runners, params.apply, stopped).await?;
    let report = report(run, &params.task, &runners, &delivery);
    let entrants = runners.iter().map(|runner| {
        let mut entrant = json!({"commit": runner.commit, "branch": runner.branch});
        extend(&mut entrant, &runner.entrant);
        entrant
    });
    let winner =
        runners.first().filter(|best| best.entrant.failure.is_none() && !stopped).map(|best| &best.entrant.seat);
    let unresolved = chosen.is_some_and(|chosen| chosen.entrant.passed == Some(false));
    let mut result = json!({"winner": winner, "entrants": entrants.collect::<Vec<_>>(), "unresolved": unresolved});
    extend(&mut result, &delivery);
    if delivery.error.is_none() {
        Transcript::in_run_folder(run).add(&report);
        run.say("result", "Result", &delivery.report);
    }
    let status = if stopped { Status::Stopped } else { Status::Done };
    Ok(Outcome::of(delivery.error.take().map_or(Ok(status), Err), report, result))
}

fn step_key(heat: u32, seat: &str) -> String {
    format!("implement#{heat}/{seat}")
}

async fn compete(shop: &Workshop<'_>, task: &str, heat: u32, lane: usize, seat: &str) -> Result<Runner> {
    let (run, key) = (shop.run, step_key(heat, seat));
    let mut bench = shop.bench(&format!("heat-{heat}-lane-{lane}"), &shop.start.base).await?;
    run.sit(&key, seat, shop.place(&bench, Access::Edit)).await;
    let ask = Ask::new(seat, prompts::render(run, "race", json!({"task": task, "test": shop.chores.test}))?);
    let closed =
        shop.edit(&mut bench, Job { key: &key, title: "Implement", ask, message: "Race", required: false }).await?;
    let diff = shop.repo().diff(&shop.start.base, &bench.commit).await?;

    let (turn, name) = (closed.turns.first(), run.agent_at(seat).name.clone());
    let failure = match turn.map(|turn| &turn.failure) {
        None => Some("it was not asked".to_owned()),
        Some(Some(failure)) => Some(failure.to_string()),
        Some(None) => diff.0.is_empty().then(|| "it changed no file".to_owned()),
    };
    let is_tested = failure.is_none() && !closed.stopped;
    let tests = if is_tested {
        shop.test_apart(&format!("test/{key}"), &format!("Tests of {name}"), &bench.commit).await?
    } else {
        None
    };
    let was_cut_short = tests.as_ref().is_some_and(|tests| tests.ending == Ending::Stopped);
    let branch = if diff.0.is_empty() { None } else { Some(shop.keep_apart(seat, &bench.commit).await?) };
    let entrant = Entrant {
        seat: seat.to_owned(),
        name: seat.rsplit_once('#').map_or(name.clone(), |(_, number)| format!("{name} {number}")),
        failure,
        passed: tests.filter(|_| !was_cut_short).map(|tests| tests.passed()),
        score: None,
        seconds: turn.map_or(0.0, |turn| turn.seconds),
        cost_usd: run.state().call(&key, seat).and_then(|call| call.usage.cost_usd),
        flags: shop.test_flags(&diff),
        size: diff.summary(),
        diff: diff.patch(),
    };
    let cut_tests = shop.edited_tests(&diff).any(|file| file.removed > 0 || file.renamed_from.is_some());
    let is_proven = entrant.passed == Some(true) && shop.chores.test.is_some();
    Ok(Runner { entrant, commit: bench.commit, branch, cut_tests, is_proven, stopped: closed.stopped || was_cut_short })
}

/// Returns whether the user stopped the run.
async fn rank(shop: &Workshop<'_>, task: &str, runners: &mut [Runner]) -> Result<bool> {
    let run = shop.run;
    let mut finished: Vec<&mut Runner> = runners.iter_mut().filter(|runner| runner.entrant.failure.is_none()).collect();
    if finished.len() < 2 {
        return Ok(false);
    }
    run.phase("rank", &["deliver"]);
    let mut diffs = vec![];
    for runner in &finished {
        diffs.push(as_ranked(shop, runner, RANKED_BYTES / finished.len()).await?);
    }
    let entries: Vec<(&str, &str)> =
        finished.iter().zip(&diffs).map(|(runner, diff)| (&*runner.entrant.seat, &**diff)).collect();
    let ranking = ranking::rank_or_concede(run, "rank", task, &entries).await?;
    if ranking.ballots == 0 && !ranking.stopped {
        run.warn("No agent ranked the results, so the smaller change comes first.".to_owned());
    }
    finished.iter_mut().zip(ranking.scores).for_each(|(runner, score)| runner.entrant.score = score);
    Ok(ranking.stopped)
}

/// A result's diff, in which a lock file does not crowd out the code.
async fn as_ranked(shop: &Workshop<'_>, runner: &Runner, bytes: usize) -> Result<String> {
    let (_, pieces, aside) = review::pieces(shop.repo(), &shop.start.base, &runner.commit).await?;
    let aside = aside.iter().map(|file| format!("Changed, and not shown: {} ({})\n", file.what, file.why));
    let mut diff: String = pieces.into_iter().map(|piece| piece.patch).chain(aside).collect();
    if diff.len() > bytes {
        let name = &runner.entrant.name;
        shop.run.warn(format!("The diff of {name} is too long to rank whole, so only its start is ranked."));
        diff.replace_range(diff.floor_char_boundary(bytes).., "\n(The rest of this diff is left out.)");
    }
    Ok(diff)
}

impl Runner {
    /// The better comes first. No ranking lifts a result that fails the tests over one that passes.
    fn against(&self, other: &Self) -> Ordering {
        let class = |runner: &Self| {
            let Entrant { failure, passed, .. } = &runner.entrant;
            (failure.is_some(), !runner.is_proven, *passed == Some(false), runner.cut_tests)
        };
        let score = |runner: &Self| runner.entrant.score.unwrap_or(0.5);
        let by_score = class(self).cmp(&class(other)).then(score(other).total_cmp(&score(self)));
        by_score.then(self.entrant.diff.len().cmp(&other.entrant.diff.len()))
    }
}

async fn deliver<'a>(
    shop: &Workshop<'_>,
    runners: &'a [Runner],
    apply: bool,
    stopped: bool,
) -> Result<(Option<&'a Runner>, Delivery)> {
    let (run, best) = (shop.run, &runners[0]);
    run.note("standings", Note::Standings(runners.iter().map(|runner| runner.entrant.clone()).collect()));
    if stopped {
        return Ok(offered(shop, best, best));
    }
    run.phase("deliver", &[]);
    for showing in 1.. {
        let (key, question) =
            (format!("deliver/{showing}"), format!("{} comes first. Apply a result to your files?", best.entrant.name));
        let gate = Gate::new(&key, question, Choice::Continue)
            .offer(Choice::Allow, "apply")
            .offer(Choice::Continue, "keep the branches");
        let wanted = match apply {
            true => Some(best).filter(|best| best.entrant.passed != Some(false)),
            false => match run.gate(gate).await {
                Decision { choice: Choice::Allow, text } => {
                    text.map_or(Some(best), |seat| runners.iter().find(|runner| runner.entrant.seat == seat))
                }
                _ => None,
            },
        };
        let Some(wanted) = wanted.filter(|_| !is_halted(run, APPLY)) else { break };
        let (chosen, mut delivery) = offered(shop, wanted, best);
        if chosen.is_some() {
            shop.apply(&mut delivery).await;
        }
        match &delivery.error {
            Some(clash) if !apply => {
                run.say(key, "Not applied", format!("Your files are as they were: {}.", clash.message))
            }
            None if delivery.applied => {
                delivery.report = format!("{} {}", standing(wanted, best), delivery.report);
                return Ok((chosen, delivery));
            }
            _ if apply => return Ok((chosen, delivery)),
            _ => {}
        }
    }
    Ok(offered(shop, best, best))
}

/// A result as it lies on its branch, if it has one.
fn offered<'a>(shop: &Workshop<'_>, chosen: &'a Runner, best: &Runner) -> (Option<&'a Runner>, Delivery) {
    let Some(branch) = &chosen.branch else {
        return (None, Delivery { report: "No result is finished.".to_owned(), ..Delivery::default() });
    };
    let (standing, place, id) = (standing(chosen, best), shop.branch_in_words(branch), &shop.run.spec().id);
    let report =
        format!("{standing} It is on {place}. `magui apply {id}` puts it into your files, and --agent picks another.");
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
    format!("The result of {} {place}, and {tests}.", chosen.entrant.name)
}

fn report(run: &Run, task: &str, runners: &[Runner], delivery: &Delivery) -> String {
    let rows = runners.iter().map(|runner| {
        let cells = runner.entrant.cells().map(|cell| cell.replace('|', "\\|")).join(" | ");
        format!("| {cells} | {} |\n", runner.branch.as_deref().unwrap_or("-"))
    });
    let remarks = runners.iter().flat_map(|Runner { entrant, .. }| {
        entrant
            .failure
            .iter()
            .chain(&entrant.flags)
            .map(|remark| format!("\n- {}: {}", entrant.name, text::one_line(remark, 300)))
    });
    let table = format!(
        "| Agent | Tests | Rank | Time | Cost | Changes | Branch |\n|---|---|---|---|---|---|---|\n{}",
        rows.collect::<String>()
    );
    let body = table + &remarks.collect::<String>();
    format!(
        "# {}\n\n{}\n\n{}\n\n## Cost\n\n{}",
        text::one_line(task, 200),
        delivery.report,
        body.trim_end(),
        cost_list(run)
    )
}
