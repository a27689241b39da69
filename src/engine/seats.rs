use std::cell::RefCell;
use std::rc::Rc;

use tokio::sync::Mutex;

use super::Run;
use crate::agent::{self, Conversation, Exchange, Site};
use crate::model::{Access, AgentSpec, Event, Seat};

/// What the engine holds for a seat.
pub struct Chair {
    pub access: Access,
    pub conversation: Mutex<Option<Conversation>>,
    /// Rebuilt on a resume, as the workflow's finished steps are replayed.
    pub history: RefCell<Vec<Exchange>>,
}

impl Run {
    /// Gives an agent a seat with a conversation of its own, and starts its process ahead of the first prompt.
    pub fn seat(&self, id: &str, agent: &AgentSpec, access: Access) {
        self.seat_helper(id, agent, access, None);
        self.copies_of(id);
    }

    pub(super) fn seat_helper(&self, id: &str, agent: &AgentSpec, access: Access, helps: Option<&str>) {
        if self.state().seats.get(id).is_none_or(|held| helps.is_some() && held.seat.agent != agent.id) {
            self.record_seat(id, agent, helps);
        }
        let mut conversation = self.new_conversation(id, access);
        conversation.warm();
        let chair = Chair { access, conversation: Mutex::new(Some(conversation)), history: RefCell::default() };
        self.chairs.borrow_mut().insert(id.to_owned(), Rc::new(chair));
    }

    pub(super) fn record_seat(&self, id: &str, agent: &AgentSpec, helps: Option<&str>) {
        let (unconfined, helps) = (!agent::is_confined(agent), helps.map(str::to_owned));
        self.record(Event::Seated(Seat {
            id: id.to_owned(),
            agent: agent.id.clone(),
            name: agent.name.clone(),
            unconfined,
            helps,
        }));
    }

    pub(super) fn chair(&self, seat: &str) -> Rc<Chair> {
        Rc::clone(&self.chairs.borrow()[seat])
    }

    /// The agent that holds the seat now.
    pub fn agent_at(&self, seat: &str) -> &AgentSpec {
        self.spec().agent(&self.state().seats[seat].seat.agent).expect("seats are given only to the run's agents")
    }

    pub(super) fn new_conversation(&self, seat: &str, access: Access) -> Conversation {
        let agent = self.agent_at(seat);
        let state = self.state();
        let answered = state
            .steps
            .values()
            .rev()
            .filter_map(|step| step.calls.get(seat)?.last.as_ref())
            .find(|turn| turn.failure.is_none());
        let id = answered.filter(|turn| turn.agent == agent.id).and_then(|turn| turn.conversation.clone());
        let site = Site {
            agent: agent.clone(),
            access,
            dir: self.spec().dir.clone(),
            run: self.spec().id.clone(),
            depth: self.spec().depth + 1,
            scratch: self.folder().to_owned(),
            env: self.env.get(&agent.id).cloned().unwrap_or_default(),
            processes: self.processes.clone(),
        };
        Conversation::new(site, id)
    }
}
