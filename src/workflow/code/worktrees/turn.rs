//! One turn of editing. What the agent did is read from git, never from its words.

use std::fs;
use std::path::PathBuf;

use super::agent_worktree::Keep;
use super::{AgentWorktree, Worktrees};
use crate::engine::{Ask, Closed};
use crate::model::{Context, Result, RunState, StepState};

pub struct Job<'a> {
    pub key: &'a str,
    pub title: &'a str,
    pub ask: Ask,
    /// For the commit that holds the turn's changes.
    pub message: &'a str,
    /// Without an answer the run fails, and a resume tries again.
    pub required: bool,
}

/// A turn of editing that has ended.
pub struct EndedTurn {
    pub seat: String,
    /// All the work in its worktree afterwards.
    pub commit: String,
    /// Its place among the run's steps.
    pub step: usize,
}

impl EndedTurn {
    pub fn all(state: &RunState) -> Vec<Self> {
        let turns = state.steps.values().enumerate().filter_map(|(index, step)| {
            let commit = state.effects.get(&commit_key(&step.step.key))?.as_str()?.to_owned();
            Some(Self { seat: step.step.seats.first()?.clone(), commit, step: index })
        });
        // No step takes the place of a pane's work.
        let of_panes = state.checkpoints().map(|checkpoint| Self {
            seat: checkpoint.seat.clone(),
            commit: checkpoint.commit.clone(),
            step: state.steps.len(),
        });
        turns.chain(of_panes).collect()
    }
}

/// The key of the effect that has a turn's commit.
fn commit_key(turn: &str) -> String {
    format!("{turn}/after")
}

impl Worktrees<'_> {
    /// Has a seat that sits at the worktree take a turn, and commits what changed during it, even if it failed.
    pub async fn edit(
        &self,
        agent_worktree: &mut AgentWorktree,
        Job { key, title, ask, message, required }: Job<'_>,
    ) -> Result<Closed> {
        let run = self.run;
        let after = commit_key(key);
        let marker = marker_of(agent_worktree, key);
        // A stop that another step has acted on holds for those that have not begun.
        if !run.state().steps.contains_key(key) && run.state().has_stopped_step() {
            return Ok(Closed { turns: vec![], stopped: true });
        }
        let ask = ask.steerable();
        let seat = ask.seat.clone();
        let had_begun = run.state().effects.contains_key(&format!("{key}/before"));
        let had_ended = run.state().effects.contains_key(&after);
        self.add_user_edits(&format!("{key}/edits-before"), had_begun, agent_worktree, &seat).await?;
        let made = if had_ended { None } else { self.recover(agent_worktree, key).await? };
        // The worktree or its dependencies may have been deleted since the run last went on.
        if made.is_none() && !had_ended {
            self.make_ready(agent_worktree).await?;
        }
        let write_marker = |commit: &str| {
            let written = fs::create_dir_all(agent_worktree.root.with_added_extension("turns"))
                .and_then(|()| fs::write(&marker, commit));
            written.cannot(format_args!("write beside {}", agent_worktree.root.display()))
        };
        // What the set-up has left behind is not the agent's work.
        let beginning = async {
            let worktree = self.worktree(agent_worktree).await?;
            made.is_none().then(|| write_marker("")).transpose()?;
            worktree.capture().await
        };
        let before: String = run.effect(&format!("{key}/before"), beginning).await?;
        let open_turn = run.view_model.open_turn(&seat, agent_worktree.in_turn(&before));
        let asked =
            if required { run.ask_all(key, title, vec![ask]).await } else { run.consult(key, title, ask).await };

        let committing = async || {
            let commit = self.commit_since(&before, agent_worktree, message).await?;
            // Only after a capture does git look into a repository that the agent made.
            if let Ok(since) = marker.metadata().and_then(|marker| marker.modified()) {
                self.keep_unseen(agent_worktree, since).await?;
            }
            Ok(commit)
        };
        let commit = match (&asked, made.clone()) {
            (Err(_), _) => committing().await?,
            (Ok(_), Some(commit)) => run.effect(&after, async { Ok(commit) }).await?,
            (Ok(_), None) => {
                run.effect(&after, async {
                    committing().await.and_then(|commit| write_marker(&commit).map(|()| commit))
                })
                .await?
            }
        };
        agent_worktree.commit = commit;
        drop(open_turn);
        let closed = asked?;
        self.add_user_edits(&format!("{key}/edits-after"), had_ended, agent_worktree, &seat).await?;
        Ok(closed)
    }

    /// Brings the files back in step with the journal after a crash. Returns the turn's commit, if it got that far.
    async fn recover(&self, agent_worktree: &AgentWorktree, key: &str) -> Result<Option<String>> {
        let run = self.run;
        let marker = marker_of(agent_worktree, key);
        let (is_settled, was_cut_off, before) = {
            let state = run.state();
            let step = state.steps.get(key);
            let is_cut_off =
                |step: &StepState| step.calls.values().any(|call| call.attempts > 0 && call.last.is_none());
            let before = state.effects.get(&format!("{key}/before")).and_then(|tree| tree.as_str().map(str::to_owned));
            (step.is_some_and(StepState::is_settled), step.is_some_and(is_cut_off), before)
        };
        // A journal can lose its last lines while the files stay as they became.
        if let Some(made) = fs::read_to_string(&marker).ok().filter(|commit| !commit.is_empty()) {
            self.check_out(
                &agent_worktree.root,
                if is_settled { &made } else { &agent_worktree.commit },
                Keep::IgnoredFiles,
            )
            .await?;
            return if is_settled {
                Ok(Some(made))
            } else {
                fs::write(&marker, "").map(|()| None).cannot("clear a turn's marker")
            };
        }
        // The agent will begin again, and remembers nothing of what it had half done.
        if was_cut_off
            && !is_settled
            && let Some(before) = before
        {
            let half_done = self.commit_since(&before, agent_worktree, "Half of an interrupted turn").await?;
            if half_done != agent_worktree.commit {
                let name = format!("refs/magui-interrupted/{}/{half_done:.7}", run.spec().id);
                self.repo().name(&name, &half_done).await?;
                self.worktree(agent_worktree).await?.rewind(&agent_worktree.commit, &before).await?;
                run.warn(format!("An interrupted turn begins again. `git show {name}` has what it had done."));
            }
        }
        Ok(None)
    }
}

/// A file that is empty from the turn's start, and then has the commit that it made.
fn marker_of(agent_worktree: &AgentWorktree, key: &str) -> PathBuf {
    agent_worktree.root.with_added_extension("turns").join(key.replace('/', "%"))
}
