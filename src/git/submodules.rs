//! A worktree's submodules, as plain files from the user's own copies. Nothing is fetched.

use std::path::{Path, PathBuf};

use super::Repo;
use super::command::Git;
use super::filters::Checkout;
use crate::model::{Context, Result};

/// Without it, `ignore = all` in .gitmodules hides a submodule's new commit from a diff.
pub(super) const SHOW_SUBMODULES: &str = "--ignore-submodules=none";

impl Repo {
    /// The path of the submodule of a commit that a path is in, or is.
    pub async fn submodule_with(&self, commit: &str, path: &str) -> Result<Option<String>> {
        let folders = self.git().run(&["ls-tree", "-r", "-d", "-z", commit]).await?;
        let mut submodules = links(&folders, 2).map(|(_, submodule)| submodule);
        Ok(submodules.find(|submodule| Path::new(path).starts_with(submodule)).map(str::to_owned))
    }

    /// Returns the paths of those that stay empty.
    pub async fn copy_submodules(&self, commit: &str, root: &Path) -> Result<Vec<String>> {
        match &self.top {
            Some(top) => copy_all(self.git(), commit, top, root).await,
            None => Ok(vec![]),
        }
    }
}

/// Each submodule's commit and path, from a listing in which the commit is at this place in a line.
pub(super) fn links(listing: &str, place: usize) -> impl Iterator<Item = (&str, &str)> {
    let entries =
        listing.split('\0').filter(|entry| entry.starts_with("160000 ")).filter_map(|entry| entry.split_once('\t'));
    entries.filter_map(move |(facts, path)| Some((facts.split(' ').nth(place)?, path)))
}

/// The submodules in the index of the working tree at `dir`.
pub(super) async fn paths_in(git: &Git, dir: &Path) -> Result<Vec<PathBuf>> {
    if !dir.join(".gitmodules").exists() {
        return Ok(vec![]);
    }
    Ok(links(&git.run(&["ls-files", "-z", "--stage"]).await?, 1).map(|(_, path)| path.into()).collect())
}

async fn copy_all(git: Git, commit: &str, theirs: &Path, ours: &Path) -> Result<Vec<String>> {
    let mut empty = vec![];
    if !ours.join(".gitmodules").exists() {
        return Ok(empty);
    }
    for (commit, path) in links(&git.run(&["ls-tree", "-r", "-z", commit]).await?, 2) {
        let theirs = theirs.join(path);
        let ours = ours.join(path);
        let scratch = tempfile::tempdir().cannot("make a temporary folder")?;
        let git = Git::at(&ours).env("GIT_DIR", theirs.join(".git")).env("GIT_WORK_TREE", &ours);
        let git = git.with_filters_in(Checkout { git_dir: theirs.join(".git"), top: theirs.clone() });
        let git = git.env("GIT_INDEX_FILE", scratch.path().join("index"));
        if git.run(&["read-tree", "--reset", "-u", commit]).await.is_ok() {
            empty.extend(
                Box::pin(copy_all(git, commit, &theirs, &ours)).await?.iter().map(|inner| format!("{path}/{inner}")),
            );
        } else if theirs.join(".git").exists() {
            empty.push(path.to_owned());
        }
    }
    Ok(empty)
}
