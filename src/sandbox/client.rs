//! The host's side of one sandbox.

use std::cell::RefCell;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::rc::Rc;
use std::time::Duration;

use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::{TcpListener, UnixStream};
use tokio::process::{Child, Command};
use tokio::task::spawn_local;
use tokio_util::sync::CancellationToken;

use super::channel::{Invocation, Reply, Request, receive_descriptor, send_descriptor};
use super::denials::Denials;
use super::guard::Guard;
use super::home::{Home, Mounts, User};
use super::policy::{Policy, Right, Rule};
use super::{Mechanism, Permit, SUBCOMMAND, bubblewrap, proxy, seatbelt, server};
use crate::blocking::unblock;
use crate::model::{Denial, Need};
use crate::open_files;

const START_TIMEOUT: Duration = Duration::from_secs(20);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_REPLY_BYTES: u64 = 4096;
const READ_BYTES: usize = 64 << 10;
/// More than a pipe holds. What follows it after a command has ended is from the background.
const MAX_READS_AFTER_EXIT: usize = 20;

/// Dropping it ends every process in it.
pub struct Sandbox {
    server: Rc<Server>,
    process: RefCell<Option<Child>>,
    env: Vec<(String, String)>,
    guard: Guard,
    denials: Denials,
    temp: PathBuf,
}

/// The way to a sandbox's server.
pub(super) struct Server {
    control: UnixStream,
    pub permit: Permit,
    closed: CancellationToken,
}

impl Sandbox {
    /// `private` is a new folder for its home and its temporary files. `rules` come on top of the user's toolchains.
    pub async fn start(
        mechanism: &Mechanism,
        user: &User,
        private: &Path,
        rules: Vec<Rule>,
        permit: Permit,
    ) -> io::Result<Self> {
        let attempt = async |name: &str, mounts: Mounts| {
            let starting = Self::start_in(mechanism, user, private.join(name), mounts, &rules, &permit);
            tokio::time::timeout(START_TIMEOUT, starting).await?
        };
        if !mechanism.has_namespaces() {
            return attempt("p", Mounts::None).await;
        }
        // Overlays depend on the versions of bubblewrap and Linux, and on each folder's file system.
        match attempt("o", Mounts::WithOverlays).await {
            Ok(sandbox) => return Ok(sandbox),
            Err(error) => tracing::debug!(%error, "a sandbox with overlays did not start"),
        }
        attempt("p", Mounts::Plain).await
    }

    async fn start_in(
        mechanism: &Mechanism,
        user: &User,
        private: PathBuf,
        mounts: Mounts,
        rules: &[Rule],
        permit: &Permit,
    ) -> io::Result<Self> {
        let plan = {
            let mechanism = mechanism.clone();
            let user = user.clone();
            let rules = rules.to_vec();
            unblock(move || Plan::new(&mechanism, &user, &private, mounts, rules)).await?
        };
        let (control, servers_end) = std::os::unix::net::UnixStream::pair()?;
        let mut command = Command::new(&plan.argv[0]);
        command.args(&plan.argv[1..]).args([SUBCOMMAND, server::NAME]).current_dir("/").env_clear();
        command.stdin(OwnedFd::from(servers_end)).stdout(Stdio::null()).stderr(Stdio::piped());
        open_files::restore_limit(command.as_std_mut());
        let mut process = command.spawn()?;
        drop(command);
        control.set_nonblocking(true)?;

        let registries = plan.home.registries;
        let asking = Rc::clone(permit);
        let permit: Permit =
            Rc::new(move |need| if registries.allows(&need) { Box::pin(async { true }) } else { asking(need) });
        let server = Rc::new(Server { control: UnixStream::from_std(control)?, permit, closed: Default::default() });
        let has_namespaces = mechanism.has_namespaces();
        let connections = match server.ask(&Request::Confine { grants: plan.grants, has_namespaces }).await {
            Ok(connections) => connections,
            Err(error) if error.kind() == io::ErrorKind::Other => return Err(error),
            Err(error) => return Err(last_words(process).await.map_or(error, io::Error::other)),
        };
        process.stderr = None;
        let mut sandbox = Self {
            server: Rc::clone(&server),
            process: Some(process).into(),
            env: plan.home.env,
            guard: plan.guard,
            denials: plan.denials,
            temp: plan.home.temp,
        };
        #[cfg(target_os = "linux")]
        let own_listeners = super::linux::OwnListeners::default();
        match connections {
            #[cfg(target_os = "linux")]
            Some(reports) => server.spawn(super::linux::supervise(
                reports,
                Rc::clone(&server),
                has_namespaces,
                own_listeners.clone(),
            )),
            // Nothing will say when a command wants one of these.
            _ if has_namespaces => {
                for &port in &user.settings.ports {
                    server.forward((Ipv4Addr::LOCALHOST, port).into()).await?;
                }
            }
            _ => {}
        }
        let listener = server.listen((Ipv4Addr::LOCALHOST, 0).into()).await?;
        #[cfg(target_os = "linux")]
        own_listeners.add(&listener)?;
        let variables = proxy::variables(listener.local_addr()?, sandbox.variable("HOME").unwrap_or_default());
        sandbox.env.extend(variables);
        server.spawn(proxy::serve(listener, Rc::clone(&server), proxy::upstream(user)));
        Ok(sandbox)
    }

