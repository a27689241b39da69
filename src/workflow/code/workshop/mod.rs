//! Where agents change code: worktrees in the run's folder, the project's tests, and handing the work over.

mod bench;
mod clearing;
mod delivery;
mod files;
mod turn;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

pub use bench::Bench;
pub use clearing::clear;
pub use delivery::{APPLY, Delivery, Offer};
pub use files::{is_generated, is_test_path};
pub use turn::Job;

use crate::engine::Run;
use crate::git::{Diff, FileDiff, Repo, Worktree};
use crate::model::{Chores, Context, Execution, Result, RunState, Steer};

/// The folder, within a run's, that holds its worktrees.
const TREES: &str = "trees";
/// The worktrees that hold nobody's work.
const SCRATCH_TREES: [&str; 2] = ["review", "test"];

/// What a run works on. It is the run's first effect, so `magui apply` and `rm` can find it.
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub repo: Repo,
    /// The user's own last commit.
    pub head: Option<String>,
    /// The commit that work begins from. It has the user's uncommitted changes.
    pub base: String,
    /// For a pull request, the commit whose agent configuration stands in for its own.
    pub trusted: Option<String>,
    /// What the scorecard calls the repository.
    pub name: String,
}

impl Start {
    const KEY: &str = "start";

    pub fn of(state: &RunState) -> Option<Self> {
        Self::deserialize(state.effects.get(Self::KEY)?).ok()
    }

    /// From what the user sees in the working folder.
    pub async fn here(run: &Run, repo: Option<Repo>) -> Result<Self> {
        let spec = run.spec();
        let repo = match repo {
            Some(repo) => repo,
            None => Repo::private(run.folder(), Some(&spec.dir), spec.created).await?,
        };
        let head = repo.resolve("HEAD").await;
        let name = repo.top.as_ref().unwrap_or(&spec.dir).display().to_string();
        Ok(Self { base: repo.snapshot(head.as_deref()).await?, repo, head, trusted: None, name })
    }
}

pub struct Workshop<'a> {
    pub run: &'a Run,
    pub start: Start,
    pub chores: Chores,
    steering: RefCell<IndexMap<String, Vec<Steer>>>,
    /// Held by whoever has the tests' worktree.
    testing: Mutex<()>,
}

impl<'a> Workshop<'a> {
    /// Begins from what the user sees, in a repository or not.
    pub async fn open(run: &'a Run, chores: Chores) -> Result<Self> {
        let here = async { Start::here(run, Repo::find(&run.spec().dir, run.spec().created).await?).await };
        Self::at(run, chores, here).await
    }

    pub async fn at(run: &'a Run, chores: Chores, start: impl Future<Output = Result<Start>>) -> Result<Self> {
        let (start, steering, testing) = (run.effect(Start::KEY, start).await?, Default::default(), Default::default());
        let chores = Chores { test: chores.test.filter(|command| !command.trim().is_empty()), ..chores };
        Ok(Self { run, start, chores, steering, testing })
    }

    pub fn repo(&self) -> &Repo {
        &self.start.repo
    }

    /// Where no test command was given, takes the one that the project's files suggest.
    pub async fn with_usual_tests(mut self) -> Result<Self> {
        if self.chores.test.is_none() {
            let usual = async { Ok(files::usual_test(self.repo(), &self.start.base).await) };
            self.chores.test = self.run.effect("test-command", usual).await?;
        }
        Ok(self)
    }

    /// Makes the tests' pane now, if there will be any, so that the panes do not move later.
    pub fn reserve_tests(&self) {
        if self.chores.test.is_some() {
            self.run.reserve_tests();
        }
    }

    /// All that the user has told a seat up to a step. It holds for the rest of the run.
    pub fn guidance(&self, key: &str, seat: &str) -> Vec<String> {
        self.take_steering(key);
        let steering = self.steering.borrow();
        let meant = steering.values().flatten().filter(|steer| steer.to.as_ref().is_none_or(|to| to == seat));
        meant.map(|steer| steer.text.clone()).collect()
    }

