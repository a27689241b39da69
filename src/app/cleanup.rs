//! What becomes of a run's work afterwards: `apply` and `rm`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::App;
use super::runs::{Found, WhichRun, is_under_way};
use super::spending::Since;
use crate::blocking::unblock;
use crate::file_tree;
use crate::host::{self, Claim};
use crate::model::format::plural;
use crate::model::{Context, Deliverable, Error, Result, Status, text};
use crate::store::{Losses, RunSummary, served};
use crate::workflow::code::DEMOS;
use crate::workflow::code::changes::Changes;
use crate::workflow::code::ship::Source;
use crate::workflow::code::wording::UNRESOLVED;
use crate::workflow::code::worktrees::{self, KeptWork, Start, TestChanges, TestChangesFlag};
use crate::workflow::{self, Effect};

/// The folder, beside the runs, that keeps the repositories of deleted runs whose folder had none.
const SAVED: &str = "saved";

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Apply {
    #[command(flatten)]
    #[serde(flatten)]
    run: WhichRun,
    /// Of a race or of panes, this agent's result [default: the winner's]
    #[arg(long, value_name = "AGENT")]
    agent: Option<String>,
    /// Apply it even if you are now on another branch than the run began on
    #[arg(long)]
    #[serde(default)]
    here: bool,
    #[command(flatten)]
    #[serde(flatten)]
    test_changes: TestChangesFlag,
}

#[derive(clap::Args, Deserialize, JsonSchema)]
#[group(required = true, multiple = false)]
pub struct Remove {
    /// A run's id, or its start or end
    #[arg(value_name = "RUN")]
    #[serde(default, rename = "run")]
    pub runs: Vec<String>,
    /// Every run that began before then, unless it is under way or in a session used since: a date, or how long ago, as in 30d
    #[arg(long, value_name = "WHEN")]
    #[schemars(with = "Option<String>")]
    pub older_than: Option<Since>,
}

impl App {
    /// The work that `apply` and `pr` take. `verb` says what for.
    pub(super) async fn find_work(&self, id: Option<&str>, agent: Option<&str>, verb: &str) -> Result<Source> {
        let leaves_work =
            |name: &str| workflow::find(name).is_some_and(|entry| entry.definition.effect == Effect::LeavesWork);
        let has_work = |id: &str| {
            Found::read(self.run_folders().folder(id))
                .is_ok_and(|found| work_of(&found, None).is_some() || found.state.checkpoints().next().is_some())
        };
        // If the newest left nothing, an older one's work is not what was meant.
        let is_here = |run: &RunSummary| self.environment.dir.starts_with(&run.dir);
        let id = match id {
            Some(id) => Some(id.to_owned()),
            None => self.newest_here(is_here, |run| leaves_work(&run.workflow) || has_work(&run.run)).await?,
        };
        let found = self.find(id.as_deref(), verb, &[]).await?;
        let work = work_of(&found, agent).cloned().ok_or_else(|| {
            let results = found.state.outcome.iter().flat_map(|outcome| &outcome.deliverables);
            let seats: Vec<&str> = results.filter_map(|result| result.seat.as_deref()).collect();
            if found.state.free_panes && agent.is_none() && !seats.is_empty() {
                return Error::usage(format!("several agents of run {} have work", found.stored.spec.id))
                    .hint(format!("choose with --agent: {}", seats.join(", ")));
            }
            let whose = agent.map(|agent| format!(" by {agent}")).unwrap_or_default();
            Error::usage(format!("run {} has no finished work{whose} to {verb}", found.stored.spec.id))
                .hint(format!("`magui show` says what it left, and where; to {verb} another run, name it"))
        })?;
        let start = Start::of(&found.state)
            .ok_or_else(|| Error::failed("the run has no record of the commit that it started on"))?;
        let KeptWork { start, mut results } =
            KeptWork::find(start, &[work], &found.state.resources, &self.environment.dir).await?;
        let (work, _) = results.pop().ok_or_else(|| KeptWork::gone(&found.stored.spec.id))?;
        let edited = self.with_user_edits(&found, &start, &work).await?;
        let test_changes = TestChanges::of_result(&found.state, &start, &work.commit).await?;
        Ok(Source { spec: found.stored.spec, state: found.state, start, work, edited, test_changes })
    }

    /// The work with the edits that the user made to it in the diff, after the run had taken its last.
    async fn with_user_edits(&self, found: &Found, start: &Start, work: &Deliverable) -> Result<Option<String>> {
        let rival = found.state.outcome.as_ref().and_then(|outcome| outcome.seat_of(work));
        let changes = Changes::new(&found.stored.spec, &found.state, &found.folder.0).in_repo(start.repo.clone());
        let merge = changes.merge_edits(&work.commit, rival).await?;
        for branch in &merge.conflicting {
            self.user
                .notify(&format!("! Your edit on the branch `{branch}` conflicts with the work, and is left out.\n"));
        }
        Ok((merge.commit != work.commit).then_some(merge.commit))
    }

