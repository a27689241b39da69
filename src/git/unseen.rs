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
        let head = self.head_or_empty().await?;
        let (staged, then, committed, now) =
            tokio::try_join!(self.only_staged(snapshot), folders(base), folders(&head), folders(snapshot))?;
        unseen.add(Unseen::STAGED, staged);

        let [then, committed] = [&then, &committed]
            .map(|listing| links(listing, 2).map(|(commit, path)| (path, commit)).collect::<HashMap<_, _>>());
        for (commit, path) in links(&now, 2) {
            let Some(inner) = self.submodule(path).await? else { continue };
            // One that is new is a dependency, and only the edits to it are the user's.
            let before = *then.get(path).unwrap_or(&commit);
            let mut files = inner.snapshot(inner.resolve("HEAD").await.as_deref()).await?.commit;
            // A commit has moved the submodule on, and `git submodule update` has not been run since.
            if let Some(&bumped) = committed.get(path).filter(|&&bumped| bumped != commit && bumped != before)
                && (commit == before
                    || inner.resolve(bumped).await.is_none()
                    || inner.is_ancestor(commit, bumped).await)
            {
                let Some(updated) = inner.as_if_updated(commit, &files, bumped).await? else {
                    let link = Entry { path: path.into(), mode: "160000".to_owned(), id: bumped.to_owned() };
                    unseen.add("", [vec![], vec![link]]);
                    continue;
                };
                files = updated;
            }
            let sides = inner.changes_between(before, &files).await?;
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

    /// The commit `bumped` with the edits that lead from `checked_out` to `files`. `None` if it has not been fetched.
    async fn as_if_updated(&self, checked_out: &str, files: &str, bumped: &str) -> Result<Option<String>> {
        if self.resolve(bumped).await.is_none() {
            return Ok(None);
        }
        let merged = self.replay(checked_out, files, bumped).await?;
        self.commit(&merged.tree, &[bumped], "Uncommitted changes").await.map(Some)
    }

    /// Every kind of change from a commit to a snapshot; where this repository lacks that commit, all of its files.
    async fn changes_between(&self, commit: &str, now: &str) -> Result<[Vec<Entry>; 2]> {
        let base = match self.resolve(commit).await {
            Some(base) => base,
            None => self.empty_tree().await?,
        };
        let mut all = Unseen([self.entries(now, &base).await?, self.entries(&base, now).await?]);
        all.add("", Box::pin(self.unseen(&base, now)).await?.0);
        Ok(all.0)
    }
}
