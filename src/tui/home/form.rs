//! The form that starts a run: its workflow, agents, topic and repository.

use std::path::{Path, PathBuf};

use crossterm::event::{Event, KeyCode, KeyModifiers};
use indexmap::IndexSet;

use super::models::ModelPicker;
use super::roster::Roster;
use crate::app::inbox::Entries;
use crate::app::{App, Request};
use crate::config::{Action, Config, Keymap, Wanted};
use crate::git;
use crate::model::{Error, Result};
use crate::tui::editor::Editor;
use crate::tui::mentions::Mentions;
use crate::workflow::code::{collab, fix, race, review_pr};
use crate::workflow::estimate::{Estimate, StepCosts};
use crate::workflow::{Files, Reach, ask, panes, pipeline, round_table, route, send, supervise};

const MAX_REPOSITORIES: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Workflow {
    RoundTable,
    Ask,
    Send,
    Route,
    Pipeline,
    Supervise,
    Collab,
    Race,
    Review,
    Fix,
    Panes,
    Demo,
}

impl Workflow {
    fn needs_agents(self) -> bool {
        !matches!(self, Self::Panes | Self::Demo)
    }

    fn needs_text(self) -> bool {
        !matches!(self, Self::Review | Self::Fix | Self::Panes | Self::Demo)
    }

    fn estimate(self, costs: &StepCosts) -> Option<Estimate> {
        Some(match self {
            Self::RoundTable => costs.round_table(),
            Self::Ask => costs.ask(),
            Self::Send => costs.send(),
            Self::Route => costs.route(),
            Self::Pipeline => costs.pipeline(),
            Self::Supervise => costs.supervise(),
            Self::Collab => costs.collab(),
            Self::Race => costs.race(),
            Self::Review => costs.review(),
            Self::Fix => costs.fix(),
            Self::Panes | Self::Demo => return None,
        })
    }

    fn request(self, agents: Vec<String>, text: String) -> Request {
        let mut request = match self {
            Self::RoundTable | Self::Demo => Request::new(round_table::Params { topic: text, ..Default::default() }),
            Self::Ask => Request::new(ask::Params { question: text, ..Default::default() }),
            Self::Send => Request::new(send::Params { agent: agents[0].clone(), text, ..Default::default() }),
            Self::Route => Request::new(route::Params { task: text, ..Default::default() }),
            Self::Pipeline => Request::new(pipeline::Params { task: text, ..Default::default() }),
            Self::Supervise => Request::new(supervise::Params { task: text, ..Default::default() }),
            Self::Collab => Request::new(collab::Params { task: text, ..Default::default() }),
            Self::Race => Request::new(race::Params { task: text, ..Default::default() }),
            Self::Review if text.is_empty() => Request::new(review_pr::LocalParams::default()),
            Self::Review => Request::new(review_pr::PullParams { pull: text, ..Default::default() }),
            Self::Fix if text.is_empty() => Request::new(fix::LocalParams::default()),
            Self::Fix => Request::new(fix::PullParams { pull: Some(text), ..Default::default() }),
            Self::Panes => {
                let cmd = if text.is_empty() { vec![] } else { vec![text] };
                Request::new(panes::Request { agents: agents.clone(), cmd, worktree: false })
            }
        };
        request.options.demo = self == Self::Demo;
        request.options.roster.agents = agents;
        request
    }
}

/// Each with its name, what its text is, and what it does.
#[rustfmt::skip]
pub const WORKFLOWS: &[(Workflow, &str, &str, &str)] = &[
    (Workflow::RoundTable, "Round table", "Topic", "Everyone takes a role and discusses your topic, round by round."),
    (Workflow::Ask, "Ask", "Question", "Everyone answers at once, and a judge says where they agree."),
    (Workflow::Send, "Send", "Message", "One message to one agent."),
    (Workflow::Route, "Route", "Task", "The best-suited agent does your task, in a worktree."),
    (Workflow::Pipeline, "Pipeline", "Task", "One agent writes, another reviews, and a third finishes."),
    (Workflow::Supervise, "Supervise", "Task", "The agents do parts of your task, and score each other's work."),
    (Workflow::Collab, "Collab", "Task", "The agents split your task, build it together, test it and review it."),
    (Workflow::Race, "Race", "Task", "Each agent does your task alone, and you apply the best result."),
    (Workflow::Review, "Review", "A pull request (or nothing, for your own changes)", "Each agent reviews, and another checks each finding."),
    (Workflow::Fix, "Fix", "A pull request (or nothing, for your own changes)", "Review, fix and test, until a review is clean."),
    (Workflow::Panes, "Panes", "A shell command for one more pane (optional)", "The agents' own interfaces, side by side."),
    (Workflow::Demo, "Demo", "Topic (optional)", "A round table with scripted agents. No model is called."),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Workflow,
    Agents,
    Topic,
    Repository,
}

