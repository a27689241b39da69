//! Giving a copy of a project the dependencies of the user's checkout.
//!
//! They are copied, since through a link the tests would run the user's code and an install would change the user's
//! files. Paths in the copies are then pointed at the new place. Nothing here runs a project's code: where copying is
//! not enough, `Dependencies::commands` says what to run.

mod activation;
mod cargo;
mod generated;
mod go;
mod node;
mod python;
mod relocation;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use activation::activate;
pub use node::NodeProject;

use self::activation::Record;
use self::relocation::{Relocation, Rules};
use crate::blocking::unblock;
use crate::file_tree;
use crate::git::Repo;
use crate::model::{Context, Result};

/// The user's variables.
pub type Variables = BTreeMap<String, String>;

/// Folders with projects that are there to be read by tests or people, and that nobody installs.
const SAMPLE_FOLDERS: [&str; 8] =
    ["test", "tests", "__tests__", "fixtures", "__fixtures__", "testdata", "example", "examples"];

/// What the user has installed and built for a project.
#[derive(Clone)]
pub struct Dependencies(Arc<Installed>);

#[derive(Default)]
struct Installed {
    /// The top of the user's files. There is none for a pull request that is not of their project.
    checkout: Option<PathBuf>,
    /// The working folder, from the top.
    prefix: PathBuf,
    items: Vec<Item>,
    /// What the copies need to know, apart from what their own files show.
    record: Record,
}

/// A file or folder to copy.
struct Item {
    from: PathBuf,
    /// From the top.
    to: PathBuf,
    kind: Kind,
}

#[derive(Clone, PartialEq)]
enum Kind {
    NodeModules,
    Venv,
    CargoTarget,
    /// Other packages, lock files and the settings of tools.
    Plain,
    /// What `npm run build` made of the package in this folder.
    PackageBuild(PathBuf),
    /// A compiled Python module.
    Extension,
    /// Code that was generated from a schema.
    Generated,
}

/// What must be run in a copy before its tests can be.
pub struct Command {
    pub purpose: Purpose,
    /// From the top.
    pub dir: PathBuf,
    pub script: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// What the user has not installed, or has installed in a way that cannot be copied.
    Install,
    /// The copy's dependencies differ from the user's.
    Update,
    Build,
}

/// A copy of the project, as the package managers' rules see it.
struct ProjectCopy<'a> {
    installed: &'a Installed,
    root: &'a Path,
    /// The files that differ from the user's.
    changed: &'a [PathBuf],
}

impl Dependencies {
    pub async fn find(repo: &Repo, variables: &Variables) -> Result<Self> {
        let Some(top) = repo.top.clone() else { return Ok(Self::none(repo)) };
        let unversioned = repo.unversioned().await?;
        let prefix = repo.prefix.clone();
        let variables = variables.clone();
        Ok(Self(Arc::new(unblock(move || Installed::find(top, prefix, &unversioned, &variables)).await)))
    }

    /// For code that is to get nothing of the user's. All that it needs is then installed.
    pub fn none(repo: &Repo) -> Self {
        Self(Arc::new(Installed { prefix: repo.prefix.clone(), ..Installed::default() }))
    }

    /// Where the copies go, from the top.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.0.items.iter().map(|item| item.to.clone()).collect()
    }

    /// Copies them into a folder that holds the project's files, of which `changed` differ from the user's. Earlier
    /// copies there are put back as they were. A file is written beside the folder, for `activate`.
    pub async fn copy_to(&self, root: &Path, changed: &[PathBuf]) -> Result<()> {
        self.in_copy(root, changed, |copy| copy.fill()).await
    }

    /// What is still to be run there: installs for what has changed or was never installed, and then builds.
    /// What was never installed is left so, unless `test` runs a program of its language.
    pub async fn commands(&self, root: &Path, changed: &[PathBuf], test: &str) -> Vec<Command> {
        let runs_one_of =
            |programs: &[&str]| test.split(|c: char| !c.is_alphanumeric()).any(|word| programs.contains(&word));
        let runs_python = runs_one_of(&python::PROGRAMS);
        let runs_node = runs_one_of(&node::PROGRAMS);
        let list = move |copy: &ProjectCopy| {
            let lists = [python::installs(copy, runs_python), node::installs(copy, runs_node), go::installs(copy)];
            lists.into_iter().flatten().chain(node::builds(copy)).collect()
        };
        self.in_copy(root, changed, list).await
    }

    async fn in_copy<T: Send + 'static>(
        &self,
        root: &Path,
        changed: &[PathBuf],
        work: impl FnOnce(&ProjectCopy) -> T + Send + 'static,
    ) -> T {
        let installed = Arc::clone(&self.0);
        let root = root.to_owned();
        let changed = changed.to_vec();
        unblock(move || work(&ProjectCopy { installed: &installed, root: &root, changed: &changed })).await
    }
}

/// What was last copied into a folder, from its top.
pub fn copied_into(root: &Path) -> Vec<PathBuf> {
    Record::read(root).copied
}

/// Deletes the dependencies in a copy of a project, both copied and installed. `unversioned` lists what git does not
/// have there.
pub async fn remove_from(root: &Path, unversioned: Vec<PathBuf>) -> Result<()> {
    let root = root.to_owned();
    unblock(move || {
        let copied = copied_into(&root);
        let installed = unversioned.into_iter().filter(|path| is_installed(&root, path));
        for path in copied.into_iter().chain(installed).filter(|path| !file_tree::is_behind_link(&root, path)) {
            file_tree::remove(&root.join(&path)).cannot(format_args!("remove {}", root.join(&path).display()))?;
        }
        Ok(())
    })
    .await
}

