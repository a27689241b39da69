//! Arguments, wiring and exit codes. Only this layer reads argv and the environment.

mod args;
mod cleanup;
mod code;
mod cost;
mod discord;
mod executable;
mod favors;
mod files;
mod flags;
mod forget;
mod fork;
mod front;
mod health;
mod home;
mod live_check;
mod quick;
mod reference;
mod remote;
mod report;
mod route;
mod runs;
mod secret;
mod serve;
mod service;
mod settings;
mod setup;
mod start;
mod statusline;
mod teamwork;
mod trust;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};
use etcetera::BaseStrategy;
use serde_json::json;

use self::args::{Args, Subcommand};
use self::service::Caller;
use crate::config::{Config, Surroundings};
use crate::journal::RunFolder;
use crate::logging::{self, Level};
use crate::model::{Context, Error, Result};
use crate::{agent, host, mcp, open_files, print, tui};

const SUCCESS: u8 = 0;
const UNRESOLVED: u8 = 3;
const INTERRUPTED: u8 = 130;
const LOG_VARIABLE: &str = "MAGUI_LOG";

/// Whether stdout has had its result.
static HAS_EMITTED: AtomicBool = AtomicBool::new(false);

pub fn main() -> ExitCode {
    // The host has no use for the parser, which is costly to build.
    if let [_, command, folder, rest @ ..] = &std::env::args_os().collect::<Vec<_>>()[..]
        && command == host::SUBCOMMAND
        && Path::new(folder).is_absolute()
    {
        let hosted = host_or_keep(&RunFolder(folder.into()), rest == [host::KEPT_FLAG]);
        return hosted.inspect_err(|error| tell(&print::error(error))).unwrap_or_else(|error| error.exit_code()).into();
    }
    executable::hold_open();
    let ending = match Args::try_parse() {
        Ok(args) => run(args).inspect_err(|error| tell(&print::error(error))),
        Err(mut error) if error.use_stderr() => {
            suggest_quotes(&mut error);
            let _ = error.print();
            Err(usage_error(&error))
        }
        Err(help) => help.exit(),
    };
    ExitCode::from(ending.unwrap_or_else(|error| {
        if let Some(workflow) = workflow_with_json().filter(|_| !HAS_EMITTED.load(Ordering::Relaxed)) {
            let _ = emit_json(&json!({
                "run": null, "workflow": workflow, "status": "failed", "transcript": null, "turns": [], "result": {},
                "error": error.message, "hint": error.hint,
            }));
        }
        error.exit_code()
    }))
}

fn host_or_keep(folder: &RunFolder, is_host: bool) -> Result<u8> {
    if is_host {
        return host::main(folder, tui::serve).map(|()| SUCCESS);
    }
    host::keep(&std::env::current_exe().cannot("find magui's own program")?, folder)
}

fn operations() -> Vec<host::Operation> {
    host::Operation::all(&Args::command())
}

fn usage_error(error: &clap::Error) -> Error {
    Error::usage(error.to_string().split("\n\n").next().unwrap_or_default().trim_start_matches("error: "))
}

/// For a sentence where one word was expected, or the other way round.
fn suggest_quotes(error: &mut clap::Error) {
    let given = |kind| error.get(kind).map(ToString::to_string);
    let tip = match (error.kind(), given(ContextKind::InvalidArg), given(ContextKind::InvalidSubcommand)) {
        (ErrorKind::UnknownArgument, Some(word), _) if !word.starts_with('-') => {
            "put a text of several words in quotes"
        }
        (ErrorKind::InvalidSubcommand, _, Some(words)) if words.contains(' ') => {
            "to ask that, use `magui ask` or `magui round-table`"
        }
        _ => return,
    };
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
}

/// The workflow on the command line, if it has `--json`. The line may be one that cannot be parsed.
fn workflow_with_json() -> Option<String> {
    let (root, words) =
        (Args::command(), std::env::args_os().skip(1).take_while(|word| word != "--").collect::<Vec<_>>());
    let command = words.iter().fold(&root, |command, word| command.find_subcommand(word).unwrap_or(command));
    let is_workflow = command.get_arguments().any(|argument| argument.get_id() == "plain");
    (is_workflow && words.iter().any(|word| word == "--json")).then(|| command.get_name().to_owned())
}

fn run(args: Args) -> Result<u8> {
    match args.command {
        Some(Subcommand::DemoAgent { play, id, paced }) => {
            agent::demo::serve(&play, &id, paced, io::stdin().lock(), io::stdout().lock())
                .map(|()| SUCCESS)
                .cannot("play the demo")
        }
        command => {
            let invocation = Invocation {
                around: surroundings(args.directory)?,
                config_file: args.config.map(absolute).transpose()?,
            };
            logging::to_stderr(log_level(args.verbose, &invocation.around)?);
            tracing::debug!(version = env!("CARGO_PKG_VERSION"), dir = ?invocation.around.dir, "magui started");
            open_files::raise_limit();
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start")?;
            tokio::task::LocalSet::new().block_on(&runtime, invocation.dispatch(command))
        }
    }
}

