//! Runs each task: its place in the queue, its run, and what the caller says meanwhile.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::time::Duration;

use tokio::sync::{Mutex, Notify, Semaphore, watch};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep_until};

use super::catalog::Catalog;
use super::fault::{Code, Fault};
use super::task::Task;
use super::task_store::{TaskFile, TaskStore};
use super::{Limits, Log};
use crate::app::{App, Remove, Request};
use crate::host::{Handle, Update};
use crate::model::a2a::{Part, State};
use crate::model::{Choice, Command, Context, Error, ErrorKind, Result, text};
use crate::view_model::markdown;
use crate::workflow::{self, Subject};

/// How much of a team's context a workflow is told. An agent's own session holds all of its context.
const MAX_RECALLED: u32 = 20;
const MAX_RECALLED_BYTES: usize = 1 << 20;

pub struct TaskManager {
    pub catalog: Catalog,
    pub store: TaskStore,
    app: App,
    limits: Limits,
    /// Files that no agent may read for a caller.
    secrets: Vec<PathBuf>,
    log: Log,
    slots: Semaphore,
    open: RefCell<HashMap<String, Rc<ActiveTask>>>,
    /// A context's tasks take turns.
    turns: RefCell<HashMap<String, Weak<Mutex<()>>>>,
    pruning: Mutex<()>,
    /// Held from the check for room until the new task is open.
    submitting: Mutex<()>,
}

/// A task that is being run. The others are only in the store.
struct ActiveTask {
    task: watch::Sender<Task>,
    /// The caller has said something.
    told: Notify,
}

impl TaskManager {
    /// Takes up the tasks that an earlier server left.
    pub async fn new(
        catalog: Catalog,
        store: TaskStore,
        app: App,
        limits: Limits,
        secrets: Vec<PathBuf>,
        log: Log,
    ) -> Result<Rc<Self>> {
        let slots = Semaphore::new(limits.running as usize);
        let manager = Rc::new(Self {
            catalog,
            store,
            app,
            limits,
            secrets,
            log,
            slots,
            open: RefCell::default(),
            turns: RefCell::default(),
            pruning: Mutex::default(),
            submitting: Mutex::default(),
        });
        manager.store.call(TaskFile::under_way).await?.into_iter().for_each(|task| _ = manager.spawn(task));
        Ok(manager)
    }

    pub async fn submit(self: &Rc<Self>, task: Task) -> Result<watch::Receiver<Task>, Fault> {
        // In a task of its own, so that a caller who hangs up cannot leave one that is stored and never run.
        let manager = Rc::clone(self);
        spawn_local(async move { manager.admit(task).await }).await.cannot("submit the task")?
    }

    async fn admit(self: &Rc<Self>, task: Task) -> Result<watch::Receiver<Task>, Fault> {
        let _submitting = self.submitting.lock().await;
        let Limits { running, queued, .. } = self.limits;
        if self.open.borrow().len() >= running as usize + queued as usize {
            let full = format!("the server is full: its limits are {running} tasks running and {queued} waiting");
            return Err(Code::Refused.because(full + "; try again later"));
        }
        self.store.save(&task).await?;
        Ok(self.spawn(task).task.subscribe())
    }

    async fn find(&self, id: &str) -> Result<Option<watch::Receiver<Task>>> {
        let open = || self.open.borrow().get(id).map(|open| open.task.subscribe());
        if let Some(open) = open() {
            return Ok(Some(open));
        }
        let wanted = id.to_owned();
        let stored = self.store.call(move |file| file.get(&wanted)).await?;
        // Another caller may have opened it meanwhile.
        Ok(open().or(stored.map(|task| watch::Sender::new(task).subscribe())))
    }

    /// The task as it is now, and as it changes.
    pub async fn watch(self: &Rc<Self>, endpoint: &str, id: &str) -> Result<watch::Receiver<Task>, Fault> {
        let found = self.find(id).await?.filter(|task| endpoint.is_empty() || task.borrow().endpoint == endpoint);
        let found = found
            .ok_or_else(|| Code::TaskNotFound.because(format!("there is no task `{}`", text::one_line(id, 80))))?;
        if found.borrow().state.is_final() || found.has_changed().is_ok() {
            return Ok(found);
        }
        // It was left at a gate, which the operator may have answered since.
        let run = self.app.open(id).await.ok().filter(|run| run.state.is_live() || run.state.outcome.is_some());
        let found = self.find(id).await?.unwrap_or(found);
        let is_left = found.has_changed().is_err() && !found.borrow().state.is_final();
        if !is_left {
            return Ok(found);
        }
        let Some(run) = run else { return Ok(found) };
        let mut task = found.borrow().clone();
        task.reflect(&run, &self.catalog);
        let saving = self.store.save(&task);
        let found = if task.state.is_under_way() {
            self.spawn(task).task.subscribe()
        } else {
            watch::Sender::new(task).subscribe()
        };
        saving.await?;
        Ok(found)
    }

