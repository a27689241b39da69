//! What git does not track in a working tree, and which of that a snapshot leaves out.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::command::{Git, split_paths};
use crate::blocking::unblock;
use crate::model::{Result, secrets};

/// A file of one of these names shows that a tool made its folder. A folder's own name shows nothing.
const TOOL_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];
/// The same for npm, pnpm and yarn, within node_modules.
const NODE_MARKS: [&str; 4] = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];
/// Folders that are not searched for an agent's work where git ignores them.
const TOOL_FOLDERS: [&str; 5] = [".git", "node_modules", "target", "__pycache__", ".yarn"];

const MAX_FILE_BYTES: u64 = 5 << 20;
const MAX_TOTAL_BYTES: u64 = 50 << 20;
/// A file of this size may be source code, and is taken whatever the total.
const SMALL_FILE_BYTES: u64 = 100 << 10;
/// How much of a file is searched for secrets.
const SEARCHED_BYTES: u64 = 1 << 20;

/// An untracked path of the user's that is in no snapshot.
#[derive(Clone, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: LeftOutReason,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOutReason {
    Repository,
    CredentialFile,
    HoldsSecret,
    Large,
}

impl LeftOutReason {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Repository => "untracked, and a repository of its own",
            Self::CredentialFile => "untracked, and likely to hold secrets",
            Self::HoldsSecret => "untracked, and holds a key or a password",
            Self::Large => "untracked, and large",
        }
    }
}

/// How the files differ from an index, apart from those that git ignores.
#[derive(Default)]
pub(super) struct Status {
    /// Edited or deleted.
    pub tracked: Vec<PathBuf>,
    pub new: Vec<PathBuf>,
    pub repositories: Vec<PathBuf>,
    /// Environments, installed packages and caches that no .gitignore names yet. Their files are not in `new`.
    pub tool_folders: Vec<PathBuf>,
}

impl Git {
    pub(super) async fn status(&self) -> Result<Status> {
        let listing = ["ls-files", "-z", "-t", "--others", "--modified", "--exclude-standard"];
        let listed = self.bytes(&listing, b"").await?;
        Ok(unblock(move || Status::parse(&listed)).await)
    }

    /// Brings the index up to date with these files, and returns its tree.
    pub(super) async fn stage(&self, paths: Vec<PathBuf>) -> Result<String> {
        if !paths.is_empty() {
            let input = unblock(move || join_paths(&paths)).await;
            self.bytes(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &input).await?;
        }
        self.run(&["write-tree"]).await
    }

    /// The tree of all files but those that git ignores, and those that tools made.
    pub(super) async fn capture(&self) -> Result<String> {
        let Status { mut tracked, new, .. } = self.status().await?;
        tracked.extend(new);
        self.stage(tracked).await
    }

    /// What git ignores, with a folder that is ignored whole as one path.
    pub(super) async fn ignored(&self) -> Result<Vec<PathBuf>> {
        self.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]).await
    }

    /// What git ignores and the folders that tools made, in order.
    pub(super) async fn unversioned(&self) -> Result<Vec<PathBuf>> {
        let (mut paths, status) = tokio::try_join!(self.ignored(), self.status())?;
        Ok(unblock(move || {
            paths.extend(status.tool_folders);
            paths.sort();
            paths
        })
        .await)
    }
}

pub(super) fn join_paths(paths: &[PathBuf]) -> Vec<u8> {
    let mut joined = vec![];
    for path in paths {
        joined.extend_from_slice(path.as_os_str().as_bytes());
        joined.push(0);
    }
    joined
}

impl Status {
    fn parse(listed: &[u8]) -> Self {
        let mut status = Self::default();
        for entry in listed.split(|&byte| byte == 0) {
            let Some((tag, path)) = entry.split_at_checked(2) else { continue };
            let list = match tag {
                b"? " if path.ends_with(b"/") => &mut status.repositories,
                b"? " => &mut status.new,
                _ => &mut status.tracked,
            };
            list.extend(split_paths(path));
        }
        let folders: HashSet<PathBuf> = status.new.iter().filter_map(|file| folder_marked_by(file)).collect();
        let is_made_by_tool =
            |path: &Path| is_leftover(path) || path.ancestors().any(|folder| folders.contains(folder));
        status.new.retain(|path| !is_made_by_tool(path));
        status.repositories.retain(|path| !is_made_by_tool(path));
        status.tool_folders = folders.into_iter().collect();
        status
    }

