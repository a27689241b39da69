//! Asking for more of a result: at the delivery gate, and on a run that has ended.

use super::dashboard::Dashboard;
use super::editor::Purpose;
use crate::config::Action;
use crate::host::ToClient;
use crate::model::{Command, GateKind, RunState, Steer};
use crate::workflow::{conclusions, follow_up};

impl Dashboard {
    /// Whether the run has ended, and can be followed up.
    pub fn can_follow_up(&self) -> bool {
        let state = self.view_model.state();
        state.outcome.as_ref().is_some_and(|outcome| follow_up::check(&self.view_model.spec, &state, outcome).is_ok())
    }

    /// A demo's agents have no script for building.
    pub fn can_build(&self) -> bool {
        !self.view_model.spec.demo && conclusions::of(&self.view_model.spec, &self.view_model.state()).is_ok()
    }

    /// The keys for a run that has ended.
    pub fn follow_up_actions(&self) -> Vec<(Action, String)> {
        let follow_up = self.can_follow_up().then(|| (Action::Steer, "follow up".to_owned()));
        follow_up.into_iter().chain(self.can_build().then(|| (Action::Build, "build it".to_owned()))).collect()
    }

    /// Opens the box for a steer. In a race, one that asks for a change is for the result that is chosen.
    pub fn begin_steer(&mut self, action: Action) {
        let state = self.view_model.state();
        let is_of_result = is_at_delivery(&state) || !state.is_live();
        let to = match action {
            Action::SteerOne => Some(self.focused_seat()),
            _ if is_at_delivery(&state) || is_of_result && self.view_state.table.is_shown => {
                self.chosen_row(&state).and_then(|row| Some(row.diff.as_ref()?.seat.clone()))
            }
            _ => None,
        };
        let title = match (&to, is_of_result) {
            (Some(seat), true) => format!("Follow up with {}", state.label(seat)),
            (Some(seat), false) => format!("Steer {}", state.label(seat)),
            (None, true) => "Follow up".to_owned(),
            (None, false) => "Steer".to_owned(),
        };
        drop(state);
        self.open_editor(&title, Purpose::Steer { to }, "");
    }

    /// Sends steers together, so that those for a result make one follow-up. Returns whether they were sent.
    pub fn send_steers(&mut self, steers: Vec<Steer>) -> bool {
        if self.view_model.state().is_live() {
            // The workflow runs on this thread, so it sees none of them before it can see all.
            steers.into_iter().for_each(|steer| self.send(Command::Steer(steer)));
        } else if self.can_follow_up() {
            self.leaving = Some(ToClient::FollowUp(steers));
        } else {
            self.tell("The run has ended, so that was not sent.");
            return false;
        }
        true
    }
}

/// Whether a steer now asks for a change to the result.
pub fn is_at_delivery(state: &RunState) -> bool {
    state.gates.first().is_some_and(|gate| gate.kind == GateKind::Deliver && gate.steerable)
}
