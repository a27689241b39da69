//! The user's own hooks. They are found and laid out here, and run elsewhere, in a sandbox.

use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::command::Git;
use super::scratch::ScratchRepo;
use super::{Entry, Repo};
use crate::blocking::unblock;
use crate::file_tree;
use crate::model::{Context, Result};

/// How the names start of what husky, pre-commit, lefthook, commitlint and lint-staged read at a project's top.
const MANAGER_FILES: [&str; 8] = [
    ".husky",
    ".pre-commit-config",
    "lefthook",
    ".lefthook",
    "commitlint.config",
    ".commitlintrc",
    "lint-staged.config",
    ".lintstagedrc",
];
/// lint-staged takes the nearest of these for each file.
const NESTED_MANAGER_FILES: [&str; 2] = ["lint-staged.config", ".lintstagedrc"];
const PACKAGE_FILE: &str = "package.json";
/// The parts of that file that say what a hook does.
const PACKAGE_KEYS: [&str; 5] = ["scripts", "husky", "simple-git-hooks", "lint-staged", "commitlint"];
const MESSAGE_FILE: &str = "COMMIT_EDITMSG";

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Hook {
    PreCommit,
    PrepareCommitMsg,
    CommitMsg,
    PrePush,
}

pub struct Hooks {
    repo: Repo,
    /// The commit whose version of a tracked hook counts.
    base: String,
    /// The user's folder of hooks.
    dir: PathBuf,
    /// That folder from the project's top, if it is among the project's files.
    in_project: Option<PathBuf>,
    /// What is in it and not tracked, each with the tracked file that it links to, if it does.
    untracked: Vec<(PathBuf, Option<PathBuf>)>,
}

/// A worktree that has been made ready for hooks.
pub struct HookWorktree {
    /// Where the hooks are in it.
    pub dir: PathBuf,
    pub message_file: PathBuf,
}

impl Repo {
    pub async fn hooks(&self, base: &str) -> Result<Hooks> {
        let asking = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        let dir = PathBuf::from(self.git().with_users_hooks().run(&asking).await?);
        let from_top = |path: &Path| {
            let within = path.strip_prefix(self.top.as_ref()?).ok()?;
            (!within.starts_with(".git")).then(|| within.to_owned())
        };
        let in_project = from_top(&dir);
        let tracked = match &in_project {
            Some(folder) => self.names_in("HEAD", folder).await,
            None => vec![],
        };
        let mut untracked = vec![];
        for path in file_tree::children(&dir) {
            if tracked.iter().any(|name| path.ends_with(name)) || path.extension() == Some("sample".as_ref()) {
                continue;
            }
            let mut target = path.canonicalize().ok().filter(|real| *real != path).and_then(|real| from_top(&real));
            if let Some(file) = &target
                && self.read(base, &file.to_string_lossy()).await.is_none()
            {
                target = None;
            }
            untracked.push((path, target));
        }
        Ok(Hooks { repo: self.clone(), base: base.to_owned(), dir, in_project, untracked })
    }
}