pub enum FormAction {
    Close,
    Start(Box<(App, Request)>),
}

pub struct Form {
    app: App,
    /// The settings of the chosen repository.
    config: Option<Config>,
    pub roster: Roster,
    /// Who the user ticked last, where the settings name no roster.
    pub chosen_agents: Vec<String>,
    pub models: Option<ModelPicker>,
    /// How many calls the run would make.
    pub estimate: Option<Estimate>,
    /// The working folder, and then where the latest runs were.
    pub repositories: Vec<PathBuf>,
    pub topic: Editor<()>,
    pub part: Part,
    /// What is pointed at in each of the two lists.
    pub workflow: usize,
    pub repository: usize,
}

impl Form {
    pub fn new(app: &App) -> Self {
        Self {
            app: app.clone(),
            config: None,
            roster: Roster::default(),
            chosen_agents: vec![],
            models: None,
            estimate: None,
            repositories: vec![],
            topic: Editor::new("Topic", (), "", vec![]),
            part: Part::Topic,
            workflow: 0,
            repository: 0,
        }
    }

    pub fn open(&mut self, runs: &Entries) -> Result<()> {
        self.repositories = recent_repositories(&self.app, runs);
        self.repository = 0;
        self.part = Part::Topic;
        let found = self.find_agents();
        if self.roster.candidates.is_empty() {
            self.workflow = WORKFLOWS.len() - 1;
        }
        self.count_calls();
        self.aim_mentions();
        found
    }

    /// Each repository has its own settings, and so its own roster.
    fn find_agents(&mut self) -> Result<()> {
        self.roster = Roster::default();
        self.config = None;
        let config = self.config.insert(self.app_there()?.config()?);
        let (roster, problem) = Roster::find(config, &self.chosen_agents);
        self.roster = roster;
        problem
    }

    fn count_calls(&mut self) {
        let wanted = Wanted { agents: self.roster.ticked(), ..Wanted::default() };
        let config = self.config.as_ref().filter(|_| !wanted.agents.is_empty());
        let lineup = config.and_then(|config| config.lineup(&wanted).ok());
        self.estimate = lineup.and_then(|lineup| WORKFLOWS[self.workflow].0.estimate(&StepCosts::of(&lineup)));
    }

    /// Takes the ticks of the run that has started as the usual ones, and returns them if they are new.
    pub fn keep_ticks(&mut self) -> Option<Vec<String>> {
        let takes_roster = !matches!(WORKFLOWS[self.workflow].0, Workflow::Send | Workflow::Panes | Workflow::Demo);
        (takes_roster && self.roster.is_remembered && self.roster.is_changed).then(|| {
            self.chosen_agents = self.roster.ticked();
            self.chosen_agents.clone()
        })
    }

    /// Ends when the models or the paths that the user waits for have come.
    pub async fn receive_lists(&mut self) -> Result<()> {
        match &mut self.models {
            Some(picker) => picker.fill().await,
            None if self.topic.find_paths().await.is_some() => Ok(()),
            None => std::future::pending().await,
        }
    }

    fn app_there(&self) -> Result<App> {
        self.app.in_dir(&self.repositories[self.repository])
    }

    pub fn take(&mut self, event: Event, keymap: &Keymap) -> Result<Option<FormAction>> {
        // A file may be dropped on any part.
        if self.models.is_none() && self.topic.intercept(&event, keymap) {
            return Ok(None);
        }
        let was_typing = self.part == Part::Topic;
        let taken = match self.models.take() {
            Some(picker) => self.take_in_picker(picker, event, keymap).map(|()| None),
            None => self.take_in_form(event, keymap),
        };
        if !was_typing {
            self.count_calls();
            self.aim_mentions();
        }
        taken
    }

    /// `@` completes the chosen repository's paths. A pull request or a shell command has no use for a file.
    fn aim_mentions(&mut self) {
        let dir = &self.repositories[self.repository];
        let mentions = self.topic.mentions.get_or_insert_with(|| Mentions::new(dir, &self.app.environment.home, true));
        mentions.move_to(dir);
        mentions.attaches = WORKFLOWS[self.workflow].0.needs_text();
    }

    fn take_in_picker(&mut self, mut picker: ModelPicker, event: Event, keymap: &Keymap) -> Result<()> {
        let is = |action| event.as_key_press_event().is_some_and(|key| keymap.is(key.into(), action));
        match &self.config {
            Some(config) if is(Action::Submit) => self.roster.choose_model(picker.chosen().as_deref(), config)?,
            _ if is(Action::Cancel) => {}
            _ => {
                picker.palette.take(event, keymap);
                self.models = Some(picker);
            }
        }
        Ok(())
    }

