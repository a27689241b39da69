//! Carrying a run on after it has its result.

use std::fs;

use super::{Place, Run};
use crate::agent::{Conversation, Exchange};
use crate::blocking::unblock;
use crate::model::{Access, Choice, Event, FollowUp, Steer, Turn};

impl Run {
    /// Takes the steers as a follow-up if the run has ended. Otherwise it leaves them.
    pub fn reopen(&self, steers: &mut Vec<Steer>) {
        let outcome = self.state().outcome.clone();
        if let Some(after) = outcome
            && !steers.is_empty()
        {
            self.record(Event::FollowedUp(FollowUp { steers: std::mem::take(steers), after }));
        }
    }

    /// Steers, and so answers the gate that the run waits at. A new host has not come back to that gate yet.
    pub fn steer_at_gate(&self, steers: Vec<Steer>) {
        if steers.is_empty() || !self.state().is_live() {
            return;
        }
        steers.into_iter().for_each(|steer| self.record(Event::Steered(steer)));
        let last = self.view_model.records().iter().rev().find_map(|record| match &record.event {
            Event::GateOpened(gate) => Some(gate.clone()),
            _ => None,
        });
        if let Some(gate) = last.filter(|gate| gate.steerable && !self.state().decisions.contains_key(&gate.key)) {
            self.record(Event::GateClosed { gate: gate.key, decision: Choice::Continue.into() });
        }
    }

    /// What each follow-up asks for, oldest first.
    pub fn follow_ups(&self) -> Vec<Vec<Steer>> {
        self.state().follow_ups.iter().map(|follow_up| follow_up.steers.clone()).collect()
    }

    /// The key for something that is done once for each result: the first, and that of each follow-up.
    pub fn result_key(&self, key: &str) -> String {
        match self.state().follow_ups.len() {
            0 => key.to_owned(),
            number => format!("{key}/follow-up-{number}"),
        }
    }

    /// Makes every seat ready for a prompt, where the steps that made the seats are not replayed.
    pub fn recall_seats(&self) {
        let seats: Vec<String> = self.state().seats.keys().cloned().collect();
        for seat in seats {
            let has_agent = self.state().seats[&seat].seat.shell.is_none();
            if has_agent && !self.seat_runtimes.borrow().contains_key(&seat) {
                self.put_seat_runtime(&seat, self.at_home(Access::ReadOnly));
            }
        }
    }

    /// Puts a seat back into the conversation in which it answered these steps, whatever it has done since.
    /// `next` is the step that it is about to be asked at, which a replay has too.
    pub async fn rejoin(&self, seat: &str, place: Place, steps: &[String], next: &str) {
        let old = self.seat_runtime(seat);
        if old.dir == place.dir && old.access == place.access {
            return;
        }
        let mut held = old.conversation.lock().await;
        if let Some(mut conversation) = held.take() {
            conversation.close().await;
        }
        let agent = self.agent_at(seat);
        let answer_at =
            |step: &String| self.state().call(step, seat)?.last.clone().filter(|turn| turn.failure.is_none());
        let mut history = vec![];
        for turn in steps.iter().take_while(|step| *step != next).filter_map(answer_at) {
            history.push(self.exchange_of(turn).await);
        }
        let is_still_in_it = self.state().seats[seat].step.as_ref().is_some_and(|step| steps.contains(step));
        let id = if is_still_in_it {
            self.state().seats[seat].conversation.clone()
        } else {
            let last = steps.iter().rev().find_map(answer_at);
            last.filter(|turn| turn.agent == agent.id).and_then(|turn| turn.conversation)
        };

        for copy in self.copies_of(seat) {
            self.put_seat_runtime(&copy, Place { access: Access::ReadOnly, ..place.clone() });
        }
        let conversation = Conversation::new(self.launch_context(seat, agent, &place), id);
        self.put_seat_runtime(seat, place);
        let runtime = self.seat_runtime(seat);
        runtime.history.replace(history);
        *runtime.conversation.lock().await = Some(conversation);
    }

    /// The journal has no prompts, so the prompt is the copy that was kept for people to read.
    async fn exchange_of(&self, Turn { step, seat, text, .. }: Turn) -> Exchange {
        let started = Event::CallStarted { step: step.clone(), seat: seat.clone() };
        let seq = self.view_model.records().iter().rfind(|record| record.event == started).map(|record| record.seq);
        let file = self.folder.prompt_file(seq.unwrap_or_default(), &step, &seat);
        let prompt = unblock(move || fs::read_to_string(file)).await.unwrap_or_else(|_| self.spec().title.clone());
        let prompt = self.prompt_as_steered(&prompt, &step, &seat);
        Exchange { step, prompt: prompt.into(), answer: text.into() }
    }
}
