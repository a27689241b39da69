//! The commands that bring a copy's Python environment up to date: uv's, poetry's or pip's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{VENV, is_venv, local_packages, site_packages};
use crate::dependencies::{Command, Kind, ProjectCopy, Purpose, folder_of, has_extension, name_of, parse_toml};

const MANIFEST: &str = "pyproject.toml";
/// What is installed where the user has no checkout, and so no environment.
const USUAL_MANIFESTS: [&str; 4] = [MANIFEST, "setup.py", "requirements.txt", "requirements-dev.txt"];
/// The parts of a pyproject.toml that say what to install.
const DEPENDENCY_KEYS: [&str; 9] = [
    "/project/name",
    "/project/dependencies",
    "/project/optional-dependencies",
    "/project/scripts",
    "/project/entry-points",
    "/dependency-groups",
    "/tool/poetry",
    "/tool/uv",
    "/tool/setuptools",
];
/// The extras and groups that hold a project's test tools.
const TEST_GROUPS: [&str; 4] = ["dev", "test", "tests", "testing"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Installer {
    Uv,
    Poetry,
    Pip,
}

/// One project's install.
struct Due {
    purpose: Purpose,
    pip_arguments: Vec<String>,
}

/// With `is_needed`, what the user has not installed is installed too.
pub(in crate::dependencies) fn installs(copy: &ProjectCopy, is_needed: bool) -> Vec<Command> {
    let mut projects: BTreeMap<(PathBuf, Installer), Due> = BTreeMap::new();
    let mut add = |project, purpose, arguments: Vec<String>| {
        projects.entry(project).or_insert(Due { purpose, pip_arguments: vec![] }).pip_arguments.extend(arguments);
    };
    for path in copy.changed_files().filter(|path| changes_dependencies(copy, path)) {
        add(project_of(copy, folder_of(path)), Purpose::Update, pip_arguments(copy, path));
    }
    for package in packages_to_rebuild(copy) {
        add((package, Installer::Pip), Purpose::Install, ["-e", "."].map(str::to_owned).into());
    }
    let here = project_of(copy, &copy.installed.prefix);
    if is_needed && venv_of(copy, &here.0).is_none() {
        if here.1 != Installer::Pip {
            add(here, Purpose::Install, vec![]);
        } else if copy.installed.checkout.is_none() {
            for path in USUAL_MANIFESTS.map(|name| here.0.join(name)).iter().filter(|path| copy.has(path)) {
                add(here.clone(), Purpose::Install, pip_arguments(copy, path));
            }
        }
    }
    let command = |((dir, installer), due): ((PathBuf, Installer), Due)| {
        let script = script(copy, &dir, installer, &due.pip_arguments)?;
        Some(Command { purpose: due.purpose, dir, script })
    };
    projects.into_iter().filter_map(command).collect()
}

/// What pip is to install for one file that lists dependencies.
fn pip_arguments(copy: &ProjectCopy, path: &Path) -> Vec<String> {
    if is_requirements(path) {
        vec!["-r".to_owned(), name_of(path).to_owned()]
    } else {
        own_package(copy, folder_of(path))
    }
}

fn is_requirements(path: &Path) -> bool {
    let folder = name_of(folder_of(path));
    let is_named_so = name_of(path).contains("requirements") || folder == "requirements";
    has_extension(path, &["txt"]) && is_named_so && !matches!(folder, "doc" | "docs")
}

fn changes_dependencies(copy: &ProjectCopy, path: &Path) -> bool {
    match name_of(path) {
        MANIFEST => {
            let ours = parse_toml(&copy.read(path));
            let theirs = parse_toml(&copy.read_users(path));
            DEPENDENCY_KEYS.iter().any(|key| ours.pointer(key) != theirs.pointer(key))
        }
        "setup.py" => copy.read(path).contains("setup("),
        "setup.cfg" => copy.read(path).contains("[options]"),
        "uv.lock" | "poetry.lock" => true,
        _ => is_requirements(path),
    }
}

/// The folder in which to install, and with what. A member of a workspace has its lock file above it.
fn project_of(copy: &ProjectCopy, folder: &Path) -> (PathBuf, Installer) {
    for above in folder.ancestors() {
        if copy.has(above.join("uv.lock")) {
            return (above.to_owned(), Installer::Uv);
        }
        if copy.has(above.join("poetry.lock")) || manifest(copy, above).pointer("/tool/poetry").is_some() {
            return (above.to_owned(), Installer::Poetry);
        }
    }
    (folder.to_owned(), Installer::Pip)
}

fn manifest(copy: &ProjectCopy, folder: &Path) -> Value {
    parse_toml(&copy.read(folder.join(MANIFEST)))
}

fn venv_of(copy: &ProjectCopy, folder: &Path) -> Option<PathBuf> {
    let usual = folder.ancestors().map(|above| above.join(VENV));
    usual.chain(copy.installed.record.venv.clone()).map(|venv| copy.root.join(venv)).find(|venv| is_venv(venv))
}

/// The project's own packages of which the environment has an old copy, or whose compiled modules are out of date.
fn packages_to_rebuild(copy: &ProjectCopy) -> Vec<PathBuf> {
    let Some(top) = &copy.installed.checkout else { return vec![] };
    let items = &copy.installed.items;
    let venvs = items.iter().filter(|item| item.kind == Kind::Venv);
    let mut packages = local_packages(&venvs.flat_map(|venv| site_packages(&venv.from)).collect::<Vec<_>>(), top);
    let has_stale_module = |folder: &Path| {
        items.iter().any(|item| item.kind == Kind::Extension && item.to.starts_with(folder) && copy.is_stale(item))
    };
    packages.retain(|package| copy.has(&package.folder) && (!package.is_editable || has_stale_module(&package.folder)));
    packages.into_iter().map(|package| package.folder).collect()
}

fn test_extras(manifest: &Value) -> Vec<&'static str> {
    TEST_GROUPS.into_iter().filter(|name| manifest["project"]["optional-dependencies"][*name].is_array()).collect()
}

