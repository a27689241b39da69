//! What a run needs its user for. The bell and the `notify` command both go by this.

use super::{Doing, ViewModel};
use crate::model::Outcome;

pub struct Attention {
    /// It stays the same for as long as the user is needed for this.
    pub key: String,
    pub reason: String,
}

impl Attention {
    pub fn at_end(outcome: &Outcome) -> Self {
        Self { key: "end".to_owned(), reason: format!("The run has ended: {}", outcome.word()) }
    }
}

impl ViewModel {
    /// The open gates, and then the agents that wait in their own interfaces.
    pub fn attention(&self) -> Vec<Attention> {
        let state = self.state();
        let panes = self.panes();
        let gates = state.gates.iter().map(|gate| Attention { key: gate.key.clone(), reason: gate.question.clone() });
        let in_turns = panes.iter().filter_map(|(seat, pane)| match pane.doing {
            Doing::NeedsUser(need) if state.is_running(seat) => Some((seat, need)),
            _ => None,
        });
        let in_free_panes = state.pane_needs().map(|(seat, need)| (&seat.id, need));
        let agents = in_turns.chain(in_free_panes).map(|(seat, need)| Attention {
            key: format!("{seat}/{need}"),
            reason: format!("{} needs you to {need}", state.label(seat)),
        });
        gates.chain(agents).collect()
    }
}
