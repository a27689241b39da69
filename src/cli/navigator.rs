//! Going between the inbox and runs, in one terminal that is never given back in between.

use std::cell::RefCell;
use std::io::Read;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, Stream, stream};
use tokio::sync::Mutex;

use super::client_requests;
use super::flags::Output;
use super::front::{Front, local_link};
use super::output::tell;
use super::user::TerminalUser;
use crate::app::inbox::{Changes, Inbox, in_need, next_in_need};
use crate::app::{App, PendingRun, Prepared, Request, User};
use crate::host::{ClientLink, ToHost};
use crate::model::{Error, Result, Steer};
use crate::print;
use crate::tui::Settings;
use crate::tui::home::{Home, Selection};
use crate::tui::terminal::{ExitReason, UserTerminal};

pub enum Place {
    Inbox,
    Run(String),
    /// Wherever the user asked to go when they left this run.
    After(String, ExitReason),
    Shell,
}

pub struct Navigator {
    app: App,
    pub inbox: Inbox,
    user: Rc<ScreenUser>,
    /// A signal that comes between two views ends the next.
    signalled: LocalBoxFuture<'static, ()>,
}

impl Navigator {
    pub fn new(app: &App, signalled: impl Future + 'static) -> Self {
        let user = Rc::new(ScreenUser::default());
        Self {
            app: app.with_user(user.clone()),
            inbox: app.open_inbox(),
            user,
            signalled: signalled.map(drop).boxed_local(),
        }
    }

    /// Shows one run's dashboard. If someone is there, a run that has ended by then counts as reviewed.
    pub async fn show(&mut self, link: ClientLink, run: &str, is_attended: bool) -> Result<ExitReason> {
        let others = others_in_need(self.inbox.changes(), run);
        let parting = relay(&self.app, &self.user, link, &mut self.signalled, others).await?;
        let folder = self.app.run_folders().folder(run);
        if is_attended && !matches!(parting, ExitReason::Closed | ExitReason::Dropped) && !folder.has_host() {
            folder.set_reviewed(true);
        }
        Ok(parting)
    }

    /// Goes wherever the user asks, until they leave the inbox.
    pub async fn browse(mut self, mut place: Place) -> Result<()> {
        let settings = self.settings()?;
        let mut home = Home::new(&self.app, settings.clone());
        let front = |settings: &Settings| Front::Dashboard(settings.for_window().into());
        loop {
            let next = match place {
                Place::Shell => break,
                Place::Inbox => match self.show_inbox(&mut home).await? {
                    None => Ok(Place::Shell),
                    Some(Selection::Open(run)) => self.open(run, &front(&settings)).await,
                    Some(Selection::Start(start)) => self.start(&start.0, start.1, &front(&settings), &mut home).await,
                },
                Place::Run(run) => self.open(run, &front(&settings)).await,
                Place::After(run, parting) => {
                    home.choose(&run);
                    self.go_on(run, parting, &front(&settings), &mut home).await
                }
            };
            place = next.unwrap_or_else(|error| {
                home.tell_error(&error);
                Place::Inbox
            });
        }
        self.user.terminal.lock().await.release();
        home.finish_jobs().await.iter().for_each(|error| tell(&print::error(error)));
        Ok(())
    }

    fn settings(&self) -> Result<Settings> {
        match Front::choose(Output::default(), &self.app.config()?)? {
            Front::Dashboard(settings) => Ok(Settings { returns_to_inbox: true, ..*settings }),
            Front::Plain | Front::Json => Err(Error::usage("the inbox needs a terminal")),
        }
    }

    async fn show_inbox(&mut self, home: &mut Home) -> Result<Option<Selection>> {
        let (client, host) = local_link()?;
        let remarks = self.user.remarks.take();
        if !remarks.is_empty() {
            home.tell(&remarks);
        }
        let shown = relay(&self.app, &self.user, client, &mut self.signalled, stream::empty());
        let (selection, parting) = tokio::join!(home.serve(host, &self.inbox), shown);
        if parting? == ExitReason::Closed { Ok(None) } else { selection }
    }