/// pip's arguments for the package in a folder, with its test tools.
fn own_package(copy: &ProjectCopy, folder: &Path) -> Vec<String> {
    let manifest = manifest(copy, folder);
    let groups = TEST_GROUPS.iter().filter_map(|name| manifest["dependency-groups"][*name].as_array()).flatten();
    let mut arguments: Vec<String> =
        groups.filter_map(Value::as_str).filter(|name| !name.starts_with('-')).map(str::to_owned).collect();
    if manifest["project"].is_object() || ["setup.py", "setup.cfg"].iter().any(|name| copy.has(folder.join(name))) {
        let extras = test_extras(&manifest).join(",");
        arguments.extend(["-e".to_owned(), if extras.is_empty() { ".".to_owned() } else { format!(".[{extras}]") }]);
    }
    arguments
}

/// `None` if there is nothing to install.
fn script(copy: &ProjectCopy, folder: &Path, installer: Installer, pip_arguments: &[String]) -> Option<String> {
    let extras = test_extras(&manifest(copy, folder));
    let with = |flag: &str| extras.iter().map(|extra| format!(" {flag} {extra}")).collect::<String>();
    let venv = venv_of(copy, folder);
    let script = match installer {
        // What the user has installed beyond the lock file stays.
        Installer::Uv => format!("uv sync --inexact --all-packages{}", with("--extra")),
        Installer::Poetry => format!("{{ poetry check --lock || poetry lock; }} && poetry install{}", with("--extras")),
        Installer::Pip if pip_arguments.is_empty() => return None,
        Installer::Pip => format!("{} {}", pip_install(copy, folder, venv), shell_words::join(pip_arguments)),
    };
    Some(script)
}

fn pip_install(copy: &ProjectCopy, folder: &Path, venv: Option<PathBuf>) -> String {
    let to_top = "../".repeat(folder.components().count());
    let from_here = |path: &Path| {
        let relative = format!("{to_top}{}", path.strip_prefix(copy.root).unwrap_or(path).display());
        shell_words::quote(&relative).into_owned()
    };
    match venv {
        Some(venv) if !venv.join("bin/pip").exists() && copy.read(venv.join("pyvenv.cfg")).contains("\nuv = ") => {
            format!("uv pip install --python {}", from_here(&venv))
        }
        Some(venv) => format!("{}/bin/python -m pip install", from_here(&venv)),
        // The user's own Python stays as it is, and its packages are still found.
        None => {
            let venv = from_here(&copy.installed.prefix.join(VENV));
            format!("python3 -m venv --system-site-packages {venv} && {venv}/bin/python -m pip install")
        }
    }
}
