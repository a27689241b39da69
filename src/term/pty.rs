use std::fs::File;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd, RawFd};

use portable_pty::{MasterPty, PtySize, native_pty_system};
use rustix::fs::{Mode, OFlags};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{Output, Size};

/// Our end of a pseudo-terminal. portable-pty's own reader blocks, and dropping its writer types into the child.
pub struct Pty {
    owner: Box<dyn MasterPty + Send>,
    fd: RawFd,
}

/// What a PTY holds unread, at the least.
pub const CAPACITY: usize = if cfg!(target_os = "linux") { 4096 } else { 1024 };

impl From<Size> for PtySize {
    fn from(Size { rows, cols }: Size) -> Self {
        Self { rows, cols, ..Self::default() }
    }
}

/// Both ends of a new pseudo-terminal: ours, and the child's.
pub fn open_pty(size: Size) -> io::Result<(OwnedFd, OwnedFd)> {
    let (pty, child_end) = Pty::open(size)?;
    Ok((pty.fd().try_clone_to_owned()?, child_end.into()))
}

impl Pty {
    /// Also returns the child's end.
    pub fn open(size: Size) -> io::Result<(Self, File)> {
        let pair = native_pty_system().openpty(size.into()).map_err(io::Error::other)?;
        let (name, fd) = pair.master.tty_name().zip(pair.master.as_raw_fd()).ok_or(io::ErrorKind::Unsupported)?;
        let child_end = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        let pty = Self { owner: pair.master, fd };
        rustix::io::ioctl_fionbio(pty.fd(), true)?;
        Ok((pty, child_end.into()))
    }

    fn fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the owner keeps the descriptor open for as long as `self` lives.
        unsafe { BorrowedFd::borrow_raw(self.fd) }
    }

    /// It ends with an error once every process has let go of the terminal.
    pub fn output(&self) -> io::Result<Output<BorrowedFd<'_>>> {
        Output::new(self.fd(), CAPACITY)
    }

    /// Waits for room, and writes what fits. It fails once nothing can read it.
    pub async fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        // A descriptor can be watched only once, and the output has this one.
        // SAFETY: the watch owns its copy.
        let watch = unsafe { AsyncFd::register_with_interest(self.fd().try_clone_to_owned()?, Interest::WRITABLE) }?;
        loop {
            let mut ready = watch.writable().await?;
            if ready.ready().is_write_closed() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            if let Ok(written) = ready.try_io(|fd| Ok(rustix::io::write(fd, bytes)?)) {
                return written;
            }
        }
    }

    /// Gives 0 when nothing is waiting.
    pub fn read_now(&self, buffer: &mut [u8]) -> usize {
        rustix::io::read(self.fd(), buffer).unwrap_or(0)
    }

    /// Writes what fits.
    pub fn write_now(&self, bytes: &[u8]) -> usize {
        rustix::io::write(self.fd(), bytes).unwrap_or(0)
    }

    pub fn resize(&self, size: Size) {
        let _ = self.owner.resize(size.into());
    }

    pub fn is_canonical(&self) -> bool {
        let settings = rustix::termios::tcgetattr(self.fd());
        settings.is_ok_and(|settings| settings.local_modes.contains(rustix::termios::LocalModes::ICANON))
    }
}
