use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};

use portable_pty::{MasterPty, PtySize, native_pty_system};
use rustix::fs::{Mode, OFlags};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::Size;

/// Our end of a pseudo-terminal. portable-pty's own reader blocks, and dropping its writer types into the child.
pub struct Pty(AsyncFd<Master>);

struct Master {
    _owner: Box<dyn MasterPty + Send>,
    fd: RawFd,
}

impl AsRawFd for Master {
    fn as_raw_fd(&self) -> RawFd {
        self.fd
    }
}

impl Master {
    fn borrow(&self) -> BorrowedFd<'_> {
        // SAFETY: the owner keeps the descriptor open for as long as `self` lives.
        unsafe { BorrowedFd::borrow_raw(self.fd) }
    }
}

impl Pty {
    /// Also returns the child's end.
    pub fn open(size: Size) -> io::Result<(Self, File)> {
        let size = PtySize { rows: size.rows, cols: size.cols, ..PtySize::default() };
        let pair = native_pty_system().openpty(size).map_err(io::Error::other)?;
        let (name, fd) = pair.master.tty_name().zip(pair.master.as_raw_fd()).ok_or(io::ErrorKind::Unsupported)?;
        let child_end = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        let master = Master { _owner: pair.master, fd };
        rustix::io::ioctl_fionbio(master.borrow(), true)?;
        // SAFETY: `Master` owns its descriptor and always returns that one.
        let master = unsafe { AsyncFd::register(master) }?;
        Ok((Self(master), child_end.into()))
    }

    /// Gives 0 once every process has let go of the terminal.
    pub async fn read(&self, buffer: &mut [u8]) -> usize {
        let read = |master: &Master| Ok(rustix::io::read(master.borrow(), &mut *buffer)?);
        self.0.async_io(Interest::READABLE, read).await.unwrap_or(0)
    }

    /// Gives 0 when nothing is waiting.
    pub fn read_now(&self, buffer: &mut [u8]) -> usize {
        rustix::io::read(self.0.get_ref().borrow(), buffer).unwrap_or(0)
    }

    /// Writes what fits. A child that never reads its replies must not hold magui up.
    pub fn write_now(&self, bytes: &[u8]) -> usize {
        rustix::io::write(self.0.get_ref().borrow(), bytes).unwrap_or(0)
    }
}
