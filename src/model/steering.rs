//! Steers that reach an agent while its turn goes on.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{RunState, Steer};

/// An agent has taken steers into the turn that it is on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SteersGiven {
    pub step: String,
    pub seat: String,
    /// Their places among all the steers of the run.
    pub numbers: Vec<usize>,
    /// What it had said in this turn until then. That may break off anywhere, and is no part of its answer.
    pub said_before: String,
}

/// Where a steer stands that a working agent does not have yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum SteerStatus {
    /// The agent gets it in this turn.
    Sent,
    /// It waits for a later step.
    Queued,
}

impl RunState {
    /// Whether a steer could still reach an agent.
    pub fn takes_steers(&self) -> bool {
        !self.upcoming.is_empty() || self.open_steps().any(|open| open.step.steerable)
    }

    /// The steers for a seat that its prompt at this step was written without, each with its number.
    pub fn steers_since_prompt(&self, step: &str, seat: &str) -> impl Iterator<Item = (usize, &Steer)> {
        let in_prompt = self.steers_at.get(step).copied().unwrap_or(self.steers.len());
        self.steers.iter().enumerate().skip(in_prompt).filter(move |(_, steer)| steer.is_for(seat))
    }

    /// `None` unless the seat is in a turn, and lacks a steer that is for it.
    pub fn steer_status(&self, seat: &str) -> Option<SteerStatus> {
        let step = self.seats.get(seat)?.step.as_ref()?;
        let call = self.call(step, seat).filter(|call| call.running_since.is_some())?;
        let new = self.steers_since_prompt(step, seat);
        let (_, latest) = new.filter(|(number, steer)| steer.is_due_to(seat) && !call.was_given(*number)).last()?;
        Some(if call.takes_steers && !latest.has_files() { SteerStatus::Sent } else { SteerStatus::Queued })
    }

    /// The steers that a seat took into its latest turn at a step, each with the time.
    pub fn steers_given(&self, step: &str, seat: &str) -> impl Iterator<Item = (Timestamp, &Steer)> {
        let given = self.call(step, seat).into_iter().flat_map(|call| &call.steers);
        given.flat_map(|(at, given)| self.steers_of(given).map(|steer| (*at, steer)))
    }

    pub fn steers_of(&self, given: &SteersGiven) -> impl Iterator<Item = &Steer> {
        given.numbers.iter().filter_map(|&number| self.steers.get(number))
    }

    /// The steers that no step has taken, and that no agent has answered in mid-turn.
    pub fn waiting_steers(&self) -> impl Iterator<Item = &Steer> {
        self.steering.iter().filter(|steer| steer.heard_by.is_empty())
    }

    /// A steer counts as heard only once its turn has an answer. Otherwise it stays due, so that it is never lost.
    pub(super) fn mark_steers_heard(&mut self, step: &str, seat: &str) {
        let given = self.call(step, seat).into_iter().flat_map(|call| &call.steers);
        let numbers: Vec<usize> = given.flat_map(|(_, given)| given.numbers.clone()).collect();
        let taken = self.steers.len() - self.steering.len();
        for number in numbers {
            let waiting = number.checked_sub(taken).and_then(|index| self.steering.get_mut(index));
            for steer in waiting.into_iter().chain(self.steers.get_mut(number)) {
                steer.heard_by.push(seat.to_owned());
            }
        }
    }
}
