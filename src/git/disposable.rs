//! A copy of the user's working tree in which anything may be run.

use std::fs;
use std::path::{Path, PathBuf};

use super::Repo;
use super::scratch::ScratchRepo;
use super::untracked::{Within, files_in};
use crate::blocking::unblock;
use crate::file_tree;
use crate::model::secrets::is_credential_file;
use crate::model::{Context, Result};

impl Repo {
    /// Fills `dir` with the files that the user sees, but for those that git ignores and those that a snapshot leaves
    /// out. git works there, and shows their uncommitted changes as such. Nothing is written to their repository: the
    /// copy has one of its own, beside `dir`. Whatever was in `dir` is deleted.
    pub async fn copy_working_tree(&self, dir: &Path) -> Result<()> {
        let git = self.git();
        let (tracked, mut status, head) =
            tokio::try_join!(git.paths(&["ls-files", "-z", "--deduplicate"]), git.status(), async {
                Ok(self.resolve("HEAD").await)
            })?;
        let top = self.top.clone().unwrap_or_default();
        let copy = dir.to_owned();
        let copy_files = move || {
            status.screen(&top, true);
            let (submodules, mut files): (Vec<PathBuf>, Vec<PathBuf>) = tracked
                .into_iter()
                .partition(|path| top.join(path).symlink_metadata().is_ok_and(|found| found.is_dir()));
            let inner = submodules.iter().flat_map(|folder| files_in(&top, folder, Within::Repository));
            files.extend(inner.filter(|path| !is_credential_file(path)).chain(status.new));
            files.sort();
            files.dedup();
            file_tree::remove(&copy)?;
            fs::create_dir_all(&copy)?;
            file_tree::in_parallel(&files, |path| {
                // It may be deleted, or outside a sparse checkout.
                if top.join(path).symlink_metadata().is_err() || file_tree::is_behind_link(&top, path) {
                    return Ok(());
                }
                copy.join(path).parent().map_or(Ok(()), fs::create_dir_all)?;
                file_tree::copy_entry(&top.join(path), &copy.join(path))
            })
        };
        unblock(copy_files).await.cannot(format_args!("copy the project to {}", dir.display()))?;

        let scratch = ScratchRepo::of(dir);
        scratch.make(self, dir, &self.head_or_empty().await?).await?;
        scratch.restart(head.as_deref().unwrap_or("ref: refs/heads/unborn"), self.git_dir.join("index")).await
    }
}
