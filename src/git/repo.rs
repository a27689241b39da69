use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::command::{Git, copy_index, failure};
use super::{Diff, LeftOut};
use crate::blocking::unblock;
use crate::model::{Context, Error, Result};

const MAX_LOOSE_FILES: usize = 50_000;
const MAX_LOOSE_GIB: u64 = 2;

/// The user's repository; or, where they have none, one in the run's folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct Repo {
    pub git_dir: PathBuf,
    /// The top of the user's files, unless the repository only holds a pull request.
    pub top: Option<PathBuf>,
    /// The working folder, from the top.
    pub prefix: PathBuf,
    pub private: bool,
    /// The user has not told git who they are.
    anonymous: bool,
    /// The date of magui's own commits, so that making one again gives the same commit.
    pub(super) date: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signing {
    Never,
    /// It is signed if the user's own commits are.
    AsConfigured,
}

/// The user's files at one moment.
pub struct Snapshot {
    /// It is their last commit if they have changed nothing since.
    pub commit: String,
    pub left_out: Vec<LeftOut>,
}

impl Repo {
    /// The repository that tracks a folder.
    pub async fn find(dir: &Path, date: Timestamp) -> Result<Option<Self>> {
        let git = Git::at(dir);
        let asking = ["rev-parse", "--absolute-git-dir", "--show-toplevel"];
        let (found, ignored, anonymous) =
            tokio::join!(git.attempt(&asking, b""), git.run(&["check-ignore", "-q", "."]), is_anonymous(&git));
        let found = found?;
        let paths = if found.status.success() { String::from_utf8_lossy(&found.stdout) } else { Default::default() };
        let Some((git_dir, top)) = paths.trim_end_matches('\n').split_once('\n') else {
            return if String::from_utf8_lossy(&found.stderr).contains("not a git repository") {
                Ok(None)
            } else {
                Err(failure(&asking, &found))
            };
        };
        let prefix = dir.strip_prefix(top).unwrap_or("".as_ref()).to_owned();
        let is_tracked = ignored.is_err() || prefix.as_os_str().is_empty();
        Ok(is_tracked.then(|| Self {
            git_dir: git_dir.into(),
            top: Some(top.into()),
            prefix,
            private: false,
            anonymous,
            date,
        }))
    }

    pub async fn init(dir: &Path) -> Result<()> {
        Git::at(dir).run(&["init", "-q", "--template="]).await.map(drop)
    }

    /// Makes a repository in `store` for a folder that has none.
    pub async fn private(store: &Path, top: Option<&Path>, date: Timestamp) -> Result<Self> {
        if let Some(top) = top.map(Path::to_owned) {
            unblock(move || check_size(&top)).await?;
        }
        let git = Git::at(store);
        git.run(&["init", "-q", "--bare", "--template=", "repo.git"]).await?;
        let git_dir = store.join("repo.git");
        let top = top.map(Path::to_owned);
        Ok(Self { git_dir, top, prefix: PathBuf::new(), private: true, anonymous: is_anonymous(&git).await, date })
    }

    pub(super) fn git(&self) -> Git {
        let git = Git::at(self.top.as_ref().unwrap_or(&self.git_dir)).env("GIT_DIR", &self.git_dir);
        self.top.iter().fold(git, |git, top| git.env("GIT_WORK_TREE", top))
    }

