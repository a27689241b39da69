//! The files of git's own that a sandbox needs, and those among them through which git would run a program.

use std::fs;
use std::path::{Path, PathBuf};

use super::scratch::ScratchRepo;

/// git follows borrowed objects no further than this.
const MAX_ALTERNATE_DEPTH: usize = 5;

pub struct WorktreeFiles {
    pub writable: PathBuf,
    pub read_only: Vec<PathBuf>,
}

/// Whether a folder is the top of one of magui's worktrees. What shows that is beside it, where no command can write.
pub fn is_worktree(dir: &Path) -> bool {
    dir.file_name().is_some() && ScratchRepo::of(dir).path().is_dir()
}

pub fn worktree_files(root: &Path) -> WorktreeFiles {
    let scratch = ScratchRepo::of(root).path().to_owned();
    let mut read_only = vec![root.join(".git")];
    read_only.extend(["config", "commondir", "objects/info"].map(|name| scratch.join(name)));
    read_only.retain(|path| !path.is_symlink());
    read_only.extend(borrowed_objects(&scratch.join("objects"), MAX_ALTERNATE_DEPTH));
    WorktreeFiles { writable: scratch, read_only }
}

/// All that git reads of one of the user's repositories.
pub fn repository_files(top: &Path) -> Vec<PathBuf> {
    let link = fs::read_to_string(top.join(".git")).unwrap_or_default();
    let git_dir = top.join(link.strip_prefix("gitdir:").map_or(".git", str::trim));
    let common = git_dir.join(fs::read_to_string(git_dir.join("commondir")).unwrap_or_default().trim());
    let mut files = borrowed_objects(&common.join("objects"), MAX_ALTERNATE_DEPTH);
    files.push(top.join(".git"));
    let submodules = fs::read_to_string(top.join(".gitmodules")).unwrap_or_default();
    let paths = submodules.lines().filter_map(|line| line.trim().strip_prefix("path")?.trim_start().strip_prefix('='));
    let links = paths.map(|path| top.join(path.trim()).join(".git"));
    files.extend(links.filter(|link| link.canonicalize().is_ok_and(|real| real.starts_with(top))));
    files.extend([git_dir, common].into_iter().filter(|folder| folder.join("HEAD").is_file()));
    files
}

fn borrowed_objects(objects: &Path, depth: usize) -> Vec<PathBuf> {
    let listed = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
    let mut folders: Vec<PathBuf> = listed.lines().map(|line| objects.join(line)).collect();
    folders.retain(|folder| folder.ends_with("objects"));
    if depth > 0 {
        folders.extend(folders.clone().iter().flat_map(|folder| borrowed_objects(folder, depth - 1)));
    }
    folders
}
