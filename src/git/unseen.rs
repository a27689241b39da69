//! The user's changes that a snapshot does not hold: those that are only in the index, and those within submodules.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::submodules::links;
use super::{Entry, Repo};
use crate::model::Result;

/// The files as they were, and as they are.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Unseen([Vec<Entry>; 2]);

impl Unseen {
    /// The folder in which a file's staged version is shown.
    pub const STAGED: &str = ".staged/";

    pub fn is_empty(&self) -> bool {
        self.0[1].is_empty()
    }

    fn add(&mut self, folder: &str, sides: [Vec<Entry>; 2]) {
        for (own, side) in self.0.iter_mut().zip(sides) {
            own.extend(
                side.into_iter().map(|entry| Entry { path: [folder.as_bytes(), &entry.path].concat(), ..entry }),
            );
        }
    }
}

impl Repo {
    /// What has changed since `base`, and is not in a snapshot.
    pub async fn unseen(&self, base: &str, snapshot: &str) -> Result<Unseen> {
        let git = self.git();
        let mut unseen = Unseen::default();
        let folders = async |commit| git.run(&["ls-tree", "-r", "-d", "-z", commit]).await;
        let (staged, then, now) = tokio::try_join!(self.only_staged(snapshot), folders(base), folders(snapshot))?;
        unseen.add(Unseen::STAGED, staged);

        let then: HashMap<&str, &str> = links(&then, 2).map(|(commit, path)| (path, commit)).collect();
        for (commit, path) in links(&now, 2) {
            let Some(inner) = self.submodule(path).await? else { continue };
            // One that is new is a dependency, and only the edits to it are the user's.
            let sides = inner.changes_since(then.get(path).unwrap_or(&commit)).await?;
            if sides[1].is_empty() {
                continue;
            }
            let files = sides.iter().flatten().filter(|entry| !["000000", "160000"].contains(&&*entry.mode));
            self.import(&inner.git(), files.map(|entry| &entry.id)).await?;
            let unlinked = Entry { path: path.into(), mode: "000000".to_owned(), id: commit.to_owned() };
            unseen.add("", [vec![unlinked.clone()], vec![unlinked]]);
            unseen.add(&format!("{path}/"), sides);
        }
        Ok(unseen)
    }

    /// Two commits whose difference is that of `base` and `head`, and all that is unseen.
    pub async fn with_unseen(&self, Unseen([old, new]): &Unseen, base: &str, head: &str) -> Result<[String; 2]> {
        if new.is_empty() {
            return Ok([base, head].map(str::to_owned));
        }
        let base = self.commit(&self.overlay(base, old).await?, &[], "Before the change").await?;
        Ok([base, self.amend(head, new, "Staged and submodules' changes").await?])
    }

    /// The files with a change that `git commit` would take, and that the working tree no longer has.
    async fn only_staged(&self, snapshot: &str) -> Result<[Vec<Entry>; 2]> {
        let head = self.head_or_empty().await?;
        let listing = ["--cached", "--ita-invisible-in-index", "--diff-filter=u", &head];
        let staged = self.git().entries("diff-index", &listing).await?;
        if staged.is_empty() {
            return Ok(Default::default());
        }
        let index = self.overlay(&head, &staged).await?;
        let merged = self.replay(&head, &index, snapshot).await?;
        let lacking = self.entries(snapshot, &merged.tree).await?;
        let lacking: HashSet<String> = lacking.iter().map(Entry::name).chain(merged.conflicts).collect();
        let sides = [self.entries(&index, &head).await?, staged];
        Ok(sides.map(|side| side.into_iter().filter(|entry| lacking.contains(&entry.name())).collect()))
    }

    async fn submodule(&self, path: &str) -> Result<Option<Self>> {
        match self.top.as_ref().map(|top| top.join(path)) {
            Some(dir) if dir.join(".git").exists() => Self::find(&dir, self.date).await,
            _ => Ok(None),
        }
    }

    /// Every kind of change since a commit; where this repository lacks that commit, all of its files.
    async fn changes_since(&self, commit: &str) -> Result<[Vec<Entry>; 2]> {
        let base = match self.resolve(commit).await {
            Some(base) => base,
            None => self.empty_tree().await?,
        };
        let now = self.snapshot(self.resolve("HEAD").await.as_deref()).await?.commit;
        let mut all = Unseen([self.entries(&now, &base).await?, self.entries(&base, &now).await?]);
        all.add("", Box::pin(self.unseen(&base, &now)).await?.0);
        Ok(all.0)
    }
}
