//! Decides on each `connect` that a sandbox makes, while the kernel holds the call.
//!
//! In a network of its own, the call is only a sign that a command wants a server of the user's. On the user's
//! network it is never let through, since the command could change the address after it was read. The host makes the
//! connection itself, and puts it in the place of the command's socket.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::rc::Rc;

use libc::{seccomp_notif, seccomp_notif_addfd, seccomp_notif_resp};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::io::unix::AsyncFd;
use tokio::net::TcpStream;

use super::listeners;
use crate::blocking::unblock;
use crate::model::Need;
use crate::sandbox::client::{Server, watch};

/// The inodes of the sockets on which the sandbox itself listens.
#[derive(Clone, Default)]
pub struct OwnListeners(Rc<RefCell<HashSet<u64>>>);

impl OwnListeners {
    pub fn add(&self, socket: impl AsFd) -> io::Result<()> {
        self.0.borrow_mut().insert(rustix::fs::fstat(socket)?.st_ino);
        Ok(())
    }
}

enum Verdict {
    /// The kernel goes on with the call.
    Continue,
    /// The host has done what the call asked for.
    Done,
    Fail(i32),
}

enum Target {
    Tcp(SocketAddr),
    UnixSocket,
    Unknown,
}

struct Supervisor {
    reports: AsyncFd<OwnedFd>,
    server: Rc<Server>,
    has_namespaces: bool,
    own: OwnListeners,
    /// The ports that lead to the user's servers.
    forwarded: RefCell<HashSet<u16>>,
}

pub async fn supervise(
    reports: OwnedFd,
    server: Rc<Server>,
    has_namespaces: bool,
    own: OwnListeners,
) -> io::Result<()> {
    let supervisor =
        Rc::new(Supervisor { reports: watch(reports)?, server, has_namespaces, own, forwarded: RefCell::default() });
    loop {
        if let Some(call) = supervisor.next_call().await? {
            supervisor.server.spawn(Rc::clone(&supervisor).answer(call));
        }
    }
}

impl Supervisor {
    /// `None` if the caller died first.
    async fn next_call(&self) -> io::Result<Option<seccomp_notif>> {
        let mut ready = self.reports.readable().await?;
        // Receiving blocks whatever the descriptor's flags say.
        let mut polled = [PollFd::new(self.reports.get_ref(), PollFlags::IN)];
        poll(&mut polled, Some(&Timespec::default()))?;
        if polled[0].revents().contains(PollFlags::HUP) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        if !polled[0].revents().contains(PollFlags::IN) {
            ready.clear_ready();
            return Ok(None);
        }
        // SAFETY: it is plain numbers, and the kernel wants them zeroed.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request takes this structure.
        let result = unsafe { libc::ioctl(self.reports.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) };
        Ok((result == 0).then_some(call))
    }

