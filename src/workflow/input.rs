//! The text that a run is given: an argument, stdin, and files for context.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::Services;
use crate::model::{Context, Error, Result, text};

const MAX_TEXT_MIB: usize = 4;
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

/// The run's title, and the text of an argument with each file after it as a block of code.
pub(super) fn text_with_files(
    name: &str,
    argument: String,
    files: &[PathBuf],
    dir: &Path,
    services: &dyn Services,
) -> Result<(String, String)> {
    if usize::from(argument == "-") + files.iter().filter(|path| *path == "-").count() > 1 {
        return Err(Error::usage("stdin can be read only once").hint(format!("give the {name} in quotes")));
    }
    let mut whole = text(name, argument, services)?;
    let title = title(&whole);
    for path in files {
        let label = if path == "-" { String::new() } else { format!("{}:\n", path.display()) };
        let content = read_file("--file", path, dir, MAX_TEXT_BYTES.saturating_sub(whole.len()), services)?;
        whole += &format!("\n\n{label}{}", text::fenced(&content, ""));
    }
    Ok((title, whole))
}

/// The text of the file that this flag names.
pub(super) fn file_text(flag: &str, path: &Path, dir: &Path, services: &dyn Services) -> Result<String> {
    read_file(flag, path, dir, MAX_TEXT_BYTES, services)
}

fn read_file(flag: &str, path: &Path, dir: &Path, max_bytes: usize, services: &dyn Services) -> Result<String> {
    let name = if path == "-" { "stdin".to_owned() } else { path.display().to_string() };
    let source: io::Result<Box<dyn Read>> = match services.stdin() {
        Some(stdin) if path == "-" => Ok(stdin),
        _ => File::open(dir.join(path)).map(|file| Box::new(file) as _),
    };
    let mut bytes = vec![];
    source.and_then(|source| source.take(max_bytes as u64 + 1).read_to_end(&mut bytes)).map_err(|cause| {
        Error::usage(format!("cannot read {name}: {cause}")).hint(format!("check the path given to {flag}"))
    })?;
    if bytes.len() > max_bytes {
        return Err(Error::usage(format!("{name} takes the text past the limit of {MAX_TEXT_MIB} MiB"))
            .hint("put it in the project and name it in your text; agents can read it there"));
    }
    let content = encoding_rs::UTF_8.decode(&bytes).0;
    if content.contains('\0') {
        return Err(Error::usage(format!("{name} is not text")).hint(format!("{flag} takes only text")));
    }
    if content.trim().is_empty() {
        return Err(
            Error::usage(format!("{name} is empty")).hint(format!("check what produced it, or leave out {flag}"))
        );
    }
    Ok(text::printable(&content).into_owned())
}