    /// The value of one of the variables that its commands get.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.iter().rfind(|(set, _)| set == name).map(|(_, value)| value.as_str())
    }

    /// A command can end it, as `kill -9 -1` does.
    pub fn is_alive(&self) -> bool {
        let is_running = |process: &mut Child| matches!(process.try_wait(), Ok(None));
        !self.server.closed.is_cancelled() && self.process.borrow_mut().as_mut().is_some_and(is_running)
    }

    pub async fn run(&self, mut invocation: Invocation) -> io::Result<Running> {
        invocation.env.splice(0..0, self.env.iter().cloned());
        let (mut socket, output) = self.server.send(&Request::Run(invocation)).await?;
        let Some(output) = output else {
            read_reply(&mut socket, &mut vec![]).await?;
            return Err(io::ErrorKind::InvalidData.into());
        };
        Ok(Running { socket, reply: vec![], output: Some(watch(output)?), server: Rc::clone(&self.server) })
    }

    /// The files and variables that a failed command lacked because of the sandbox, going by what it printed.
    pub fn denials_in(&self, output: &str) -> Vec<Denial> {
        self.denials.find(output)
    }

    /// Puts back the read-only files that a command has changed, where the mechanism cannot stop it. Returns them.
    pub fn undo_forbidden_changes(&self) -> Vec<PathBuf> {
        self.guard.restore()
    }

    /// Returns once every process in it is gone.
    pub async fn close(&self) {
        self.server.close();
        let Some(mut process) = self.process.take() else { return };
        if tokio::time::timeout(CLOSE_TIMEOUT, process.wait()).await.is_err() {
            let _ = process.kill().await;
        }
        super::remove_private_folder(self.temp.clone()).await;
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.server.close();
    }
}

/// All that starting a sandbox has to read from the disk.
struct Plan {
    argv: Vec<std::ffi::OsString>,
    grants: Vec<Rule>,
    home: Home,
    guard: Guard,
    denials: Denials,
}

impl Plan {
    fn new(mechanism: &Mechanism, user: &User, private: &Path, mounts: Mounts, rules: Vec<Rule>) -> io::Result<Self> {
        let mut home = Home::make(user, private, mounts, rules)?;
        let policy = Policy::new(std::mem::take(&mut home.rules));
        let mut guard = Guard::default();
        let (mut argv, grants) = match mechanism {
            Mechanism::Bubblewrap(program) => {
                (bubblewrap::command_line(program, &policy, private)?, bubblewrap::grants(&policy))
            }
            Mechanism::Seatbelt => (seatbelt::command_line(&policy, &home.registries, user)?, vec![]),
            Mechanism::Landlock => {
                if let Some(rule) = policy.exceptions_to_writing().find(|rule| rule.right == Right::Hidden) {
                    let message = format!("Landlock cannot hide {} within a writable folder", rule.path.display());
                    return Err(io::Error::other(message));
                }
                guard = Guard::of(policy.exceptions_to_writing().map(|rule| rule.path.as_path()));
                (vec![], policy.grants())
            }
        };
        argv.push(user.program.clone().into());
        let is_withheld = |name: &&String| name.len() > 3 && home.env.iter().all(|(passed, _)| passed != *name);
        let withheld = user.variables.keys().filter(is_withheld).cloned().collect();
        let denials = Denials { policy, homes: (home.seen_at.clone(), user.home().to_owned()), withheld };
        Ok(Self { argv, grants, home, guard, denials })
    }
}

async fn last_words(process: Child) -> Option<String> {
    let said = process.wait_with_output().await.ok()?.stderr;
    String::from_utf8_lossy(&said).lines().last().map(str::to_owned)
}

impl Server {
    /// Runs a task until the sandbox closes.
    pub fn spawn(&self, task: impl Future + 'static) {
        let closed = self.closed.clone();
        spawn_local(async move { _ = closed.run_until_cancelled(task).await });
    }

