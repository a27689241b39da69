//! A worktree in which an agent works.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::preparation::Installs;
use super::{Worktrees, refs_of};
use crate::dependencies;
use crate::engine::Place;
use crate::git::{Entry, Links, Worktree};
use crate::model::{Access, Context, Ending, Error, Resource, Result, text};
use crate::view_model::OpenTurn;

pub struct AgentWorktree {
    pub root: PathBuf,
    /// All the work so far.
    pub commit: String,
    /// The commit that it was made at. The set-up has to work there, and an agent may break it later.
    first_commit: String,
    /// The paths that magui put there, which are never committed.
    copied_paths: HashSet<String>,
}

impl AgentWorktree {
    fn new(root: PathBuf, commit: &str) -> Self {
        Self { root, commit: commit.to_owned(), first_commit: commit.to_owned(), copied_paths: HashSet::new() }
    }

    pub(super) fn is_copied(&self, entry: &Entry) -> bool {
        self.copied_paths.contains(&entry.name())
    }

    /// `before` is the capture from the start of the turn.
    pub(super) fn in_turn(&self, before: &str) -> OpenTurn {
        OpenTurn::InWorktree {
            root: self.root.clone(),
            commit: self.commit.clone(),
            before: before.to_owned(),
            copied_paths: self.copied_paths.clone(),
        }
    }
}

/// What is left of a worktree's other files when it gets a commit's.
#[derive(Clone, Copy)]
pub(super) enum Keep {
    IgnoredFiles,
    /// Only the copies of dependencies, which are then put back as they were.
    Dependencies,
}

/// A file that is there while a worktree has its dependencies, and has had its set-up.
pub(super) fn ready_marker(root: &Path) -> PathBuf {
    root.with_added_extension("ready")
}

