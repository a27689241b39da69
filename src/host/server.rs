use std::cell::Cell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, watch};
use tokio::task::{JoinHandle, LocalSet, spawn_local};

use super::notifier::Notifier;
use super::wire::GREETING;
use super::{ClientRole, HostLink, Launch, NotifyCommand, ToClient, ToHost, supervisor};
use crate::engine::Run;
use crate::journal::{Journal, RunFolder};
use crate::logging;
use crate::model::{Command, Context, Error, Event, Pause, Result, RunState};
use crate::open_files;
use crate::term::reap;
use crate::trash;
use crate::view_model::ViewModel;
use crate::workflow;

/// A run whose trash takes longer than this to delete ends meanwhile.
const TRASH_TIMEOUT: Duration = Duration::from_millis(300);

/// Passes a command to the run.
pub type Control = Rc<dyn Fn(Command)>;
/// Serves one terminal until its user leaves.
pub type ServeViewer =
    fn(HostLink, Rc<ViewModel>, RunFolder, Control, serde_json::Value) -> LocalBoxFuture<'static, ()>;

struct Host {
    run: Run,
    serve_viewer: ServeViewer,
    interrupt: Notify,
    clients: watch::Sender<usize>,
    /// How many of the clients are dashboards.
    viewers: Cell<usize>,
}

/// The whole life of a host process, whose stdin is its first client. Only a supervisor starts one.
pub fn main(folder: &RunFolder, serve_viewer: ServeViewer) -> Result<()> {
    let lock = supervisor::take_lock().cannot("take the run's lock")?;
    logging::to_file(&folder.log_file()).cannot("open the run's log")?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "host started");
    reap::adopt_orphans();
    open_files::raise_limit();
    block_on(async {
        let mut link = first_link().cannot("reach the first client")?;
        let Some((role, Some(mut launch))) = greet(&mut link).await else { return Ok(()) };
        logging::raise(launch.log_level);
        match open(folder, &mut launch).and_then(|run| Ok((run, listen(folder).cannot("open the run's socket")?))) {
            Ok((run, socket)) => {
                let host = Rc::new(Host {
                    run,
                    serve_viewer,
                    interrupt: Notify::new(),
                    clients: watch::Sender::new(0),
                    viewers: Cell::new(0),
                });
                let idle = Duration::from_secs_f64(launch.idle_seconds);
                let notifying = host.start_notifier(launch.notify.take());
                host.adopt(launch);
                host.welcome(link, role);
                host.run_to_end(folder, lock, socket, idle, notifying).await.cannot("host the run")
            }
            Err(error) => refuse(link, error).await,
        }
    })
}

async fn refuse(mut link: HostLink, error: Error) -> Result<()> {
    tracing::error!("cannot take the run; the client was told why");
    link.send(&ToClient::Refused(error)).await.cannot("reach the first client")
}

fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start the host")?;
    LocalSet::new().block_on(&runtime, work)
}

fn first_link() -> io::Result<HostLink> {
    let stream = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    stream.set_nonblocking(true)?;
    Ok(HostLink::new(UnixStream::from_std(stream)?))
}

async fn greet(link: &mut HostLink) -> Option<(ClientRole, Option<Launch>)> {
    let ToHost::Greeting(greeting) = link.receive().await? else { return None };
    if greeting != GREETING {
        tracing::warn!(greeting, "refused a client of another version");
        let error = Error::failed(format!(
            "another version of magui is running this run: it is `{GREETING}`, and this is `{greeting}`"
        ));
        let hint = "end its `magui host` process, then `magui resume` carries on with this version";
        let _ = link.send(&ToClient::Refused(error.hint(hint))).await;
        return None;
    }
    let ToHost::Hello { role, launch } = link.receive().await? else { return None };
    Some((role, launch.map(|launch| *launch)))
}

fn open(folder: &RunFolder, launch: &mut Launch) -> Result<Run> {
    let stored = folder.read_to_continue()?;
    let crashed = !stored.records.is_empty() && RunState::from_records(&stored.records).is_live();
    tracing::info!(workflow = stored.spec.workflow, records = stored.records.len(), "opened the run");
    if crashed {
        tracing::warn!("the last host crashed; ending the processes that it left");
        reap::end_marked(&supervisor::mark(folder));
    }
    let journal = Journal::open(folder, stored.whole_bytes).cannot(format_args!("write to {}", folder.0.display()))?;
    let run = Run::new(
        Rc::new(ViewModel::new(stored.spec, stored.records)),
        folder.clone(),
        journal,
        launch.env.clone(),
        launch.user_env.clone(),
        launch.sandbox.clone(),
        launch.quotas.clone(),
    );
    folder.set_reviewed(false);
    // Before `Started`, so that a crash cannot leave a finished run open with nothing to do.
    run.reopen(&mut launch.follow_up);
    run.record(Event::Started);
    Ok(run)
}

