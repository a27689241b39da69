//! The user's filters run with all their rights, and may start a script of the project's or import a module from the
//! folder that they run in. So they run in the user's checkout, and never among the files that an agent has written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tokio::sync::Mutex;

use super::command::Git;
use crate::model::{Context, Result};

const COMMANDS: &str = r"^filter\..*\.(clean|smudge|process)$";

/// A repository, and the user's own files of it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Checkout {
    pub git_dir: PathBuf,
    pub top: PathBuf,
}

impl Checkout {
    /// The settings that have each filter run there.
    pub(super) async fn filter_settings(&self) -> Result<Vec<String>> {
        static KNOWN: Mutex<BTreeMap<Checkout, Vec<String>>> = Mutex::const_new(BTreeMap::new());
        let mut known = KNOWN.lock().await;
        if let Some(settings) = known.get(self) {
            return Ok(settings.clone());
        }
        let git = Git::at(Path::new("/")).env("GIT_DIR", &self.git_dir);
        let listing = git.spawn_with(&["config", "-z", "--get-regexp", COMMANDS], &[])?;
        // It fails if there is none, and any other fault stops the command that follows too.
        let listed = listing.wait_with_output().await.cannot("read git's filters")?.stdout;
        let settings: Vec<String> =
            String::from_utf8_lossy(&listed).split('\0').filter_map(|entry| self.moved(entry)).collect();
        known.insert(self.clone(), settings.clone());
        Ok(settings)
    }

    fn moved(&self, entry: &str) -> Option<String> {
        let (key, command) = entry.split_once('\n')?;
        // Git LFS runs nothing of the project's, and looks at the file on disk.
        let is_lfs = key.starts_with("filter.lfs.") && command.starts_with("git-lfs ");
        let top = shell_words::quote(&self.top.to_string_lossy()).into_owned();
        let top = if key.ends_with(".process") { top } else { top.replace('%', "%%") };
        let moved = format!("cd {top} || exit; unset GIT_WORK_TREE GIT_INDEX_FILE; {command}");
        Some(format!("{key}={}", if is_lfs || command.is_empty() { command } else { &moved }))
    }
}
