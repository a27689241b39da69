use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use jiff::Timestamp;
use tokio::sync::Mutex;

use super::Run;
use crate::agent::{self, Conversation, Exchange, LaunchContext};
use crate::model::{Access, AgentSpec, Event, Note, Seat};
use crate::term::TerminalSlot;

/// Where a seat's agent works, and what it may do there.
#[derive(Clone)]
pub struct Place {
    pub dir: PathBuf,
    pub access: Access,
}

/// What the engine holds for a seat.
pub struct SeatRuntime {
    pub access: Access,
    pub dir: PathBuf,
    pub conversation: Mutex<Option<Conversation>>,
    /// The user has asked for its interface.
    pub wanted: Cell<bool>,
    /// Rebuilt on a resume, as the workflow's finished steps are replayed.
    pub history: RefCell<Vec<Exchange>>,
}

impl SeatRuntime {
    pub fn place(&self) -> Place {
        Place { dir: self.dir.clone(), access: self.access }
    }
}

impl Run {
    /// Gives an agent a seat with a conversation of its own, and starts its process ahead of the first prompt.
    pub fn seat(&self, id: &str, agent: &AgentSpec, access: Access) {
        self.seat_helper(id, agent, self.at_home(access), None);
        if self.state().waits_until().is_some_and(|until| until > Timestamp::now()) {
            return;
        }
        for seat in &self.with_copies(id) {
            let runtime = self.seat_runtime(seat);
            if let Ok(mut held) = runtime.conversation.try_lock() {
                self.conversation_in(&mut held, seat, runtime.access).warm();
            }
        }
    }

    /// Gives an agent a seat, and starts nothing: it may not be asked, or not in the working folder.
    pub fn reserve(&self, id: &str, agent: &AgentSpec) {
        self.seat_helper(id, agent, self.at_home(Access::ReadOnly), None);
    }

    /// Has a seat begin a new conversation, which knows nothing of its earlier ones.
    pub async fn sit(&self, key: &str, seat: &str, place: Place) {
        for id in &self.with_copies(seat) {
            let key = format!("{key}/{id}");
            let old = self.seat_runtime(id);
            // The user may have taken the old one over.
            let _held = old.conversation.lock().await;
            if !self.state().sittings.contains(&key) {
                self.record(Event::Sat { key, seat: id.to_owned() });
            }
            self.put_seat_runtime(
                id,
                Place { access: if id == seat { place.access } else { Access::ReadOnly }, ..place.clone() },
            );
        }
    }

    /// Gives a seat to another agent and says why, once for each key.
    pub fn hand_over(&self, key: &str, seat: &str, agent: &AgentSpec, why: String) {
        if !self.state().noted.contains(key) {
            self.record_seat(seat, agent, None);
            self.note(key, Note::Warning(why));
        }
    }

    /// Keeps the user's MCP servers from every agent that starts from now on, and says why.
    pub fn withhold_mcp_servers(&self, why: &str) {
        self.withholds_servers.set(true);
        if self.spec().agents().any(|agent| !agent.mcp_servers.is_empty()) {
            self.warn(format!("Your MCP servers are off in this run, since {why}."));
        }
    }

    /// The user's own working folder.
    pub fn at_home(&self, access: Access) -> Place {
        Place { dir: self.spec().dir.clone(), access }
    }

    pub(super) fn seat_helper(&self, id: &str, agent: &AgentSpec, place: Place, helps: Option<&str>) {
        if self.state().seats.get(id).is_none_or(|held| helps.is_some() && held.seat.agent != agent.id) {
            self.record_seat(id, agent, helps);
        }
        self.put_seat_runtime(id, place);
    }

    pub(super) fn put_seat_runtime(&self, id: &str, Place { dir, access }: Place) {
        let runtime = SeatRuntime {
            access,
            dir,
            conversation: Mutex::default(),
            wanted: Cell::default(),
            history: RefCell::default(),
        };
        self.seat_runtimes.borrow_mut().insert(id.to_owned(), Rc::new(runtime));
    }

    pub(super) fn record_seat(&self, id: &str, agent: &AgentSpec, helps: Option<&str>) {
        let unconfined = !agent::is_confined(agent);
        let helps = helps.map(str::to_owned);
        self.record(Event::Seated(Seat {
            id: id.to_owned(),
            agent: agent.id.clone(),
            name: agent.name.clone(),
            unconfined,
            helps,
            shell: None,
        }));
    }

    /// A team's copies, and then the seat itself.
    pub(super) fn with_copies(&self, seat: &str) -> Vec<String> {
        self.copies_of(seat).into_iter().chain([seat.to_owned()]).collect()
    }

    pub(super) fn seat_runtime(&self, seat: &str) -> Rc<SeatRuntime> {
        Rc::clone(&self.seat_runtimes.borrow()[seat])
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
        held.take_if(|conversation| conversation.context().agent.id != agent.id);
        held.get_or_insert_with(|| {
            Conversation::new(
                self.launch_context(seat, agent, &Place { dir: self.seat_runtime(seat).dir.clone(), access }),
                self.state().seats[seat].conversation.clone(),
            )
        })
    }

    pub(super) fn launch_context(&self, seat: &str, agent: &AgentSpec, place: &Place) -> LaunchContext {
        // A team's copies have no pane, and so no interface to show.
        let mount = self.view_model.panes().get(seat).map(|pane| Rc::clone(&pane.slot));
        let env = self.env.get(&agent.id).cloned().unwrap_or_default();
        let mut agent = agent.clone();
        if self.withholds_servers.get() {
            agent.mcp_servers.clear();
        }
        LaunchContext {
            seat: seat.to_owned(),
            cleanup_tasks: self.cleanup_tasks.clone(),
            access: place.access,
            web: self.spec().web || place.access == Access::Bypass,
            dir: place.dir.clone(),
            project: self.spec().dir.clone(),
            run: self.spec().id.clone(),
            depth: self.spec().depth + 1,
            scratch: self.folder().to_owned(),
            user_env: self.user_env.with(&env),
            env,
            processes: self.processes.clone(),
            native: self.spec().native && mount.is_some(),
            mount: mount.unwrap_or_else(|| Rc::new(TerminalSlot::new(Default::default()))),
            confinement: self.confinement(seat, &agent, place),
            agent,
            helper: self.helper.get().cloned(),
            hidden: self.spec().withheld.files.clone(),
        }
    }
}
