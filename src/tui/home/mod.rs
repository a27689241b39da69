//! The screen that bare `magui` opens: the inbox of all runs, and the form that starts one.

pub(super) mod form;
mod keys;
pub(super) mod list;
pub(super) mod models;
mod roster;
mod session;

use std::collections::BTreeSet;
use std::path::Path;

use tokio::task::JoinSet;

use self::form::Form;
pub(super) use self::keys::{offers, run_actions};
use self::list::RunList;
use super::Settings;
use super::editor::Editor;
use crate::app::{App, Request};
use crate::config::ThemeRole;
use crate::model::{Choice, Error, Gate, Result, SubscriptionUse};
use crate::store::RunSummary;

/// What the user leaves the home screen for.
pub enum Selection {
    /// The app works in the chosen repository.
    Start(Box<(App, Request)>),
    Open(String),
}

/// It lasts while the user visits runs, so that they come back to what they left.
pub struct Home {
    app: App,
    pub(super) settings: Settings,
    pub(super) list: RunList,
    pub(super) form: Form,
    pub(super) mode: Mode,
    pub(super) subscriptions: Vec<SubscriptionUse>,
    /// The options that are ticked, with the run and the gate that they belong to.
    ticked: Option<(String, Gate, BTreeSet<usize>)>,
    /// Shown until the next key.
    pub(super) notice: Option<(String, ThemeRole)>,
    /// Every text that was typed in a box, sent or not.
    history: Vec<String>,
    was_shown: bool,
    /// Requests to runs. Each ends with what to tell the user.
    jobs: JoinSet<Result<String>>,
}

/// What has the keyboard.
pub(super) enum Mode {
    List,
    Filter,
    Form,
    Confirm(Box<RunSummary>, Ending),
    Write(Box<Editor<Message>>),
}

impl Mode {
    async fn find_paths(&mut self) -> Option<()> {
        if let Self::Write(editor) = self { editor.find_paths().await } else { None }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Stop,
    Remove,
}

/// Where the text in a box goes.
pub(super) struct Message {
    run: String,
    /// The gate that it answers, and as what. With none it is a steer or a follow-up.
    answers: Option<(Gate, Choice)>,
}

impl Home {
    pub fn new(app: &App, settings: Settings) -> Self {
        Self {
            app: app.clone(),
            settings,
            list: RunList::default(),
            form: Form::new(app),
            mode: Mode::List,
            subscriptions: vec![],
            ticked: None,
            notice: None,
            history: vec![],
            was_shown: false,
            jobs: JoinSet::new(),
        }
    }

    /// Points at a run that the user comes back from.
    pub fn choose(&mut self, run: &str) {
        self.list.choose_run(run);
    }

    /// Until this is called the form stays as it is, so that a start that fails loses nothing.
    pub fn has_started(&mut self) {
        self.form.topic.replace("");
        self.form.topic.mentions = None;
        if let Some(entries) = self.form.keep_ticks() {
            self.start_job(async move |app| app.remember_agents(entries).await.map(|()| String::new()));
        }
        self.mode = Mode::List;
        self.notice = None;
    }

    /// Puts a text that was typed elsewhere into the history of the boxes, in case it cannot be sent.
    pub fn remember(&mut self, text: String) {
        self.history.push(text);
    }

    pub fn tell(&mut self, notice: &str) {
        self.notice = (!notice.trim().is_empty()).then(|| (notice.trim().to_owned(), ThemeRole::Accent));
    }

    pub fn tell_error(&mut self, error: &Error) {
        let hint = error.hint.as_ref().map(|hint| format!("\n{hint}")).unwrap_or_default();
        self.notice = Some((format!("{}{hint}", error.message), ThemeRole::Error));
    }

    /// An answer that was given just before the user left is still sent. Returns what went wrong.
    pub async fn finish_jobs(self) -> Vec<Error> {
        self.jobs.join_all().await.into_iter().filter_map(Result::err).collect()
    }

    /// A path with `~` for the user's home folder.
    pub(super) fn short_path(&self, path: &Path) -> String {
        let inner = path.strip_prefix(&self.app.environment.home);
        inner.map_or(path.to_owned(), |inner| Path::new("~").join(inner)).display().to_string()
    }

    /// The ticked options of the question that is shown.
    pub(super) fn ticked(&self) -> BTreeSet<usize> {
        match (&self.ticked, self.list.chosen()) {
            (Some((run, gate, ticked)), Some(entry)) if *run == entry.summary.run && entry.gate() == Some(gate) => {
                ticked.clone()
            }
            _ => BTreeSet::new(),
        }
    }
}
