use std::io;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use futures_util::future::{LocalBoxFuture, Shared};
use tokio_util::task::TaskTracker;

use super::catalog::{self, CliSpec};
use super::protocol::Subject;
use super::run_tool::RunTool;
use super::{DEPTH_VARIABLE, RUN_VARIABLE, UserEnv};
use crate::file_tree::normalized;
use crate::git;
use crate::model::{Access, AgentSpec, Failure};
use crate::sandbox::{self, Mechanism};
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
    pub confinement: PendingConfinement,
    pub helper: Option<Helper>,
    /// Files that it must not read.
    pub hidden: Vec<PathBuf>,
}

/// A program that the agent finds on its PATH, with the variables that the program needs.
#[derive(Clone)]
pub struct Helper {
    pub program: PathBuf,
    pub env: Vec<(String, String)>,
    /// Where it leaves its messages.
    pub folder: PathBuf,
}

/// What magui's sandbox does for an agent.
#[derive(Clone)]
pub enum Confinement {
    /// Nothing. A CLI keeps its own shell, and asks before it uses it.
    None,
    /// Its commands go to the sandbox.
    RunTool(Rc<RunTool>),
    /// Its whole process can write only to some folders. `program` is magui's own.
    WriteLimit { mechanism: Mechanism, program: PathBuf },
    /// It should have had the tool, and cannot, for this reason.
    Broken(String),
}

/// The sandbox is proved when the first agent that needs it starts.
pub type PendingConfinement = Shared<LocalBoxFuture<'static, Confinement>>;

impl Helper {
    /// What an agent's commands need to use it. `path` is their PATH.
    pub fn variables(&self, path: Option<&str>) -> Vec<(String, String)> {
        let folders = self.program.parent().into_iter().chain(path.map(Path::new)).map(Path::to_string_lossy);
        [self.env.clone(), vec![("PATH".to_owned(), folders.collect::<Vec<_>>().join(":"))]].concat()
    }

    /// Whether a script calls it, and does nothing else.
    pub fn is_all_of(&self, script: &str) -> bool {
        let mut quote = None;
        for c in script.trim().chars() {
            match (quote, c) {
                (Some('\''), '\'') | (Some('"'), '"') => quote = None,
                (Some('\''), _) => {}
                (_, '$' | '`' | '\\') => return false,
                (None, '"' | '\'') => quote = Some(c),
                (None, ';' | '&' | '|' | '<' | '>' | '(' | '\n' | '#') => return false,
                _ => {}
            }
        }
        script.split_whitespace().next().is_some_and(|word| Some(word.as_ref()) == self.program.file_name())
    }
}

impl LaunchContext {
    /// Call it before a process is started.
    pub(super) async fn settle_confinement(&self) -> Result<(), Failure> {
        match self.confinement.clone().await {
            Confinement::Broken(why) => Err(Failure::other(format!("it cannot be given the sandbox: {why}"))),
            Confinement::None if self.agent.writable.is_some() && self.access != Access::Bypass => {
                let failure =
                    Failure::other("its table has `writable`, and this machine has no sandbox to hold it to that");
                Err(failure.with_remedy("see `magui doctor`, or take `writable` out"))
            }
            Confinement::None | Confinement::RunTool(_) | Confinement::WriteLimit { .. } => Ok(()),
        }
    }

    pub(super) fn run_tool(&self) -> Option<&RunTool> {
        match self.confinement.peek()? {
            Confinement::RunTool(tool) => Some(tool),
            Confinement::None | Confinement::WriteLimit { .. } | Confinement::Broken(_) => None,
        }
    }

    /// The same process, held to the folders that its table names.
    fn with_write_limit(&self, spawn: &Spawn) -> io::Result<Spawn> {
        let mut spawn = spawn.clone();
        let mut writable = match &self.agent.writable {
            Some(writable) if self.access != Access::Bypass => writable.clone(),
            _ => return Ok(spawn),
        };
        let Some(Confinement::WriteLimit { mechanism, program }) = self.confinement.peek() else {
            return Err(io::Error::other("it has no sandbox"));
        };
        let temp = self.scratch.join("tmp").join(self.seat.replace('/', "%"));
        writable.iter().filter(|path| !path.exists()).chain([&temp]).try_for_each(std::fs::create_dir_all)?;
        spawn.env.push(("TMPDIR".to_owned(), temp.to_string_lossy().into_owned()));
        writable.push(temp);
        writable.extend(self.helper.as_ref().map(|helper| helper.folder.clone()));
        if !self.access.is_read_only() {
            let worktree = git::top_of(&self.dir).filter(|top| git::is_worktree(top));
            writable.push(worktree.unwrap_or(&self.dir).to_owned());
        }
        spawn.argv = sandbox::with_write_limit(mechanism, program, &writable, spawn.argv);
        Ok(spawn)
    }

    pub(super) fn cli(&self) -> Option<&'static CliSpec> {
        self.agent.cli().map(catalog::spec)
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
        self.helper.as_ref().map(|helper| helper.variables(self.user_env.var("PATH"))).unwrap_or_default()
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
        let started = self.with_write_limit(spawn).and_then(|limited| self.processes.spawn(&limited));
        started.map_err(|error| self.cannot_start(spawn, &error))
    }

    pub(super) async fn spawn_in_pane(&self, spawn: &Spawn) -> Result<InPane, Failure> {
        let starting = async { self.processes.spawn_in(&self.with_write_limit(spawn)?, &self.mount).await };
        let process = starting.await.map_err(|error| self.cannot_start(spawn, &error))?;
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

    /// Whether a request of the CLI's needs no question.
    pub(super) fn allows(&self, subject: &Subject) -> bool {
        match subject {
            Subject::Edits(files) => {
                self.access == Access::Edit
                    && !files.is_empty()
                    && files.iter().all(|file| is_plainly_within(&self.dir, file))
            }
            Subject::Reads(path) => {
                let project = super::rules::Project::of(self);
                let plain = normalized(path);
                let stays = |path: &Path| {
                    path.canonicalize().ok().is_none_or(|real| real == plain || real.starts_with(project.top()))
                };
                stays(path) && stays(&plain)
            }
            // magui asks for itself, where it has to.
            Subject::RunTool => self.run_tool().is_some_and(RunTool::is_connected),
            Subject::Other => false,
        }
    }

    /// Reads a file for a CLI that would otherwise read any. Its own instruction files and records may be elsewhere.
    pub(super) fn read_for_agent(&self, path: &Path, own_folder: &Path) -> io::Result<String> {
        let real = self.dir.join(path).canonicalize()?;
        let is_within = |folder: &Path| folder.canonicalize().is_ok_and(|folder| real.starts_with(folder));
        let top = super::rules::Project::of(self).top().to_owned();
        let is_instructions =
            !path.starts_with(&top) && path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("agents.md"));
        let is_allowed = self.access == Access::Bypass || is_within(&top) || is_within(own_folder) || is_instructions;
        if !is_allowed || !real.is_file() || self.hidden.iter().any(|file| is_within(file)) {
            return Err(io::Error::other("only the project's files can be read"));
        }
        Ok(String::from_utf8_lossy(&std::fs::read(real)?).into_owned())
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
