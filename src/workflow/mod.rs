//! The workflows. Each is a plain function that acts only through the `Run`.

pub mod ask;
pub mod code;
pub mod panes;
mod prompts;
mod ranking;
mod reading;
pub mod round_table;
pub mod send;
pub mod tags;
mod transcript;

use serde::de::DeserializeOwned;

pub use prompts::built_in as templates;

use crate::engine::Run;
use crate::model::{Access, AgentSpec, Context, Error, Outcome, Result};

pub async fn perform(run: &Run) -> Result<Outcome> {
    match run.spec().workflow.as_str() {
        round_table::NAME => round_table::run(run, params(run)?).await,
        ask::NAME => ask::run(run, params(run)?).await,
        send::NAME => send::run(run, params(run)?).await,
        panes::NAME => panes::run(run, params(run)?).await,
        other => code::perform(run)
            .await?
            .ok_or_else(|| Error::failed(format!("this magui has no workflow `{other}`")).hint("upgrade magui")),
    }
}

fn params<T: DeserializeOwned>(run: &Run) -> Result<T> {
    T::deserialize(&run.spec().params).cannot("read the run's parameters")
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
