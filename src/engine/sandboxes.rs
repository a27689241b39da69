//! The run's sandboxes: one for each folder in which commands run.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use tokio::sync::{Mutex, OnceCell, mpsc, oneshot};

use super::workspace::Workspace;
use super::{Place, Run};
use crate::agent::run_tool::{Call, CallResult};
use crate::dependencies;
use crate::executable;
use crate::git;
use crate::model::{Need, SandboxSettings};
use crate::sandbox::{self, Mechanism, Permit, Sandbox, User};
use crate::trash;

/// What tasks outside the workflow's own ask of the run. Each is dropped when its asker stops waiting.
pub(super) enum Request {
    Command { seat: String, place: Place, call: Call, reply: oneshot::Sender<CallResult> },
    Permit { commands: Rc<Commands>, need: Need, reply: oneshot::Sender<bool> },
}

/// The part that the tasks which start agents share with the run.
pub(super) struct Setup {
    variables: BTreeMap<String, String>,
    pub settings: SandboxSettings,
    state_dir: PathBuf,
    checkout: PathBuf,
    choice: OnceCell<sandbox::Choice>,
    /// The folder for the seats' sockets.
    sockets: RefCell<Option<PathBuf>>,
    serial: Cell<u32>,
    pub requests: mpsc::UnboundedSender<Request>,
}

pub(super) struct Sandboxes {
    pub setup: Rc<Setup>,
    requests: RefCell<Option<mpsc::UnboundedReceiver<Request>>>,
    /// By their folder, and whether they can only read it.
    open: RefCell<HashMap<(PathBuf, bool), Slot>>,
}

type Slot = Rc<Mutex<Option<Rc<Open>>>>;

pub(super) struct Open {
    pub sandbox: Sandbox,
    pub commands: Rc<Commands>,
    workspace: Workspace,
    private: PathBuf,
}

/// What a sandbox's latest command is, and what the user has said of its needs.
#[derive(Default)]
pub(super) struct Commands {
    pub seat: RefCell<String>,
    pub latest: RefCell<String>,
    pub allowed_once: RefCell<Vec<Need>>,
    pub refused: RefCell<Vec<Need>>,
    /// Counts the commands that have ended. A question ends with the command that it is about.
    pub ended: tokio::sync::watch::Sender<u32>,
}

impl Sandboxes {
    pub fn new(variables: BTreeMap<String, String>, settings: SandboxSettings, state_dir: &Path, dir: &Path) -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let setup = Setup {
            variables,
            settings,
            state_dir: state_dir.to_owned(),
            checkout: git::top_of(dir).unwrap_or(dir).to_owned(),
            choice: OnceCell::new(),
            sockets: RefCell::default(),
            serial: Cell::default(),
            requests: sender,
        };
        Self { setup: Rc::new(setup), requests: RefCell::new(Some(requests)), open: RefCell::default() }
    }
}

impl Setup {
    pub async fn user(&self) -> io::Result<User> {
        let program = executable::ready_to_start(&self.state_dir).await;
        let program = program.map_err(|error| io::Error::other(error.message))?;
        let private = vec![self.state_dir.clone(), self.checkout.clone()];
        Ok(User { variables: self.variables.clone(), settings: self.settings.clone(), program, private })
    }

    /// The first call proves the sandbox.
    pub async fn choice(&self) -> &sandbox::Choice {
        let choose = async || match self.user().await {
            Ok(user) => sandbox::choose(&user).await,
            Err(error) => sandbox::Choice { mechanism: None, problems: vec![error.to_string()], remedy: None },
        };
        self.choice.get_or_init(choose).await
    }

    /// `None` where this machine has no sandbox, or none that can keep a command in this folder from the user's keys.
    pub async fn mechanism_for(&self, dir: &Path, hidden: &[PathBuf]) -> Option<&Mechanism> {
        let mechanism = self.choice().await.mechanism.as_ref()?;
        let holds_secrets = hidden.iter().chain([&self.state_dir]).any(|path| path.starts_with(dir));
        let is_unfit = self.user().await.ok()?.has_home_in(dir) || holds_secrets && *mechanism == Mechanism::Landlock;
        (!is_unfit).then_some(mechanism)
    }

