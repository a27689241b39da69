use std::collections::HashSet;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::spawn_local;

use super::pty::Pty;
use super::{Output, Screen, Size, Terminal, TerminalSlot, reap};
use crate::open_files;

/// How long a process has to tidy up between SIGTERM and SIGKILL.
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);
/// The least that a pipe holds unread, which is on macOS.
const PIPE_CAPACITY: usize = 16 << 10;
const CONSOLE_SIZE: Size = Size { rows: 24, cols: 200 };
const CONSOLE_HISTORY: usize = 200;
const OUTER_TERMINAL: &str =
    "TMUX TMUX_PANE STY ZELLIJ TERM_PROGRAM TERM_PROGRAM_VERSION KITTY_WINDOW_ID VTE_VERSION COLUMNS LINES";

#[derive(Clone)]
pub struct Spawn {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub dir: PathBuf,
}

/// Starts processes, and knows which of them still run.
#[derive(Clone, Default)]
pub struct Processes {
    live: watch::Sender<HashSet<Pid>>,
    /// Any other child that has a session of its own is an orphan. Outside a host it may be a run's supervisor.
    ends_orphans: bool,
}

/// A process with a PTY and a session of its own. Dropping it ends the process and all that it started.
pub struct Process {
    pub terminal: Rc<Terminal>,
    pub exit: Exit,
    /// Its stdin, where that is a pipe.
    input: Option<mpsc::UnboundedSender<Vec<u8>>>,
    changes: watch::Receiver<()>,
    end_on_drop: Option<oneshot::Sender<()>>,
}

#[derive(Clone)]
pub struct Exit(watch::Receiver<Option<ExitStatus>>);

impl Processes {
    pub fn of_a_host() -> Self {
        Self { ends_orphans: true, ..Self::default() }
    }

    /// Stdin and stdout are pipes; only stderr is the terminal.
    pub fn spawn(&self, spawn: &Spawn) -> io::Result<(Process, Output)> {
        let (mut process, pipes) = self.start(spawn, Screen::new(CONSOLE_SIZE), None)?;
        let (stdin, stdout) = pipes.expect("both are piped");
        let (input, queued) = mpsc::unbounded_channel();
        spawn_local(write_input(stdin, queued));
        process.input = Some(input);
        Ok((process, Output::new(stdout.into_owned_fd()?, PIPE_CAPACITY)?))
    }

    /// All three streams are the terminal, which is then shown in a pane.
    pub async fn spawn_in(&self, spawn: &Spawn, slot: &TerminalSlot) -> io::Result<Process> {
        let (process, _) = self.start(spawn, slot.new_screen().await, Some(slot.wake.clone()))?;
        slot.set(Some(Rc::clone(&process.terminal)));
        Ok(process)
    }

    fn start(
        &self,
        spawn: &Spawn,
        screen: Screen,
        wake: Option<watch::Sender<()>>,
    ) -> io::Result<(Process, Option<(ChildStdin, ChildStdout)>)> {
        let (pty, child_end) = Pty::open(screen.size())?;
        let (program, arguments) = spawn.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let stream = || if wake.is_some() { child_end.try_clone().map(Stdio::from) } else { Ok(Stdio::piped()) };
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&spawn.dir).env("PWD", &spawn.dir);
        // These describe the terminal that magui was started in, which is not the one that the program gets.
        OUTER_TERMINAL.split(' ').for_each(|name| _ = command.env_remove(name));
        command.env("TERM", "xterm-256color").env("COLORTERM", "truecolor").envs(spawn.env.iter().cloned());
        command.stdin(stream()?).stdout(stream()?).stderr(child_end);
        open_files::restore_limit(command.as_std_mut());
        // SAFETY: between fork and exec this makes system calls only.
        unsafe { command.pre_exec(lead_own_session) };
        let mut child = command.spawn().inspect_err(|error| tracing::warn!(%error, "a process did not start"))?;