impl Worktrees<'_> {
    /// A worktree at a commit, ready to run.
    pub async fn add_worktree(&self, name: &str, commit: &str) -> Result<AgentWorktree> {
        let mut agent_worktree = AgentWorktree::new(self.folder(name)?, commit);
        self.move_to(&format!("bench/{name}"), &mut agent_worktree, commit).await?;
        Ok(agent_worktree)
    }

    /// The worktree in which an agent worked for an earlier result, at a commit. It is made again if it is gone.
    pub async fn reopen_worktree(&self, key: &str, name: &str, commit: &str) -> Result<AgentWorktree> {
        let mut agent_worktree = AgentWorktree::new(self.folder(name)?, &self.start.base);
        self.move_to(key, &mut agent_worktree, commit).await?;
        Ok(agent_worktree)
    }

    pub async fn move_to(&self, key: &str, agent_worktree: &mut AgentWorktree, commit: &str) -> Result<()> {
        let is_replayed = self.run.state().effects.contains_key(key);
        let checking_out = async {
            self.protect(commit).await?;
            self.check_out(&agent_worktree.root, commit, Keep::IgnoredFiles).await
        };
        let copied = |paths: &Vec<String>| Some(Resource::CopiedFiles(paths.clone()));
        let copied_paths = self.run.effect_with_resource(key, checking_out, copied).await?;
        agent_worktree.copied_paths = copied_paths.into_iter().collect();
        commit.clone_into(&mut agent_worktree.commit);
        if is_replayed { Ok(()) } else { self.make_ready(agent_worktree).await }
    }

    /// Keeps git from collecting a commit while the run may need it.
    pub async fn protect(&self, commit: &str) -> Result<()> {
        if self.start.head.as_deref() == Some(commit) {
            return Ok(());
        }
        let _turn = self.naming.lock().await;
        self.repo().name(&format!("{}/turns/{commit:.12}", refs_of(&self.run.spec().id)), commit).await
    }

    /// Gives a worktree its files and dependencies, unless it has them.
    pub(super) async fn make_ready(&self, agent_worktree: &AgentWorktree) -> Result<()> {
        let AgentWorktree { root, commit, first_commit, .. } = agent_worktree;
        self.worktree(agent_worktree).await?;
        if ready_marker(root).exists() {
            return Ok(());
        }
        let test = self.project_commands.test.as_deref().unwrap_or_default();
        // Nobody has agreed to run a fork's code here.
        let installs = if self.is_fork { Installs::Skip } else { Installs::For(test) };
        match self.prepare(root, commit, installs).await? {
            Some(failed) if failed.ending == Ending::Stopped => return Ok(()),
            // The user is there to mend it, with the agent if they like.
            Some(failed) if self.run.state().free_panes => {
                let command = text::one_line(&failed.command, 60);
                self.run.warn(format!("A worktree is not fully set up: `{command}` {}.", failed.verdict()));
            }
            Some(failed) if self.project_commands.setup.is_some() && commit == first_commit => {
                self.require_runnable_tests().await?;
                if !self.is_failing_setup_accepted() {
                    let last = text::one_line(failed.output.lines().last().unwrap_or("it printed nothing"), 300);
                    let error = format!("the set-up command `{}` {}: {last}", failed.command, failed.verdict());
                    let hint = format!("fix the cause, then run `magui resume {}`", self.run.spec().id);
                    return Err(Error::failed(error).hint(hint));
                }
            }
            Some(_) | None => {}
        }
        fs::write(ready_marker(root), "").cannot(format_args!("write beside {}", root.display()))
    }

    /// The worktree's copy of the user's working folder.
    pub fn place(&self, agent_worktree: &AgentWorktree, access: Access) -> Place {
        Place { dir: self.within(&agent_worktree.root), access }
    }

    /// It is made again if it has been deleted.
    pub(super) async fn worktree(&self, agent_worktree: &AgentWorktree) -> Result<Worktree> {
        if Worktree::find(self.repo(), &agent_worktree.root).is_none() {
            self.check_out(&agent_worktree.root, &agent_worktree.commit, Keep::IgnoredFiles).await?;
        }
        Worktree::open(self.repo(), &agent_worktree.root, &agent_worktree.commit).await
    }

    /// Gives a worktree a commit's files and the user's copied ones. Returns the paths that are not the commit's.
    pub(super) async fn check_out(&self, root: &Path, commit: &str, keep: Keep) -> Result<Vec<String>> {
        let (checked_out, mut copied_paths) = match &self.start.trusted {
            Some(trusted) => self.with_trusted_rules(commit, trusted).await?,
            None => (commit.to_owned(), vec![]),
        };
        self.run.clear_sandbox(root).await;
        let _ = fs::remove_file(ready_marker(root));
        let worktree = Worktree::open(self.repo(), root, &checked_out).await?;
        match keep {
            Keep::IgnoredFiles => worktree.reset(&checked_out, Links::AsLinks).await?,
            Keep::Dependencies => worktree.reset_fully(&checked_out, dependencies::copied_into(root)).await?,
        }
        worktree.show_changes(self.start.before_change(), &checked_out, Links::AsLinks).await?;
        for path in self.repo().copy_submodules(&checked_out, root).await? {
            self.run.warn(format!("The submodule {path} is empty in the worktrees, since your copy lacks its commit."));
        }
        if self.start.trusted.is_none() {
            fs::create_dir_all(root.join(&self.repo().prefix)).cannot("make the working folder in a worktree")?;
        }
        copied_paths.extend(self.copy_named_files(root).await?);
        copied_paths.extend(self.copy_ignored_rules(root).await?);
        Ok(copied_paths)
    }

    pub(super) fn within(&self, root: &Path) -> PathBuf {
        let dir = root.join(&self.repo().prefix);
        // A replay asks before a worktree that is gone has been made again.
        if !root.exists() && self.start.trusted.is_none() {
            return dir.components().collect();
        }
        let dir = dir.canonicalize().ok();
        dir.filter(|dir| dir.starts_with(root) && dir.is_dir()).unwrap_or_else(|| root.to_owned())
    }
}
