//! Where agents change code: worktrees in the run's folder, the project's tests, and handing the work over.

mod agent_worktree;
mod applying;
mod base_rules;
mod baseline;
mod commit_changes;
mod commit_style;
mod copied_files;
mod delivery;
mod detect_tests;
mod facts;
mod files;
mod flaky_tests;
mod hooks;
mod ignored_rules;
mod kept_work;
mod pane_work;
mod preparation;
mod removal;
mod steers;
mod test_changes;
mod test_files;
mod testing;
mod turn;
mod user_commits;
mod user_edits;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OnceCell};

pub use agent_worktree::AgentWorktree;
pub use commit_changes::some_of;
pub use commit_style::CommitStyle;
pub use delivery::{Delivery, FinishedWork, branch_of, own_branch_of};
pub use files::{is_among, is_test_path, name_of};
pub use hooks::{HookInput, refusal};
pub use kept_work::{EarlierResult, KeptWork};
pub use removal::{clean_up, clear};
pub use steers::{edit_steps, unheard_steers};
pub use test_changes::{Steers, TestChanges, TestChangesFlag, rust_tests};
pub use test_files::{is_runner_file, is_test_file};
pub use turn::{EndedTurn, Job};
pub use user_commits::{NewCommit, Push, edited_message};

use self::baseline::Baseline;
use self::testing::TestWorktrees;
use super::ship::Shipping;
use crate::dependencies::Dependencies;
use crate::engine::Run;
use crate::git::{Entry, LeftOut, LeftOutReason, Links, Repo, Snapshot, Worktree};
use crate::model::{Context, Execution, ProjectCommands, Resource, Result, RunState};

/// How many times failing tests go back to the agent.
pub const MAX_REPAIRS: u32 = 2;
/// The folder, within a run's, that holds its worktrees.
const TREES: &str = "trees";
const REVIEW_WORKTREE: &str = "review";
/// How the names of the tests' worktrees start.
const TEST_WORKTREE: &str = "test";

/// Whether a worktree holds nobody's work.
fn is_scratch(root: &Path) -> bool {
    root.file_name().is_some_and(|name| name == REVIEW_WORKTREE || name.to_string_lossy().starts_with(TEST_WORKTREE))
}

/// The folder of refs that keep a run's commits from being collected.
pub fn refs_of(run: &str) -> String {
    format!("refs/magui-runs/{run}")
}

/// What a run works on. It is the run's first effect, so `magui apply` and `rm` can find it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    pub repo: Repo,
    /// The user's own last commit.
    pub head: Option<String>,
    /// The branch that the user was on.
    #[serde(default)]
    pub branch: Option<String>,
    /// The commit that work begins from. It has the user's uncommitted changes.
    pub base: String,
    /// For a pull request, the commit whose agent configuration stands in for its own.
    pub trusted: Option<String>,
    /// For a pull request, the latest commit of its base branch.
    #[serde(default)]
    pub base_tip: Option<String>,
    /// What the scorecard calls the repository.
    pub name: String,
    /// The user's untracked files that `base` lacks.
    #[serde(default)]
    pub left_out: Vec<LeftOut>,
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
        let (head, branch) = tokio::join!(repo.resolve("HEAD"), repo.current_branch());
        let name = repo.top.as_ref().unwrap_or(&spec.dir).display().to_string();
        let Snapshot { commit, left_out } = repo.snapshot(head.as_deref()).await?;
        Ok(Self { base: commit, repo, head, branch, trusted: None, base_tip: None, name, left_out })
    }

    /// The commit without the user's uncommitted changes, or without the pull request.
    fn before_change(&self) -> &str {
        self.trusted.as_ref().or(self.head.as_ref()).unwrap_or(&self.base)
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
    /// The user gave the test command or has agreed to it, so it may run where there is no sandbox.
    pub are_tests_approved: bool,
    /// The code is a fork's, so its worktrees get none of the user's own files.
    pub is_fork: bool,
    /// The user's git hooks are not run.
    pub skips_hooks: bool,
    pub shipping: Shipping,
    /// `--allow-test-changes` was given.
    allows_test_changes: bool,
    test_worktrees: TestWorktrees,
    /// The latest run of the tests, for each tree and command.
    test_runs: RefCell<HashMap<(String, String), Execution>>,
    /// Held while a ref is written, since two writers of one ref would fail.
    naming: Mutex<()>,
    dependencies: OnceCell<Dependencies>,
    ignored_rules: OnceCell<BTreeSet<PathBuf>>,
    baseline: OnceCell<Baseline>,
    /// The tests can run, or the user has said to go on without.
    may_build: OnceCell<Result<()>>,
}

impl<'a> Worktrees<'a> {
    /// Begins from what the user sees, in a repository or not.
    pub async fn open(run: &'a Run, project_commands: ProjectCommands) -> Result<Self> {
        let here = async { Start::here(run, Repo::find(&run.spec().dir, run.spec().created).await?).await };
        let worktrees = Self::at(run, project_commands, here).await?;
        worktrees.warn_of_left_out_files();
        Ok(worktrees)
    }

    /// Nobody expects a file such as .env in a worktree, but they may miss these.
    fn warn_of_left_out_files(&self) {
        for reason in [LeftOutReason::Large, LeftOutReason::HoldsSecret] {
            let left_out = self.start.left_out.iter().filter(|file| file.reason == reason);
            let mut paths: Vec<String> = left_out.map(|file| file.path.clone()).collect();
            paths.retain(|path| !self.project_commands.copy.iter().any(|name| Path::new(path).starts_with(name)));
            if !paths.is_empty() {
                self.run.warn(format!(
                    "Not in the worktrees ({}): {}. `git add` or the `copy` setting brings a file in.",
                    reason.in_words(),
                    some_of(&paths)
                ));
            }
        }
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
            are_tests_approved: project_commands.test.is_some(),
            project_commands,
            runs_new_tests: true,
            new_tests: RefCell::default(),
            is_fork: false,
            skips_hooks: false,
            shipping: Shipping::default(),
            allows_test_changes: false,
            test_worktrees: TestWorktrees::new(),
            test_runs: RefCell::default(),
            naming: Mutex::default(),
            dependencies: OnceCell::new(),
            ignored_rules: OnceCell::new(),
            baseline: OnceCell::new(),
            may_build: OnceCell::new(),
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
        let root = self.folder(REVIEW_WORKTREE)?;
        let is_new = Worktree::find(self.repo(), &root).is_none();
        let worktree = Worktree::open(self.repo(), &root, &checked_out).await?;
        if is_new {
            self.take_test_files(&worktree).await?;
        }
        worktree.reset(&checked_out, Links::AsFiles).await?;
        worktree.show_changes(self.start.before_change(), &checked_out, Links::AsFiles).await?;
        self.copy_ignored_rules(&root).await?;
        Ok(worktree)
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
