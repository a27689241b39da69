//! Python's environments: finding the one that the user works in, and what in it names their checkout.

mod install;

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};

pub(super) use self::install::installs;
use super::{Installed, Item, Kind, Variables, folder_of, has_extension, name_of, path_in, read_text};
use crate::file_tree::children;

/// Where an environment from outside the project goes in a copy, and where a new one is made.
pub const VENV: &str = ".venv";
pub const PROGRAMS: [&str; 5] = ["python", "python3", "pytest", "uv", "poetry"];
const PROJECT_FILES: [&str; 6] =
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "pytest.ini"];
const NATIVE_EXTENSIONS: [&str; 10] = ["c", "cc", "cpp", "cxx", "h", "hpp", "pyx", "pxd", "rs", "f90"];
/// Where poetry, pipenv and virtualenvwrapper keep environments, from the home folder.
const VENV_HOMES: [&str; 4] =
    [".cache/pypoetry/virtualenvs", "Library/Caches/pypoetry/virtualenvs", ".local/share/virtualenvs", ".virtualenvs"];

pub(super) fn is_venv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

pub(super) fn is_native_source(path: &Path) -> bool {
    has_extension(path, &NATIVE_EXTENSIONS)
}

pub(super) fn kind_of(top: &Path, path: &Path) -> Option<Kind> {
    let name = name_of(path);
    // An editable install writes these among the sources.
    if name.ends_with(".egg-info") || matches!(name, "_version.py" | "version.py" | "uv.lock" | "poetry.lock") {
        Some(Kind::Plain)
    } else if name.ends_with(".so") && (name.contains(".cpython-") || name.contains(".abi3.")) {
        Some(Kind::Extension)
    } else {
        is_venv(&top.join(path)).then_some(Kind::Venv)
    }
}

/// Whether a file of an environment may name the environment or the checkout.
pub(super) fn holds_paths(path: &Path) -> bool {
    let name = name_of(path);
    match name_of(folder_of(path)) {
        "bin" => path.starts_with("bin"),
        "site-packages" => has_extension(path, &["pth", "egg-link"]) || name.contains("editable"),
        // poetry lists a package's files by their full paths, and an uninstall deletes what is listed.
        _ => matches!(name, "pyvenv.cfg" | "direct_url.json" | "RECORD"),
    }
}

/// The path by which an environment's scripts know it.
pub(super) fn original_path(venv: &Path) -> Option<PathBuf> {
    let script = read_text(&venv.join("bin/activate"));
    let values =
        script.lines().filter_map(|line| line.trim().trim_start_matches("export ").strip_prefix("VIRTUAL_ENV="));
    values.map(|value| PathBuf::from(value.trim_matches(['"', '\'']))).find(|path| path.is_absolute())
}

/// Settles which environment the project's commands run in.
pub(super) fn find_environment(installed: &mut Installed, top: &Path, variables: &Variables) {
    let project = installed.prefix.ancestors().find(|folder| is_project(&top.join(folder))).map(Path::to_owned);
    let folder = project.clone().unwrap_or_default();
    let named = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].iter().filter_map(|name| path_in(variables, name));
    let active = named.filter_map(|venv| top.join(&folder).join(venv).canonicalize().ok()).find(|venv| is_venv(venv));

    let own: Vec<&Item> = installed.items.iter().filter(|item| item.kind == Kind::Venv).collect();
    let nearest = installed.prefix.ancestors().find_map(|folder| own.iter().find(|venv| folder_of(&venv.to) == folder));
    let only = if own.len() == 1 { own.first() } else { None };
    let active_own = own.iter().find(|venv| Some(&venv.from) == active.as_ref());
    let own = active_own.or(nearest).or(only).map(|venv| venv.to.clone());

    // An active environment may be another project's, unless it has this one installed.
    let is_for_this = |venv: &PathBuf| !editable_folders(&site_packages(venv), top).is_empty();
    let outside = match active {
        _ if active_own.is_some() => None,
        Some(venv) if is_for_this(&venv) => Some(venv),
        _ if own.is_some() || project.is_none() => None,
        active => managed_venv(&top.join(&folder), variables).or(active),
    };
    if let Some(from) = outside {
        installed.record.venv = Some(folder.join(VENV));
        installed.add(Item { from, to: folder.join(VENV), kind: Kind::Venv });
    } else if own.is_some() {
        installed.record.venv = own;
    } else {
        installed.record.python_path = editable_folders(&shared_site_packages(variables), top);
    }
}

