//! The user's rule files that git ignores, which a worktree would otherwise lack.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::files::name_of;
use crate::agent::rules::{is_ignore_file, is_instruction_file};

/// The folders that are looked into when git ignores them whole.
const RULE_FOLDERS: [&str; 11] = [
    ".claude",
    ".cline",
    ".clinerules",
    ".cursor",
    ".github",
    ".grok",
    ".kimi-code",
    ".pi",
    ".qwen",
    "instructions",
    "rules",
];

/// Their paths from the top, given all that git ignores there.
pub fn find(top: &Path, ignored: Vec<PathBuf>) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    for path in ignored {
        let is_rule_folder = RULE_FOLDERS.contains(&&*name_of(&path.to_string_lossy()));
        if is_rule_folder {
            let mut walk = ignore::WalkBuilder::new(top.join(&path));
            // claude keeps whole checkouts there.
            walk.standard_filters(false).filter_entry(|entry| entry.file_name() != "worktrees");
            let files = walk.build().flatten();
            found.extend(files.filter_map(|file| Some(file.path().strip_prefix(top).ok()?.to_owned())));
        } else {
            found.insert(path);
        }
    }
    found.retain(|path| {
        let name = path.to_string_lossy();
        (is_instruction_file(&name) || is_ignore_file(&name)) && top.join(path).is_file()
    });
    found
}