    pub fn new_socket_path(&self) -> io::Result<PathBuf> {
        let mut sockets = self.sockets.borrow_mut();
        let folder = match &mut *sockets {
            Some(folder) => folder,
            None => sockets.insert(sandbox::new_private_folder()?),
        };
        Ok(folder.join(self.next_serial().to_string()))
    }

    fn next_serial(&self) -> u32 {
        self.serial.update(|serial| serial + 1);
        self.serial.get()
    }
}

impl Run {
    /// Whether commands in the run's worktrees are confined.
    pub async fn has_sandbox(&self) -> bool {
        self.sandboxes.setup.choice().await.mechanism.is_some()
    }

    /// Why this machine has no sandbox.
    pub async fn why_no_sandbox(&self) -> String {
        self.sandboxes.setup.choice().await.problems.join("; ")
    }

    /// The sandbox of a workspace, which is started if need be.
    pub(super) async fn sandbox_for(&self, workspace: Workspace) -> io::Result<Rc<Open>> {
        let setup = &self.sandboxes.setup;
        let key = (workspace.root.clone(), workspace.is_view());
        let slot = Rc::clone(self.sandboxes.open.borrow_mut().entry(key).or_default());
        let mut slot = slot.lock().await;
        if let Some(old) = slot.take_if(|open| !open.sandbox.is_alive() || open.workspace != workspace) {
            self.close(&old).await;
        }
        if let Some(open) = &*slot {
            return Ok(Rc::clone(open));
        }
        let mechanism = setup.choice().await.mechanism.as_ref().ok_or(io::ErrorKind::Unsupported)?;
        let private = self.private_folders()?.join(format!("{}-{}", std::process::id(), setup.next_serial()));
        let commands = Rc::new(Commands::default());
        let user = setup.user().await?;
        let mut rules = workspace.rules(&user);
        rules.extend(self.helper.get().into_iter().flat_map(super::workspace::rules_for_helper));
        rules.extend(self.spec().withheld.files.iter().map(|file| sandbox::Rule::new(file, sandbox::Right::Hidden)));
        let sandbox = Sandbox::start(mechanism, &user, &private, rules, self.permit_for(&commands)).await?;
        Ok(Rc::clone(slot.insert(Rc::new(Open { sandbox, commands, workspace, private }))))
    }

    /// Beside the worktrees, since a package cache can be too large for /tmp.
    pub(super) fn private_folders(&self) -> io::Result<PathBuf> {
        Ok(self.folder().canonicalize()?.join("sandboxes"))
    }

    fn permit_for(&self, commands: &Rc<Commands>) -> Permit {
        let requests = self.sandboxes.setup.requests.clone();
        let commands = Rc::clone(commands);
        Rc::new(move |need| {
            let (reply, answer) = oneshot::channel();
            let _ = requests.send(Request::Permit { commands: Rc::clone(&commands), need, reply });
            Box::pin(async { answer.await.unwrap_or(false) })
        })
    }

    /// The variables that a command in this folder gets, on top of its sandbox's or the user's.
    pub(super) fn command_variables(&self, dir: &Path, sandbox: Option<&Sandbox>) -> Vec<(String, String)> {
        let mut variables = self.user_env.0.clone();
        variables.extend(
            sandbox.and_then(|sandbox| sandbox.variable("PATH")).map(|path| ("PATH".to_owned(), path.to_owned())),
        );
        let mut set = dependencies::activate(dir, &variables);
        if let Some(helper) = self.helper.get() {
            let path = set.get("PATH").or(variables.get("PATH")).map(String::as_str);
            let added = helper.variables(path);
            set.extend(added);
        }
        // Many tools would otherwise wait for a key, or go on watching files.
        let fixed =
            [("CI", "true"), ("PAGER", "cat"), ("GIT_PAGER", "cat"), (crate::agent::RUN_VARIABLE, &self.spec().id)];
        set.into_iter().chain(fixed.map(|(name, value)| (name.to_owned(), value.to_owned()))).collect()
    }

