//! What CI says of a commit: check runs, commit statuses and workflow runs, as one list.
//!
//! `gh pr checks` will not do. It exits 0 for a cancelled check, omits a required one that has not started, and
//! reports on whichever commit is the newest.

use std::collections::{BTreeSet, HashMap};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Pull, gh};
use crate::model::{Result, text};

const MAX_NAME_COLUMNS: usize = 200;
const MAX_SUMMARY_BYTES: usize = 4000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// The name by which a branch's rules require it.
    pub name: String,
    /// The Actions workflow of which it is a job.
    pub workflow: Option<String>,
    pub state: CheckState,
    pub required: bool,
    /// It fails on the base branch too.
    pub fails_on_base: bool,
    pub url: String,
    /// What it says of itself. Nothing while it runs or once it has passed.
    pub summary: String,
    pub source: CheckSource,
}

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum CheckState {
    Failed,
    Cancelled,
    /// It waits for a person, as a workflow does on a first contribution.
    #[strum(serialize = "awaiting approval")]
    AwaitingApproval,
    #[strum(serialize = "not started")]
    Missing,
    Running,
    Queued,
    Passed,
    Skipped,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckSource {
    /// A job of GitHub Actions, which has a log.
    Job(u64),
    /// Another app's check run.
    App(u64),
    Status,
    /// A workflow run whose jobs do not tell how it stands, as when its file is invalid.
    Workflow,
    /// Nothing has reported on it.
    Expected,
}

impl CheckState {
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Running | Self::Queued)
    }

    /// As GitHub's own rules for merging have it.
    pub fn is_ok(self) -> bool {
        matches!(self, Self::Passed | Self::Skipped)
    }

    /// From the conclusion if there is one, or else the status. A word that is new to magui is no pass.
    fn of(status: &str, conclusion: Option<&str>) -> Self {
        match conclusion.unwrap_or(status) {
            "success" | "neutral" => Self::Passed,
            "skipped" => Self::Skipped,
            "cancelled" | "stale" => Self::Cancelled,
            "action_required" | "waiting" => Self::AwaitingApproval,
            "queued" | "requested" => Self::Queued,
            "in_progress" | "pending" => Self::Running,
            _ => Self::Failed,
        }
    }
}

impl Check {
    fn new(name: &str, state: CheckState, source: CheckSource, url: Option<&str>) -> Self {
        Self {
            name: check_name(name),
            workflow: None,
            state,
            required: false,
            fails_on_base: false,
            url: text::one_line(url.unwrap_or_default(), 500),
            summary: String::new(),
            source,
        }
    }

    pub fn missing(name: &str) -> Self {
        Self::new(name, CheckState::Missing, CheckSource::Expected, None)
    }

    fn with_summary(mut self, parts: &[Option<&str>]) -> Self {
        if !self.state.is_ok() && !self.state.is_pending() {
            let parts: Vec<&str> = parts.iter().flatten().copied().collect();
            self.summary = text::printable(parts.join("\n\n").trim()).into_owned();
            self.summary.truncate(self.summary.floor_char_boundary(MAX_SUMMARY_BYTES));
        }
        self
    }

    /// As in "CI / test". Two workflows may each have a job of one name.
    pub fn full_name(&self) -> String {
        self.workflow.as_ref().map_or_else(|| self.name.clone(), |workflow| format!("{workflow} / {}", self.name))
    }
}

