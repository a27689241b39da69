//! From finished work to a pull request. `magui pr`, `--pr` and the key at the delivery gate all come here.

mod definition;
mod delivery;
mod draft;
mod flags;
mod target;

use serde::{Deserialize, Serialize};

pub use self::definition::{Params, Source};
pub use self::delivery::{Asked, Shipping};
pub use self::flags::{IssueFlag, PullFlags};

use self::definition::Options;
use self::draft::{Changes, Draft};
use self::target::{Content, Target};
use super::worktrees::{HookInput, NewCommit, Push, Worktrees, refusal, some_of};
use crate::git::Diff;
use crate::github::NewPull;
use crate::model::{Choice, Error, Gate, Result, format};

/// What a run knows about a result that a pull request has to say.
#[derive(Serialize, Deserialize)]
pub struct About {
    title: String,
    task: String,
    /// The address of the issue that it resolves.
    issue: Option<String>,
    /// How the tests and the review went.
    pub standing: String,
}

/// One try at getting work into a pull request.
struct PullRequest<'a> {
    worktrees: &'a Worktrees<'a>,
    /// The start of its keys in the journal.
    key: &'a str,
    /// The run that did the work. A race's results share one branch, and so one pull request.
    source_run: &'a str,
    branch: &'a str,
    work: &'a str,
    about: &'a About,
    options: &'a Options,
    asked: Asked,
}

/// A pull request that has the work.
pub struct Opened {
    url: String,
    has_pushed: bool,
    /// What was done, in words.
    report: String,
}

