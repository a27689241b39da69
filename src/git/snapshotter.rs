use std::path::{Path, PathBuf};

use super::Diff;
use super::command::{Git, copy_index, temporary_index};

/// Takes snapshots of a working tree, with an index and objects of its own. The repository is only read.
#[derive(Clone)]
pub struct Snapshotter {
    git: Git,
    index: PathBuf,
}

impl Snapshotter {
    /// `None` outside a repository, or without git. `store` is a private folder for the snapshots.
    pub async fn new(dir: &Path, store: PathBuf) -> Option<Self> {
        let paths = Git::at(dir).run(&["rev-parse", "--git-path", "objects", "--git-path", "index"]).await.ok()?;
        let (objects, index) = paths.split_once('\n')?;
        std::fs::create_dir_all(store.join("objects")).ok()?;
        copy_index(dir.join(index), store.join("index")).await.ok()?;
        let git =
            Git::at(dir).env("GIT_INDEX_FILE", store.join("index")).env("GIT_OBJECT_DIRECTORY", store.join("objects"));
        Some(Self { git: git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", dir.join(objects)), index: store.join("index") })
    }

    /// The id of a tree with every file that git does not ignore.
    pub async fn snapshot(&self) -> Option<String> {
        self.git.capture().await.ok()
    }

    /// It works on a copy of the index, so several callers may ask at once.
    pub async fn changes_since(&self, snapshot: &str) -> Option<Diff> {
        let scratch = temporary_index(self.index.clone()).await.ok()?;
        let git = self.git.clone().env("GIT_INDEX_FILE", scratch.path().join("index"));
        git.diff(snapshot, &git.capture().await.ok()?).await.ok()
    }
}