    /// Puts in place of a task that has not ended the same one with the caller's new word.
    pub async fn tell(self: &Rc<Self>, task: Task) -> Result<watch::Receiver<Task>, Fault> {
        // It is replaced before the wait, in which the run could change it.
        let saving = self.store.save(&task);
        let open = self.open.borrow().get(&task.id).cloned();
        let told = match open {
            Some(open) => {
                open.task.send_replace(task);
                open.told.notify_one();
                open.task.subscribe()
            }
            None => self.spawn(task).task.subscribe(),
        };
        saving.await?;
        Ok(told)
    }

    fn spawn(self: &Rc<Self>, mut task: Task) -> Rc<ActiveTask> {
        // An answer that was sent as the last server died may not have come through.
        task.answered.take_if(|_| task.inbox.is_empty());
        let id = task.id.clone();
        let manager = Rc::clone(self);
        let open = Rc::new(ActiveTask { task: watch::Sender::new(task), told: Notify::new() });
        self.open.borrow_mut().insert(id.clone(), Rc::clone(&open));
        let driven = Rc::clone(&open);
        spawn_local(async move {
            if let Err(error) = manager.run_task(&driven, &id).await {
                let state = if error.kind == ErrorKind::Usage { State::Rejected } else { State::Failed };
                manager.change(&driven, |task| task.end(state, error.message));
            }
            manager.open.borrow_mut().remove(&id);
            // Those who watch the task wait for this.
            drop(driven);
            if let Err(error) = manager.prune().await {
                (manager.log)(&format!("! {error}\n"));
            }
        });
        open
    }

    /// Deletes the oldest tasks past the limit, and their runs as `magui rm` does.
    async fn prune(&self) -> Result<()> {
        let _alone = self.pruning.lock().await;
        let most = self.limits.kept;
        let mut old = self.store.call(move |file| file.all_but_latest(most)).await?;
        old.retain(|id| !self.open.borrow().contains_key(id));
        // A removal reads the whole list of runs, so it waits until there are enough to be worth it.
        if old.len() <= most as usize / 10 {
            return Ok(());
        }
        let mut runs = vec![];
        for id in old {
            runs.extend(self.store.call(move |file| Ok(file.remove(&id)?.then_some(id))).await?);
        }
        if !runs.is_empty() {
            for error in self.app.remove(Remove { runs, older_than: None }, &mut |line| (self.log)(line)).await? {
                (self.log)(&markdown::error(&error));
            }
        }
        Ok(())
    }

    /// Returns when the task has ended, or has been left at a gate for long.
    async fn run_task(&self, open: &ActiveTask, id: &str) -> Result<()> {
        let turn = self.turn_of(&open.task.borrow());
        let mut changes = open.task.subscribe();
        let mut admission = tokio::select! {
            biased;
            _ = changes.wait_for(|task| task.is_canceling) => None,
            admission = async { (turn.lock().await, self.slots.acquire().await) } => Some(admission),
        };
        let is_canceling = open.task.borrow().is_canceling;
        let is_new = open.task.borrow().state == State::Submitted;
        let is_lone = open.task.borrow().is_for_an_agent();
        let attended = open.task.borrow().request.attended;
        let terms = self.catalog.terms();
        let is_offered = open.task.borrow().terms.iter().all(|term| terms.contains(term));
        let mut run = match self.app.open(id).await {
            Ok(run) if run.state.is_live() || run.state.outcome.is_some() || is_canceling => run,
            _ if !is_offered && !is_canceling => {
                return Err(Error::usage(
                    "the server was restarted with fewer agents or rights than when this task was sent",
                ));
            }
            Ok(_) => self.app.resume(id, attended).await?,
            Err(_) if is_canceling => {
                self.change(open, |task| task.set(State::Canceled, vec![]));
                return Ok(());
            }
            Err(_) if is_new => {
                let task = open.task.borrow().clone();
                let request = self.request_for(&task).await?;
                self.app.start(request).await?
            }
            Err(error) => return Err(error),
        };

        let mut has_canceled = false;
        let mut waiting_since = None;
        loop {
            self.change(open, |task| task.reflect(&run, &self.catalog));
            let state = open.task.borrow().state;
            let is_canceling = open.task.borrow().is_canceling;
            if state.is_final() {
                return Ok(());
            }
            waiting_since = (state == State::InputRequired).then(|| waiting_since.unwrap_or_else(Instant::now));
            // A workflow at a gate keeps no other from running. A lone agent that asks is still in its turn.
            if state == State::InputRequired && !is_lone {
                admission = None;
            } else if admission.is_none() && !is_canceling {
                tokio::select! {
                    admitted = async { (turn.lock().await, self.slots.acquire().await) } => admission = Some(admitted),
                    _ = changes.wait_for(|task| task.is_canceling) => continue,
                }
            }
            if is_canceling && !std::mem::replace(&mut has_canceled, true) {
                // A workflow that is stopped pays for a summary.
                run.send(if is_lone { Command::Stop } else { Command::Interrupt }).await;
            }
            for command in self.deliverable(open, &run) {
                run.send(command).await;
            }
            let idle_timeout = Duration::from_secs_f64(self.limits.idle_seconds);
            tokio::select! {
                            biased;
                            () = open.told.notified() => {}
                            () = next_record(&mut run, open) => {}
                            () = sleep_until(waiting_since.unwrap_or_else(Instant::now) + idle_timeout), if state == State::InputRequired => {
                                if !is_lone { return Ok(()); }
            let Some(gate) = run.state.gates.first() else { return Ok(()) };
                                run.send_and_wait(Command::Decide { gate: gate.key.clone(), decision: Choice::Refuse.into() }).await;
                            }
                        }
        }
    }

