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
    owner: Box<dyn MasterPty + Send>,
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

impl From<Size> for PtySize {
    fn from(Size { rows, cols }: Size) -> Self {
        Self { rows, cols, ..Self::default() }
    }
}

impl Pty {
    /// Also returns the child's end.
    pub fn open(size: Size) -> io::Result<(Self, File)> {
        let pair = native_pty_system().openpty(size.into()).map_err(io::Error::other)?;
        let (name, fd) = pair.master.tty_name().zip(pair.master.as_raw_fd()).ok_or(io::ErrorKind::Unsupported)?;
        let child_end = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        let master = Master { owner: pair.master, fd };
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

    pub fn resize(&self, size: Size) {
        let _ = self.0.get_ref().owner.resize(size.into());
    }

    pub fn is_canonical(&self) -> bool {
        let settings = rustix::termios::tcgetattr(self.0.get_ref().borrow());
        settings.is_ok_and(|settings| settings.local_modes.contains(rustix::termios::LocalModes::ICANON))
    }

    /// `None` once nothing can read it.
    pub async fn write(&self, bytes: &[u8]) -> Option<usize> {
        loop {
            let mut ready = self.0.writable().await.ok().filter(|ready| !ready.ready().is_write_closed())?;
            if let Ok(written) = ready.try_io(|master| Ok(rustix::io::write(master.get_ref().borrow(), bytes)?)) {
                return written.ok();
            }
        }
    }

    /// Writes what fits.
    pub fn write_now(&self, bytes: &[u8]) -> usize {
        rustix::io::write(self.0.get_ref().borrow(), bytes).unwrap_or(0)
    }
}
