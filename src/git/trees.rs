//! Comparing and combining trees, with no checkout.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Repo;
use super::command::{Git, failure};
use super::submodules::SHOW_SUBMODULES;
use crate::blocking::unblock;
use crate::model::Result;

const MARKERS: [&str; 4] = ["<<<<<<< ", "||||||| ", "=======", ">>>>>>> "];

/// What is at a path of a tree.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub path: Vec<u8>,
    /// All zeros where there is nothing.
    pub(super) mode: String,
    pub(super) id: String,
}

#[derive(Serialize, Deserialize)]
pub struct Merged {
    /// With markers in the files that conflict.
    pub tree: String,
    pub conflicts: Vec<String>,
}

impl Entry {
    pub fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }

    pub fn to_path(&self) -> PathBuf {
        OsStr::from_bytes(&self.path).into()
    }

    pub fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub fn is_executable(&self) -> bool {
        self.mode == "100755"
    }

    /// The entry that takes this one out of a tree.
    pub fn removal(&self) -> Self {
        Self { path: self.path.clone(), mode: "000000".to_owned(), id: "0".repeat(self.id.len()) }
    }

    /// The same contents at another path.
    pub fn at(&self, path: &Path) -> Self {
        Self { path: path.as_os_str().as_bytes().to_vec(), ..self.clone() }
    }
}

impl Git {
    /// The new side of a diff, by a command that prints it raw.
    pub(super) async fn entries(&self, command: &str, args: &[&str]) -> Result<Vec<Entry>> {
        let raw = self.bytes(&[&[command, "-r", "-z", "--no-renames", SHOW_SUBMODULES], args].concat(), b"").await?;
        Ok(unblock(move || parse_entries(&raw)).await)
    }
}

fn parse_entries(raw: &[u8]) -> Vec<Entry> {
    let fields: Vec<&[u8]> = raw.split(|&byte| byte == 0).collect();
    let entry = |pair: &[&[u8]]| {
        let record = String::from_utf8_lossy(pair[0]);
        let words: Vec<&str> = record.split(' ').collect();
        Entry { path: pair[1].to_vec(), mode: words[1].to_owned(), id: words[3].to_owned() }
    };
    fields.chunks_exact(2).map(entry).collect()
}

impl Repo {
    /// What `to` has wherever it differs from `from`.
    pub async fn entries(&self, from: &str, to: &str) -> Result<Vec<Entry>> {
        self.git().entries("diff-tree", &[from, to]).await
    }

    /// Every entry of a commit.
    pub async fn all_entries(&self, commit: &str) -> Result<Vec<Entry>> {
        self.entries(&self.empty_tree().await?, commit).await
    }

    pub async fn entry_at(&self, commit: &str, path: &Path) -> Result<Option<Entry>> {
        let only = format!(":(top,literal){}", path.display());
        Ok(self.git().entries("diff-tree", &[&self.empty_tree().await?, commit, "--", &only]).await?.pop())
    }

    /// A file's text, or a link's target.
    pub async fn text_of(&self, entry: &Entry) -> Result<String> {
        let bytes = self.git().bytes(&["cat-file", "blob", &entry.id], b"").await?;
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    /// Stores a text, and returns the entry that has it as a file at a path.
    pub async fn file_entry(&self, path: &Path, text: &str) -> Result<Entry> {
        let id = self.git().bytes(&["hash-object", "-w", "--stdin"], text.as_bytes()).await?;
        let id = String::from_utf8_lossy(&id).trim_end().to_owned();
        Ok(Entry { path: path.as_os_str().as_bytes().to_vec(), mode: "100644".to_owned(), id })
    }

    /// The tree of a commit with some entries put in.
    pub async fn overlay(&self, commit: &str, entries: &[Entry]) -> Result<String> {
        let (git, _scratch) = self.with_own_index()?;
        let records: Vec<u8> = entries
            .iter()
            .flat_map(|Entry { path, mode, id }| [format!("{mode} {id}\t").as_bytes(), path, b"\0"].concat())
            .collect();
        git.run(&["read-tree", commit]).await?;
        git.bytes(&["update-index", "-z", "--index-info"], &records).await?;
        git.run(&["write-tree"]).await
    }

    /// A commit on another, with some entries put in.
    pub async fn amend(&self, parent: &str, entries: &[Entry], message: &str) -> Result<String> {
        self.commit(&self.overlay(parent, entries).await?, &[parent], message).await
    }

    pub async fn merge(&self, ours: &str, theirs: &str) -> Result<Merged> {
        let args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs];
        let output = self.git().attempt(&args, b"").await?;
        let said = String::from_utf8_lossy(&output.stdout);
        let mut fields = said.split_terminator('\0').map(str::to_owned);
        let tree = if matches!(output.status.code(), Some(0 | 1)) { fields.next() } else { None };
        let tree = tree.ok_or_else(|| failure(&args, &output).hint("magui needs git 2.38 or later"))?;
        Ok(Merged { tree, conflicts: fields.collect() })
    }

    /// A file may have had such lines before, as a heading's underline or in a test.
    pub async fn has_conflict_markers(&self, path: &str, commit: &str, sides: [&str; 2]) -> bool {
        let count = async |commit| {
            let text = self.read(commit, path).await.unwrap_or_default();
            MARKERS.map(|marker| {
                text.lines()
                    .filter(|line| line.trim_end() == marker || marker.ends_with(' ') && line.starts_with(marker))
                    .count()
            })
        };
        let (now, ours, theirs) = tokio::join!(count(commit), count(sides[0]), count(sides[1]));
        (0..MARKERS.len()).any(|kind| now[kind] > ours[kind] + theirs[kind])
    }

    /// Makes in the tree of `onto` the changes that lead from one tree to another, whatever their history.
    pub async fn replay(&self, from: &str, to: &str, onto: &str) -> Result<Merged> {
        let commit =
            async |tree: &str, parents: &[&str]| self.commit(&format!("{tree}^{{tree}}"), parents, "Replay").await;
        let root = commit(from, &[]).await?;
        self.merge(&commit(onto, &[&root]).await?, &commit(to, &[&root]).await?).await
    }

    /// Copies objects from another repository, with all that they hold. A name after `^` need not be copied.
    pub(super) async fn import(&self, from: &Git, names: impl IntoIterator<Item = &String>) -> Result<()> {
        let names: String = names.into_iter().flat_map(|name| [name, "\n"]).collect();
        let pack = from.bytes(&["pack-objects", "-q", "--stdout", "--revs"], names.as_bytes()).await?;
        self.git().bytes(&["unpack-objects", "-q"], &pack).await.map(drop)
    }
}
