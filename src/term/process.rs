use std::cell::RefCell;
use std::collections::HashSet;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::rc::Rc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::spawn_local;

use super::pty::Pty;
use super::{Screen, Size, reap};

/// How long a process has to tidy up between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(500);
const CONSOLE_SIZE: Size = Size { rows: 24, cols: 200 };
const CONSOLE_HISTORY: usize = 200;

pub struct Spawn {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub dir: PathBuf,
}

/// Starts processes, and knows which of them still run.
#[derive(Clone, Default)]
pub struct Processes(watch::Sender<HashSet<Pid>>);

/// A process whose stdin and stdout are pipes, and whose terminal and stderr are a PTY of its own.
/// Dropping it ends the process and all that it started.
pub struct Process {
    input: Option<mpsc::UnboundedSender<Vec<u8>>>,
    console: Rc<Console>,
    pub exit: Exit,
    _end_on_drop: oneshot::Sender<()>,
}

struct Console {
    pty: Pty,
    screen: RefCell<Option<Screen>>,
    changed: Notify,
}

#[derive(Clone)]
pub struct Exit(watch::Receiver<Option<ExitStatus>>);

impl Processes {
    pub fn spawn(&self, spawn: &Spawn) -> io::Result<(Process, ChildStdout)> {
        let (pty, terminal) = Pty::open(CONSOLE_SIZE)?;
        let (program, arguments) = spawn.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&spawn.dir).env("PWD", &spawn.dir).env("TERM", "xterm-256color");
        command.envs(spawn.env.iter().cloned()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(terminal);
        // SAFETY: between fork and exec this makes system calls only.
        unsafe { command.pre_exec(lead_own_session) };
        let mut child = command.spawn()?;

        let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).expect("a child that was not waited for");
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (input, queued) = mpsc::unbounded_channel();
        let (end_on_drop, dropped) = oneshot::channel();
        let (exited, exit) = watch::channel(None);
        let console = Rc::new(Console { pty, screen: RefCell::default(), changed: Notify::new() });
        self.0.send_modify(|live| _ = live.insert(pid));

        let (processes, watched) = (self.clone(), Rc::clone(&console));
        spawn_local(async move {
            let status = tokio::select! {
                biased;
                () = async { tokio::join!(write_input(stdin, queued), watched.follow()); std::future::pending().await } => unreachable!(),
                status = wait_or_end(&mut child, pid, dropped) => status,
            };
            processes.clear_up_after(pid);
            watched.drain();
            exited.send_replace(Some(status));
        });
        Ok((Process { input: Some(input), console, exit: Exit(exit), _end_on_drop: end_on_drop }, stdout))
    }

    fn clear_up_after(&self, pid: Pid) {
        let _ = kill_process_group(pid, Signal::KILL);
        self.0.send_modify(|live| _ = live.remove(&pid));
        reap::end_orphans(|child| self.0.borrow().contains(&child));
    }

    pub async fn all_ended(&self) {
        let _ = self.0.subscribe().wait_for(HashSet::is_empty).await;
    }
}

fn lead_own_session() -> io::Result<()> {
    rustix::process::setsid()?;
    rustix::process::ioctl_tiocsctty(rustix::stdio::stderr())?;
    // The agent then keeps its own strays, so only those of a dead agent ever reach the host.
    reap::adopt_orphans();
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}

async fn write_input(mut stdin: ChildStdin, mut queued: mpsc::UnboundedReceiver<Vec<u8>>) {
    // A program may answer without reading its input, so a closed pipe is no fault.
    while let Some(bytes) = queued.recv().await
        && stdin.write_all(&bytes).await.is_ok()
    {}
}

async fn wait_or_end(child: &mut Child, pid: Pid, dropped: oneshot::Receiver<()>) -> ExitStatus {
    let end = async {
        let _ = dropped.await;
        let _ = kill_process_group(pid, Signal::TERM);
        tokio::time::sleep(GRACE).await;
        let _ = kill_process_group(pid, Signal::KILL);
        std::future::pending().await
    };
    let status = tokio::select! { status = child.wait() => status, never = end => never };
    status.unwrap_or_else(|_| ExitStatus::from_raw(libc::SIGKILL))
}

impl Console {
    async fn follow(&self) {
        let mut buffer = [0; 4096];
        while let count @ 1.. = self.pty.read(&mut buffer).await {
            self.show(&buffer[..count]);
            tokio::task::yield_now().await;
        }
    }

    fn drain(&self) {
        let mut buffer = [0; 4096];
        // Bounded, since without a subreaper a stray writer may live on.
        for _ in 0..64 {
            match self.pty.read_now(&mut buffer) {
                0 => break,
                count => self.show(&buffer[..count]),
            }
        }
    }

    fn show(&self, bytes: &[u8]) {
        let mut screen = self.screen.borrow_mut();
        let screen = screen.get_or_insert_with(|| Screen::new(CONSOLE_SIZE));
        screen.process(bytes);
        let replies = screen.take_replies();
        if !replies.is_empty() {
            self.pty.write_now(replies.as_bytes());
        }
        self.changed.notify_one();
    }
}

impl Process {
    pub fn write(&self, bytes: Vec<u8>) {
        if let Some(input) = &self.input {
            let _ = input.send(bytes);
        }
    }

    /// The process gets end of file after what was written.
    pub fn close_input(&mut self) {
        self.input = None;
    }

    pub async fn console_changed(&self) {
        self.console.changed.notified().await;
    }

    /// What the process has put on its terminal lately.
    pub fn console_text(&self) -> String {
        self.console.screen.borrow().as_ref().map(|screen| screen.text(CONSOLE_HISTORY)).unwrap_or_default()
    }

    pub fn clear_console(&self) {
        self.console.screen.take();
    }
}

impl Exit {
    pub fn happened(&self) -> bool {
        self.0.borrow().is_some()
    }

    /// Returns once the process and all that it started are gone.
    pub async fn wait(&self) -> ExitStatus {
        let mut exit = self.0.clone();
        let status = exit.wait_for(Option::is_some).await.ok().and_then(|status| *status);
        status.unwrap_or_else(|| ExitStatus::from_raw(libc::SIGKILL))
    }
}
