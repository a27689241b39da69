//! Putting work into the user's own files.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use super::worktree::write_missing;
use super::{Entry, Merged, Repo};
use crate::blocking::unblock;
use crate::model::{Context, Error, Result};

const BEFORE_APPLY: &str = "refs/magui/before-apply";

/// How much of some work the user's files have.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Whole,
    /// They lack none of it but for files in which the same lines differ.
    Conflicting,
    Lacking,
}

impl Repo {
    pub async fn presence_of(&self, base: &str, work: &str) -> Result<Presence> {
        let (now, Merged { tree, conflicts }) = self.merge_with_files(base, work).await?;
        let changed = self.entries(&now, &tree).await?;
        Ok(if changed.iter().any(|entry| !conflicts.contains(&entry.name())) {
            Presence::Lacking
        } else if conflicts.is_empty() {
            Presence::Whole
        } else {
            Presence::Conflicting
        })
    }

    /// The user's files as a commit, and their merge with some work.
    async fn merge_with_files(&self, base: &str, work: &str) -> Result<(String, Merged)> {
        // A file that the work adds is merged with the user's, even if a snapshot would leave theirs out.
        let touched = self.entries(base, work).await?.iter().map(Entry::to_path).collect();
        let now = self.snapshot_with(Some(base), touched).await?.commit;
        let merged = self.merge(&now, work).await?;
        Ok((now, merged))
    }

    /// Puts in what changed from `base` to `work`, merged with what the user has changed since. Either all of it
    /// goes in or none does. Returns whether any file changed.
    pub async fn apply(&self, base: &str, work: &str) -> Result<bool> {
        let (now, Merged { tree, conflicts }) = self.merge_with_files(base, work).await?;
        if !conflicts.is_empty() {
            let paths = conflicts.join(", ");
            return Err(Error::failed(format!(
                "nothing was applied, since the same lines of {paths} have changed meanwhile"
            )));
        }
        let changed = self.entries(&now, &tree).await?;
        self.keep_if_overwritten(&now, &changed).await?;
        self.widen_sparse_checkout(&now, &tree).await?;
        let paths = changed.iter().filter_map(|entry| Some(self.top.as_ref()?.join(str::from_utf8(&entry.path).ok()?)));
        let mut with_crlf: Vec<PathBuf> = paths.collect();
        let with_crlf = unblock(move || {
            with_crlf.retain(|path| !path.is_symlink() && fs::read(path).is_ok_and(|text| is_crlf(&text)));
            with_crlf
        })
        .await;

        // The patch is as large as the files, so it goes through the disk.
        let folder = tempfile::tempdir().cannot("make a temporary folder")?;
        let patch = folder.path().join("patch").display().to_string();
        let options = "diff-tree --patch --binary --no-renames --no-ext-diff --no-textconv --output".split(' ');
        self.git().run(&options.chain([&*patch, &*now, &*tree]).collect::<Vec<_>>()).await?;
        // Unlike a checkout, this refuses to replace a file that git ignores, or that changed a moment ago.
        let applied = self.git().run(&["apply", "--allow-empty", "--whitespace=nowarn", &patch]).await;
        applied.map_err(|error| Error::failed(format!("nothing was applied: {error}")))?;

        // Under `text=auto` git has just written them with its own line ends.
        for path in with_crlf.iter().filter(|path| !path.is_symlink()) {
            let name = path.strip_prefix(self.top.as_ref().unwrap_or(path)).unwrap_or(path).to_string_lossy();
            let is_normalised = self.read(&now, &name).await.is_some_and(|stored| !stored.contains('\r'));
            if let Some(text) = fs::read(path).ok().filter(|text| is_normalised && !text.contains(&b'\r')) {
                let lines: Vec<&[u8]> = text.split(|&byte| byte == b'\n').collect();
                fs::write(path, lines.join(&b"\r\n"[..])).cannot(format_args!("write {}", path.display()))?;
            }
        }
        Ok(!changed.is_empty())
    }

    /// Writes the files that are about to change and that a sparse checkout has left out.
    async fn widen_sparse_checkout(&self, now: &str, tree: &str) -> Result<()> {
        let Some(top) = &self.top else { return Ok(()) };
        if !self.is_sparse().await {
            return Ok(());
        }
        let (git, _scratch) = self.with_own_index()?;
        let git = git.set("core.sparseCheckout=false");
        git.run(&["read-tree", now]).await?;
        write_missing(&git, top, &self.entries(tree, now).await?).await
    }

    /// Work may undo what the user has not committed, and then nothing else would have it.
    async fn keep_if_overwritten(&self, now: &str, changed: &[Entry]) -> Result<()> {
        let head = self.head_or_empty().await?;
        let uncommitted: HashSet<Vec<u8>> =
            self.entries(&head, now).await?.into_iter().map(|entry| entry.path).collect();
        if changed.iter().any(|entry| uncommitted.contains(&entry.path)) {
            self.git().run(&["update-ref", "--create-reflog", BEFORE_APPLY, now]).await?;
        }
        Ok(())
    }
}

fn is_crlf(text: &[u8]) -> bool {
    let mut ends = memchr::memchr_iter(b'\n', text).peekable();
    ends.peek().is_some() && ends.all(|end| text[..end].ends_with(b"\r"))
}
