//! Landlock cannot make a file read-only within a writable folder. So the files through which git would later run a
//! program outside the sandbox are watched instead, and put back when a command changes them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// What git obeys in its own folder.
const GIT_SETTINGS: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];

#[derive(PartialEq)]
enum Contents {
    Missing,
    File(Vec<u8>, u32),
    Link(PathBuf),
    Folder(Vec<(PathBuf, Contents)>),
}

#[derive(Default)]
pub struct Guard(Vec<(PathBuf, Contents)>);

impl Guard {
    pub fn of<'a>(read_only: impl Iterator<Item = &'a Path>) -> Self {
        let watched = |path: &Path| {
            if path.join("HEAD").exists() {
                GIT_SETTINGS.map(|name| path.join(name)).into()
            } else {
                vec![path.to_owned()]
            }
        };
        Self(read_only.flat_map(watched).map(|path| (path.clone(), Contents::of(&path))).collect())
    }

    /// Returns the paths that had been changed.
    pub fn restore(&self) -> Vec<PathBuf> {
        let mut changed = vec![];
        for (path, contents) in self.0.iter().filter(|(path, contents)| Contents::of(path) != *contents) {
            // A command may have put a link on the way, to have magui write somewhere else.
            if path.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent)) {
                let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
                let _ = contents.write(path);
            }
            changed.push(path.clone());
        }
        changed
    }
}

impl Contents {
    fn of(path: &Path) -> Self {
        match path.symlink_metadata() {
            Err(_) => Self::Missing,
            Ok(found) if found.is_file() => Self::File(fs::read(path).unwrap_or_default(), found.permissions().mode()),
            Ok(found) if found.is_dir() => {
                let mut paths: Vec<PathBuf> =
                    path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
                paths.sort();
                Self::Folder(paths.into_iter().map(|path| (path.clone(), Self::of(&path))).collect())
            }
            Ok(_) => Self::Link(path.read_link().unwrap_or_default()),
        }
    }

    fn write(&self, path: &Path) -> std::io::Result<()> {
        match self {
            Self::Missing => Ok(()),
            Self::File(bytes, mode) => {
                let mut file = fs::File::create_new(path)?;
                std::io::Write::write_all(&mut file, bytes)?;
                file.set_permissions(fs::Permissions::from_mode(*mode))
            }
            Self::Link(target) => std::os::unix::fs::symlink(target, path),
            Self::Folder(entries) => {
                fs::create_dir(path)?;
                entries.iter().try_for_each(|(path, contents)| contents.write(path))
            }
        }
    }
}
