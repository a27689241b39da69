//! `--watch`: between rounds of fixing, waiting for something to happen to the pull request.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::checks::Checks;
use super::polling::Poller;
use super::requests::{Request, open_requests};
use super::{End, FixLoop};
use crate::github::{Feedback, Pull, PullState};
use crate::model::Result;
use crate::workflow::Flow;
use crate::workflow::code::subject::Hosted;

const MAX_INTERVAL: Duration = Duration::from_secs(60);

/// The pull request when the wait ended.
#[derive(Serialize, Deserialize)]
struct News {
    state: PullState,
    /// Someone else's push, which has been fetched.
    new_head: Option<String>,
    feedback: Feedback,
    checks: Option<Checks>,
    /// As GitHub last said.
    is_conflicting: bool,
}

impl End {
    pub(super) fn of_state(state: PullState) -> Option<Self> {
        match state {
            PullState::Open => None,
            PullState::Merged => Some(Self::Merged),
            PullState::Closed => Some(Self::Closed),
        }
    }

    /// Whether a watch goes on after a round that ended so.
    fn is_watched(self) -> bool {
        !matches!(self, Self::Merged | Self::Closed | Self::NotPushed | Self::SecretFound | Self::Stopped | Self::Error)
    }
}

impl FixLoop<'_> {
    /// Fixes, waits for news and fixes again. Each round has the whole of `limit`, and the run's budget bounds them all.
    pub(super) async fn watch(&mut self, hosted: &Hosted, limit: u32) -> Result<End> {
        let worktrees = &self.subject.worktrees;
        let run = worktrees.run;
        let mut heard: HashSet<String> = self.requests.iter().map(|request| request.latest_url.clone()).collect();
        let mut is_conflicting = false;
        loop {
            let end = self.mend(limit).await?;
            if !end.is_watched() {
                return Ok(end);
            }
            self.keep_branch().await?;
            let key = format!("watch/{}", self.number);
            run.phase(&format!("watch {}", self.number), &["fix"]);
            let until = format!("magui watches {} until it is merged or closed.", hosted.pull.url);
            run.say(&key, "Watching", format!("{} {until}", self.standing(end)));
            let waiting = self.wait_for_news(hosted, &heard, is_conflicting || self.has_conflict);
            let Some(news) = run.effect(&key, waiting).await? else { return Ok(End::Stopped) };

            is_conflicting = news.is_conflicting;
            if end == End::HeadMoved {
                // The fix was not pushed, so its requests are due again.
                heard.clear();
            }
            self.take_requests(&news.feedback, &mut heard);
            if let Some(checks) = news.checks {
                self.checks = checks;
            }
            if let Some(end) = End::of_state(news.state) {
                return Ok(end);
            }
            if let Some(head) = news.new_head {
                // With no sandbox, the user agreed to run the fork's code as it was then.
                let may_follow = async { Ok(!hosted.pull.is_fork || run.has_sandbox().await) };
                if !run.effect(&format!("{key}/may-follow"), may_follow).await? {
                    return Ok(End::HeadMoved);
                }
                run.say(format!("{key}/head"), "Pushed by someone else", format!("The head is now {head:.7}."));
                self.head = head;
                self.tests = None;
                // Their push may rightly drop a job that failed.
                self.checks.list.retain(|check| check.state.is_ok());
            }
        }
    }

    /// Keeps the new requests for the fixer, and forgets those that people have closed.
    fn take_requests(&mut self, feedback: &Feedback, heard: &mut HashSet<String>) {
        let (old, new): (Vec<Request>, Vec<Request>) =
            open_requests(feedback).into_iter().partition(|request| heard.contains(&request.latest_url));
        heard.extend(new.iter().map(|request| request.latest_url.clone()));
        let is_open = |request: &Request| old.iter().any(|open| open.url == request.url);
        self.unmet.retain(is_open);
        self.left_alone.retain(is_open);
        self.requests.retain(is_open);
        self.requests.extend(new);
    }

    /// `None` if the user stops the run.
    async fn wait_for_news(
        &self,
        hosted: &Hosted,
        heard: &HashSet<String>,
        mut was_conflicting: bool,
    ) -> Result<Option<News>> {
        let run = self.subject.worktrees.run;
        let mut poller = Poller::new(run, MAX_INTERVAL);
        let mut shown = self.checks.clone();
        let required = match self.checked_pull() {
            Some(pull) => poller.ask(async || pull.required_checks().await).await?.unwrap_or_default(),
            None => BTreeSet::new(),
        };
        loop {
            let Some(news) = poller.ask(async || self.read_news(hosted, &required, was_conflicting).await).await?
            else {
                return Ok(None);
            };
            let mut is_asked = false;
            for request in open_requests(&news.feedback).iter().filter(|request| !heard.contains(&request.latest_url)) {
                is_asked |= request.has_standing;
                // A stranger must not be able to spend the user's budget.
                if !request.has_standing {
                    run.warn(format!(
                        "Left alone, since it is from neither the author nor a collaborator: {}",
                        request.url
                    ));
                }
            }
            let mut have_checks_changed = false;
            if let Some(checks) = &news.checks {
                have_checks_changed = !checks.is_pending() && checks.list != self.checks.list;
                if checks.list != shown.list {
                    self.show_checks(checks);
                    shown = checks.clone();
                }
            }
            let is_new_conflict = news.is_conflicting && !was_conflicting;
            if is_asked
                || !run.state().steering.is_empty()
                || have_checks_changed
                || is_new_conflict
                || news.new_head.is_some()
                || news.state != PullState::Open
            {
                return Ok(Some(news));
            }
            was_conflicting = news.is_conflicting;
            let flow = tokio::select! {
                flow = poller.pause(MAX_INTERVAL) => flow,
                () = run.view_model.until(|state| state.steering.first().map(drop)) => Flow::GoOn,
            };
            if flow.is_stopped() {
                return Ok(None);
            }
        }
    }

    async fn read_news(&self, hosted: &Hosted, required: &BTreeSet<String>, was_conflicting: bool) -> Result<News> {
        let pull = &hosted.pull;
        // It is read first, so that what a merge was made on is in the other answers.
        let status = pull.status().await?;
        let (feedback, checks) = tokio::try_join!(pull.feedback(), self.current_checks(pull, required))?;
        let may_have_moved = status.state == PullState::Open && status.head != self.head;
        let new_head = if may_have_moved { self.fetch_new_head(hosted).await? } else { None };
        let is_conflicting = status.mergeable.map_or(was_conflicting, |mergeable| !mergeable);
        Ok(News { state: status.state, new_head, feedback, checks, is_conflicting })
    }

    async fn current_checks(&self, pull: &Pull, required: &BTreeSet<String>) -> Result<Option<Checks>> {
        if self.checked_pull().is_none() || self.checks.commit != self.head {
            return Ok(None);
        }
        let mut checks = self.read_checks(pull, required).await?;
        self.compare_with_base(pull, &mut checks).await?;
        Ok(Some(checks))
    }

    /// The branch itself is asked, since the API's head lags behind magui's own push.
    async fn fetch_new_head(&self, Hosted { pull, head: remote, .. }: &Hosted) -> Result<Option<String>> {
        let worktrees = &self.subject.worktrees;
        let Some(remote) = remote else { return Ok(None) };
        let branch = format!("refs/heads/{}", pull.head_branch);
        let [head] = worktrees.repo().fetch(remote, [&branch], &worktrees.run.spec().id).await?;
        if head == self.head {
            return Ok(None);
        }
        worktrees.protect(&head).await?;
        Ok(Some(head))
    }
}
