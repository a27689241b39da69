use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Instant;

use ignore::gitignore::GitignoreBuilder;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::blocking::unblock;
use crate::model::{Context, Error, Result, text};
use crate::open_files;

const SETTINGS: &str = "core.hooksPath=/dev/null core.fsmonitor=false core.splitIndex=false core.quotePath=false \
    core.safecrlf=false gc.auto=0 maintenance.auto=false submodule.recurse=false checkout.workers=0";
/// Set when magui is started from a hook, and about the user's own tree.
const INHERITED: [&str; 5] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"];
/// What tools leave behind, also where no .gitignore says so yet; and magui's own transcripts.
const TOOL_OUTPUT: &str = "__pycache__/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .venv/ node_modules/ .DS_Store \
    **/target/debug/ **/target/release/ **/target/tmp/ **/target/CACHEDIR.TAG **/target/.rustc_info.json \
    round-table-*-????-??-??-??????.md";

/// Where git runs, and with which variables and settings.
#[derive(Clone)]
pub struct Git {
    dir: PathBuf,
    env: Vec<(&'static str, OsString)>,
    settings: Vec<String>,
}

impl Git {
    pub fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), env: vec![], settings: vec![] }
    }

    pub fn env(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name, value.as_ref().to_owned()));
        self
    }

    pub fn set(mut self, setting: impl Into<String>) -> Self {
        self.settings.push(setting.into());
        self
    }

    pub async fn attempt(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        let mut git = Command::new("git");
        for setting in SETTINGS.split_whitespace().chain(self.settings.iter().map(String::as_str)) {
            git.args(["-c", setting]);
        }
        INHERITED.iter().for_each(|name| _ = git.env_remove(name));
        git.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C").envs(self.env.iter().cloned());
        git.args(args).current_dir(&self.dir).kill_on_drop(true);
        open_files::restore_limit(git.as_std_mut());
        let since = Instant::now();
        let started = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let starting = format!("run git in {}", self.dir.display());
        let mut child = started.cannot(&starting).map_err(|error| error.hint("install git 2.38 or later"))?;
        let mut stdin = child.stdin.take().expect("it is piped");
        // If git stops reading, its exit says why.
        let (_, output) = tokio::join!(async move { stdin.write_all(input).await }, child.wait_with_output());
        let output = output.cannot(&starting)?;
        // Later arguments may hold a commit message, or an address with a token in it.
        let command = args.first().copied().unwrap_or_default();
        tracing::info!(dir = ?self.dir, after = ?since.elapsed(), "git {command} ended with {}", output.status);
        Ok(output)
    }

    pub async fn bytes(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.attempt(args, input).await?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(args, &output)) }
    }

    /// What it printed, without the last newline.
    pub async fn run(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args, b"").await?).trim_end_matches('\n').to_owned())
    }

    /// Brings the index up to date with the files, but for new ones that match `left_out`, and returns its tree.
    /// With `whole`, a repository within it counts as plain files.
    pub async fn capture(&self, left_out: &[&str], whole: bool) -> Result<String> {
        let mut listing =
            vec!["ls-files", "-z", "--others", "--modified", "--deleted", "--deduplicate", "--exclude-standard"];
        listing
            .extend(TOOL_OUTPUT.split_whitespace().chain(left_out.iter().copied()).flat_map(|pattern| ["-x", pattern]));
        let mut paths = self.bytes(&listing, b"").await?;
        let inner = paths.split(|&byte| byte == 0).filter(|path| whole && path.ends_with(b"/"));
        let folders: Vec<OsString> = inner.map(|folder| OsStr::from_bytes(folder).to_owned()).collect();
        let git = self.clone();
        let inner: Vec<PathBuf> =
            unblock(move || folders.iter().flat_map(|folder| git.files_in(folder, true)).collect()).await;
        let mut patterns = GitignoreBuilder::new("");
        left_out.iter().for_each(|pattern| _ = patterns.add_line(None, pattern));
        let patterns = patterns.build().cannot("read a pattern of names")?;
        paths.extend(
            inner
                .iter()
                .filter(|path| patterns.matched(path, false).is_none())
                .flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()),
        );
        self.bytes(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &paths).await?;
        self.run(&["write-tree"]).await
    }

    /// Each file at or below a path, but for what tools leave behind.
    pub fn files_in(&self, path: &OsStr, heeds_gitignore: bool) -> Vec<PathBuf> {
        let is_tool_output = |name: &OsStr| {
            ["target", ".git"]
                .into_iter()
                .chain(TOOL_OUTPUT.split_whitespace())
                .any(|pattern| name == pattern.trim_end_matches('/'))
        };
        if Path::new(path).iter().any(is_tool_output) {
            return vec![];
        }
        let mut walk = ignore::WalkBuilder::new(self.dir.join(path));
        walk.standard_filters(false)
            .git_ignore(heeds_gitignore)
            .filter_entry(move |entry| !is_tool_output(entry.file_name()));
        let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        files.filter_map(|file| Some(file.path().strip_prefix(&self.dir).ok()?.to_owned())).collect()
    }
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
pub async fn copy_index(from: PathBuf, to: PathBuf) -> std::io::Result<()> {
    unblock(move || copy_with_time(&from, &to)).await
}

fn copy_with_time(from: &Path, to: &Path) -> std::io::Result<()> {
    let Ok(original) = from.metadata() else { return Ok(()) };
    std::fs::copy(from, to)?;
    File::options().write(true).open(to)?.set_modified(original.modified()?)
}