    fn take_in_form(&mut self, event: Event, keymap: &Keymap) -> Result<Option<FormAction>> {
        let key = event.as_key_press_event();
        let is_text = self.part == Part::Topic
            && key.is_none_or(|key| {
                matches!(key.code, KeyCode::Char(_) | KeyCode::Left | KeyCode::Right)
                    && !key.modifiers.contains(KeyModifiers::CONTROL)
            });
        let is = |action| !is_text && key.is_some_and(|key| keymap.is(key.into(), action));
        let code = key.map(|key| key.code);
        let across = isize::from(code == Some(KeyCode::Right)) - isize::from(code == Some(KeyCode::Left));
        let down = isize::from(is(Action::ScrollDown)) - isize::from(is(Action::ScrollUp));
        let moved = |index: usize, count: usize| index.saturating_add_signed(across).min(count.saturating_sub(1));
        match self.part {
            _ if is(Action::Cancel) || is(Action::Leave) => return Ok(Some(FormAction::Close)),
            _ if is(Action::Submit) => return self.start().map(Some),
            Part::Workflow if across != 0 => self.workflow = moved(self.workflow, WORKFLOWS.len()),
            Part::Agents if across != 0 => {
                self.roster.pointed = moved(self.roster.pointed, self.roster.candidates.len())
            }
            Part::Agents if code == Some(KeyCode::Char(' ')) => self.roster.toggle(),
            Part::Agents if code == Some(KeyCode::Char('m')) => {
                let app = self.app_there()?;
                self.models =
                    self.roster.candidates.get(self.roster.pointed).map(|agent| ModelPicker::new(&app, agent));
            }
            Part::Repository if across != 0 => self.move_to(moved(self.repository, self.repositories.len()))?,
            Part::Topic if down != 0 && self.topic.area.lines().len() > 1 => self.topic.take(event, keymap),
            _ if is(Action::NextPane) || down > 0 => self.turn_to(1),
            _ if is(Action::PreviousPane) || down < 0 => self.turn_to(-1),
            Part::Topic => self.topic.take(event, keymap),
            _ => {}
        }
        Ok(None)
    }

    /// The user's ticks stay if the other repository offers the same agents.
    fn move_to(&mut self, repository: usize) -> Result<()> {
        self.repository = repository;
        let before = std::mem::take(&mut self.roster);
        self.find_agents()?;
        if before.is_changed && before.offers_the_same_as(&self.roster) {
            self.roster = Roster { is_remembered: self.roster.is_remembered, ..before };
        }
        Ok(())
    }

    fn turn_to(&mut self, by: isize) {
        let parts = [Part::Workflow, Part::Agents, Part::Topic, Part::Repository];
        let index = parts.iter().position(|&part| part == self.part).unwrap_or(0);
        self.part = parts[(index + parts.len()).saturating_add_signed(by) % parts.len()];
    }

    fn start(&mut self) -> Result<FormAction> {
        let workflow = WORKFLOWS[self.workflow].0;
        let text = self.topic.text();
        let agents = self.roster.ticked();
        let (part, lack) = match workflow {
            _ if workflow.needs_agents() && agents.is_empty() => {
                (Part::Agents, "Tick at least one agent. `magui doctor` says how to install one.")
            }
            _ if workflow.needs_text() && text.is_empty() => (Part::Topic, "Type what it is about first."),
            Workflow::Send if agents.len() > 1 => (Part::Agents, "Leave only one agent ticked, or choose Ask."),
            _ => {
                let mut request = workflow.request(agents, text);
                request.options.files = Files::new(self.topic.attached(), Reach::Anywhere);
                return Ok(FormAction::Start(Box::new((self.app_there()?, request))));
            }
        };
        self.part = part;
        Err(Error::usage(lack))
    }
}

/// Folders that are gone are left out, and so are magui's own, such as a demo's.
fn recent_repositories(app: &App, runs: &Entries) -> Vec<PathBuf> {
    let here = &app.environment.dir;
    let state_dir = app.environment.state_dir.canonicalize().unwrap_or_else(|_| app.environment.state_dir.clone());
    let mut runs: Vec<_> = runs.iter().map(|entry| &entry.summary).collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.created));
    let dirs: IndexSet<&Path> = runs.iter().map(|run| Path::new(&run.dir)).collect();
    let mut found = IndexSet::from([here.as_path()]);
    for dir in dirs.into_iter().filter(|dir| !dir.starts_with(&state_dir) && dir.is_dir()) {
        found.insert(git::top_of(dir).unwrap_or(dir));
        if found.len() == MAX_REPOSITORIES {
            break;
        }
    }
    found.into_iter().map(Path::to_owned).collect()
}
