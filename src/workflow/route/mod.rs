//! The best-suited agent does a task in a worktree. If it fails, the next best takes over.

mod builders;
mod definition;
mod score;
mod testing;

use serde::Serialize;
use serde_json::{Value, json};

pub use self::definition::*;
pub use self::score::{Condition, Pick, Score, scores};

use self::testing::{Tests, test_and_repair};
use super::code::wording::tests_in_words;
use super::code::worktrees::{AgentWorktree, Delivery, FinishedWork, Job, Steers, Worktrees};
use super::{prompts, reading, tags};
use crate::engine::{Ask, Closed, Run};
use crate::model::{Access, AgentSpec, Outcome, Result, Seat, Status, Turn};

#[derive(Serialize)]
struct RouteResult<'a> {
    #[serde(flatten)]
    pick: Pick,
    scores: &'a [Score],
    /// The agent that finished the task.
    agent: Option<&'a str>,
    answer: Option<&'a str>,
    #[serde(flatten)]
    delivery: &'a Delivery,
    unfinished: Vec<Unfinished>,
    #[serde(flatten)]
    tests: Tests,
    unresolved: bool,
}

/// An agent that failed, with the branch that has what it left.
#[derive(Serialize)]
struct Unfinished {
    agent: String,
    branch: String,
}

struct Work {
    commit: String,
    /// The turn that finished it.
    turn: Option<Turn>,
    stopped: bool,
    unfinished: Vec<Unfinished>,
    tests: Tests,
}

pub async fn run(run: &Run, order: StoredParams) -> Result<Outcome> {
    let StoredParams {
        params: Params { task, apply, test, issue, pull_flags, test_changes, .. },
        scores,
        project_commands,
        ..
    } = &order;
    run.reserve(Seat::MODERATOR, &run.spec().moderator);
    run.require_budget()?;
    run.phase("route", &["implement"]);
    let worktrees = Worktrees::open(run, project_commands.clone().with_test(test.as_deref())).await?;
    let worktrees = worktrees.with_detected_tests().await?.with_task(task, issue).with_pull_flags(pull_flags);
    let worktrees = worktrees.with_test_changes(*test_changes);
    let (picked, base_tests) = tokio::join!(pick(run, &order), worktrees.test_base());
    let Some(pick) = picked? else {
        return Ok(Outcome::empty(Ok(Status::Stopped)));
    };
    base_tests?;
    worktrees.require_runnable_tests().await?;
    run.say("route", "Route", pick.in_words());

    run.phase("implement", &["deliver"]);
    let others = scores.iter().filter(|score| score.is_usable() && score.agent != pick.agent);
    let line: Vec<&AgentSpec> = [&pick.agent]
        .into_iter()
        .chain(others.map(|score| &score.agent))
        .filter_map(|id| run.spec().agent(id))
        .collect();
    let Work { commit, turn, stopped, unfinished, tests } = implement(&worktrees, task, &line).await?;

    let is_held = !stopped && !worktrees.ask_about_test_changes("deliver", &tests.test_changes, Steers::Taken).await?;
    let unresolved = is_held || !stopped && tests.last.as_ref().is_some_and(|last| !last.passed());
    let caveat = tests_in_words(tests.last.as_ref(), &tests.flags)
        + tests.test_changes.in_words()
        + worktrees.baseline_in_words();
    let delivery = if stopped {
        worktrees.save_to_branch(&commit).await?
    } else {
        worktrees
            .deliver(FinishedWork {
                commit: &commit,
                caveat: &caveat,
                apply: *apply && !unresolved,
                is_sound: !unresolved,
            })
            .await?
    };
    let answer = turn.as_ref().and_then(Turn::answer);
    let cut_short = if stopped { "You stopped the run, so the work is unfinished. " } else { "" };
    let tested = if (tests.last.is_some() || !tests.flags.is_empty()) && !stopped {
        format!("{caveat} ")
    } else {
        String::new()
    };
    let standing = format!("{cut_short}{tested}{}", delivery.report);
    // A task may only ask for an answer.
    let is_news = delivery.branch.is_some() || stopped || *apply || pull_flags.pr;
    let report = answer.into_iter().chain(is_news.then_some(&*standing)).collect::<Vec<_>>().join("\n\n")
        + &tests.test_changes.markdown();
    run.say_result(standing);
    let agent = turn.as_ref().map(|turn| turn.agent.as_str());
    let result = RouteResult { pick, scores, agent, answer, delivery: &delivery, unfinished, tests, unresolved };
    let status = if stopped { Status::Stopped } else { Status::Done };
    let ending = delivery.error.clone().map_or(Ok(status), Err);
    Ok(Outcome::of(ending, report, result).with_work(delivery.commit, unresolved))
}

