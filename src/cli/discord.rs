//! `magui discord`, and the two commands that only its rooms use.

use std::io::{IsTerminal, stdin};
use std::num::NonZeroU64;
use std::rc::Rc;

use super::flags::{Output, Terms};
use super::front::{Front, signals};
use super::start::Plan;
use super::{Invocation, SUCCESS, emit, executable, secret, tell};
use crate::config::{Surroundings, read_text};
use crate::discord::{self, Hosting, Settings};
use crate::model::dotenv;
use crate::model::{Error, Result, Sent, text};
use crate::workflow::room::{self, outbox};

#[derive(clap::Args)]
pub struct RoomArgs {
    agent: String,
    #[arg(long)]
    name: String,
    #[command(flatten)]
    params: room::Params,
}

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
/// Call it before any task could have started a thread.
fn settle_in(around: &mut Surroundings) -> Result<Settings> {
    let path = around.dir.join(".env");
    let in_file = dotenv::parse(&read_text(&path)?.unwrap_or_default());
    for (name, value) in in_file.iter().filter(|(_, value)| !value.is_empty() && !value.contains('\0')) {
        if around.var(name).is_none() {
            around.vars.insert(name.clone(), value.clone());
            if !Settings::OWN_VARIABLES.split_whitespace().any(|own| own == name) {
                // SAFETY: the process has one thread.
                unsafe { std::env::set_var(name, value) };
            }
        }
    }
    // Whatever is in a file, an agent that runs as this user may come to read.
    if around.var(Settings::TOKEN).map_or(stdin().is_terminal(), |token| token == "-") {
        around.vars.insert(Settings::TOKEN.to_owned(), secret::read("The bot's token (not shown, and not saved): ")?);
    }
    let settings = Settings::read(around, path, in_file.values())?;
    for name in &settings.withheld.variables {
        around.vars.remove(name);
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

impl Invocation {
    pub async fn discord(&self) -> Result<u8> {
        let mut around = self.around.clone();
        let settings = settle_in(&mut around)?;
        let hosting = Hosting {
            service: Rc::new(Self { around: around.clone(), ..self.clone() }),
            around,
            config_file: self.config_file.clone(),
            magui: executable::installed(&self.around)?,
            log: |line| tell(&format!("{}\n", text::printable(line))),
        };
        tracing::info!("Discord bot started");
        tokio::select! {
            ending = discord::serve(settings, hosting) => ending?,
            _ = signals()? => tell("The bot has stopped. Its runs go on, and it posts what they said when it is back.\n"),
        }
        Ok(SUCCESS)
    }

    pub async fn room(&self, RoomArgs { agent, name, params }: RoomArgs) -> Result<u8> {
        let config = self.config()?;
        let front = Front::choose(Output::default(), &config)?;
        let mut lineup = self.trusted(&config, &front, || config.soloist(&agent, None))?;
        let agent = &mut lineup.roster[0].spec;
        let own_prompt = format!("AGENT_{}_PROMPT", agent.base.to_uppercase());
        let prompt =
            self.around.var(&own_prompt).or(self.around.var("CLAUDE_SYSTEM_PROMPT")).unwrap_or(room::INSTRUCTIONS);
        if agent.instructions.is_none() && !prompt.trim().eq_ignore_ascii_case("off") {
            agent.instructions = Some(prompt.to_owned());
        }
        let plan = Plan { workflow: room::NAME, title: format!("#{name}"), params, lineup, demo: false };
        self.start(plan, &config, &front, &Terms::default()).await
    }

    pub fn discord_send(&self, SendArgs { words, file, reply, channel, .. }: SendArgs) -> Result<u8> {
        let address = self.around.var(outbox::VARIABLE).ok_or_else(|| {
            Error::failed("discord-send works only for the agent of a room").hint("`magui discord` starts the bot")
        })?;
        let (links, files): (Vec<_>, Vec<_>) = file.into_iter().partition(|file| file.contains("://"));
        let text = [words.join(" ")].into_iter().chain(links).collect::<Vec<_>>().join("\n");
        let text =
            if text.is_empty() && !files.is_empty() { text } else { super::start::text_argument("message", text)? };
        let files = files.iter().map(|file| self.around.dir.join(file)).collect();
        outbox::send(address, channel.filter(|channel| !channel.is_empty()), Sent { text, files, reply })?;
        emit("OK\n").map(|()| SUCCESS)
    }
}