/// A socket's path holds about 100 bytes, so it lives in a short private folder that the run links to.
fn listen(folder: &RunFolder) -> io::Result<(UnixListener, TempDir)> {
    let link = folder.socket_link();
    if let Ok(stale) = fs::read_link(&link) {
        let _ = fs::remove_file(&stale).map(|()| stale.parent().map(fs::remove_dir));
        fs::remove_file(&link)?;
    }
    let mut private = tempfile::Builder::new();
    private.prefix("magui-").permissions(fs::Permissions::from_mode(0o700));
    let dir = private.tempdir_in("/tmp").or_else(|_| private.tempdir())?;
    let path = dir.path().join("socket");
    let listener = UnixListener::bind(&path)?;
    symlink(&path, link)?;
    Ok((listener, dir))
}

/// `sent` has, for each seat, which draft a client is being sent and how many bytes of it.
fn unsent_text(view_model: &ViewModel, sent: &mut HashMap<String, (u64, usize)>) -> Vec<ToClient> {
    let panes = view_model.panes();
    let unsent = panes.iter().filter_map(|(seat, pane)| {
        let (draft, bytes) =
            sent.get(seat).copied().filter(|(draft, _)| *draft == pane.draft).unwrap_or((pane.draft, 0));
        let text = Some(pane.draft_from(bytes)).filter(|text| !text.is_empty())?;
        sent.insert(seat.clone(), (draft, bytes + text.len()));
        Some(ToClient::Text { text, anew: bytes == 0 })
    });
    unsent.collect()
}

impl Host {
    async fn run_to_end(
        self: &Rc<Self>,
        folder: &RunFolder,
        lock: File,
        socket: (UnixListener, TempDir),
        idle: Duration,
        notifying: JoinHandle<()>,
    ) -> io::Result<()> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let accepting = spawn_local(Rc::clone(self).accept(socket.0));
        let mut signalled = false;
        let last = tokio::select! {
            biased;
            fault = self.run.fault() => Event::Finished(fault.into()),
            () = self.interrupt.notified() => Event::Paused(Pause::Interrupted),
            _ = async { tokio::select! { got = terminate.recv() => got, got = interrupt.recv() => got } } => {
                signalled = true;
                Event::Paused(Pause::Interrupted)
            }
            outcome = self.run.perform(Box::pin(workflow::perform(&self.run))) => Event::Finished(outcome.unwrap_or_else(Into::into)),
            () = self.left_alone_for(idle) => {
                // Whoever came while the agents are ending would have a command journalled, and never acted on.
                accepting.abort();
                Event::Paused(Pause::Idle)
            }
        };
        match &last {
            Event::Finished(outcome) => {
                tracing::info!(error = ?outcome.error.as_ref().map(|error| error.kind), "the run finished");
            }
            Event::Paused(reason) => tracing::info!(?reason, signalled, "the run is paused"),
            _ => {}
        }
        self.run.dismiss_agents().await;
        if let Event::Finished(outcome) = &last {
            workflow::clean_up(&self.run, outcome).await;
        }
        let _ = tokio::time::timeout(TRASH_TIMEOUT, trash::empty(self.run.folder())).await;

        // No await until the lock is free: a client that hears of the end can resume at once.
        self.run.record_last(last);
        accepting.abort();
        let _ = fs::remove_file(folder.socket_link());
        drop(socket.1);
        lock.unlock()?;

