//! One seat's part in a step: its attempts, their deadline, and the pauses between them.

use std::cell::RefCell;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::{Ask, Run};
use crate::agent::{Conversation, Listener, Reply, Request};
use crate::model::{Access, Activity, Cause, Choice, Event, Failure, Gate, Result, Step, Turn, format, text};

const LONGEST_PROMPT_MIB: usize = 32;
/// An agent that printed without end must not fill the journal.
const KEPT_OF_A_FAILURE: usize = 1 << 20;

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
            None if ask.prompt.len() > LONGEST_PROMPT_MIB << 20 => {
                let why = format!("its prompt would pass the limit of {LONGEST_PROMPT_MIB} MiB");
                self.fail_unasked(step, &ask.seat, Failure::other(why))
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
        let (seat, retries, mut reminder) = (&ask.seat, self.spec().retries, None::<Ask>);
        for retry in 1.. {
            let (chair, ask) = (self.chair(seat), &reminder.clone().unwrap_or_else(|| ask.clone()));
            let admission = async {
                let held = chair.conversation.lock().await;
                Ok(self.admit(step, ask).await?.then_some(held))
            };
            let admitted: Result<_> =
                tokio::select! { biased; _ = cancel.happened() => break, admitted = admission => admitted };
            let Some(mut held) = admitted? else { break };
            let Some(failure) =
                self.attempt(self.conversation_in(&mut held, seat, chair.access), step, ask, cancel).await
            else {
                break;
            };
            drop(held);
            if failure.cause == Cause::UsageLimit {
                let seat = self.state().seats[seat].seat.helps.clone().unwrap_or_else(|| seat.clone());
                self.record(Event::Parked { seat, reason: failure.message });
                break;
            }
            if failure.cause == Cause::Unreadable && reminder.is_none() && retry <= retries.count {
                let complaint = self.spec().prompt("reminder", json!({"reason": failure.to_string()}))?;
                let prompt = format!("{}\n\n{complaint}", ask.prompt);
                reminder = Some(Ask { prompt: prompt.into(), ..ask.clone() });
                continue;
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

    async fn attempt(
        &self,
        conversation: &mut Conversation,
        step: &str,
        ask: &Ask,
        cancel: &Cancel,
    ) -> Option<Failure> {
        let (seat, chair, agent) = (&ask.seat, self.chair(&ask.seat), self.agent_at(&ask.seat));
        let history = chair.history.borrow().clone();
        let request = Request { step: Step::name(step), prompt: &ask.prompt, history: &history };
        let deadline = watch::Sender::new(Some(
            Instant::now() + Duration::from_secs_f64(agent.timeout.unwrap_or(agent.silence_timeout)),
        ));
        let watcher = Watcher { run: self, seat, access: chair.access, deadline, hindrance: RefCell::default() };
        let (started, mut reply) = (Instant::now(), Reply::default());
        let ending = tokio::select! {
            biased;
            failure = cancel.happened() => Err(failure),
            () = watcher.out_of_time() => Err(watcher.timeout(agent.timeout.unwrap_or(agent.silence_timeout))),
            ending = conversation.turn(&request, &mut reply, &watcher) => ending,
        };
        let checked = || ask.check.as_ref().map_or(Ok(()), |check| check(&reply.text));
        let ending = ending.and_then(|()| checked().map_err(|why| Failure::new(Cause::Unreadable, why)));
        reply.usage.cost_usd =
            agent.price.zip(reply.usage.tokens).map(|(price, tokens)| price.of(tokens)).or(reply.usage.cost_usd);
        conversation.note_unfinished(&reply);
        self.close_questions(seat);
        self.end_turn(&agent.id, step, seat, reply, ending.clone(), started.elapsed().as_secs_f64());
        ending.err()
    }

    fn end_turn(&self, agent: &str, step: &str, seat: &str, reply: Reply, ending: Result<(), Failure>, seconds: f64) {
        let Reply { mut text, usage, tools, conversation, .. } = reply;
        if ending.is_err() {
            text.truncate(text.floor_char_boundary(KEPT_OF_A_FAILURE));
            text.shrink_to_fit();
        }
        let (step, seat, agent) = (step.to_owned(), seat.to_owned(), agent.to_owned());
        let seconds = (seconds * 1e3).round() / 1e3;
        let turn = Turn {
            step,
            seat,
            agent,
            text,
            failure: ending.err(),
            seconds,
            usage,
            tools,
            model: None,
            login: None,
            conversation,
        };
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
    /// What last held the agent up, which says more than "too slow".
    hindrance: RefCell<Option<String>>,
}

impl Watcher<'_> {
    fn timeout(&self, seconds: f64) -> Failure {
        let hindrance = self.hindrance.take();
        let remedy = hindrance.is_none().then(|| "allow more with --timeout".to_owned());
        Failure {
            remedy,
            ..Failure::new(Cause::Timeout, format!("no answer within {seconds} s{}", hindrance.unwrap_or_default()))
        }
    }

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
        let gate = Gate::new(key, question, Choice::Refuse)
            .offer(Choice::Allow, "allow once")
            .offer(Choice::Refuse, "refuse")
            .of_kind(crate::model::GateKind::Permission {
                seat: self.seat.to_owned(),
                action: text::printable(action).into_owned(),
            });
        let left = self.deadline.send_replace(None).map(|deadline| deadline - Instant::now());
        let decision = self.run.gate(gate).await;
        self.deadline.send_replace(left.map(|left| Instant::now() + left));
        decision.choice == Choice::Allow
    }
}

impl Listener for Watcher<'_> {
    fn show(&self, activity: &Activity) {
        match activity {
            Activity::Retry { reason, .. } => self.hindrance.replace(Some(format!("; it was retrying after {reason}"))),
            Activity::NeedsUser(need) => self.hindrance.replace(Some(format!("; it needed someone to {need}"))),
            Activity::Console(_) => None,
            _ => self.hindrance.take(),
        };
        self.run.board.show(self.seat, activity);
        if let Activity::Tool { call, .. } = activity {
            self.run.record(Event::Using { seat: self.seat.to_owned(), tool: call.title.clone() });
        }
    }

    /// A room's agent may speak by its helper, and some end their turn when they are refused.
    fn accepts_silence(&self, reply: &Reply) -> bool {
        self.run.helper.get().is_some() && (self.run.state().sent_in_turn || !reply.tools.is_empty())
    }

    fn permit(&self, action: String) -> LocalBoxFuture<'_, bool> {
        Box::pin(async move {
            // A seat that magui confines stays read-only, whatever anyone would allow.
            let negotiable = !self.access.is_read_only() || self.run.state().seats[self.seat].seat.unconfined;
            let allowed = self.access == Access::Bypass || negotiable && self.ask_person(&action).await;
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