    /// The steering that is new at a step.
    pub fn take_steering(&self, key: &str) -> Vec<Steer> {
        self.steering.borrow_mut().entry(key.to_owned()).or_insert_with(|| self.run.steering(key)).clone()
    }

    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        // Agents compare the paths that they are given with real ones.
        let own = self.run.folder().canonicalize().cannot("find the run's folder")?;
        Ok(own.join(TREES).join(name))
    }

    /// A worktree with a commit's files for reviewers to read.
    pub async fn reading_room(&self, commit: &str) -> Result<Worktree> {
        let (shielded, _) = self.shield(commit).await?;
        let room = Worktree::open(self.repo(), &self.folder("review")?, &shielded).await?;
        room.reset_inert(&shielded).await.map(|()| room)
    }

    /// `None` if there is no test command.
    pub async fn test(&self, key: &str, title: &str, commit: &str) -> Result<Option<Execution>> {
        let Some(command) = &self.chores.test else { return Ok(None) };
        self.try_on(commit, key, title, command, |root| self.within(root)).await.map(Some)
    }

    pub async fn check(&self, key: &str, title: &str, script: &str, commit: &str) -> Result<Execution> {
        self.try_on(commit, key, title, script, Path::to_owned).await
    }

    /// In a worktree that no agent has been in, so that only what is committed can make it pass. If the set-up
    /// fails there, that is what is returned.
    async fn try_on(
        &self,
        commit: &str,
        key: &str,
        title: &str,
        command: &str,
        dir: impl Fn(&Path) -> PathBuf,
    ) -> Result<Execution> {
        let (root, _turn) = (self.folder("test")?, self.testing.lock().await);
        let has_run = self.run.state().executions.contains_key(key);
        if !has_run {
            self.furnish(&root, commit).await?;
            // One that passed before a crash has just lost what it made.
            let mut attempts = (1..).map(|attempt| format!("{key}/{attempt}"));
            let is_spent =
                |key: &String| self.run.state().executions.get(&format!("setup/{key}")).is_some_and(Execution::passed);
            if let Some(failed) =
                self.set_up_again(&attempts.find(|key| !is_spent(key)).unwrap_or_default(), &root).await?
            {
                return Ok(failed);
            }
        }
        self.run.execute(key, title, command, &dir(&root), self.chores.timeout).await
    }

    /// The files that were there, say how the tests go, and have been changed: that is one way to make them pass.
    pub fn edited_tests<'d>(&self, diff: &'d Diff) -> impl Iterator<Item = &'d FileDiff> {
        diff.0.iter().filter(|file| files::is_old_test(file, self.chores.test.as_deref().unwrap_or_default()))
    }

    pub fn test_flags(&self, diff: &Diff) -> Vec<String> {
        let flag =
            |file: &FileDiff| format!("tests {}: {}", file.change, file.renamed_from.as_ref().unwrap_or(&file.path));
        self.edited_tests(diff).map(flag).collect()
    }

    pub fn tidy_up(&self) {
        let found = SCRATCH_TREES.into_iter().filter_map(|name| Worktree::find(&self.folder(name).ok()?));
        found.filter_map(|worktree| worktree.remove().err()).for_each(|error| self.run.warn(error.message));
    }

    /// A pull request's commit with the trusted agent configuration in place of its own, and the paths that differ.
    async fn shield(&self, commit: &str) -> Result<(String, Vec<String>)> {
        let mut entries = match &self.start.trusted {
            Some(trusted) => self.repo().entries(commit, trusted).await?,
            None => vec![],
        };
        entries.retain(|entry| files::configures_agents(&String::from_utf8_lossy(&entry.path)));
        if entries.is_empty() {
            return Ok((commit.to_owned(), vec![]));
        }
        let tree = self.repo().overlay(commit, &entries).await?;
        let paths = entries.iter().map(|entry| String::from_utf8_lossy(&entry.path).into_owned()).collect();
        Ok((self.repo().commit(&tree, &[commit], "Use the base's agent configuration").await?, paths))
    }
}
