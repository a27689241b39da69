//! The screen that bare `magui` opens: start a run, or go back to one.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use ratatui::buffer::Buffer;

use super::Settings;
use super::draw::draw_home;
use super::editor::Editor;
use super::painter::Painter;
use crate::config::Action;
use crate::host::{HostLink, ToClient, ToHost};
use crate::model::Status;
use crate::store::RunSummary;

#[derive(Clone, Copy, PartialEq)]
pub enum Workflow {
    /// A subcommand that takes a text and `--agents`.
    Command(&'static str),
    /// A subcommand for local changes, with a twin for a pull request.
    Code(&'static str),
    Send,
    Panes,
    Demo,
}

/// Each with its name, what its text is, and what it does.
#[rustfmt::skip]
pub const WORKFLOWS: &[(Workflow, &str, &str, &str)] = &[
    (Workflow::Command("round-table"), "Round table", "Topic", "Everyone takes a role and discusses your topic, round by round."),
    (Workflow::Command("ask"), "Ask", "Question", "Everyone answers at once, and a judge says where they agree."),
    (Workflow::Send, "Send", "Message", "One message to one agent."),
    (Workflow::Command("route"), "Route", "Task", "The best-suited agent does your task, in a worktree."),
    (Workflow::Command("pipeline"), "Pipeline", "Task", "One agent writes, another reviews, and a third finishes."),
    (Workflow::Command("supervise"), "Supervise", "Task", "The agents do parts of your task, and score each other's work."),
    (Workflow::Command("collab"), "Collab", "Task", "The agents split your task, build it together, test it and review it."),
    (Workflow::Command("race"), "Race", "Task", "Each agent does your task alone, and you apply the best result."),
    (Workflow::Code("review"), "Review", "A pull request (or nothing, for your own changes)", "Each agent reviews, and another checks each finding."),
    (Workflow::Code("fix"), "Fix", "A pull request (or nothing, for your own changes)", "Review, fix and test, until a review is clean."),
    (Workflow::Panes, "Panes", "A shell command for one more pane (optional)", "The agents' own interfaces, side by side."),
    (Workflow::Demo, "Demo", "Topic (optional)", "A round table with scripted agents. No model is called."),
];

pub enum Wish {
    Start { workflow: Workflow, agents: Vec<String>, text: String },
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

    /// Serves the terminal until the user has a wish, or leaves.
    pub async fn serve(mut self, mut link: HostLink) -> Option<Wish> {
        let mut painter = Painter::new(self.settings.colors);
        let wish = loop {
            let mut buffer = Buffer::empty(self.settings.area());
            draw_home(&self, &mut buffer);
            link.send(&ToClient::Frame(painter.paint(&buffer, &[buffer.area], None, b"").into())).await.ok()?;
            match link.receive().await? {
                ToHost::Input(Event::Resize(columns, rows)) => {
                    (self.settings.columns, self.settings.rows) = (columns, rows);
                    painter.forget();
                }
                ToHost::Input(event) if let Some(wish) = self.take(event.clone()) => break wish,
                _ => {}
            }
        };
        link.send(&ToClient::Bye).await.ok().and(wish)
    }

    /// `Some` once the screen is done with.
    fn take(&mut self, event: Event) -> Option<Option<Wish>> {
        let (key, keymap) = (event.as_key_press_event(), self.settings.keymap.clone());
        let is_text = self.part == Part::Topic
            && key.is_none_or(|key| {
                matches!(key.code, KeyCode::Char(_) | KeyCode::Left | KeyCode::Right)
                    && !key.modifiers.contains(KeyModifiers::CONTROL)
            });
        let is = |action| !is_text && key.is_some_and(|key| keymap.is(key.into(), action));
        let code = key.map(|key| key.code);
        let (across, down) = (
            isize::from(code == Some(KeyCode::Right)) - isize::from(code == Some(KeyCode::Left)),
            isize::from(is(Action::ScrollDown)) - isize::from(is(Action::ScrollUp)),
        );
        let moved =
            |index: usize, by: isize, count: usize| index.saturating_add_signed(by).min(count.saturating_sub(1));
        self.notice.take_if(|_| key.is_some());
        match self.part {
            _ if is(Action::Cancel) || is(Action::Leave) => return Some(None),
            Part::Runs if is(Action::Submit) => {
                return self.runs.get(self.run).map(|run| Some(Wish::Open(run.run.clone())));
            }
            Part::Runs if is(Action::Retry) && self.can_resume() => {
                return Some(Some(Wish::Resume(self.runs[self.run].run.clone())));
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

    fn start(&mut self) -> Option<Wish> {
        let (workflow, text) = (WORKFLOWS[self.workflow].0, self.topic.text());
        let agents: Vec<String> =
            self.agents.iter().filter(|agent| agent.ticked).map(|agent| agent.entry.clone()).collect();
        let (part, lack) = match workflow {
            Workflow::Command(_) | Workflow::Code(_) | Workflow::Send if agents.is_empty() => {
                (Part::Agents, "Tick at least one agent. `magui doctor` says how to install one.")
            }
            Workflow::Command(_) | Workflow::Send if text.is_empty() => (Part::Topic, "Type what it is about first."),
            Workflow::Send if agents.len() > 1 => (Part::Agents, "Leave only one agent ticked, or choose Ask."),
            _ => return Some(Wish::Start { workflow, agents, text }),
        };
        (self.part, self.notice) = (part, Some(lack.to_owned()));
        None
    }
}
