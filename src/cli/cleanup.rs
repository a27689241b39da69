//! What becomes of a run's work afterwards: `apply` and `rm`.

use std::fs;

use jiff::Timestamp;

use super::code::DEMOS;
use super::runs::{Found, is_under_way};
use super::{Invocation, SUCCESS, emit, tell};
use crate::model::{Context, Deliverable, Error, Result, Status, text};
use crate::store::RunSummary;
use crate::workflow::code::workshop::{self, Start};

/// The folder, beside the runs, that keeps the repositories of deleted runs whose folder had none.
const SAVED: &str = "saved";
/// The workflows that are run to change files.
const WRITERS: [&str; 5] = ["route", "fix", "collab", "race", "team-work"];

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Which {
    /// A run's id, or its start or end
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    /// Every run that began before then, unless it is under way or in a session used since: a date, or how long ago, as in 30d
    #[arg(long, value_name = "WHEN", value_parser = super::cost::parse_since)]
    older_than: Option<Timestamp>,
}

impl Invocation {
    pub async fn apply(&self, id: Option<&str>, agent: Option<&str>) -> Result<u8> {
        let has_work = |id: &str| self.find(Some(id), "apply", &[]).is_ok_and(|found| commit_of(&found, None).is_ok());
        // If the newest left nothing, an older one's work is not what was meant.
        let fits = |run: &RunSummary| {
            self.around.dir.starts_with(&run.dir) && (WRITERS.contains(&&*run.workflow) || has_work(&run.run))
        };
        let found = self.find(id, "apply", &[&fits])?;
        let (commit, start) = (commit_of(&found, agent)?, Start::of(&found.state));
        let start = start.ok_or_else(|| Error::failed("the run does not say what it began from"))?;
        let aside = |error: Error| error.hint("put those edits aside, or merge the run's branch yourself");
        if !start.repo.apply(&start.base, &commit).await.map_err(aside)? {
            return emit("Your files have that work already.\n").map(|()| SUCCESS);
        }
        let (run, changes) = (&found.stored.spec, start.repo.diff(&start.base, &commit).await?.summary());
        let fails = work_of(&found, agent).is_some_and(|work| work.unresolved);
        let caveat = match found.state.status() {
            _ if fails => " Its tests fail, or blocking findings remain.",
            Status::Stopped => " The run was stopped, so that work may be unfinished.",
            Status::Failed => " The run failed; `magui show` says at what.",
            _ => "",
        };
        let what = format!("{} ({}: {})", run.id, run.workflow, text::one_line(&run.title, 60));
        emit(&format!("Applied run {what} to {}: {changes}.{caveat}\n", run.dir.display())).map(|()| SUCCESS)
    }

    pub async fn remove(&self, Which { mut runs, older_than }: Which) -> Result<u8> {
        if let Some(before) = older_than {
            let mut store = self.store()?;
            let (all, in_use) = (store.runs()?, store.runs_of_sessions_used_since(before)?);
            let old = all.into_iter().filter(|run| run.created < before && !in_use.contains(&run.run));
            runs.extend(old.filter(|run| !is_under_way(run)).map(|run| run.run));
        }
        let mut code = SUCCESS;
        // One that cannot go must not keep the others.
        for id in &runs {
            match self.remove_one(id).await {
                Err(error) if runs.len() > 1 => {
                    tell(&crate::print::error(&error));
                    code = error.exit_code();
                }
                removed => removed?,
            }
        }
        if runs.is_empty() {
            tell("No run is that old.\n");
        }
        Ok(code)
    }

    async fn remove_one(&self, id: &str) -> Result<()> {
        let Found { folder, stored, state } = self.find(Some(id), "delete", &[])?;
        let (id, state_dir) = (&stored.spec.id, &self.around.state_dir);
        if state.is_live() {
            return Err(Error::usage(format!("run {id} is under way")).hint(format!("`magui stop {id}` ends it")));
        }
        // Held to the end, so that nothing resumes it meanwhile.
        let _lock = folder.lock()?;
        let is_scratch =
            state_dir.join(DEMOS).canonicalize().is_ok_and(|demos| stored.spec.dir.parent() == Some(&demos));
        if stored.spec.demo && is_scratch {
            let _ = fs::remove_dir_all(&stored.spec.dir);
        } else {
            let kept = |error: Error| Error { message: format!("run {id} is kept, since {}", error.message), ..error };
            let saved = workshop::clear(&stored.spec, &state, &folder.0, &state_dir.join(SAVED)).await.map_err(kept)?;
            saved.iter().try_for_each(|whereabouts| emit(&format!("{whereabouts}\n")))?;
        }
        fs::remove_dir_all(&folder.0).cannot(format_args!("delete {}", folder.0.display()))?;
        emit(&format!("Deleted run {id}.\n"))
    }
}

fn work_of<'a>(found: &'a Found, agent: Option<&str>) -> Option<&'a Deliverable> {
    found.state.outcome.as_ref()?.deliverable(agent)
}

fn commit_of(found: &Found, agent: Option<&str>) -> Result<String> {
    work_of(found, agent).map(|work| work.commit.clone()).ok_or_else(|| {
        let (id, whose) = (&found.stored.spec.id, agent.map(|agent| format!(" by {agent}")).unwrap_or_default());
        Error::usage(format!("run {id} has no finished work{whose} to apply"))
            .hint("`magui show` says what it left, and where; to apply another run, name it")
    })
}
