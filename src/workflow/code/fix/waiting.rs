//! Waiting for the checks of the pull request's head, and showing them meanwhile.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::checks::Checks;
use super::polling::Poller;
use super::{End, FixLoop};
use crate::github::{Check, CheckSource, CheckState, Pull, PullState};
use crate::model::{Error, Fact, Miss, Note, Result};

const MAX_INTERVAL: Duration = Duration::from_secs(15);
/// How long a check that is expected may take to appear, once nothing else happens.
const START_TIMEOUT: Duration = Duration::from_secs(90);

#[derive(Serialize, Deserialize)]
struct Waited {
    checks: Checks,
    state: PullState,
    stopped: bool,
}

impl FixLoop<'_> {
    /// The pull request, if its checks are read at all.
    pub(super) fn checked_pull(&self) -> Option<&Pull> {
        self.checks_timeout?;
        self.subject.hosted.as_ref().map(|hosted| &hosted.pull)
    }

    /// Whether GitHub has the commit that was last reviewed.
    fn is_head_on_github(&self) -> bool {
        self.iterations.last().is_none_or(|last| last.pushed || last.commit.as_ref() != Some(&self.head))
    }

    /// `since` is when the checks could have begun. `Some` if the loop is to end.
    pub(super) async fn wait_for_checks(&mut self, number: u32, since: Instant) -> Result<Option<End>> {
        let Some(pull) = self.checked_pull() else { return Ok(None) };
        let key = format!("checks/{number}");
        let run = self.subject.worktrees.run;
        if !self.is_head_on_github() || self.has_chosen(number) && !run.state().effects.contains_key(&key) {
            return Ok(None);
        }
        let unread = |error: Error| {
            let next = format!(
                "`magui resume {}` tries again, and a run with --no-checks does not wait for checks",
                run.spec().id
            );
            let hint = error.hint.as_ref().map_or(next.clone(), |hint| format!("{hint}; {next}"));
            Error::failed(format!("cannot read the checks of {}: {error}", pull.url)).hint(hint)
        };
        let Waited { checks, state, stopped } =
            run.effect(&key, self.poll_checks(pull, number, since)).await.map_err(unread)?;
        if !checks.is_green() {
            run.miss(&phase(number), if checks.is_red() { Miss::Failed } else { Miss::Skipped });
        }
        self.checks = checks;
        if stopped {
            return Ok(Some(End::Stopped));
        }
        self.judge_fixed_checks();
        if self.pushes && state != PullState::Open {
            return Ok(End::of_state(state));
        }
        // A push cancels the checks of the commit before it.
        let has_moved = !self.checks.is_green() && self.has_head_moved(&format!("{key}/head")).await?;
        Ok(has_moved.then_some(End::HeadMoved))
    }

    async fn poll_checks(&self, pull: &Pull, number: u32, since: Instant) -> Result<Waited> {
        let run = self.subject.worktrees.run;
        // A watch has waited for this commit before, and a check that is stuck must not hold up each new comment.
        let timeout = if self.checks.commit == self.head { None } else { self.checks_timeout };
        let deadline = Instant::now() + timeout.unwrap_or_default();
        let required = pull.required_checks().await?;
        let awaits_workflows = self.checks.commit.is_empty() && self.has_workflows().await;
        let mut poller = Poller::new(run, MAX_INTERVAL);
        let mut last_change = since;
        let mut seen: Option<Checks> = None;
        let mut state = PullState::Open;
        let read = async || tokio::try_join!(pull.status(), self.read_checks(pull, &required));
        let stopped = loop {
            let Some((status, checks)) = poller.ask(&read).await? else { break true };
            state = status.state;
            let is_complete = self.have_all_started(&checks, awaits_workflows);
            if seen.as_ref() != Some(&checks) {
                if seen.is_some() {
                    last_change = Instant::now();
                }
                if !is_complete || !checks.list.is_empty() {
                    run.phase(&phase(number), &["fix", "test"]);
                    self.show_checks(&checks);
                }
            }
            let is_settled = !checks.is_pending() && (is_complete || last_change.elapsed() > START_TIMEOUT);
            seen = Some(checks);
            let left = deadline.saturating_duration_since(Instant::now());
            if is_settled || left.is_zero() || state != PullState::Open {
                break false;
            }
            if poller.pause(left).await.is_stopped() {
                break true;
            }
        };
        let mut checks = seen.unwrap_or_default();
        if !stopped && self.compare_with_base(pull, &mut checks).await? {
            self.show_checks(&checks);
        }
        Ok(Waited { checks, state, stopped })
    }

    pub(super) async fn read_checks(&self, pull: &Pull, required: &BTreeSet<String>) -> Result<Checks> {
        Ok(Checks::new(&self.head, pull.checks(&self.head).await?, required, &self.checks))
    }

    async fn has_workflows(&self) -> bool {
        !self.subject.worktrees.repo().names_in(&self.head, ".github/workflows".as_ref()).await.is_empty()
    }

    /// Just after a push GitHub lists few checks or none, which must not be taken for a pass.
    fn have_all_started(&self, checks: &Checks, awaits_workflows: bool) -> bool {
        let is_listed = |earlier: &Check| checks.list.iter().any(|check| check.name == earlier.name);
        let is_of_actions = |check: &Check| matches!(check.source, CheckSource::Job(_) | CheckSource::Workflow);
        checks.list.iter().all(|check| check.state != CheckState::Missing)
            && self.checks.list.iter().filter(|earlier| earlier.source != CheckSource::Workflow).all(is_listed)
            && (!awaits_workflows || checks.list.iter().any(is_of_actions))
    }

    /// Marks the failed checks that fail on the base too, and returns whether there are any.
    pub(super) async fn compare_with_base(&self, pull: &Pull, checks: &mut Checks) -> Result<bool> {
        let mut undecided: Vec<&mut Check> =
            checks.list.iter_mut().filter(|check| check.state == CheckState::Failed).collect();
        // The newest commit's own checks may still be running.
        for commit in self.base.tip.iter().chain([&self.base.fork_point]) {
            if undecided.is_empty() {
                break;
            }
            let on_base = pull.checks(commit).await?;
            undecided.retain_mut(|check| {
                let same = on_base.iter().filter(|other| other.full_name() == check.full_name());
                let state = same.map(|other| other.state).min();
                check.fails_on_base = state == Some(CheckState::Failed);
                !matches!(state, Some(CheckState::Failed | CheckState::Passed))
            });
        }
        Ok(checks.list.iter().any(|check| check.fails_on_base))
    }

    /// The line is for those who follow the run as text, and the table is for the dashboard.
    pub(super) fn show_checks(&self, checks: &Checks) {
        let run = self.subject.worktrees.run;
        let key = format!("checks/shown/{}", run.view_model.records().len());
        let title = format!("Checks of {:.7}", checks.commit);
        run.fact(&key, Fact::Checks(checks.verdict()));
        if checks.list.is_empty() {
            return run.say(key, title, "Waiting for them to start.");
        }
        run.say(&key, title, format!("{}.", checks.counts()));
        run.note(format!("{key}/table"), Note::Table(checks.table()));
    }
}

fn phase(number: u32) -> String {
    if number == 1 { "checks".to_owned() } else { format!("checks {number}") }
}
