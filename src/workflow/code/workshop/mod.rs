//! Where agents change code: worktrees in the run's folder, the project's tests, and handing the work over.

mod bench;
mod clearing;
mod delivery;
mod files;

use std::cell::RefCell;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use bench::{Bench, Job};
pub use clearing::clear;
pub use delivery::{APPLY, Delivery, Offer};
pub use files::{is_generated, is_test_path, test_flags};

use crate::engine::Run;
use crate::git::{Repo, Worktree};
use crate::model::{Chores, Context, Execution, Result, RunState, Steer};

/// The folder, within a run's, that holds its worktrees.
const TREES: &str = "trees";
/// The worktrees that hold nobody's work.
const SCRATCH_TREES: [&str; 3] = ["review", "check", "whole"];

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
}

impl<'a> Workshop<'a> {
    /// Begins from what the user sees, in a repository or not.
    pub async fn open(run: &'a Run, chores: Chores) -> Result<Self> {
        let here = async { Start::here(run, Repo::find(&run.spec().dir, run.spec().created).await?).await };
        Self::at(run, chores, here).await
    }

    pub async fn at(run: &'a Run, chores: Chores, start: impl Future<Output = Result<Start>>) -> Result<Self> {
        Ok(Self { run, start: run.effect(Start::KEY, start).await?, chores, steering: RefCell::default() })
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

    /// Runs a script in a worktree of its own, as fresh as the commit.
    pub async fn check(&self, key: &str, title: &str, script: &str, commit: &str) -> Result<Execution> {
        let dir = self.folder("check")?;
        if !self.run.state().executions.contains_key(key) {
            self.furnish(&dir, commit).await?;
            self.set_up(key, &dir).await?;
        }
        self.run.execute(key, title, script, &dir, self.chores.timeout).await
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
