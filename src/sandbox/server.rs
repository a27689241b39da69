//! The program that runs inside a sandbox and starts its commands. Its stdin is its socket to the host.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group};

use super::channel::{Invocation, Reply, Request, receive_descriptor, send_descriptor};
use crate::term::{self, Size, reap};

pub const NAME: &str = "serve";
/// How long a command has to tidy up between SIGTERM and SIGKILL.
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

/// The process groups that may still have a member. Only macOS needs them, since it has no other way to find orphans.
static GROUPS: Mutex<Vec<Pid>> = Mutex::new(vec![]);

/// The server's parent only waits. It outlasts a server that a command has killed, and ends all that is left.
pub fn main() -> io::Result<u8> {
    reap::adopt_orphans();
    // SAFETY: the process has one thread.
    let server = match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => return serve().map(|()| 0),
        pid => pid,
    };
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    while rustix::process::wait(WaitOptions::empty())?.is_none_or(|(pid, _)| pid.as_raw_nonzero().get() != server) {}
    reap::end_orphans(|_| false);
    Ok(0)
}

fn serve() -> io::Result<()> {
    // On this thread, since every later one inherits its limits.
    if let Some(first) = receive_descriptor(io::stdin())? {
        answer(first.into())?;
    }
    while let Ok(Some(socket)) = receive_descriptor(io::stdin()) {
        thread::spawn(|| answer(socket.into()));
    }
    for &group in GROUPS.lock().iter().flat_map(|groups| groups.iter()) {
        let _ = kill_process_group(group, Signal::KILL);
    }
    Ok(())
}

fn answer(mut socket: UnixStream) -> io::Result<()> {
    let mut line = String::new();
    BufReader::new(&socket).read_line(&mut line)?;
    let mut has_sent = false;
    let mut send = |descriptor: Option<BorrowedFd>| {
        has_sent = true;
        send_descriptor(&socket, descriptor)
    };
    let done = match serde_json::from_str(&line)? {
        #[cfg(target_os = "linux")]
        Request::Confine { grants, has_namespaces } => super::linux::confine(&grants, has_namespaces)
            .and_then(|connections| send(connections.as_ref().map(AsFd::as_fd)))
            .map(|()| 0),
        // Seatbelt has confined it before it started.
        #[cfg(not(target_os = "linux"))]
        Request::Confine { .. } => Ok(0),
        Request::Listen(address) => TcpListener::bind(address).and_then(|bound| send(Some(bound.as_fd()))).map(|()| 0),
        Request::Run(invocation) => run(invocation, &socket, &mut send),
    };
    if !has_sent {
        send_descriptor(&socket, None)?;
    }
    let reply: Reply = done.map_err(|error| error.to_string());
    socket.write_all(format!("{}\n", serde_json::to_string(&reply)?).as_bytes())?;
    socket.shutdown(std::net::Shutdown::Both)
}

fn run(
    Invocation { argv, dir, env, window, keeps_background }: Invocation,
    socket: &UnixStream,
    send: &mut impl FnMut(Option<BorrowedFd>) -> io::Result<()>,
) -> io::Result<i32> {
    let terminal = window.and_then(|window| term::open_pty(Size { rows: window.rows, cols: window.cols }).ok());
    let (reader, writer): (OwnedFd, OwnedFd) = match terminal {
        Some(ends) => ends,
        None => io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))?,
    };
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&dir).env_clear().envs(env).env("PWD", &dir);
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    // SAFETY: between fork and exec this makes one system call.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    let mut child = command.spawn()?;
    drop(command);
    let group = Pid::from_child(&child);

    let (_is_running, has_ended) = mpsc::channel::<()>();
    let mut hang_up = socket.try_clone()?;
    thread::spawn(move || {
        let _ = hang_up.read(&mut [0]);
        for (signal, wait) in [(Signal::TERM, Duration::ZERO), (Signal::KILL, EXIT_TIMEOUT)] {
            if has_ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let _ = kill_process_group(group, signal);
            }
        }
    });
    let _ = send(Some(reader.as_fd()));
    drop(reader);

    let status = child.wait()?;
    if !keeps_background || status.signal().is_some() {
        let _ = kill_process_group(group, Signal::KILL);
    } else if !cfg!(target_os = "linux") {
        GROUPS.lock().into_iter().for_each(|mut groups| groups.push(group));
    }
    Ok(term::exit_code(status))
}