    async fn open(&mut self, run: String, front: &Front) -> Result<Place> {
        // While this is held, a run at a gate keeps its host.
        let awake = self.app.open_awake(&run).await?;
        let link = front.join(&awake.folder).await?;
        drop(awake);
        let Some(link) = link else { return Ok(Place::Inbox) };
        let parting = self.show(link, &run, true).await?;
        Ok(Place::After(run, parting))
    }

    async fn start(&mut self, app: &App, mut request: Request, front: &Front, home: &mut Home) -> Result<Place> {
        request.origin.attended = true;
        request.origin.has_dashboard = true;
        let Prepared::Run(run) = app.prepare(request, &app.config()?).await? else { return Ok(Place::Inbox) };
        let PendingRun { folder, spec, launch, .. } = *run;
        let link = front.launch(app, &folder, launch).await?;
        home.has_started();
        let parting = self.show(link, &spec.id, true).await?;
        Ok(Place::After(spec.id, parting))
    }

    async fn go_on(&mut self, run: String, parting: ExitReason, front: &Front, home: &mut Home) -> Result<Place> {
        let folder = self.app.run_folders().folder(&run);
        match parting {
            ExitReason::Closed => Ok(Place::Shell),
            ExitReason::Left | ExitReason::Inbox => Ok(Place::Inbox),
            ExitReason::Dropped => Err(Error::failed("the dashboard ended unexpectedly")
                .hint(format!("{} may say why", folder.log_file().display()))),
            ExitReason::NextRun => {
                let entries = self.inbox.changes().next().await?;
                Ok(next_in_need(&entries, &run).map_or(Place::Inbox, |next| Place::Run(next.summary.run.clone())))
            }
            ExitReason::Resume => self.app.resume(&run, true).await.map(|_| Place::Run(run)),
            ExitReason::FollowUp(steers) => {
                home.remember(Steer::joined(&steers));
                self.app.tell(&run, steers).await.map(|()| Place::Run(run))
            }
            ExitReason::Build => {
                let spec = folder.spec()?;
                self.start(&self.app.as_in(&spec)?, Request::to_build(&spec), front, home).await
            }
        }
    }
}

async fn relay(
    app: &App,
    user: &ScreenUser,
    link: ClientLink,
    signalled: impl Future,
    news: impl Stream<Item = ToHost>,
) -> Result<ExitReason> {
    let handle_request = |request| client_requests::handle(request, &app.environment);
    user.terminal.lock().await.show(link, signalled, news, &handle_request).await
}

/// The count for a run's header, whenever it changes. A dashboard works as well without, so a failure only ends it.
fn others_in_need(changes: Changes, run: &str) -> impl Stream<Item = ToHost> {
    stream::unfold((changes, 0), move |(mut changes, told)| async move {
        loop {
            let entries = changes.next().await.ok()?;
            let count = in_need(&entries).iter().filter(|entry| entry.summary.run != run).count();
            if count != told {
                return Some((ToHost::OthersInNeed(count), (changes, count)));
            }
        }
    })
}

/// The person at a terminal that magui has filled.
#[derive(Default)]
struct ScreenUser {
    terminal: Mutex<UserTerminal>,
    /// Kept for the inbox to show.
    remarks: RefCell<String>,
}

impl User for ScreenUser {
    fn notify(&self, text: &str) {
        self.remarks.borrow_mut().push_str(text);
    }

    fn stdin(&self) -> Option<Box<dyn Read>> {
        None
    }

    /// Whether to trust a project's settings is asked on the ordinary screen, where all of them can be read.
    fn confirm(&self, question: &str) -> Result<bool> {
        let Ok(mut terminal) = self.terminal.try_lock() else { return Ok(false) };
        terminal.release();
        TerminalUser.confirm(question)
    }
}
