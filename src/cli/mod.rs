//! Arguments, wiring and exit codes. Only this layer reads argv and the environment.

mod args;
mod client_requests;
mod clipboard;
mod cost;
mod discord;
mod dismissals;
mod flags;
mod front;
mod health;
mod help;
mod home;
mod navigator;
mod output;
mod reference;
mod remote;
mod report;
mod runs;
mod secret;
mod serve;
mod settings;
mod setup;
mod start;
mod statusline;
mod teamwork;
mod user;
mod watch;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};
use etcetera::BaseStrategy;

use self::args::{Args, Subcommand};
use self::flags::{Output, absolute};
use self::output::{SUCCESS, emit, emit_json, has_emitted, tell};
use self::start::{Start, start};
use self::user::TerminalUser;
use crate::app::{App, Request, ResumeOptions, working_folder};
use crate::config::Environment;
use crate::journal::RunFolder;
use crate::logging::{self, Level};
use crate::model::{Context, Error, Result};
use crate::{agent, executable, host, mcp, open_files, print, sandbox, tui};

const LOG_VARIABLE: &str = "MAGUI_LOG";

pub fn main() -> ExitCode {
    // The host and the sandbox's helpers have no use for the parser, which is costly to build.
    let words: Vec<_> = std::env::args_os().collect();
    if let [_, command, rest @ ..] = &words[..]
        && command == sandbox::SUBCOMMAND
    {
        let forward = || agent::run_tool::run_forwarder(rest, std::env::current_dir()?);
        let ran = sandbox::run_helper(rest).unwrap_or_else(forward);
        return ran.inspect_err(|error| tell(&format!("magui: {error}\n"))).unwrap_or(1).into();
    }
    executable::hold_open(std::env::current_exe());
    if let [_, command, folder, rest @ ..] = &words[..]
        && command == host::SUBCOMMAND
        && Path::new(folder).is_absolute()
    {
        let hosted = host_or_supervise(&RunFolder(folder.into()), rest == [host::SUPERVISED_FLAG]);
        return hosted.inspect_err(|error| tell(&print::error(error))).unwrap_or_else(|error| error.exit_code()).into();
    }
    let ending = match Args::try_parse() {
        Ok(args) => run(args).inspect_err(|error| tell(&print::error(error))),
        Err(mut error) if error.use_stderr() => {
            suggest_quotes(&mut error);
            let _ = error.print();
            Err(usage_error(&error))
        }
        Err(help) => help::with_grouped_commands().try_get_matches().err().unwrap_or(help).exit(),
    };
    ExitCode::from(ending.unwrap_or_else(|error| {
        if !has_emitted()
            && let Some(workflow) = workflow_with_json()
        {
            let _ = emit_json(&print::Envelope::of_error(&workflow, &error));
        }
        error.exit_code()
    }))
}

fn host_or_supervise(folder: &RunFolder, is_host: bool) -> Result<u8> {
    if is_host {
        return host::main(folder, tui::serve).map(|()| SUCCESS);
    }
    host::supervise(&std::env::current_exe().cannot("find magui's own program")?, folder)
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
    let root = Args::command();
    let words: Vec<_> = std::env::args_os().skip(1).take_while(|word| word != "--").collect();
    let command = words.iter().fold(&root, |command, word| command.find_subcommand(word).unwrap_or(command));
    let is_workflow = command.get_arguments().any(|argument| argument.get_id() == "plain");
    (is_workflow && words.iter().any(|word| word == "--json")).then(|| command.get_name().to_owned())
}

fn run(args: Args) -> Result<u8> {
    if let Some(Subcommand::DemoAgent { play, id, paced }) = &args.command {
        let played = agent::demo::serve(play, id, *paced, io::stdin().lock(), io::stdout().lock());
        return played.map(|()| SUCCESS).cannot("play the demo");
    }
    let mut app = App {
        environment: environment(args.directory)?,
        config_file: args.config.map(absolute).transpose()?,
        user: Rc::new(TerminalUser),
    };
    logging::to_stderr(log_level(args.verbose, &app.environment)?);
    tracing::debug!(version = env!("CARGO_PKG_VERSION"), dir = ?app.environment.dir, "magui started");
    open_files::raise_limit();
    match args.command {
        None => block_on(home::home(&app, || help::with_grouped_commands().render_help().to_string())),
        Some(Subcommand::Discord) => {
            let settings = discord::prepare_environment(&mut app.environment)?;
            block_on(discord::serve(&app, settings))
        }
        Some(Subcommand::DiscordSend(args)) => discord::send(&app, args),
        Some(command) => block_on(dispatch(&app, command)),
    }
}

