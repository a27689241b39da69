//! A fix that passes is shown, committed and pushed, and the requests that it met are answered.

use super::{End, FixLoop, requests};
use crate::git::Diff;
use crate::model::{Choice, Error, Execution, Fact, Gate, Result, text};
use crate::workflow::code::subject::Hosted;
use crate::workflow::code::worktrees::{HookInput, NewCommit, Push, edited_message};

impl FixLoop<'_> {
    pub(super) async fn offer(&mut self, key: &str, diff: &Diff) -> Choice {
        let worktrees = &self.subject.worktrees;
        let run = worktrees.run;
        let style = worktrees.commit_style().await;
        let work = self.work().to_owned();
        let iteration = self.iterations.last_mut().expect("the iteration has begun");
        // It is shown with a question that comes straight after it.
        let shown = diff.note(&format!("Fix {}", iteration.number), &self.head, &work);
        let facts = format!("{}. {}", diff.summary(), iteration.caveat());
        let mut gate = match &self.subject.hosted {
            Some(Hosted { pull, .. })
                if self.pushes
                    && let Some(secret) = worktrees.secret_in(diff).await =>
            {
                run.warn(format!("The fix seems to add {secret}."));
                Gate::new(
                    key,
                    format!("This seems to add {secret}. Push it to {} anyway? {facts}", pull.url),
                    Choice::Finish,
                )
                .offer(Choice::Allow, "push anyway")
                .offer(Choice::Refuse, "keep it local")
            }
            Some(Hosted { pull, .. }) if self.pushes => {
                Gate::new(key, format!("Push this to {} of {}? {facts}", pull.head_branch, pull.url), Choice::Allow)
                    .offer(Choice::Allow, "push")
                    .offer(Choice::Refuse, "keep it local")
            }
            _ => Gate::new(key, format!("Keep this, and review again? {facts}"), Choice::Continue)
                .offer(Choice::Continue, "continue"),
        };
        if !iteration.keeps_checks && !iteration.proven().is_empty() {
            gate = gate.offer(Choice::Redo, "keep checks as tests");
        }
        iteration.commit_message = iteration.message(&style);
        // Fixes to the user's own changes end up in one commit, with another message.
        if self.subject.hosted.is_none() {
            run.note(key, shown);
            return run.gate(gate.offer(Choice::Stop, "stop").steerable()).await.choice;
        }
        gate = gate.offer(Choice::Edit, "edit the message").offer(Choice::Stop, "stop").steerable();
        for edit in 1.. {
            let message = &mut iteration.commit_message;
            run.say(format!("{}/message", gate.key), "Commit message", text::fenced(message, ""));
            run.note(&gate.key, shown.clone());
            let decision = run.gate(Gate { draft: Some(message.clone()), ..gate.clone() }).await;
            if decision.choice != Choice::Edit {
                return decision.choice;
            }
            *message = edited_message(decision).unwrap_or(message.clone());
            gate.key = format!("{key}/edit/{edit}");
        }
        unreachable!("any other choice ends it")
    }

    /// Runs the user's pre-commit hook on what a fix for a pull request has changed since `start`, and returns its failure.
    pub(super) async fn run_pre_commit(&mut self, number: u32, turn: u32, start: &str) -> Result<Option<Execution>> {
        let worktrees = &self.subject.worktrees;
        let Some(Hosted { pull, .. }) = &self.subject.hosted else { return Ok(None) };
        let key = format!("pre-commit/{number}/{turn}");
        let is_done = |key: &str| worktrees.run.state().effects.contains_key(key);
        // An earlier release committed without it.
        if is_done(&format!("commit/{number}")) && !is_done(&key) {
            return Ok(None);
        }
        let (agent_worktree, iteration) =
            self.agent_worktree.as_mut().zip(self.iterations.last_mut()).expect("the iteration has begun");
        let input = HookInput { branch: &pull.head_branch, head: start, work: &agent_worktree.commit };
        let checked = worktrees.run.effect(&key, worktrees.pre_commit(input)).await?;
        if checked.commit != agent_worktree.commit {
            worktrees.move_to(&format!("{key}/changed"), agent_worktree, &checked.commit).await?;
        }
        if checked.failure.is_some() {
            iteration.tests.clone_from(&checked.failure);
        }
        Ok(checked.failure)
    }

    pub(super) async fn publish(&mut self, number: u32, choice: Choice) -> Result<Option<End>> {
        let worktrees = &self.subject.worktrees;
        let run = self.subject.worktrees.run;
        let (agent_worktree, iteration) =
            self.agent_worktree.as_mut().zip(self.iterations.last_mut()).expect("the iteration has begun");
        let key = format!("commit/{number}");
        worktrees.add_untested_edits(&format!("{key}/edits"), agent_worktree).await?;
        let work = &agent_worktree.commit;
        let parents = iteration.parents(&self.head);
        let message = &iteration.commit_message;
        let commit = match &self.subject.hosted {
            Some(Hosted { pull, .. }) => {
                worktrees
                    .commit_for_user(&key, NewCommit { branch: &pull.head_branch, work, parents: &parents, message })
                    .await?
            }
            None => run.effect(&key, worktrees.repo().commit(&format!("{work}^{{tree}}"), &parents, message)).await?,
        };
        agent_worktree.commit = commit.clone();
        iteration.commit = Some(commit.clone());
        let before = std::mem::replace(&mut self.head, commit.clone());
        let Some(Hosted { pull, head: Some(remote), .. }) = &self.subject.hosted else { return Ok(None) };
        self.keep_branch().await?;
        let key = format!("push/{number}");
        match () {
            () if !self.pushes => return Ok(None),
            () if choice == Choice::Refuse => return Ok(Some(End::NotPushed)),
            () if choice == Choice::Finish => return Ok(Some(End::SecretFound)),
            () if run.is_stopped_before(&key) => return Ok(Some(End::Stopped)),
            () => run.sync().await,
        }
        let pushing = async {
            match worktrees.repo().head_of(remote, &pull.head_branch).await? {
                Some(theirs) if theirs == before => {
                    let push = Push { remote, branch: &pull.head_branch, commit: &commit, theirs: Some(&before) };
                    worktrees.push(push).await.map(|()| true)
                }
                theirs => Ok(theirs.as_ref() == Some(&commit)),
            }
        };
        let again = |error: Error| {
            error.hint(format!("`magui resume {}` tries again, and repeats nothing that is done", run.spec().id))
        };
        let iteration = self.iterations.last_mut().expect("the iteration has begun");
        iteration.pushed = run.effect(&key, pushing).await.map_err(again)?;
        if iteration.pushed {
            // The checks that were seen are those of the commit before.
            run.fact(&key, Fact::Checks(None));
        } else {
            return Ok(Some(End::HeadMoved));
        }
        run.say(&key, "Pushed", format!("{commit:.7} is on {}.", pull.head_branch));
        let met: Vec<_> = iteration
            .items
            .iter()
            .filter(|item| item.fixed)
            .filter_map(|item| Some((item.request.as_ref()?, item.note.as_str())))
            .collect();
        let key = format!("answers/{number}");
        if !met.is_empty() && !run.is_stopped_before(&key) {
            run.effect(&key, requests::answer(run, pull, &commit, &met)).await.map_err(again)?;
        }
        Ok(None)
    }

    pub(super) async fn has_head_moved(&self, key: &str) -> Result<bool> {
        if !self.pushes {
            return Ok(false);
        }
        let Some(Hosted { pull, head: Some(remote), .. }) = &self.subject.hosted else {
            return Ok(false);
        };
        let worktrees = &self.subject.worktrees;
        Ok(worktrees.run.effect(key, worktrees.repo().head_of(remote, &pull.head_branch)).await?.as_ref()
            != Some(&self.head))
    }
}
