//! What changed in a working tree, as git sees it. The repository itself is only read.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;

/// Takes snapshots of a working tree, with an index and objects of its own.
pub struct Camera {
    dir: PathBuf,
    store: PathBuf,
    their_objects: String,
}

impl Camera {
    /// `None` outside a repository, or without git. `store` is a private folder for the snapshots.
    pub async fn new(dir: &Path, store: PathBuf) -> Option<Self> {
        let paths = output(Command::new("git").current_dir(dir).args([
            "rev-parse",
            "--git-path",
            "objects",
            "--git-path",
            "index",
        ]))
        .await?;
        let (objects, index) = paths.trim_end().split_once('\n')?;
        std::fs::create_dir_all(store.join("objects")).ok()?;
        // Starting from their index spares git from reading every file again.
        let _ = std::fs::copy(dir.join(index), store.join("index"));
        Some(Self { dir: dir.to_owned(), store, their_objects: dir.join(objects).to_string_lossy().into_owned() })
    }

    /// The id of a tree with every file that git does not ignore.
    pub async fn snapshot(&self) -> Option<String> {
        self.git(&["add", "--all", "."]).await?;
        Some(self.git(&["write-tree"]).await?.trim().to_owned())
    }

    pub async fn changes_since(&self, snapshot: &str) -> Option<String> {
        self.git(&["diff-tree", "--patch", "--find-renames", "--no-color", snapshot, &self.snapshot().await?]).await
    }

    async fn git(&self, args: &[&str]) -> Option<String> {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "core.splitIndex=false",
            "-c",
            "core.quotePath=false",
        ]);
        git.env("GIT_INDEX_FILE", self.store.join("index")).env("GIT_OBJECT_DIRECTORY", self.store.join("objects"));
        output(git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &self.their_objects).current_dir(&self.dir).args(args)).await
    }
}

async fn output(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