    /// Ends all that was started in a folder's sandbox, and deletes its home folder and temporary files.
    pub async fn clear_sandbox(&self, root: &Path) {
        for is_view in [false, true] {
            let slot = self.sandboxes.open.borrow().get(&(root.to_owned(), is_view)).cloned();
            if let Some(slot) = slot
                && let Some(open) = slot.lock().await.take()
            {
                self.close(&open).await;
            }
        }
    }

    /// Closes those in which no command is running or starting.
    pub(super) async fn close_idle_sandboxes(&self) {
        let slots: Vec<Slot> = self.sandboxes.open.borrow().values().cloned().collect();
        for slot in slots {
            if let Ok(mut slot) = slot.try_lock()
                && let Some(open) = slot.take_if(|open| Rc::strong_count(open) == 1)
            {
                self.close(&open).await;
            }
        }
    }

    pub(super) async fn close_sandboxes(&self) {
        let roots: Vec<PathBuf> = self.sandboxes.open.borrow().keys().map(|(root, _)| root.clone()).collect();
        join_all(roots.iter().map(|root| self.clear_sandbox(root))).await;
        // A host that crashed has left its own.
        if let Ok(folders) = self.private_folders()
            && folders.exists()
            && let Err(error) = trash::put(self.folder(), &folders)
        {
            tracing::warn!(%error, "the sandboxes' folders could not be removed");
        }
        if let Some(sockets) = self.sandboxes.setup.sockets.take() {
            sandbox::remove_private_folder(sockets).await;
        }
    }

    async fn close(&self, open: &Open) {
        open.sandbox.close().await;
        self.undo_forbidden_changes(open);
        sandbox::remove_private_folder(open.private.clone()).await;
    }

    fn undo_forbidden_changes(&self, open: &Open) {
        for path in open.sandbox.undo_forbidden_changes() {
            let name = path.strip_prefix(&open.workspace.root).unwrap_or(path.file_name().unwrap_or_default().as_ref());
            self.warn(format!("A command changed git's own file `{}`, and magui put it back.", name.display()));
        }
    }

    /// Call it when a command in the sandbox has ended. Returns what it was refused.
    pub(super) fn end_command(&self, open: &Open) -> Vec<Need> {
        self.undo_forbidden_changes(open);
        open.commands.allowed_once.take();
        open.commands.ended.send_modify(|ended| *ended += 1);
        open.commands.refused.take()
    }

    /// Answers the seats' `run` tools and the sandboxes' questions, for as long as it is polled.
    pub(super) async fn serve_sandboxes(&self) -> ! {
        let mut requests = self.sandboxes.requests.take().expect("a run is performed once");
        let mut serving = FuturesUnordered::new();
        loop {
            tokio::select! {
                Some(request) = requests.recv() => serving.push(Box::pin(self.serve_request(request))),
                Some(()) = serving.next() => {}
            }
        }
    }

    async fn serve_request(&self, request: Request) {
        match request {
            Request::Command { seat, place, call, reply } => {
                reply_with(reply, self.run_for_agent(&seat, &place, call)).await
            }
            Request::Permit { commands, need, reply } => reply_with(reply, self.permit(&commands, need)).await,
        }
    }
}

async fn reply_with<T>(mut reply: oneshot::Sender<T>, work: impl Future<Output = T>) {
    tokio::select! {
        answer = work => drop(reply.send(answer)),
        () = reply.closed() => {}
    }
}

impl Commands {
    pub fn begin(&self, seat: &str, command: &str) {
        self.seat.replace(seat.to_owned());
        self.latest.replace(command.to_owned());
        self.allowed_once.take();
        self.refused.take();
    }
}
