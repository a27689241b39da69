//! A sandbox's own home folder, and what it is shown of the user's: toolchains, package caches and registry settings.

mod caches;
mod registries;
mod toolchains;
mod variables;

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{Right, Rule};
use crate::model::SandboxSettings;

/// Commits made in a sandbox are never delivered as they are, so whose they are does not matter.
const GIT_SETTINGS: &str = "[user]\nname = magui\nemail = magui@localhost\n[safe]\ndirectory = *\n";

/// Whoever a sandbox is made for.
#[derive(Clone)]
pub struct User {
    pub variables: BTreeMap<String, String>,
    pub settings: SandboxSettings,
    /// magui's own program.
    pub program: PathBuf,
    /// What no toolchain's folder may reveal: magui's own files, and the user's checkout.
    pub private: Vec<PathBuf>,
}

impl User {
    /// An empty variable counts as not set.
    pub(super) fn var(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn home(&self) -> &Path {
        Path::new(self.var("HOME").unwrap_or("/nonexistent"))
    }

    /// The folder that a variable names, or else its usual place under the home folder.
    fn folder(&self, variable: &str, usual: &str) -> PathBuf {
        self.var(variable).map_or_else(|| self.home().join(usual), PathBuf::from)
    }

    /// Whether a folder is the home folder or holds it.
    pub fn has_home_in(&self, folder: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        real(self.home()).starts_with(real(folder))
    }
}

/// What a sandbox can do with the user's folders, besides showing or hiding them.
#[derive(Clone, Copy, PartialEq)]
pub enum Mounts {
    None,
    /// It can put one folder in the place of another.
    Plain,
    /// It can also let a folder seem writable.
    WithOverlays,
}

pub struct Home {
    pub rules: Vec<Rule>,
    pub env: Vec<(String, String)>,
    /// The hosts and ports from which packages come.
    pub registries: SandboxSettings,
    /// The folder that stands for the user's home.
    folder: PathBuf,
    /// Its path in the sandbox.
    pub seen_at: PathBuf,
    pub temp: PathBuf,
}

impl Home {
    /// Makes it in `private`, where no command has been yet. `own` are the rules for the sandbox's own folders.
    pub fn make(user: &User, private: &Path, mounts: Mounts, own: Vec<Rule>) -> io::Result<Self> {
        let has_mounts = mounts != Mounts::None;
        let folder = private.join("home");
        // Programs make sockets in it, and a socket's path has to be short.
        let temp = if has_mounts { private.join("tmp") } else { super::new_private_folder()? };
        fs::create_dir_all(&folder)?;
        fs::create_dir_all(&temp)?;
        fs::write(folder.join(".gitconfig"), GIT_SETTINGS)?;
        // Build products hold the paths of toolchains and caches, so those keep their paths where they can.
        let keeps_path = has_mounts && user.home().is_dir() && user.home() != Path::new("/");
        let seen_at = if keeps_path { user.home().to_owned() } else { folder.clone() };
        let mut home = Self {
            rules: toolchains::rules(user),
            env: variables::passed(user),
            registries: SandboxSettings::default(),
            folder,
            seen_at,
            temp: temp.clone(),
        };
        home.set("HOME", &home.seen_at.clone());
        home.set("TMPDIR", if has_mounts { Path::new("/tmp") } else { &temp });
        home.rules.extend(user.private.iter().map(|path| Rule::new(path, Right::Hidden)));
        let own_home = if keeps_path { Right::ReplacedBy(home.folder.clone()) } else { Right::Write };
        home.rules.push(Rule::new(&home.seen_at, own_home));
        home.rules.push(if has_mounts {
            Rule::new("/tmp", Right::ReplacedBy(temp))
        } else {
            Rule::new(temp, Right::Write)
        });
        if !has_mounts {
            home.rules.extend(toolchains::devices());
        }

        let worktree = own.iter().find(|rule| rule.right == Right::Write).map(|rule| rule.path.clone());
        home.copy_registry_settings(user)?;
        home.share_caches(user, mounts, worktree.as_deref())?;
        if let Some(worktree) = &worktree {
            // mise reads no project's file that it has not been told to trust.
            home.set("MISE_TRUSTED_CONFIG_PATHS", worktree);
        }
        for (paths, right) in [(&user.settings.read, Right::Read), (&user.settings.write, Right::Write)] {
            home.rules.extend(paths.iter().map(|path| Rule::new(path, right.clone())));
        }
        if !keeps_path {
            home.link_to_users_files(user);
        }
        home.rules.push(Rule::new(&user.program, Right::Read));
        home.rules.extend(own);
        Ok(home)
    }

    fn set(&mut self, name: &str, value: &Path) {
        self.env.push((name.to_owned(), value.to_string_lossy().into_owned()));
    }

    fn write(&self, name: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        fs::write(path, contents)
    }

    /// Tools look for their files under $HOME.
    fn link_to_users_files(&self, user: &User) {
        let mut shown: Vec<&Rule> = self.rules.iter().filter(|rule| rule.right != Right::Hidden).collect();
        shown.sort_by_key(|rule| &rule.path);
        for Rule { path, .. } in
            shown.into_iter().filter(|rule| rule.path.exists() && !rule.path.starts_with(&self.folder))
        {
            let Ok(inner) = path.strip_prefix(user.home()) else { continue };
            let link = self.folder.join(inner);
            // Below an earlier link is the user's own folder.
            if !inner.ancestors().any(|part| self.folder.join(part).is_symlink()) {
                let _ = fs::create_dir_all(link.parent().unwrap_or(&self.folder));
                let _ = fs::remove_file(&link);
                let _ = symlink(path, link);
            }
        }
    }
}
