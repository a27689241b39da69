//! A worktree in which an agent works, and all that it takes to make one usable.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::{Worktrees, ignored_rules};
use crate::blocking::unblock;
use crate::engine::Place;
use crate::git::{Entry, Worktree};
use crate::model::{Access, Context, Ending, Error, Execution, Resource, Result, text};

pub struct AgentWorktree {
    pub root: PathBuf,
    /// All the work so far.
    pub commit: String,
    /// The paths that magui put there, which are never committed.
    copied_paths: HashSet<String>,
}

impl AgentWorktree {
    pub(super) fn is_copied(&self, entry: &Entry) -> bool {
        self.copied_paths.contains(&entry.name())
    }
}

impl Worktrees<'_> {
    /// A worktree at a commit, with the files copied and the set-up run.
    pub async fn add_worktree(&self, name: &str, commit: &str) -> Result<AgentWorktree> {
        let root = self.folder(name)?;
        let copied_paths = self.check_out_once(&format!("bench/{name}"), &root, commit).await?;
        self.set_up(&format!("{name}/{commit}"), &root).await?;
        Ok(AgentWorktree { root, commit: commit.to_owned(), copied_paths })
    }

    pub async fn move_to(&self, key: &str, agent_worktree: &mut AgentWorktree, commit: &str) -> Result<()> {
        agent_worktree.copied_paths = self.check_out_once(key, &agent_worktree.root, commit).await?;
        commit.clone_into(&mut agent_worktree.commit);
        self.set_up_again(key, &agent_worktree.root).await.map(drop)
    }

    async fn check_out_once(&self, key: &str, root: &Path, commit: &str) -> Result<HashSet<String>> {
        let copied = |paths: &Vec<String>| Some(Resource::CopiedFiles(paths.clone()));
        let paths = self.run.effect_with_resource(key, self.check_out(root, commit), copied).await?;
        Ok(paths.into_iter().collect())
    }

    /// Returns the set-up's run if it failed: an agent may have broken it.
    pub(super) async fn set_up_again(&self, key: &str, root: &Path) -> Result<Option<Execution>> {
        let Some(command) = &self.project_commands.setup else { return Ok(None) };
        let execution = self
            .run
            .execute(&format!("setup/{key}"), "Set-up", command, &self.within(root), self.project_commands.timeout)
            .await?;
        Ok(Some(execution).filter(|execution| !execution.passed()))
    }

    /// The worktree's copy of the user's working folder.
    pub fn place(&self, agent_worktree: &AgentWorktree, access: Access) -> Place {
        Place { dir: self.within(&agent_worktree.root), access }
    }

    /// It is made again if someone has deleted it.
    pub(super) async fn worktree(&self, agent_worktree: &AgentWorktree) -> Result<Worktree> {
        if Worktree::find(&agent_worktree.root).is_none() {
            self.check_out(&agent_worktree.root, &agent_worktree.commit).await?;
        }
        Worktree::open(self.repo(), &agent_worktree.root, &agent_worktree.commit).await
    }

    /// Gives a worktree a commit's files and the user's copied ones. Returns the paths that are not the commit's.
    pub(super) async fn check_out(&self, root: &Path, commit: &str) -> Result<Vec<String>> {
        let (checked_out, mut copied_paths) = match &self.start.trusted {
            Some(trusted) => self.with_trusted_rules(commit, trusted).await?,
            None => (commit.to_owned(), vec![]),
        };
        let worktree = Worktree::open(self.repo(), root, &checked_out).await?;
        worktree.reset(&checked_out).await?;
        for path in self.repo().copy_submodules(&checked_out, root).await? {
            self.run.warn(format!("The submodule {path} is empty in the worktrees, since your copy lacks its commit."));
        }
        if self.start.trusted.is_none() {
            fs::create_dir_all(root.join(&self.repo().prefix)).cannot("make the working folder in a worktree")?;
        }
        for (top, name) in
            self.repo().top.iter().flat_map(|top| self.project_commands.copy.iter().map(move |name| (top, name)))
        {
            if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                return Err(Error::usage(format!("`copy` names {name}, which is outside the project"))
                    .hint("give paths from the project's top"));
            }
            if !top.join(name).exists() {
                self.run.warn(format!("`copy` names {name}, which is not in {}.", top.display()));
            }
            let top = top.clone();
            let name = name.clone();
            let root = root.to_owned();
            copied_paths.extend(unblock(move || copy_tree(&top, &name, &root)).await?);
        }
        copied_paths.extend(self.copy_ignored_rules(root).await?);
        Ok(copied_paths)
    }

    /// Gives a worktree the user's rule files that git ignores, such as CLAUDE.local.md. Returns their paths.
    pub(super) async fn copy_ignored_rules(&self, root: &Path) -> Result<Vec<String>> {
        let Some(top) = &self.repo().top else { return Ok(vec![]) };
        if self.is_fork {
            return Ok(vec![]);
        }
        let ignored = self.repo().ignored().await?;
        let top = top.clone();
        let root = root.to_owned();
        unblock(move || copy_files(&top, ignored_rules::find(&top, ignored), &root)).await
    }

    async fn set_up(&self, key: &str, root: &Path) -> Result<()> {
        let Some(command) = &self.project_commands.setup else { return Ok(()) };
        let is_failure = |execution: &Execution| !execution.passed() && execution.ending != Ending::Stopped;
        // One that failed is tried again by a resume.
        let key = (1..)
            .map(|attempt| format!("setup/{key}/{attempt}"))
            .find(|key| !self.run.state().executions.get(key).is_some_and(is_failure));
        let execution = self
            .run
            .execute(&key.unwrap_or_default(), "Set-up", command, &self.within(root), self.project_commands.timeout)
            .await?;
        if is_failure(&execution) {
            let last = text::one_line(execution.output.lines().last().unwrap_or("it printed nothing"), 300);
            let error = Error::failed(format!("the set-up command `{command}` {}: {last}", execution.verdict()));
            return Err(error.hint(format!("mend the cause, then run `magui resume {}`", self.run.spec().id)));
        }
        Ok(())
    }

    pub(super) fn within(&self, root: &Path) -> PathBuf {
        let dir = root.join(&self.repo().prefix).canonicalize().ok();
        dir.filter(|dir| dir.starts_with(root) && dir.is_dir()).unwrap_or_else(|| root.to_owned())
    }
}

