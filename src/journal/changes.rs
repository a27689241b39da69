//! Telling other processes which runs have changed, so that none of them has to poll.
//!
//! Each listener has a named pipe in one folder, and whoever changes a run writes its id to all of them. Unlike
//! watching the files, this costs the same for 5,000 stored runs as for one, and is the same on Linux and macOS.

use std::collections::HashSet;
use std::ffi::CString;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const LISTENERS: &str = "listeners";
const PIPE_EXTENSION: &str = "pipe";
/// A file beside a pipe that was too full to take an id.
const OVERFLOW_EXTENSION: &str = "overflow";
const READ_BYTES: usize = 64 << 10;

/// Tells every listener that this run has changed. It never waits, and a failure harms only a listener.
pub(super) fn announce(state_dir: &Path, run: &str) {
    for entry in fs::read_dir(state_dir.join(LISTENERS)).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == PIPE_EXTENSION) {
            Address(path).tell(run);
        }
    }
}

/// Where one listener is reached.
#[derive(Clone)]
pub struct Address(PathBuf);

impl Address {
    pub fn tell(&self, run: &str) {
        match self.write(run) {
            // Nobody reads it, so its process was killed.
            Err(error) if error.raw_os_error() == Some(libc::ENXIO) => self.remove(),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                let _ = File::create(self.overflow_file());
                // The listener may have emptied the pipe before that file was there.
                let _ = self.write(run);
            }
            _ => {}
        }
    }

    /// A line this short goes into a pipe whole or not at all.
    fn write(&self, run: &str) -> io::Result<()> {
        let mut pipe = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(&self.0)?;
        pipe.write_all(format!("{run}\n").as_bytes())
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.0);
        let _ = fs::remove_file(self.overflow_file());
    }

    fn overflow_file(&self) -> PathBuf {
        self.0.with_extension(OVERFLOW_EXTENSION)
    }
}

#[derive(Debug, PartialEq)]
pub enum Changed {
    Runs(HashSet<String>),
    /// The listener fell behind, as when its process was suspended. Any run may have changed.
    Unknown,
}

pub struct Listener {
    pub address: Address,
    pipe: File,
    /// The start of a line whose end has not been read.
    partial: Vec<u8>,
}

impl Listener {
    pub fn open(state_dir: &Path) -> io::Result<Self> {
        let dir = state_dir.join(LISTENERS);
        DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
        // It gets its extension once it has a reader. Before that it would be taken for a dead listener's.
        let new = dir.join(format!("{:016x}", fastrand::u64(..)));
        make_pipe(&new)?;
        // Open for writing too, so that a read waits while nobody else has it open.
        let pipe = File::options().read(true).write(true).open(&new)?;
        let address = Address(new.with_extension(PIPE_EXTENSION));
        fs::rename(new, &address.0)?;
        Ok(Self { address, pipe, partial: vec![] })
    }

    /// Blocks until something has changed.
    pub fn wait(&mut self) -> io::Result<Changed> {
        let mut buffer = vec![0; READ_BYTES];
        let count = loop {
            match self.pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => break read?,
            }
        };
        self.partial.extend(&buffer[..count]);
        let whole = self.partial.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let lines: Vec<u8> = self.partial.drain(..whole).collect();
        if fs::remove_file(self.address.overflow_file()).is_ok() {
            return Ok(Changed::Unknown);
        }
        let lines = String::from_utf8_lossy(&lines);
        Ok(Changed::Runs(lines.lines().filter(|run| !run.is_empty()).map(str::to_owned).collect()))
    }
}

/// rustix has no such call on macOS.
fn make_pipe(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string that outlives the call.
    if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(ids: &[&str]) -> Changed {
        Changed::Runs(ids.iter().map(|&id| id.to_owned()).collect())
    }

    #[test]
    fn every_listener_hears_of_each_run_once() {
        let dir = tempfile::tempdir().unwrap();
        let listeners = [Listener::open(dir.path()).unwrap(), Listener::open(dir.path()).unwrap()];
        ["a", "b", "a"].iter().for_each(|run| announce(dir.path(), run));
        for mut listener in listeners {
            assert_eq!(listener.wait().unwrap(), runs(&["a", "b"]));
        }
    }

    #[test]
    fn a_listener_that_fell_behind_is_told_so() {
        let dir = tempfile::tempdir().unwrap();
        let mut listener = Listener::open(dir.path()).unwrap();
        (0..5000).for_each(|number| announce(dir.path(), &format!("{number:0400}")));
        assert_eq!(listener.wait().unwrap(), Changed::Unknown);
    }

    #[test]
    fn a_pipe_that_nobody_reads_is_removed() {
        let dir = tempfile::tempdir().unwrap();
        let pipe = dir.path().join(LISTENERS).join("killed.pipe");
        fs::create_dir(pipe.parent().unwrap()).unwrap();
        make_pipe(&pipe).unwrap();
        announce(dir.path(), "a");
        assert!(!pipe.exists());
    }
}
