//! What a conversation with no end needs: a wait for the next message, and rights that change on the way.

use super::{Place, Run};
use crate::agent::Helper;
use crate::model::{Access, Choice, Event, Gate, RunState};

impl Run {
    /// Gives the agents that start from now on a program of magui's own.
    pub fn equip(&self, helper: Helper) {
        let _ = self.helper.set(helper);
    }

    /// Changes what a seat may do. It keeps its conversation, which its next process takes up.
    pub async fn set_access(&self, seat: &str, access: Access) {
        let old = self.seat_runtime(seat);
        if old.access != access {
            let mut held = old.conversation.lock().await;
            if let Some(mut conversation) = held.take() {
                conversation.close().await;
            }
            self.put_seat_runtime(seat, Place { dir: old.dir.clone(), access });
            self.seat_runtime(seat).history.swap(&old.history);
        }
    }

    /// Shows the run as waiting for a person, with nothing to choose, until its state passes the test.
    pub async fn wait_for_person(&self, key: &str, question: &str, is_over: impl Fn(&RunState) -> bool) {
        if !is_over(&self.state()) {
            self.record(Event::GateOpened(Gate::new(key, question, Choice::Continue).steerable()));
            self.view_model.until(|state| is_over(state).then_some(())).await;
            self.record(Event::GateClosed { gate: key.to_owned(), decision: Choice::Continue.into() });
        }
    }
}
