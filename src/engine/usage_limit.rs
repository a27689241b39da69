//! What a seat does at a usage limit: it is parked, waits for the reset, or goes to another agent.

use futures_util::future::{OptionFuture, join_all};
use jiff::{SignedDuration, Timestamp};

use super::call::Cancel;
use super::{Run, reset};
use crate::agent::{self, Subscriptions};
use crate::blocking::unblock;
use crate::model::{AgentSpec, Choice, Event, Failure, Gate, GateKind, Note, OnLimit, Turn, UsageLimit, format};

/// A process that was busy when the wait began is looked at again this often.
const RELEASE_INTERVAL: SignedDuration = SignedDuration::from_mins(1);

enum Response<'a> {
    Park,
    HandOver(&'a AgentSpec),
    Wait(Timestamp),
    /// The user is asked whether to wait until then.
    Ask(Timestamp),
}

impl Run {
    /// After a turn, warns of a subscription that is running out, and keeps its figures for other runs.
    pub(super) async fn note_subscription(&self, step: &str, seat: &str) {
        let facts =
            |turn: &Turn| Some((self.spec().agent(&turn.agent)?, turn.subscription.clone(), turn.failure.is_none()));
        let latest = self.state().call(step, seat).and_then(|call| facts(call.last.as_ref()?));
        let Some((agent, reported, has_answered)) = latest else { return };
        let login = agent.login_name();
        for window in reported.0.iter().filter(|_| has_answered) {
            if let Some(mark) = window.mark() {
                let key = format!("subscription/{login}/{}/{mark}", window.name());
                self.note(key, Note::Warning(format!("{login} {window}.")));
            }
        }
        if agent.cli().is_some() {
            let subscriptions = Subscriptions::in_state_dir(self.state_dir());
            let agent = agent.clone();
            unblock(move || subscriptions.update(&agent, &reported, has_answered)).await;
        }
    }

    pub(super) async fn reach_limit(&self, seat: &str, failure: Failure) {
        let holder = self.agent_at(seat);
        let stand_in = self.stand_in_for(holder).await;
        // The user may have been quicker, or a call of the same seat in another step.
        if self.agent_at(seat).id == holder.id && self.state().seats[seat].limit.is_none() {
            let gate = format!("usage-limit/{}", self.next_seq());
            self.record(Event::LimitReached(UsageLimit { seat: seat.to_owned(), gate, failure, stand_in }));
        }
    }

    /// An agent of the run with another login that is not known to be spent. One that magui confines comes first.
    async fn stand_in_for(&self, holder: &AgentSpec) -> Option<String> {
        let mut others: Vec<AgentSpec> = self.spec().agents().cloned().collect();
        others.retain(|other| other.login_name() != holder.login_name() && !self.is_unusable(other));
        let subscriptions = Subscriptions::in_state_dir(self.state_dir());
        let choose = move || {
            others.retain(|other| subscriptions.fullest(other).is_none_or(|window| !window.is_spent()));
            others.into_iter().min_by_key(|other| !agent::is_confined(other)).map(|other| other.id)
        };
        unblock(choose).await
    }

    /// Whether its login has failed in this run, in a way that still holds.
    fn is_unusable(&self, agent: &AgentSpec) -> bool {
        self.state().lasting_failures.iter().any(|(id, failure)| {
            let has_same_login = self.spec().agent(id).is_some_and(|failed| failed.login_name() == agent.login_name());
            has_same_login && failure.resets_at.is_none_or(|reset| reset > Timestamp::now())
        })
    }

