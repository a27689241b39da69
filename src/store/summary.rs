//! One run, as a list shows it.

use indexmap::IndexSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git;
use crate::model::{AgentStatus, DiffSize, RunSpec, RunState, Status, Verdict};

#[derive(Clone, PartialEq, Serialize)]
pub struct RunSummary {
    pub run: String,
    pub workflow: String,
    pub status: Status,
    pub title: String,
    pub dir: String,
    pub created: Timestamp,
    pub resumable: bool,
    /// It is done, and blocking findings or failing tests remain.
    pub unresolved: bool,
    pub phase: Option<String>,
    pub cost_usd: Option<f64>,
    #[serde(flatten)]
    pub details: RunDetails,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunDetails {
    /// The name of the repository, or else of the folder.
    pub repository: String,
    pub branch: Option<String>,
    pub agents: Vec<String>,
    pub diff: Option<DiffSize>,
    pub tests: Option<Verdict>,
    pub checks: Option<Verdict>,
    /// It has ended, and left something that `magui apply` can take.
    pub has_work: bool,
    /// The user stopped it at a natural end, so people are told that it is done.
    pub concluded: bool,
    /// Its panes are open, and their agents are known to be doing nothing.
    pub idle: bool,
    /// When the usage limit that it waits for resets.
    pub waits_until: Option<Timestamp>,
    /// It has lost its host in that wait, and so will not go on by itself.
    pub needs_resume: bool,
    /// The time of its latest record.
    pub updated: Timestamp,
}

impl RunSummary {
    /// The status for people, where `status` is for scripts.
    pub fn shown_status(&self) -> Status {
        if self.details.concluded { Status::Done } else { self.status }
    }

    /// The reset that it waits for, if it does nothing else.
    pub fn awaited_reset(&self) -> Option<Timestamp> {
        if self.status == Status::Waiting { self.details.waits_until } else { None }
    }

    /// For a run whose host is gone without a last word.
    pub(super) fn abandon(&mut self) {
        self.details.needs_resume = self.details.waits_until.is_some();
        self.status = if self.details.needs_resume { Status::Waiting } else { Status::Interrupted };
    }

    /// `run` is the name of its folder.
    pub fn of(run: &str, spec: &RunSpec, state: &RunState) -> Self {
        Self {
            run: run.to_owned(),
            workflow: spec.workflow.clone(),
            status: state.status(),
            title: state.title(spec).to_owned(),
            dir: spec.dir.to_string_lossy().into_owned(),
            created: spec.created,
            resumable: state.is_resumable(),
            unresolved: state.is_unresolved(),
            phase: phase(state),
            cost_usd: state.usage.cost_usd,
            details: RunDetails::of(spec, state),
        }
    }
}

impl RunDetails {
    fn of(spec: &RunSpec, state: &RunState) -> Self {
        let (repository, branch) = match &state.facts.origin {
            Some(origin) => (origin.repository.clone(), Some(origin.branch.clone())),
            None if spec.demo => ("demo".to_owned(), None),
            None => {
                let top = git::top_of(&spec.dir).unwrap_or(&spec.dir);
                (top.file_name().unwrap_or(top.as_os_str()).to_string_lossy().into_owned(), spec.branch.clone())
            }
        };
        Self {
            repository,
            branch,
            agents: agents(spec, state),
            diff: state.facts.size,
            tests: state.facts.tests,
            checks: state.facts.checks,
            has_work: state.outcome.as_ref().is_some_and(|outcome| !outcome.deliverables.is_empty()),
            concluded: state.outcome.as_ref().is_some_and(|outcome| outcome.concluded),
            idle: is_idle(state),
            waits_until: state.waits_until(),
            needs_resume: state.waits_until().is_some() && !state.is_live(),
            updated: state.last_record.unwrap_or(spec.created),
        }
    }
}

/// Those who have a seat, which may be fewer than the roster has.
fn agents(spec: &RunSpec, state: &RunState) -> Vec<String> {
    let seated = state.agent_panelists().map(|seat| &state.seats[seat].seat.agent);
    let mut agents: IndexSet<&String> = seated.filter(|agent| spec.agent(agent).is_some()).collect();
    if agents.is_empty() && !state.free_panes {
        agents.extend(spec.roster.iter().map(|agent| &agent.id));
    }
    agents.into_iter().cloned().collect()
}

fn is_anyone(state: &RunState, status: &AgentStatus) -> bool {
    state.seats.values().any(|seat| seat.status.as_ref() == Some(status))
}

fn is_idle(state: &RunState) -> bool {
    state.status() == Status::Running
        && is_anyone(state, &AgentStatus::Idle)
        && !is_anyone(state, &AgentStatus::Working)
}

fn phase(state: &RunState) -> Option<String> {
    if is_anyone(state, &AgentStatus::Working) { Some("working".to_owned()) } else { state.phases.last().cloned() }
}
