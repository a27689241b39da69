//! What becomes of a run's work afterwards: `apply` and `rm`.

use std::fs;

use jiff::Timestamp;

use super::code::DEMOS;
use super::runs::Found;
use super::{Invocation, SUCCESS, emit, tell};
use crate::model::{Context, Error, Result, Status};
use crate::workflow::code::workshop::{self, Start};

/// The folder, beside the runs, that keeps the repositories of deleted runs whose folder had none.
const SAVED: &str = "saved";

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Which {
    /// A run's id, or its start or end
    #[arg(value_name = "RUN")]
    runs: Vec<String>,
    /// Every run that began before then and is not under way: a date, or how long ago, as in 30d
    #[arg(long, value_name = "WHEN", value_parser = super::cost::parse_since)]
    older_than: Option<Timestamp>,
}

impl Invocation {
    pub async fn apply(&self, id: Option<&str>, agent: Option<&str>) -> Result<u8> {
        let has_work = |id: &str| self.find(Some(id), "apply", &[]).is_ok_and(|found| commit_of(&found, None).is_ok());
        let found = self.find(id, "apply", &[&|run| self.around.dir.starts_with(&run.dir) && has_work(&run.run)])?;
        let (commit, start) = (commit_of(&found, agent)?, Start::of(&found.state));
        let start = start.ok_or_else(|| Error::failed("the run does not say what it began from"))?;
        let aside = |error: Error| error.hint("put those edits aside, or merge the run's branch yourself");
        start.repo.apply(&start.base, &commit).await.map_err(aside)?;
        let (run, changes) = (&found.stored.spec, start.repo.diff(&start.base, &commit).await?.summary());
        emit(&format!("Applied run {} to {}: {changes}.\n", run.id, run.dir.display())).map(|()| SUCCESS)
    }

    pub async fn remove(&self, Which { mut runs, older_than }: Which) -> Result<u8> {
        if let Some(before) = older_than {
            let old = self.store()?.runs()?.into_iter().filter(|run| run.created < before);
            runs.extend(old.filter(|run| !matches!(run.status, Status::Running | Status::Waiting)).map(|run| run.run));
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

fn commit_of(Found { stored, state, .. }: &Found, agent: Option<&str>) -> Result<String> {
    let result = state.outcome.as_ref().map_or(&serde_json::Value::Null, |outcome| &outcome.result);
    let entrants = || result["entrants"].as_array().into_iter().flatten();
    let work = agent.map_or(Some(result), |agent| entrants().find(|entrant| entrant["seat"] == agent));
    work.and_then(|work| work["commit"].as_str().filter(|_| work["branch"].is_string() && result["pull"].is_null()))
        .map(str::to_owned)
        .ok_or_else(|| {
            let whose = agent.map(|agent| format!(" by {agent}")).unwrap_or_default();
            Error::usage(format!("run {} has no finished work{whose} to apply", stored.spec.id))
                .hint("`magui show` says what it left, and where")
        })
}
