//! Follows one turn: shows it, times it, and puts its questions to the user.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use futures_util::future::LocalBoxFuture;

use super::Run;
use super::clock::{LONG_TURN, Limit, TurnClock};
use super::steering::TurnSteers;
use crate::agent::{Listener, Reply, SteerSource};
use crate::model::{
    Access, Activity, AgentSpec, Cause, Choice, Event, Failure, Gate, GateKind, Question, ToolStatus, format, text,
};

pub(super) struct Watcher<'a> {
    run: &'a Run,
    seat: &'a str,
    agent: &'a AgentSpec,
    access: Access,
    clock: TurnClock,
    steers: Option<TurnSteers<'a>>,
    tools_seen: Cell<usize>,
    running_tools: RefCell<HashSet<usize>>,
    is_delegated: Cell<bool>,
    /// What last held the agent up, which says more than "too slow".
    hindrance: RefCell<Option<String>>,
}

impl<'a> Watcher<'a> {
    pub fn new(run: &'a Run, step: &'a str, seat: &'a str, access: Access) -> Self {
        let agent = run.agent_at(seat);
        Self {
            run,
            seat,
            agent,
            access,
            clock: TurnClock::new(agent.timeout, agent.silence_timeout),
            steers: run.steers_for_turn(step, seat),
            tools_seen: Cell::new(0),
            running_tools: RefCell::default(),
            is_delegated: Cell::new(false),
            hindrance: RefCell::default(),
        }
    }

    /// Returns when the turn has to end.
    pub async fn out_of_time(&self) -> Failure {
        let (message, remedy) = tokio::select! {
            limit = self.clock.limit_reached() => match limit {
                Limit::Timeout => {
                    let seconds = self.agent.timeout.unwrap_or_default();
                    (format!("no answer within {seconds} s"), "allow more with --timeout")
                }
                Limit::Silence => (
                    format!("it printed nothing new for {}", format::duration(self.agent.silence_timeout)),
                    "raise `silence_timeout`, or run `magui report` to see its last output",
                ),
            },
            never = self.pause_for_questions() => never,
            hours = self.ended_as_too_long() => (format!("it was still working after {hours} hours"), "allow more with --timeout"),
        };
        match self.hindrance.take() {
            Some(hindrance) => Failure::new(Cause::Timeout, format!("{message}; {hindrance}")),
            None => Failure::new(Cause::Timeout, message).with_remedy(remedy),
        }
    }

    /// The agent goes on working while the user is asked. Returns the hours that it has had.
    async fn ended_as_too_long(&self) -> u64 {
        let mut hours = 0;
        loop {
            self.clock.long_turn().await;
            hours += LONG_TURN.as_secs() / 3600;
            let question = format!("{} has been working on one turn for {hours} hours.", self.label());
            let gate = Gate::new(self.gate_key("long-turn"), question, Choice::Refuse)
                .of_kind(GateKind::LongTurn { seat: self.seat.to_owned() })
                .offer(Choice::Continue, "let it go on")
                .offer(Choice::Refuse, "end the turn");
            if self.run.gate(gate).await.choice != Choice::Continue {
                return hours;
            }
        }
    }

    pub fn was_active_lately(&self) -> bool {
        self.clock.was_active_lately()
    }

    /// Withdraws the questions of a turn that has ended.
    pub fn close_gates(&self) {
        let mut open = self.run.state().gates.clone();
        open.retain(|gate| gate.kind.seat() == Some(self.seat));
        for gate in open {
            self.run.record(Event::GateClosed { gate: gate.key, decision: Choice::Refuse.into() });
        }
    }

    fn label(&self) -> String {
        self.run.state().label(self.seat)
    }

    fn gate_key(&self, name: &str) -> String {
        format!("{name}/{}/{}", self.seat, self.run.next_seq())
    }

    /// Keeps the clock stopped while a person is being asked for the seat.
    async fn pause_for_questions(&self) -> ! {
        loop {
            let is_paused = self.clock.is_paused.get();
            self.run.view_model.until(|state| (state.waits_for_user(self.seat) != is_paused).then_some(())).await;
            self.clock.is_paused.set(!is_paused);
        }
    }

    fn follow_tools(&self, activity: &Activity) {
        let mut running = self.running_tools.borrow_mut();
        match activity {
            Activity::Tool { index, call } if call.status == ToolStatus::Unknown => _ = running.insert(*index),
            Activity::Tool { index, .. } => _ = running.remove(index),
            // Some agents never say that a call has ended. It has, once the model is asked again.
            Activity::Text(_) | Activity::Thinking(_) | Activity::Retry { .. } => running.clear(),
            _ => {}
        }
        self.clock.is_busy.set(!running.is_empty() || self.is_delegated.get());
    }
}

impl Listener for Watcher<'_> {
    fn show(&self, activity: &Activity) {
        match activity {
            Activity::Retry { reason, .. } => {
                _ = self.hindrance.replace(Some(format!("it was retrying after {reason}")))
            }
            Activity::NeedsUser(need) => {
                _ = self.hindrance.replace(Some(format!("it was waiting for someone to {need}")))
            }
            Activity::Console(_) | Activity::Model(_) => {}
            _ => {
                self.hindrance.take();
                self.heard();
            }
        }
        self.follow_tools(activity);
        self.run.view_model.show(self.seat, activity);
        if let Activity::Tool { index, call } = activity
            && *index >= self.tools_seen.get()
        {
            self.tools_seen.set(index + 1);
            self.run.record(Event::Using { seat: self.seat.to_owned(), tool: call.title.clone() });
        }
    }

    /// A CLI that only retries, or only redraws a dialog, is getting nowhere.
    fn heard(&self) {
        if self.hindrance.borrow().is_none() {
            self.clock.heard.set(true);
        }
    }

    fn delegated(&self) {
        self.is_delegated.set(true);
        self.clock.is_busy.set(true);
    }

    /// A room's agent may speak by its helper, and some end their turn when they are refused.
    fn accepts_silence(&self, reply: &Reply) -> bool {
        self.run.helper.get().is_some() && (self.run.state().sent_in_turn || !reply.tools.is_empty())
    }

    fn steers(&self) -> Option<&dyn SteerSource> {
        self.steers.as_ref().map(|steers| steers as _)
    }

    fn warn(&self, warning: &str) {
        self.run.warn(format!("{} {warning}.", self.label()));
    }

    fn permit(&self, action: String) -> LocalBoxFuture<'_, bool> {
        Box::pin(async move {
            // A seat that magui confines stays read-only, whatever anyone would allow.
            let negotiable = !self.access.is_read_only() || self.run.state().seats[self.seat].seat.unconfined;
            if self.access == Access::Bypass {
                return true;
            }
            if !negotiable {
                self.run.warn_of_refusal(self.seat, &action);
            }
            negotiable && self.run.ask_permission(self.seat, &action).await
        })
    }

    fn ask(&self, question: Question) -> LocalBoxFuture<'_, Option<String>> {
        Box::pin(async move {
            let asked = text::printable(&question.text).into_owned();
            let gate = Gate::new(self.gate_key("question"), format!("{} asks: {asked}", self.label()), Choice::Refuse)
                .of_kind(GateKind::Question { seat: self.seat.to_owned(), question })
                .offer(Choice::Answer, "answer")
                .offer(Choice::Refuse, "skip");
            let decision = self.run.gate(gate).await;
            if decision.choice == Choice::Answer && decision.text.is_some() {
                return decision.text;
            }
            self.run.warn(format!("{} asked, and got no answer: {}", self.label(), text::one_line(&asked, 200)));
            None
        })
    }
}
