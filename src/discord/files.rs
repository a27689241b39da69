//! What people upload, as a run's attachments.

use std::path::{Path, PathBuf};

use super::Bot;
use super::commands::Options;
use crate::model::{Error, FileKind, NewFile, Result};
use crate::workflow::{Files, Reach};

/// An option takes only one file.
pub const FILE_OPTIONS: [&str; 3] = ["file", "file2", "file3"];

impl Bot {
    /// The files that came with a slash command.
    pub(super) async fn download_files(&self, options: &Options<'_>) -> Result<Vec<NewFile>> {
        let mut files = vec![];
        for upload in FILE_OPTIONS.iter().filter_map(|name| options.attachment(name)) {
            let name = &upload.filename;
            if upload.size >= NewFile::MAX_BYTES as u64 {
                return Err(NewFile::too_large(name));
            }
            let download = self.rest.download(&upload.url, NewFile::MAX_BYTES).await;
            let contents = download.map_err(|error| Error { message: format!("{name}: {error}"), ..error })?;
            files.push(NewFile::new(name, contents.into())?);
        }
        NewFile::check_total(&files)?;
        Ok(files)
    }
}

/// Those of a room's uploads that can be shown to its agent with the message. It can open the others in its workspace.
/// It can also have changed any of them, so no link is followed out of there.
pub async fn images_among(uploads: Vec<PathBuf>, workspace: &Path) -> Vec<NewFile> {
    let mut images = vec![];
    for path in uploads {
        let read = Files::new(vec![path], Reach::WorkingFolder).read(workspace, || None).await;
        images.extend(read.into_iter().flatten().filter(|file| file.kind != FileKind::Text));
        if NewFile::check_total(&images).is_err() {
            images.pop();
        }
    }
    images
}
