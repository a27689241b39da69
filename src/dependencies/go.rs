//! Go keeps modules and builds outside the project, and fetches what it lacks. Only what git ignores needs care.

use std::path::Path;

use super::{Command, Kind, ProjectCopy, Purpose, folder_of, name_of};

pub(super) fn kind_of(top: &Path, path: &Path) -> Option<Kind> {
    let is_needed = match name_of(path) {
        "go.work" | "go.work.sum" | "go.sum" => true,
        "vendor" => top.join(path).join("modules.txt").is_file(),
        _ => false,
    };
    is_needed.then_some(Kind::Plain)
}

/// Go refuses a vendor folder that does not match go.mod.
pub(super) fn installs(copy: &ProjectCopy) -> Vec<Command> {
    let vendors = copy.installed.items.iter().filter(|item| name_of(&item.to) == "vendor");
    let folders = vendors.map(|vendor| folder_of(&vendor.to));
    let has_changed =
        |folder: &&Path| copy.changed_files().any(|path| path.starts_with(folder) && name_of(path) == "go.mod");
    let install = |folder: &Path| {
        let script = if copy.has(folder.join("go.work")) { "go work vendor" } else { "go mod vendor" };
        Command { purpose: Purpose::Update, dir: folder.to_owned(), script: script.to_owned() }
    };
    folders.filter(has_changed).map(install).collect()
}