/// The more detailed of what `-v` and the variable ask for.
fn log_level(verbose: u8, around: &Surroundings) -> Result<Level> {
    let by_flag = match verbose {
        0 => Level::Off,
        1 => Level::Debug,
        _ => Level::Trace,
    };
    let Some(name) = around.var(LOG_VARIABLE) else { return Ok(by_flag) };
    let by_variable: Level = name.trim().parse().map_err(|_| {
        Error::usage(format!("{LOG_VARIABLE} is {name:?}, which is not a log level"))
            .hint("set it to off, error, warn, info, debug or trace")
    })?;
    Ok(by_flag.max(by_variable))
}

/// What every command starts from.
#[derive(Clone)]
struct Invocation {
    around: Surroundings,
    config_file: Option<PathBuf>,
}

impl Invocation {
    async fn dispatch(&self, command: Option<Subcommand>) -> Result<u8> {
        let Some(command) = command else { return self.home().await };
        match command {
            Subcommand::RoundTable { params, demo, flags } => self.round_table(params, demo, &flags).await,
            Subcommand::Send { agent, params, files, timeout, terms } => {
                self.send(&agent, params, &files, timeout.map(f64::from), terms).await
            }
            Subcommand::Panes { agents, cmd } => self.panes(agents, cmd).await,
            Subcommand::Quick(command) => self.quick(command).await,
            Subcommand::Code(command) => self.code(command).await,
            Subcommand::Discord => self.discord().await,
            Subcommand::DiscordSend(args) => self.discord_send(args),
            Subcommand::Room(args) => self.room(args).await,
            Subcommand::Reference(command) => self.reference(command),
            Subcommand::Watch => self.watch().await,
            Subcommand::Fork { run, round, steer, output, limits } => {
                self.fork(run.id.as_deref(), round, steer, output, limits.budget()).await
            }
            Subcommand::Agents { json } => self.agents(json).await,
            Subcommand::Status { json } => self.status(json).await,
            Subcommand::Quota { json } => self.quota(json),
            Subcommand::Mcp => self.mcp().await,
            Subcommand::Setup(args) => self.setup(args).await,
            Subcommand::Statusline => self.statusline(),
            Subcommand::Serve(args) => self.serve(args).await,
            Subcommand::Remote { command } => self.remote(command).await,
            Subcommand::Doctor { live } => self.doctor(live).await,
            Subcommand::Report(args) => self.report(args).await,
            Subcommand::Config { action, json } => self.configure(action, json),
            Subcommand::Prompts { name } => self.prompts(name.as_deref()),
            Subcommand::Trust { revoke } => self.trust(revoke),
            Subcommand::Team { action } => self.team(action).await,
            Subcommand::Cost { since, by, json } => self.cost(since, by, json),
            Subcommand::Runs { json } => self.list_runs(json),
            Subcommand::Show { run, json } => self.show(run.id.as_deref(), json),
            Subcommand::Attach { run } => self.attach(run.id.as_deref()).await,
            Subcommand::Resume { run, timeout, output, limits } => {
                self.resume(run.id.as_deref(), output, limits.budget(), timeout.map(f64::from)).await
            }
            Subcommand::Stop { run } => self.stop(run.id.as_deref()).await,
            Subcommand::DemoAgent { .. } => unreachable!("it needs no surroundings"),
        }
    }

    async fn mcp(&self) -> Result<u8> {
        tracing::info!("MCP server started");
        mcp::serve(Rc::new(self.clone()), operations()).await?;
        tracing::info!("MCP server stopped");
        Ok(SUCCESS)
    }

    fn config(&self) -> Result<Config> {
        Config::load(self.around.clone(), self.config_file.as_deref())
    }
}

fn working_folder(dir: &Path) -> Result<PathBuf> {
    let unusable =
        |why: String| Error::usage(format!("cannot work in {}: {why}", dir.display())).hint("name a folder with -C");
    dir.canonicalize()
        .map_err(|error| unusable(error.to_string()))
        .and_then(|found| if found.is_dir() { Ok(found) } else { Err(unusable("it is not a folder".to_owned())) })
}

fn surroundings(directory: Option<PathBuf>) -> Result<Surroundings> {
    let dir = working_folder(&directory.unwrap_or_else(|| ".".into()))?;
    let folders = etcetera::base_strategy::Xdg::new().cannot("find the home folder")?;
    let vars = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    let state_dir = folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("magui");
    Ok(Surroundings {
        vars,
        dir,
        home: folders.home_dir().to_owned(),
        config_dir: folders.config_dir().join("magui"),
        state_dir,
    })
}

fn absolute(path: PathBuf) -> Result<PathBuf> {
    std::path::absolute(&path).cannot(format_args!("find {}", path.display()))
}

/// Writes a result to stdout. A reader that has had enough is no error.
fn emit(text: &str) -> Result<()> {
    if let Some(caller) = Caller::current() {
        caller.output.borrow_mut().push_str(text);
        return Ok(());
    }
    HAS_EMITTED.store(true, Ordering::Relaxed);
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("write the result"),
    }
}

fn emit_json(value: &impl serde::Serialize) -> Result<u8> {
    emit(&print::to_terminal_safe(&serde_json::to_value(value).cannot("write JSON")?)).map(|()| SUCCESS)
}

/// Writes to stderr, which may be gone.
fn tell(text: &str) {
    match Caller::current() {
        Some(caller) => caller.remarks.borrow_mut().push_str(text),
        None => _ = io::stderr().write_all(text.as_bytes()),
    }
}
