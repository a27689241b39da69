//! The `Run` that a workflow acts through. Everything it does is journalled under a key, so that running the
//! workflow again from the top replays what is finished and pays only for the rest.

mod agent_commands;
mod attachments;
mod budget;
mod call;
mod clock;
mod control;
mod effect;
mod execution;
mod follow_up;
mod panes;
mod permits;
mod reset;
mod room;
mod sandboxes;
mod seats;
mod sessions;
mod steering;
mod step;
mod team;
mod usage_limit;
mod user_requests;
mod watcher;
mod workspace;
mod write_detector;

use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use jiff::Timestamp;
use tokio::sync::{Mutex, Semaphore, broadcast, watch};
use tokio_util::task::TaskTracker;

pub use execution::ProjectCommand;
pub use seats::Place;
pub use step::{Ask, Closed};

use crate::agent::{Helper, UserEnv};
use crate::dependencies::Variables;
use crate::file_tree::cores;
use crate::journal::{Journal, RunFolder};
use crate::model::secrets::Secrets;
use crate::model::{
    Choice, Command, Decision, Error, Event, Fact, Gate, Miss, Note, QuotaUse, Record, RunSpec, RunState,
    SandboxSettings, Seat, Status, Steer,
};
use crate::term::Processes;
use crate::view_model::ViewModel;

/// Each agent's own variables, by its id.
pub type AgentEnv = HashMap<String, Vec<(String, String)>>;

pub struct Run {
    pub view_model: Rc<ViewModel>,
    folder: RunFolder,
    journal: Journal,
    /// Set once the journal cannot be written. Nothing more is paid for after that.
    fault: watch::Sender<Option<Error>>,
    env: AgentEnv,
    processes: Processes,
    cleanup_tasks: TaskTracker,
    seat_runtimes: RefCell<HashMap<String, Rc<seats::SeatRuntime>>>,
    user_env: UserEnv,
    /// The commands that an open step, a user's request or the workflow acts on.
    commands: broadcast::Sender<Command>,
    /// Held while the user is asked about the budget.
    admission: Mutex<()>,
    /// Held while a command has the tests' pane.
    execution: Mutex<()>,
    /// A permit for each command that may run at once.
    command_permits: Semaphore,
    budget_refused: Cell<bool>,
    /// No agent gets the user's MCP servers.
    withholds_servers: Cell<bool>,
    quotas: RefCell<Vec<QuotaUse>>,
    write_detector: write_detector::WriteDetector,
    helper: OnceCell<Helper>,
    sandboxes: sandboxes::Sandboxes,
    permits: permits::Permits,
    copies: agent_commands::Copies,
}

impl Run {
    pub fn new(
        view_model: Rc<ViewModel>,
        folder: RunFolder,
        journal: Journal,
        env: AgentEnv,
        mut user_env: UserEnv,
        sandbox: SandboxSettings,
        quotas: Vec<QuotaUse>,
    ) -> Self {
        user_env.0.retain(|name, _| !view_model.spec.withheld.variables.contains(name));
        let sandboxes =
            sandboxes::Sandboxes::new(user_env.0.clone(), sandbox, folder.state_dir(), &view_model.spec.dir);

        Self {
            sandboxes,
            permits: permits::Permits::default(),
            copies: agent_commands::Copies::default(),
            view_model,
            folder,
            journal,
            fault: watch::Sender::default(),
            env,
            processes: Processes::of_a_host(),
            cleanup_tasks: TaskTracker::new(),
            seat_runtimes: RefCell::default(),
            user_env,
            commands: broadcast::Sender::new(256),
            admission: Mutex::default(),
            execution: Mutex::default(),
            command_permits: Semaphore::new(cores()),
            budget_refused: Cell::default(),
            withholds_servers: Cell::default(),
            quotas: RefCell::new(quotas),
            write_detector: write_detector::WriteDetector::default(),
            helper: OnceCell::new(),
        }
    }

    pub fn spec(&self) -> &RunSpec {
        &self.view_model.spec
    }