fn is_project(folder: &Path) -> bool {
    let has_code = |folder: &Path| children(folder).iter().any(|file| has_extension(file, &["py"]));
    PROJECT_FILES.iter().any(|name| folder.join(name).is_file()) || has_code(folder) || has_code(&folder.join("tests"))
}

/// The newest environment that a tool keeps for the project outside it.
fn managed_venv(project: &Path, variables: &Variables) -> Option<PathBuf> {
    let project: PathBuf = project.components().collect();
    let home = path_in(variables, "HOME")?;
    let moved = [
        path_in(variables, "POETRY_VIRTUALENVS_PATH"),
        path_in(variables, "POETRY_CACHE_DIR").map(|cache| cache.join("virtualenvs")),
        path_in(variables, "XDG_CACHE_HOME").map(|cache| cache.join("pypoetry/virtualenvs")),
        path_in(variables, "WORKON_HOME"),
    ];
    let homes = moved.into_iter().flatten().chain(VENV_HOMES.map(|folder| home.join(folder)));
    let poetry_mark = format!("-{}-py", URL_SAFE.encode(&Sha256::digest(project.to_string_lossy().as_bytes())[..6]));
    let is_projects = |venv: &PathBuf| {
        name_of(venv).contains(&poetry_mark) || Path::new(read_text(&venv.join(".project")).trim()) == project
    };
    let venvs = homes.flat_map(|home| children(&home)).filter(is_projects).filter(|venv| is_venv(venv));
    venvs.max_by_key(|venv| venv.join("bin").metadata().and_then(|bin| bin.modified()).ok())?.canonicalize().ok()
}

/// The folders with the packages of the Python that is installed under `prefix`.
fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let versions = children(&prefix.join("lib")).into_iter().filter(|folder| name_of(folder).starts_with("python"));
    versions.flat_map(|version| ["site-packages", "dist-packages"].map(|name| version.join(name))).collect()
}

/// Those of conda, pyenv, the user and the system.
fn shared_site_packages(variables: &Variables) -> Vec<PathBuf> {
    let mut prefixes = Vec::from_iter(path_in(variables, "HOME").map(|home| home.join(".local")));
    for programs in variables.get("PATH").iter().flat_map(|list| list.split(':')).map(Path::new) {
        let prefix = folder_of(programs);
        match name_of(programs) {
            "shims" => {
                prefixes.extend(["versions", "installs/python"].iter().flat_map(|all| children(&prefix.join(all))))
            }
            _ => prefixes.push(prefix.to_owned()),
        }
    }
    prefixes.iter().flat_map(|prefix| site_packages(prefix)).collect()
}

/// A package that was installed from a folder of the checkout.
struct LocalPackage {
    /// From the top.
    folder: PathBuf,
    is_editable: bool,
}

fn local_packages(site_packages: &[PathBuf], top: &Path) -> Vec<LocalPackage> {
    let read = |package: PathBuf| {
        let origin: serde_json::Value = serde_json::from_str(&read_text(&package.join("direct_url.json"))).ok()?;
        let path = percent_decode_str(origin["url"].as_str()?.strip_prefix("file://")?).decode_utf8().ok()?;
        let folder = Path::new(&*path).strip_prefix(top).ok()?.to_owned();
        Some(LocalPackage { folder, is_editable: origin.get("dir_info")?["editable"] == true })
    };
    let packages = site_packages.iter().flat_map(|folder| children(folder));
    packages.filter(|package| has_extension(package, &["dist-info"])).filter_map(read).collect()
}

/// The folders of the checkout, from its top, in which its installed packages have their code.
fn editable_folders(site_packages: &[PathBuf], top: &Path) -> Vec<PathBuf> {
    let mut folders = vec![];
    for list in site_packages.iter().flat_map(|folder| children(folder)).filter(|file| has_extension(file, &["pth"])) {
        let lines = read_text(&list);
        folders.extend(lines.lines().filter_map(|line| Some(Path::new(line).strip_prefix(top).ok()?.to_owned())));
    }
    for LocalPackage { folder, .. } in local_packages(site_packages, top) {
        let source = folder.join("src");
        folders.push(if top.join(&source).is_dir() { source } else { folder });
    }
    folders.sort();
    folders.dedup();
    folders
}
