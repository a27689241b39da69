//! What the user has done in reviewing a run. It is a file of its own beside the journal, since a run that has ended
//! has no host to write to that.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Comment;
use super::user_edits::{OpenCopy, UserEdit};
use crate::blocking::unblock;
use crate::model::{Context, Result};

const FILE: &str = "review.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    pub comments: Vec<Comment>,
    /// The latest for each seat's work and for the whole, the newest last.
    pub looks: Vec<Look>,
    pub edits: Vec<UserEdit>,
    /// It is set only while the user's copy has all the files of its commit.
    pub copy: Option<OpenCopy>,
}

#[derive(Serialize, Deserialize)]
pub struct Look {
    pub seat: Option<String>,
    pub commit: String,
}

/// The notes, which no other viewer can change until this is dropped.
pub struct LockedNotes {
    notes: Notes,
    file: PathBuf,
    _lock: File,
}

impl Notes {
    pub async fn read(folder: &Path) -> Result<Self> {
        let file = folder.join(FILE);
        let reading = format!("read {}", file.display());
        match unblock(move || fs::read(file)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            bytes => serde_json::from_slice(&bytes.cannot(&reading)?)
                .cannot(&reading)
                .map_err(|error| error.hint("fix that file, or delete it")),
        }
    }

    pub async fn lock(folder: &Path) -> Result<LockedNotes> {
        let file = folder.join(FILE);
        let lock_file = file.with_extension("lock");
        let locking = unblock(move || File::create(lock_file).and_then(|lock| lock.lock().map(|()| lock)));
        let lock = locking.await.cannot(format_args!("write to {}", folder.display()))?;
        Ok(LockedNotes { notes: Self::read(folder).await?, file, _lock: lock })
    }
}

impl LockedNotes {
    /// Replaces the file all at once.
    pub async fn save(&self) -> Result<()> {
        let writing = format!("write {}", self.file.display());
        let json = serde_json::to_vec(&self.notes).cannot(&writing)?;
        let file = self.file.clone();
        let write = move || {
            let draft = file.with_extension("new");
            let mut written = File::create(&draft)?;
            written.write_all(&json)?;
            written.sync_data()?;
            fs::rename(draft, file)
        };
        unblock(write).await.cannot(writing)
    }
}

impl Deref for LockedNotes {
    type Target = Notes;

    fn deref(&self) -> &Notes {
        &self.notes
    }
}

impl DerefMut for LockedNotes {
    fn deref_mut(&mut self) -> &mut Notes {
        &mut self.notes
    }
}
