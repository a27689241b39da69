use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::command::{Git, temporary_index};
use super::filters::Checkout;
use super::scratch::ScratchRepo;
use super::untracked::{Status, Within, files_in, join_paths};
use super::{Entry, Repo, submodules};
use crate::blocking::unblock;
use crate::file_tree;
use crate::model::secrets::{PRIVATE_FILES, is_private_file};
use crate::model::{Context, Result};

const LARGE_INDEX_BYTES: u64 = 256 << 10;

/// A checkout of its own, on no branch.
///
/// git is not told of it, so it is in no `git worktree list`. It is the user's repository with another folder and
/// another index, and so has their filters, keys and sparse patterns. The `.git` file within it leads to a scratch
/// repository, and is never read here, since an agent can rewrite it.
pub struct Worktree {
    pub dir: PathBuf,
    /// The folder with its index and its HEAD.
    own_dir: PathBuf,
    repo: Repo,
}

/// How a worktree has what leads out of a commit.
#[derive(Clone, Copy)]
pub enum Links {
    AsLinks,
    /// For readers: a link becomes a file that names its target, and nothing is downloaded.
    AsFiles,
}

/// The file beside a worktree that says that it is whole.
#[derive(Serialize, Deserialize)]
struct Record {
    dir: PathBuf,
    /// In a run of format 1, this is where `git worktree add` put it.
    git_dir: PathBuf,
}

impl Worktree {
    pub fn find(repo: &Repo, dir: &Path) -> Option<Self> {
        let found: Record = serde_json::from_slice(&fs::read(dir.with_added_extension("json")).ok()?).ok()?;
        (found.dir == dir && dir.is_dir()).then(|| Self { dir: found.dir, own_dir: found.git_dir, repo: repo.clone() })
    }

    pub fn all_in(repo: &Repo, folder: &Path) -> Vec<Self> {
        file_tree::children(folder).iter().filter_map(|dir| Self::find(repo, dir)).collect()
    }

    /// The worktree in that folder; a new one has no files until it is reset.
    pub async fn open(repo: &Repo, dir: &Path, commit: &str) -> Result<Self> {
        if let Some(found) = Self::find(repo, dir) {
            return Ok(found);
        }
        let record = Record { dir: dir.to_owned(), git_dir: dir.with_added_extension("own") };
        let worktree = Self { dir: dir.to_owned(), own_dir: record.git_dir.clone(), repo: repo.clone() };
        let making = format!("make {}", dir.display());
        let stale = [dir.with_added_extension("json"), record.dir.clone(), record.git_dir.clone()];
        unblock(move || stale.iter().try_for_each(|path| file_tree::remove(path))).await.cannot(&making)?;
        [&record.dir, &record.git_dir].into_iter().try_for_each(fs::create_dir_all).cannot(&making)?;
        worktree.set_head(commit)?;
        worktree.scratch().make(repo, dir, commit).await?;
        fs::write(dir.with_added_extension("json"), serde_json::to_vec(&record).cannot(&making)?).cannot(&making)?;
        Ok(worktree)
    }

    fn git(&self) -> Git {
        let git = Git::at(&self.dir).env("GIT_DIR", &self.repo.git_dir).env("GIT_WORK_TREE", &self.dir);
        let top = self.repo.top.as_ref().unwrap_or(&self.repo.git_dir);
        let git = git.with_filters_in(Checkout { git_dir: self.repo.git_dir.clone(), top: top.clone() });
        git.env("GIT_INDEX_FILE", self.index()).set("index.sparse=false").set("core.untrackedCache=false")
    }

    fn git_with(&self, links: Links) -> Git {
        match links {
            Links::AsLinks => self.git(),
            Links::AsFiles => self.git().set("core.symlinks=false").env("GIT_LFS_SKIP_SMUDGE", "1"),
        }
    }

    fn index(&self) -> PathBuf {
        self.own_dir.join("index")
    }

    fn scratch(&self) -> ScratchRepo {
        ScratchRepo::of(&self.dir)
    }

    /// Makes its files those of a commit. What git ignores stays.
    pub async fn reset(&self, commit: &str, links: Links) -> Result<()> {
        let git = self.git_with(links);
        self.unlock();
        let is_used = self.index().exists();
        git.run(&["read-tree", "--reset", "-u", commit]).await?;
        if is_used {
            git.run(&["clean", "-qfd"]).await?;
        }
        self.point_at(commit).await
    }