    /// The commit that a name stands for.
    pub async fn resolve(&self, name: &str) -> Option<String> {
        self.git().run(&["rev-parse", "-q", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).await.ok()
    }

    /// The folder of the user's repository, which is the same from each of its linked worktrees.
    pub async fn main_folder(&self) -> Option<String> {
        if self.private {
            return None;
        }
        let common = self.git().run(&["rev-parse", "--path-format=absolute", "--git-common-dir"]).await.ok()?;
        Some(common.strip_suffix("/.git").unwrap_or(&common).to_owned())
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        self.git().run(&["rev-parse", &format!("{commit}^{{tree}}")]).await
    }

    pub async fn empty_tree(&self) -> Result<String> {
        self.git().run(&["mktree"]).await
    }

    pub async fn fork_point(&self, one: &str, other: &str) -> Result<String> {
        let none = |_| {
            Error::usage("the change and its base have no commit in common")
                .hint("in a shallow clone, run `git fetch --unshallow`")
        };
        self.git().run(&["merge-base", one, other]).await.map_err(none)
    }

    pub async fn messages(&self, from: &str, to: &str) -> Result<String> {
        self.git()
            .run(&["log", "--no-show-signature", "--max-count=50", "--format=%B", &format!("{from}..{to}"), "--"])
            .await
    }

    pub async fn diff(&self, from: &str, to: &str) -> Result<Diff> {
        self.git().diff(from, to).await
    }

    /// A file's text in a commit.
    pub async fn read(&self, commit: &str, path: &str) -> Option<String> {
        self.git().run(&["cat-file", "blob", &format!("{commit}:{path}")]).await.ok()
    }

    pub async fn names_in(&self, commit: &str, folder: &Path) -> Vec<String> {
        let listed = self.git().run(&["ls-tree", "--name-only", &format!("{commit}:{}", folder.display())]).await;
        listed.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// The paths of the files in a commit that have a name, below the working folder.
    pub async fn files_named(&self, commit: &str, name: &str) -> Vec<String> {
        let listed = self.git().paths(&["ls-tree", "-r", "-z", "--name-only", commit]).await.unwrap_or_default();
        let found = listed.iter().filter(|path| path.starts_with(&self.prefix) && path.ends_with(name));
        found.map(|path| path.to_string_lossy().into_owned()).collect()
    }

    /// What the user sees, as a commit on `parent`.
    pub async fn snapshot(&self, parent: Option<&str>) -> Result<Snapshot> {
        self.snapshot_with(parent, HashSet::new()).await
    }

    /// The untracked files in `wanted` are not left out, whatever they are.
    pub(super) async fn snapshot_with(&self, parent: Option<&str>, wanted: HashSet<PathBuf>) -> Result<Snapshot> {
        let (git, scratch) = self.with_own_index()?;
        copy_index(self.git_dir.join("index"), scratch.path().join("index")).await.cannot("copy git's index")?;
        let mut status = git.status().await?;
        let top = self.top.clone().unwrap_or_default();
        let limits_size = !self.private;
        let (paths, left_out) = unblock(move || {
            status.tracked.extend(status.new.extract_if(.., |path| wanted.contains(path)));
            let left_out = status.screen(&top, limits_size);
            ([status.tracked, status.new].concat(), left_out)
        })
        .await;
        let tree = git.stage(paths).await?;
        let commit = match parent {
            Some(parent) if self.tree_of(parent).await? == tree => parent.to_owned(),
            _ => self.commit(&tree, parent.as_slice(), "Uncommitted changes").await?,
        };
        Ok(Snapshot { commit, left_out })
    }

    pub(super) async fn is_sparse(&self) -> bool {
        self.git_dir.join("info/sparse-checkout").exists() && self.is_set("core.sparseCheckout").await
    }

    async fn is_set(&self, setting: &str) -> bool {
        self.git().run(&["config", "--type=bool", setting]).await.is_ok_and(|value| value == "true")
    }

    pub(super) async fn head_or_empty(&self) -> Result<String> {
        match self.resolve("HEAD").await {
            Some(head) => Ok(head),
            None => self.empty_tree().await,
        }
    }

    /// Keeps a commit from being collected, with no branch.
    pub async fn name(&self, reference: &str, commit: &str) -> Result<()> {
        self.git().run(&["update-ref", reference, commit]).await.map(drop)
    }

    /// Deletes the refs below a folder of them.
    pub async fn forget(&self, folder: &str) -> Result<()> {
        let deletions = self.git().bytes(&["for-each-ref", "--format=delete %(refname)", folder], b"").await?;
        self.git().bytes(&["update-ref", "--stdin"], &deletions).await.map(drop)
    }

    pub async fn is_ahead_of_a_branch(&self, commit: &str) -> bool {
        let behind = self.git().run(&["for-each-ref", "--count=1", "--no-contains", commit, "refs/heads"]).await;
        behind.is_ok_and(|branch| !branch.is_empty())
    }

    /// One of magui's own commits.
    pub async fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let date = format!("{} +0000", self.date.as_second());
        let git = self.git().env("GIT_AUTHOR_DATE", &date).env("GIT_COMMITTER_DATE", &date);
        self.commit_with(git, tree, parents, message, "--no-gpg-sign").await
    }

    /// A commit for the user, with the real time.
    pub async fn commit_now(&self, tree: &str, parents: &[&str], message: &str, signing: Signing) -> Result<String> {
        let signs = signing == Signing::AsConfigured && self.is_set("commit.gpgSign").await;
        self.commit_with(self.git(), tree, parents, message, if signs { "--gpg-sign" } else { "--no-gpg-sign" }).await
    }

    async fn commit_with(
        &self,
        mut git: Git,
        tree: &str,
        parents: &[&str],
        message: &str,
        signing: &str,
    ) -> Result<String> {
        if self.anonymous {
            git = git.set("user.name=magui").set("user.email=magui@localhost");
        }
        let args: Vec<&str> = ["commit-tree", signing, tree]
            .into_iter()
            .chain(parents.iter().flat_map(|parent| ["-p", parent]))
            .collect();
        let id = git.bytes(&args, format!("{}\n", message.trim_end()).as_bytes()).await?;
        Ok(String::from_utf8_lossy(&id).trim().to_owned())
    }

    /// Has a branch hold a commit, and returns its name: another, if this one holds something that would be lost.
    pub async fn keep(&self, wanted: &str, commit: &str) -> Result<String> {
        let git = self.git();
        let mut refusal = None;
        // git cannot have both `magui` and `magui/x`.
        let is_blocked = match wanted.split_once('/') {
            Some((folder, _)) => self.resolve(&format!("refs/heads/{folder}")).await.is_some(),
            None => false,
        };
        let wanted = if is_blocked { wanted.replace('/', "-") } else { wanted.to_owned() };
        let names = [wanted.clone()].into_iter().chain((2..100).map(|number| format!("{wanted}-{number}")));
        for name in names {
            match self.resolve(&format!("refs/heads/{name}")).await {
                Some(held) if git.run(&["merge-base", "--is-ancestor", commit, &held]).await.is_ok() => {
                    return Ok(name);
                }
                Some(held) if git.run(&["merge-base", "--is-ancestor", &held, commit]).await.is_err() => {}
                // It refuses to move a branch that is checked out.
                _ => match git.run(&["branch", "--force", "--no-track", &name, commit]).await {
                    Ok(_) => return Ok(name),
                    Err(error) => refusal = Some(error),
                },
            }
        }
        Err(refusal.unwrap_or_else(|| Error::failed(format!("every name like {wanted} is taken by another branch"))))
    }

    pub async fn has_branches(&self) -> bool {
        self.git().run(&["for-each-ref", "--count=1", "refs/heads"]).await.is_ok_and(|found| !found.is_empty())
    }

    pub(super) fn with_own_index(&self) -> Result<(Git, tempfile::TempDir)> {
        let scratch = tempfile::tempdir().cannot("make a temporary folder")?;
        Ok((self.git().env("GIT_INDEX_FILE", scratch.path().join("index")), scratch))
    }
}

async fn is_anonymous(git: &Git) -> bool {
    git.clone().set("user.useConfigOnly=true").run(&["var", "GIT_COMMITTER_IDENT"]).await.is_err()
}

/// Each worktree is a copy, so a home folder must not be taken for a project.
fn check_size(dir: &Path) -> Result<()> {
    let mut walk = ignore::WalkBuilder::new(dir);
    walk.hidden(false).require_git(false).filter_entry(|entry| {
        !["node_modules", ".venv", "target", ".git"].iter().any(|name| entry.file_name() == *name)
    });
    let mut bytes = 0;
    let too_much = walk.build().flatten().enumerate().any(|(count, entry)| {
        bytes += entry.metadata().map_or(0, |file| file.len());
        count > MAX_LOOSE_FILES || bytes > MAX_LOOSE_GIB << 30
    });
    let message = format!(
        "{} is not a git repository, and holds over {MAX_LOOSE_FILES} files or {MAX_LOOSE_GIB} GiB",
        dir.display()
    );
    if too_much {
        Err(Error::usage(message).hint("work in a smaller folder, or list what to leave out in a .gitignore"))
    } else {
        Ok(())
    }
}
