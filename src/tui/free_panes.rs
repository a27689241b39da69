//! What the dashboard does for agents that run in their own interfaces, in worktrees of their own.

use super::dashboard::Dashboard;
use crate::model::{AgentStatus, Command, Destination, Event, Note, PaneCommand, Seat, Steer};
use crate::term::input;

impl Dashboard {
    /// Terminals cover the panes' own text, so what the run says has to be a notice.
    pub fn follow_free_panes(&mut self, event: &Event) {
        let is_covered = {
            let state = self.view_model.state();
            state.free_panes && !state.seats.contains_key(Seat::MODERATOR)
        };
        if is_covered && let Event::Noted { note: Note::Warning(text) | Note::Say { markdown: text, .. }, .. } = event {
            self.tell_until_next_gate(text.clone());
        }
    }

    /// The pane whose work is on the screen, if it has a worktree.
    pub fn seat_to_ship(&self) -> Option<String> {
        let seat = self.diff().map_or_else(|| Some(self.focused_seat()), |diff| diff.seat.clone())?;
        self.view_model.open_turns().contains_key(&seat).then_some(seat)
    }

    pub fn ship(&mut self, to: Destination) {
        if let Some(seat) = self.seat_to_ship() {
            self.view_state.page = None;
            self.send(Command::Pane(PaneCommand::Ship { seat, to }));
        }
    }

    /// Pastes the comments on the shown work into its agent's input line. The user presses Enter, since magui's own
    /// could answer a dialog.
    pub fn paste_comments(&mut self, steers: Vec<Steer>) {
        let shown = self.seat_to_ship();
        let Some((seat, steer)) = shown.clone().zip(steers.into_iter().find(|steer| steer.to == shown)) else {
            return self.tell("None of your comments is about this agent's changes.");
        };
        let state = self.view_model.state();
        let name = state.label(&seat);
        let can_take = state
            .seats
            .get(&seat)
            .is_some_and(|held| held.seat.shell.is_none() && !matches!(held.status, Some(AgentStatus::NeedsUser(_))));
        drop(state);
        // Without bracketed paste, each line would end with an Enter.
        let terminal = self
            .terminal_of(&seat)
            .filter(|terminal| can_take && !terminal.exit.happened() && terminal.screen().cells().bracketed_paste());
        let Some(terminal) = terminal else {
            return self.tell(format!("{name} is not at its input line. The comments are kept."));
        };
        let pasted = input::paste(&steer.text, &terminal.screen());
        terminal.send(pasted);
        self.send(Command::Steer(steer));
        self.keyboard.give_to(&seat);
        self.view_state.chosen = Some(seat);
        self.tell(format!("The comments are in the input line of {name}. Enter sends them."));
    }
}