        self.run.sync().await;
        let mut clients = self.clients.subscribe();
        tokio::select! {
            _ = async { let _ = notifying.await; clients.wait_for(|&count| count == 0).await.is_ok() } => {}
            _ = terminate.recv() => {}
            () = tokio::time::sleep(Duration::from_millis(200)), if signalled => {}
        }
        tracing::info!("host stopped");
        Ok(())
    }

    /// The task ends when the run is over and its last event has been sent.
    fn start_notifier(self: &Rc<Self>, command: Option<NotifyCommand>) -> JoinHandle<()> {
        let host = Rc::clone(self);
        let earlier = self.run.view_model.records().len();
        spawn_local(async move {
            if let Some(command) = command {
                Notifier { run: &host.run, command, viewers: &host.viewers }.serve(earlier).await;
            }
        })
    }

    async fn accept(self: Rc<Self>, listener: UnixListener) {
        while let Ok((stream, _)) = listener.accept().await {
            let host = Rc::clone(&self);
            spawn_local(async move {
                let mut link = HostLink::new(stream);
                if let Some((role, launch)) = greet(&mut link).await {
                    launch.into_iter().for_each(|launch| host.adopt(launch));
                    host.welcome(link, role);
                }
            });
        }
    }

    fn adopt(&self, launch: Launch) {
        logging::raise(launch.log_level);
        tracing::debug!(attended = launch.attended, stop = launch.stop, budget = ?launch.budget, "a client set the terms");
        if launch.stop {
            self.run.handle_command(Command::Stop);
        }
        self.run.steer_at_gate(launch.follow_up);
        self.run.handle_command(Command::Adopt { attended: launch.attended, budget: launch.budget });
        if self.run.state().is_live() {
            launch.warnings.into_iter().for_each(|warning| self.run.warn(warning));
        }
    }

    fn handle_command(&self, command: Command) {
        if command == Command::Interrupt { self.interrupt.notify_one() } else { self.run.handle_command(command) }
    }

    fn welcome(self: &Rc<Self>, link: HostLink, role: ClientRole) {
        self.clients.send_modify(|count| *count += 1);
        let viewers = usize::from(matches!(role, ClientRole::Viewer(_)));
        self.viewers.update(|count| count + viewers);
        let kind: &str = (&role).into();
        tracing::info!(kind, "a client joined");
        let host = Rc::clone(self);
        let serving = match role {
            ClientRole::Follower { owner } => spawn_local(async move {
                if host.follow(link, 0, false).await.is_none() && owner {
                    host.handle_command(Command::Interrupt);
                }
            }),
            ClientRole::Reader => spawn_local(async move { _ = host.follow(link, 0, true).await }),
            ClientRole::Tail { from } => spawn_local(async move { _ = host.follow(link, from, false).await }),
            ClientRole::Viewer(settings) => {
                let view_model = Rc::clone(&self.run.view_model);
                spawn_local((self.serve_viewer)(
                    link,
                    view_model,
                    RunFolder(self.run.folder().to_owned()),
                    Rc::new(move |command| host.handle_command(command)),
                    settings,
                ))
            }
        };
        // In a task of its own, so that a fault in a view ends that view and nothing else.
        let host = Rc::clone(self);
        spawn_local(async move {
            match serving.await {
                Ok(()) => tracing::info!(kind, "a client left"),
                Err(_) => tracing::error!(kind, "serving a client ended in a panic"),
            }
            host.viewers.update(|count| count - viewers);
            host.clients.send_modify(|count| *count -= 1);
        });
    }

    /// Sends every record. `None` if the client went away first.
    async fn follow(&self, mut link: HostLink, from: usize, with_text: bool) -> Option<()> {
        let view_model = &self.run.view_model;
        let mut changes = if with_text { view_model.watch_all() } else { view_model.watch_records() };
        let mut sent = from;
        let mut streamed = HashMap::new();
        let record = |index: usize| view_model.records().get(index).cloned();
        loop {
            while let Some(record) = record(sent) {
                link.queue(&ToClient::Record(record.into())).await.ok()?;
                sent += 1;
            }
            if !view_model.state().is_live() {
                return link.send(&ToClient::Bye).await.ok();
            }
            for text in if with_text { unsent_text(view_model, &mut streamed) } else { vec![] } {
                link.queue(&text).await.ok()?;
            }
            link.flush().await.ok()?;
            tokio::select! {
                _ = changes.changed() => {}
                message = link.receive() => if let ToHost::Command(command) = message? { self.handle_command(command) },
            }
        }
    }

    /// Returns once the run has waited that long at a gate, with no client and no call in flight.
    async fn left_alone_for(&self, idle: Duration) {
        let mut clients = self.clients.subscribe();
        let mut records = self.run.view_model.watch_records();
        let only_waiting = || {
            let state = self.run.state();
            // The programs in free panes go on working beside a gate.
            !state.gates.is_empty()
                && !state.free_panes
                && state.open_steps().flat_map(|step| step.calls.values()).all(|call| call.running_since.is_none())
        };
        loop {
            let alone = *clients.borrow_and_update() == 0 && only_waiting();
            tokio::select! {
                _ = clients.changed() => {}
                _ = records.changed() => {}
                () = tokio::time::sleep(idle), if alone => return,
            }
        }
    }
}