impl PullRequest<'_> {
    /// `None` if the user decided against it, or stopped the run.
    async fn open(&self) -> Result<Option<Opened>> {
        let run = self.worktrees.run;
        // Free panes go on afterwards, with no phase to take this one's place.
        if !run.state().free_panes {
            run.phase("pull request", &[]);
        }
        match self.push_and_open().await {
            // A hook that is stopped has not failed.
            Err(_) if run.is_stopped_before(&self.key("push")) => Ok(None),
            opened => opened,
        }
    }

    async fn push_and_open(&self) -> Result<Option<Opened>> {
        let run = self.worktrees.run;
        let repo = self.worktrees.repo();
        let target = run.effect(&self.key("target"), self.find_target()).await?;
        let content = run.effect(&self.key("content"), self.find_content(&target)).await?;
        if !self.may_include_uncommitted(&content).await? {
            return Ok(None);
        }
        let work = run.effect(&self.key("pre-commit"), self.pre_commit(&content)).await?;
        let fork_point = repo.fork_point(&target.base_tip, &content.parent).await?;
        let (whole, new) = tokio::try_join!(repo.diff(&fork_point, &work), repo.diff(&content.parent, &work))?;
        match &target.pull {
            Some(pull) if new.0.is_empty() => {
                let report = format!("The pull request {} has this work already.", pull.html_url);
                return Ok(Some(Opened { url: pull.html_url.clone(), has_pushed: false, report }));
            }
            None if whole.0.is_empty() => {
                return Err(Error::usage(format!("the work changes nothing that is on {}", target.base_branch))
                    .hint("it may only undo changes that you had not committed; `magui apply` takes it"));
            }
            _ => {}
        }

        let standing = self.standing(&target, &content).await?;
        let draft = self.draft(&target, Changes { whole: &whole, new: &new, standing: &standing }).await?;
        let outgoing = if target.pushed.is_some() { &new } else { &whole };
        let question = self.question(&target, &content, outgoing).await?;
        run.note(self.key("diff"), outgoing.read_only_note("To be pushed"));
        let Some(draft) = self.confirm(draft, &question, outgoing).await? else { return Ok(None) };

        let has_pushed = draft.message.is_some();
        if let Some(message) = &draft.message {
            let new = NewCommit { branch: self.branch, work: &work, parents: &[&content.parent], message };
            let commit = self.worktrees.commit_for_user(&self.key("commit"), new).await?;
            if run.is_stopped_before(&self.key("push")) {
                return Ok(None);
            }
            run.sync().await;
            run.effect(&self.key("push"), self.push(&target, &commit)).await?;
            run.say(self.key("pushed"), "Pushed", format!("{commit:.7} is on {}.", target.head));
        }
        if let Some(pull) = &target.pull {
            let editing = target.repository.edit_description(pull, |old| self.with_standing(old, &standing));
            if let Err(error) = run.effect(&self.key("description"), editing).await {
                run.warn(format!("The description still says how the earlier commit was tested: {error}."));
            }
        }
        self.conclude(&target, draft, has_pushed).await.map(Some)
    }

    fn key(&self, name: &str) -> String {
        format!("pr/{}/{name}", self.key)
    }

    /// The user's uncommitted changes go in only if the work needs them, and then only if they say so.
    async fn may_include_uncommitted(&self, Content { entangled, .. }: &Content) -> Result<bool> {
        let run = self.worktrees.run;
        let start = &self.worktrees.start;
        if entangled.is_empty() || self.options.with_uncommitted {
            return Ok(true);
        }
        let key = self.key("uncommitted");
        let rests = format!("builds on changes to {} that you had not committed", some_of(entangled));
        if !run.state().attended && !run.state().decisions.contains_key(&key) {
            let again = format!("`magui pr {} --with-uncommitted`", self.source_run);
            return Err(Error::failed(format!("nothing was pushed, since the work {rests}"))
                .hint(format!("{again} puts all those changes into the pull request")));
        }
        let diff = self.worktrees.repo().diff(start.head.as_ref().unwrap_or(&start.base), &start.base).await?;
        run.note(&key, diff.read_only_note("Your uncommitted changes"));
        let question = format!("The work {rests}. Put all those changes into the pull request? {}.", diff.summary());
        let gate = Gate::new(key, question, Choice::Refuse);
        let gate = gate.offer(Choice::Allow, "include them").offer(Choice::Continue, "not now");
        Ok(run.gate(gate).await.choice == Choice::Allow)
    }

    /// The work as the user's pre-commit hook leaves it.
    async fn pre_commit(&self, Content { parent, commit, .. }: &Content) -> Result<String> {
        if self.worktrees.repo().entries(parent, commit).await?.is_empty() {
            return Ok(commit.clone());
        }
        let checked = self.worktrees.pre_commit(HookInput { branch: self.branch, head: parent, work: commit }).await?;
        checked.failure.map_or(Ok(checked.commit), |failed| Err(refusal(&failed)))
    }

    /// How it was tested, and whether that was on other files than the pull request has.
    async fn standing(&self, target: &Target, content: &Content) -> Result<String> {
        let differs = !self.worktrees.repo().entries(self.work, &content.commit).await?.is_empty();
        let start = &self.worktrees.start;
        let had_uncommitted = start.head.as_ref() != Some(&start.base);
        let remark = " The work was done beside uncommitted changes, which are not in this pull request.";
        let is_apart = differs && had_uncommitted && target.pull.is_none();
        Ok(format!("{}{}", self.about.standing, if is_apart { remark } else { "" }))
    }

    async fn question(&self, target: &Target, content: &Content, outgoing: &Diff) -> Result<String> {
        let Target { repository, base_branch, push_to, .. } = target;
        let mut question = match &target.pull {
            Some(pull) => format!("Push this to {}?", pull.html_url),
            None if push_to.path == repository.path => {
                format!("Push this, and open a pull request into {base_branch} of {}?", repository.path)
            }
            None => {
                format!(
                    "Push this to {}, and open a pull request into {base_branch} of {}?",
                    push_to.path, repository.path
                )
            }
        };
        question += &format!(" {}.", outgoing.summary());
        let own = self.worktrees.repo().commits_between(&target.base_tip, &content.parent).await?;
        if target.pushed.is_none() && !own.is_empty() {
            let commits = format::plural(own.len(), "commit");
            self.worktrees.run.warn(format!("The pull request also has {commits} of yours that {base_branch} lacks."));
        }
        Ok(question)
    }

    /// Shows the words until the user has done editing them. `None` if they decide against the push.
    async fn confirm(&self, mut draft: Draft, question: &str, outgoing: &Diff) -> Result<Option<Draft>> {
        let run = self.worktrees.run;
        let secret = self.worktrees.secret_in(outgoing).await;
        let warning = secret.as_ref().map(|secret| format!("This seems to add {secret}. ")).unwrap_or_default();
        let mut refused_text = None;
        for showing in 1.. {
            let key = self.key(&format!("confirm/{showing}"));
            let is_open = !run.state().decisions.contains_key(&key);
            if is_open && run.state().stop_pending {
                break;
            }
            if is_open
                && !run.state().attended
                && let Some(secret) = &secret
            {
                return Err(Error::failed(format!("nothing was pushed, since the work seems to add {secret}"))
                    .hint(format!("`magui pr {}` in a terminal shows it, and asks", self.source_run)));
            }
            if refused_text.is_none() {
                run.say(&key, "Pull request", draft.preview());
            }
            // A stop at an open gate also takes this choice, and must not count as consent.
            let is_agreed = self.asked == Asked::ByCommand && !run.state().attended;
            let unattended = if is_agreed { Choice::Allow } else { Choice::Continue };
            let gate = Gate::new(&key, format!("{warning}{question}"), unattended)
                .offer(Choice::Allow, if secret.is_some() { "push anyway" } else { "push" })
                .offer(Choice::Edit, "edit")
                .offer(Choice::Continue, "not now");
            let text = refused_text.take().unwrap_or_else(|| draft.text());
            let decision = run.gate(Gate { draft: Some(text), ..gate }).await;
            match (decision.choice, decision.text.unwrap_or_default()) {
                (Choice::Allow, _) => return Ok(Some(draft)),
                (Choice::Edit, text) => match draft.edited(&text) {
                    Ok(edited) => draft = edited,
                    Err(why) => {
                        run.say(format!("{key}/refused"), "Your edit was not taken", why);
                        refused_text = Some(text);
                    }
                },
                _ => break,
            }
        }
        Ok(None)
    }

    async fn push(&self, target: &Target, commit: &str) -> Result<()> {
        let repo = self.worktrees.repo();
        let now = repo.head_of(&target.push_to, self.branch).await?;
        if now.as_deref() == Some(commit) {
            return Ok(());
        }
        if now != target.pushed {
            return Err(Error::failed(format!("someone has pushed to {} meanwhile", target.head))
                .hint(format!("`magui pr {}` puts the work on top of that", self.source_run)));
        }
        repo.name(&format!("{}/{commit}", self.pushed_refs()), self.work).await?;
        let push = Push { remote: &target.push_to, branch: self.branch, commit, theirs: now.as_deref() };
        self.worktrees.push(push).await
    }

    /// Opens the pull request, unless it is open.
    async fn conclude(&self, target: &Target, draft: Draft, has_pushed: bool) -> Result<Opened> {
        let run = self.worktrees.run;
        let Some(description) = draft.description else {
            let url = target.pull.as_ref().map(|pull| pull.html_url.clone()).unwrap_or_default();
            return Ok(Opened { report: format!("Pushed 1 more commit to {url}."), url, has_pushed });
        };
        let secrets = run.secrets();
        let new = NewPull {
            title: &secrets.for_publishing(&description.title),
            body: &secrets.for_publishing(&description.body),
            head: &target.head,
            base: &target.base_branch,
            draft: self.options.draft,
        };
        let unopened = |error: Error| Error {
            message: format!("{} was pushed, but no pull request was opened: {error}", target.head),
            hint: error.hint.clone().or(Some(format!("`magui pr {}` tries again", self.source_run))),
            ..error
        };
        let url = run.effect(&self.key("open"), target.repository.open_pull(new)).await.map_err(unopened)?;
        let report = format!("Pushed to {}, and opened the pull request {url}.", target.head);
        Ok(Opened { url, has_pushed, report })
    }
}
