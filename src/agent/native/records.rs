//! The files in which CLIs keep their conversations. They are only ever read.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::NativeSpec;
use crate::agent::UserEnv;
use crate::agent::protocol::{Effect, Out};

const UUID_LENGTH: usize = 36;
/// Enough of an id to name one conversation.
pub const MIN_ID_LENGTH: usize = 24;

pub struct Records {
    spec: &'static NativeSpec,
    path: PathBuf,
    pub id: String,
}

impl Records {
    /// `id` may be only the start of the id.
    pub fn find(spec: &'static NativeSpec, env: &UserEnv, id: &str) -> Option<Self> {
        if id.len() < MIN_ID_LENGTH {
            return None;
        }
        let part = &id[..id.floor_char_boundary(spec.id_in_file_name)];
        let path = newest(&(spec.records_folder)(env), spec.records_depth, part)?;
        let name = path.file_stem()?.to_str()?;
        let whole_id = name.find(id).and_then(|start| name[start..].get(..UUID_LENGTH)).unwrap_or(id);
        Some(Self { spec, id: whole_id.to_owned(), path })
    }

    pub fn mentions(&self, text: &str) -> bool {
        fs::read(&self.path).is_ok_and(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
    }

    pub fn length(&self) -> u64 {
        self.path.metadata().map_or(0, |file| file.len())
    }

    /// The first turn past that many bytes, once it has ended.
    pub fn turn_from(&self, offset: u64) -> Option<Vec<Effect>> {
        let mut file = File::open(&self.path).ok()?;
        file.seek(SeekFrom::Start(offset)).ok()?;
        let records: Vec<_> = BufReader::new(file)
            .split(b'\n')
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_slice(&line).ok())
            .collect();
        let mut out = Out::default();
        (self.spec.read_turn)(&records, &mut out);
        matches!(out.effects.last(), Some(Effect::End(_))).then_some(out.effects)
    }
}

/// The last changed `.jsonl` file that many folders down whose name has the part.
pub fn newest(dir: &Path, levels: usize, part: &str) -> Option<PathBuf> {
    let entries = fs::read_dir(dir).ok()?.flatten().map(|entry| entry.path());
    let is_it = |path: &PathBuf| {
        path.file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|name| name.contains(part) && name.ends_with(".jsonl"))
    };
    let found =
        entries.filter_map(|path| if levels == 0 { Some(path).filter(is_it) } else { newest(&path, levels - 1, part) });
    found.max_by_key(|path| path.metadata().and_then(|file| file.modified()).ok())
}
