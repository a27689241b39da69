//! One seat's part in a step: its attempts and the pauses between them.

use jiff::Timestamp;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tracing::info;

use super::watcher::Watcher;
use super::{Ask, Run, reset};
use crate::agent::{Conversation, Reply, Request, RetiredLogins};
use crate::model::{Activity, Cause, Event, Failure, Result, Step, Turn, format};

const MAX_PROMPT_MIB: usize = 32;
/// An agent that printed without end must not fill the journal.
const KEPT_OF_A_FAILURE: usize = 1 << 20;

/// An attempt that gave no answer.
struct Failed {
    failure: Failure,
    /// The agent had written or done something.
    had_worked: bool,
}

impl Failed {
    /// A turn that ran out of time in the middle of its work would do so again, and be paid for again.
    fn is_worth_retrying(&self) -> bool {
        self.failure.cause == Cause::Transient || self.failure.cause == Cause::Timeout && !self.had_worked
    }
}

/// Ends a call early, and says why.
#[derive(Clone, Default)]
pub(super) struct Cancel(watch::Sender<Option<&'static str>>);

impl Cancel {
    pub fn because(&self, reason: &'static str) {
        self.0.send_replace(Some(reason));
    }

    pub fn reason(&self) -> Option<Failure> {
        self.0.borrow().map(|reason| Failure::new(Cause::Cancelled, reason))
    }

    pub async fn happened(&self) -> Failure {
        let _ = self.0.subscribe().wait_for(Option::is_some).await;
        self.reason().expect("the wait ends only with a reason")
    }
}

impl Run {
    pub(super) async fn call(&self, step: &str, ask: &Ask, cancel: &Cancel) -> Result<()> {
        let seat = &ask.seat;
        if ask.prompt.len() > MAX_PROMPT_MIB << 20 {
            let why = format!("its prompt would pass the limit of {MAX_PROMPT_MIB} MiB");
            self.fail_unasked(step, seat, Failure::other(why));
            return Ok(());
        }
        // A message from the user does not outlast its host, and so never waits for a limit.
        let can_wait = !self.state().steps[step].step.aside;
        loop {
            let limit = self.state().seats[seat].limit.clone();
            match &limit {
                Some(_) if can_wait => self.settle_limit(seat, cancel).await,
                Some(limit) => {
                    self.fail_unasked(step, seat, limit.failure.clone());
                    return Ok(());
                }
                None => {}
            }
            let parked = self.state().seats[seat].parked.clone();
            if let Some(reason) = parked {
                let has_just_failed =
                    limit.is_some() && self.state().call(step, seat).is_some_and(|call| call.last.is_some());
                if !has_just_failed {
                    self.fail_unasked(step, seat, Failure::new(Cause::UsageLimit, format!("parked: {reason}")));
                }
                return Ok(());
            }
            let failure = match self.agent_at(seat).team {
                Some(_) => self.call_team(step, ask, cancel).await?,
                None => self.call_with_retries(step, ask, cancel).await?,
            };
            match failure {
                Some(failure) if failure.cause == Cause::UsageLimit && can_wait => {
                    self.reach_limit(seat, failure).await
                }
                Some(failure) if matches!(failure.cause, Cause::UsageLimit | Cause::RetiredLogin) => {
                    self.record(Event::Parked { seat: seat.clone(), reason: failure.to_string() });
                    return Ok(());
                }
                _ => return Ok(()),
            }
        }
    }

    pub(super) fn fail_unasked(&self, step: &str, seat: &str, failure: Failure) {
        self.end_turn(&self.agent_at(seat).id, step, seat, Reply::default(), Err(failure), 0.0);
    }

    /// Returns the failure at which it gave up, if it did.
    pub(super) async fn call_with_retries(&self, step: &str, ask: &Ask, cancel: &Cancel) -> Result<Option<Failure>> {
        let seat = &ask.seat;
        let retries = self.spec().retries;
        let mut reminder = None::<Ask>;
        for retry in 1.. {
            let runtime = self.seat_runtime(seat);
            let ask = &reminder.clone().unwrap_or_else(|| ask.clone());
            let admission = async {
                let held = runtime.conversation.lock().await;
                Ok(self.admit(step, ask).await?.then_some(held))
            };
            let admitted: Result<_> =
                tokio::select! { biased; _ = cancel.happened() => break, admitted = admission => admitted };
            let Some(mut held) = admitted? else { break };
            let failed = self.attempt(self.conversation_in(&mut held, seat, runtime.access), step, ask, cancel).await;
            // Before any await, so that whoever hears of the turn's end finds the conversation free.
            drop(held);
            self.note_subscription(step, seat).await;
            let Some(failed) = failed else { break };
            let failure = &failed.failure;
            if failure.cause == Cause::Unreadable && reminder.is_none() && retry <= retries.count {
                let complaint = self.spec().prompt("reminder", json!({"reason": failure.to_string()}))?;
                let prompt = format!("{}\n\n{complaint}", ask.prompt);
                reminder = Some(Ask { prompt: prompt.into(), ..ask.clone() });
                continue;
            }
            if !failed.is_worth_retrying() || retry > retries.count {
                return Ok(Some(failed.failure));
            }
            let pause = retries.pause_before(retry);
            let reason = format!("magui asks again in {}", format::duration(pause.as_secs_f64().ceil()));
            self.view_model.show(seat, &Activity::Retry { attempt: retry, reason });
            tokio::select! { _ = cancel.happened() => break, () = sleep(pause) => {} }
        }
        Ok(None)
    }

    async fn attempt(&self, conversation: &mut Conversation, step: &str, ask: &Ask, cancel: &Cancel) -> Option<Failed> {
        let seat = &ask.seat;
        let runtime = self.seat_runtime(&ask.seat);
        let agent = self.agent_at(&ask.seat);
        let history = runtime.history.borrow().clone();
        let watcher = Watcher::new(self, step, seat, runtime.access);
        let started = Instant::now();
        let mut reply = Reply::default();
        let turn = async {
            let files = self.files_for(&history, &ask.prompt).await?;
            conversation
                .turn(&Request::new(Step::name(step), &ask.prompt, &history, &files), &mut reply, &watcher)
                .await
        };
        let ending = tokio::select! {
            biased;
            failure = cancel.happened() => Err(failure),
            failure = watcher.out_of_time() => Err(failure),
            ending = turn => ending,
        };
        let checked = || ask.check.as_ref().map_or(Ok(()), |check| check(&reply.answer()));
        let ending = ending.and_then(|()| checked().map_err(|why| Failure::new(Cause::Unreadable, why)));
        reply.usage.cost_usd =
            agent.price.zip(reply.usage.tokens).map(|(price, tokens)| price.of(tokens)).or(reply.usage.cost_usd);
        let ending = ending.map_err(|failure| with_reset(with_unknown_message(failure, &reply), &reply));
        let retired = RetiredLogins::in_state_dir(self.state_dir());
        match &ending {
            Ok(()) => retired.remove(agent),
            Err(failure) => {
                info!(seat, step, cause = ?failure.cause, "the turn gave no answer");
                conversation.note_unfinished(&ask.prompt, &reply, failure.cause);
                if failure.cause == Cause::RetiredLogin {
                    retired.add(agent);
                }
            }
        }
        watcher.close_gates();
        let had_worked = reply.shows_work() || watcher.was_active_lately();
        self.end_turn(&agent.id, step, seat, reply, ending.clone(), started.elapsed().as_secs_f64());
        ending.err().map(|failure| Failed { failure, had_worked })
    }

    fn end_turn(&self, agent: &str, step: &str, seat: &str, reply: Reply, ending: Result<(), Failure>, seconds: f64) {
        let mut text = reply.answer();
        if ending.is_err() {
            text.truncate(text.floor_char_boundary(KEPT_OF_A_FAILURE));
            text.shrink_to_fit();
        }
        let turn = Turn {
            step: step.to_owned(),
            seat: seat.to_owned(),
            agent: agent.to_owned(),
            text,
            failure: ending.err(),
            seconds: (seconds * 1e3).round() / 1e3,
            usage: reply.usage,
            tools: reply.tools.into_calls(),
            model: reply.model,
            login: reply.login,
            subscription: reply.subscription,
            conversation: reply.conversation,
        };
        self.warn_if_cost_is_unseen(&turn);
        self.record(Event::CallEnded(turn));
    }
}

fn with_reset(failure: Failure, reply: &Reply) -> Failure {
    if failure.cause != Cause::UsageLimit {
        return failure;
    }
    Failure { resets_at: reset::time_of(&reply.subscription, &failure.message, Timestamp::now()), ..failure }
}

/// A CLI that has renamed the message that ends a turn seems to hang, or to stop before the end.
fn with_unknown_message(failure: Failure, reply: &Reply) -> Failure {
    match &reply.unknown_message {
        Some(kind) if matches!(failure.cause, Cause::Timeout | Cause::Other) => {
            let message = format!("{}; magui did not understand its message `{kind}`", failure.message);
            let remedy = "run `magui doctor` to see whether the CLI is newer than the one tested";
            Failure { message, ..failure.with_remedy(remedy) }
        }
        _ => failure,
    }
}
