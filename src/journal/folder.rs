use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::ErrorKind::NotFound;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{changes, migrate};
use crate::model::{Context, Error, FORMAT, Record, Result, RunSpec, RunState};

const REVIEWED: &str = "reviewed";

/// The folder that holds every run.
#[derive(Clone)]
pub struct Runs(PathBuf);

impl Runs {
    pub fn in_state_dir(state: &Path) -> Self {
        Self(state.join("runs"))
    }

    pub fn folder(&self, id: &str) -> RunFolder {
        RunFolder(self.0.join(id))
    }

    pub fn create(&self, spec: &RunSpec) -> Result<RunFolder> {
        let folder = self.folder(&spec.id);
        let created = DirBuilder::new().recursive(true).mode(0o700).create(folder.prompts());
        let hint = "make room there, or set XDG_STATE_HOME to a folder that you can write to";
        created
            .cannot(format_args!("keep the run in {}", self.0.display()))
            .and_then(|()| folder.save(spec))
            .map_err(|error| error.hint(hint))?;
        Ok(folder)
    }

    pub fn ids(&self) -> Result<Vec<String>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == NotFound => return Ok(vec![]),
            entries => entries.cannot(format_args!("list {}", self.0.display()))?,
        };
        Ok(entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }
}

#[derive(Clone)]
pub struct RunFolder(pub PathBuf);

/// A run as it stands on disk.
pub struct StoredRun {
    pub spec: RunSpec,
    pub records: Vec<Record>,
    /// The length of the journal without a torn last line.
    pub whole_bytes: u64,
}

impl RunFolder {
    pub fn state_dir(&self) -> &Path {
        self.0.ancestors().nth(2).expect("a run's folder is in the state folder's `runs`")
    }

    pub fn spec_file(&self) -> PathBuf {
        self.0.join("spec.json")
    }

    pub fn journal_file(&self) -> PathBuf {
        self.0.join("events.jsonl")
    }

    pub fn prompts(&self) -> PathBuf {
        self.0.join("prompts")
    }

    /// `seq` is that of the record that starts the call.
    pub fn prompt_file(&self, seq: usize, step: &str, seat: &str) -> PathBuf {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        let name: String = format!("{seq:04}-{step}-{seat}").chars().map(plain).take(100).collect();
        self.prompts().join(name + ".md")
    }

    pub fn log_file(&self) -> PathBuf {
        self.0.join("host.log")
    }

    /// What the user's `notify` command has printed.
    pub fn notify_log_file(&self) -> PathBuf {
        self.0.join("notify.log")
    }

    /// A link to the host's socket, whose own path has to be short.
    pub fn socket_link(&self) -> PathBuf {
        self.0.join("socket")
    }

