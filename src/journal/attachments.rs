//! A run's own copies of its attached files, each named by its id.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use strum::IntoEnumIterator;

use super::RunFolder;
use crate::blocking::unblock;
use crate::model::{Attachment, Context, FileKind, NewFile, Result};

impl RunFolder {
    fn attachments(&self) -> PathBuf {
        self.0.join("attachments")
    }

    fn attachment_file(&self, attachment: &Attachment, kind: FileKind) -> PathBuf {
        self.attachments().join(&attachment.id).with_extension(kind.extension())
    }

    /// Where the run's copy is, if it has one.
    pub fn find_attachment(&self, attachment: &Attachment) -> Option<(PathBuf, FileKind)> {
        FileKind::iter().map(|kind| (self.attachment_file(attachment, kind), kind)).find(|(path, _)| path.exists())
    }

    /// Returns once the files are on disk, so that no record speaks of one that a crash has lost.
    pub async fn keep_files(&self, files: Vec<NewFile>) -> Result<()> {
        let folder = self.clone();
        let kept = unblock(move || files.iter().try_for_each(|file| folder.keep_file(file))).await;
        kept.cannot(format_args!("keep the attached files in {}", self.0.display()))
    }

    fn keep_file(&self, file: &NewFile) -> io::Result<()> {
        fs::create_dir_all(self.attachments())?;
        let mut copy = tempfile::NamedTempFile::new_in(self.attachments())?;
        copy.write_all(&file.contents)?;
        copy.as_file().sync_data()?;
        copy.persist(self.attachment_file(&file.attachment, file.kind))?;
        Ok(())
    }

    /// Keeps the files, and adds their labels to the text.
    pub async fn attach(&self, text: &mut String, files: Vec<NewFile>) -> Result<()> {
        if !files.is_empty() {
            let labels = Attachment::labels(files.iter().map(|file| &file.attachment));
            self.keep_files(files).await?;
            *text += &format!("\n\n{labels}");
        }
        Ok(())
    }

    /// Gives this run all of another's attached files, which then outlast that run.
    pub async fn share_attachments(&self, other: &RunFolder) -> Result<()> {
        let from = other.attachments();
        let to = self.attachments();
        let share = move || -> io::Result<()> {
            for entry in fs::read_dir(from).into_iter().flatten().flatten() {
                fs::create_dir_all(&to)?;
                let copy = to.join(entry.file_name());
                if !copy.exists() && fs::hard_link(entry.path(), &copy).is_err() {
                    fs::copy(entry.path(), copy)?;
                }
            }
            Ok(())
        };
        unblock(share).await.cannot("copy the attached files")
    }
}
