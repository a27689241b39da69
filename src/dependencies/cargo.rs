//! cargo's target folder. Only what it has built of other people's crates is copied. The project's own programs
//! have the checkout's paths compiled in, and cargo would take them for fresh.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Installed, Item, Kind, Variables, folder_of, name_of, parse_toml, path_in, read_text};
use crate::file_tree::children;

/// The profile that `cargo test` builds.
const PROFILE: &str = "debug";

pub(super) fn kind_of(top: &Path, path: &Path) -> Option<Kind> {
    let kind = match name_of(path) {
        "target" => Kind::CargoTarget,
        "Cargo.lock" | "rust-toolchain.toml" => Kind::Plain,
        _ => return None,
    };
    top.join(folder_of(path)).join("Cargo.toml").is_file().then_some(kind)
}

/// Where the user's projects share one target folder, each copy still gets its own, or rivals would run each other's
/// programs.
pub(super) fn find_shared_target(installed: &mut Installed, top: &Path, variables: &Variables) {
    let Some(shared) = shared_target(variables) else { return };
    let workspace = installed.prefix.ancestors().find(|folder| top.join(folder).join("Cargo.lock").is_file());
    let to = workspace.map_or_else(|| PathBuf::from("target"), |folder| folder.join("target"));
    installed.record.cargo_target = Some(to.clone());
    if workspace.is_some()
        && let Ok(from) = top.join(&installed.prefix).join(shared).canonicalize()
    {
        installed.add(Item { from, to, kind: Kind::CargoTarget });
    }
}

fn shared_target(variables: &Variables) -> Option<PathBuf> {
    let names = ["CARGO_BUILD_BUILD_DIR", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"];
    names.iter().find_map(|name| path_in(variables, name)).or_else(|| {
        let home = path_in(variables, "CARGO_HOME").or_else(|| Some(path_in(variables, "HOME")?.join(".cargo")))?;
        let build = &parse_toml(&read_text(&home.join("config.toml")))["build"];
        Some(folder_of(&home).join(build["build-dir"].as_str().or(build["target-dir"].as_str())?))
    })
}

/// The packages that come from a registry or from git.
pub(super) struct ForeignCrates {
    names: HashSet<String>,
    /// cargo puts one of these into the name of each file that it builds of them.
    hashes: HashSet<String>,
}

impl ForeignCrates {
    pub(super) fn read(target: &Path, workspace: &Path) -> Self {
        let lock = parse_toml(&read_text(&workspace.join("Cargo.lock")));
        let names = |is_foreign: bool| -> HashSet<String> {
            let packages = lock["package"].as_array().into_iter().flatten();
            let wanted = packages.filter(|package| package["source"].is_string() == is_foreign);
            wanted.filter_map(|package| Some(package["name"].as_str()?.to_owned())).collect()
        };
        let names = &names(true) - &names(false);
        let units = children(&target.join(PROFILE).join(".fingerprint"));
        let units = units.iter().filter_map(|unit| name_of(unit).rsplit_once('-'));
        let hashes = units.filter(|(name, _)| names.contains(*name)).map(|(_, hash)| hash.to_owned()).collect();
        Self { names, hashes }
    }

    /// `path` is from the target folder.
    pub(super) fn includes(&self, path: &Path) -> bool {
        let parts: Vec<&str> = path.iter().filter_map(|part| part.to_str()).collect();
        match parts[..] {
            ["CACHEDIR.TAG" | ".rustc_info.json" | PROFILE] | [PROFILE, ".fingerprint" | "build" | "deps"] => true,
            [PROFILE, _, unit, ..] => {
                let hash = unit.split(['-', '.']).any(|word| self.hashes.contains(word));
                hash || parts[1] == "build" && self.names.contains(unit)
            }
            _ => false,
        }
    }
}
