//! Where agents change code: worktrees in the run's folder, the project's tests, and handing the work over.

mod agent_worktree;
mod base_rules;
mod commit_changes;
mod delivery;
mod detect_tests;
mod files;
mod ignored_rules;
mod removal;
mod testing;
mod turn;

use std::cell::RefCell;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

pub use agent_worktree::AgentWorktree;
pub use delivery::{APPLY, Delivery, FinishedWork};
pub use files::{is_among, is_test_path, name_of};
pub use removal::clear;
pub use turn::Job;

use crate::engine::Run;
use crate::git::{Entry, Repo, Worktree};
use crate::model::{Context, ProjectCommands, Resource, Result, RunState};

/// How many times failing tests go back to the agent.
pub const MAX_REPAIRS: u32 = 2;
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

pub struct Worktrees<'a> {
    pub run: &'a Run,
    pub start: Start,
    pub project_commands: ProjectCommands,
    /// Where there is no test command, tests that the agents bring are run.
    pub runs_new_tests: bool,
    /// The command for those. It stays, so that deleting them again is no pass.
    new_tests: RefCell<Option<String>>,
    /// The code is a fork's, so its worktrees get none of the user's own files.
    pub is_fork: bool,
    /// Held by whoever has the tests' worktree.
    testing: Mutex<()>,
}

impl<'a> Worktrees<'a> {
    /// Begins from what the user sees, in a repository or not.
    pub async fn open(run: &'a Run, project_commands: ProjectCommands) -> Result<Self> {
        let here = async { Start::here(run, Repo::find(&run.spec().dir, run.spec().created).await?).await };
        Self::at(run, project_commands, here).await
    }

    pub async fn at(
        run: &'a Run,
        project_commands: ProjectCommands,
        start: impl Future<Output = Result<Start>>,
    ) -> Result<Self> {
        let repository = |start: &Start| Some(Resource::Repository(start.name.clone()));
        let start = run.effect_with_resource(Start::KEY, start, repository).await?;
        let project_commands = ProjectCommands {
            test: project_commands.test.filter(|command| !command.trim().is_empty()),
            ..project_commands
        };
        Ok(Self {
            run,
            start,
            project_commands,
            runs_new_tests: true,
            new_tests: RefCell::default(),
            is_fork: false,
            testing: Mutex::default(),
        })
    }

    pub fn repo(&self) -> &Repo {
        &self.start.repo
    }

    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        // Agents compare the paths that they are given with real ones.
        let own = self.run.folder().canonicalize().cannot("find the run's folder")?;
        Ok(own.join(TREES).join(name))
    }

    /// A worktree with a commit's files for reviewers to read.
    pub async fn review_worktree(&self, commit: &str) -> Result<Worktree> {
        // Links are plain files there, so even the user's own linked rules need replacing.
        let (checked_out, _) = self.with_trusted_rules(commit, self.start.trusted.as_deref().unwrap_or(commit)).await?;
        let checkout = Worktree::open(self.repo(), &self.folder("review")?, &checked_out).await?;
        checkout.reset_without_links(&checked_out).await?;
        self.copy_ignored_rules(&checkout.dir).await?;
        Ok(checkout)
    }

    pub async fn remove_scratch_worktrees(&self) {
        let found = SCRATCH_TREES.into_iter().filter_map(|name| Worktree::find(&self.folder(name).ok()?));
        for worktree in found {
            if let Err(error) = worktree.remove().await {
                self.run.warn(error.message);
            }
        }
    }

    /// A commit with the agent configuration of `trusted` in place of its own, and the paths that differ.
    async fn with_trusted_rules(&self, commit: &str, trusted: &str) -> Result<(String, Vec<String>)> {
        let entries = base_rules::replacements(self.repo(), commit, trusted).await?;
        if entries.is_empty() {
            return Ok((commit.to_owned(), vec![]));
        }
        let checked_out = self.repo().amend(commit, &entries, "Use the base's agent configuration").await?;
        Ok((checked_out, entries.iter().map(Entry::name).collect()))
    }
}