    /// Returns what to tell the user.
    pub async fn apply(&self, request: &Apply) -> Result<String> {
        let Source { spec: run, state, start, work, edited, test_changes } =
            self.find_work(request.run.id.as_deref(), request.agent.as_deref(), "apply").await?;
        if test_changes.is_pending() && !request.test_changes.allow_test_changes {
            return Err(test_changes.refusal(&run.id));
        }
        let edits = if edited.is_some() { ", with your edits" } else { "" };
        let commit = edited.unwrap_or(work.commit);
        if !request.here {
            start.check_branch(&run.id).await?;
        }
        let aside = |error: Error| error.hint("put those edits aside, or merge the run's branch yourself");
        let has_changed = start.apply(&run.id, &commit, &state.resources).await.map_err(aside)?;
        self.run_folders().folder(&run.id).set_reviewed(true);
        if !has_changed {
            return Ok("Your files have that work already.\n".to_owned());
        }
        let changes = start.repo.diff(&start.base, &commit).await?.summary();
        let caveat = match state.status() {
            _ if work.unresolved => &format!(" {UNRESOLVED}"),
            Status::Stopped => " The run was stopped, so that work may be unfinished.",
            Status::Failed => " The run failed; `magui show` says at what.",
            _ => "",
        };
        let what = format!("{} ({}: {})", run.id, run.workflow, text::one_line(&run.title, 60));
        let dir: PathBuf = start.repo.top.iter().flat_map(|top| top.iter().chain(&start.repo.prefix)).collect();
        Ok(format!("Applied run {what} to {}: {changes}{edits}.{caveat}\n", dir.display()))
    }

    /// Gives `report` a line for each thing that is done. Of several runs, returns why any could not be deleted.
    pub async fn remove(&self, which: Remove, report: &mut dyn FnMut(&str)) -> Result<Vec<Error>> {
        if which.runs.is_empty() == which.older_than.is_none() {
            return Err(Error::usage("give either `run` or `older_than`"));
        }
        let removed = self.remove_runs(which, report).await;
        self.forget_removed_runs(report).await.and(removed)
    }

    async fn remove_runs(&self, which: Remove, report: &mut dyn FnMut(&str)) -> Result<Vec<Error>> {
        let Remove { mut runs, older_than } = which;
        if let Some(Since(before)) = older_than {
            let all = self.runs().await?;
            let in_use = self.with_store(move |store| store.runs_of_sessions_used_since(before)).await?;
            let old = all.into_iter().filter(|run| run.created < before && !in_use.contains(&run.run));
            runs.extend(old.filter(|run| !is_under_way(run)).map(|run| run.run));
        }
        let mut failures = vec![];
        // One that cannot go must not keep the others.
        for id in &runs {
            match self.remove_one(id, report).await {
                Err(error) if runs.len() > 1 => failures.push(error),
                removed => removed?,
            }
        }
        if runs.is_empty() {
            self.user.notify("No run is that old.\n");
        }
        Ok(failures)
    }

    async fn remove_one(&self, id: &str, report: &mut dyn FnMut(&str)) -> Result<()> {
        let Found { folder, stored, state } = self.find(Some(id), "delete", &[]).await?;
        let id = &stored.spec.id;
        let state_dir = &self.environment.state_dir;
        let under_way = Error::usage(format!("run {id} is under way")).hint(format!("`magui stop {id}` ends it"));
        if state.is_live() {
            return Err(under_way);
        }
        // Held to the end, so that nothing resumes it meanwhile.
        let Claim::Locked(_lock) = host::claim(&folder).await? else { return Err(under_way) };
        let is_scratch =
            state_dir.join(DEMOS).canonicalize().is_ok_and(|demos| stored.spec.dir.parent() == Some(&demos));
        if stored.spec.demo && is_scratch {
            let _ = delete_tree(stored.spec.dir.clone()).await;
        } else {
            let kept = |error: Error| Error { message: format!("run {id} is kept, since {}", error.message), ..error };
            let saved =
                worktrees::clear(&stored.spec, &state, &folder.0, &state_dir.join(SAVED)).await.map_err(kept)?;
            saved.iter().for_each(|whereabouts| report(&format!("{whereabouts}\n")));
        }
        let deleted = delete_tree(folder.0.clone()).await;
        folder.announce_change();
        deleted?;
        report(&format!("Deleted run {id}.\n"));
        Ok(())
    }

    /// Deletes the text of removed runs from sessions, teams' lists and served tasks. It goes by which folders are
    /// gone, so it also finishes a removal that was cut short.
    async fn forget_removed_runs(&self, report: &mut dyn FnMut(&str)) -> Result<()> {
        let Losses { sessions, answers } = self.with_store(|store| store.forget_removed_runs()).await?;
        let sessions = sessions.iter().map(|session| {
            let next = match session.left {
                0 => "The session is now empty".to_owned(),
                left => format!("It carries on with the other {}", plural(left, "message")),
            };
            let lost = plural(session.lost, "message");
            format!("Deleted {lost} from the session `{}` of {}. {next}.\n", session.name, session.agent)
        });
        let answers = answers.iter().map(|(team, count)| {
            format!("Deleted {} from the list and the inboxes of the team `{team}`.\n", plural(*count, "answer"))
        });
        report(&text::printable(&sessions.chain(answers).collect::<String>()));
        let state_dir = self.environment.state_dir.clone();
        unblock(move || served::forget_removed_runs(&state_dir)).await
    }
}

async fn delete_tree(dir: PathBuf) -> Result<()> {
    unblock(move || file_tree::remove(&dir).cannot(format_args!("delete {}", dir.display()))).await
}

fn work_of<'a>(found: &'a Found, agent: Option<&str>) -> Option<&'a Deliverable> {
    found.state.outcome.as_ref()?.deliverable(agent)
}