    pub fn state(&self) -> Ref<'_, RunState> {
        self.view_model.state()
    }

    pub fn user_variables(&self) -> &Variables {
        &self.user_env.0
    }

    /// The secrets in the user's variables and in the agents' own.
    pub fn secrets(&self) -> Secrets {
        let agents = self.env.values().flatten().map(|(name, value)| (name, value));
        let variables = self.user_env.0.iter().chain(agents);
        Secrets::new(
            variables.filter(|(name, value)| Secrets::is_in_variable(name, value)).map(|(_, value)| value.clone()),
        )
    }

    /// The run's private folder.
    pub fn folder(&self) -> &Path {
        &self.folder.0
    }

    pub fn record(&self, event: Event) {
        self.view_model.apply(self.journalled(event));
    }

    /// An end that cannot be stored is told as that failure, with all that the run came to.
    pub fn record_last(&self, event: Event) {
        let mut record = self.journalled(event);
        if let (Event::Finished(outcome), Some(fault)) = (&mut record.event, &*self.fault.borrow()) {
            outcome.status = Status::Failed;
            outcome.error = Some(fault.clone());
        }
        self.view_model.apply(record);
    }

    fn journalled(&self, event: Event) -> Record {
        let record = Record { seq: self.next_seq(), at: Timestamp::now(), event };
        if self.fault.borrow().is_none() {
            self.check(self.journal.append(&record));
            // No list shows a tool call, and they come by the hundred.
            if !matches!(record.event, Event::Using { .. }) {
                self.folder.announce_change();
            }
        }
        record
    }

    pub async fn sync(&self) {
        self.check(self.journal.sync().await);
    }

    pub async fn fault(&self) -> Error {
        let fault = self.fault.subscribe().wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone());
        fault.expect("the run holds the sender")
    }

    /// Tells those watching something, once for each key.
    pub fn note(&self, key: impl Into<String>, note: Note) {
        let key = key.into();
        // The dashboard draws a table in the moderator's pane.
        if matches!(note, Note::Table(_)) && !self.state().seats.contains_key(Seat::MODERATOR) {
            self.reserve(Seat::MODERATOR, &self.spec().moderator);
        }
        if !self.state().noted.contains(&key) {
            self.record(Event::Noted { key, note });
        }
    }

    pub fn say(&self, key: impl Into<String>, title: impl Into<String>, markdown: impl Into<String>) {
        self.note(key, Note::Say { title: title.into(), markdown: markdown.into(), is_in_report: false });
    }

    /// As `say`, for what the outcome's report will say too.
    pub fn say_part_of_report(&self, key: impl Into<String>, title: impl Into<String>, markdown: impl Into<String>) {
        self.note(key, Note::Say { title: title.into(), markdown: markdown.into(), is_in_report: true });
    }

    /// Shows what the run came to.
    pub fn say_result(&self, markdown: impl Into<String>) {
        self.say_part_of_report(self.result_key("result"), "Result", markdown);
    }

    /// Tells lists of runs something, once for each key.
    pub fn fact(&self, key: &str, fact: Fact) {
        self.note(format!("fact/{key}"), Note::Fact(fact));
    }

    /// Keeps the run's result out of those that are ready to review.
    pub fn mark_reviewed(&self) {
        self.folder.set_reviewed(true);
    }

    pub fn warn(&self, warning: String) {
        self.note(format!("warning/{warning}"), Note::Warning(warning));
    }

    pub fn phase(&self, name: &str, upcoming: &[&str]) {
        let upcoming = upcoming.iter().map(|&name| name.to_owned()).collect();
        self.note(format!("phase/{name}"), Note::Phase { name: name.to_owned(), upcoming });
    }

    /// Keeps a phase that is over from being shown as a success.
    pub fn miss(&self, phase: &str, miss: Miss) {
        self.note(format!("missed/{phase}"), Note::Missed { phase: phase.to_owned(), miss });
    }

    /// Takes the steering that has come since it was last taken.
    pub fn steering(&self, key: &str) -> Vec<Steer> {
        if !self.state().steering_taken.contains_key(key) {
            self.record(Event::SteeringTaken { key: key.to_owned() });
        }
        self.state().steering_taken[key].clone()
    }

    /// Waits for a person's decision. An unattended run takes the gate's own.
    pub async fn gate(&self, gate: Gate) -> Decision {
        let decided = |state: &RunState| state.decisions.get(&gate.key).cloned();
        let forced = |state: &RunState| match (state.stop_pending, state.attended) {
            (true, _) if gate.label(Choice::Stop).is_some() => Some(Decision::from(Choice::Stop)),
            (true, _) | (false, false) => Some(gate.unattended.into()),
            (false, true) => None,
        };
        let settled = |state: &RunState| decided(state).or_else(|| forced(state));
        if settled(&self.state()).is_none() && !self.state().gates.iter().any(|open| open.key == gate.key) {
            self.record(Event::GateOpened(gate.clone()));
        }
        let decision = self.view_model.until(settled).await;
        if decided(&self.state()).is_none() {
            self.record(Event::GateClosed { gate: gate.key.clone(), decision: decision.clone() });
        }
        decision
    }

    /// Tells whether a stop has been asked for since this call, even if another step has acted on it.
    fn stop_sensor(&self) -> impl Fn(&RunState) -> Option<()> + use<> {
        let seen = self.state().stops;
        move |state| (state.stop_pending || state.stops > seen).then_some(())
    }

    /// Returns once every agent's process is gone.
    pub async fn dismiss_agents(&self) {
        self.seat_runtimes.take();
        self.processes.all_ended().await;
        let _ = std::fs::remove_dir_all(crate::agent::server_copies(self.folder()));
        self.close_sandboxes().await;
        self.cleanup_tasks.close();
        self.cleanup_tasks.wait().await;
    }

    fn next_seq(&self) -> usize {
        self.view_model.records().len()
    }

    fn check(&self, written: std::io::Result<()>) {
        if let Err(cause) = written {
            let error = Error::failed(format!("cannot write to {}: {cause}", self.folder().display()));
            let next = if cause.kind() == std::io::ErrorKind::QuotaExceeded && cause.raw_os_error().is_none() {
                "start a new run".to_owned()
            } else {
                format!("make room there, then run `magui resume {}`", self.spec().id)
            };
            self.fault.send_replace(Some(error.hint(format!("{next}; `magui show` has the answers so far"))));
        }
    }
}
