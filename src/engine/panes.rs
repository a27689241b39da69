//! Panes that are plain terminals, with no turns.

use std::path::Path;
use std::time::Duration;

use tokio::sync::broadcast;

use super::{Place, Run};
use crate::agent::PaneAgent;
use crate::dependencies;
use crate::model::{AgentStatus, Command, Event, Program, Seat, text};
use crate::term::Process;

/// Reading a screen draws all that has come, so a flood is not read more often than this.
const BETWEEN_LOOKS: Duration = Duration::from_millis(40);
/// A dialog is gone for a moment when it is drawn again, and the user must not be called to it twice.
const REDRAWING: Duration = Duration::from_millis(250);

/// What runs in a pane.
pub struct PaneProgram {
    process: Process,
    agent: Option<PaneAgent>,
}

impl PaneProgram {
    /// Returns once it is gone, with all that it started.
    pub async fn end(mut self) {
        self.process.end();
        self.process.exit.wait().await;
    }
}

impl Run {
    pub fn commands(&self) -> broadcast::Receiver<Command> {
        self.commands.subscribe()
    }

    /// Gives a pane a program, if the run knows it.
    pub fn seat_program(&self, id: &str, program: &Program) {
        let (agent, name, shell) = match program {
            Program::Shell(command) if command == Program::USERS_SHELL => {
                (String::new(), "shell".to_owned(), Some(command.clone()))
            }
            Program::Shell(command) => (String::new(), text::one_line(command, 40), Some(command.clone())),
            Program::Agent(agent) if let Some(agent) = self.spec().agent(agent) => {
                let number = id.rsplit_once('#').map(|(_, number)| format!(" {number}"));
                (agent.id.clone(), agent.name.clone() + &number.unwrap_or_default(), None)
            }
            Program::Agent(_) => return,
        };
        self.record(Event::Seated(Seat { id: id.to_owned(), agent, name, unconfined: false, helps: None, shell }));
    }

    /// Starts a pane's program as the user would have started it in that folder. If it cannot be, the pane says why.
    pub async fn start_program(&self, id: &str, dir: &Path) -> Option<PaneProgram> {
        let Seat { agent, shell, .. } = self.state().seats.get(id)?.seat.clone();
        let conversation = self.state().seats[id].conversation.clone();
        let place = Place { dir: dir.to_owned(), access: Default::default() };
        let context = self.launch_context(id, self.spec().agent(&agent).unwrap_or(&self.spec().moderator), &place);
        let (mut spawn, agent, variables) = match shell {
            Some(command) => (context.shell(&command), None, &self.user_env.0),
            None => {
                let (spawn, agent) = PaneAgent::launch(&context, conversation).await;
                (spawn, agent, &context.user_env.0)
            }
        };
        if dir != self.spec().dir {
            spawn.env.extend(dependencies::activate(dir, variables));
        }
        match self.processes.spawn_in(&spawn, &context.mount).await {
            Ok(process) => Some(PaneProgram { process, agent }),
            Err(error) => {
                self.view_model.fail(id, &format!("cannot start `{}`: {error}", spawn.argv[0]));
                None
            }
        }
    }

    /// Journals what a pane's agent is doing, and its conversation, for as long as this is polled.
    pub async fn follow_program(&self, seat: &str, program: Option<&mut PaneProgram>) -> ! {
        if let Some(PaneProgram { process, agent: Some(agent) }) = program {
            let mut changes = process.terminal.changes();
            while !process.exit.happened() {
                changes.mark_unchanged();
                let before = self.state().seats[seat].status.clone();
                let mut status = agent.look_at(&process.terminal.screen());
                if status != before && matches!(before, Some(AgentStatus::NeedsUser(_))) {
                    tokio::time::sleep(REDRAWING).await;
                    status = agent.look_at(&process.terminal.screen());
                }
                let is_news = status != before;
                if is_news {
                    agent.look_in_files().await;
                }
                let known = self.state().seats[seat].conversation.clone();
                if let Some(now) = agent.conversation().filter(|now| Some(*now) != known.as_deref()) {
                    self.record(Event::InConversation { seat: seat.to_owned(), conversation: now.to_owned() });
                    // It has to outlast a power cut.
                    self.sync().await;
                }
                if is_news {
                    self.record(Event::StatusChanged { seat: seat.to_owned(), status });
                }
                tokio::time::sleep(BETWEEN_LOOKS).await;
                let _ = changes.changed().await;
            }
            if self.state().seats[seat].status.is_some() {
                self.record(Event::StatusChanged { seat: seat.to_owned(), status: None });
            }
        }
        std::future::pending().await
    }
}
