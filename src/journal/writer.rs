use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::Arc;

use super::RunFolder;
use crate::model::Record;

/// For the journal, and the prompts that one host keeps. A run is held in memory whole.
const MAX_RUN_GIB: u64 = 1;

/// The one writer of a run's events. Only the holder of the run's lock opens it.
pub struct Journal {
    folder: RunFolder,
    file: Arc<File>,
    bytes: Cell<u64>,
}

impl Journal {
    /// Opens the journal to add to it, dropping whatever follows its whole lines.
    pub fn open(folder: &RunFolder, whole_bytes: u64) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(folder.journal_file())?;
        file.set_len(whole_bytes)?;
        Ok(Self { folder: folder.clone(), file: Arc::new(file), bytes: whole_bytes.into() })
    }

    /// Once this returns, the record survives a crash of magui. `sync` makes it survive one of the machine.
    pub fn append(&self, record: &Record) -> io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        self.count(line.len())?;
        (&*self.file).write_all(&line)
    }

    pub async fn sync(&self) -> io::Result<()> {
        let file = Arc::clone(&self.file);
        let spec = self.folder.spec_file();
        tokio::task::spawn_blocking(move || file.sync_data().and_then(|()| File::open(spec)?.sync_data())).await?
    }

    /// Keeps a prompt for people to read, named after the record that starts its call.
    pub fn keep_prompt(&self, seq: usize, step: &str, seat: &str, prompt: &str) -> io::Result<()> {
        self.count(prompt.len())?;
        fs::write(self.folder.prompt_file(seq, step, seat), prompt)
    }

    fn count(&self, more: usize) -> io::Result<()> {
        self.bytes.update(|bytes| bytes + more as u64);
        if self.bytes.get() > MAX_RUN_GIB << 30 {
            return Err(io::Error::new(
                io::ErrorKind::QuotaExceeded,
                format!("the run has reached its limit of {MAX_RUN_GIB} GiB"),
            ));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::model::{Event, FORMAT, Note, fuzz};

    fn folder() -> (tempfile::TempDir, RunFolder) {
        let dir = tempfile::tempdir().unwrap();
        let folder = RunFolder(dir.path().to_owned());
        (dir, folder)
    }

    #[test]
    fn cut_at_any_byte_it_reads_as_its_whole_lines_and_can_go_on() {
        let (_dir, folder) = folder();
        let mut random = fastrand::Rng::with_seed(1);
        let warnings =
            fuzz::texts("a\n{}\"").take(40).map(|text| Event::Noted { key: text.clone(), note: Note::Warning(text) });
        let records: Vec<Record> =
            warnings.enumerate().map(|(seq, event)| Record { seq, at: Timestamp::UNIX_EPOCH, event }).collect();
        let mut journal = Journal::open(&folder, 0).unwrap();
        records.iter().for_each(|record| journal.append(record).unwrap());
        let whole = fs::read(folder.journal_file()).unwrap();
        for _ in 0..200 {
            let kept = &whole[..random.usize(..=whole.len())];
            fs::write(folder.journal_file(), kept).unwrap();
            let (read, whole_bytes) = folder.records(FORMAT, "send").unwrap();
            assert_eq!(read, records[..kept.iter().filter(|&&byte| byte == b'\n').count()]);
            journal = Journal::open(&folder, whole_bytes).unwrap();
            records[read.len()..].iter().for_each(|record| journal.append(record).unwrap());
            assert_eq!(fs::read(folder.journal_file()).unwrap(), whole);
        }
    }

    #[test]
    fn a_run_stops_growing_at_its_limit() {
        let (_dir, folder) = folder();
        let journal = Journal::open(&folder, MAX_RUN_GIB << 30).unwrap();
        let refusal = journal.append(&Record { seq: 0, at: Timestamp::UNIX_EPOCH, event: Event::Started }).unwrap_err();
        assert!(refusal.to_string().contains("limit of 1 GiB"));
    }
}
