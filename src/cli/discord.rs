//! `magui discord`, and the command that only its rooms use.

use std::io::{IsTerminal, stdin};
use std::num::NonZeroU64;

use super::front::signals;
use super::output::{SUCCESS, emit, tell};
use super::secret;
use crate::app::App;
use crate::config::{Environment, read_text};
use crate::discord::{self, Hosting, Settings};
use crate::executable;
use crate::model::dotenv;
use crate::model::{Error, Result, Sent, text};
use crate::workflow::input;
use crate::workflow::room::outbox;

#[derive(clap::Args)]
pub struct SendArgs {
    /// What to say, or - to read it from stdin
    #[arg(value_name = "MESSAGE")]
    words: Vec<String>,
    /// A file in the workspace to attach, or a URL to link to; may be repeated
    #[arg(short, long, value_name = "PATH|URL")]
    file: Vec<String>,
    /// The id of a message to reply to
    #[arg(short, long, value_name = "ID")]
    reply: Option<NonZeroU64>,
    /// The room's own channel; no other can be reached
    #[arg(short, long, value_name = "ID")]
    channel: Option<String>,
    /// Not used: no token is needed
    #[arg(short, long, hide = true)]
    token: Option<String>,
}

/// Takes the folder's .env into the environment, as dotenv would, and takes the token out of it.
/// Call it before the runtime starts, while the process has one thread.
pub fn prepare_environment(environment: &mut Environment) -> Result<Settings> {
    let path = environment.dir.join(".env");
    let in_file = dotenv::parse(&read_text(&path)?.unwrap_or_default());
    for (name, value) in in_file.iter().filter(|(_, value)| !value.is_empty() && !value.contains('\0')) {
        if environment.var(name).is_none() {
            environment.vars.insert(name.clone(), value.clone());
            if !Settings::OWN_VARIABLES.split_whitespace().any(|own| own == name) {
                // SAFETY: the process has one thread.
                unsafe { std::env::set_var(name, value) };
            }
        }
    }
    // Whatever is in a file, an agent that runs as this user may come to read.
    if environment.var(Settings::TOKEN).map_or(stdin().is_terminal(), |token| token == "-") {
        environment
            .vars
            .insert(Settings::TOKEN.to_owned(), secret::read("The bot's token (not shown, and not saved): ")?);
    }
    let settings = Settings::read(environment, path, in_file.values())?;
    for name in &settings.withheld.variables {
        environment.vars.remove(name);
        // SAFETY: as above.
        unsafe { std::env::remove_var(name) };
    }
    // Otherwise an agent could read this process's memory, and the environment that it began with.
    #[cfg(target_os = "linux")]
    {
        use crate::model::Context;
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)
            .cannot("hide the token")?;
    }
    Ok(settings)
}

pub async fn serve(app: &App, settings: Settings) -> Result<u8> {
    let hosting = Hosting {
        app: app.without_terminal(),
        magui: executable::installed(app.environment.find_program(executable::NAME))?,
        log: |line| tell(&format!("{}\n", text::printable(line))),
    };
    tracing::info!("Discord bot started");
    tokio::select! {
        ending = discord::serve(settings, hosting) => ending?,
        _ = signals()? => tell("The bot has stopped. Its runs go on, and it posts what they said when it is back.\n"),
    }
    Ok(SUCCESS)
}

pub fn send(app: &App, SendArgs { words, file, reply, channel, .. }: SendArgs) -> Result<u8> {
    let address = app.environment.var(outbox::VARIABLE).ok_or_else(|| {
        Error::failed("discord-send works only for the agent of a room").hint("`magui discord` starts the bot")
    })?;
    let (links, files): (Vec<_>, Vec<_>) = file.into_iter().partition(|file| file.contains("://"));
    let text = [words.join(" ")].into_iter().chain(links).collect::<Vec<_>>().join("\n");
    let text = if text.is_empty() && !files.is_empty() { text } else { input::text("message", text, app)? };
    let files = files.iter().map(|file| app.environment.dir.join(file)).collect();
    outbox::send(address, channel.filter(|channel| !channel.is_empty()), Sent { text, files, reply })?;
    emit("OK\n").map(|()| SUCCESS)
}
