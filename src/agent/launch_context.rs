use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use futures_util::FutureExt;
use tokio_util::task::TaskTracker;

use super::catalog::{self, CliSpec};
use super::{Confinement, DEPTH_VARIABLE, Helper, PendingConfinement, RUN_VARIABLE, UserEnv};
use crate::git;
use crate::model::{Access, AgentSpec, Failure};
use crate::term::{Output, Process, Processes, Spawn, TerminalSlot};

const SCRIPT_KINDS: [&str; 10] = ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php"];

/// An agent, and where and how it runs.
pub struct LaunchContext {
    pub agent: AgentSpec,
    pub seat: String,
    pub access: Access,
    /// It may search the web and fetch pages.
    pub web: bool,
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

impl LaunchContext {
    /// For a process that is asked about itself in an empty folder, and gets no prompt.
    pub fn outside_a_run(
        agent: AgentSpec,
        env: Vec<(String, String)>,
        user_env: &UserEnv,
        dir: PathBuf,
        processes: Processes,
    ) -> Self {
        Self {
            seat: agent.id.clone(),
            agent,
            access: Access::ReadOnly,
            web: false,
            project: dir.clone(),
            scratch: dir.clone(),
            dir,
            run: String::new(),
            depth: 1,
            user_env: user_env.with(&env),
            env,
            processes,
            cleanup_tasks: TaskTracker::new(),
            mount: Rc::new(TerminalSlot::new(Default::default())),
            native: false,
            confinement: std::future::ready(Confinement::None).boxed_local().shared(),
            helper: None,
            hidden: vec![],
        }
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
        self.settle_confinement().await?;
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
