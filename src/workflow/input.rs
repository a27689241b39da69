//! The text that a run is given: an argument, stdin, and files for context.

use std::io::Read;
use std::path::Path;

use super::files::{STDIN_NAME, contents_of, read_file};
use super::{Planner, Services};
use crate::model::attachment::{MAX_TEXT_MIB, too_much_text};
use crate::model::{Context, Error, FileKind, NewFile, Result, text};

const MAX_TEXT_BYTES: usize = MAX_TEXT_MIB << 20;
const TITLE_COLUMNS: usize = 120;

pub fn title(subject: &str) -> String {
    text::one_line(subject, TITLE_COLUMNS)
}

/// The text of an argument, which is stdin's if it is `-`.
pub fn text(name: &str, mut text: String, services: &dyn Services) -> Result<String> {
    let mut length = text.len();
    if text == "-"
        && let Some(stdin) = services.stdin()
    {
        let mut bytes = vec![];
        stdin.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes).cannot("read stdin")?;
        text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        length = bytes.len();
    }
    if length > MAX_TEXT_BYTES {
        let error = Error::usage(format!("the {name} is longer than the limit of {MAX_TEXT_MIB} MiB"));
        return Err(error.hint("put the material in a file in the project, and name that file"));
    }
    if text::printable(&text).trim().is_empty() {
        let error = Error::usage(format!("the {name} is empty"));
        return Err(error.hint("give it in quotes, or as - to read it from stdin"));
    }
    Ok(text)
}

impl Planner<'_> {
    /// The run's title, and the text of a parameter with each attached text after it as a block of code. Those are
    /// then part of the parameter, and only the images are left as attachments.
    pub fn text_with_files(&self, name: &str, argument: String) -> Result<(String, String)> {
        let reads_stdin = self.options.files.reads_stdin();
        let mut whole = self.text(name, argument)?;
        let title = title(&whole);
        for file in self.files.borrow_mut().extract_if(.., |file| file.kind == FileKind::Text) {
            let name = &file.attachment.name;
            let content = file.text().unwrap_or_default();
            if whole.len() + content.len() > MAX_TEXT_BYTES {
                return Err(too_much_text(name));
            }
            let label = if reads_stdin && name == STDIN_NAME { String::new() } else { format!("{name}:\n") };
            whole += &format!("\n\n{label}{}", text::fenced(content, ""));
        }
        Ok((title, whole))
    }

    /// The text of the file that this flag names.
    pub fn file_text(&self, flag: &str, path: &Path) -> Result<String> {
        let file = match self.services.stdin() {
            Some(stdin) if path == "-" => NewFile::new(STDIN_NAME, contents_of(stdin).cannot("read stdin")?)?,
            _ => read_file(path, &self.config.environment.dir, self.options.files.reach)?,
        };
        let not_text =
            || Error::usage(format!("{} is not text", path.display())).hint(format!("{flag} takes only text"));
        file.text().map(str::to_owned).ok_or_else(not_text)
    }
}
