//! `--file`: context for a question or a task.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Invocation;
use super::service::Caller;
use super::start::{LONGEST_TEXT_MIB, TITLE_COLUMNS, text_argument};
use crate::model::{Error, Result, text};

#[derive(Default, clap::Args)]
pub struct Files {
    /// Add a file as context, or - for stdin; may be repeated
    #[arg(long = "file", value_name = "FILE")]
    paths: Vec<PathBuf>,
}

impl Invocation {
    /// The run's title, and the text of an argument with each file after it as a block of code.
    pub fn with_files(&self, name: &str, argument: String, Files { paths }: &Files) -> Result<(String, String)> {
        if usize::from(argument == "-") + paths.iter().filter(|path| *path == "-").count() > 1 {
            return Err(Error::usage("stdin can be read only once").hint(format!("give the {name} in quotes")));
        }
        let mut text = text_argument(name, argument)?;
        let title = text::one_line(&text, TITLE_COLUMNS);
        for path in paths {
            let label = if path == "-" { String::new() } else { format!("{}:\n", path.display()) };
            let content = self.read_context(path, (LONGEST_TEXT_MIB << 20).saturating_sub(text.len()))?;
            text += &format!("\n\n{label}{}", text::fenced(&content, ""));
        }
        Ok((title, text))
    }

    fn read_context(&self, path: &Path, room: usize) -> Result<String> {
        let name = if path == "-" { "stdin".to_owned() } else { path.display().to_string() };
        let source: io::Result<Box<dyn Read>> = if path == "-" && Caller::current().is_none() {
            Ok(Box::new(io::stdin()))
        } else {
            File::open(self.around.dir.join(path)).map(|file| Box::new(file) as _)
        };
        let mut bytes = vec![];
        source.and_then(|source| source.take(room as u64 + 1).read_to_end(&mut bytes)).map_err(|cause| {
            Error::usage(format!("cannot read {name}: {cause}")).hint("check the path given to --file")
        })?;
        let content = encoding_rs::UTF_8.decode(&bytes).0;
        let (fault, hint) = match () {
            () if bytes.len() > room => (
                format!("takes the text past the limit of {LONGEST_TEXT_MIB} MiB"),
                "put it in the project and name it in your text; agents can read it there",
            ),
            () if content.contains('\0') => ("is not text".to_owned(), "--file takes only text"),
            () if content.trim().is_empty() => ("is empty".to_owned(), "check what produced it, or leave out --file"),
            () => return Ok(text::printable(&content).into_owned()),
        };
        Err(Error::usage(format!("{name} {fault}")).hint(hint))
    }
}
