//! Choosing a front end, connecting it to a run, and saying how the run ended.

use std::io::{self, IsTerminal};
use std::rc::Rc;

use futures_util::future::select_all;
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};

use super::flags::Output;
use super::navigator::{Navigator, Place};
use super::output::{FAILURE, INTERRUPTED, SUCCESS, UNRESOLVED, emit, tell};
use super::start::start;
use crate::app::{App, Found, PendingRun, Request, ResumeOptions};
use crate::blocking::unblock;
use crate::config::{Config, Environment};
use crate::executable;
use crate::host::{self, ClientLink, ClientRole, HostLink, Launch};
use crate::journal::RunFolder;
use crate::model::{Context, Pause, Result, RunSpec, RunState, Steer, text};
use crate::print;
use crate::tui::terminal::{self, ExitReason};
use crate::tui::{self, Colors, Settings};
use crate::view_model::ViewModel;

pub enum Front {
    Dashboard(Box<Settings>),
    Plain,
    Json,
}

/// Has a stored run go on if there is more to do, and else only shows it.
pub async fn carry_on(app: &App, found: Found, output: Output, options: ResumeOptions) -> Result<u8> {
    let config = app.config_of(&found.stored.spec)?;
    let front = Front::choose(output, &config)?;
    if !found.state.is_resumable() && options.follow_up.is_empty() {
        return front.look_on(app, &found.folder, &found.stored.spec).await;
    }
    let run = app.prepare_resume(found, &config, ResumeOptions { attended: front.is_attended(), ..options }).await?;
    front.drive(app, run).await
}

/// Sends what was typed in the dashboard of a run that has ended.
async fn follow_up(app: &App, id: &str, steers: Vec<Steer>) -> Result<u8> {
    let typed = text::printable(&Steer::joined(&steers)).into_owned();
    let preparing = async {
        let found = app.check_follow_up(id, &steers).await?;
        let config = app.config_of(&found.stored.spec)?;
        let options = ResumeOptions { attended: true, follow_up: steers, ..ResumeOptions::default() };
        Ok((Front::choose(Output::default(), &config)?, app.prepare_resume(found, &config, options).await?))
    };
    let prepared: Result<_> = preparing.await;
    let (front, run) = prepared.inspect_err(|_| tell(&format!("This was not sent:\n\n{typed}\n\n")))?;
    front.drive(app, run).await
}

impl Front {
    pub fn choose(output: Output, config: &Config) -> Result<Self> {
        // Read whatever the front end, so that a wrong name shows the first time and not some later day.
        let theme = config.theme()?;
        let keymap = config.keymap()?;
        if output.json {
            return Ok(Self::Json);
        }
        if output.plain || !io::stdout().is_terminal() || config.environment.var("TERM") == Some("dumb") {
            return Ok(Self::Plain);
        }
        let (columns, rows) = terminal::size();
        // Some terminals say so as "foreground;background", in the numbers of their sixteen colours.
        let light = config
            .environment
            .var("COLORFGBG")
            .is_some_and(|colors| matches!(colors.rsplit(';').next(), Some("7" | "15")));
        let settings = Settings {
            columns,
            rows,
            colors: colors(&config.environment),
            light,
            theme,
            home: config.environment.home.clone(),
            themes_dir: config.environment.themes_dir(),
            keymap,
            layout: config.layout(),
            mouse: config.mouse(),
            notify: config.notify(),
            leave_when_done: output.auto,
            returns_to_inbox: false,
        };
        Ok(Self::Dashboard(settings.into()))
    }

    pub fn is_dashboard(&self) -> bool {
        matches!(self, Self::Dashboard(_))
    }

    /// Whether someone is there to press keys.
    pub fn is_attended(&self) -> bool {
        matches!(self, Self::Dashboard(settings) if !settings.leave_when_done)
    }

    fn role(&self, owner: bool) -> Result<ClientRole> {
        match self {
            Self::Dashboard(settings) => {
                serde_json::to_value(settings).map(ClientRole::Viewer).cannot("describe the terminal")
            }
            Self::Plain | Self::Json => Ok(ClientRole::Follower { owner }),
        }
    }

    /// Has the run go on, and connects to it.
    pub async fn launch(&self, app: &App, folder: &RunFolder, launch: Launch) -> Result<ClientLink> {
        let magui = executable::ready_to_start(&app.environment.state_dir).await?;
        host::start_or_join(&magui, folder, self.role(!launch.stop)?, launch).await
    }

    /// Connects to the run without changing it. A run with no host has a link only for a dashboard.
    pub async fn join(&self, folder: &RunFolder) -> Result<Option<ClientLink>> {
        match (host::join_once_listening(folder, self.role(false)?).await, self) {
            (None, Self::Dashboard(settings)) => stored_dashboard(folder, settings).await.map(Some),
            (link, _) => Ok(link),
        }
    }

    /// Has the run go on, and stays with it.
    pub async fn drive(&self, app: &App, run: PendingRun) -> Result<u8> {
        let PendingRun { folder, spec, known, launch } = run;
        let signalled = signals()?;
        let link = self.launch(app, &folder, launch).await?;
        match self {
            Self::Dashboard(_) => self.view(link, &folder, &spec, signalled, app).await,
            _ => self.conclude(&spec, &print::follow(link, &spec, known, io::stderr(), signalled).await?),
        }
    }