        let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).expect("a child that was not waited for");
        // The arguments are left out, since one of them may be a prompt.
        tracing::info!(%pid, program, arguments = arguments.len(), dir = ?spawn.dir, "process started");
        tracing::debug!(%pid, names = ?spawn.env.iter().map(|(name, _)| name).collect::<Vec<_>>(), "variables set");
        let started = Instant::now();
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (end_on_drop, dropped) = oneshot::channel();
        let (exited, exit) = watch::channel(None);
        let terminal = Rc::new(Terminal::new(pty, screen, wake, Exit(exit)));
        self.live.send_modify(|live| _ = live.insert(pid));

        let processes = self.clone();
        let served = Rc::clone(&terminal);
        spawn_local(async move {
            let status = tokio::select! { biased; never = served.serve() => never, status = wait_or_end(&mut child, pid, dropped) => status };
            tracing::info!(%pid, after = ?started.elapsed(), "process ended with {status}");
            processes.clear_up_after(pid);
            exited.send_replace(Some(status));
            served.drain();
        });
        let exit = terminal.exit.clone();
        let changes = terminal.changes();
        Ok((Process { terminal, exit, input: None, changes, end_on_drop: Some(end_on_drop) }, pipes))
    }

    fn clear_up_after(&self, pid: Pid) {
        let _ = kill_process_group(pid, Signal::KILL);
        self.live.send_modify(|live| _ = live.remove(&pid));
        if self.ends_orphans {
            reap::end_orphans(|child| self.live.borrow().contains(&child));
        }
    }

    pub async fn all_ended(&self) {
        let _ = self.live.subscribe().wait_for(HashSet::is_empty).await;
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
        tracing::debug!(%pid, "ending the process");
        // An interactive shell ignores SIGTERM, but not the loss of its terminal.
        [Signal::TERM, Signal::HUP].into_iter().for_each(|signal| _ = kill_process_group(pid, signal));
        tokio::time::sleep(EXIT_TIMEOUT).await;
        let _ = kill_process_group(pid, Signal::KILL);
        std::future::pending().await
    };
    let status = tokio::select! { status = child.wait() => status, never = end => never };
    status.unwrap_or_else(|_| ExitStatus::from_raw(libc::SIGKILL))
}

/// As a shell gives it: 128 and up for a signal.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

impl Process {
    /// Ends it as dropping it would, and keeps its terminal.
    pub fn end(&mut self) {
        self.end_on_drop = None;
    }

    pub fn write(&self, bytes: Vec<u8>) {
        if let Some(input) = &self.input {
            let _ = input.send(bytes);
        }
    }

    /// The process gets end of file after what was written.
    pub fn close_input(&mut self) {
        self.input = None;
    }

    pub async fn console_changed(&mut self) {
        let _ = self.changes.changed().await;
    }

    /// What the process has put on its terminal lately.
    pub fn console_text(&self) -> String {
        let screen = self.terminal.screen();
        screen.text_from(screen.history().end.saturating_sub(CONSOLE_HISTORY)).trim().to_owned()
    }

    pub fn clear_console(&self) {
        self.terminal.change(|screen| screen.process(b"\x1b[H\x1b[2J\x1b[3J"));
    }
}

impl Exit {
    /// For a terminal that has no process.
    pub(super) fn never() -> Self {
        Self(watch::channel(None).1)
    }

    pub fn status(&self) -> Option<ExitStatus> {
        *self.0.borrow()
    }

    pub fn happened(&self) -> bool {
        self.status().is_some()
    }

    /// Returns once the process and all that it started are gone.
    pub async fn wait(&self) -> ExitStatus {
        let mut exit = self.0.clone();
        let status = exit.wait_for(Option::is_some).await.ok().and_then(|status| *status);
        status.unwrap_or_else(|| ExitStatus::from_raw(libc::SIGKILL))
    }
}