    /// An answer waits for its gate, which a resumed run has yet to come back to.
    fn deliverable(&self, open: &ActiveTask, run: &Handle) -> Vec<Command> {
        let mut commands = vec![];
        if !open.task.borrow().inbox.is_empty()
            && (open.task.borrow().answered.is_none() || !run.state.gates.is_empty())
        {
            open.task.send_modify(|task| commands = std::mem::take(&mut task.inbox));
            self.keep(&open.task.borrow());
        }
        commands
    }

    fn change(&self, open: &ActiveTask, change: impl FnOnce(&mut Task)) {
        open.task.send_if_modified(|task| {
            let state = task.state;
            let updated = task.updated;
            change(task);
            if task.updated != updated {
                self.keep(task);
            }
            if task.state != state {
                (self.log)(&format!("{} {}/ {}\n", task.id, task.endpoint, task.state));
            }
            task.updated != updated
        });
    }

    /// The run's journal has what matters, so a task that cannot be stored goes on.
    fn keep(&self, task: &Task) {
        let saving = self.store.save(task);
        let id = task.id.clone();
        let log = self.log;
        spawn_local(async move {
            if let Err(error) = saving.await {
                log(&format!("! {id}: {error}\n"));
            }
        });
    }

    fn turn_of(&self, task: &Task) -> Rc<Mutex<()>> {
        let mut turns = self.turns.borrow_mut();
        turns.retain(|_, turn| turn.strong_count() > 0);
        let held = turns.entry(format!("{} {}", task.endpoint, task.context)).or_default();
        let turn = held.upgrade().unwrap_or_default();
        *held = Rc::downgrade(&turn);
        turn
    }

    async fn request_for(&self, task: &Task) -> Result<Request> {
        let mut arguments = task.request.arguments.clone();
        let subject = workflow::find(&task.request.workflow).and_then(|entry| entry.definition.subject);
        if let Some((subject, text)) = subject.zip(task.text.as_ref()) {
            let text = match subject {
                Subject::Text(_) if !task.is_for_an_agent() => self.with_earlier_messages(task, text).await?,
                Subject::Text(_) | Subject::Reference(_) => text.clone(),
            };
            arguments.insert(subject.parameter().to_owned(), text.into());
        }
        let mut request = Request::from_arguments(&task.request.workflow, &arguments)?;
        request.origin.attended = task.request.attended;
        request.origin.task = Some(task.id.clone());
        request.origin.withheld.files = self.secrets.clone();
        Ok(request)
    }

    async fn with_earlier_messages(&self, task: &Task, text: &str) -> Result<String> {
        let mut recalled = String::new();
        let endpoint = task.endpoint.clone();
        let context = task.context.clone();
        for earlier in self.store.call(move |file| file.completed_in(&endpoint, &context, MAX_RECALLED)).await? {
            let (Some(asked), Some(Part::Text(answer))) = (&earlier.text, earlier.artifact.first()) else { continue };
            let exchange =
                format!("\n\nAsked:\n{}\n\nAnswered:\n{}", text::fenced(asked, ""), text::fenced(answer, ""));
            if recalled.len() + exchange.len() > MAX_RECALLED_BYTES {
                break;
            }
            recalled.insert_str(0, &exchange);
        }
        let heading = if recalled.is_empty() { "" } else { "\n\nThis follows on from an earlier conversation." };
        Ok(format!("{text}{heading}{recalled}"))
    }
}

/// Passes on a lone agent's text until something else happens.
async fn next_record(run: &mut Handle, open: &ActiveTask) {
    while let Some(Update::Text { text, anew, .. }) = run.next().await {
        open.task.send_if_modified(|task| {
            if task.is_for_an_agent() {
                if anew {
                    task.draft.text.clear();
                    task.draft.restarts += 1;
                }
                task.draft.text += &text;
            }
            task.is_for_an_agent()
        });
    }
}