    /// Makes its files those of a commit and deletes all others, ignored or not, but for the paths in `kept`.
    pub async fn reset_fully(&self, commit: &str, kept: Vec<PathBuf>) -> Result<()> {
        self.unlock();
        let is_used = self.index().exists();
        if is_used {
            // git does not look into these.
            self.delete(submodules::paths_in(&self.git(), &self.dir).await?).await?;
        }
        self.git().run(&["read-tree", "--reset", "-u", commit]).await?;
        if is_used {
            let kept: HashSet<PathBuf> = kept.into_iter().collect();
            let mut others = self.untracked().await?;
            others.retain(|path| !kept.contains(path));
            self.delete(others).await?;
            // Its tests may have changed the settings of the repository that the next tests find.
            self.scratch().make(&self.repo, &self.dir, commit).await?;
        }
        self.point_at(commit).await
    }

    /// Whether it has some thousands of files, going by its index.
    pub fn is_large(&self) -> bool {
        self.index().metadata().is_ok_and(|index| index.len() > LARGE_INDEX_BYTES)
    }

    /// Takes over the tracked files of another worktree, which is then removed. This spares a new one its checkout.
    /// Links and submodules are not taken, so it can be reset in any way.
    pub async fn take_files_of(&self, other: Self) -> Result<()> {
        let git = other.git();
        let (mut unwanted, staged) =
            tokio::try_join!(other.untracked(), git.bytes(&["ls-files", "-z", "--stage"], b""))?;
        let from = other.dir.clone();
        let to = self.dir.clone();
        let indexes = (other.index(), self.index());
        let move_files = move || {
            let entries = staged.split(|&byte| byte == 0).filter(|entry| !entry.starts_with(b"100"));
            let special = entries.filter_map(|entry| Some(&entry[memchr::memchr(b'\t', entry)? + 1..]));
            unwanted.extend(special.flat_map(super::command::split_paths));
            delete_in(&from, &unwanted)?;
            fs::rename(indexes.0, indexes.1)?;
            let names = fs::read_dir(&from)?.flatten().map(|entry| entry.file_name());
            names.filter(|name| name != ".git").try_for_each(|name| fs::rename(from.join(&name), to.join(&name)))
        };
        unblock(move_files).await.cannot(format_args!("move files into {}", self.dir.display()))?;
        other.remove().await
    }

    /// Writes the files that differ between two commits, even where a sparse checkout has left them out.
    pub async fn show_changes(&self, from: &str, to: &str, links: Links) -> Result<()> {
        if from == to || !self.repo.is_sparse().await {
            return Ok(());
        }
        write_missing(&self.git_with(links), &self.dir, &self.repo.entries(from, to).await?).await
    }

    /// All that is in no commit, with a folder that has nothing tracked as one path.
    async fn untracked(&self) -> Result<Vec<PathBuf>> {
        self.git().paths(&["ls-files", "-z", "--others", "--directory"]).await
    }

    /// What git ignores here, and the folders that tools made.
    pub async fn unversioned(&self) -> Result<Vec<PathBuf>> {
        self.git().unversioned().await
    }

    async fn delete(&self, paths: Vec<PathBuf>) -> Result<()> {
        let dir = self.dir.clone();
        unblock(move || delete_in(&dir, &paths)).await.cannot(format_args!("clean {}", self.dir.display()))
    }

    /// The tree of its files now. A repository within it counts as plain files.
    pub async fn capture(&self) -> Result<String> {
        self.unlock();
        let Status { mut tracked, mut new, repositories, .. } = self.git().status().await?;
        let dir = self.dir.clone();
        let paths = unblock(move || {
            new.extend(repositories.iter().flat_map(|folder| files_in(&dir, folder, Within::Repository)));
            tracked.extend(new.into_iter().filter(|path| !is_private_file(path)));
            tracked
        });
        self.git().stage(paths.await).await
    }

    /// As `capture`, with a copy of the index, so that a turn under way is not disturbed.
    pub async fn peek(&self) -> Result<String> {
        let scratch = temporary_index(self.index()).await?;
        Self { dir: self.dir.clone(), own_dir: scratch.path().to_owned(), repo: self.repo.clone() }.capture().await
    }

    pub async fn capture_without_links(&self) -> Result<String> {
        self.git_with(Links::AsFiles).capture().await
    }

