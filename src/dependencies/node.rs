//! npm, pnpm, yarn and bun.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Command, Kind, ProjectCopy, Purpose, folder_of, name_of, read_text};

pub const PROGRAMS: [&str; 6] = ["node", "npm", "npx", "pnpm", "yarn", "bun"];
const MANIFEST: &str = "package.json";
const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";
const LOCK_FILES: [(&str, PackageManager); 6] = [
    ("pnpm-lock.yaml", PackageManager::Pnpm),
    ("yarn.lock", PackageManager::Yarn),
    ("bun.lock", PackageManager::Bun),
    ("bun.lockb", PackageManager::Bun),
    ("package-lock.json", PackageManager::Npm),
    ("npm-shrinkwrap.json", PackageManager::Npm),
];
/// The keys of a package.json that say what to install.
const DEPENDENCY_KEYS: [&str; 8] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
    "workspaces",
    "overrides",
    "resolutions",
    "pnpm",
];
const ENTRY_KEYS: [&str; 5] = ["main", "module", "types", "bin", "exports"];

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum PackageManager {
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

/// The top folder of a package, or of a workspace of them.
pub struct NodeProject {
    manager: PackageManager,
    /// Yarn 2 and later take other arguments.
    is_modern_yarn: bool,
    has_lock_file: bool,
    is_workspace: bool,
    manifest: Value,
}

impl NodeProject {
    pub fn new(manifest: &str, has_file: impl Fn(&str) -> bool) -> Self {
        let manifest = parse(manifest);
        let (declared, version) = manifest["packageManager"].as_str().and_then(|it| it.split_once('@')).unzip();
        let locked = LOCK_FILES.iter().find(|(name, _)| has_file(name)).map(|(_, manager)| *manager);
        let usual = if has_file(PNPM_WORKSPACE) { PackageManager::Pnpm } else { PackageManager::Npm };
        Self {
            manager: declared.and_then(|name| name.parse().ok()).or(locked).unwrap_or(usual),
            is_modern_yarn: has_file(".yarnrc.yml") || version.is_some_and(|version| !version.starts_with("1.")),
            has_lock_file: locked.is_some(),
            is_workspace: has_file(PNPM_WORKSPACE) || !manifest["workspaces"].is_null(),
            manifest,
        }
    }

    fn at(copy: &ProjectCopy, folder: &Path) -> Self {
        Self::new(&copy.read(folder.join(MANIFEST)), |name| copy.has(folder.join(name)))
    }

    pub fn is_workspace(&self) -> bool {
        self.is_workspace
    }

    pub fn has_script(&self, name: &str) -> bool {
        self.manifest["scripts"][name].as_str().is_some_and(|script| !script.contains("no test specified"))
    }

    /// The command that runs a script of one package.
    pub fn run(&self, script: &str) -> String {
        match (self.manager, script) {
            // `bun test` is its own test runner.
            (PackageManager::Npm | PackageManager::Pnpm | PackageManager::Yarn, "test") => {
                format!("{} test", self.manager)
            }
            _ => format!("{} run {script}", self.manager),
        }
    }

    /// The command that runs a script in each package of the workspace that has it.
    pub fn run_in_all(&self, script: &str) -> String {
        match self.manager {
            PackageManager::Pnpm => format!("pnpm --recursive run {script}"),
            PackageManager::Yarn if self.is_modern_yarn => {
                format!("yarn workspaces foreach --all --topological-dev run {script}")
            }
            PackageManager::Bun => format!("bun run --filter '*' {script}"),
            // Yarn 1 fails on a package without the script, and lays out a workspace as npm does.
            PackageManager::Npm | PackageManager::Yarn => format!("npm run {script} --workspaces --if-present"),
        }
    }

    /// An agent may have edited package.json alone, so the lock file may be behind.
    fn install(&self) -> &'static str {
        match (self.manager, self.has_lock_file) {
            (PackageManager::Npm, true) => "npm install --no-audit --no-fund",
            (PackageManager::Npm, false) => "npm install --no-audit --no-fund --no-package-lock",
            (PackageManager::Pnpm, _) => "pnpm install --no-frozen-lockfile",
            (PackageManager::Yarn, _) if self.is_modern_yarn => "yarn install --no-immutable",
            (PackageManager::Yarn, _) => "yarn install --non-interactive --check-files",
            (PackageManager::Bun, _) => "bun install",
        }
    }

    fn needs_install(&self) -> bool {
        let has_entries = |key: &&str| self.manifest[*key].as_object().is_some_and(|entries| !entries.is_empty());
        self.is_workspace || DEPENDENCY_KEYS.iter().any(has_entries)
    }
}

fn parse(manifest: &str) -> Value {
    serde_json::from_str(manifest.trim_start_matches('\u{feff}')).unwrap_or_default()
}

fn is_lock_file(name: &str) -> bool {
    LOCK_FILES.iter().any(|(lock, _)| name == *lock)
}

pub(super) fn kind_of(_top: &Path, path: &Path) -> Option<Kind> {
    let name = name_of(path);
    let is_yarns = name == ".yarn" || name.starts_with(".pnp.") || name_of(folder_of(path)) == ".yarn";
    match name {
        "node_modules" => Some(Kind::NodeModules),
        _ => (is_yarns || is_lock_file(name)).then_some(Kind::Plain),
    }
}

/// Tools keep what they have made of the user's own code in these.
pub(super) fn is_cache(path: &Path) -> bool {
    matches!(name_of(path), ".cache" | ".vite" | ".vite-temp" | ".tmp") && name_of(folder_of(path)) == "node_modules"
}

/// pnpm's scripts and records have the project's path.
pub(super) fn holds_paths(path: &Path) -> bool {
    let name = name_of(path);
    name_of(folder_of(path)) == ".bin" || name == ".modules.yaml" || name.starts_with(".pnpm-workspace-state")
}

