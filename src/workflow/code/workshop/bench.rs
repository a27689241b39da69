//! A worktree in which an agent works. What it did is read from git, never from its words.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::{Workshop, files};
use crate::engine::{Ask, Closed, Place};
use crate::git::Worktree;
use crate::model::{Access, Context, Ending, Error, Execution, Result, StepState, text};

pub struct Bench {
    pub root: PathBuf,
    /// All the work so far.
    pub commit: String,
    /// The paths that magui put there, which are never committed.
    planted: Vec<String>,
    /// The commit at which the set-up last ran.
    set_up_at: String,
}

/// One turn of editing.
pub struct Job<'a> {
    pub key: &'a str,
    pub title: &'a str,
    pub ask: Ask,
    /// For the commit that holds the turn's changes.
    pub message: &'a str,
    /// Without an answer the run fails, and a resume tries again.
    pub required: bool,
}

impl Workshop<'_> {
    /// A worktree at a commit, with the files copied and the set-up run.
    pub async fn bench(&self, name: &str, commit: &str) -> Result<Bench> {
        let root = self.folder(name)?;
        let planted = self.run.effect(&format!("bench/{name}"), self.furnish(&root, commit)).await?;
        self.set_up(&format!("{name}/{commit}"), &root).await?;
        Ok(Bench { root, commit: commit.to_owned(), planted, set_up_at: commit.to_owned() })
    }

    pub async fn move_to(&self, key: &str, bench: &mut Bench, commit: &str) -> Result<()> {
        bench.planted = self.run.effect(key, self.furnish(&bench.root, commit)).await?;
        commit.clone_into(&mut bench.commit);
        self.set_up_again(key, bench).await
    }

    /// An agent may have broken the set-up, and then the tests say so.
    async fn set_up_again(&self, key: &str, bench: &mut Bench) -> Result<()> {
        bench.set_up_at.clone_from(&bench.commit);
        if let Some(command) = &self.chores.setup {
            let dir = self.within(&bench.root);
            self.run.execute(&format!("setup/{key}"), "Set-up", command, &dir, self.chores.timeout).await?;
        }
        Ok(())
    }

    /// The bench's copy of the user's working folder.
    pub fn place(&self, bench: &Bench, access: Access) -> Place {
        Place { dir: self.within(&bench.root), access }
    }

    /// Has a seat that sits at the bench take a turn, and commits what changed during it, even if it failed.
    pub async fn edit(&self, bench: &mut Bench, Job { key, title, ask, message, required }: Job<'_>) -> Result<Closed> {
        let run = self.run;
        // A stop that another step has acted on holds for those that have not begun.
        if !run.state().steps.contains_key(key) && run.state().steps.values().any(|step| step.stopped) {
            return Ok(Closed { turns: vec![], stopped: true });
        }
        // A journal can lose its last lines while the files stay as they became. The receipt says what this turn made.
        let receipt = bench.root.with_added_extension("turns").join(key.replace('/', "%"));
        let (after, mut made) =
            (format!("{key}/after"), fs::read_to_string(&receipt).ok().filter(|commit| !commit.is_empty()));
        if made.is_some() && !run.state().effects.contains_key(&after) {
            made.take_if(|_| !run.state().steps.get(key).is_some_and(StepState::is_settled));
            self.furnish(&bench.root, made.as_ref().unwrap_or(&bench.commit)).await?;
            if made.is_none() {
                fs::remove_file(&receipt).cannot("remove a turn's receipt")?;
            }
        }
        // What the set-up and the tests have left behind is not the agent's work.
        let before: String =
            run.effect(&format!("{key}/before"), async { self.worktree(bench).await?.capture().await }).await?;
        let asked =
            if required { run.ask_all(key, title, vec![ask]).await } else { run.consult(key, title, ask).await };
        let committing = self.commit_since(&before, bench, message);
        if asked.is_err() {
            bench.commit = committing.await?;
            return asked;
        }
        let receipted = async {
            let commit = if let Some(commit) = made { commit } else { committing.await? };
            let written = fs::create_dir_all(bench.root.with_added_extension("turns"))
                .and_then(|()| fs::write(&receipt, &commit));
            written.cannot(format_args!("write beside {}", bench.root.display())).map(|()| commit)
        };
        bench.commit = run.effect(&after, receipted).await?;
        asked
    }

    /// `None` if there is no test command.
    pub async fn test(&self, key: &str, title: &str, bench: &mut Bench) -> Result<Option<Execution>> {
        let Some(command) = &self.chores.test else { return Ok(None) };
        let is_new = !self.run.state().executions.contains_key(key);
        if is_new {
            let (head, (due, _)) = (self.worktree(bench).await?.head().await?, self.shield(&bench.commit).await?);
            // Only after the journal has lost lines.
            if head != bench.commit && head != due {
                self.furnish(&bench.root, &bench.commit).await?;
            }
            if self.chores.setup.is_some()
                && self
                    .repo()
                    .diff(&bench.set_up_at, &bench.commit)
                    .await?
                    .0
                    .iter()
                    .any(|file| files::names_dependencies(&file.path))
            {
                self.set_up_again(key, bench).await?;
            }
        }
        let execution = self.run.execute(key, title, command, &self.within(&bench.root), self.chores.timeout).await?;
        if is_new {
            // So that `magui rm` does not take the tests' leavings for someone's work.
            self.worktree(bench).await?.capture().await?;
        }
        Ok(Some(execution))
    }

    async fn commit_since(&self, before: &str, bench: &Bench, message: &str) -> Result<String> {
        let (repo, worktree) = (self.repo(), self.worktree(bench).await?);
        let mut entries = repo.entries(before, &worktree.capture().await?).await?;
        let is_planted = |path: &[u8]| bench.planted.iter().any(|planted| planted.as_bytes() == path);
        for entry in entries.extract_if(.., |entry| is_planted(&entry.path)) {
            let path = String::from_utf8_lossy(&entry.path);
            self.run.warn(format!(
                "The change to {path} is left out: that file is only a stand-in in {}.",
                bench.root.display()
            ));
        }
        if entries.is_empty() {
            return Ok(bench.commit.clone());
        }
        let commit = repo.commit(&repo.overlay(&bench.commit, &entries).await?, &[&bench.commit], message).await?;
        worktree.point_at(&commit).await.map(|()| commit)
    }

    /// It is made again if someone has deleted it.
    async fn worktree(&self, bench: &Bench) -> Result<Worktree> {
        if Worktree::find(&bench.root).is_none() {
            self.furnish(&bench.root, &bench.commit).await?;
        }
        Worktree::open(self.repo(), &bench.root, &bench.commit).await
    }

    /// Gives a worktree a commit's files and the user's copied ones. Returns the paths that are not the commit's.
    pub(super) async fn furnish(&self, root: &Path, commit: &str) -> Result<Vec<String>> {
        let (shielded, mut planted) = self.shield(commit).await?;
        let worktree = Worktree::open(self.repo(), root, &shielded).await?;
        worktree.reset(&shielded).await?;
        if self.start.trusted.is_none() {
            fs::create_dir_all(root.join(&self.repo().prefix)).cannot("make the working folder in a worktree")?;
        }
        for (top, name) in self.repo().top.iter().flat_map(|top| self.chores.copy.iter().map(move |name| (top, name))) {
            if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                return Err(Error::usage(format!("`copy` names {name}, which is outside the project"))
                    .hint("give paths from the project's top"));
            }
            if !top.join(name).exists() {
                self.run.warn(format!("`copy` names {name}, which is not in {}.", top.display()));
            }
            for file in ignore::WalkBuilder::new(top.join(name))
                .standard_filters(false)
                .build()
                .flatten()
                .filter(|entry| entry.path().is_file())
            {
                let path: PathBuf = file.path().strip_prefix(top).unwrap_or(file.path()).components().collect();
                if copy_new(file.path(), root, &path).cannot(format_args!("copy {name} into a worktree"))? {
                    planted.push(path.to_string_lossy().into_owned());
                }
            }
        }
        Ok(planted)
    }

    pub(super) async fn set_up(&self, key: &str, root: &Path) -> Result<()> {
        let Some(command) = &self.chores.setup else { return Ok(()) };
        let is_failure = |execution: &Execution| !execution.passed() && execution.ending != Ending::Stopped;
        // One that failed is tried again by a resume.
        let key = (1..)
            .map(|attempt| format!("setup/{key}/{attempt}"))
            .find(|key| !self.run.state().executions.get(key).is_some_and(is_failure));
        let execution = self
            .run
            .execute(&key.unwrap_or_default(), "Set-up", command, &self.within(root), self.chores.timeout)
            .await?;
        if is_failure(&execution) {
            let last = text::one_line(execution.output.lines().last().unwrap_or("it printed nothing"), 300);
            let error = Error::failed(format!("the set-up command `{command}` {}: {last}", execution.verdict()));
            return Err(error.hint(format!("mend the cause, then run `magui resume {}`", self.run.spec().id)));
        }
        Ok(())
    }

    fn within(&self, root: &Path) -> PathBuf {
        let dir = root.join(&self.repo().prefix).canonicalize().ok();
        dir.filter(|dir| dir.starts_with(root) && dir.is_dir()).unwrap_or_else(|| root.to_owned())
    }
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
