use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Instant;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use super::filters::Checkout;
use crate::blocking::unblock;
use crate::model::{Context, Error, Result, text};
use crate::open_files;

const SETTINGS: &str = "core.fsmonitor=false core.splitIndex=false core.quotePath=false \
    core.safecrlf=false gc.auto=0 maintenance.auto=false submodule.recurse=false checkout.workers=0";
const PIPE_BYTES: usize = 64 << 10;
const NO_HOOKS: &str = "core.hooksPath=/dev/null";
/// Set when magui is started from a hook, and about the user's own tree.
const INHERITED: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"];

/// Where git runs, and with which variables and settings.
#[derive(Clone)]
pub struct Git {
    dir: PathBuf,
    env: Vec<(&'static str, OsString)>,
    settings: Vec<String>,
    filters_run_in: Option<Checkout>,
}

impl Git {
    pub fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), env: vec![], settings: vec![NO_HOOKS.to_owned()], filters_run_in: None }
    }

    pub async fn current_branch(&self) -> Option<String> {
        self.run(&["branch", "--show-current"]).await.ok().filter(|name| !name.is_empty())
    }

    pub fn env(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name, value.as_ref().to_owned()));
        self
    }

    pub fn set(mut self, setting: impl Into<String>) -> Self {
        self.settings.push(setting.into());
        self
    }

    /// Only for asking git where they are.
    pub fn with_users_hooks(mut self) -> Self {
        self.settings.retain(|setting| setting != NO_HOOKS);
        self
    }

    /// For a folder that agents write to.
    pub fn with_filters_in(self, checkout: Checkout) -> Self {
        Self { filters_run_in: Some(checkout), ..self }
    }

    async fn spawn(&self, args: &[&str]) -> Result<Child> {
        match &self.filters_run_in {
            Some(checkout) => self.spawn_with(args, &checkout.filter_settings().await?),
            None => self.spawn_with(args, &[]),
        }
    }

    pub(super) fn spawn_with(&self, args: &[&str], more_settings: &[String]) -> Result<Child> {
        let mut git = Command::new("git");
        for setting in SETTINGS.split_whitespace().chain(self.settings.iter().chain(more_settings).map(String::as_str))
        {
            git.args(["-c", setting]);
        }
        INHERITED.iter().for_each(|name| _ = git.env_remove(name));
        git.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C").envs(self.env.iter().cloned());
        git.args(args).current_dir(&self.dir).kill_on_drop(true);
        open_files::restore_limit(git.as_std_mut());
        let started = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        started.cannot(self.running()).map_err(|error| error.hint("install git 2.38 or later"))
    }

    async fn wait(&self, child: Child, args: &[&str]) -> Result<Output> {
        let since = Instant::now();
        let output = child.wait_with_output().await.cannot(self.running())?;
        // Later arguments may hold a commit message, or an address with a token in it.
        let command = args.first().copied().unwrap_or_default();
        tracing::info!(dir = ?self.dir, after = ?since.elapsed(), "git {command} ended with {}", output.status);
        Ok(output)
    }

    fn running(&self) -> String {
        format!("run git in {}", self.dir.display())
    }

    pub async fn attempt(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        let mut child = self.spawn(args).await?;
        let mut stdin = child.stdin.take().expect("it is piped");
        // If git stops reading, its exit says why.
        let (_, output) = tokio::join!(async move { stdin.write_all(input).await }, self.wait(child, args));
        output
    }

    /// For output that may be too large to hold. `read` gets it on another thread, and need not read all of it.
    pub async fn stream<T: Send + 'static>(
        &self,
        args: &[&str],
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut child = self.spawn(args).await?;
        let stdout = child.stdout.take().expect("it is piped").into_owned_fd().cannot(self.running())?;
        let reading = unblock(move || {
            let mut stdout = BufReader::with_capacity(PIPE_BYTES, File::from(stdout));
            let found = read(&mut stdout)?;
            io::copy(&mut stdout, &mut io::sink()).map(|_| found)
        });
        let (found, output) = tokio::join!(reading, self.wait(child, args));
        let output = output?;
        if output.status.success() { found.cannot(self.running()) } else { Err(failure(args, &output)) }
    }

    pub async fn bytes(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.attempt(args, input).await?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(args, &output)) }
    }

    /// What it printed, without the last newline.
    pub async fn run(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args, b"").await?).trim_end_matches('\n').to_owned())
    }

    /// The paths that a command with `-z` lists.
    pub async fn paths(&self, args: &[&str]) -> Result<Vec<PathBuf>> {
        let listed = self.bytes(args, b"").await?;
        Ok(unblock(move || split_paths(&listed).collect()).await)
    }
}

/// A folder's path loses its last `/`.
pub fn split_paths(listed: &[u8]) -> impl Iterator<Item = PathBuf> {
    let paths = listed.split(|&byte| byte == 0).filter(|path| !path.is_empty());
    paths.map(|path| OsStr::from_bytes(path.strip_suffix(b"/").unwrap_or(path)).into())
}

/// As in "git version 2.47.0".
pub async fn version(dir: &Path) -> Result<String> {
    Git::at(dir).run(&["--version"]).await
}

pub fn failure(args: &[&str], output: &Output) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    let said: Vec<&str> = said.lines().filter(|line| !line.starts_with("hint:")).collect();
    Error::failed(format!("`git {}` failed: {}", args[0], text::one_line(&said.join(" "), 600)))
}

/// Starting from the user's index spares git from reading every file. Its time must stay: git doubts the entries
/// that are no older than the index.
pub async fn copy_index(from: PathBuf, to: PathBuf) -> io::Result<()> {
    unblock(move || copy_with_time(&from, &to)).await
}

/// A temporary folder with a copy of an index, named `index`.
pub async fn temporary_index(from: PathBuf) -> Result<tempfile::TempDir> {
    let scratch = tempfile::tempdir().cannot("make a temporary folder")?;
    copy_index(from, scratch.path().join("index")).await.cannot("copy git's index")?;
    Ok(scratch)
}

fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(original) = from.metadata() else { return Ok(()) };
    // Never through a link, which a command may have left there.
    let _ = std::fs::remove_file(to);
    let mut copy = File::create_new(to)?;
    io::copy(&mut File::open(from)?, &mut copy)?;
    copy.set_modified(original.modified()?)
}