impl Hooks {
    /// Whether git would run it. Git LFS's own hook does not count, since a push uploads those objects itself.
    pub async fn has(&self, hook: Hook) -> Result<bool> {
        let name = hook.to_string();
        if let Some(folder) = &self.in_project
            && let Some(entry) = self.repo.entry_at(&self.base, &folder.join(&name)).await?
        {
            return Ok(entry.is_link() || entry.is_executable() && !is_of_lfs(&self.repo.text_of(&entry).await?));
        }
        let path = self.dir.join(name);
        let is_executable = path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o100 != 0);
        let is_users = self.untracked.iter().any(|(own, _)| *own == path);
        Ok(is_users && is_executable && !fs::read_to_string(path).is_ok_and(|script| is_of_lfs(&script)))
    }

    /// The entries that give a commit the base's hooks and their settings in place of its own.
    pub async fn replacements(&self, commit: &str) -> Result<Vec<Entry>> {
        let is_of_hooks = |path: &Path| {
            let first = path.iter().next().unwrap_or_default().to_string_lossy();
            let last = path.file_name().unwrap_or_default().to_string_lossy();
            MANAGER_FILES.iter().any(|name| first.starts_with(name))
                || NESTED_MANAGER_FILES.iter().any(|name| last.starts_with(name))
                || self.in_project.as_ref().is_some_and(|folder| path.starts_with(folder) || folder.starts_with(path))
                || self.untracked.iter().flat_map(|(_, target)| target).any(|target| target.starts_with(path))
        };
        let mut entries = self.repo.entries(commit, &self.base).await?;
        let packages: Vec<Entry> = entries
            .iter()
            .filter(|entry| entry.is_file() && entry.to_path().ends_with(PACKAGE_FILE))
            .cloned()
            .collect();
        entries.retain(|entry| is_of_hooks(&entry.to_path()));
        for package in packages {
            let changed = self.repo.read(commit, &package.name()).await.unwrap_or_default();
            if let Some(text) = with_hook_settings(&changed, &self.repo.text_of(&package).await?) {
                entries.push(self.repo.file_entry(&package.to_path(), &text).await?);
            }
        }
        Ok(entries)
    }

    /// Puts the hooks within reach of a freshly reset worktree's commands, and names its branch, which hooks often read.
    pub async fn install(&self, root: &Path, branch: &str, head: &str, message: &str) -> Result<HookWorktree> {
        let scratch = ScratchRepo::of(root).path().to_owned();
        let git = Git::at(&scratch).env("GIT_DIR", &scratch);
        let reference = format!("refs/heads/{branch}");
        git.run(&["update-ref", &reference, head]).await?;
        git.run(&["symbolic-ref", "HEAD", &reference]).await?;

        let (top, folder) = match &self.in_project {
            Some(folder) => (root, folder.as_path()),
            None => (scratch.as_path(), Path::new("hooks")),
        };
        let is_behind_link = file_tree::is_behind_link(top, &folder.join("hook"));
        let installed = HookWorktree { dir: top.join(folder), message_file: scratch.join(MESSAGE_FILE) };
        fs::write(&installed.message_file, format!("{message}\n")).cannot("write the commit message")?;
        let untracked = self.untracked.clone();
        let dir = installed.dir.clone();
        let root = root.to_owned();
        let copy = move || {
            if is_behind_link {
                return Err(io::Error::other("their folder is a link"));
            }
            fs::create_dir_all(&dir)?;
            for (path, target) in untracked {
                let copy = dir.join(path.file_name().unwrap_or_default());
                match target {
                    _ if copy.symlink_metadata().is_ok() => {}
                    Some(target) => symlink(root.join(target), copy)?,
                    None => copy_followed(&path, &copy)?,
                }
            }
            Ok(())
        };
        unblock(copy).await.cannot("copy your git hooks")?;
        Ok(installed)
    }
}

impl HookWorktree {
    /// The message as the hooks have left it. A link is not followed, since it could lead out of the sandbox.
    pub fn message(&self) -> Option<String> {
        let is_file = self.message_file.symlink_metadata().ok()?.is_file();
        if is_file { fs::read_to_string(&self.message_file).ok() } else { None }
    }
}

/// JSON whose keys keep their order, which matters in a package's `exports`.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum OrderedJson {
    Object(IndexMap<String, OrderedJson>),
    Other(serde_json::Value),
}

/// A changed package.json with the base's settings for hooks, unless it has those already. Its dependencies stay.
fn with_hook_settings(changed: &str, base: &str) -> Option<String> {
    let parse = |text| serde_json::from_str::<IndexMap<String, OrderedJson>>(text).ok();
    let mut package = parse(changed)?;
    let mut base = parse(base)?;
    if PACKAGE_KEYS.iter().all(|&key| package.get(key) == base.get(key)) {
        return None;
    }
    for key in PACKAGE_KEYS {
        match base.shift_remove(key) {
            Some(setting) => package.insert(key.to_owned(), setting),
            None => package.shift_remove(key),
        };
    }
    Some(serde_json::to_string_pretty(&package).ok()? + "\n")
}

/// Copies what a link leads to, since the sandbox may not have that place.
fn copy_followed(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_file() {
        fs::copy(from, to)?;
    } else if from.is_dir() && !from.is_symlink() {
        fs::create_dir(to)?;
        for child in file_tree::children(from) {
            copy_followed(&child, &to.join(child.file_name().unwrap_or_default()))?;
        }
    }
    Ok(())
}

fn is_of_lfs(script: &str) -> bool {
    let mut lines = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.all(|line| line.starts_with("command -v git-lfs ") || line == "git lfs pre-push \"$@\"")
}
