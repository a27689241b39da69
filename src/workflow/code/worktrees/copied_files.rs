//! The user's files that a worktree gets and that are in no commit: those that `copy` names, and ignored rule files.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::{Worktrees, ignored_rules};
use crate::blocking::unblock;
use crate::file_tree;
use crate::model::{Context, Error, Result};

impl Worktrees<'_> {
    /// Copies what `copy` names, and returns the paths of the files that were new.
    pub(super) async fn copy_named_files(&self, root: &Path) -> Result<Vec<String>> {
        let Some(top) = &self.repo().top else { return Ok(vec![]) };
        let mut copied = vec![];
        for name in &self.project_commands.copy {
            if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                return Err(Error::usage(format!("`copy` names {name}, which is outside the project"))
                    .hint("give paths from the project's top"));
            }
            if !top.join(name).exists() {
                self.run.warn(format!("`copy` names {name}, which is not in {}.", top.display()));
            }
            let top = top.clone();
            let name = PathBuf::from(name);
            let root = root.to_owned();
            let dependencies = self.dependencies().await?.paths();
            copied.extend(unblock(move || copy_tree(&top, &name, &root, &dependencies)).await?);
        }
        Ok(copied)
    }

    /// Gives a worktree the user's rule files that git ignores, such as CLAUDE.local.md. Returns their paths.
    pub(super) async fn copy_ignored_rules(&self, root: &Path) -> Result<Vec<String>> {
        let Some(top) = &self.repo().top else { return Ok(vec![]) };
        if self.is_fork {
            return Ok(vec![]);
        }
        let find = async || {
            let ignored = self.repo().ignored().await?;
            let top = top.clone();
            Ok::<_, Error>(unblock(move || ignored_rules::find(&top, ignored)).await)
        };
        let rules = self.ignored_rules.get_or_try_init(find).await?.clone();
        let top = top.clone();
        let root = root.to_owned();
        unblock(move || copy_files(rules.into_iter().map(|path| (top.join(&path), path)), &root, LinkHandling::Follow))
            .await
    }
}

#[derive(Clone, Copy)]
enum LinkHandling {
    Follow,
    Keep,
}

/// Copies the files at or below `name`. Dependencies are left to the code that repairs them.
fn copy_tree(top: &Path, name: &Path, root: &Path, dependencies: &[PathBuf]) -> Result<Vec<String>> {
    let skipped: Vec<PathBuf> = dependencies.iter().map(|path| top.join(path)).collect();
    let start = top.join(name);
    if skipped.iter().any(|path| start.starts_with(path)) {
        return Ok(vec![]);
    }
    let links = if start.is_dir() { LinkHandling::Keep } else { LinkHandling::Follow };
    let mut walk = ignore::WalkBuilder::new(start);
    walk.standard_filters(false).filter_entry(move |entry| !skipped.iter().any(|path| entry.path() == path));
    let is_file = |entry: &ignore::DirEntry| entry.path().is_file() || entry.depth() > 0 && entry.path_is_symlink();
    let files = walk.build().flatten().filter(is_file).map(ignore::DirEntry::into_path);
    let from_top = |file: &Path| file.strip_prefix(top).unwrap_or(file).iter().filter(|part| *part != ".").collect();
    copy_files(files.map(|file| (file.clone(), from_top(&file))), root, links)
}

/// Copies each file to its path from `root`, unless the commit has a file there or a link on the way.
fn copy_files(
    files: impl Iterator<Item = (PathBuf, PathBuf)>,
    root: &Path,
    links: LinkHandling,
) -> Result<Vec<String>> {
    let mut copied = vec![];
    for (from, path) in files {
        let to = root.join(&path);
        if file_tree::is_behind_link(root, &path) || to.symlink_metadata().is_ok() {
            continue;
        }
        let copy = |()| match links {
            LinkHandling::Follow => fs::copy(&from, &to).map(drop),
            LinkHandling::Keep => file_tree::copy_entry(&from, &to),
        };
        let made = fs::create_dir_all(to.parent().unwrap_or(root)).and_then(copy);
        made.cannot(format_args!("copy {} into a worktree", path.display()))?;
        copied.push(path.to_string_lossy().into_owned());
    }
    Ok(copied)
}
