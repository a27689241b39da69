//! The life of one pane: its program is started, restarted or switched until the pane is closed or the run stops.

use std::path::PathBuf;

use tokio::sync::broadcast::Receiver;

use super::{Panes, put_away_tests, results, unseat};
use crate::engine::Run;
use crate::model::{Command, Event, PaneCommand, Program, Result, RunState};
use crate::view_model::OpenTurn;

/// What the user wants in place of a pane's program.
enum Next {
    Same,
    Other(Program),
    Nothing,
}

impl Panes<'_> {
    pub(super) async fn keep_open(&self, seat: String, mut commands: Receiver<Command>) {
        let run = self.run;
        while stop_of(&run.state()).is_none() && run.state().seats.contains_key(&seat) {
            // It is kept out here, so that its changes can be read until the pane has another program.
            let mut _open_turn = None;
            let mut program = match self.prepare(&seat).await {
                Ok(_) if stop_of(&run.state()).is_some() => return,
                Ok((dir, turn)) => {
                    _open_turn = turn.map(|turn| run.view_model.open_turn(&seat, turn));
                    run.start_program(&seat, &dir).await
                }
                Err(error) => {
                    run.view_model.fail(&seat, &format!("its worktree cannot be made: {}", error.message));
                    None
                }
            };
            let next = tokio::select! {
                biased;
                () = run.view_model.until(stop_of) => None,
                next = next_for(&seat, &mut commands) => Some(next),
                never = run.follow_program(&seat, program.as_mut()) => never,
            };
            // The old program goes first, since it may hold a port or a lock that a new one needs, or still be writing.
            if let Some(old) = program {
                old.end().await;
            }
            match next {
                None => {}
                Some(Next::Other(program)) => run.seat_program(&seat, &program),
                // A seat that is given anew begins a new conversation.
                Some(Next::Same) => {
                    let same = run.state().seats[&seat].seat.clone();
                    run.record(Event::Seated(same));
                }
                Some(Next::Nothing) => {
                    if let Some(worktrees) = &self.worktrees {
                        results::keep_closed(worktrees, &seat).await;
                    }
                    unseat(run, &seat);
                }
            }
        }
    }

    /// The folder for a pane's program, and where its changes can be read. A pane keeps the worktree that it has had.
    async fn prepare(&self, seat: &str) -> Result<(PathBuf, Option<OpenTurn>)> {
        let run = self.run;
        let is_agent = run.state().seats[seat].seat.shell.is_none();
        match &self.worktrees {
            Some(worktrees) if is_agent || worktrees.has_pane_worktree(seat) => {
                let opened = worktrees.open_pane_worktree(seat).await;
                put_away_tests(run);
                opened.map(|(dir, turn)| (dir, Some(turn)))
            }
            _ => Ok((run.spec().dir.clone(), None)),
        }
    }
}

/// A stop counts even if a gate or a step has acted on it.
fn stop_of(state: &RunState) -> Option<()> {
    (state.stops > 0).then_some(())
}

async fn next_for(wanted: &str, commands: &mut Receiver<Command>) -> Next {
    loop {
        match Run::next_command(commands).await {
            Command::Pane(PaneCommand::Restart { seat }) if seat == wanted => return Next::Same,
            Command::Pane(PaneCommand::Close { seat }) if seat == wanted => return Next::Nothing,
            Command::Pane(PaneCommand::Start { seat: Some(seat), program }) if seat == wanted => {
                return Next::Other(program);
            }
            _ => {}
        }
    }
}
