use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::Arc;

use super::RunFolder;
use crate::model::Record;

/// The one writer of a run's events. Only the holder of the run's lock opens it.
pub struct Journal {
    folder: RunFolder,
    file: Arc<File>,
}

impl Journal {
    /// Opens the journal to add to it, dropping whatever follows its whole lines.
    pub fn open(folder: &RunFolder, whole_bytes: u64) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(folder.journal_file())?;
        file.set_len(whole_bytes)?;
        Ok(Self { folder: folder.clone(), file: Arc::new(file) })
    }

    /// Once this returns, the record survives a crash of magui. `sync` makes it survive one of the machine.
    pub fn append(&self, record: &Record) -> io::Result<()> {
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        (&*self.file).write_all(&line)
    }

    pub async fn sync(&self) -> io::Result<()> {
        let (file, spec) = (Arc::clone(&self.file), self.folder.spec_file());
        tokio::task::spawn_blocking(move || file.sync_data().and_then(|()| File::open(spec)?.sync_data())).await?
    }

    /// Keeps a prompt for people to read, named after the record that starts its call.
    pub fn keep_prompt(&self, seq: usize, step: &str, seat: &str, prompt: &str) -> io::Result<()> {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        let name: String = format!("{seq:04}-{step}-{seat}").chars().map(plain).take(100).collect();
        fs::write(self.folder.prompts().join(name + ".md"), prompt)
    }
}
