//! What the dashboard asks of the process that has the user's terminal and environment.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use rustix::process::{Signal, kill_current_process_group};

use super::clipboard::{self, Copied};
use crate::config::{Config, Environment};
use crate::host::{ClientRequest, FileLine};
use crate::model::format;
use crate::open_files;

/// The edited text or a word for the user; or why it could not be done.
pub fn handle(request: ClientRequest, environment: &Environment) -> Result<String, String> {
    match request {
        ClientRequest::Edit(text) => edit(&text, environment),
        ClientRequest::OpenFile(place) => open_file(&place, environment),
        ClientRequest::Suspend => match kill_current_process_group(Signal::TSTP) {
            Ok(()) => Ok(String::new()),
            Err(error) => Err(format!("magui cannot be suspended: {error}.")),
        },
        ClientRequest::Copy { text, advice } => {
            let characters = format::plural(text.chars().count(), "character");
            match clipboard::copy(&text, environment) {
                Ok(Copied::BySystem) => Ok(format!("Copied {characters}.")),
                Ok(Copied::PerhapsByTerminal) => Ok(format!("Asked your terminal to copy {characters}.{advice}")),
                Err(error) => Err(format!("Nothing was copied: {error}.")),
            }
        }
        ClientRequest::SaveTheme(name) => {
            match Config::change(environment, &environment.user_file(), "theme", Some(&format!("{name:?}"))) {
                Ok(()) => Ok(format!("The theme {name} is saved in {}.", environment.user_file().display())),
                Err(error) => Err(format!("The theme is not saved: {error}")),
            }
        }
    }
}

fn editor(environment: &Environment) -> &str {
    environment.var("VISUAL").or(environment.var("EDITOR")).unwrap_or("vi")
}

fn run_editor(editor: &str, arguments: &[OsString], dir: Option<&Path>) -> io::Result<()> {
    // As git does it, so that the variable may have arguments.
    let mut command = Command::new("/bin/sh");
    open_files::restore_limit(&mut command);
    command.args(["-c", &format!("{editor} \"$@\""), "editor"]).args(arguments);
    if let Some(dir) = dir {
        command.current_dir(dir);
    }
    let status = command.status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
}

fn edit(text: &str, environment: &Environment) -> Result<String, String> {
    let editor = editor(environment);
    let edited = tempfile::Builder::new().prefix("magui-").suffix(".md").tempfile().and_then(|file| {
        std::fs::write(&file, format!("{text}\n"))?;
        run_editor(editor, &[file.path().into()], None)?;
        std::fs::read(&file)
    });
    edited
        .map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
        .map_err(|error| format!("`{editor}` failed ({error}), so the text is unchanged."))
}

fn open_file(place: &FileLine, environment: &Environment) -> Result<String, String> {
    let editor = editor(environment);
    match run_editor(editor, &line_arguments(editor, place), Some(&place.dir)) {
        Ok(()) => Ok(String::new()),
        Err(error) => Err(format!("`{editor}` failed ({error}). Set $EDITOR to your editor's command.")),
    }
}

/// The path is absolute, so no editor takes a file's name for an option.
fn line_arguments(editor: &str, FileLine { dir, path, line }: &FileLine) -> Vec<OsString> {
    let file = dir.join(path).into_os_string();
    let mut with_line = file.clone();
    with_line.push(format!(":{line}"));
    let words = shell_words::split(editor).unwrap_or_default();
    match words.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default() {
        "code" | "code-insiders" | "codium" | "cursor" => vec!["--goto".into(), with_line],
        "hx" | "helix" | "subl" | "zed" => vec![with_line],
        _ => vec![format!("+{line}").into(), file],
    }
}
