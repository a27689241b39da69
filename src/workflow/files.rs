//! Reading the files that a user attaches, and where they may come from.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::Planner;
use crate::blocking::unblock;
use crate::journal::Runs;
use crate::model::{Attachment, Context, Error, NewFile, Result, RunSpec};

pub const STDIN_NAME: &str = "stdin";

#[derive(Default, clap::Args, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FileFlag {
    /// Attach a text file or an image, or - for stdin; may be repeated
    #[arg(long, value_name = "FILE", help_heading = None::<&str>)]
    pub file: Vec<PathBuf>,
}

/// Which files a path may lead to.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reach {
    /// For the user at their own terminal.
    Anywhere,
    /// For a program that calls magui, which must not come by the user's other files that way.
    #[default]
    WorkingFolder,
}

/// What is to be attached to a new run.
#[derive(Default)]
pub struct Files {
    pub paths: Vec<PathBuf>,
    pub reach: Reach,
    /// Those that came as contents, with no path.
    pub uploaded: Vec<NewFile>,
}

impl Files {
    pub fn new(paths: Vec<PathBuf>, reach: Reach) -> Self {
        Self { paths, reach, uploaded: vec![] }
    }

    pub fn reads_stdin(&self) -> bool {
        self.paths.iter().any(|path| path == "-")
    }

    /// Reads and checks them all. With no `stdin`, `-` is a name like any other.
    pub async fn read(&mut self, dir: &Path, stdin: impl Fn() -> Option<Box<dyn Read>>) -> Result<Vec<NewFile>> {
        if self.paths.iter().filter(|path| *path == "-").count() > 1 {
            return Err(stdin_twice());
        }
        let mut files = std::mem::take(&mut self.uploaded);
        for path in &self.paths {
            let piped = if path == "-" { stdin() } else { None };
            let file = match piped {
                Some(stdin) => NewFile::new(STDIN_NAME, contents_of(stdin).cannot("read stdin")?)?,
                None => {
                    let (path, dir, reach) = (path.clone(), dir.to_owned(), self.reach);
                    unblock(move || read_file(&path, &dir, reach)).await?
                }
            };
            if files.iter().all(|earlier| earlier.attachment != file.attachment) {
                files.push(file);
                NewFile::check_total(&files)?;
            }
        }
        Ok(files)
    }
}

impl Planner<'_> {
    /// Adds the files that an earlier run started with, before this one's own.
    pub(super) async fn attach_files_of(&self, earlier: &RunSpec) -> Result<()> {
        let folder = Runs::in_state_dir(&self.config.environment.state_dir).folder(&earlier.id);
        let attachments = earlier.attachments.clone();
        let read = move |attachment: &Attachment| {
            let reading = format!("read that run's copy of {}", attachment.name);
            let (path, _) = folder.find_attachment(attachment).ok_or("it is gone").cannot(&reading)?;
            NewFile::new(&attachment.name, std::fs::read(path).cannot(&reading)?)
        };
        let mut files: Vec<NewFile> = unblock(move || attachments.iter().map(read).collect::<Result<_>>()).await?;
        let own = self.files.take();
        files.retain(|file| own.iter().all(|given| given.attachment.id != file.attachment.id));
        files.extend(own);
        NewFile::check_total(&files)?;
        self.files.replace(files);
        Ok(())
    }
}

pub(super) fn stdin_twice() -> Error {
    Error::usage("stdin can be read only once").hint("give - once, and your own text in quotes")
}

pub(super) fn contents_of(source: impl Read) -> io::Result<Vec<u8>> {
    let mut contents = vec![];
    source.take(NewFile::MAX_BYTES as u64).read_to_end(&mut contents)?;
    Ok(contents)
}

pub(super) fn read_file(path: &Path, dir: &Path, reach: Reach) -> Result<NewFile> {
    let name = path.strip_prefix(dir).unwrap_or(path).display().to_string();
    let source = match reach {
        Reach::Anywhere => dir.join(path),
        // One error for all, so that it does not tell which files exist elsewhere.
        Reach::WorkingFolder => plain_file_within(path, dir).ok_or_else(|| {
            Error::usage(format!("cannot read {name}: it is not a file in the working folder, {}", dir.display()))
                .hint("check the path, or copy the file into that folder")
        })?,
    };
    let unreadable = |cause| Error::usage(format!("cannot read {name}: {cause}")).hint("check the path");
    NewFile::new(&name, File::open(source).and_then(contents_of).map_err(unreadable)?)
}

/// Where the path really leads, once its links are followed.
fn plain_file_within(path: &Path, dir: &Path) -> Option<PathBuf> {
    let real = dir.join(path).canonicalize().ok()?;
    (real.starts_with(dir.canonicalize().ok()?) && real.is_file()).then_some(real)
}
