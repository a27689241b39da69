use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::Mutex;

use super::Run;
use crate::agent::{self, Conversation, Exchange, Site};
use crate::model::{Access, AgentSpec, Event, Seat};
use crate::term::Mount;

/// What the engine holds for a seat.
pub struct Chair {
    pub access: Access,
    pub conversation: Mutex<Option<Conversation>>,
    /// The user has asked for its interface.
    pub wanted: Cell<bool>,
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
        let mut conversation = None;
        self.conversation_in(&mut conversation, id, access).warm();
        let chair = Chair {
            access,
            conversation: Mutex::new(conversation),
            wanted: Cell::default(),
            history: RefCell::default(),
        };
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
            shell: None,
        }));
    }

    pub(super) fn chair(&self, seat: &str) -> Rc<Chair> {
        Rc::clone(&self.chairs.borrow()[seat])
    }

    /// The agent that holds the seat now.
    pub fn agent_at(&self, seat: &str) -> &AgentSpec {
        self.spec().agent(&self.state().seats[seat].seat.agent).expect("seats are given only to the run's agents")
    }

    /// The seat's conversation, which starts anew once the seat is another agent's.
    pub(super) fn conversation_in<'a>(
        &self,
        held: &'a mut Option<Conversation>,
        seat: &str,
        access: Access,
    ) -> &'a mut Conversation {
        let agent = self.agent_at(seat);
        held.take_if(|conversation| conversation.site().agent.id != agent.id);
        held.get_or_insert_with(|| {
            Conversation::new(self.site(seat, agent, access), self.state().seats[seat].conversation.clone())
        })
    }

    pub(super) fn site(&self, seat: &str, agent: &AgentSpec, access: Access) -> Site {
        // A team's copies have no pane, and so no interface to show.
        let mount = self.board.panes().get(seat).map(|pane| Rc::clone(&pane.mount));
        Site {
            agent: agent.clone(),
            access,
            dir: self.spec().dir.clone(),
            run: self.spec().id.clone(),
            depth: self.spec().depth + 1,
            scratch: self.folder().to_owned(),
            env: self.env.get(&agent.id).cloned().unwrap_or_default(),
            processes: self.processes.clone(),
            native: self.spec().native && mount.is_some(),
            mount: mount.unwrap_or_else(|| Rc::new(Mount::new(Default::default()))),
            homes: self.homes.clone(),
        }
    }
}