    /// The files written after a time that a capture does not see, but for what tools leave behind.
    pub async fn unseen_since(&self, time: SystemTime) -> Result<Vec<String>> {
        let git = self.git();
        let mut listing = vec!["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        listing.extend(PRIVATE_FILES.iter().flat_map(|pattern| ["-x", pattern]));
        let (ignored, submodules) = tokio::try_join!(git.paths(&listing), submodules::paths_in(&git, &self.dir))?;
        let dir = self.dir.clone();
        Ok(unblock(move || {
            let is_new = |path: &PathBuf| {
                dir.join(path).symlink_metadata().and_then(|file| file.modified()).is_ok_and(|at| at > time)
            };
            let files =
                ignored.iter().chain(&submodules).flat_map(|place| files_in(&dir, place, Within::IgnoredFolder));
            let files: BTreeSet<PathBuf> = files.filter(is_new).collect();
            files.iter().map(|path| path.to_string_lossy().into_owned()).collect()
        })
        .await)
    }

    /// The trees of what was committed or stashed here since it was last pointed at a commit, and is not in `now`.
    pub async fn abandoned(&self, start: &str, now: &str) -> Result<Vec<String>> {
        let mut trees = vec![];
        for tree in self.scratch().abandoned(&self.repo, start).await? {
            let merged = self.repo.replay(start, &tree, now).await?;
            trees.extend((merged.tree != now || !merged.conflicts.is_empty()).then_some(tree));
        }
        Ok(trees)
    }

    /// The commit that was checked out here since then, if any.
    pub async fn checked_out(&self) -> Result<Option<String>> {
        self.scratch().checked_out(&self.repo).await
    }

    /// Makes its files those of an earlier capture.
    pub async fn rewind(&self, commit: &str, tree: &str) -> Result<()> {
        self.git().run(&["read-tree", "--reset", "-u", tree]).await?;
        self.point_at(commit).await
    }

    /// The tree of its files when they were last captured.
    pub async fn last_capture(&self) -> Result<String> {
        self.git().run(&["write-tree"]).await
    }

    pub fn head(&self) -> Result<String> {
        let head = fs::read_to_string(self.own_dir.join("HEAD"));
        Ok(head.cannot(format_args!("read the commit of {}", self.dir.display()))?.trim_end().to_owned())
    }

    /// Says which commit its files stand for, and leaves them as they are.
    pub async fn point_at(&self, commit: &str) -> Result<()> {
        self.set_head(commit)?;
        self.scratch().restart(commit, self.index()).await
    }

    fn set_head(&self, commit: &str) -> Result<()> {
        let draft = self.own_dir.join("HEAD.new");
        let written =
            fs::write(&draft, format!("{commit}\n")).and_then(|()| fs::rename(&draft, self.own_dir.join("HEAD")));
        written.cannot(format_args!("write in {}", self.own_dir.display()))
    }

    /// A git that was killed with the run leaves its lock behind.
    fn unlock(&self) {
        let _ = fs::remove_file(self.own_dir.join("index.lock"));
    }

    pub async fn remove(self) -> Result<()> {
        let removing = format!("remove {}", self.dir.display());
        let remove = move || {
            // The record goes first, or half of a worktree would be taken for work that deleted the rest.
            fs::remove_file(self.dir.with_added_extension("json"))?;
            file_tree::in_parallel(&file_tree::children(&self.dir), |path| file_tree::remove(path))?;
            [&self.dir, self.scratch().path(), &self.own_dir].into_iter().try_for_each(file_tree::remove)?;
            if self.own_dir.starts_with(&self.repo.git_dir) {
                let _ = self.own_dir.parent().map(fs::remove_dir);
            }
            Ok::<_, std::io::Error>(())
        };
        unblock(remove).await.cannot(removing)
    }
}

fn delete_in(dir: &Path, paths: &[PathBuf]) -> std::io::Result<()> {
    let within = paths.iter().filter(|path| !file_tree::is_behind_link(dir, path));
    file_tree::in_parallel(&within.collect::<Vec<_>>(), |path| file_tree::remove(&dir.join(path)))
}

/// Writes those of the entries that `dir` lacks, as the index of `git` has them.
pub(super) async fn write_missing(git: &Git, dir: &Path, entries: &[Entry]) -> Result<()> {
    let mut paths: Vec<PathBuf> =
        entries.iter().filter(|entry| entry.is_file() || entry.is_link()).map(Entry::to_path).collect();
    let dir = dir.to_owned();
    let input = unblock(move || {
        paths.retain(|path| dir.join(path).symlink_metadata().is_err());
        join_paths(&paths)
    });
    git.bytes(&["checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin"], &input.await).await.map(drop)
}
