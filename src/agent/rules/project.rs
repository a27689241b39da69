//! The folders in which a seat's rules are looked for.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::agent::{LaunchContext, UserEnv};
use crate::git;

/// Where a search without git's index gives up.
const MAX_WALKED: usize = 20_000;

/// Every path in it is a real one, with no link on the way.
pub struct Project {
    /// Where the agent works.
    pub(super) dir: PathBuf,
    /// The top of the repository or worktree that holds `dir`, or else `dir` itself.
    pub(super) top: PathBuf,
    /// The top of the user's own copy. It differs from `top` in a worktree.
    pub(super) original: PathBuf,
    pub(super) home: PathBuf,
    pub(super) hidden: Vec<PathBuf>,
    pub(super) env: UserEnv,
}

impl Project {
    pub fn of(context: &LaunchContext) -> Self {
        Self::new(&context.dir, &context.project, context.user_env.clone(), &context.hidden)
    }

    pub(super) fn new(dir: &Path, users_dir: &Path, env: UserEnv, hidden: &[PathBuf]) -> Self {
        let dir = real(dir);
        let home = real(env.home());
        Self {
            top: top_of(&dir, &home),
            original: top_of(&real(users_dir), &home),
            hidden: hidden.iter().map(|file| real(file)).collect(),
            dir,
            home,
            env,
        }
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// From the top down to the working folder.
    pub(super) fn folders(&self) -> Vec<&Path> {
        let mut folders: Vec<&Path> = self.dir.ancestors().take_while(|folder| folder.starts_with(&self.top)).collect();
        folders.reverse();
        folders
    }

    /// The folders that hold the user's own copy, from the outermost.
    pub(super) fn folders_above(&self) -> Vec<&Path> {
        let mut folders: Vec<&Path> = self.original.ancestors().skip(1).collect();
        folders.reverse();
        folders
    }

    /// The same path in the user's own copy.
    pub(super) fn in_original(&self, path: &Path) -> PathBuf {
        self.original.join(path.strip_prefix(&self.top).unwrap_or(path))
    }

    /// A settings file and, in a worktree, the user's own copy of it, which git may ignore.
    pub(super) fn copies_of(&self, path: PathBuf) -> Vec<PathBuf> {
        let mut copies = vec![self.in_original(&path), path];
        copies.dedup();
        copies
    }

    /// The folders below the working one that may have one of these files or folders.
    pub(super) async fn folders_below(&self, names: &[&str]) -> BTreeSet<PathBuf> {
        // Other projects are below the home folder, and macOS asks the user before it lets a program look there.
        if self.home.starts_with(&self.dir) {
            return BTreeSet::new();
        }
        let listed = if self.top.join(".git").exists() { git::find_files(&self.dir, names).await.ok() } else { None };
        let paths = match listed {
            Some(files) => files,
            None => {
                let dir = self.dir.clone();
                tokio::task::spawn_blocking(move || walk_folders(&dir)).await.unwrap_or_default()
            }
        };
        let folders = paths.iter().flat_map(|path| path.ancestors().take_while(|folder| *folder != self.dir));
        folders.filter(|folder| folder.is_dir()).map(Path::to_owned).collect()
    }
}

pub(super) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// A repository of dotfiles does not make the whole home folder part of a project.
fn top_of(dir: &Path, home: &Path) -> PathBuf {
    git::top_of(dir).filter(|top| !home.starts_with(top)).unwrap_or(dir).to_owned()
}

fn walk_folders(dir: &Path) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(dir);
    walk.require_git(false).parents(false).filter_entry(|entry| entry.file_name() != "node_modules");
    let entries = walk.build().take(MAX_WALKED).flatten();
    entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir())).map(|entry| entry.into_path()).collect()
}

/// The files at any depth of a folder, in order. A link counts as a file, and is not followed.
pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules");
    let entries = walk.build().take(MAX_WALKED).flatten().filter(|entry| entry.depth() > 0);
    entries
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
        .map(|entry| entry.into_path())
        .collect()
}

/// The text of a file's first bytes, without a byte order mark.
pub(super) fn read_start(path: &Path, limit: usize) -> io::Result<String> {
    let mut bytes = vec![];
    File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
