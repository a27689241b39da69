//! Which keys work now. The footer lists these, and a key for the run that is not among them does nothing.

use super::dashboard::Dashboard;
use super::follow_up::is_at_delivery;
use crate::agent;
use crate::config::Action;
use crate::model::{Choice, RunState, Seat, StepState};
use crate::view_model::Doing;

pub fn action_for(choice: Choice) -> Action {
    match choice {
        Choice::Continue | Choice::Finish => Action::Continue,
        Choice::Edit | Choice::Answer => Action::Edit,
        Choice::Redo => Action::Retry,
        Choice::Allow => Action::Allow,
        Choice::AllowForRun => Action::AllowForRun,
        Choice::AllowForProject => Action::AllowForProject,
        Choice::PullRequest => Action::PullRequest,
        Choice::HandOver => Action::HandOver,
        Choice::Refuse => Action::Refuse,
        Choice::Stop => Action::Stop,
    }
}

impl Dashboard {
    /// Each action on the run with the words for it, the most useful first.
    pub fn available_actions(&self) -> Vec<(Action, String)> {
        let state = self.view_model.state();
        if !state.is_live() || state.seats.is_empty() {
            return vec![];
        }
        let gate = state.gates.first();
        let mut actions: Vec<(Action, String)> = gate
            .iter()
            .flat_map(|gate| &gate.offers)
            .map(|(choice, label)| match choice {
                // The options have keys of their own.
                Choice::Answer => (Action::Edit, "type an answer".to_owned()),
                _ => (action_for(*choice), label.clone()),
            })
            .collect();
        // A question that is not the workflow's own is answered first.
        let is_free = gate.is_none_or(|gate| gate.steerable);
        let mut add = |action, label: &str, when: bool| {
            if when && actions.iter().all(|(offered, _)| *offered != action) {
                let is_first =
                    action == Action::Steer && is_free || matches!(action, Action::Dismiss | Action::Regrade);
                let place = if is_first { actions.len().min(1) } else { actions.len() };
                actions.insert(place, (action, label.to_owned()));
            }
        };
        let focus = self.focused_seat();
        if state.free_panes {
            let is_running = self.terminal_of(&focus).is_some_and(|terminal| !terminal.exit.happened());
            let can_ship = gate.is_none() && self.seat_to_ship().is_some();
            add(Action::Continue, "type", is_running);
            add(Action::Allow, "apply", can_ship);
            add(Action::PullRequest, "pull request", can_ship);
            [
                (Action::AddPane, "add"),
                (Action::ClosePane, "close"),
                (Action::Retry, "restart"),
                (Action::HandOver, "switch"),
                (Action::Broadcast, "to all"),
                (Action::Stop, "stop"),
            ]
            .into_iter()
            .for_each(|(action, label)| add(action, label, true));
            add(Action::TakeOver, "", is_running);
            return actions;
        }

        let name = |seat: &str| match state.seats.get(seat) {
            Some(held) if !held.seat.is_moderator() => held.seat.name.clone(),
            _ => "moderator".to_owned(),
        };
        let steerable = !state.upcoming.is_empty() || is_free && state.takes_steers();
        let troubled = self.troubled_seat(&state);
        let lent = self.seat_to_take_over();
        let take_over = format!("{} {}", if self.has_interface(&lent) { "take over" } else { "message" }, name(&lent));
        add(Action::TakeOver, &take_over, self.needs_user(&lent, &state));
        add(Action::Steer, "change", is_at_delivery(&state));
        add(Action::Steer, "steer", steerable);
        let row_actions = self.row_actions(&state);
        for (key, action) in &row_actions {
            add(*key, &action.label, true);
        }
        let has_summary = !state.upcoming.is_empty() || is_at_delivery(&state);
        add(Action::Stop, if has_summary { "stop" } else { "stop now" }, true);
        add(Action::GoOn, "go on", is_free && state.open_steps().any(StepState::can_close));
        add(
            Action::Retry,
            &format!("retry {}", troubled.as_deref().map(name).unwrap_or_default()),
            is_free && troubled.is_some(),
        );
        let has_failed = troubled.as_ref().is_some_and(|seat| !state.is_running(seat));
        let has_stand_in = troubled.as_ref().is_some_and(|seat| !self.stand_ins(seat).is_empty());
        add(Action::HandOver, "hand over", is_free && has_stand_in && (has_failed || self.view_state.chosen.is_some()));
        add(Action::TakeOver, &take_over, is_free && lent != Seat::TESTS && !is_at_delivery(&state));
        add(
            Action::SteerOne,
            &format!("steer {}", name(&focus)),
            steerable && focus != Seat::MODERATOR && focus != Seat::TESTS,
        );
        // A row's words for a key replace the gate's.
        for (offered, label) in &mut actions {
            if let Some((_, action)) = row_actions.iter().find(|(key, _)| key == offered) {
                label.clone_from(&action.label);
            }
        }
        actions
    }

    pub fn has_interface(&self, seat: &str) -> bool {
        self.view_model.spec.agent(&self.view_model.state().seats[seat].seat.agent).is_some_and(agent::has_interface)
    }

    pub fn needs_user(&self, seat: &str, state: &RunState) -> bool {
        state.seats[seat].taken_over
            || state.is_running(seat) && matches!(self.view_model.panes()[seat].doing, Doing::NeedsUser(_))
    }

    /// The focused seat; or, until the user chooses one, a seat that needs them or else the first panelist.
    pub fn seat_to_take_over(&self) -> String {
        let state = self.view_model.state();
        let panes = self.view_model.panes();
        let needy = panes.keys().find(|seat| self.needs_user(seat, &state));
        match needy.map(String::as_str).or(state.agent_panelists().next()) {
            Some(seat) if self.view_state.chosen.is_none() => seat.to_owned(),
            _ => self.focused_seat(),
        }
    }

    /// The seat that a retry or a hand-over is for: the focused one if it needs it, else a failed one, else a slow one.
    pub fn troubled_seat(&self, state: &RunState) -> Option<String> {
        let unanswered = state.open_steps().flat_map(|step| step.step.seats.iter().filter(|seat| !step.answered(seat)));
        let parked = state.seats.values().filter(|seat| seat.parked.is_some()).map(|seat| &seat.seat.id);
        unanswered
            .chain(parked)
            .min_by_key(|seat| (self.view_state.chosen.as_ref() != Some(*seat), state.is_running(seat)))
            .cloned()
    }

    /// The ids and names of the other agents that could take a seat.
    pub fn stand_ins(&self, seat: &str) -> Vec<(String, String)> {
        let state = self.view_model.state();
        let mut others: Vec<(String, String)> = vec![];
        for agent in self
            .view_model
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
