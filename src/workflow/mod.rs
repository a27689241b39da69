//! The workflows. Each declares itself in its `definition.rs`, and its body acts only through the `Run`.

pub mod ask;
pub mod code;
pub mod conclusions;
mod declaration;
pub mod estimate;
mod files;
pub mod follow_up;
pub mod input;
mod options;
pub mod panes;
pub mod pipeline;
mod planner;
mod prompts;
mod ranking;
mod reading;
mod registry;
pub mod room;
pub mod round_table;
pub mod route;
pub mod send;
pub mod supervise;
pub mod tags;
pub mod team;
mod transcript;

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

pub use self::declaration::{
    Definition, Demo, Effect, FollowUps, Remote, RemoteField, Subject, Workflow, check_range, conflict,
};
pub use self::files::{FileFlag, Files, Reach};
pub use self::options::{Abilities, Limits, RosterOptions, RunOptions, comma_separated};
pub use self::planner::{Plan, Planned, Planner, Preview, Services};
pub use self::registry::{AnyParams, Entry, Interface, from_json};

use crate::engine::Run;
use crate::model::{Access, AgentSpec, Choice, Context, Error, Gate, Outcome, Result, RunSpec};

/// Every workflow, in the order of `magui --help`.
static REGISTRY: &[Entry] = &[
    Entry::public::<round_table::Params>(),
    Entry::public::<ask::Params>(),
    Entry::public::<route::Params>(),
    Entry::public::<pipeline::Params>(),
    Entry::public::<supervise::Params>(),
    Entry::public::<send::Params>(),
    Entry::public::<code::review_pr::PullParams>(),
    Entry::public::<code::review_pr::LocalParams>(),
    Entry::public::<code::fix::PullParams>(),
    Entry::public::<code::fix::LocalParams>(),
    Entry::public::<code::collab::Params>(),
    Entry::public::<code::race::Params>(),
    Entry::public::<code::ship::Params>(),
    Entry::public::<team::Params>(),
    Entry::internal::<panes::Request>(),
    Entry::internal::<room::Request>(),
];

pub fn find(name: &str) -> Option<&'static Entry> {
    REGISTRY.iter().find(|entry| entry.definition.name == name)
}

/// The workflows that are subcommands and MCP tools.
pub fn public() -> impl Iterator<Item = (&'static Definition, &'static Interface)> {
    REGISTRY.iter().filter_map(|entry| Some((&entry.definition, entry.interface.as_ref()?)))
}

/// The built-in prompts, by name.
pub fn templates() -> BTreeMap<String, String> {
    let declared = REGISTRY.iter().flat_map(|entry| entry.definition.prompts);
    declared.chain(prompts::SHARED).map(|&(name, source)| (name.to_owned(), source.to_owned())).collect()
}

pub async fn perform(run: &Run) -> Result<Outcome> {
    let name = &run.spec().workflow;
    match find(name) {
        Some(entry) => follow_up::perform(entry, run).await,
        None => Err(Error::failed(format!("this magui has no workflow `{name}`")).hint("upgrade magui")),
    }
}

/// How a part of a workflow ended, if not with an error.
#[derive(Clone, Copy, PartialEq)]
#[must_use]
enum Flow {
    GoOn,
    /// The user stopped the run meanwhile.
    Stopped,
}

impl Flow {
    fn stopped_if(stopped: bool) -> Self {
        if stopped { Self::Stopped } else { Self::GoOn }
    }

    fn is_stopped(self) -> bool {
        self == Self::Stopped
    }
}

/// Frees what a run has taken up, once it has ended and its agents are gone.
pub async fn clean_up(run: &Run, outcome: &Outcome) {
    code::changes::warn_of_unused_edits(run).await;
    code::worktrees::clean_up(run, outcome).await;
}

/// What the workflow's plan stored.
fn stored_params<T: DeserializeOwned>(run: &Run) -> Result<T> {
    params_in(run.spec())
}

fn params_in<T: DeserializeOwned>(spec: &RunSpec) -> Result<T> {
    T::deserialize(&spec.params).cannot("read the run's parameters")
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
