use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::agent::UserEnv;
use crate::git;

pub const PROJECT_FILE: &str = "magui.toml";

/// The parts of the process's surroundings that settings depend on.
#[derive(Clone)]
pub struct Environment {
    pub vars: BTreeMap<String, String>,
    pub dir: PathBuf,
    pub home: PathBuf,
    pub config_dir: PathBuf,
    pub state_dir: PathBuf,
}

impl Environment {
    /// A path as a settings file gives it, which may start with `~`, or be relative to `folder`.
    pub fn expand(&self, path: &Path, folder: &Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| folder.join(path), |inner| self.home.join(inner))
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(name).map(String::as_str).filter(|value| !value.trim().is_empty())
    }

    pub fn user_env(&self) -> UserEnv {
        let mut vars = self.vars.clone();
        vars.entry("HOME".to_owned()).or_insert_with(|| self.home.to_string_lossy().into_owned());
        UserEnv(vars)
    }

    pub fn find_program(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, self.var("PATH"), &self.dir).ok()
    }

    pub fn themes_dir(&self) -> PathBuf {
        self.config_dir.join("themes")
    }

    pub fn user_file(&self) -> PathBuf {
        self.config_dir.join("config.toml")
    }

    /// The project's magui.toml, or where a new one would go.
    pub fn project_file(&self) -> PathBuf {
        let top = || self.project_dirs().last().unwrap_or(&self.dir).join(PROJECT_FILE);
        self.project_files(PROJECT_FILE).next().unwrap_or_else(top)
    }

    /// The top of the git repository that the working folder is in.
    pub fn repository(&self) -> Option<&Path> {
        git::top_of(&self.dir)
    }

    /// The working folder and those above it, as far as the repository's top.
    pub(super) fn project_dirs(&self) -> impl Iterator<Item = &Path> {
        git::dirs_up_to_top(&self.dir)
    }

    /// The project's files of that name, nearest first.
    pub(super) fn project_files(&self, name: &'static str) -> impl Iterator<Item = PathBuf> {
        self.project_dirs().filter_map(move |dir| find_file(dir, name))
    }
}

/// A file in a folder, under its name in upper or lower case.
pub fn find_file(dir: &Path, name: &str) -> Option<PathBuf> {
    let capitalised = name[..1].to_uppercase() + &name[1..].to_lowercase();
    [name, &name.to_lowercase(), &capitalised, &name.to_uppercase()]
        .into_iter()
        .map(|name| dir.join(name))
        .find(|path| path.is_file())
}
