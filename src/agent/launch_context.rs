use std::io;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use tokio_util::task::TaskTracker;

use super::catalog::{self, CliSpec};
use super::{DEPTH_VARIABLE, RUN_VARIABLE, UserEnv};
use crate::git;
use crate::model::{Access, AgentSpec, Failure};
use crate::term::{Output, Process, Processes, Spawn, TerminalSlot};

const SCRIPT_KINDS: [&str; 10] = ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php"];

/// An agent, and where and how it runs.
pub struct LaunchContext {
    pub agent: AgentSpec,
    pub seat: String,
    pub access: Access,
    pub dir: PathBuf,
    /// The user's working folder. `dir` differs from it in a worktree.
    pub project: PathBuf,
    pub run: String,
    pub depth: u32,
    /// The run's private folder, for files that an agent is pointed to.
    pub scratch: PathBuf,
    pub env: Vec<(String, String)>,
    pub processes: Processes,
    /// What must be told to other machines before the host ends.
    pub cleanup_tasks: TaskTracker,
    /// Where its own interface is shown, and whether it takes its turns there.
    pub mount: Rc<TerminalSlot>,
    pub native: bool,
    /// All the variables that it gets from the user, with its own `env` on top.
    pub user_env: UserEnv,
    pub helper: Option<Helper>,
    /// Files that it must not read.
    pub hidden: Vec<PathBuf>,
}

/// A program that the agent finds on its PATH, with the variables that the program needs.
#[derive(Clone)]
pub struct Helper {
    pub program: PathBuf,
    pub env: Vec<(String, String)>,
}

impl LaunchContext {
    pub(super) fn cli(&self) -> Option<&'static CliSpec> {
        self.agent.cli().map(catalog::spec)
    }

    pub(super) fn variable(&self, name: &str) -> Option<&Path> {
        self.user_env.var(name).map(Path::new)
    }

    /// The working folder as the agent sees it.
    pub(super) fn dir_as_seen(&self) -> String {
        match &self.agent.remote_dir {
            Some(dir) => dir.clone(),
            None if catalog::is_here(&self.agent) => self.dir.to_string_lossy().into_owned(),
            None => ".".to_owned(),
        }
    }

    /// The user's working folder and those above it, as far as the repository's top.
    pub(super) fn project_dirs(&self) -> Vec<&Path> {
        git::dirs_up_to_top(&self.project).collect()
    }

    pub(super) fn marks(&self) -> [(String, String); 3] {
        [
            (RUN_VARIABLE, self.run.clone()),
            (DEPTH_VARIABLE, self.depth.to_string()),
            ("MAGUI_AGENT", self.agent.id.clone()),
        ]
        .map(|(name, value)| (name.to_owned(), value))
    }

    /// A command line of the user's own, with none of the agent's variables.
    pub fn shell(&self, command: &str) -> Spawn {
        let env = self.marks().into_iter().take(1).collect();
        Spawn { argv: ["/bin/sh", "-c", command].map(str::to_owned).into(), env, dir: self.dir.clone() }
    }

    pub fn command(&self, argv: Vec<String>, more_env: impl IntoIterator<Item = (String, String)>) -> Spawn {
        // Later entries win, so no setting of the user's undoes one that confines the agent.
        let env = self.env.iter().cloned().chain(self.helper_env()).chain(self.marks()).chain(more_env).collect();
        let argv = argv.into_iter().enumerate().map(|(index, word)| self.pinned(index, word)).collect();
        Spawn { argv, env, dir: self.dir.clone() }
    }

    fn helper_env(&self) -> Vec<(String, String)> {
        let Some(Helper { program, env }) = &self.helper else { return vec![] };
        let folders = program.parent().into_iter().chain(self.variable("PATH")).map(Path::to_string_lossy);
        [env.clone(), vec![("PATH".to_owned(), folders.collect::<Vec<_>>().join(":"))]].concat()
    }

    /// A script that the agent's command names is the user's own, never a worktree's file of the same name.
    fn pinned(&self, index: usize, word: String) -> String {
        let path = self.project.join(&word);
        let is_script = path.extension().is_some_and(|kind| SCRIPT_KINDS.iter().any(|script| kind == *script));
        let is_program = word.contains('/') && (index == 0 || which::which(&path).is_ok());
        let is_ours =
            self.dir != self.project && index < self.agent.command.len() && (is_script && index > 0 || is_program);
        if is_ours && path.is_file() { path.to_string_lossy().into_owned() } else { word }
    }

    pub(super) fn spawn(&self, spawn: &Spawn) -> Result<(Process, Output), Failure> {
        self.processes.spawn(spawn).map_err(|error| self.cannot_start(spawn, &error))
    }

    pub(super) async fn spawn_in_pane(&self, spawn: &Spawn) -> Result<InPane, Failure> {
        let process =
            self.processes.spawn_in(spawn, &self.mount).await.map_err(|error| self.cannot_start(spawn, &error))?;
        Ok(InPane { process, mount: Rc::clone(&self.mount) })
    }

    fn cannot_start(&self, spawn: &Spawn, error: &io::Error) -> Failure {
        let remedy = match self.agent.cli().filter(|cli| cli.program() == spawn.argv[0]) {
            _ if error.kind() != io::ErrorKind::NotFound => None,
            Some(cli) => Some(format!("run `{}`", catalog::spec(cli).install_command())),
            None => {
                Some("check its path; for a script, check its #! line and that it is not saved with CRLF".to_owned())
            }
        };
        Failure { remedy, ..Failure::other(format!("cannot start `{}`: {error}", spawn.argv[0])) }
    }

    /// Whether changing these files is what edit mode allows without asking.
    pub(super) fn may_edit(&self, files: &[String]) -> bool {
        self.access == Access::Edit && !files.is_empty() && files.iter().all(|file| is_plainly_within(&self.dir, file))
    }
}

/// A process that has a pane, until it is dropped.
pub struct InPane {
    pub process: Process,
    mount: Rc<TerminalSlot>,
}

impl Drop for InPane {
    fn drop(&mut self) {
        if self.mount.terminal().is_some_and(|shown| Rc::ptr_eq(&shown, &self.process.terminal)) {
            self.mount.set(None);
        }
    }
}

/// Not by way of `..` or a link, and not git's own files, where a hook would be a command.
fn is_plainly_within(dir: &Path, file: &str) -> bool {
    let path = dir.join(file);
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok());
    let real = existing.and_then(|part| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?)));
    let is_plain = |part: Component| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    // Some agents expand these themselves.
    !file.starts_with(['~', '@'])
        && !file.contains("://")
        && real.is_some_and(|real| real.strip_prefix(dir).is_ok_and(|inner| inner.components().all(is_plain)))
}

#[cfg(test)]
mod tests {
    use super::is_plainly_within;

    #[test]
    fn only_files_that_are_really_inside_the_folder_count() {
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().canonicalize().unwrap();
        std::os::unix::fs::symlink("/", dir.join("door")).unwrap();
        std::os::unix::fs::symlink("/no/such/file", dir.join("trap")).unwrap();
        for inside in ["a.txt", "new/deep/a.txt", dir.join("b.txt").to_str().unwrap()] {
            assert!(is_plainly_within(&dir, inside), "{inside}");
        }
        for outside in ["../a", "new/../../a", "/etc/a", "door/a", "trap", ".git/hooks/pre-commit", "~/a"] {
            assert!(!is_plainly_within(&dir, outside), "{outside}");
        }
    }
}
