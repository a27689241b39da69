//! Copying text: with the system's own program where there is one, and else through the terminal.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crossterm::clipboard::CopyToClipboard;

use crate::config::Environment;

pub enum Copied {
    BySystem,
    /// A terminal does not say whether it took the text.
    PerhapsByTerminal,
}

pub fn copy(text: &str, environment: &Environment) -> io::Result<Copied> {
    if programs(environment).iter().any(|program| pipe(text, program).is_ok_and(|has_copied| has_copied)) {
        return Ok(Copied::BySystem);
    }
    crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
    Ok(Copied::PerhapsByTerminal)
}

fn programs(environment: &Environment) -> Vec<&'static [&'static str]> {
    let has = |variable| environment.var(variable).is_some();
    // This machine's clipboard is not the one in front of the user.
    if has("SSH_CONNECTION") {
        return vec![];
    }
    let known: [(bool, &[&str]); 4] = [
        // With no locale, pbcopy takes the text for Mac OS Roman.
        (cfg!(target_os = "macos"), &["env", "LC_ALL=en_US.UTF-8", "pbcopy"]),
        (has("WAYLAND_DISPLAY"), &["wl-copy", "--type", "text/plain"]),
        (has("DISPLAY"), &["xclip", "-selection", "clipboard"]),
        (has("DISPLAY"), &["xsel", "--clipboard", "--input"]),
    ];
    known.into_iter().filter(|(applies, _)| *applies).map(|(_, program)| program).collect()
}

fn pipe(text: &str, program: &[&str]) -> io::Result<bool> {
    let mut command = Command::new(program[0]);
    // On Linux it leaves a process that serves the text, which Ctrl-Z and Ctrl-C must not reach.
    command.args(&program[1..]).process_group(0);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let written = child.stdin.take().expect("it is piped").write_all(text.as_bytes());
    Ok(child.wait()?.success() && written.is_ok())
}
