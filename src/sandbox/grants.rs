//! What the user has allowed a project's commands to reach, for good. It is kept where no project's file can say it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::git;
use crate::model::{Need, format};

/// A file with a line of JSON for each grant.
pub struct ProjectGrants(PathBuf);

impl ProjectGrants {
    /// For the project that holds `dir`.
    pub fn of(state_dir: &Path, dir: &Path) -> Self {
        let top = git::top_of(dir).unwrap_or(dir);
        Self(state_dir.join("sandbox-grants").join(format::hex(&Sha256::digest(top.as_os_str().as_encoded_bytes()))))
    }

    pub fn read(&self) -> Vec<Need> {
        fs::read_to_string(&self.0)
            .unwrap_or_default()
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }

    pub fn add(&self, need: &Need) -> io::Result<()> {
        fs::create_dir_all(self.0.parent().unwrap_or(&self.0))?;
        let line = format!("{}\n", serde_json::to_string(need)?);
        File::options().create(true).append(true).open(&self.0)?.write_all(line.as_bytes())
    }

    pub fn clear(&self) -> io::Result<()> {
        crate::file_tree::remove(&self.0)
    }
}
