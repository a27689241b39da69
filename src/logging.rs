//! Where `tracing` events go: a host's to its run's `host.log`, and a client's to stderr if that was asked for.
//!
//! Nothing that is logged may hold a key, the value of a variable, a prompt or an answer, at any level. `magui report`
//! passes the log on to strangers. Log names, counts and kinds in their place.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use serde::{Deserialize, Serialize};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, fmt, reload};

/// Past this size, a log file loses its older half.
const MAX_FILE_BYTES: u64 = 1 << 20;
pub const CUT_NOTICE: &str = "(earlier lines were dropped)";

static FILTER: OnceLock<reload::Handle<Targets, Registry>> = OnceLock::new();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(ascii_case_insensitive)]
pub enum Level {
    #[default]
    Off,
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

impl Level {
    const ALL: [Self; 6] = [Self::Off, Self::Error, Self::Warn, Self::Info, Self::Debug, Self::Trace];

    /// The level at which this process logs.
    pub fn current() -> Self {
        Self::ALL.into_iter().find(|level| level.filter() == LevelFilter::current()).unwrap_or_default()
    }

    fn filter(self) -> LevelFilter {
        match self {
            Self::Off => LevelFilter::OFF,
            Self::Error => LevelFilter::ERROR,
            Self::Warn => LevelFilter::WARN,
            Self::Info => LevelFilter::INFO,
            Self::Debug => LevelFilter::DEBUG,
            Self::Trace => LevelFilter::TRACE,
        }
    }

    /// Libraries are left out, since they log whole messages, with the prompts and tokens in them.
    fn targets(self) -> Targets {
        Targets::new().with_target(env!("CARGO_CRATE_NAME"), self.filter())
    }
}

pub fn to_stderr(level: Level) {
    if level != Level::Off {
        install(level, Stderr);
    }
}

pub fn to_file(path: &Path) -> io::Result<()> {
    install(Level::Info, BoundedFile(open(path)?));
    Ok(())
}

/// Opens a log file so that several processes can add to it.
pub fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).read(true).append(true).mode(0o600).open(path)
}

/// Logs at this level from now on, if it is more detailed than the present one.
pub fn raise(level: Level) {
    if let Some(filter) = FILTER.get()
        && level > Level::current()
    {
        let _ = filter.reload(level.targets());
    }
}

fn install(level: Level, writer: impl Write + Send + 'static) {
    let (filter, handle) = reload::Layer::new(level.targets());
    if FILTER.set(handle).is_ok() {
        let format = fmt::layer().with_writer(Mutex::new(writer)).log_internal_errors(false);
        tracing_subscriber::registry().with(filter).with(format).init();
    }
}

/// Stderr, except while the dashboard is drawn on it.
struct Stderr;

impl Write for Stderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if io::stderr().is_terminal() && crossterm::terminal::is_raw_mode_enabled()? {
            return Ok(line.len());
        }
        io::stderr().write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// It is cut in place and never renamed, since the same file is the host's stderr, where a panic is written.
struct BoundedFile(File);

impl BoundedFile {
    fn drop_older_half(&mut self, length: u64) -> io::Result<()> {
        let mut newer = vec![0; MAX_FILE_BYTES as usize / 2];
        self.0.read_exact_at(&mut newer, length - MAX_FILE_BYTES / 2)?;
        let first_line = memchr::memchr(b'\n', &newer).map_or(newer.len(), |end| end + 1);
        self.0.set_len(0)?;
        writeln!(self.0, "{CUT_NOTICE}")?;
        self.0.write_all(&newer[first_line..])
    }
}

impl Write for BoundedFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let length = self.0.metadata()?.len();
        if length > MAX_FILE_BYTES {
            self.drop_older_half(length)?;
        }
        self.0.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_keeps_its_newest_lines_whole() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        let mut file = BoundedFile(open(&path).unwrap());
        for number in 0..30_000 {
            file.write_all(format!("{number:099}\n").as_bytes()).unwrap();
        }
        let log = std::fs::read_to_string(path).unwrap();
        assert!(log.len() as u64 <= MAX_FILE_BYTES + 100);
        let numbers: Vec<u32> = log.lines().skip(1).map(|line| line.parse().unwrap()).collect();
        assert!(numbers.len() > 5000);
        assert!(numbers.iter().rev().copied().eq((numbers[0]..30_000).rev()));
    }
}