    /// Looks on at a run without changing it.
    pub async fn look_on(&self, app: &App, folder: &RunFolder, spec: &RunSpec) -> Result<u8> {
        match self.join(folder).await? {
            Some(link) if self.is_dashboard() => self.view(link, folder, spec, signals()?, app).await,
            // A signal then ends only this process.
            Some(link) => {
                self.conclude(spec, &print::follow(link, spec, 0, io::stderr(), std::future::pending::<()>()).await?)
            }
            None => self.conclude(spec, &folder.inspect()?.1),
        }
    }

    async fn view(
        &self,
        link: ClientLink,
        folder: &RunFolder,
        spec: &RunSpec,
        signalled: impl Future + 'static,
        app: &App,
    ) -> Result<u8> {
        let mut navigator = Navigator::new(app, signalled);
        let parting = navigator.show(link, &spec.id, self.is_attended()).await?;
        if matches!(parting, ExitReason::Inbox | ExitReason::NextRun) {
            // The exit code is still this run's, even if the user removes it meanwhile.
            let (_, before) = folder.inspect()?;
            navigator.browse(Place::After(spec.id.clone(), parting)).await?;
            return self.conclude(spec, &folder.inspect().map_or(before, |(_, state)| state));
        }
        drop(navigator);
        let again = App { config_file: None, ..app.clone() };
        if let ExitReason::FollowUp(steers) = parting {
            return Box::pin(follow_up(&again, &spec.id, steers)).await;
        }
        if parting == ExitReason::Build {
            return Box::pin(start(&app.as_in(spec)?, Request::to_build(spec), Output::default())).await;
        }
        if parting == ExitReason::Resume {
            let found = again.find_resumable(Some(&spec.id)).await?;
            return Box::pin(carry_on(&again, found, Output::default(), ResumeOptions::default())).await;
        }
        let (_, mut state) = folder.inspect()?;
        if parting == ExitReason::Dropped && state.is_live() {
            tell(&format!("The dashboard ended unexpectedly; {} may say why.\n", folder.log_file().display()));
            // A dying host's lock is held a moment longer than its socket.
            if host::join(folder, ClientRole::Follower { owner: false }).await.is_none() {
                state.abandon();
            }
        }
        self.conclude(spec, &state)
    }

    /// Prints how the run stands, and returns the exit code for that.
    pub fn conclude(&self, spec: &RunSpec, state: &RunState) -> Result<u8> {
        if let Self::Json = self {
            emit(&print::to_terminal_safe(&print::run_object(spec, state)))?;
        } else if state.outcome.is_some() {
            emit(&print::result(spec, state))?;
        }
        let gives_verdict = crate::workflow::find(&spec.workflow).is_some_and(|entry| entry.gives_verdict);
        match (&state.outcome, state.paused) {
            (Some(outcome), _) if outcome.is_unresolved() => Ok(UNRESOLVED),
            (Some(outcome), _) if gives_verdict && outcome.is_stopped_by_user() => {
                tell("The run was stopped before it finished, so it does not count as a pass.\n");
                Ok(if outcome.unresolved { UNRESOLVED } else { FAILURE })
            }
            (Some(outcome), _) => outcome.error.clone().map_or(Ok(SUCCESS), Err),
            (None, Some(Pause::Interrupted)) => {
                tell(&format!("Interrupted. `magui resume {}` carries on.\n", spec.id));
                Ok(INTERRUPTED)
            }
            (None, _) => {
                tell(&format!("Detached. `magui attach {}` comes back to the run.\n", spec.id));
                Ok(SUCCESS)
            }
        }
    }
}

/// A run with no host gets the same dashboard, served from this process.
async fn stored_dashboard(folder: &RunFolder, settings: &Settings) -> Result<ClientLink> {
    let read = folder.clone();
    let stored = unblock(move || read.read()).await?;
    let view_model = ViewModel::new(stored.spec, stored.records);
    view_model.abandon();
    let (client, host) = local_link()?;
    let settings = serde_json::to_value(settings).cannot("describe the terminal")?;
    tokio::task::spawn_local(tui::serve(host, Rc::new(view_model), folder.clone(), Rc::new(|_| {}), settings));
    Ok(client)
}

pub fn local_link() -> Result<(ClientLink, HostLink)> {
    let (ours, theirs) = UnixStream::pair().cannot("open the dashboard")?;
    Ok((ClientLink::new(ours), HostLink::new(theirs)))
}

/// Catches the signals that ask a program to end, from now on, and returns at the first.
pub fn signals() -> Result<impl Future> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()];
    let mut streams = kinds.into_iter().map(signal).collect::<io::Result<Vec<_>>>().cannot("catch signals")?;
    Ok(async move { _ = select_all(streams.iter_mut().map(|stream| Box::pin(stream.recv()))).await })
}

fn colors(environment: &Environment) -> Colors {
    match (environment.var("NO_COLOR"), environment.var("COLORTERM")) {
        (Some(_), _) => Colors::None,
        (_, Some("truecolor" | "24bit")) => Colors::True,
        _ => Colors::Indexed,
    }
}