fn is_installed(root: &Path, path: &Path) -> bool {
    matches!(kind_of(root, path), Some(Kind::NodeModules | Kind::Venv | Kind::CargoTarget))
}

fn kind_of(top: &Path, path: &Path) -> Option<Kind> {
    [node::kind_of, python::kind_of, cargo::kind_of, go::kind_of, generated::kind_of]
        .iter()
        .find_map(|kind_of| kind_of(top, path))
}

impl Installed {
    fn find(top: PathBuf, prefix: PathBuf, unversioned: &[PathBuf], variables: &Variables) -> Self {
        let mut builds = node::BuildFinder::new(&top);
        let mut items: Vec<Item> = vec![];
        for path in unversioned {
            // git may list a folder and then what is in it.
            if items.last().is_some_and(|item| path.starts_with(&item.to)) {
                continue;
            }
            if let Some(kind) = kind_of(&top, path).or_else(|| builds.kind_of(path))
                && let Ok(from) = top.join(path).canonicalize()
            {
                items.push(Item { from, to: path.clone(), kind });
            }
        }
        let mut installed = Self { checkout: Some(top.clone()), prefix, items, record: Record::default() };
        python::find_environment(&mut installed, &top, variables);
        cargo::find_shared_target(&mut installed, &top, variables);
        installed.record.checkout = Some(top);
        installed
    }

    /// Puts an item in, in place of any at its path.
    fn add(&mut self, item: Item) {
        self.items.retain(|other| other.to != item.to);
        self.items.push(item);
    }
}

impl ProjectCopy<'_> {
    fn fill(&self) -> Result<()> {
        let stamp = Record::path(self.root).metadata().ok();
        let mut record = self.installed.record.clone();
        let earlier = copied_into(self.root);
        if let Some(checkout) = &self.installed.checkout {
            let relocation = Relocation::new(checkout, self.root, &self.installed.items);
            for item in self.installed.items.iter().filter(|item| self.has_place_at(&item.to)) {
                let to = self.root.join(&item.to);
                let copying = format!("copy {} into a worktree", item.to.display());
                if self.is_stale(item) {
                    file_tree::remove(&to).cannot(&copying)?;
                    continue;
                }
                let rules = Rules::new(item, &relocation, self.root);
                file_tree::mirror(&item.from, &to, &rules, stamp.as_ref()).cannot(&copying)?;
                record.copied.push(item.to.clone());
            }
        }
        for path in earlier.iter().filter(|path| !record.copied.contains(path) && self.has_place_at(path)) {
            file_tree::remove(&self.root.join(path)).cannot(format_args!("remove {}", path.display()))?;
        }
        record.write(self.root)
    }

    /// The copy may lack its folder, or have files of its own there.
    fn has_place_at(&self, path: &Path) -> bool {
        self.root.join(folder_of(path)).is_dir()
            && !file_tree::is_behind_link(self.root, path)
            && !self.changed.iter().any(|changed| changed.starts_with(path))
    }

    /// Whether it was built from files that differ here. Tests that ran it would not see this copy's code.
    fn is_stale(&self, item: &Item) -> bool {
        match &item.kind {
            Kind::PackageBuild(package) => self.changed.iter().any(|path| path.starts_with(package)),
            Kind::Extension => self.changed.iter().any(|path| python::is_native_source(path)),
            Kind::Generated => self.changed.iter().any(|path| generated::is_schema(path)),
            Kind::NodeModules | Kind::Venv | Kind::CargoTarget | Kind::Plain => false,
        }
    }

    fn has(&self, path: impl AsRef<Path>) -> bool {
        self.root.join(path).exists()
    }

    fn read(&self, path: impl AsRef<Path>) -> String {
        read_text(&self.root.join(path))
    }

    fn read_users(&self, path: &Path) -> String {
        self.installed.checkout.as_ref().map(|top| read_text(&top.join(path))).unwrap_or_default()
    }

    /// The changed files that are there, and not in a folder of samples.
    fn changed_files(&self) -> impl Iterator<Item = &PathBuf> {
        let is_installed = |folder: &Path| self.installed.items.iter().any(|item| folder_of(&item.to) == folder);
        self.changed.iter().filter(move |path| {
            let from_here = path.strip_prefix(&self.installed.prefix).unwrap_or(path);
            let is_sample = from_here.iter().any(|part| SAMPLE_FOLDERS.iter().any(|name| part == *name));
            (!is_sample || is_installed(folder_of(path))) && self.has(path)
        })
    }
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own == *extension))
}

/// Empty if it is missing, or no plain file.
fn read_text(path: &Path) -> String {
    let text = if path.is_file() { fs::read_to_string(path).unwrap_or_default() } else { String::new() };
    text.trim_start_matches('\u{feff}').to_owned()
}

fn parse_toml(text: &str) -> serde_json::Value {
    toml::from_str(text).unwrap_or_default()
}

/// The path that a variable holds. An empty variable counts as not set.
fn path_in(variables: &Variables, name: &str) -> Option<PathBuf> {
    variables.get(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
