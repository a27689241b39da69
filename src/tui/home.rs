//! The screen that bare `magui` opens: start a run, or go back to one.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use ratatui::buffer::Buffer;

use super::Settings;
use super::draw::draw_home;
use super::editor::Editor;
use super::painter::Painter;
use crate::app::Request;
use crate::config::Action;
use crate::host::{ClientRequest, HostLink, ToClient, ToHost};
use crate::model::Status;
use crate::store::RunSummary;
use crate::workflow::code::{collab, fix, race, review_pr};
use crate::workflow::{ask, panes, pipeline, round_table, route, send, supervise};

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
                Request::new(panes::Request { agents: agents.clone(), cmd })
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

pub enum Selection {
    Start(Box<Request>),
    Open(String),
    Resume(String),
}

pub struct Candidate {
    pub entry: String,
    pub name: String,
    pub ticked: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Workflow,
    Agents,
    Topic,
    Runs,
}

pub struct Home {
    pub settings: Settings,
    pub folder: String,
    pub agents: Vec<Candidate>,
    pub runs: Vec<RunSummary>,
    pub topic: Editor<()>,
    pub part: Part,
    /// What is pointed at in each of the three lists.
    pub workflow: usize,
    pub agent: usize,
    pub run: usize,
    pub notice: Option<String>,
}

impl Home {
    pub fn new(
        settings: Settings,
        folder: String,
        agents: Vec<Candidate>,
        runs: Vec<RunSummary>,
        notice: Option<String>,
    ) -> Self {
        let workflow = if agents.is_empty() { WORKFLOWS.len() - 1 } else { 0 };
        Self {
            settings,
            folder,
            agents,
            runs,
            topic: Editor::new("Topic", (), "", vec![]),
            part: Part::Topic,
            workflow,
            agent: 0,
            run: 0,
            notice,
        }
    }

    /// Serves the terminal until the user chooses, or leaves.
    pub async fn serve(mut self, mut link: HostLink) -> Option<Selection> {
        let mut painter = Painter::new(self.settings.colors);
        let selection = loop {
            let mut buffer = Buffer::empty(self.settings.area());
            let cursor = draw_home(&self, &mut buffer);
            link.send(&ToClient::Frame(painter.paint(&buffer, &[buffer.area], cursor, b"").into())).await.ok()?;
            match link.receive().await? {
                ToHost::Input(Event::Resize(columns, rows)) => {
                    self.settings.columns = columns;
                    self.settings.rows = rows;
                    painter.forget();
                }
                ToHost::Input(Event::Key(key)) if self.settings.keymap.is(key.into(), Action::Suspend) => {
                    link.send(&ToClient::ClientRequest(ClientRequest::Suspend)).await.ok()?
                }
                ToHost::Input(event) if let Some(selection) = self.take(event.clone()) => break selection,
                _ => {}
            }
        };
        link.send(&ToClient::Bye).await.ok().and(selection)
    }

    /// `Some` once the screen is done with.
    fn take(&mut self, event: Event) -> Option<Option<Selection>> {
        let key = event.as_key_press_event();
        let keymap = self.settings.keymap.clone();
        let is_text = self.part == Part::Topic
            && key.is_none_or(|key| {
                matches!(key.code, KeyCode::Char(_) | KeyCode::Left | KeyCode::Right)
                    && !key.modifiers.contains(KeyModifiers::CONTROL)
            });
        let is = |action| !is_text && key.is_some_and(|key| keymap.is(key.into(), action));
        let code = key.map(|key| key.code);
        let across = isize::from(code == Some(KeyCode::Right)) - isize::from(code == Some(KeyCode::Left));
        let down = isize::from(is(Action::ScrollDown)) - isize::from(is(Action::ScrollUp));
        let moved =
            |index: usize, by: isize, count: usize| index.saturating_add_signed(by).min(count.saturating_sub(1));
        self.notice.take_if(|_| key.is_some());
        match self.part {
            _ if is(Action::Cancel) || is(Action::Leave) => return Some(None),
            Part::Runs if is(Action::Submit) => {
                return self.runs.get(self.run).map(|run| Some(Selection::Open(run.run.clone())));
            }
            Part::Runs if is(Action::Retry) && self.can_resume() => {
                return Some(Some(Selection::Resume(self.runs[self.run].run.clone())));
            }
            _ if is(Action::Submit) => return self.start().map(Some),
            Part::Workflow if across != 0 => self.workflow = moved(self.workflow, across, WORKFLOWS.len()),
            Part::Agents if across != 0 => self.agent = moved(self.agent, across, self.agents.len()),
            Part::Agents if code == Some(KeyCode::Char(' ')) => {
                self.agents.get_mut(self.agent).into_iter().for_each(|agent| agent.ticked = !agent.ticked)
            }
            Part::Runs if down > 0 || down < 0 && self.run > 0 => self.run = moved(self.run, down, self.runs.len()),
            Part::Topic if down != 0 && self.topic.area.lines().len() > 1 => self.topic.take(event, &keymap),
            _ if is(Action::NextPane) || down > 0 => self.turn_to(1),
            _ if is(Action::PreviousPane) || down < 0 => self.turn_to(-1),
            Part::Topic => self.topic.take(event, &keymap),
            _ => {}
        }
        None
    }

    pub fn can_resume(&self) -> bool {
        self.runs.get(self.run).is_some_and(|run| run.resumable && run.status != Status::Running)
    }

    fn turn_to(&mut self, by: isize) {
        let parts = &[Part::Workflow, Part::Agents, Part::Topic, Part::Runs][..3 + usize::from(!self.runs.is_empty())];
        let index = parts.iter().position(|&part| part == self.part).unwrap_or(0);
        self.part = parts[(index + parts.len()).saturating_add_signed(by) % parts.len()];
    }

    fn start(&mut self) -> Option<Selection> {
        let workflow = WORKFLOWS[self.workflow].0;
        let text = self.topic.text();
        let agents: Vec<String> =
            self.agents.iter().filter(|agent| agent.ticked).map(|agent| agent.entry.clone()).collect();
        let (part, lack) = match workflow {
            _ if workflow.needs_agents() && agents.is_empty() => {
                (Part::Agents, "Tick at least one agent. `magui doctor` says how to install one.")
            }
            _ if workflow.needs_text() && text.is_empty() => (Part::Topic, "Type what it is about first."),
            Workflow::Send if agents.len() > 1 => (Part::Agents, "Leave only one agent ticked, or choose Ask."),
            _ => return Some(Selection::Start(Box::new(workflow.request(agents, text)))),
        };
        self.part = part;
        self.notice = Some(lack.to_owned());
        None
    }
}
