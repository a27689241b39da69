//! Which keys work now. The footer lists these, and a key that is not among them does nothing.

use super::dashboard::Dashboard;
use crate::config::Action;
use crate::model::{Choice, RunState, Seat, StepState};

pub fn action_for(choice: Choice) -> Action {
    match choice {
        Choice::Continue | Choice::Finish => Action::Continue,
        Choice::Edit => Action::Edit,
        Choice::Redo => Action::Retry,
        Choice::Allow => Action::Allow,
        Choice::Refuse => Action::Refuse,
        Choice::Stop => Action::Stop,
    }
}

impl Dashboard {
    /// Each action on the run with the words for it, the most useful first.
    pub fn offers(&self) -> Vec<(Action, String)> {
        let state = self.board.state();
        if !state.is_live() {
            return vec![];
        }
        let gate = state.gates.first();
        let mut offers: Vec<(Action, String)> = gate
            .iter()
            .flat_map(|gate| &gate.offers)
            .map(|(choice, label)| (action_for(*choice), label.clone()))
            .collect();
        let mut offer = |action, label: &str, when: bool| {
            if when && offers.iter().all(|(offered, _)| *offered != action) {
                let place = if action == Action::Steer { offers.len().min(1) } else { offers.len() };
                offers.insert(place, (action, label.to_owned()));
            }
        };
        let steerable = !state.upcoming.is_empty();
        let troubled = self.troubled_seat(&state);
        let number = |seat: &String| {
            state
                .panelists()
                .position(|panelist| panelist.seat.id == *seat)
                .map_or("moderator".to_owned(), |index| (index + 1).to_string())
        };
        offer(Action::Steer, "steer", steerable);
        offer(Action::Stop, if steerable { "stop" } else { "stop now" }, true);
        offer(Action::GoOn, "go on", state.open_steps().any(StepState::can_close));
        offer(
            Action::Retry,
            &format!("retry {}", troubled.as_ref().map(number).unwrap_or_default()),
            troubled.is_some(),
        );
        let failed = troubled
            .as_ref()
            .is_some_and(|seat| state.latest_call(seat).is_some_and(|call| call.running_since.is_none()));
        offer(
            Action::HandOver,
            "hand over",
            troubled.as_ref().is_some_and(|seat| !self.stand_ins(seat).is_empty()) && (failed || self.chosen.is_some()),
        );
        offer(
            Action::SteerOne,
            &format!("steer {}", number(&self.focus())),
            steerable && self.focus() != Seat::MODERATOR,
        );
        offers
    }

    /// The seat that a retry or a hand-over is for: the focused one if it needs it, else a failed one, else a slow one.
    pub fn troubled_seat(&self, state: &RunState) -> Option<String> {
        let unanswered = state.open_steps().flat_map(|step| step.step.seats.iter().filter(|seat| !step.answered(seat)));
        let parked = state
            .seats
            .values()
            .filter(|seat| seat.parked.is_some() && seat.seat.helps.is_none())
            .map(|seat| &seat.seat.id);
        let running = |seat: &str| state.latest_call(seat).is_some_and(|call| call.running_since.is_some());
        unanswered.chain(parked).min_by_key(|seat| (self.chosen.as_ref() != Some(*seat), running(seat))).cloned()
    }

    /// The ids and names of the other agents that could take a seat.
    pub fn stand_ins(&self, seat: &str) -> Vec<(String, String)> {
        let state = self.board.state();
        let mut others: Vec<(String, String)> = vec![];
        for agent in self
            .board
            .spec
            .agents()
            .filter(|agent| state.seats.get(seat).is_some_and(|held| held.seat.agent != agent.id))
        {
            if others.iter().all(|(id, _)| *id != agent.id) {
                others.push((agent.id.clone(), agent.name.clone()));
            }
        }
        others
    }
}