    /// `None` while another process holds the run's lock. Onlookers hold it for an instant.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let lock = File::options().create(true).append(true).open(self.0.join("lock")).cannot("lock the run")?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            taken => taken.map(|()| Some(lock)).cannot("lock the run"),
        }
    }

    /// A held lock proves that a host lives; a process id would not.
    pub fn has_host(&self) -> bool {
        File::open(self.0.join("lock"))
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Blocks until the run has no host, however that host ends.
    pub fn outlive_host(&self) -> io::Result<()> {
        let lock = File::open(self.0.join("lock"))?;
        lock.lock_shared()?;
        // Closing it would not do, since a child that is being started holds a copy.
        lock.unlock()
    }

    /// Tells every inbox that is open to read the run again.
    pub fn announce_change(&self) {
        if let Some(id) = self.0.file_name().and_then(|name| name.to_str()) {
            changes::announce(self.state_dir(), id);
        }
    }

    /// Whether the user has seen or taken what the run came to.
    pub fn is_reviewed(&self) -> bool {
        self.0.join(REVIEWED).exists()
    }

    /// It only sorts the inbox, so a failure is not worth telling.
    pub fn set_reviewed(&self, is_reviewed: bool) {
        let mark = self.0.join(REVIEWED);
        let changed = if is_reviewed { File::create_new(mark).map(drop) } else { fs::remove_file(mark) };
        if changed.is_ok() {
            self.announce_change();
        }
    }

    /// Replaces the spec all at once.
    pub fn save(&self, spec: &RunSpec) -> Result<()> {
        let json = serde_json::to_vec_pretty(spec).cannot("store the run")?;
        let new = self.0.join("spec.new");
        fs::write(&new, json)
            .and_then(|()| fs::rename(new, self.spec_file()))
            .cannot(format_args!("write to {}", self.0.display()))
    }

    pub fn spec(&self) -> Result<RunSpec> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = self.spec_file();
        let reading = format!("read {}", path.display());
        let json = fs::read(&path).cannot(&reading)?;
        let Versioned { format } = serde_json::from_slice(&json).cannot(&reading)?;
        if format > FORMAT {
            let message = format!("{} is in format {format}, and this magui reads up to {FORMAT}", self.0.display());
            return Err(Error::failed(message).hint("upgrade magui"));
        }
        if format == FORMAT {
            return serde_json::from_slice(&json).cannot(&reading);
        }
        let mut spec = serde_json::from_slice(&json).cannot(&reading)?;
        migrate::spec(&mut spec);
        serde_json::from_value(spec).cannot(&reading)
    }

    pub fn read(&self) -> Result<StoredRun> {
        let spec = self.spec()?;
        let (records, whole_bytes) = self.records(spec.format, &spec.workflow)?;
        Ok(StoredRun { spec, records, whole_bytes })
    }

    /// Reads the run for its host, which holds the lock. A run in an older format is stored again in this one,
    /// so that an older magui refuses it and does not misread what is added.
    pub fn read_to_continue(&self) -> Result<StoredRun> {
        let mut run = self.read()?;
        if run.spec.format < FORMAT {
            run.whole_bytes =
                self.replace_journal(&run.records).cannot(format_args!("write to {}", self.0.display()))?;
            run.spec.format = FORMAT;
            self.save(&run.spec)?;
        }
        Ok(run)
    }

    /// Returns the journal's new length.
    fn replace_journal(&self, records: &[Record]) -> io::Result<u64> {
        let mut lines = vec![];
        for record in records {
            serde_json::to_writer(&mut lines, record)?;
            lines.push(b'\n');
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        file.write_all(&lines)?;
        file.as_file().sync_data()?;
        file.persist(self.journal_file())?;
        Ok(lines.len() as u64)
    }

    pub(super) fn records(&self, format: u32, workflow: &str) -> Result<(Vec<Record>, u64)> {
        let path = self.journal_file();
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == NotFound => vec![],
            bytes => bytes.cannot(format_args!("read {}", path.display()))?,
        };
        self.parse_records(&bytes, format, workflow)
    }

    /// The records on whole lines, and the length of those lines.
    pub(super) fn parse_records(&self, bytes: &[u8], format: u32, workflow: &str) -> Result<(Vec<Record>, u64)> {
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let lines = serde_json::Deserializer::from_slice(&bytes[..whole]);
        let migrated = |mut record| {
            migrate::record(&mut record, workflow);
            serde_json::from_value(record)
        };
        let records: serde_json::Result<_> = if format == FORMAT {
            lines.into_iter().collect()
        } else {
            lines.into_iter().map(|record| migrated(record?)).collect()
        };
        let records = records.cannot(format_args!("read {}", self.journal_file().display()))?;
        Ok((records, whole as u64))
    }

    /// The run as an onlooker should see it: one that lost its host is interrupted.
    pub fn inspect(&self) -> Result<(StoredRun, RunState)> {
        // Asked on both sides of the read, since a host may start or finish meanwhile.
        let had_host = self.has_host();
        let stored = self.read()?;
        let mut state = RunState::from_records(&stored.records);
        if !had_host && !self.has_host() {
            state.abandon();
        }
        Ok((stored, state))
    }
}
