//! Deleting a project's copy can take half a minute. It is moved aside at once, so that nobody waits for that.

use std::path::Path;
use std::{fs, io};

use crate::blocking::unblock;
use crate::file_tree;

/// How the names of the folders that wait to be deleted start.
const PREFIX: &str = "trash-";

/// Moves a folder from within a run's folder into that run's trash.
pub fn put(run_folder: &Path, folder: &Path) -> io::Result<()> {
    let place = tempfile::Builder::new().prefix(PREFIX).tempdir_in(run_folder)?;
    fs::rename(folder, place.keep().join("folder"))
}

/// The deleting goes on even if the future is dropped, and the process does not exit before it is done.
pub async fn empty(run_folder: &Path) {
    let mut folders = file_tree::children(run_folder);
    folders.retain(|folder| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX)));
    let remove_all = move || {
        if let Err(error) = file_tree::in_parallel(&folders, |folder| file_tree::remove(folder)) {
            tracing::warn!(%error, "the run's trash could not be emptied");
        }
    };
    unblock(remove_all).await;
}
