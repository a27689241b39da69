//! A turn of a `command` agent: a prompt in, the answer on stdout.

use std::io::Write;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::io::AsyncReadExt;

use super::{LaunchContext, Listener, Reply};
use crate::model::{Activity, AgentSpec, Driver, Failure, text};
use crate::term::{Process, Spawn};

const AS_ARGUMENT: &str = "{prompt}";
const AS_FILE: &str = "{prompt_file}";
/// Linux refuses a longer argument.
const MAX_ARGUMENT: usize = 128 * 1024 - 1;
/// How long after a program's exit its output may stay open, held by a stray that could not be ended.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

pub async fn turn(
    context: &LaunchContext,
    mut spawn: Spawn,
    prompt: &str,
    reply: &mut Reply,
    listener: &dyn Listener,
) -> Result<(), Failure> {
    let names = |placeholder| spawn.argv.iter().any(|word| word.contains(placeholder));
    let as_file = names(AS_FILE);
    let file = as_file.then(|| prompt_file(context, prompt)).transpose()?;
    for word in &mut spawn.argv {
        if let Some(file) = &file {
            *word = word.replace(AS_FILE, &file.path().to_string_lossy());
        }
        *word =
            word.replace("{model}", context.agent.model.as_deref().unwrap_or_default()).replace(AS_ARGUMENT, prompt);
        if word.len() > MAX_ARGUMENT {
            let message = format!("a prompt of {} bytes is too long for an argument", prompt.len());
            let remedy = Some(format!("use {AS_FILE} or stdin in place of {AS_ARGUMENT}"));
            return Err(Failure { remedy, ..Failure::other(message) });
        }
    }

    let (mut process, mut stdout) = context.spawn(&spawn)?;
    if reads_stdin(&context.agent) {
        process.write(prompt.as_bytes().to_vec());
    }
    process.close_input();
    listener.show(&Activity::Asked);

    let mut undecoded = Vec::new();
    let exit = process.exit.clone();
    let gone = async {
        exit.wait().await;
        tokio::time::sleep(DRAIN_TIMEOUT).await;
    };
    tokio::pin!(gone);
    loop {
        undecoded.reserve(4096);
        tokio::select! {
            read = stdout.read_buf(&mut undecoded) => {
                let ended = !matches!(read, Ok(1..));
                let activity = Activity::Text(take_text(&mut undecoded, ended));
                listener.heard();
                reply.show(&activity, listener)?;
                if ended {
                    break;
                }
            }
            () = process.console_changed() => {
                listener.heard();
                listener.show(&Activity::Console(process.console_text()));
            }
            () = &mut gone => break,
        }
    }
    let status = process.exit.wait().await;
    listener.show(&Activity::Console(process.console_text()));
    reply.text = text::strip_escapes(&reply.text).trim_end().to_owned();
    if status.success() { Ok(()) } else { Err(exit_failure(&process, status, &reply.text)) }
}

/// Whether this is a `command` that has no place for the prompt among its arguments.
pub fn reads_stdin(agent: &AgentSpec) -> bool {
    agent.driver == Driver::Command
        && !agent.command.iter().any(|word| word.contains(AS_ARGUMENT) || word.contains(AS_FILE))
}

fn prompt_file(context: &LaunchContext, prompt: &str) -> Result<tempfile::NamedTempFile, Failure> {
    let written = tempfile::Builder::new().suffix(".md").tempfile_in(&context.scratch).and_then(|mut file| {
        file.write_all(prompt.as_bytes())?;
        Ok(file)
    });
    written.map_err(|error| Failure::other(format!("cannot write the prompt file: {error}")))
}

/// Takes the bytes as text, leaving behind a character that the next read will complete.
fn take_text(bytes: &mut Vec<u8>, ended: bool) -> String {
    let unfinished = if ended { 0 } else { bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len()) };
    let rest = bytes.split_off(bytes.len() - unfinished);
    String::from_utf8_lossy(&std::mem::replace(bytes, rest)).into_owned()
}

/// Explains an exit by the program's last words, on its terminal or else on stdout.
pub fn exit_failure(process: &Process, status: ExitStatus, stdout: &str) -> Failure {
    const LINES: usize = 4;
    let console = process.console_text();
    let words = if console.is_empty() { stdout } else { &console };
    let is_telling = |line: &&str| line.contains(char::is_alphabetic) && !line.trim_start().starts_with("at ");
    let mut last: Vec<&str> = words.lines().rev().filter(is_telling).take(LINES).collect();
    last.reverse();
    let ending = status.code().map_or_else(|| format!("ended by {status}"), |code| format!("exit code {code}"));
    Failure::from_words(if last.is_empty() {
        format!("{ending}, with no reason given")
    } else {
        format!("{ending}: {}", last.join(" "))
    })
}
