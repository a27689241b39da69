//! The keys that ask something of the run. Each is reached only while it is on offer.

use std::rc::Rc;

use crate::config::Action;
use crate::model::{Choice, Command, Destination, Gate, PaneCommand, Program};
use crate::tui::available_actions::action_for;
use crate::tui::dashboard::Dashboard;
use crate::tui::editor::Purpose;
use crate::tui::overlay::{Overlay, Pick, Picker};

impl Dashboard {
    pub(super) fn command(&mut self, action: Action) {
        let view_model = Rc::clone(&self.view_model);
        let is_offered = |gate: &Gate| gate.offers.iter().any(|(choice, _)| action_for(*choice) == action);
        if view_model.state().free_panes && !view_model.state().gates.first().is_some_and(is_offered) {
            return self.command_panes(action, self.focused_seat());
        }
        if let Some((gate, row_action)) = self.row_action(action) {
            if let Some(question) = row_action.question.clone() {
                return self.open_editor(&question.title, Purpose::Row { gate, action: row_action }, "");
            }
            let command = Command::Decide { gate, decision: row_action.decision };
            // Grading a row leaves the panes where the user has scrolled them.
            return if matches!(action, Action::Allow | Action::PullRequest) {
                self.send(command)
            } else {
                (self.control)(command)
            };
        }
        let gate = view_model.state().gates.first().cloned();
        let troubled = self.troubled_seat(&view_model.state());
        let chosen =
            gate.and_then(|gate| Some((gate.offers.iter().find(|(choice, _)| action_for(*choice) == action)?.0, gate)));
        let label = |seat: &str| view_model.state().label(seat);
        match (action, chosen, troubled) {
            (_, Some((Choice::Edit, gate)), _) => {
                let mut title = gate.label(Choice::Edit).unwrap_or_default().to_owned();
                title.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
                self.open_editor(&title, Purpose::Draft { gate: gate.key }, &gate.draft.unwrap_or_default())
            }
            (_, Some((Choice::Answer, gate)), _) => self.type_answer(&gate),

            (_, Some((choice, gate)), _) => self.send(Command::Decide { gate: gate.key, decision: choice.into() }),
            (Action::Steer | Action::SteerOne, ..) => self.begin_steer(action),

            (Action::Stop, ..) => self.send(Command::Stop),
            (Action::GoOn, ..) => self.send(Command::GoOn),
            (Action::TakeOver, ..) => self.take_over(self.seat_to_take_over()),
            (Action::Retry, _, Some(seat)) => self.send(Command::Retry { seat }),
            (Action::HandOver, _, Some(seat)) => {
                let hand_to = |(agent, name)| (name, Pick::Send(Command::HandOver { seat: seat.clone(), agent }));
                self.pick(
                    &format!("Hand {} to", label(&seat)),
                    self.stand_ins(&seat).into_iter().map(hand_to).collect(),
                );
            }
            _ => {}
        }
    }

    /// Whatever moves the run on also turns the panes back to the present.
    pub fn send(&mut self, command: Command) {
        if let Command::TakeOver { seat, .. } = &command {
            self.keyboard.give_to(seat);
        }
        if matches!(command, Command::Decide { .. } | Command::Steer(_) | Command::Stop | Command::TakeOver { .. }) {
            self.view_state.browsing = None;
            self.view_state.page = None;
            self.view_state.views.values_mut().for_each(|view| view.window.release());
        }
        (self.control)(command);
    }

    fn pick(&mut self, title: &str, choices: Vec<(String, Pick)>) {
        self.view_state.overlay = Some(Overlay::Picker(Picker::new(title, choices)));
    }

    fn take_over(&mut self, seat: String) {
        let view_model = Rc::clone(&self.view_model);
        let label = view_model.state().label(&seat);
        let is_busy = view_model.state().is_running(&seat);
        let command = |interrupt| Command::TakeOver { seat: seat.clone(), interrupt };
        self.view_state.chosen = Some(seat.clone());
        self.view_state.browsing = None;
        self.view_state.page = None;
        if self.terminal_of(&seat).is_some() {
            self.keyboard.give_to(&seat);
        } else if !self.has_interface(&seat) {
            self.open_editor(&format!("Message to {label}"), Purpose::Message { seat }, "");
        } else if is_busy {
            let choices =
                [("Wait for its answer", false), ("Interrupt it; it is asked again when you hand it back", true)];
            self.pick(
                &format!("{label} is in mid-turn"),
                choices.map(|(words, interrupt)| (words.to_owned(), Pick::Send(command(interrupt)))).into(),
            );
        } else {
            self.send(command(false));
        }
    }

    fn command_panes(&mut self, action: Action, seat: String) {
        let is_running = self.terminal_of(&seat).is_some_and(|terminal| !terminal.exit.happened());
        let label = self.view_model.state().label(&seat);
        let (command, verb) = match action {
            Action::Continue | Action::TakeOver => return self.keyboard.give_to(&seat),
            Action::Broadcast => return self.open_editor("Send to every pane", Purpose::Broadcast, ""),
            Action::Stop => return self.view_state.overlay = Some(Overlay::Leave),
            Action::AddPane => return self.pick_program("New pane", None),
            Action::HandOver => return self.pick_program(&format!("End {label}, and start"), Some(seat)),
            Action::Allow => return self.ship(Destination::UsersFiles),
            Action::PullRequest => return self.ship(Destination::PullRequest),
            Action::Retry => (PaneCommand::Restart { seat }, "Restart"),
            _ => (PaneCommand::Close { seat }, "Close"),
        };
        if is_running {
            self.pick(&format!("{label} is running"), vec![(format!("{verb} it"), Pick::Send(Command::Pane(command)))]);
        } else {
            self.send(Command::Pane(command));
        }
    }

    fn pick_program(&mut self, title: &str, seat: Option<String>) {
        let start = |program| Pick::Send(Command::Pane(PaneCommand::Start { seat: seat.clone(), program }));
        let agents = self
            .view_model
            .spec
            .roster
            .iter()
            .map(|agent| (agent.name.clone(), start(Program::Agent(agent.id.clone()))));
        let others = [
            ("Your shell".to_owned(), start(Program::users_shell())),
            ("A command…".to_owned(), Pick::Command { seat: seat.clone() }),
        ];
        self.pick(title, agents.chain(others).collect());
    }
}