    /// Returns once no limit holds the seat up. It is then parked, or ready to be asked.
    pub(super) async fn settle_limit(&self, seat: &str, cancel: &Cancel) {
        let mut records = self.view_model.watch_records();
        let current = || self.state().seats[seat].limit.clone();
        while let Some(limit) = current() {
            let response = if cancel.reason().is_some() { Response::Park } else { self.response_to(&limit) };
            if !matches!(response, Response::Ask(_)) {
                self.withdraw_question(&limit);
            }
            let mut wakes_at = None;
            match response {
                Response::Park => {
                    return self.record(Event::Parked { seat: seat.to_owned(), reason: limit.failure.to_string() });
                }
                Response::HandOver(agent) => {
                    let label = self.state().label(seat);
                    let why = format!("{label} reached its usage limit, so {} takes the seat.", agent.name);
                    return self.hand_over(&limit.gate, seat, agent, why);
                }
                Response::Wait(until) if until <= Timestamp::now() => {
                    return self.record(Event::Unparked { seat: seat.to_owned() });
                }
                Response::Wait(until) => {
                    if self.state().seats[seat].waits_until.is_none() {
                        self.record(Event::AwaitingReset { seat: seat.to_owned(), until });
                        self.sync().await;
                    }
                    self.release_idle_processes().await;
                    wakes_at = Some(until.min(Timestamp::now() + RELEASE_INTERVAL));
                }
                Response::Ask(until) => self.ask_about(&limit, until),
            }
            tokio::select! {
                _ = records.changed() => {}
                _ = cancel.happened() => {}
                Some(()) = OptionFuture::from(wakes_at.map(|time| reset::sleep_until(time, Timestamp::now))) => {}
            }
        }
    }

    fn response_to(&self, limit: &UsageLimit) -> Response<'_> {
        let state = self.state();
        let reset = limit.failure.resets_at;
        let chosen = state.decisions.get(&limit.gate).map(|decision| match decision.choice {
            Choice::Continue => OnLimit::Wait,
            Choice::HandOver => OnLimit::HandOver,
            _ => OnLimit::Park,
        });
        let begun = state.seats[&limit.seat].waits_until.map(|_| OnLimit::Wait);
        // A caller on another machine must not hold one of the server's places for hours.
        let can_ask = state.attended && !self.spec().served;
        let response = match state.budget.on_limit.or(chosen).or(begun) {
            _ if state.stops > 0 => None,
            Some(OnLimit::Park) => None,
            Some(OnLimit::Wait) => reset.map(Response::Wait),
            Some(OnLimit::HandOver) => self.stand_in(limit).map(Response::HandOver),
            None if can_ask => reset.map(Response::Ask),
            None => None,
        };
        response.unwrap_or(Response::Park)
    }

    fn stand_in(&self, limit: &UsageLimit) -> Option<&AgentSpec> {
        self.spec().agent(limit.stand_in.as_ref()?)
    }

    fn is_asking_about(&self, limit: &UsageLimit) -> bool {
        self.state().gates.iter().any(|gate| gate.key == limit.gate)
    }

    fn ask_about(&self, limit: &UsageLimit, until: Timestamp) {
        if self.is_asking_about(limit) {
            return;
        }
        let label = self.state().label(&limit.seat);
        let question =
            format!("{label} has reached its usage limit, which resets on {}.", format::date_and_time(until));
        let mut gate = Gate::new(&limit.gate, question, Choice::Refuse)
            .of_kind(GateKind::UsageLimit { seat: limit.seat.clone() })
            .offer(Choice::Continue, "wait for the reset");
        if let Some(agent) = self.stand_in(limit) {
            gate = gate.offer(Choice::HandOver, format!("hand over to {}", agent.name));
        }
        self.record(Event::GateOpened(gate.offer(Choice::Refuse, "park the seat")));
    }

    pub(super) fn withdraw_question(&self, limit: &UsageLimit) {
        if self.is_asking_about(limit) {
            self.record(Event::GateClosed { gate: limit.gate.clone(), decision: Choice::Refuse.into() });
        }
    }

    /// Once the whole run only waits, it needs no agent and no sandbox. Each starts again when it is next used.
    async fn release_idle_processes(&self) {
        if !self.state().only_waits_for_reset() {
            return;
        }
        let runtimes: Vec<_> = self.seat_runtimes.borrow().values().cloned().collect();
        let closing = runtimes.iter().map(async |runtime| {
            // The user may have taken the seat over.
            if let Ok(mut held) = runtime.conversation.try_lock()
                && let Some(conversation) = &mut *held
            {
                conversation.close().await;
            }
        });
        join_all(closing).await;
        self.close_idle_sandboxes().await;
    }
}
