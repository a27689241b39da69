//! The variables with which a command uses a copy's own dependencies.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Variables, path_in, python};
use crate::file_tree;
use crate::model::{Context, Result};

/// Lists of paths, which direnv and the like point into the user's checkout.
const SEARCH_PATHS: [&str; 6] = ["PATH", "PYTHONPATH", "MYPYPATH", "NODE_PATH", "GOWORK", "GOBIN"];

/// What a copy's files do not show. It is kept beside the copy, where no command can change it. Its paths are from the
/// top, but for `checkout`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub checkout: Option<PathBuf>,
    pub copied: Vec<PathBuf>,
    pub venv: Option<PathBuf>,
    /// The folders that a Python outside any environment has installed as editable.
    pub python_path: Vec<PathBuf>,
    /// Set where the user has all their projects build into one folder.
    pub cargo_target: Option<PathBuf>,
}

impl Record {
    pub fn path(root: &Path) -> PathBuf {
        root.with_added_extension("dependencies")
    }

    pub fn read(root: &Path) -> Self {
        serde_json::from_slice(&fs::read(Self::path(root)).unwrap_or_default()).unwrap_or_default()
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        let writing = format!("write beside {}", root.display());
        file_tree::remove(&Self::path(root)).cannot(&writing)?;
        fs::write(Self::path(root), serde_json::to_vec(self).cannot(&writing)?).cannot(&writing)
    }
}

/// The variables to set, on top of `variables`, for a command that runs in `dir`. There are none unless that is
/// within a folder that `Dependencies::copy_to` has filled. It reads one small file and looks for a few others.
pub fn activate(dir: &Path, variables: &Variables) -> Variables {
    let mut set = Variables::new();
    let Some(root) = dir.ancestors().find(|folder| Record::path(folder).is_file()) else { return set };
    let record = Record::read(root);
    let folders = || dir.ancestors().take_while(|folder| folder.starts_with(root));
    // A venv may have been made since the copy.
    let made = folders().map(|folder| folder.join(python::VENV)).find(|venv| python::is_venv(venv));
    let venv = record.venv.as_ref().map(|venv| root.join(venv)).filter(|venv| python::is_venv(venv)).or(made);
    let users_venv_programs = path_in(variables, "VIRTUAL_ENV").map(|venv| venv.join("bin"));

    for name in SEARCH_PATHS {
        let mut paths: Vec<PathBuf> = match name {
            "PATH" => {
                let node_programs = folders().map(|folder| folder.join("node_modules/.bin")).filter(|bin| bin.is_dir());
                venv.iter().map(|venv| venv.join("bin")).chain(node_programs).collect()
            }
            "PYTHONPATH" => record.python_path.iter().map(|path| root.join(path)).collect(),
            _ => vec![],
        };
        for path in variables.get(name).iter().flat_map(|list| list.split(':')).map(Path::new) {
            if venv.is_some() && Some(path) == users_venv_programs.as_deref() {
                continue;
            }
            let inner = record.checkout.as_ref().and_then(|checkout| path.strip_prefix(checkout).ok());
            // Programs that git does not have may still be used. Code may not, or it would be tested instead.
            let moved = inner.map(|inner| root.join(inner)).filter(|moved| name != "PATH" || moved.exists());
            paths.push(moved.unwrap_or_else(|| path.to_owned()));
        }
        let list = paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(":");
        if !list.is_empty() && variables.get(name) != Some(&list) {
            set.insert(name.to_owned(), list);
        }
    }

    let mut set_path = |name: &str, path: &Path| _ = set.insert(name.to_owned(), path.display().to_string());
    if let Some(venv) = &venv {
        set_path("VIRTUAL_ENV", venv);
    }
    let is_named_otherwise = venv.as_ref().is_some_and(|venv| !venv.ends_with(python::VENV));
    if is_named_otherwise || variables.contains_key("UV_PROJECT_ENVIRONMENT") {
        set_path("UV_PROJECT_ENVIRONMENT", venv.as_deref().unwrap_or(python::VENV.as_ref()));
    }
    if let Some(target) = &record.cargo_target {
        set_path("CARGO_TARGET_DIR", &root.join(target));
        set_path("CARGO_BUILD_BUILD_DIR", &root.join(target));
    }
    // Its own folder of environments would keep one for each worktree, for ever.
    set.insert("POETRY_VIRTUALENVS_IN_PROJECT".to_owned(), "true".to_owned());
    set
}
