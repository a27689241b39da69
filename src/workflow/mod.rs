//! The workflows. Each is a plain function that acts only through the `Run`.

pub mod ask;
pub mod code;
pub mod panes;
pub mod pipeline;
mod prompts;
mod ranking;
mod reading;
pub mod room;
pub mod round_table;
pub mod route;
pub mod send;
pub mod supervise;
pub mod tags;
pub mod team;
mod transcript;

use serde::de::DeserializeOwned;

pub use prompts::built_in as templates;

use crate::engine::Run;
use crate::model::{Access, AgentSpec, Choice, Context, Error, Gate, Outcome, Result};

pub async fn perform(run: &Run) -> Result<Outcome> {
    match run.spec().workflow.as_str() {
        round_table::NAME => round_table::run(run, params(run)?).await,
        ask::NAME => ask::run(run, params(run)?).await,
        route::NAME => route::run(run, params(run)?).await,
        pipeline::NAME => pipeline::run(run, params(run)?).await,
        supervise::NAME => supervise::run(run, params(run)?).await,
        team::NAME => team::run(run, params(run)?).await,
        send::NAME => send::run(run, params(run)?).await,
        room::NAME => room::run(run, params(run)?).await,
        panes::NAME => panes::run(run, params(run)?).await,
        other => code::perform(run)
            .await?
            .ok_or_else(|| Error::failed(format!("this magui has no workflow `{other}`")).hint("upgrade magui")),
    }
}

fn params<T: DeserializeOwned>(run: &Run) -> Result<T> {
    T::deserialize(&run.spec().params).cannot("read the run's parameters")
}

/// Waits for a key between two steps, and returns whether to go on.
async fn may_go_on(run: &Run, key: String, question: String) -> bool {
    let gate = Gate::new(key, question, Choice::Continue).offer(Choice::Continue, "continue");
    run.gate(gate.offer(Choice::Stop, "stop").steerable()).await.choice == Choice::Continue
}

/// Whether a step must not be begun, for one of several that run at once: another may have acted on the stop.
fn is_too_late_for(run: &Run, step: &str) -> bool {
    run.state().stops > 0 && !run.state().steps.contains_key(step)
}

/// The candidate that is least like the others, and least like the last of them. Ties go to the first.
fn least_like<'a>(others: &[&AgentSpec], candidates: impl Iterator<Item = &'a AgentSpec>) -> Option<&'a AgentSpec> {
    candidates.min_by_key(|agent| {
        let kin = others.iter().filter(|other| other.is_kin_of(agent)).count();
        let same = others.iter().filter(|other| other.id == agent.id).count();
        (kin, others.last().is_some_and(|last| last.is_kin_of(agent)), same)
    })
}

/// Seats each agent, and returns the seats.
fn seat_all<'a>(run: &Run, agents: impl Iterator<Item = &'a AgentSpec>, access: Access) -> Vec<String> {
    name_seats(agents, |seat, agent| run.seat(seat, agent, access))
}

/// An agent's second seat is `id#2`.
fn name_seats<'a>(agents: impl Iterator<Item = &'a AgentSpec>, seat_one: impl Fn(&str, &AgentSpec)) -> Vec<String> {
    let mut seats: Vec<String> = Vec::new();
    for agent in agents {
        let mut names = std::iter::once(agent.id.clone()).chain((2..).map(|number| format!("{}#{number}", agent.id)));
        let seat = names.find(|name| !seats.contains(name)).expect("the names never run out");
        seat_one(&seat, agent);
        seats.push(seat);
    }
    seats
}