/// Tells which ignored files are what a package gives to those that import it.
pub(super) struct BuildFinder<'a> {
    top: &'a Path,
    /// The files that the package.json in each folder names, if there is one.
    entry_points: HashMap<PathBuf, Option<Vec<PathBuf>>>,
}

impl<'a> BuildFinder<'a> {
    pub(super) fn new(top: &'a Path) -> Self {
        Self { top, entry_points: HashMap::new() }
    }

    pub(super) fn kind_of(&mut self, path: &Path) -> Option<Kind> {
        for package in path.ancestors().skip(1) {
            let read = || entry_points(&self.top.join(package).join(MANIFEST));
            if let Some(entries) = self.entry_points.entry(package.to_owned()).or_insert_with(read) {
                let is_entry = entries.iter().any(|entry| package.join(entry).starts_with(path));
                return is_entry.then(|| Kind::PackageBuild(package.to_owned()));
            }
        }
        None
    }
}

fn entry_points(manifest: &Path) -> Option<Vec<PathBuf>> {
    if !manifest.is_file() {
        return None;
    }
    let manifest = parse(&read_text(manifest));
    let mut due: Vec<&Value> = ENTRY_KEYS.iter().map(|key| &manifest[*key]).collect();
    let mut paths = vec![];
    while let Some(value) = due.pop() {
        match value {
            Value::String(path) => paths.push(PathBuf::from(path.trim_start_matches("./"))),
            Value::Array(values) => due.extend(values),
            Value::Object(values) => due.extend(values.values()),
            _ => {}
        }
    }
    Some(paths)
}

/// The workspace that a package belongs to, or else its own folder.
fn project_of<'p>(copy: &ProjectCopy, package: &'p Path) -> &'p Path {
    let is_top = |folder: &&Path| {
        let project = NodeProject::at(copy, folder);
        project.is_workspace || *folder == package && project.has_lock_file
    };
    package.ancestors().find(is_top).unwrap_or(package)
}

/// With `is_needed`, what the user has not installed is installed too.
pub(super) fn installs(copy: &ProjectCopy, is_needed: bool) -> Vec<Command> {
    let changes_dependencies = |path: &&PathBuf| match name_of(path) {
        MANIFEST => {
            let ours = parse(&copy.read(path));
            let theirs = parse(&copy.read_users(path));
            // A new package of a workspace has to be linked.
            ours["name"] != theirs["name"] || DEPENDENCY_KEYS.iter().any(|key| ours[*key] != theirs[*key])
        }
        name => name == PNPM_WORKSPACE || is_lock_file(name),
    };
    let changed = copy.changed_files().filter(changes_dependencies);
    let mut folders: BTreeMap<&Path, Purpose> =
        changed.map(|path| (project_of(copy, folder_of(path)), Purpose::Update)).collect();

    let here = copy.installed.prefix.ancestors().find(|folder| copy.has(folder.join(MANIFEST)));
    if let Some(folder) = here.map(|package| project_of(copy, package))
        && (is_needed && !is_installed(copy, folder) || has_stale_package(copy, folder))
    {
        folders.entry(folder).or_insert(Purpose::Install);
    }
    let install = |(folder, purpose): (&Path, Purpose)| {
        let project = NodeProject::at(copy, folder);
        let script = project.install().to_owned();
        let is_due = project.needs_install() || copy.has(folder.join("node_modules"));
        is_due.then(|| Command { purpose, dir: folder.to_owned(), script })
    };
    folders.into_iter().filter_map(install).collect()
}

fn is_installed(copy: &ProjectCopy, project: &Path) -> bool {
    if !copy.has(project.join(".pnp.cjs")) {
        return copy.has(project.join("node_modules"));
    }
    // Yarn finds its cache in the home folder by a path from the project, which is wrong in any other place.
    let tables = [".pnp.cjs", ".pnp.data.json"].map(|name| copy.read(project.join(name)));
    !tables.iter().any(|table| table.contains(r#""packageLocation": "../"#))
}

/// Whether a package has changed that pnpm or yarn has copied from its folder, as they do with `file:`.
fn has_stale_package(copy: &ProjectCopy, project: &Path) -> bool {
    if copy.changed.is_empty() {
        return false;
    }
    let locks = ["pnpm-lock.yaml", "yarn.lock"].map(|name| copy.read(project.join(name))).concat();
    let sources =
        locks.split("file:").skip(1).filter_map(|rest| rest.split(['"', '\'', ':', '#', '(', ',', '\n']).next());
    // A path may start from any package, so only its end is compared.
    let folders: BTreeSet<&str> =
        sources.map(|path| path.trim_start_matches(['.', '/'])).filter(|it| !it.is_empty()).collect();
    copy.changed.iter().flat_map(|path| path.ancestors()).any(|above| folders.iter().any(|end| above.ends_with(end)))
}

/// Builds again what the user had built and what was not copied, since its sources differ.
pub(super) fn builds(copy: &ProjectCopy) -> Vec<Command> {
    let mut scripts = BTreeSet::new();
    for item in copy.installed.items.iter().filter(|item| copy.is_stale(item)) {
        let Kind::PackageBuild(package) = &item.kind else { continue };
        let folder = project_of(copy, package);
        let project = NodeProject::at(copy, folder);
        if project.has_script("build") {
            scripts.insert((folder, project.run("build")));
        } else if NodeProject::at(copy, package).has_script("build") {
            scripts.insert((folder, project.run_in_all("build")));
        }
    }
    scripts
        .into_iter()
        .map(|(folder, script)| Command { purpose: Purpose::Build, dir: folder.to_owned(), script })
        .collect()
}
