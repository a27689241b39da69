//! A subcommand for each workflow in the registry.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::flags::Output;
use super::front::Front;
use super::output::{SUCCESS, emit, emit_json, tell};
use crate::app::{App, Prepared, Request};
use crate::model::{Result, text};
use crate::print;
use crate::workflow::{self, Abilities, Definition, Demo, FileFlag, Files, Interface, Limits, Reach, RosterOptions};

const DEMO: &str = "demo";
/// A workflow called `team-work` is typed as `magui team work`.
const TEAM_PREFIX: &str = "team-";

/// A workflow's command line: one under `magui team`, or one of the others.
pub struct Start<const UNDER_TEAM: bool> {
    pub request: Box<Request>,
    pub output: Output,
}

#[derive(Args)]
struct CommonFlags {
    /// Take the turns in the own interfaces of claude, codex and gemini
    #[arg(long)]
    native: bool,
    #[command(flatten)]
    files: FileFlag,
    #[command(flatten)]
    abilities: Abilities,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    limits: Limits,
}

impl<const UNDER_TEAM: bool> Start<UNDER_TEAM> {
    /// Each with its subcommand's name.
    fn workflows() -> impl Iterator<Item = (&'static str, &'static Definition, &'static Interface)> {
        workflow::public().filter_map(|(definition, interface)| match definition.name.strip_prefix(TEAM_PREFIX) {
            Some(name) if UNDER_TEAM => Some((name, definition, interface)),
            None if !UNDER_TEAM => Some((definition.name, definition, interface)),
            _ => None,
        })
    }
}

impl<const UNDER_TEAM: bool> clap::Subcommand for Start<UNDER_TEAM> {
    fn augment_subcommands(parent: Command) -> Command {
        parent.subcommands(Self::workflows().map(|(name, definition, interface)| command(name, definition, interface)))
    }

    fn augment_subcommands_for_update(parent: Command) -> Command {
        Self::augment_subcommands(parent)
    }

    fn has_subcommand(wanted: &str) -> bool {
        Self::workflows().any(|(name, ..)| name == wanted)
    }
}

impl<const UNDER_TEAM: bool> FromArgMatches for Start<UNDER_TEAM> {
    fn from_arg_matches(parent: &ArgMatches) -> Result<Self, clap::Error> {
        let (wanted, matches) = parent.subcommand().ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        let found = Self::workflows().find(|(name, ..)| *name == wanted);
        let (_, definition, interface) = found.ok_or_else(|| clap::Error::new(ErrorKind::InvalidSubcommand))?;
        let CommonFlags { native, files, abilities, output, limits } = CommonFlags::from_arg_matches(matches)?;
        let mut request = Request::new((interface.from_flags)(matches)?);
        request.options.native = native;
        request.options.abilities = abilities;
        request.options.files = Files::new(files.file, Reach::Anywhere);
        request.options.limits = limits;
        request.options.demo = definition.demo.is_some() && matches.get_flag(DEMO);
        if definition.takes_roster {
            request.options.roster = RosterOptions::from_arg_matches(matches)?;
        }
        Ok(Self { request: Box::new(request), output })
    }

    fn update_from_arg_matches(&mut self, parent: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(parent).map(|parsed| *self = parsed)
    }
}

fn command(name: &'static str, definition: &Definition, interface: &Interface) -> Command {
    let demo = Arg::new(DEMO).long(DEMO).action(ArgAction::SetTrue);
    let demo = demo.conflicts_with_all(["agents", "team", "skip", "moderator"]);
    let mut command = match definition.demo {
        None => (interface.add_flags)(Command::new(name)),
        Some(Demo::WorkingFolder) => {
            (interface.add_flags)(Command::new(name)).arg(demo.help("Use scripted agents; no model is called"))
        }
        Some(Demo::ScratchRepository) => {
            let demo = demo.help("Use scripted agents, in a scratch repository; no model is called");
            (interface.add_flags)(Command::new(name).arg(demo.conflicts_with("test")))
        }
    };
    if definition.takes_roster {
        command = RosterOptions::augment_args(command);
    }
    CommonFlags::augment_args(command).about(definition.about).long_about(None)
}

/// Starts a run and stays with it.
pub async fn start(app: &App, mut request: Request, output: Output) -> Result<u8> {
    let config = app.config()?;
    let front = Front::choose(output, &config)?;
    request.origin.attended = front.is_attended();
    request.origin.has_dashboard = front.is_dashboard();
    match app.prepare(request, &config).await? {
        Prepared::Run(run) => front.drive(app, *run).await,
        Prepared::Preview(preview) => {
            for warning in &preview.warnings {
                tell(&format!("! {}\n", text::printable(warning)));
            }
            if output.json {
                emit_json(&print::Envelope::of_preview(preview))
            } else {
                emit(&preview.text).map(|()| SUCCESS)
            }
        }
    }
}
