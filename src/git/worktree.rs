use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Repo;
use super::command::Git;
use super::scratch::ScratchRepo;
use crate::blocking::unblock;
use crate::model::secrets::PRIVATE_FILES;
use crate::model::{Context, Result};

/// A checkout of its own, on no branch. It is described in a file beside it, since the `.git` file within it leads
/// to a scratch repository, and an agent can rewrite that file.
#[derive(Serialize, Deserialize)]
pub struct Worktree {
    pub dir: PathBuf,
    git_dir: PathBuf,
}

impl Worktree {
    pub fn find(dir: &Path) -> Option<Self> {
        let found: Self = serde_json::from_slice(&fs::read(dir.with_added_extension("json")).ok()?).ok()?;
        (found.dir == dir && dir.is_dir()).then_some(found)
    }

    pub fn all_in(folder: &Path) -> Vec<Self> {
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| Self::find(&entry.path())).collect()
    }

    /// The worktree in that folder; a new one has no files until it is reset.
    pub async fn open(repo: &Repo, dir: &Path, commit: &str) -> Result<Self> {
        // git reads every worktree's records while it adds one, and fails on those that are half written.
        static ADDING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        if let Some(found) = Self::find(dir) {
            return Ok(found);
        }
        let stale = dir.to_owned();
        let _ = unblock(|| fs::remove_dir_all(stale)).await;
        let turn = ADDING.lock().await;
        repo.git()
            .run(&["worktree", "add", "-q", "-f", "-f", "--detach", "--no-checkout", &dir.to_string_lossy(), commit])
            .await?;
        drop(turn);
        let git_dir = Git::at(dir).run(&["rev-parse", "--absolute-git-dir"]).await?.into();
        let worktree = Self { dir: dir.to_owned(), git_dir };
        worktree.scratch().make(repo, dir, commit).await?;
        let record = serde_json::to_vec(&worktree).cannot("describe a worktree")?;
        fs::write(dir.with_added_extension("json"), record).cannot(format_args!("write beside {}", dir.display()))?;
        Ok(worktree)
    }

    fn git(&self) -> Git {
        Git::at(&self.dir).env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.dir)
    }

    fn scratch(&self) -> ScratchRepo {
        ScratchRepo::of(&self.dir)
    }

    /// Makes its files those of a commit. What git ignores stays.
    pub async fn reset(&self, commit: &str) -> Result<()> {
        self.reset_with(self.git(), commit).await
    }

    /// For readers: a link becomes a file that names its target, and nothing is downloaded.
    pub async fn reset_without_links(&self, commit: &str) -> Result<()> {
        self.reset_with(self.git().set("core.symlinks=false").env("GIT_LFS_SKIP_SMUDGE", "1"), commit).await
    }

    async fn reset_with(&self, git: Git, commit: &str) -> Result<()> {
        self.unlock();
        git.run(&["read-tree", "--reset", "-u", commit]).await?;
        git.run(&["clean", "-qfd"]).await?;
        self.point_at(commit).await
    }

    /// The tree of its files now.
    pub async fn capture(&self) -> Result<String> {
        self.unlock();
        self.git().capture(&PRIVATE_FILES, true).await
    }

    pub async fn capture_without_links(&self) -> Result<String> {
        self.git().set("core.symlinks=false").capture(&[], false).await
    }

    /// The files written after a time that a capture does not see, but for what tools leave behind.
    pub async fn unseen_since(&self, time: SystemTime) -> Result<Vec<String>> {
        let git = self.git();
        let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listing: Vec<&str> =
            listing.into_iter().chain(PRIVATE_FILES.iter().flat_map(|pattern| ["-x", pattern])).collect();
        let ignored = git.run(&listing).await?;
        let has_submodules = self.dir.join(".gitmodules").exists();
        let staged = if has_submodules { git.run(&["ls-files", "-z", "--stage"]).await? } else { String::new() };
        let places = ignored.split_terminator('\0').chain(super::submodules::links(&staged, 1).map(|(_, path)| path));
        let places: Vec<String> = places.map(str::to_owned).collect();
        let dir = self.dir.clone();
        let is_new = move |path: &PathBuf| {
            dir.join(path).symlink_metadata().and_then(|file| file.modified()).is_ok_and(|at| at > time)
        };
        let files: BTreeSet<PathBuf> = unblock(move || {
            places.iter().flat_map(|place| git.files_in(place.as_ref(), false)).filter(is_new).collect()
        })
        .await;
        Ok(files.iter().map(|path| path.to_string_lossy().into_owned()).collect())
    }

    /// The trees of what was committed or stashed here since it was last pointed at a commit, and is not in `now`.
    pub async fn abandoned(&self, repo: &Repo, start: &str, now: &str) -> Result<Vec<String>> {
        let mut trees = vec![];
        for tree in self.scratch().abandoned(repo, start).await? {
            let merged = repo.replay(start, &tree, now).await?;
            trees.extend((merged.tree != now || !merged.conflicts.is_empty()).then_some(tree));
        }
        Ok(trees)
    }

    /// The commit that was checked out here since then, if any.
    pub async fn checked_out(&self, repo: &Repo) -> Result<Option<String>> {
        self.scratch().checked_out(repo).await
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

    pub async fn head(&self) -> Result<String> {
        self.git().run(&["rev-parse", "HEAD"]).await
    }

    /// Says which commit its files stand for, and leaves them as they are.
    pub async fn point_at(&self, commit: &str) -> Result<()> {
        self.git().run(&["update-ref", "--no-deref", "HEAD", commit]).await?;
        self.scratch().restart(commit, self.git_dir.join("index")).await
    }

    /// A git that was killed with the run leaves its locks behind.
    fn unlock(&self) {
        ["index.lock", "HEAD.lock"].iter().for_each(|lock| _ = fs::remove_file(self.git_dir.join(lock)));
    }

    pub async fn remove(self) -> Result<()> {
        unblock(|| self.remove_blocking()).await
    }

    fn remove_blocking(self) -> Result<()> {
        self.scratch().remove_blocking();
        fs::remove_dir_all(&self.dir).cannot(format_args!("remove {}", self.dir.display()))?;
        let _ = fs::remove_dir_all(&self.git_dir).map(|()| self.git_dir.parent().map(fs::remove_dir));
        fs::remove_file(self.dir.with_added_extension("json")).cannot(format_args!("remove {}", self.dir.display()))
    }
}