fn check_name(name: &str) -> String {
    text::one_line(name, MAX_NAME_COLUMNS)
}

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    name: Option<String>,
    workflow_id: u64,
    event: String,
    check_suite_id: Option<u64>,
    status: Option<String>,
    conclusion: Option<String>,
    html_url: Option<String>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    status: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Output,
    check_suite: Option<Suite>,
    app: Option<App>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct Suite {
    id: u64,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct CommitStatus {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl Pull {
    /// The checks of a commit in the pull request's repository.
    pub async fn checks(&self, commit: &str) -> Result<Vec<Check>> {
        // These come first: once a run has ended, all its jobs are in the later answer.
        let runs = self.items(&format!("actions/runs?head_sha={commit}&per_page=100"), ".workflow_runs[]").await;
        let runs = gh::empty_if_unavailable(runs)?;
        let [check_runs, statuses] =
            ["check-runs", "status"].map(|list| format!("commits/{commit}/{list}?per_page=100"));
        let (check_runs, statuses) =
            tokio::join!(self.items(&check_runs, ".check_runs[]"), self.items(&statuses, ".statuses[]"));
        Ok(combine(&runs, &gh::empty_if_absent(check_runs)?, &gh::empty_if_absent(statuses)?))
    }

    /// The names that the base branch's protection and rulesets require. Reading them needs no admin rights.
    pub async fn required_checks(&self) -> Result<BTreeSet<String>> {
        let branch = utf8_percent_encode(&self.base_branch, NON_ALPHANUMERIC);
        let protection = format!("branches/{branch}");
        let rules = format!("rules/branches/{branch}?per_page=100");
        let (protection, rules) = tokio::join!(
            self.items::<Vec<String>>(&protection, ".protection.required_status_checks.contexts // []"),
            self.items::<Vec<String>>(&rules, "[.[].parameters.required_status_checks[]?.context]")
        );
        let lists = gh::empty_if_unavailable(protection)?.into_iter().chain(gh::empty_if_unavailable(rules)?);
        Ok(lists.flatten().map(|name| check_name(&name)).collect())
    }

    /// What a jq filter picks from every page of one of the repository's resources.
    pub(super) async fn items<T: DeserializeOwned>(&self, path: &str, filter: &str) -> Result<Vec<T>> {
        let path = format!("repos/{}/{path}", self.repo);
        gh::read("/".as_ref(), &["api", "--hostname", &self.host, "--paginate", "--jq", filter, &path]).await
    }
}

fn combine(runs: &[WorkflowRun], check_runs: &[CheckRun], statuses: &[CommitStatus]) -> Vec<Check> {
    // A workflow that is started again for one commit leaves its cancelled or failed jobs behind.
    let is_superseded = |run: &WorkflowRun| {
        runs.iter().any(|other| other.workflow_id == run.workflow_id && other.event == run.event && other.id > run.id)
    };
    let mut checks = vec![];
    let mut job_states: HashMap<u64, Vec<CheckState>> = HashMap::new();
    for check_run in check_runs {
        let suite = check_run.check_suite.as_ref().map(|suite| suite.id);
        let run = runs.iter().find(|run| suite.is_some() && run.check_suite_id == suite);
        let mut check = check_run.to_check();
        if let Some(run) = run {
            if is_superseded(run) {
                continue;
            }
            check.workflow = run.name.as_deref().map(check_name);
            job_states.entry(run.id).or_default().push(check.state);
        }
        checks.push(check);
    }
    for run in runs.iter().filter(|run| !is_superseded(run)) {
        let state = CheckState::of(run.status.as_deref().unwrap_or_default(), run.conclusion.as_deref());
        let jobs = job_states.remove(&run.id).unwrap_or_default();
        // A job that needs another has no check run until that one ends.
        let is_told_by_a_job = jobs.iter().any(|job| if state.is_pending() { job.is_pending() } else { !job.is_ok() });
        if !state.is_ok() && !is_told_by_a_job {
            let name = run.name.as_deref().unwrap_or("workflow");
            checks.push(Check::new(name, state, CheckSource::Workflow, run.html_url.as_deref()));
        }
    }
    checks.extend(statuses.iter().map(|status| {
        let state = CheckState::of(&status.state, None);
        Check::new(&status.context, state, CheckSource::Status, status.target_url.as_deref())
            .with_summary(&[status.description.as_deref()])
    }));
    checks
}

impl CheckRun {
    fn to_check(&self) -> Check {
        let is_job = self.app.as_ref().is_some_and(|app| app.slug.as_deref() == Some("github-actions"));
        let source = if is_job { CheckSource::Job(self.id) } else { CheckSource::App(self.id) };
        let state = CheckState::of(&self.status, self.conclusion.as_deref());
        let Output { title, summary, text } = &self.output;
        Check::new(&self.name, state, source, self.html_url.as_deref())
            .with_summary(&[title, summary, text].map(Option::as_deref))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn run(id: u64, workflow: &str, status: &str, conclusion: Option<&str>) -> WorkflowRun {
        let run = json!({"id": id, "name": workflow, "workflow_id": workflow.len(), "event": "pull_request",
            "check_suite_id": id, "status": status, "conclusion": conclusion});
        from_value(run).unwrap()
    }

    fn job(suite: u64, conclusion: &str) -> CheckRun {
        let job = json!({"id": 1, "name": "test", "status": "completed", "conclusion": conclusion, "output": {},
            "check_suite": {"id": suite}});
        from_value(job).unwrap()
    }

    fn states(runs: &[WorkflowRun], jobs: &[CheckRun]) -> Vec<String> {
        combine(runs, jobs, &[]).iter().map(|check| format!("{}: {}", check.full_name(), check.state)).collect()
    }

    #[test]
    fn a_later_run_replaces_the_jobs_of_its_own_workflow_only() {
        let runs = [
            run(1, "CI", "completed", Some("cancelled")),
            run(2, "Docs", "completed", Some("failure")),
            run(3, "CI", "completed", Some("success")),
        ];
        let jobs = [job(1, "cancelled"), job(2, "failure"), job(3, "success")];
        assert_eq!(states(&runs, &jobs), ["Docs / test: failed", "CI / test: passed"]);
    }

    #[test]
    fn a_workflow_between_two_jobs_is_still_running() {
        let between = states(&[run(1, "CI", "in_progress", None)], &[job(1, "success")]);
        assert_eq!(between, ["CI / test: passed", "CI: running"]);
    }

    #[test]
    fn a_workflow_that_started_no_job_is_no_pass() {
        assert_eq!(states(&[run(1, "CI", "completed", Some("startup_failure"))], &[]), ["CI: failed"]);
        assert_eq!(states(&[run(1, "CI", "completed", Some("action_required"))], &[]), ["CI: awaiting approval"]);
    }

    #[test]
    fn an_unknown_conclusion_is_a_failure() {
        assert_eq!(states(&[], &[job(1, "exploded")]), ["test: failed"]);
    }
}
