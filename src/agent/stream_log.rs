//! The end of what a seat's agent printed, kept in the run's folder for a bug report.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::model::secrets::MASK;

const MAX_LINE_BYTES: usize = 16 << 10;
/// The file is cut back to this much whenever it has grown to twice that.
const KEPT_BYTES: usize = 128 << 10;

pub struct StreamLog {
    path: PathBuf,
    file: File,
    bytes: usize,
    secrets: Vec<String>,
}

impl StreamLog {
    pub fn open(run_folder: &Path, seat: &str) -> io::Result<Self> {
        let name: String = seat.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(100).collect();
        let folder = run_folder.join("streams");
        fs::create_dir_all(&folder)?;
        let path = folder.join(format!("{}.log", name.trim_start_matches('-')));
        let file = File::options().create(true).append(true).open(&path)?;
        let bytes = file.metadata()?.len() as usize;
        Ok(Self { path, file, bytes, secrets: vec![] })
    }

    pub fn hiding(self, secrets: Vec<String>) -> Self {
        Self { secrets, ..self }
    }

    pub fn add(&mut self, line: &[u8]) -> io::Result<()> {
        let mut line = Cow::Borrowed(line);
        for secret in &self.secrets {
            if memchr::memmem::find(&line, secret.as_bytes()).is_some() {
                line = String::from_utf8_lossy(&line).replace(secret, MASK).into_bytes().into();
            }
        }
        let line = [&line[..line.len().min(MAX_LINE_BYTES)], b"\n"].concat();
        self.file.write_all(&line)?;
        self.bytes += line.len();
        if self.bytes > 2 * KEPT_BYTES {
            self.cut_back()?;
        }
        Ok(())
    }

    fn cut_back(&mut self) -> io::Result<()> {
        let all = fs::read(&self.path)?;
        let end = &all[all.len().saturating_sub(KEPT_BYTES)..];
        let whole_lines = &end[memchr::memchr(b'\n', end).map_or(0, |newline| newline + 1)..];
        self.file.set_len(0)?;
        self.bytes = whole_lines.len();
        self.file.write_all(whole_lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_whole_lines_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = StreamLog::open(folder.path(), "@moderator/../1").unwrap();
        for number in 0..100_000 {
            log.add(format!("line {number}").as_bytes()).unwrap();
        }
        let kept = fs::read_to_string(folder.path().join("streams/moderator----1.log")).unwrap();
        assert!(kept.len() <= 2 * KEPT_BYTES && kept.starts_with("line ") && kept.ends_with("\nline 99999\n"));
    }
}