    async fn answer(self: Rc<Self>, call: seccomp_notif) {
        let verdict = if libc::c_long::from(call.data.nr) == libc::SYS_listen {
            self.note_listener(&call)
        } else if self.has_namespaces {
            self.open_port(&call).await
        } else {
            self.connect(&call).await
        };
        let (error, flags) = match verdict {
            Verdict::Continue => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Verdict::Done => (0, 0),
            Verdict::Fail(error) => (-error, 0),
        };
        let response = seccomp_notif_resp { id: call.id, val: 0, error, flags };
        // SAFETY: the request takes this structure.
        unsafe { libc::ioctl(self.reports.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
    }

    fn note_listener(&self, call: &seccomp_notif) -> Verdict {
        if let Ok(socket) = fs::metadata(format!("/proc/{}/fd/{}", call.pid, call.data.args[0] as i32)) {
            self.own.0.borrow_mut().insert(socket.ino());
        }
        Verdict::Continue
    }

    /// Forwards a port that nothing in the sandbox listens on, if the user has a server there and permits it.
    async fn open_port(&self, call: &seccomp_notif) -> Verdict {
        let Target::Tcp(address) = target(call) else { return Verdict::Continue };
        let Need::Port(port) = need_for(address) else { return Verdict::Continue };
        let process = call.pid.to_string();
        let listens = move |process: &str| listeners::of(process).iter().any(|listener| listener.port == port);
        let is_forwarded = self.forwarded.borrow().contains(&port);
        if !is_forwarded && !unblock(move || !listens(&process) && listens("self")).await {
            return Verdict::Continue;
        }
        if !(self.server.permit)(Need::Port(port)).await {
            return Verdict::Fail(libc::ECONNREFUSED);
        }
        if !self.forwarded.borrow().contains(&port) {
            let _ = self.server.forward((Ipv4Addr::LOCALHOST, port).into()).await;
            let _ = self.server.forward((Ipv6Addr::LOCALHOST, port).into()).await;
            self.forwarded.borrow_mut().insert(port);
        }
        Verdict::Continue
    }

    async fn connect(&self, call: &seccomp_notif) -> Verdict {
        let address = match target(call) {
            Target::Tcp(address) => address,
            // Only a kernel whose Landlock checks such calls lets the sandbox have a Unix socket to connect.
            Target::UnixSocket if super::files::covers_sockets() => return Verdict::Continue,
            Target::UnixSocket | Target::Unknown => return Verdict::Fail(libc::EACCES),
        };
        let Need::Port(port) = need_for(address) else { return Verdict::Fail(libc::ENETUNREACH) };
        let mut listening = unblock(|| listeners::of("self")).await;
        listening.retain(|listener| listener.port == port);
        let is_own = listening.iter().all(|listener| self.own.0.borrow().contains(&listener.inode));
        if listening.is_empty() || !is_own && !(self.server.permit)(Need::Port(port)).await {
            return Verdict::Fail(libc::ECONNREFUSED);
        }
        match TcpStream::connect(address).await.and_then(|stream| self.replace_socket(call, stream)) {
            Ok(()) => Verdict::Done,
            Err(error) => Verdict::Fail(error.raw_os_error().unwrap_or(libc::ECONNREFUSED)),
        }
    }

    fn replace_socket(&self, call: &seccomp_notif, stream: TcpStream) -> io::Result<()> {
        let number = call.data.args[0] as u32;
        let info = fs::read_to_string(format!("/proc/{}/fdinfo/{number}", call.pid))?;
        let flags = info.lines().find_map(|line| i32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok());
        let flags = flags.unwrap_or_default();
        let stream = stream.into_std()?;
        stream.set_nonblocking(flags & libc::O_NONBLOCK != 0)?;
        stream.set_nodelay(true)?;
        let replacement = seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
            srcfd: stream.as_raw_fd().cast_unsigned(),
            newfd: number,
            newfd_flags: (flags & libc::O_CLOEXEC).cast_unsigned(),
        };
        // SAFETY: the request takes this structure.
        match unsafe { libc::ioctl(self.reports.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &replacement) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}

fn need_for(address: SocketAddr) -> Need {
    Need::of_address(&address.ip().to_canonical().to_string(), address.port())
}

/// The address that a `connect` names, read from the caller's memory.
fn target(call: &seccomp_notif) -> Target {
    let mut bytes = [0; size_of::<libc::sockaddr_in6>()];
    let length = bytes.len().min(call.data.args[2] as u32 as usize);
    let memory = File::open(format!("/proc/{}/mem", call.pid));
    if memory.and_then(|memory| memory.read_exact_at(&mut bytes[..length], call.data.args[1])).is_err() {
        return Target::Unknown;
    }
    let ip: IpAddr = match i32::from(u16::from_ne_bytes([bytes[0], bytes[1]])) {
        libc::AF_INET => Ipv4Addr::new(bytes[4], bytes[5], bytes[6], bytes[7]).into(),
        libc::AF_INET6 => Ipv6Addr::from(std::array::from_fn::<u8, 16, _>(|index| bytes[8 + index])).into(),
        libc::AF_UNIX => return Target::UnixSocket,
        _ => return Target::Unknown,
    };
    Target::Tcp(SocketAddr::new(ip, u16::from_be_bytes([bytes[2], bytes[3]])))
}