    /// Takes from the user's new files those that must reach no prompt and no branch, and with `limits_size` those
    /// that would swell their repository. `dir` is where the paths start.
    pub(super) fn screen(&mut self, dir: &Path, limits_size: bool) -> Vec<LeftOut> {
        let size = |path: &Path| dir.join(path).symlink_metadata().map_or(0, |file| file.len());
        let mut files: Vec<(u64, PathBuf)> = self.new.drain(..).map(|path| (size(&path), path)).collect();
        files.sort();
        let repositories = self.repositories.iter().map(|path| format!("{}/", path.display()));
        let mut left_out: Vec<LeftOut> =
            repositories.map(|path| LeftOut { path, reason: LeftOutReason::Repository }).collect();
        let mut total = 0;
        for (size, path) in files {
            total += size;
            let is_large = size > MAX_FILE_BYTES || size > SMALL_FILE_BYTES && total > MAX_TOTAL_BYTES;
            let reason = if secrets::is_credential_file(&path) {
                LeftOutReason::CredentialFile
            } else if limits_size && is_large {
                LeftOutReason::Large
            } else if holds_secret(&dir.join(&path)) {
                LeftOutReason::HoldsSecret
            } else {
                self.new.push(path);
                continue;
            };
            left_out.push(LeftOut { path: path.to_string_lossy().into_owned(), reason });
        }
        left_out.sort_by(|one, other| one.path.cmp(&other.path));
        left_out
    }
}

fn holds_secret(file: &Path) -> bool {
    let mut start = vec![];
    if !file.is_symlink() {
        let _ = File::open(file).and_then(|file| file.take(SEARCHED_BYTES).read_to_end(&mut start));
    }
    !start.contains(&0) && secrets::find(&String::from_utf8_lossy(&start)).is_some()
}

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|own| names.iter().any(|name| own == *name))
}

fn folder_marked_by(file: &Path) -> Option<PathBuf> {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty())?;
    if is_named(file, &TOOL_MARKS) || is_named(file, &NODE_MARKS) && folder.ends_with("node_modules") {
        return Some(folder.to_owned());
    }
    // A workspace's packages have only their programs to show.
    folder.ends_with("node_modules/.bin").then(|| folder.with_file_name("").components().collect())
}

/// Single files that Python, the Finder and magui's round table leave behind.
fn is_leftover(path: &Path) -> bool {
    let name = path.file_name().map(OsStr::to_string_lossy).unwrap_or_default();
    let is_transcript = |stem: &str| {
        let numbers = stem.rsplit('-').take(4).filter(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
        stem.starts_with("round-table-") && numbers.map(str::len).eq([6, 2, 2, 4])
    };
    name == ".DS_Store"
        || name.ends_with(".pyc") && path.parent().is_some_and(|folder| folder.ends_with("__pycache__"))
        || name.strip_suffix(".md").is_some_and(is_transcript)
}

/// Which files below a folder count.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Within {
    /// It is a repository of its own, whose .gitignore holds.
    Repository,
    /// git ignores it whole, or it is a submodule.
    IgnoredFolder,
}

/// Each file at or below `path` that no tool made. Paths are from `dir`.
pub(super) fn files_in(dir: &Path, path: &Path, within: Within) -> Vec<PathBuf> {
    let is_skipped = move |path: &Path| {
        let has_mark = |marks: &[&str]| marks.iter().any(|mark| path.join(mark).exists());
        is_named(path, if within == Within::Repository { &[".git"] } else { &TOOL_FOLDERS })
            || has_mark(&TOOL_MARKS)
            || path.ends_with("node_modules") && has_mark(&NODE_MARKS)
    };
    if path.ancestors().any(|folder| !folder.as_os_str().is_empty() && is_skipped(&dir.join(folder))) {
        return vec![];
    }
    let mut walk = ignore::WalkBuilder::new(dir.join(path));
    walk.standard_filters(false).git_ignore(within == Within::Repository).filter_entry(move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        if is_folder { !is_skipped(entry.path()) } else { entry.file_name() != ".git" }
    });
    let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let paths = files.filter_map(|file| Some(file.path().strip_prefix(dir).ok()?.to_owned()));
    paths.filter(|path| !is_leftover(path)).collect()
}
