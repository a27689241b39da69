//! Panes that are plain terminals, with no turns.

use tokio::sync::broadcast;

use super::Run;
use crate::agent;
use crate::model::{Command, Event, Program, Seat, text};
use crate::term::Process;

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
                (agent.id.clone(), agent.name.clone(), None)
            }
            Program::Agent(_) => return,
        };
        self.record(Event::Seated(Seat { id: id.to_owned(), agent, name, unconfined: false, helps: None, shell }));
    }

    /// Starts a pane's program as the user would have started it. If it cannot be, the pane says why.
    pub async fn start_program(&self, id: &str) -> Option<Process> {
        let Seat { agent, shell, .. } = self.state().seats.get(id)?.seat.clone();
        let context = self.launch_context(
            id,
            self.spec().agent(&agent).unwrap_or(&self.spec().moderator),
            &self.at_home(Default::default()),
        );
        let spawn = match shell {
            Some(command) => context.shell(&command),
            None => {
                let (argv, env) = agent::plain_interface(&context.agent);
                context.command(argv, env)
            }
        };
        let started = self.processes.spawn_in(&spawn, &context.mount).await;
        started.map_err(|error| self.view_model.fail(id, &format!("cannot start `{}`: {error}", spawn.argv[0]))).ok()
    }
}
