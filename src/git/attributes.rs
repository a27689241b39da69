//! A diff in which the change has no say on what is shown of it.

use std::collections::HashSet;

use super::command::Git;
use super::{Change, Diff, Repo};
use crate::model::{Context, Result};

/// How far git looks for the zero byte that makes a file binary.
const SNIFFED_BYTES: u64 = 8000;

impl Repo {
    /// The diff by the .gitattributes of `base`, with the paths that those call generated or not to be shown.
    pub async fn diff_by_base_attributes(&self, base: &str, head: &str) -> Result<(Diff, HashSet<String>)> {
        // In an empty folder, git takes the attributes from the index.
        let empty = tempfile::tempdir().cannot("make a temporary folder")?;
        let git = Git::at(empty.path()).env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", empty.path());
        let git = git.env("GIT_INDEX_FILE", empty.path().join("index")).set("core.sparseCheckout=false");
        git.run(&["read-tree", base]).await?;
        let mut diff = git.diff(base, head).await?;

        let paths: String = diff.0.iter().flat_map(|file| [&file.path, "\0"]).collect();
        let found = git.bytes(&["check-attr", "-z", "--stdin", "linguist-generated", "diff"], paths.as_bytes()).await?;
        let found = String::from_utf8_lossy(&found);
        let fields: Vec<&str> = found.split('\0').collect();
        let marks = fields
            .chunks_exact(3)
            .filter(|field| matches!(field[1..], ["linguist-generated", "set" | "true"] | ["diff", "unset"]));
        let marked: HashSet<String> = marks.map(|field| field[0].to_owned()).collect();

        for file in diff.0.iter_mut().filter(|file| file.is_binary() && file.change != Change::Deleted) {
            if !marked.contains(&file.path) && is_text(&git.start_of_blob(&file.blob, SNIFFED_BYTES).await?) {
                let only = ["--text", "--"].into_iter().chain(file.paths()).collect::<Vec<_>>();
                let Diff(mut again) = git.diff_with(base, head, &only).await?;
                *file = again.pop().unwrap_or_else(|| file.clone());
            }
        }
        Ok((diff, marked))
    }
}

/// A script runs as well with a zero byte in a comment.
fn is_text(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let odd = start.chars().filter(|&c| c == char::REPLACEMENT_CHARACTER || c.is_control() && !c.is_whitespace());
    odd.count() * 10 < start.chars().count()
}
