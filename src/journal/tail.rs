//! Reading a journal while it grows.

use std::fs::File;
use std::io::ErrorKind::NotFound;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;

use super::RunFolder;
use crate::model::{Context, Record, Result, RunSpec};

/// A place in a journal. Each read begins where the last one ended.
pub struct JournalTail {
    folder: RunFolder,
    format: u32,
    workflow: String,
    /// The file that was read, to tell it from one that has replaced it.
    inode: Option<u64>,
    offset: u64,
    /// How many records have been read.
    pub records: usize,
}

impl JournalTail {
    pub fn new(folder: &RunFolder, spec: &RunSpec) -> Self {
        Self {
            folder: folder.clone(),
            format: spec.format,
            workflow: spec.workflow.clone(),
            inode: None,
            offset: 0,
            records: 0,
        }
    }

    /// Whether the journal was replaced or cut short, so that what was read no longer counts.
    pub fn is_stale(&self) -> bool {
        let Some(inode) = self.inode else { return false };
        !self.folder.journal_file().metadata().is_ok_and(|file| file.ino() == inode && file.len() >= self.offset)
    }

    /// The records that were added since the last call. A line that is half written is left for the next.
    pub fn read_new(&mut self) -> Result<Vec<Record>> {
        let bytes = match self.new_bytes() {
            Err(error) if error.kind() == NotFound => vec![],
            bytes => bytes.cannot(format_args!("read {}", self.folder.journal_file().display()))?,
        };
        let (records, whole_bytes) = self.folder.parse_records(&bytes, self.format, &self.workflow)?;
        self.offset += whole_bytes;
        self.records += records.len();
        Ok(records)
    }

    fn new_bytes(&mut self) -> io::Result<Vec<u8>> {
        let mut file = File::open(self.folder.journal_file())?;
        self.inode.get_or_insert(file.metadata()?.ino());
        file.seek(SeekFrom::Start(self.offset))?;
        let mut bytes = vec![];
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use jiff::Timestamp;

    use super::*;
    use crate::model::{Event, FORMAT};

    fn line(seq: usize) -> String {
        serde_json::to_string(&Record { seq, at: Timestamp::UNIX_EPOCH, event: Event::Started }).unwrap() + "\n"
    }

    /// A tail that has read this journal.
    fn after(journal: &str) -> (tempfile::TempDir, JournalTail) {
        let dir = tempfile::tempdir().unwrap();
        let folder = RunFolder(dir.path().to_owned());
        fs::write(folder.journal_file(), journal).unwrap();
        let mut tail =
            JournalTail { folder, format: FORMAT, workflow: "send".to_owned(), inode: None, offset: 0, records: 0 };
        tail.read_new().unwrap();
        (dir, tail)
    }

    #[test]
    fn a_half_written_line_is_read_once_it_is_whole() {
        let (_dir, mut tail) = after(&(line(0) + &line(1)[..10]));
        fs::write(tail.folder.journal_file(), line(0) + &line(1)).unwrap();
        assert_eq!(tail.read_new().unwrap().iter().map(|record| record.seq).collect::<Vec<_>>(), [1]);
    }

    #[test]
    fn it_is_stale_once_the_journal_is_cut_short() {
        let (_dir, tail) = after(&(line(0) + &line(1)));
        assert!(!tail.is_stale());
        fs::write(tail.folder.journal_file(), line(0)).unwrap();
        assert!(tail.is_stale());
    }

    #[test]
    fn it_is_stale_once_the_journal_is_replaced() {
        let (dir, tail) = after(&line(0));
        fs::write(dir.path().join("new"), line(0) + &line(1)).unwrap();
        fs::rename(dir.path().join("new"), tail.folder.journal_file()).unwrap();
        assert!(tail.is_stale());
    }
}