fn block_on(command: impl Future<Output = Result<u8>>) -> Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start")?;
    tokio::task::LocalSet::new().block_on(&runtime, command)
}

/// The more detailed of what `-v` and the variable ask for.
fn log_level(verbose: u8, environment: &Environment) -> Result<Level> {
    let by_flag = match verbose {
        0 => Level::Off,
        1 => Level::Debug,
        _ => Level::Trace,
    };
    let Some(name) = environment.var(LOG_VARIABLE) else { return Ok(by_flag) };
    let by_variable: Level = name.trim().parse().map_err(|_| {
        Error::usage(format!("{LOG_VARIABLE} is {name:?}, which is not a log level"))
            .hint("set it to off, error, warn, info, debug or trace")
    })?;
    Ok(by_flag.max(by_variable))
}

async fn dispatch(app: &App, command: Subcommand) -> Result<u8> {
    match command {
        Subcommand::Start(Start { request, output }) => start(app, *request, output).await,
        Subcommand::Continue { request, output, limits } => {
            runs::follow_up(app, request, output, limits.budget()).await
        }
        Subcommand::Steer(request) => runs::steer(app, request).await,
        Subcommand::Apply(request) => emit(&app.apply(&request).await?).map(|()| SUCCESS),
        Subcommand::Rm(which) => runs::remove(app, which).await,
        Subcommand::Panes(request) => start(app, Request::new(request), Output::default()).await,
        Subcommand::Reference(command) => reference::reference(app, command, Args::command()),
        Subcommand::Watch => watch::watch(app).await,
        Subcommand::Fork { request, output, limits } => runs::fork(app, request, output, limits.budget()).await,
        Subcommand::Agents { models: false, json } => health::agents(app, json).await,
        Subcommand::Agents { models: true, json } => health::models(app, json).await,
        Subcommand::Status { json } => health::status(app, json).await,
        Subcommand::Doctor { live } => health::doctor(app, live).await,
        Subcommand::Cost { query, json } => cost::cost(app, query, json).await,
        Subcommand::Quota { json } => cost::quota(app, json).await,
        Subcommand::Mcp => mcp::serve(app).await.map(|()| SUCCESS),
        Subcommand::Setup(args) => setup::setup(app, args).await,
        Subcommand::Statusline => statusline::statusline(app),
        Subcommand::Serve(args) => serve::serve(app, *args).await,
        Subcommand::Remote { command } => remote::remote(app, command).await,
        Subcommand::Report(args) => report::report(app, args).await,
        Subcommand::Config { action, json } => settings::configure(app, action, json).await,
        Subcommand::Prompts { name } => settings::prompts(app, name.as_deref()),
        Subcommand::Trust { revoke } => settings::trust(app, revoke).await,
        Subcommand::Dismissals(args) => dismissals::dismissals(app, args).await,
        Subcommand::Team { command } => teamwork::team(app, command).await,
        Subcommand::Runs { json } => runs::list_runs(app, json).await,
        Subcommand::Show { run, json } => runs::show(app, run.id.as_deref(), json).await,
        Subcommand::Attach { run } => runs::attach(app, run.id.as_deref()).await,
        Subcommand::Resume { request, output, limits } => {
            let timeout = request.timeout.map(f64::from);
            let options = ResumeOptions { budget: limits.budget(), timeout, ..ResumeOptions::default() };
            runs::resume(app, request.run.id.as_deref(), output, options).await
        }
        Subcommand::Stop { run } => runs::stop(app, run.id.as_deref()).await,
        Subcommand::Discord | Subcommand::DiscordSend(_) | Subcommand::DemoAgent { .. } => {
            unreachable!("these start before the runtime does")
        }
    }
}

fn environment(directory: Option<PathBuf>) -> Result<Environment> {
    let dir = working_folder(&directory.unwrap_or_else(|| ".".into()))?;
    let folders = etcetera::base_strategy::Xdg::new().cannot("find the home folder")?;
    let vars = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    let state_dir = folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("magui");
    Ok(Environment {
        vars,
        dir,
        home: folders.home_dir().to_owned(),
        config_dir: folders.config_dir().join("magui"),
        state_dir,
    })
}
