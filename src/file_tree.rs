//! Copying and deleting folders. Every call here blocks, so it belongs inside `unblock`.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::num::NonZero;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Does the work on each item, with a thread for each core.
pub fn in_parallel<T: Sync>(items: &[T], work: impl Fn(&T) -> io::Result<()> + Sync) -> io::Result<()> {
    // Neighbours are in one folder, and two threads that write there wait for each other.
    let batches: Vec<&[T]> = items.chunks(items.len().div_ceil(8 * cores()).max(1)).collect();
    let next = AtomicUsize::new(0);
    let worker = || {
        while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
            batch.iter().try_for_each(&work)?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..cores().min(batches.len())).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Deletes whatever is at a path, if anything. It follows no link.
pub fn remove(path: &Path) -> io::Result<()> {
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    if !found.is_dir() {
        return fs::remove_file(path);
    }
    fs::remove_dir_all(path).or_else(|_| {
        // Go, for one, leaves folders that may not be written to.
        make_writable(path);
        fs::remove_dir_all(path)
    })
}

fn make_writable(folder: &Path) {
    let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}

/// The paths in a folder, in order. A folder that cannot be read has none.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Whether a folder on the way from `root` to `path` is a link, so that a write there could land anywhere.
pub fn is_behind_link(root: &Path, path: &Path) -> bool {
    path.ancestors().skip(1).any(|folder| !folder.as_os_str().is_empty() && root.join(folder).is_symlink())
}

/// The path without `.`, and without each `..` that undoes a name. Links are not looked at.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal
}

/// Copies a file with its time, or a link as a link. The file system shares the blocks if it can.
pub fn copy_entry(from: &Path, to: &Path) -> io::Result<()> {
    let original = from.symlink_metadata()?;
    if original.is_symlink() {
        symlink(fs::read_link(from)?, to)
    } else if original.is_file() {
        copy_file(from, to, &original)
    } else {
        Ok(())
    }
}

fn copy_file(from: &Path, to: &Path, original: &Metadata) -> io::Result<()> {
    fs::copy(from, to)?;
    let time = Timespec { tv_sec: original.mtime(), tv_nsec: original.mtime_nsec() as _ };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(CWD, to, &times, AtFlags::empty())?)
}

/// How a mirror differs from its original. Each path is the original's.
pub trait MirrorRules: Sync {
    fn includes(&self, path: &Path) -> bool;
    /// Other contents for a file's copy, if it needs them.
    fn rewritten(&self, path: &Path, file: &Metadata) -> Option<Vec<u8>>;
    fn link_target(&self, link: &Path, target: PathBuf) -> PathBuf;
}

/// Makes `to` a copy of the file or folder `from`, and deletes all else in it. If `to` was mirrored just before
/// `stamp` was written, the files that nobody has touched since are not copied again.
pub fn mirror(from: &Path, to: &Path, rules: &impl MirrorRules, stamp: Option<&Metadata>) -> io::Result<()> {
    let mut files = vec![];
    if from.is_dir() {
        mirror_folders(from, to, rules, &mut files)?;
    } else {
        files.push((from.to_owned(), to.to_owned()));
    }
    in_parallel(&files, |(from, to)| match mirror_file(from, to, rules, stamp) {
        // The user's own build may be deleting it.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        copied => copied.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", from.display()))),
    })
}

fn mirror_folders(
    from: &Path,
    to: &Path,
    rules: &impl MirrorRules,
    files: &mut Vec<(PathBuf, PathBuf)>,
) -> io::Result<()> {
    let listed = fs::read_dir(from).into_iter().flatten().flatten();
    let entries: Vec<_> = listed.filter(|entry| rules.includes(&entry.path())).collect();
    if to.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        fs::set_permissions(to, Permissions::from_mode(0o755))?;
        let wanted: HashSet<OsString> = entries.iter().map(|entry| entry.file_name()).collect();
        for present in fs::read_dir(to)?.flatten().filter(|present| !wanted.contains(&present.file_name())) {
            remove(&present.path())?;
        }
    } else {
        remove(to)?;
        fs::create_dir(to)?;
    }
    for entry in entries {
        let copy = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            mirror_folders(&entry.path(), &copy, rules, files)?;
        } else {
            files.push((entry.path(), copy));
        }
    }
    Ok(())
}

fn mirror_file(from: &Path, to: &Path, rules: &impl MirrorRules, stamp: Option<&Metadata>) -> io::Result<()> {
    let original = from.symlink_metadata()?;
    if let Ok(copy) = to.symlink_metadata() {
        // A program can set a file's size and time back, but not its ctime.
        let is_untouched =
            stamp.is_some_and(|stamp| (copy.ctime(), copy.ctime_nsec()) < (stamp.ctime(), stamp.ctime_nsec()));
        if is_untouched && copy.is_file() && copy.len() == original.len() && copy.modified()? == original.modified()? {
            return Ok(());
        }
        remove(to)?;
    }
    if original.is_symlink() {
        symlink(rules.link_target(from, fs::read_link(from)?), to)
    } else if !original.is_file() {
        Ok(())
    } else if let Some(contents) = rules.rewritten(from, &original) {
        fs::write(to, contents)?;
        fs::set_permissions(to, original.permissions())
    } else {
        copy_file(from, to, &original)
    }
}
