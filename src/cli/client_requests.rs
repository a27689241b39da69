//! What the dashboard asks of the process that has the user's terminal and environment.

use std::process::Command;

use crate::config::{Config, Environment};
use crate::host::ClientRequest;
use crate::open_files;

/// The edited text or a word for the user; or why it could not be done.
pub fn handle(request: ClientRequest, environment: &Environment) -> Result<String, String> {
    match request {
        ClientRequest::Edit(text) => edit(&text, environment),
        ClientRequest::SaveTheme(name) => {
            match Config::change(environment, &environment.user_file(), "theme", Some(&format!("{name:?}"))) {
                Ok(()) => Ok(format!("The theme {name} is saved in {}.", environment.user_file().display())),
                Err(error) => Err(format!("The theme is not saved: {error}")),
            }
        }
    }
}

fn edit(text: &str, environment: &Environment) -> Result<String, String> {
    let editor = environment.var("VISUAL").or(environment.var("EDITOR")).unwrap_or("vi");
    let edited = tempfile::Builder::new().prefix("magui-").suffix(".md").tempfile().and_then(|file| {
        std::fs::write(&file, format!("{text}\n"))?;
        // As git does it, so that the variable may have arguments.
        let mut command = Command::new("/bin/sh");
        open_files::restore_limit(&mut command);
        let status = command.args(["-c", &format!("{editor} \"$1\""), "editor"]).arg(file.path()).status()?;
        if status.success() { std::fs::read(&file) } else { Err(std::io::Error::other(status.to_string())) }
    });
    edited
        .map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned())
        .map_err(|error| format!("`{editor}` failed ({error}), so the text is as it was."))
}
