//! A fix that passes is shown, committed and pushed, and the requests that it met are answered.

use super::{End, FixLoop, requests};
use crate::git::Diff;
use crate::model::{Choice, Error, Gate, Note, Result, secrets};
use crate::workflow::code::subject::Hosted;

impl FixLoop<'_> {
    pub(super) async fn offer(&self, key: &str, diff: &Diff) -> Choice {
        let run = self.subject.worktrees.run;
        let iteration = self.iterations.last().expect("the iteration has begun");
        run.note(key, Note::Diff { title: format!("Fix {}", iteration.number), patch: diff.patch() });
        let facts = format!("{}. {}", diff.summary(), iteration.caveat());
        let gate = match &self.subject.hosted {
            Some(Hosted { pull, .. })
                if self.pushes
                    && let Some(secret) = self.secret_in(diff) =>
            {
                run.warn(format!("The fix seems to add {secret}."));
                Gate::new(
                    key,
                    format!("This seems to add {secret}. Push it to {} all the same? {facts}", pull.url),
                    Choice::Finish,
                )
                .offer(Choice::Allow, "push anyway")
                .offer(Choice::Refuse, "keep it local")
            }
            Some(Hosted { pull, .. }) if self.pushes => {
                Gate::new(key, format!("Push this to {} of {}? {facts}", pull.head_branch, pull.url), Choice::Continue)
                    .offer(Choice::Continue, "push")
                    .offer(Choice::Refuse, "keep it local")
            }
            _ => Gate::new(key, format!("Keep this, and review again? {facts}"), Choice::Continue)
                .offer(Choice::Continue, "continue"),
        };
        run.gate(gate.offer(Choice::Stop, "stop").steerable()).await.choice
    }

    /// What kind of secret a change adds, and to which file.
    fn secret_in(&self, diff: &Diff) -> Option<String> {
        let known = self.subject.worktrees.run.secrets();
        diff.0.iter().find_map(|file| {
            let added: Vec<&str> = file.lines().filter_map(|line| line.text.strip_prefix('+')).collect();
            let added = added.join("\n");
            let by_value = known.are_in(added.as_bytes()).then(|| "a secret from your variables".to_owned());
            let kind = by_value.or_else(|| Some(secrets::find(&added)?.kind.to_string()))?;
            Some(format!("{kind} to {}", file.path))
        })
    }

    pub(super) async fn publish(&mut self, number: u32, choice: Choice) -> Result<Option<End>> {
        let worktrees = &self.subject.worktrees;
        let run = self.subject.worktrees.run;
        let (agent_worktree, iteration) =
            self.agent_worktree.as_mut().zip(self.iterations.last_mut()).expect("the iteration has begun");
        let committing = async {
            worktrees
                .repo()
                .commit_for_user(
                    &worktrees.repo().tree_of(&agent_worktree.commit).await?,
                    &[&self.head],
                    &run.secrets().for_publishing(&iteration.message()),
                )
                .await
        };
        let commit: String = run.effect(&format!("commit/{number}"), committing).await?;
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
                    worktrees.repo().push(remote, &commit, &pull.head_branch, false).await.map(|()| true)
                }
                theirs => Ok(theirs.as_ref() == Some(&commit)),
            }
        };
        let again = |error: Error| {
            error.hint(format!("`magui resume {}` tries again, and repeats nothing that is done", run.spec().id))
        };
        let iteration = self.iterations.last_mut().expect("the iteration has begun");
        iteration.pushed = run.effect(&key, pushing).await.map_err(again)?;
        if !iteration.pushed {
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
