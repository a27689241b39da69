//! What the host and a sandbox's server say to each other.
//!
//! The host sends a new socket for each request, and writes the request on it as a line of JSON. The server replies
//! with one byte that may carry a descriptor, and then with a line of JSON.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

use super::Rule;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// It comes first. The descriptor, if there is one, reports the sandbox's connections.
    Confine { grants: Vec<Rule>, has_namespaces: bool },
    /// The descriptor listens at this address in the sandbox.
    Listen(SocketAddr),
    /// The descriptor has the command's output. Closing the socket ends the command.
    Run(Invocation),
}

#[derive(Serialize, Deserialize)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub dir: PathBuf,
    /// On top of the sandbox's own.
    pub env: Vec<(String, String)>,
    /// The terminal to give it, where the sandbox can open one.
    pub window: Option<Window>,
    /// What it starts in the background outlives it.
    pub keeps_background: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Window {
    pub rows: u16,
    pub cols: u16,
}

/// An exit code as a shell gives it, or why the request failed.
pub type Reply = Result<i32, String>;

pub fn send_descriptor(socket: impl AsFd, descriptor: Option<BorrowedFd>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    if descriptor.is_some() {
        attached.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    }
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut attached, SendFlags::empty())?;
    Ok(())
}

pub fn receive_descriptor(socket: impl AsFd) -> io::Result<Option<OwnedFd>> {
    #[cfg(target_os = "linux")]
    const FLAGS: RecvFlags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    const FLAGS: RecvFlags = RecvFlags::empty();

    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    if rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut attached, FLAGS)?.bytes == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let descriptor = attached.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    if let Some(descriptor) = &descriptor {
        fcntl_setfd(descriptor, FdFlags::CLOEXEC)?;
    }
    Ok(descriptor)
}