/// `None` if the user stopped the run meanwhile.
async fn pick(run: &Run, StoredParams { params, scores, can_consult, .. }: &StoredParams) -> Result<Option<Pick>> {
    let sound: Vec<&Score> = scores.iter().filter(|score| score.is_sound()).collect();
    if sound.len() < 2 || !can_consult {
        return Ok(Pick::by(scores));
    }
    let described = |score: &&Score| {
        let tags = run.spec().agent(&score.agent).map(tags::listed);
        json!({"id": score.agent, "name": score.name, "score": score.score, "tags": tags, "remarks": score.remarks})
    };
    let values = json!({"task": params.task, "agents": sound.iter().map(described).collect::<Vec<_>>()});
    let closed = run
        .consult("route", "Choosing an agent", Ask::new(Seat::MODERATOR, prompts::render(run, "route-pick", values)?))
        .await?;
    if closed.stopped {
        return Ok(None);
    }
    let read = read_pick(&reading::split(closed.answer().unwrap_or_default(), &["agent"]).1, &sound);
    if read.is_none() {
        run.warn("The moderator named no agent that can take the task, so the scores decide.".to_owned());
    }
    Ok(read.or_else(|| Pick::by(scores)))
}

fn read_pick(data: &Value, sound: &[&Score]) -> Option<Pick> {
    let name = data["agent"].as_str()?.trim();
    let named =
        sound.iter().find(|score| [&score.agent, &score.name].iter().any(|own| own.eq_ignore_ascii_case(name)))?;
    Some(Pick {
        agent: named.agent.clone(),
        reason: reading::phrase(&data["reason"], 400).unwrap_or_else(|| "It gave no reason.".to_owned()),
        confidence: data["confidence"].as_f64().filter(|share| (0.0..=1.0).contains(share)),
        picked_by: "moderator",
    })
}

async fn implement(worktrees: &Worktrees<'_>, task: &str, line: &[&AgentSpec]) -> Result<Work> {
    let run = worktrees.run;
    let base = &worktrees.start.base;
    let mut unfinished = vec![];
    for (place, agent) in (1..).zip(line) {
        if place > 1 {
            run.warn(format!("{} did not finish, so {} starts the task again.", line[place - 2].name, agent.name));
        }
        let mut agent_worktree = worktrees.add_worktree(&worktree_name(place), base).await?;
        let ended = attempt(worktrees, &mut agent_worktree, task, agent, place, place == line.len()).await;
        if let Ok(Closed { turns, stopped }) = &ended {
            let turn = turns.iter().find(|turn| turn.answer().is_some()).cloned();
            if turn.is_some() || *stopped {
                let tests = Tests::default();
                let mut work =
                    Work { commit: agent_worktree.commit.clone(), turn, stopped: *stopped, unfinished, tests };
                test_and_repair(worktrees, &mut agent_worktree, task, &agent.id, &mut work).await?;
                return Ok(work);
            }
        }
        if agent_worktree.commit != *base {
            let branch = worktrees.save_to_own_branch(&agent.id, &agent_worktree.commit).await?;
            run.warn(format!("What {} left unfinished is on {}.", agent.name, worktrees.branch_in_words(&branch)));
            unfinished.push(Unfinished { agent: agent.id.clone(), branch });
        }
        ended?;
    }
    unreachable!("the last in line answers, or its step fails")
}

/// `place` is the agent's place in line, from 1.
fn worktree_name(place: usize) -> String {
    if place == 1 { "work".to_owned() } else { format!("work-{place}") }
}

fn step_key(place: usize) -> String {
    format!("implement#{place}")
}

/// One agent's turns at the task. If it is the last in line, its failure is the run's.
async fn attempt(
    worktrees: &Worktrees<'_>,
    agent_worktree: &mut AgentWorktree,
    task: &str,
    agent: &AgentSpec,
    place: usize,
    is_last: bool,
) -> Result<Closed> {
    let run = worktrees.run;
    let key = &step_key(place);
    let message = &run.spec().title;
    run.reserve(&agent.id, agent);
    run.sit(key, &agent.id, worktrees.place(agent_worktree, Access::Edit)).await;
    let values = json!({
        "task": task, "test": worktrees.project_commands.test, "failure_before": worktrees.failure_before(), "failure": null,
    });
    let ask = prompts::steered(run, key, &agent.id, prompts::render(run, "route-task", values)?)?;
    let mut closed =
        worktrees.edit(agent_worktree, Job { key, title: "Task", ask, message, required: is_last }).await?;
    // A steer that came while it worked sends it back to work, unless it had that in mid-turn.
    for again in 1.. {
        let key = &format!("amend#{place}/{again}");
        if closed.answer().is_none() || closed.stopped || run.steering_due_to(key, &agent.id).is_empty() {
            break;
        }
        let ask = prompts::steered(run, key, &agent.id, "Go on with the task.".to_owned())?;
        closed = worktrees.edit(agent_worktree, Job { key, title: "Amend", ask, message, required: true }).await?;
    }
    Ok(closed)
}
