//! Terminals side by side: the agents' own interfaces, and shell commands.

mod definition;
mod pane;
mod results;
mod shipping;

use std::collections::HashSet;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::Mutex;

pub use self::definition::*;

use super::code::worktrees::Worktrees;
use crate::engine::Run;
use crate::model::{AgentStatus, Command, Event, Note, Outcome, PaneCommand, Program, Result, Seat, Status};

pub const MAX_PANES: usize = 64;

struct Panes<'a> {
    run: &'a Run,
    /// With `--worktree`.
    worktrees: Option<Worktrees<'a>>,
    /// Held while some work is being shipped, which takes the user's whole attention.
    shipping: Mutex<()>,
}

pub async fn run(run: &Run, Params { programs, project_commands }: Params) -> Result<Outcome> {
    let mut commands = run.commands();
    let has_worktrees = project_commands.is_some();
    if !run.state().free_panes {
        // A crash may have come between the seats.
        let seated = run.state().seats.len();
        programs
            .iter()
            .skip(seated)
            .for_each(|program| run.seat_program(&new_seat(run, program, has_worktrees), program));
        run.note("free-panes", Note::FreePanes);
    }
    [Seat::MODERATOR, Seat::TESTS].into_iter().for_each(|seat| unseat(run, seat));
    let seats: Vec<_> = run.state().seats.keys().map(|seat| (seat.clone(), run.commands())).collect();
    let worktrees = match project_commands {
        Some(project_commands) => Some(shipping::open_worktrees(run, project_commands).await?),
        None => None,
    };
    let panes = Panes { run, worktrees, shipping: Mutex::default() };

    let mut tasks: FuturesUnordered<_> =
        seats.into_iter().map(|(seat, commands)| panes.keep_open(seat, commands).boxed_local()).collect();
    while !tasks.is_empty() {
        let command = tokio::select! {
            _ = tasks.next() => continue,
            command = Run::next_command(&mut commands) => command,
        };
        match command {
            Command::Pane(PaneCommand::Start { seat: None, program }) if run.state().seats.len() < MAX_PANES => {
                let seat = new_seat(run, &program, has_worktrees);
                run.seat_program(&seat, &program);
                tasks.push(panes.keep_open(seat, run.commands()).boxed_local());
            }
            Command::Pane(PaneCommand::Close { seat }) if seat == Seat::TESTS => unseat(run, &seat),
            Command::Pane(PaneCommand::Ship { seat, to }) => tasks.push(panes.ship(seat, to).boxed_local()),
            _ => {}
        }
    }

    let Some(worktrees) = &panes.worktrees else {
        return Ok(Outcome::empty(Ok(if run.state().seats.is_empty() { Status::Done } else { Status::Stopped })));
    };
    // A stop is the usual way to end, and leaves work unfinished only if an agent was in mid-turn.
    let is_cut_short = run.state().seats.values().any(|held| held.status == Some(AgentStatus::Working));
    results::conclude(worktrees, if is_cut_short { Status::Stopped } else { Status::Done }).await
}

/// An id that no pane of the run has had. An agent with a worktree goes by its own, which is what `--agent` takes.
fn new_seat(run: &Run, program: &Program, has_worktrees: bool) -> String {
    // Ids that differ only in punctuation or case would share a folder.
    let folder = |seat: &str| Worktrees::branch_suffix(seat).to_lowercase();
    let taken: HashSet<String> = all_seats(run).iter().map(|seat| folder(&seat.id)).collect();
    let id = |number: usize| match program {
        Program::Agent(agent) if has_worktrees && number == 1 => agent.clone(),
        Program::Agent(agent) if has_worktrees => format!("{agent}#{number}"),
        Program::Agent(_) | Program::Shell(_) => format!("pane/{number}"),
    };
    (1..).map(id).find(|id| !taken.contains(&folder(id))).expect("the ids never run out")
}

/// Every pane that the run has had, as it was last.
fn all_seats(run: &Run) -> Vec<Seat> {
    let mut seats = indexmap::IndexMap::new();
    for record in run.view_model.records().iter() {
        if let Event::Seated(seat) = &record.event {
            seats.insert(seat.id.clone(), seat.clone());
        }
    }
    seats.into_values().collect()
}

fn unseat(run: &Run, seat: &str) {
    if run.state().seats.contains_key(seat) {
        run.record(Event::Unseated { seat: seat.to_owned() });
    }
}

/// The tests' pane stays only while a command runs, or to show why the last one failed.
fn put_away_tests(run: &Run) {
    let has_failed = run.state().executions.last().is_some_and(|(_, last)| !last.passed());
    if !has_failed && run.state().executing_since.is_none() {
        unseat(run, Seat::TESTS);
    }
}
