//! One seat's part in a step: its attempts, their deadline, and the pauses between them.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::{Ask, Run};
use crate::agent::{Listener, Reply, Request};
use crate::model::{Access, Activity, Cause, Choice, Event, Failure, Gate, Result, Turn, format, text};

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
        let parked = self.state().seats[&ask.seat].parked.clone();
        match parked {
            Some(reason) => {
                self.fail_unasked(step, &ask.seat, Failure::new(Cause::UsageLimit, format!("parked: {reason}")))
            }
            None if self.agent_at(&ask.seat).team.is_some() => self.call_team(step, ask, cancel).await?,
            None => self.call_with_retries(step, ask, cancel).await?,
        }
        Ok(())
    }

    pub(super) fn fail_unasked(&self, step: &str, seat: &str, failure: Failure) {
        self.end_turn(&self.agent_at(seat).id, step, seat, Reply::default(), Err(failure), 0.0);
    }

    pub(super) async fn call_with_retries(&self, step: &str, ask: &Ask, cancel: &Cancel) -> Result<()> {
        let seat = &ask.seat;
        let retries = self.spec().retries;
        for retry in 1.. {
            let admitted = tokio::select! { biased; _ = cancel.happened() => false, admitted = self.admit(step, ask) => admitted? };
            let Some(failure) = (if admitted { self.attempt(step, ask, cancel).await } else { None }) else { break };
            if failure.cause == Cause::UsageLimit {
                let seat = self.state().seats[seat].seat.helps.clone().unwrap_or_else(|| seat.clone());
                self.record(Event::Parked { seat, reason: failure.message });
                break;
            }
            if !failure.cause.is_worth_retrying() || retry > retries.count {
                break;
            }
            let pause = retries.pause_before(retry);
            let reason = format!("magui asks again in {}", format::duration(pause.as_secs_f64().ceil()));
            self.board.show(seat, &Activity::Retry { attempt: retry, reason });
            tokio::select! { _ = cancel.happened() => break, () = sleep(pause) => {} }
        }
        Ok(())
    }

    async fn attempt(&self, step: &str, ask: &Ask, cancel: &Cancel) -> Option<Failure> {
        let (seat, chair) = (&ask.seat, self.chair(&ask.seat));
        let agent = self.agent_at(seat);
        let mut held = chair.conversation.lock().await;
        held.take_if(|conversation| conversation.site().agent.id != agent.id);
        let conversation = held.get_or_insert_with(|| self.new_conversation(seat, chair.access));

        let history = chair.history.borrow().clone();
        let request = Request { step, prompt: &ask.prompt, history: &history };
        let deadline = watch::Sender::new(Some(Instant::now() + Duration::from_secs_f64(agent.timeout)));
        let watcher = Watcher { run: self, seat, access: chair.access, deadline };
        let (started, mut reply) = (Instant::now(), Reply::default());
        let ending = tokio::select! {
            biased;
            failure = cancel.happened() => Err(failure),
            () = watcher.out_of_time() => Err(Failure {
                remedy: Some("allow more with --timeout".to_owned()),
                ..Failure::new(Cause::Timeout, format!("no answer within {} s", agent.timeout))
            }),
            ending = conversation.turn(&request, &mut reply, &watcher) => ending,
        };
        reply.usage.cost_usd =
            agent.price.zip(reply.usage.tokens).map(|(price, tokens)| price.of(tokens)).or(reply.usage.cost_usd);
        self.close_questions(seat);
        self.end_turn(&agent.id, step, seat, reply, ending.clone(), started.elapsed().as_secs_f64());
        ending.err()
    }

    fn end_turn(&self, agent: &str, step: &str, seat: &str, reply: Reply, ending: Result<(), Failure>, seconds: f64) {
        let Reply { text, usage, tools, conversation, .. } = reply;
        let (step, seat, agent) = (step.to_owned(), seat.to_owned(), agent.to_owned());
        let seconds = (seconds * 1e3).round() / 1e3;
        let turn = Turn { step, seat, agent, text, failure: ending.err(), seconds, usage, tools, conversation };
        self.warn_if_cost_is_unseen(&turn);
        self.record(Event::CallEnded(turn));
    }

    /// Withdraws a request for permission whose turn has ended.
    fn close_questions(&self, seat: &str) {
        let open = self
            .state()
            .gates
            .iter()
            .find(|gate| gate.key.starts_with(&permission_key(seat)))
            .map(|gate| gate.key.clone());
        if let Some(gate) = open {
            self.record(Event::GateClosed { gate, decision: Choice::Refuse.into() });
        }
    }
}

fn permission_key(seat: &str) -> String {
    format!("permission/{seat}/")
}

struct Watcher<'a> {
    run: &'a Run,
    seat: &'a str,
    access: Access,
    /// `None` while a person is being asked: that time is not the agent's.
    deadline: watch::Sender<Option<Instant>>,
}

impl Watcher<'_> {
    async fn out_of_time(&self) {
        let mut changes = self.deadline.subscribe();
        loop {
            let deadline = *changes.borrow_and_update();
            tokio::select! {
                _ = changes.changed() => {}
                () = tokio::time::sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => return,
            }
        }
    }

    async fn ask_person(&self, action: &str) -> bool {
        let key = format!("{}{}", permission_key(self.seat), self.run.next_seq());
        let question = format!("{} asks to: {}", self.run.state().label(self.seat), text::printable(action));
        let gate =
            Gate::new(key, question, Choice::Refuse).offer(Choice::Allow, "allow once").offer(Choice::Refuse, "refuse");
        let left = self.deadline.send_replace(None).map(|deadline| deadline - Instant::now());
        let decision = self.run.gate(gate).await;
        self.deadline.send_replace(left.map(|left| Instant::now() + left));
        decision.choice == Choice::Allow
    }
}

impl Listener for Watcher<'_> {
    fn show(&self, activity: &Activity) {
        self.run.board.show(self.seat, activity);
    }

    fn permit(&self, action: String) -> LocalBoxFuture<'_, bool> {
        Box::pin(async move {
            // A seat that magui confines stays read-only, whatever anyone would allow.
            let negotiable = self.access == Access::Edit || self.run.state().seats[self.seat].seat.unconfined;
            let allowed = negotiable && self.ask_person(&action).await;
            if !allowed {
                self.run.warn(format!(
                    "{} was refused: {}",
                    self.run.state().label(self.seat),
                    text::one_line(&action, 200)
                ));
            }
            allowed
        })
    }
}