/// Copies the files at or below `name`, and returns the paths of those that were new.
fn copy_tree(top: &Path, name: &str, root: &Path) -> Result<Vec<String>> {
    let walk = ignore::WalkBuilder::new(top.join(name)).standard_filters(false).build();
    let files = walk.flatten().filter(|entry| entry.path().is_file());
    let paths = files.map(|file| file.path().strip_prefix(top).unwrap_or(file.path()).components().collect());
    copy_files(top, paths, root)
}

fn copy_files(top: &Path, paths: impl IntoIterator<Item = PathBuf>, root: &Path) -> Result<Vec<String>> {
    let mut copied = vec![];
    for path in paths {
        let name = path.to_string_lossy().into_owned();
        if copy_new(&top.join(&path), root, &path).cannot(format_args!("copy {name} into a worktree"))? {
            copied.push(name);
        }
    }
    Ok(copied)
}

/// Returns false, and copies nothing, where the commit has a file there or a link on the way.
fn copy_new(from: &Path, root: &Path, path: &Path) -> std::io::Result<bool> {
    let to = root.join(path);
    if path.ancestors().any(|part| root.join(part).is_symlink()) || to.exists() {
        return Ok(false);
    }
    fs::create_dir_all(to.parent().unwrap_or(root))?;
    fs::copy(from, to).map(|_| true)
}