    fn close(&self) {
        self.closed.cancel();
        let _ = rustix::net::shutdown(&self.control, rustix::net::Shutdown::Both);
    }

    async fn send(&self, request: &Request) -> io::Result<(UnixStream, Option<OwnedFd>)> {
        let (socket, servers_end) = std::os::unix::net::UnixStream::pair()?;
        self.control.async_io(Interest::WRITABLE, || send_descriptor(&self.control, Some(servers_end.as_fd()))).await?;
        drop(servers_end);
        socket.set_nonblocking(true)?;
        let mut socket = UnixStream::from_std(socket)?;
        socket.write_all(format!("{}\n", serde_json::to_string(request)?).as_bytes()).await?;
        let descriptor = socket.async_io(Interest::READABLE, || receive_descriptor(&socket)).await?;
        Ok((socket, descriptor))
    }

    async fn ask(&self, request: &Request) -> io::Result<Option<OwnedFd>> {
        let (mut socket, descriptor) = self.send(request).await?;
        read_reply(&mut socket, &mut vec![]).await?;
        Ok(descriptor)
    }

    async fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let descriptor = self.ask(&Request::Listen(address)).await?.ok_or(io::ErrorKind::InvalidData)?;
        let listener = std::net::TcpListener::from(descriptor);
        listener.set_nonblocking(true)?;
        TcpListener::from_std(listener)
    }

    /// Has a loopback port of the sandbox lead to the same port of this machine, for as long as that is permitted.
    pub async fn forward(self: &Rc<Self>, address: SocketAddr) -> io::Result<()> {
        let listener = self.listen(address).await?;
        let server = Rc::clone(self);
        self.spawn(async move {
            while let Ok((inner, _)) = listener.accept().await {
                if (server.permit)(Need::Port(address.port())).await {
                    server.spawn(proxy::relay_to_port(inner, address.port()));
                }
            }
        });
        Ok(())
    }
}

/// What has been read is kept in `bytes`, so the future can be dropped and made again.
async fn read_reply(socket: &mut UnixStream, bytes: &mut Vec<u8>) -> io::Result<i32> {
    while !bytes.contains(&b'\n') {
        if socket.take(MAX_REPLY_BYTES.saturating_sub(bytes.len() as u64)).read_buf(bytes).await? == 0 {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the sandbox has ended"));
        }
    }
    serde_json::from_slice::<Reply>(bytes)?.map_err(io::Error::other)
}

pub(super) fn watch(descriptor: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    rustix::io::ioctl_fionbio(&descriptor, true)?;
    // SAFETY: the watch owns the descriptor.
    Ok(unsafe { AsyncFd::register_with_interest(descriptor, Interest::READABLE) }?)
}

/// A command in a sandbox. Dropping it ends the command.
pub struct Running {
    socket: UnixStream,
    reply: Vec<u8>,
    /// `None` once it has ended.
    output: Option<AsyncFd<OwnedFd>>,
    server: Rc<Server>,
}

impl Running {
    /// Passes on all that the command prints, and returns its exit code. The future can be dropped and made again.
    pub async fn wait(&mut self, show: &mut dyn FnMut(&[u8])) -> io::Result<i32> {
        let mut buffer = vec![0; READ_BYTES];
        let code = loop {
            let Some(output) = &self.output else { break read_reply(&mut self.socket, &mut self.reply).await };
            tokio::select! {
                biased;
                code = read_reply(&mut self.socket, &mut self.reply) => break code,
                read = read(output, &mut buffer) => match read {
                    Some(bytes) => show(&buffer[..bytes]),
                    None => self.output = None,
                },
            }
            tokio::task::yield_now().await;
        };
        if let Some(output) = self.output.take() {
            for _ in 0..MAX_READS_AFTER_EXIT {
                let Ok(bytes @ 1..) = rustix::io::read(&output, &mut buffer[..]) else { break };
                show(&buffer[..bytes]);
            }
            // A server in the background would die of a closed pipe.
            self.server.spawn(async move {
                while read(&output, &mut buffer).await.is_some() {
                    tokio::task::yield_now().await;
                }
            });
        }
        code.inspect_err(|_| self.server.close())
    }

    /// Asks for the command's end. `wait` then returns soon.
    pub async fn end(&mut self) {
        let _ = self.socket.shutdown().await;
    }
}

/// `None` at the end, which a terminal reports as an error.
async fn read(output: &AsyncFd<OwnedFd>, buffer: &mut [u8]) -> Option<usize> {
    let read = output.async_io(Interest::READABLE, |output| Ok(rustix::io::read(output, &mut *buffer)?)).await;
    read.ok().filter(|&bytes| bytes > 0)
}
