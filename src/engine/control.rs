//! What a person's commands do to a run.

use super::Run;
use crate::model::{Choice, Command, Decision, Event, Steer};

impl Run {
    /// A command that no longer applies, because another viewer was quicker, does nothing.
    pub fn handle_command(&self, command: Command) {
        if !self.state().is_live() {
            return;
        }
        match command {
            Command::Decide { gate, decision } => self.decide(gate, decision),
            Command::Steer(steer) => self.steer(steer),
            Command::Stop if !self.state().stop_pending => self.record(Event::StopRequested),
            Command::Grant(access) => self.record(Event::Granted(access)),
            Command::Retry { seat } => self.retry_after(&seat, || self.unpark(&seat)),
            Command::HandOver { seat, agent } => {
                let is_seated = self.state().seats.contains_key(&seat);
                if is_seated && let Some(agent) = self.spec().agent(&agent) {
                    self.retry_after(&seat, || self.record_seat(&seat, agent, None));
                }
            }
            Command::Adopt { attended, budget } => {
                let budget = budget.or(self.state().budget);
                self.record(Event::Terms { attended, budget });
            }
            // The host ends the workflow itself.
            Command::Stop | Command::Interrupt => {}
            other => _ = self.commands.send(other),
        }
    }

    fn decide(&self, key: String, decision: Decision) {
        let offered = self.state().gates.iter().any(|gate| gate.key == key && gate.label(decision.choice).is_some());
        if offered {
            self.record(Event::GateClosed { gate: key, decision });
        }
    }

    fn steer(&self, steer: Steer) {
        self.record(Event::Steered(steer));
        let gate = self.state().gates.iter().find(|gate| gate.steerable).map(|gate| gate.key.clone());
        if let Some(gate) = gate {
            // Also where no key continues, as before a push.
            self.record(Event::GateClosed { gate, decision: Choice::Continue.into() });
        }
    }

    fn unpark(&self, seat: &str) {
        if self.state().seats.get(seat).is_some_and(|state| state.parked.is_some() || state.limit.is_some()) {
            self.record(Event::Unparked { seat: seat.to_owned() });
        }
    }

    /// Has a seat asked again, after a change that frees it.
    fn retry_after(&self, seat: &str, change: impl FnOnce()) {
        let limit = self.state().seats.get(seat).and_then(|state| state.limit.clone());
        change();
        match limit {
            // A call that a limit holds up goes on by itself.
            Some(limit) => self.withdraw_question(&limit),
            None => _ = self.commands.send(Command::Retry { seat: seat.to_owned() }),
        }
    }
}
